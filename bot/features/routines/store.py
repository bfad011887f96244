"""Reminders and scheduled questions that have not ended yet."""

from contextlib import suppress
from typing import Literal, NamedTuple

from bot import clock
from bot.access.labelled import Labelled
from bot.access.labels import PLAIN, Label, person_lock
from bot.access.rules import Place
from bot.store.connection import Parameters, StorageError
from bot.store.database import Database
from bot.store.encoding import dump_label, load_label
from bot.store.history import Origin
from bot.store.records import (
    BY_AUTHOR,
    EVERY_COLUMN,
    IN_CHANNELS,
    IN_SERVER,
    LISTED,
    Erasure,
    Records,
    Table,
    only_if,
)
from bot.timer import Timer

MAX_ROUTINES = 50  # for each person and server

Ending = Literal["channel_deleted", "question_deleted"]


class Plan(NamedTuple):
    """What a routine does, and when."""

    due: int
    repeat: str = ""
    role_id: int = 0
    asks: bool = False  # its text is a question for the model


class Routine(NamedTuple):
    id: int
    place: Place
    author_id: int
    plan: Plan
    text: Labelled[str]
    language: str
    origin: Origin  # its question's id is 0 if that is not known
    first_tried: int | None
    ended: str


class Appointment(NamedTuple):
    """As much of a routine as the timer needs."""

    id: int
    due: int
    conversation_id: int
    asks: bool
    author_id: int
    has_ended: bool


def _ending(why: Ending, condition: str) -> str:
    """Returns SQL that ends routines. The text goes at once; the row stays until its owner has been told."""
    return f"UPDATE reminders SET ended = '{why}', text = '', label = '' WHERE ended = '' AND {condition}"


class Routines(Records):
    def __init__(self, db: Database, timer: Timer) -> None:
        super().__init__(db)
        self._timer = timer
        self._owners: set[tuple[int, int]] = set()  # by server; an erasure may leave one here for an hour
        self._unsaved: dict[int, int | None] = {}  # the next times that a full disk refused; None: it is over

    def tables(self) -> list[Table]:
        routines = Table(
            "reminders",
            person=BY_AUTHOR,
            server=IN_SERVER,
            channels=self._end_in_channels,
            messages=[_ending("question_deleted", f"question_id {LISTED}")],
            answers=[_ending("question_deleted", f"question_id {LISTED} AND slash")],  # the reply holds it
            own=EVERY_COLUMN,
            time_columns=["due"],
            made_at="question_id",
            stays_deleted=True,
            with_origin="question_id AND ended = ''",
        )
        return [routines]

    async def load(self) -> None:
        self._owners = set(await self._db.run("SELECT DISTINCT server_id, author_id FROM reminders"))

    def may_have_any(self, server_id: int, author_id: int) -> bool:
        return (server_id, author_id) in self._owners

    async def tidy(self) -> None:
        """Brings forward routines that last ran while the clock was far ahead, and would wait till then."""
        await self.load()
        now = int(clock.now())
        sql = "UPDATE reminders SET due = ?, last_run = 0 WHERE last_run > ? RETURNING 1"
        if await self._db.run(sql, (now, now + clock.DAY_S)):
            self._timer.look_by(now)

    async def add(
        self,
        author_id: int,
        plan: Plan,
        text: str,
        label: Label,
        language: str,
        origin: Origin,
        attempt: int,
    ) -> int:
        """Stores a routine and returns its id, or 0 if they have too many. `attempt` tells retries apart."""
        row = {
            **plan._asdict(),
            **origin.columns(),
            "turn": attempt,
            "author_id": author_id,
            "text": text,
            "language": language,
            "private": label.owner_id is not None,
            "label": dump_label(label),
        }
        await self._db.run(  # `Retry` must not set it twice
            "DELETE FROM reminders WHERE question_id = ? AND question_id AND text = ? AND turn != ?",
            (origin.question_id, text, attempt),
        )
        theirs = "FROM reminders WHERE server_id = :server_id AND author_id = :author_id AND ended = ''"
        # One statement counts and adds, as calls run side by side.
        fits = f"(SELECT count(*) {theirs}) < {MAX_ROUTINES}"
        added = await self._db.run(f"INSERT INTO reminders {only_if(row, fits)} RETURNING id", row)
        self._owners.add((origin.place.server_id, author_id))
        self._timer.look_by(plan.due)
        return added[0][0] if added else 0

    async def of(self, server_id: int, author_id: int, *, ended: bool = False) -> list[Routine]:
        """Returns a person's routines that still run, or else those of whose end they have yet to hear."""
        return await self._select(
            "(server_id, author_id, ended != '') = (?, ?, ?)", (server_id, author_id, ended)
        )

    async def get(self, routine_id: int) -> Routine | None:
        return next(iter(await self._select("id = ?", (routine_id,))), None)

    async def due_by(self, unix_time: float) -> list[Appointment]:
        """Returns the routines that are due by then or have ended, but none of the terminal's."""
        for routine_id in list(self._unsaved):
            await self._save_move(routine_id)
        rows = await self._db.run(
            """SELECT id, due, conversation_id, asks, author_id, FALSE FROM reminders
               WHERE due <= ? AND author_id AND ended = ''
               UNION ALL SELECT id, 0, conversation_id, asks, author_id, TRUE FROM reminders WHERE ended != ''
               ORDER BY 2, 1""",
            (unix_time,),
        )
        stored = map(Appointment._make, rows)
        return [
            one._replace(due=due) for one in stored if (due := self._unsaved.get(one.id, one.due)) is not None
        ]

    async def begin_delivery(self, routine_id: int) -> bool:
        """Notes the first try. Returns False if it has ended meanwhile."""
        sql = """UPDATE reminders SET first_tried = coalesce(first_tried, ?)
                 WHERE id = ? AND ended = '' RETURNING 1"""
        try:
            return bool(await self._db.run(sql, (int(clock.now()), routine_id)))
        except StorageError:
            return any(not one.ended for one in await self._select("id = ?", (routine_id,)))

    async def move_on(self, routine_id: int, next_due: int | None) -> None:
        """Sets its next time, or with None removes it. That holds at once, also on a full disk."""
        self._unsaved[routine_id] = next_due
        await self._save_move(routine_id)
        if next_due is not None:
            self._timer.look_by(next_due)

    async def _save_move(self, routine_id: int) -> None:
        if routine_id not in self._unsaved:
            return
        with suppress(StorageError):
            if (next_due := self._unsaved[routine_id]) is None:
                await self._delete("id = ?", (routine_id,))
            else:
                sql = "UPDATE reminders SET due = ?, first_tried = NULL, last_run = ? WHERE id = ?"
                await self._db.run(sql, (next_due, int(clock.now()), routine_id))
            if self._unsaved.get(routine_id) == next_due:
                self._unsaved.pop(routine_id, None)

    async def end(self, routine_id: int, why: Ending) -> None:
        await self._db.run(_ending(why, "id = ?"), (routine_id,))
        self._timer.look_by(0)

    async def remove(self, routine_id: int) -> None:
        await self.move_on(routine_id, None)

    async def cancel(self, routine_id: int, author_id: int) -> None:
        await self._delete("id = ? AND author_id = ?", (routine_id, author_id))

    async def _delete(self, condition: str, values: Parameters) -> None:
        sql = f"DELETE FROM reminders WHERE {condition} RETURNING server_id, author_id"
        for owner in await self._db.run(sql, values):
            if not await self._db.run("SELECT 1 FROM reminders WHERE (server_id, author_id) = (?, ?)", owner):
                self._owners.discard(owner)

    async def _end_in_channels(self, erasure: Erasure) -> int:
        ended = await self._db.run(f"{_ending('channel_deleted', IN_CHANNELS)} RETURNING 1", erasure.values)
        if ended:
            self._timer.look_by(0)
        return len(ended)

    async def _select(self, condition: str, values: Parameters) -> list[Routine]:
        """Reads routines, with the moves that a full disk has refused."""
        rows = await self._db.run(
            f"""SELECT id, author_id, text, private, label, language, first_tried, ended,
                    question_id, slash, server_id, conversation_id, channel_id, {", ".join(Plan._fields)}
                FROM reminders WHERE {condition} ORDER BY due, id""",
            values,
        )
        routines = []
        for key, author_id, text, private, column, language, tried, ended, question_id, slash, *rest in rows:
            label = load_label(column) | (Label.of(person_lock(author_id)) if private else PLAIN)
            place, plan = Place(*rest[:3]), Plan(*rest[3:])
            if key in self._unsaved:
                if (due := self._unsaved[key]) is None:
                    continue
                plan, tried = plan._replace(due=due), None
            own_text, origin = Labelled(text, label, kept_by=author_id), Origin(place, question_id, slash)
            routines.append(Routine(key, place, author_id, plan, own_text, language, origin, tried, ended))
        return routines
