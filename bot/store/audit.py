"""The audit of calls and changes, and the tokens that each member used."""

import json
import time
from collections.abc import Collection
from datetime import date
from typing import NamedTuple

from bot.access.rules import Place
from bot.clock import DAY_S
from bot.llm.types import Usage
from bot.store.database import Database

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


class UsageRow(NamedTuple):
    user_id: int
    questions: int
    prompt_tokens: int
    completion_tokens: int


class AuditLog:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def audit(
        self, place: Place, user_id: int, tool: str, outcome: str, detail: str, ms: int = 0
    ) -> int:
        location = (place.server_id, place.conversation_id, place.channel_id, place.private_thread)
        rows = await self._db.run(
            "INSERT INTO audit VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
            (*location, user_id, int(time.time()), tool, outcome, detail, ms),
        )
        return int(rows[0][0])

    async def amend(self, row_id: int, outcome: str, ms: int) -> None:
        await self._db.run("UPDATE audit SET outcome = ?, ms = ? WHERE id = ?", (outcome, ms, row_id))

    async def audited(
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

    async def spend(self, server_id: int, user_id: int, day: date, usage: Usage) -> None:
        await self._db.run(
            """INSERT INTO usage VALUES (?, ?, ?, 1, ?, ?)
               ON CONFLICT DO UPDATE SET questions = questions + 1,
               prompt_tokens = prompt_tokens + excluded.prompt_tokens,
               completion_tokens = completion_tokens + excluded.completion_tokens""",
            (server_id, day.isoformat(), user_id, usage.prompt_tokens, usage.completion_tokens),
        )

    async def tokens_on(self, server_id: int, day: date) -> int:
        sql = "SELECT total(prompt_tokens + completion_tokens) FROM usage WHERE server_id = ? AND day = ?"
        return int((await self._db.run(sql, (server_id, day.isoformat())))[0][0])

    async def usage_since(self, server_id: int, day: date) -> list[UsageRow]:
        rows = await self._db.scan(
            """SELECT user_id, sum(questions), sum(prompt_tokens), sum(completion_tokens) FROM usage
               WHERE server_id = ? AND day >= ?
               GROUP BY user_id ORDER BY sum(prompt_tokens + completion_tokens) DESC""",
            (server_id, day.isoformat()),
        )
        return list(map(UsageRow._make, rows))

    async def expire(self) -> None:
        before = time.time() - KEPT_DAYS * DAY_S
        oldest = "SELECT id FROM audit ORDER BY id LIMIT 1000"
        while await self._db.run(
            f"DELETE FROM audit WHERE id IN ({oldest}) AND at < ? RETURNING 1", (before,)
        ):
            pass
        await self._db.run("DELETE FROM usage WHERE day < date(?, 'unixepoch')", (before,))
