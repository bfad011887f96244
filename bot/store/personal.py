"""All that is stored of one person, found through what each table declares."""

import json
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from bot.access.labelled import Labelled, Locked
from bot.access.labels import PLAIN
from bot.access.viewer import Viewer
from bot.clock import now, time_of
from bot.store.database import Database
from bot.store.encoding import load_label
from bot.store.records import CONVERSATION_TABLES, EVERY_COLUMN, IN_SERVER, Erasure, Exported, Kept, Table

PERSON_COLUMNS = ("author_id", "user_id")
_JSON_COLUMNS = ("notes", "rounds", "buttons", "files", "arguments", "definition", "subjects")
# These only say which row it is, so they come with a person's own words.
_NAMING_COLUMNS = ("id", "time", "server_id", "conversation_id", "channel_id", *PERSON_COLUMNS)
_LARGEST_EXACT_NUMBER = 2**53  # many readers of JSON round what is larger
_TIME_COLUMNS = ("at", "due", "expires")


class Amount(NamedTuple):
    """How much erasing a person would take."""

    messages: int
    private_answers: int
    others: int  # reminders, facts and the like


class PersonalData:
    """Exports and counts a person's rows."""

    def __init__(self, db: Database, tables: Sequence[Table]) -> None:
        self._db = db
        self._tables = tables

    async def export(self, user_id: int, viewers: Collection[Viewer]) -> bytes:
        """Writes their rows in each viewer's server as JSON. A locked row gives only their own words."""
        data: dict[str, list[Exported]] = {}
        left_out = 0
        for viewer in (one.for_one_pass() for one in viewers):
            for table in self._tables:
                for row, own_part in await self._rows(table, Erasure(viewer.place.server_id, user_id)):
                    try:
                        shown = await row.open_for(viewer)
                    except Locked:
                        shown = own_part
                    if shown:
                        data.setdefault(table.name, []).append(_for_people(shown))
                    else:
                        left_out += 1
        heading = {"person": str(user_id), "exported_at": _iso(now()), "locked_rows_left_out": left_out}
        return json.dumps(heading | data, ensure_ascii=False, indent=1).encode()

    async def count(self, server_id: int, user_id: int) -> Amount:
        """Counts what forgetting them would erase."""
        queries = {}
        for table in self._tables:
            is_erased = not isinstance(table.person, Kept) and not isinstance(table.export, Kept)
            if is_erased and table.counted and (condition := await self._whose(table)):
                queries[table.name] = f"(SELECT count(*) FROM {table.name} WHERE {condition})"
        sql = f"SELECT {', '.join(queries.values())}"
        (row,) = await self._db.scan(sql, Erasure(server_id, user_id).values, whole_table=True)
        counts = dict(zip(queries, row, strict=True))
        messages, private_answers = (counts.pop(name) for name in CONVERSATION_TABLES)
        return Amount(messages, private_answers, others=sum(counts.values()))

    async def _rows(self, table: Table, person: Erasure) -> list[tuple[Labelled[Exported], Exported]]:
        """Reads each of their rows: whole under its label, and the part that is theirs in any case."""
        if callable(table.export):
            return [(row, {}) for row in await table.export(person)]
        if isinstance(table.export, Kept) or not (condition := await self._whose(table)):
            return []
        columns = await self._columns(table)
        sql = f"SELECT {', '.join(f'`{name}`' for name in columns)} FROM {table.name} WHERE {condition}"
        rows = []
        for values in await self._db.scan(sql, person.values, whole_table=True):
            row = dict(zip(columns, values, strict=True))
            label = load_label(row.pop("label", "")) | (table.locks(row) if table.locks else PLAIN)
            if table.made_at and row[table.made_at]:
                row["time"] = _iso(time_of(row[table.made_at]))
            rows.append((Labelled(row, label), _own_part(table, row)))
        return rows

    async def _whose(self, table: Table) -> str:
        """Gives the condition that finds a person's rows, which is empty if the table names nobody."""
        for declared in (table.export, table.person):
            if isinstance(declared, str):
                return declared
        columns = await self._columns(table)
        names_them = " OR ".join(f"{name} = :user" for name in PERSON_COLUMNS if name in columns)
        return f"{IN_SERVER} AND ({names_them})" if names_them and "server_id" in columns else ""

    async def _columns(self, table: Table) -> list[str]:
        rows = await self._db.scan("SELECT name FROM pragma_table_info(?)", (table.name,))
        return [name for (name,) in rows]


def _own_part(table: Table, row: Exported) -> Exported:
    if table.own == EVERY_COLUMN:
        return row
    if not table.own:
        return {}
    own = {name: value for name, value in row.items() if name in (*_NAMING_COLUMNS, *table.own)}
    return own | {"the_rest_is_locked": True}


def _for_people(row: Exported) -> Exported:
    return {name: _readable(name, value) for name, value in row.items() if not isinstance(value, bytes)}


def _readable(column: str, value: Any) -> Any:
    if value and column in _JSON_COLUMNS and isinstance(value, str):
        return json.loads(value)
    if value and column in _TIME_COLUMNS and isinstance(value, int):
        return _iso(value)
    if isinstance(value, int) and value >= _LARGEST_EXACT_NUMBER:
        return str(value)
    return value


def _iso(unix_time: float) -> str:
    return datetime.fromtimestamp(unix_time, UTC).isoformat(timespec="seconds")
