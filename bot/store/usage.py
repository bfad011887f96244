"""The tokens that each member used, and the models that answered, by day."""

import time
from datetime import date
from typing import NamedTuple

from bot.clock import DAY_S, now
from bot.llm.types import Usage
from bot.store.connection import Connection
from bot.store.records import BY_USER, IN_SERVER, NOT_PERSONAL, Kept, Records, Table

KEPT_DAYS = 365


class UsageRow(NamedTuple):
    user_id: int
    questions: int
    prompt_tokens: int
    completion_tokens: int


class ModelRow(NamedTuple):
    model: str
    answers: int
    last_at: int


class UsageLog(Records):
    def tables(self) -> list[Table]:
        for_a_year = Kept("it accounts for the operator's bill, for a year")
        usage = Table("usage", for_a_year, for_a_year, export=BY_USER)
        return [usage, Table("model_answers", NOT_PERSONAL, IN_SERVER)]

    async def spend(self, server_id: int, user_id: int, day: date, usage: Usage) -> None:
        def add(connection: Connection) -> None:
            connection.execute(
                """INSERT INTO usage (server_id, day, user_id, questions, prompt_tokens, completion_tokens)
                   VALUES (?, ?, ?, 1, ?, ?)
                   ON CONFLICT DO UPDATE SET questions = questions + 1,
                   prompt_tokens = prompt_tokens + excluded.prompt_tokens,
                   completion_tokens = completion_tokens + excluded.completion_tokens""",
                (server_id, day.isoformat(), user_id, usage.prompt_tokens, usage.completion_tokens),
            )
            if usage.model:
                connection.execute(
                    """INSERT INTO model_answers (server_id, day, model, answers, last_at)
                       VALUES (?, ?, ?, 1, ?)
                       ON CONFLICT DO UPDATE SET answers = answers + 1, last_at = excluded.last_at""",
                    (server_id, day.isoformat(), usage.model, int(time.time())),
                )

        await self._db.transaction(add)

    async def tokens_on(self, server_id: int, day: date) -> int:
        sql = "SELECT total(prompt_tokens + completion_tokens) FROM usage WHERE server_id = ? AND day = ?"
        ((tokens,),) = await self._db.run(sql, (server_id, day.isoformat()))
        return int(tokens)

    async def since(self, server_id: int, day: date) -> list[UsageRow]:
        rows = await self._db.scan(
            """SELECT user_id, sum(questions), sum(prompt_tokens), sum(completion_tokens) FROM usage
               WHERE server_id = ? AND day >= ?
               GROUP BY user_id ORDER BY sum(prompt_tokens + completion_tokens) DESC""",
            (server_id, day.isoformat()),
        )
        return list(map(UsageRow._make, rows))

    async def models_since(self, server_id: int, day: date) -> list[ModelRow]:
        """Lists the models that have answered. The one that answered last comes first."""
        rows = await self._db.scan(
            """SELECT model, sum(answers), max(last_at) FROM model_answers WHERE server_id = ? AND day >= ?
               GROUP BY model ORDER BY max(last_at) DESC""",
            (server_id, day.isoformat()),
        )
        return list(map(ModelRow._make, rows))

    async def tidy(self) -> None:
        before = now() - KEPT_DAYS * DAY_S
        for table in self.tables():
            await self._db.run(f"DELETE FROM {table.name} WHERE day < date(?, 'unixepoch')", (before,))
