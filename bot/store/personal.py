"""All that is stored of one person, found through what each table declares."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

from bot.access.labelled import Labelled, Locked
from bot.access.labels import PLAIN
from bot.access.viewer import Viewer
from bot.clock import now, time_of
from bot.store.channel_history import THREAD_TITLE
from bot.store.database import Database
from bot.store.encoding import load_label
from bot.store.records import CONVERSATION_TABLES, EVERY_COLUMN, Erasure, Exported, Kept, Table

# These only say which row it is, so they come with a person's own words.
_NAMING_COLUMNS = ("id", "time", "server_id", "conversation_id", "channel_id", "author_id", "user_id")
_LARGEST_EXACT_NUMBER = 2**53  # many readers of JSON round what is larger


class Amount(NamedTuple):
    """How much erasing a person would take."""

    messages: int
    private_answers: int
    others: int  # reminders, facts and the like


@dataclass
class PersonalData:
    """Exports and counts a person's rows."""

    db: Database
    tables: Sequence[Table]

    async def export(self, user_id: int, viewers: Collection[Viewer]) -> bytes:
        """Writes their rows in each viewer's server as JSON. A locked row gives only their own words."""
        data: dict[str, list[Exported]] = {}
        left_out = 0
        for viewer in (one.for_one_pass() for one in viewers):
            for table in self.tables:
                for row, own_part in await self._rows(table, Erasure(viewer.place.server_id, user_id)):
                    try:
                        shown = await row.open_for(viewer)
                    except Locked:
                        shown = own_part
                    if shown:
                        data.setdefault(table.name, []).append(_for_people(table, shown))
                    else:
                        left_out += 1
        heading = {"person": str(user_id), "exported_at": _iso(now()), "locked_rows_left_out": left_out}
        return json.dumps(heading | data, ensure_ascii=False, indent=1).encode()

    async def count(self, server_id: int, user_id: int) -> Amount:
        """Counts what `/forget` would erase of a person."""
        queries = {}
        for table in self.tables:
            is_erased = not isinstance(table.person, Kept) and not isinstance(table.export, Kept)
            if is_erased and table.counted and table.of_person:
                queries[table.name] = f"(SELECT count(*) FROM {table.name} WHERE {table.of_person})"
        sql = f"SELECT {', '.join(queries.values())}"
        (row,) = await self.db.scan(sql, Erasure(server_id, user_id).values, whole_table=True)
        counts = dict(zip(queries, row, strict=True))
        messages, private_answers = (counts.pop(name) for name in CONVERSATION_TABLES)
        return Amount(messages, private_answers, others=sum(counts.values()))

    async def _rows(self, table: Table, person: Erasure) -> list[tuple[Labelled[Exported], Exported]]:
        """Reads each of their rows: whole under its label, and the part that is theirs in any case."""
        if callable(table.export):
            return [(row, {}) for row in await table.export(person)]
        if isinstance(table.export, Kept) or not table.of_person:
            return []
        columns = [
            name for (name,) in await self.db.scan("SELECT name FROM pragma_table_info(?)", [table.name])
        ]
        sql = f"SELECT * FROM {table.name} WHERE {table.of_person}"
        rows = []
        for values in await self.db.scan(sql, person.values, whole_table=True):
            row = dict(zip(columns, values, strict=True))
            label = load_label(row.pop("label", "")) | (table.locks(row) if table.locks else PLAIN)
            if table.made_at and row[table.made_at]:
                row["time"] = _iso(time_of(row[table.made_at]))
            rows.append((Labelled(row, label), _own_part(table, row)))
        return rows


def _own_part(table: Table, row: Exported) -> Exported:
    if table.own == EVERY_COLUMN:
        return row
    if not table.own or row.get("speaker") == THREAD_TITLE:  # someone else may have renamed their thread
        return {}
    own = {name: value for name, value in row.items() if name in (*_NAMING_COLUMNS, *table.own)}
    return own | {"the_rest_is_locked": True}


def _for_people(table: Table, row: Exported) -> Exported:
    return {
        name: _readable(table, name, value) for name, value in row.items() if not isinstance(value, bytes)
    }


def _readable(table: Table, column: str, value: Any) -> Any:
    if value and column in table.json_columns:
        return json.loads(value)
    if value and column in table.time_columns:
        return _iso(value)
    if isinstance(value, int) and value >= _LARGEST_EXACT_NUMBER:
        return str(value)
    return value


def _iso(unix_time: float) -> str:
    return datetime.fromtimestamp(unix_time, UTC).isoformat(timespec="seconds")
