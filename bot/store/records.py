"""What each part of the store declares: its tables, and how their rows are erased."""

import json
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Literal

from bot.access.labelled import Labelled
from bot.access.labels import Label
from bot.store.connection import Connection, Row
from bot.store.database import Database
from bot.store.spans import END

BATCH = 500  # rows in one statement: answers are committed in between
CONVERSATION_TABLES = ("messages", "private_turns")  # what people are told the number of

# For `Table.own`.
EVERY_COLUMN = ("*",)
OWN_WORDS = ("speaker", "text", "attached")  # of a turn: the question, and the text of the asker's files

# Conditions for a Table.
LISTED = "IN (SELECT value FROM json_each(:ids))"
IN_SERVER = "server_id = :server"
BY_AUTHOR = f"{IN_SERVER} AND author_id = :user"
BY_USER = f"{IN_SERVER} AND user_id = :user"
EXPIRED = f"{IN_SERVER} AND id < :before"
IN_CHANNELS = f"{IN_SERVER} AND (conversation_id {LISTED} OR channel_id {LISTED})"

ErasureCause = Literal["person", "server", "history", "channels", "age"]
Exported = dict[str, Any]  # a row, as a person is shown it


def not_erased(table: str) -> str:
    """Builds a condition that hides the messages which an erasure has yet to reach.

    `table` may be an alias.
    """
    columns = ", ".join(
        f"{table}.{name}" for name in ("author_id", "conversation_id", "channel_id", "server_id")
    )
    return f"""NOT EXISTS (SELECT 1 FROM erasures
        WHERE erasures.server_id = {table}.server_id AND +erasures.subject_id IN ({columns}))"""


def named_values(columns: Collection[str]) -> str:
    """Builds the end of an INSERT whose parameters are named like its columns."""
    return f"({', '.join(columns)}) VALUES (:{', :'.join(columns)})"


def only_if(columns: Collection[str], condition: str) -> str:
    """Builds the same for a row that is added only under a condition, which may name its values."""
    return f"({', '.join(columns)}) SELECT :{', :'.join(columns)} WHERE {condition}"


def as_values(rows: Sequence[Row]) -> tuple[str, list[object]]:
    """Builds the VALUES of one INSERT for all rows, as `executemany` waits for the GIL after each."""
    marks = f"({', '.join('?' * len(rows[0]))})"
    return f"VALUES {', '.join([marks] * len(rows))}", [value for row in rows for value in row]


@dataclass(frozen=True)
class Erasure:
    """What is to go. A DM's deleted messages come with no server, and are found by their ids alone."""

    server_id: int
    user_id: int = 0
    conversation_id: int = 0
    ids: Collection[int] = ()  # of messages, questions or channels
    before_id: int = 0
    until_id: int = END  # when a restore repeats it, what was made after this id stays

    @property
    def values(self) -> dict[str, object]:
        """Gives the parameters that a `Table`'s conditions may name."""
        return {
            "server": self.server_id,
            "user": self.user_id,
            "conversation": self.conversation_id,
            "ids": json.dumps(list(self.ids)),
            "before": self.before_id,
            "until": self.until_id,
        }


@dataclass(frozen=True)
class Kept:
    """The rows stay, for this reason."""

    why: str


NOT_PERSONAL = Kept("it holds nothing about a person")

# A condition on the rows to delete, in the names of `Erasure.values`; or a function that erases and counts.
How = str | Callable[[Erasure], Awaitable[int]] | Kept


@dataclass(frozen=True)
class Table:
    """How a table's rows go, for each cause. A test fails for any table that has no such declaration."""

    name: str
    person: How  # /forget
    server: How  # the bot is removed
    _: KW_ONLY
    history: How | None = None  # these channels are cleared, or deleted
    channels: How | None = None  # they are deleted
    age: How | None = None  # retention has ended for ids before this one
    # A person's rows for their export, as a condition or a function, or why there are none. By default,
    # `person` if that is a condition.
    export: str | Callable[[Erasure], Awaitable[Sequence[Labelled[Exported]]]] | Kept | None = None
    counted: bool = True  # whether `/forget` counts these rows when it says how much it would erase
    # The columns that hold the person's own words. Their export has these even if the row is locked to them.
    own: Sequence[str] = ()
    json_columns: Sequence[str] = ()  # an export gives these as values, not as text
    time_columns: Sequence[str] = ()  # and these Unix times as dates
    locks: Callable[[Exported], Label] | None = None  # what a row's reader must pass besides its `label`
    made_at: str = ""  # a column with a Discord id, which tells when the row was made
    # A restore does not bring back a row that was deleted since. Its `id` must be AUTOINCREMENT.
    stays_deleted: bool = False
    # Whole statements, which run in one transaction, so that the very next question finds nothing.
    messages: Sequence[str] = ()  # these are deleted
    answers: Sequence[str] = ()  # our replies to these questions are deleted
    earlier_lines: Sequence[str] = ()  # a line of these questions, not the last. By default, as `messages`
    # For rows that outlast the stored history, and still go with their question: a condition on those rows.
    # The table has the columns `server_id`, `conversation_id`, `channel_id`, `question_id` and `slash`.
    with_origin: str = ""

    @property
    def of_person(self) -> str:
        """Gives the condition that finds a person's rows, which is empty if none is declared."""
        return next((one for one in (self.export, self.person) if isinstance(one, str)), "")


class Records:
    """One part of the store."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def tables(self) -> Sequence[Table]:
        """Declares each of its tables."""
        raise NotImplementedError

    async def load(self) -> None:
        """Reads what it keeps in memory: at the start, and after another process has written."""

    async def adopt(self, server_id: int) -> None:
        """Hands what the terminal stored, before any server was served, to this one."""

    async def restored(self) -> None:
        """Adjusts a backup's rows, once, before it takes the database's place."""

    async def rules_as_commands(self) -> list[tuple[int, str]]:
        """Lists the rules that it keeps, each as a server's id and the slash command that sets it."""
        return []

    async def tidy(self) -> None:
        """Deletes or mends what is left over. It runs every hour."""

    async def before_daily_rewrite(self) -> None:
        """Drops the stale text that it has put off dropping."""

    async def _delete_in_batches(self, table: str, condition: str, erasure: Erasure) -> int:
        """Deletes from a large table whose `id` is a Discord id, and which the condition reads in order."""
        find = f"""SELECT id FROM {table} WHERE {condition} AND id > :after AND +id <= :until
                   ORDER BY id LIMIT {BATCH}"""
        sql = f"DELETE FROM {table} WHERE {condition} AND id IN (SELECT value FROM json_each(:batch))"

        def delete(batch: list[int], connection: Connection) -> int:
            return connection.execute(sql, erasure.values | {"batch": json.dumps(batch)}).rowcount

        await self._db.wait_for_writes()
        count = last_id = 0
        # The ids are found on another connection, as looking for a few rows among many is slow.
        while rows := await self._db.scan(find, erasure.values | {"after": last_id}, whole_table=True):
            batch = [row[0] for row in rows]
            count += await self._db.transaction(partial(delete, batch), gives_way=True)
            last_id = batch[-1]
        return count
