"""The audit of calls and changes."""

import json
from collections.abc import AsyncIterator, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from bot.access.labelled import Labelled, Returned
from bot.access.labels import PLAIN, Label, Lock
from bot.access.rules import Place
from bot.access.viewer import Viewer
from bot.clock import DAY_S, now
from bot.store.encoding import dump_label, load_label
from bot.store.history import Origin, place_columns
from bot.store.records import (
    BY_USER,
    IN_CHANNELS,
    IN_SERVER,
    LISTED,
    Erasure,
    Exported,
    Records,
    Table,
    named_values,
)
from bot.store.spans import END

KEPT_DAYS = 365
ROWS_IN_A_READ = 500
CHANGE = "CHANGE"  # the outcome of a row that is no call

# Arguments are a JSON object. The index `audit_arguments` has this very condition.
_ERASE_ARGUMENTS = "UPDATE audit SET detail = '', label = '' WHERE detail GLOB '{*'"


class AuditRow(NamedTuple):
    """A call or a change, as one reader may see it."""

    server_id: int
    conversation_id: int
    channel_id: int
    user_id: int
    at: int
    tool: str  # empty for an unknown tool, and for a change that concerns none
    outcome: str
    ms: int
    detail: str | None  # a call's arguments, or what was changed; None if that is locked
    subjects: list[str]  # what the call returned, such as documents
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
        """Keeps the rows for a year. A call's arguments go with its question, but not when that expires."""
        of_questions = f"{_ERASE_ARGUMENTS} AND question_id {LISTED}"
        audit = Table(
            "audit",
            person=partial(self._erase_arguments, BY_USER),
            server=partial(self._erase_arguments, IN_SERVER),
            history=partial(self._erase_arguments, IN_CHANNELS),
            messages=[of_questions],
            answers=[f"{of_questions} AND slash"],  # only the reply showed the question
            export=self._export,
            time_columns=["at"],
        )
        return [audit]

    async def record(
        self,
        place: Place,
        user_id: int,
        tool: str,
        outcome: str,
        detail: str,
        label: Label = PLAIN,
        origin: Origin | None = None,
        ms: int = 0,
        returned: Sequence[Returned] = (),
    ) -> int:
        row = {
            **(origin.columns() if origin else {}),
            **place_columns(place),
            "private_thread": place.private_thread,
            "user_id": user_id,
            "at": int(now()),
            "tool": tool,
            "outcome": outcome,
            "detail": detail,
            "label": dump_label(label),
            "ms": ms,
            "subjects": _subjects(returned),
        }
        ((row_id,),) = await self._db.run(f"INSERT INTO audit {named_values(row)} RETURNING id", row)
        return int(row_id)

    async def record_change(
        self, server_id: int, user_id: int, detail: str, subject: str = "", label: Label = PLAIN
    ) -> None:
        """Records a change. It concerns the whole server, so every admin who passes its label sees it."""
        await self.record(Place(server_id), user_id, subject, CHANGE, detail, label)

    async def amend(self, row_id: int, outcome: str, ms: int, returned: Sequence[Returned] = ()) -> None:
        sql = "UPDATE audit SET outcome = ?, ms = ?, subjects = ? WHERE id = ?"
        await self._db.run(sql, (outcome, ms, _subjects(returned), row_id))

    async def rows(self, viewer: Viewer, readable: Readable, only: AuditFilter) -> AsyncIterator[AuditRow]:
        """Yields the rows of the viewer's server, newest first."""
        sql = f"""SELECT id, detail, label, subjects, {_AS_STORED} FROM audit
            WHERE {IN_SERVER} AND id < :before AND :user IN (0, user_id) AND tool GLOB :tool AND at >= :since
            AND (:everything OR channel_id = 0 OR channel_id IN (SELECT value FROM json_each(:channels))
                 AND (NOT private_thread OR channel_id IN (SELECT value FROM json_each(:with_threads)))
            ) ORDER BY id DESC LIMIT {ROWS_IN_A_READ}"""
        values = {
            "server": viewer.place.server_id,
            "before": END,
            "user": only.user_id,
            "tool": only.tool or "*",
            "since": only.since,
            "everything": readable.everything,
            "channels": json.dumps(list(readable.channel_ids)),
            "with_threads": json.dumps(list(readable.with_private_threads)),
        }
        viewer = viewer.for_one_pass()

        async def passes(lock: Lock) -> bool:
            return (readable.everything and lock.kind == "channel") or await viewer.may_read(Label.of(lock))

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

    async def _erase_arguments(self, condition: str, erasure: Erasure) -> int:
        sql = f"{_ERASE_ARGUMENTS} AND {condition} AND question_id <= :until"
        await self._db.run(sql, erasure.values)
        return 0

    async def _export(self, person: Erasure) -> list[Labelled[Exported]]:
        """Returns a person's rows. One that names what a tool returned takes that tool's lock."""
        sql = f"SELECT detail, label, subjects, {_AS_STORED} FROM audit WHERE {BY_USER}"
        rows = []
        for detail, label, subjects, *stored in await self._db.scan(sql, person.values, whole_table=True):
            returned = _returned(subjects)
            row = dict(zip(AuditRow._fields, [*stored, detail, [one.name for one in returned]], strict=False))
            locks = [*(one.lock for one in returned), str(row["tool"])] if returned else []
            rows.append(Labelled(row, load_label(label) | Label.of(*map(Lock.parse, filter(None, locks)))))
        return rows


def _returned(column: str) -> list[Returned]:
    return list(map(Returned._make, json.loads(column))) if column else []


def _subjects(returned: Sequence[Returned]) -> str:
    return json.dumps(returned, ensure_ascii=False) if returned else ""
