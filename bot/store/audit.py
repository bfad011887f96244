"""The audit of calls and changes."""

import json
from collections.abc import AsyncIterator, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bot.access.labelled import Labelled, Returned
from bot.access.labels import PLAIN, Label, Lock
from bot.access.rules import Place
from bot.access.viewer import Viewer
from bot.clock import DAY_S, now
from bot.store.connection import Connection
from bot.store.database import named_values
from bot.store.encoding import dump_label, load_label
from bot.store.records import IN_SERVER, Erasure, Exported, Kept, Records, Table

KEPT_DAYS = 365
ROWS_IN_A_READ = 500
CHANGE = "CHANGE"  # the outcome of a row that is no call


class AuditRow(NamedTuple):
    """As one reader may see it."""

    server_id: int
    conversation_id: int
    channel_id: int
    user_id: int
    at: int
    tool: str  # empty for an unknown tool, and for a change that concerns none
    outcome: str
    ms: int
    detail: str | None  # a call's arguments, or what was changed; None if that is locked
    subjects: list[str]  # the staff rows or documents that the call returned
    locked_subjects: int


_AS_STORED = ", ".join(AuditRow._fields[:-3])


class Readable(NamedTuple):
    """The channels that someone can read, and those whose private threads they can read too."""

    channel_ids: Collection[int] = ()
    with_private_threads: Collection[int] = ()
    everything: bool = True  # deleted channels too


@dataclass(frozen=True)
class AuditFilter:
    user_id: int = 0  # anyone
    tool: str = ""  # any; `server__*` works too
    since: float = 0


class AuditLog(Records):
    def tables(self) -> list[Table]:
        for_a_year = Kept("it accounts for who looked up what, for a year")
        return [Table("audit", for_a_year, for_a_year, export=self._export)]

    async def record(
        self, place: Place, user_id: int, tool: str, outcome: str, detail: str, label: Label = PLAIN
    ) -> int:
        row = {
            "server_id": place.server_id,
            "conversation_id": place.conversation_id,
            "channel_id": place.channel_id,
            "private_thread": place.private_thread,
            "user_id": user_id,
            "at": int(now()),
            "tool": tool,
            "outcome": outcome,
            "detail": detail,
            "label": dump_label(label),
        }
        ((row_id,),) = await self._db.run(f"INSERT INTO audit {named_values(row)} RETURNING id", row)
        return int(row_id)

    async def record_change(
        self, server_id: int, user_id: int, detail: str, subject: str = "", label: Label = PLAIN
    ) -> None:
        """A change concerns the whole server, so every admin who passes its label sees it."""
        await self.record(Place(server_id), user_id, subject, CHANGE, detail, label)

    async def amend(self, row_id: int, outcome: str, ms: int, returned: Sequence[Returned] = ()) -> None:
        subjects = json.dumps(returned, ensure_ascii=False) if returned else ""
        sql = "UPDATE audit SET outcome = ?, ms = ?, subjects = ? WHERE id = ?"
        await self._db.run(sql, (outcome, ms, subjects, row_id))

    async def rows(self, viewer: Viewer, readable: Readable, only: AuditFilter) -> AsyncIterator[AuditRow]:
        """Of the viewer's server, newest first."""
        sql = f"""SELECT id, detail, label, subjects, {_AS_STORED} FROM audit
            WHERE {IN_SERVER} AND id < :before AND :user IN (0, user_id) AND tool GLOB :tool AND at >= :since
            AND (:everything OR channel_id = 0 OR channel_id IN (SELECT value FROM json_each(:channels))
                 AND (NOT private_thread OR channel_id IN (SELECT value FROM json_each(:with_threads)))
            ) ORDER BY id DESC LIMIT {ROWS_IN_A_READ}"""
        values = {
            "server": viewer.place.server_id,
            "before": 2**63 - 1,
            "user": only.user_id,
            "tool": only.tool or "*",
            "since": only.since,
            "everything": readable.everything,
            "channels": json.dumps(list(readable.channel_ids)),
            "with_threads": json.dumps(list(readable.with_private_threads)),
        }
        passed: dict[Lock, bool] = {}  # a thread's lock costs a call to Discord

        async def passes(lock: Lock) -> bool:
            if lock not in passed:
                sees_all = readable.everything and lock.kind == "channel"
                passed[lock] = sees_all or await viewer.may_read(Label.of(lock))
            return passed[lock]

        while batch := await self._db.scan(sql, values):
            values["before"] = batch[-1][0]
            for _, detail, label, subjects, *stored in batch:
                shows = all([await passes(lock) for lock in load_label(label).locks])
                returned = _returned(subjects)
                names = [one.name for one in returned if not one.lock or await passes(Lock.parse(one.lock))]
                yield AuditRow._make([*stored, detail if shows else None, names, len(returned) - len(names)])

    async def tidy(self) -> None:
        oldest = "SELECT id FROM audit ORDER BY id LIMIT 1000"
        sql = f"DELETE FROM audit WHERE id IN ({oldest}) AND at < ? RETURNING 1"
        while await self._db.run(sql, (now() - KEPT_DAYS * DAY_S,)):
            pass

    async def _export(self, person: Erasure) -> list[Labelled[Exported]]:
        """A row that names what a tool returned takes that tool's lock."""
        sql = f"SELECT detail, label, subjects, {_AS_STORED} FROM audit WHERE {IN_SERVER} AND user_id = :user"
        rows = []
        for detail, label, subjects, *stored in await self._db.scan(sql, person.values, whole_table=True):
            returned = _returned(subjects)
            row = dict(zip(AuditRow._fields, [*stored, detail, [one.name for one in returned]], strict=False))
            locks = [one.lock for one in returned] + [str(row["tool"])] * bool(returned)
            rows.append(Labelled(row, load_label(label) | Label.of(*map(Lock.parse, filter(None, locks)))))
        return rows


def retire_lock(connection: Connection, server_id: int, lock: Lock) -> None:
    """Its name is about to stand for something new, whose readers must not see the rows of the old."""
    for column, as_ascii in (("label", True), ("subjects", False)):
        old, new = (json.dumps(name, ensure_ascii=as_ascii) for name in (str(lock), f"{lock} (removed)"))
        connection.execute(
            f"""UPDATE audit SET {column} = replace({column}, :old, :new)
                WHERE {IN_SERVER} AND instr({column}, :old)""",
            {"server": server_id, "old": old, "new": new},
        )


def _returned(column: str) -> list[Returned]:
    return list(map(Returned._make, json.loads(column))) if column else []
