"""Reminders and scheduled questions that have not ended yet."""

import time
from collections.abc import Callable
from typing import Literal, NamedTuple

from bot.access.labelled import Labelled
from bot.access.labels import PLAIN, Label, person_lock
from bot.access.rules import Place
from bot.clock import DAY_S
from bot.store.connection import Parameters
from bot.store.database import Database
from bot.store.encoding import dump_label, load_label
from bot.store.records import EVERY_COLUMN, IN_CHANNELS, IN_SERVER, LISTED, Erasure, Records, Table

MAX_ROUTINES = 50  # for each person and server

Ending = Literal["channel_deleted", "question_deleted"]


class Plan(NamedTuple):
    """What a routine does, and when."""

    due: int
    repeat: str = ""
    role_id: int = 0
    asks: bool = False  # its text is a question for the model


class Origin(NamedTuple):
    """The question with which a routine was set up, if there was one."""

    question_id: int = 0
    slash: bool = False
    turn: int = 0  # tells one try at the question from another


class Routine(NamedTuple):
    id: int
    place: Place
    author_id: int
    plan: Plan
    text: Labelled[str]
    language: str
    origin: Origin
    first_tried: int | None
    ended: str

    @property
    def message_id(self) -> int:
        """Of the message with which it was set up, if there is one."""
        return 0 if self.origin.slash else self.origin.question_id


class Appointment(NamedTuple):
    """As much of a routine as the timer needs."""

    id: int
    due: int
    conversation_id: int
    asks: bool


def _ending(why: Ending, condition: str) -> str:
    """The text goes at once. The row stays until its owner has been told."""
    return f"UPDATE reminders SET ended = '{why}', text = '', label = '' WHERE ended = '' AND {condition}"


class Routines(Records):
    def __init__(self, db: Database) -> None:
        super().__init__(db)
        self.on_due: Callable[[float], None] = lambda unix_time: None

    def tables(self) -> list[Table]:
        routines = Table(
            "reminders",
            person=f"{IN_SERVER} AND author_id = :user",
            server=IN_SERVER,
            channels=self._end_in_channels,
            messages=[_ending("question_deleted", f"question_id {LISTED}")],
            answers=[_ending("question_deleted", f"question_id {LISTED} AND slash")],  # the reply holds it
            own=EVERY_COLUMN,
            made_at="question_id",
            stays_deleted=True,
        )
        return [routines]

    async def tidy(self) -> None:
        """One that last ran while the clock was far ahead would wait until that day."""
        now = int(time.time())
        sql = "UPDATE reminders SET due = ?, last_run = 0 WHERE last_run > ? RETURNING 1"
        if await self._db.run(sql, (now, now + DAY_S)):
            self.on_due(now)

    async def add(
        self,
        place: Place,
        author_id: int,
        plan: Plan,
        text: str,
        label: Label,
        language: str,
        origin: Origin,
    ) -> int | None:
        """None if they have too many. One statement counts and adds, as calls run side by side."""
        row = {
            **plan._asdict(),
            **origin._asdict(),
            "server_id": place.server_id,
            "conversation_id": place.conversation_id,
            "channel_id": place.channel_id,
            "author_id": author_id,
            "text": text,
            "language": language,
            "private": label.owner_id is not None,
            "label": dump_label(label),
        }
        await self._db.run(  # `Retry` must not set it twice
            "DELETE FROM reminders WHERE question_id = ? AND question_id AND text = ? AND turn != ?",
            (origin.question_id, text, origin.turn),
        )
        added = await self._db.run(
            f"""INSERT INTO reminders ({", ".join(row)}) SELECT :{", :".join(row)} WHERE {MAX_ROUTINES} > (
                    SELECT count(*) FROM reminders
                    WHERE server_id = :server_id AND author_id = :author_id AND ended = ''
                ) RETURNING id""",
            row,
        )
        self.on_due(plan.due)
        return int(added[0][0]) if added else None

    async def of(self, server_id: int, author_id: int) -> list[Routine]:
        return await self._select("server_id = ? AND author_id = ? AND ended = ''", (server_id, author_id))

    async def ended_of(self, server_id: int, author_id: int) -> list[Routine]:
        return await self._select("server_id = ? AND author_id = ? AND ended != ''", (server_id, author_id))

    async def get(self, routine_id: int) -> Routine | None:
        return next(iter(await self._select("id = ?", (routine_id,))), None)

    async def due_by(self, unix_time: float) -> list[Appointment]:
        """Those that have ended are due at once. The terminal's are left to the terminal."""
        rows = await self._db.run(
            """SELECT id, due, conversation_id, asks FROM reminders
               WHERE due <= ? AND author_id AND ended = ''
               UNION ALL SELECT id, 0, -author_id, 0 FROM reminders WHERE ended != '' ORDER BY 2, 1""",
            (unix_time,),
        )
        return list(map(Appointment._make, rows))

    async def begin_delivery(self, routine_id: int) -> bool:
        """False if it has ended meanwhile."""
        sql = """UPDATE reminders SET first_tried = coalesce(first_tried, ?)
                 WHERE id = ? AND ended = '' RETURNING 1"""
        return bool(await self._db.run(sql, (int(time.time()), routine_id)))

    async def move_on(self, routine_id: int, next_due: int | None) -> None:
        if next_due is None:
            await self.remove(routine_id)
        else:
            sql = "UPDATE reminders SET due = ?, first_tried = NULL, last_run = ? WHERE id = ?"
            await self._db.run(sql, (next_due, int(time.time()), routine_id))
            self.on_due(next_due)

    async def end(self, routine_id: int, why: Ending) -> None:
        await self._db.run(_ending(why, "id = ?"), (routine_id,))
        self.on_due(0)

    async def remove(self, routine_id: int) -> None:
        await self._db.run("DELETE FROM reminders WHERE id = ?", (routine_id,))

    async def cancel(self, routine_id: int, author_id: int) -> None:
        await self._db.run("DELETE FROM reminders WHERE id = ? AND author_id = ?", (routine_id, author_id))

    async def _end_in_channels(self, erasure: Erasure) -> int:
        ended = await self._db.run(f"{_ending('channel_deleted', IN_CHANNELS)} RETURNING 1", erasure.values)
        if ended:
            self.on_due(0)
        return len(ended)

    async def _select(self, condition: str, values: Parameters) -> list[Routine]:
        rows = await self._db.run(
            f"""SELECT id, author_id, text, private, label, language, first_tried, ended,
                    question_id, slash, server_id, conversation_id, channel_id, {", ".join(Plan._fields)}
                FROM reminders WHERE {condition} ORDER BY due, id""",
            values,
        )
        routines = []
        for key, author_id, text, private, column, language, tried, ended, *rest in rows:
            label = load_label(column) | (Label.of(person_lock(author_id)) if private else PLAIN)
            origin, place, plan = Origin(*rest[:2]), Place(*rest[2:5]), Plan(*rest[5:])
            routines.append(
                Routine(key, place, author_id, plan, Labelled(text, label), language, origin, tried, ended)
            )
        return routines
