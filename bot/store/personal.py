"""All that is stored of one person, found through what each table declares."""

import json
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from bot.access.labelled import Labelled, Locked
from bot.access.labels import Label, channel_lock
from bot.access.rules import Place
from bot.access.viewer import Viewer
from bot.clock import now, time_of
from bot.store.database import Database
from bot.store.encoding import load_label
from bot.store.records import IN_SERVER, Erasure, Exported, Kept, Table

PERSON_COLUMNS = ("author_id", "user_id")
_JSON_COLUMNS = ("notes", "rounds", "buttons", "files", "arguments", "definition", "subjects")
_TIME_COLUMNS = ("at", "due", "expires")


class Amount(NamedTuple):
    messages: int
    private_answers: int
    others: int  # reminders, facts and the like


class PersonalData:
    def __init__(self, db: Database, tables: Sequence[Table]) -> None:
        self._db = db
        self._tables = tables

    async def export(self, user_id: int, viewers: Collection[Viewer]) -> bytes:
        """As JSON, from each viewer's server, less what is locked to that viewer."""
        data: dict[str, list[Exported]] = {}
        withheld = 0
        for viewer in (one.for_one_pass() for one in viewers):
            for table in self._tables:
                for row in await self._rows(table, Erasure(viewer.place.server_id, user_id)):
                    try:
                        opened = await row.open_for(viewer)
                    except Locked:
                        withheld += 1
                    else:
                        data.setdefault(table.name, []).append(_for_people(opened))
        whole = {"person": str(user_id), "exported_at": _iso(now()), "locked_rows_left_out": withheld}
        return json.dumps(whole | data, ensure_ascii=False, indent=1).encode()

    async def count(self, server_id: int, user_id: int) -> Amount:
        """What forgetting them would erase."""
        counts = {}
        for table in self._tables:
            erased = not isinstance(table.person, Kept) and not isinstance(table.export, Kept)
            if erased and table.counted and (condition := await self._condition(table)):
                counts[table.name] = f"(SELECT count(*) FROM {table.name} WHERE {condition})"
        (row,) = await self._db.scan(
            f"SELECT {', '.join(counts.values())}", Erasure(server_id, user_id).values, whole_table=True
        )
        by_table = dict(zip(counts, row, strict=True))
        return Amount(by_table.pop("messages"), by_table.pop("private_turns"), sum(by_table.values()))

    async def _rows(self, table: Table, person: Erasure) -> Sequence[Labelled[Exported]]:
        if callable(table.export):
            return await table.export(person)
        if isinstance(table.export, Kept) or not (condition := await self._condition(table)):
            return []
        columns = await self._columns(table)
        sql = f"SELECT {', '.join(f'`{name}`' for name in columns)} FROM {table.name} WHERE {condition}"
        rows = [
            dict(zip(columns, row, strict=True))
            for row in await self._db.scan(sql, person.values, whole_table=True)
        ]
        return [_labelled(table, row) for row in rows]

    async def _condition(self, table: Table) -> str:
        if declared := next((how for how in (table.export, table.person) if isinstance(how, str)), ""):
            return declared
        columns = await self._columns(table)
        whose = " OR ".join(f"{name} = :user" for name in PERSON_COLUMNS if name in columns)
        return f"{IN_SERVER} AND ({whose})" if whose and "server_id" in columns else ""

    async def _columns(self, table: Table) -> list[str]:
        return [
            name for (name,) in await self._db.scan("SELECT name FROM pragma_table_info(?)", (table.name,))
        ]


def _labelled(table: Table, row: Exported) -> Labelled[Exported]:
    label = load_label(row.pop("label", ""))
    if table.name == "messages":  # the channel's lock is in no column; a thread is private when in doubt
        in_thread = row["conversation_id"] != row["channel_id"]
        place = Place(row["server_id"], row["conversation_id"], row["channel_id"], private_thread=in_thread)
        label |= Label.of(channel_lock(place))
    if table.name in ("messages", "private_turns"):
        row["time"] = _iso(time_of(row["id"]))
    return Labelled(row, label)


def _for_people(row: Exported) -> dict[str, Any]:
    return {name: _readable(name, value) for name, value in row.items() if not isinstance(value, bytes)}


def _readable(column: str, value: Any) -> Any:
    if value and column in _JSON_COLUMNS and isinstance(value, str):
        return json.loads(value)
    if value and column in _TIME_COLUMNS and isinstance(value, int):
        return _iso(value)
    return str(value) if isinstance(value, int) and value >= 2**53 else value  # many readers would round it


def _iso(unix_time: float) -> str:
    return datetime.fromtimestamp(unix_time, UTC).isoformat(timespec="seconds")
