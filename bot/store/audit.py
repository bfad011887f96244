"""The audit of calls and changes."""

import json
import time
from collections.abc import Collection, Sequence
from typing import NamedTuple

from bot.access.labelled import Returned
from bot.access.labels import PLAIN, Label
from bot.access.rules import Place
from bot.clock import DAY_S
from bot.store.encoding import dump_label
from bot.store.records import Kept, Records, Table

KEPT_DAYS = 365


class AuditRow(NamedTuple):
    conversation_id: int
    channel_id: int
    user_id: int
    at: int
    tool: str  # empty for an unknown tool, and for a change that concerns none
    outcome: str
    detail: str  # a call's arguments, or what was changed
    ms: int


class Readable(NamedTuple):
    """The channels that someone can read, and those whose private threads they can read too."""

    channel_ids: Collection[int]
    with_private_threads: Collection[int]
    everything: bool  # deleted channels too


class AuditLog(Records):
    def tables(self) -> list[Table]:
        for_a_year = Kept("it accounts for who looked up what, for a year")
        return [Table("audit", for_a_year, for_a_year)]

    async def record(
        self, place: Place, user_id: int, tool: str, outcome: str, detail: str, label: Label = PLAIN
    ) -> int:
        row = {
            "server_id": place.server_id,
            "conversation_id": place.conversation_id,
            "channel_id": place.channel_id,
            "private_thread": place.private_thread,
            "user_id": user_id,
            "at": int(time.time()),
            "tool": tool,
            "outcome": outcome,
            "detail": detail,
            "label": dump_label(label),
        }
        return await self._db.insert("audit", row)

    async def record_change(self, server_id: int, user_id: int, detail: str, subject: str = "") -> None:
        """A change concerns the whole server, so every admin sees it."""
        await self.record(Place(server_id), user_id, subject, "CHANGE", detail)

    async def amend(self, row_id: int, outcome: str, ms: int, returned: Sequence[Returned] = ()) -> None:
        subjects = json.dumps(returned, ensure_ascii=False) if returned else ""
        sql = "UPDATE audit SET outcome = ?, ms = ?, subjects = ? WHERE id = ?"
        await self._db.run(sql, (outcome, ms, subjects, row_id))

    async def rows(
        self, server_id: int, readable: Readable, user_id: int, tool: str, limit: int
    ) -> list[AuditRow]:
        """Newest first; a user of 0 and an empty tool match all; `server__*` works too."""
        rows = await self._db.scan(
            f"""SELECT {", ".join(AuditRow._fields)} FROM audit
                WHERE server_id = :server AND :user IN (0, user_id) AND tool GLOB :tool AND (
                    :everything OR channel_id = 0 OR channel_id IN (SELECT value FROM json_each(:channels))
                    AND (NOT private_thread OR channel_id IN (SELECT value FROM json_each(:with_threads)))
                ) ORDER BY id DESC LIMIT {limit:d}""",
            {
                "server": server_id,
                "user": user_id,
                "tool": tool or "*",
                "everything": readable.everything,
                "channels": json.dumps(list(readable.channel_ids)),
                "with_threads": json.dumps(list(readable.with_private_threads)),
            },
        )
        return list(map(AuditRow._make, rows))

    async def tidy(self) -> None:
        before = time.time() - KEPT_DAYS * DAY_S
        oldest = "SELECT id FROM audit ORDER BY id LIMIT 1000"
        while await self._db.run(
            f"DELETE FROM audit WHERE id IN ({oldest}) AND at < ? RETURNING 1", (before,)
        ):
            pass
