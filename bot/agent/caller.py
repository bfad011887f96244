"""For whom tools run, and what has been read for them. Whether that is private follows from it."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal, Protocol, TypeVar
from zoneinfo import ZoneInfo

from bot.access.labelled import Labelled
from bot.access.labels import PLAIN, Label, Lock, channel_lock, person_lock
from bot.access.rules import Person
from bot.agent.events import Result
from bot.agent.turn import Asker, Front, Question
from bot.store.history import Button, StoredMessage
from tools import File, Tool, ToolContext

T = TypeVar("T")
NoManager = Literal["none", "unlinked", "ambiguous"]

ROLES_TRUSTED_S = 10


@dataclass
class Profile:
    """What is known of a person besides their roles."""

    timezone: ZoneInfo
    employee: Any = None  # their row of the staff directory, if they are linked to one
    # The Discord id of their manager, or else why there is none.
    manager: Callable[[], Awaitable[int | NoManager]] | None = None


class AnswerEditor(Protocol):
    """What a feature does to the model's words, in a turn in which it has taken part."""

    def shown(self, text: str) -> str:
        """Of each draft, and of the whole answer."""

    def replayed(self, text: str) -> str:
        """What later prompts get."""

    async def finish(self, caller: "Caller", text: str) -> None:
        """Adds its notes and buttons, once the answer is whole."""


class Caller:
    """One for each turn, and one for a call that is made outside any."""

    def __init__(self, asker: Asker, front: Front, profile: Profile) -> None:
        self.question = asker if isinstance(asker, Question) else None
        self.server, self.place, self.language = asker.server, asker.place, asker.language
        self.name, self.direct, self.unattended = asker.name, asker.direct, asker.unattended
        self.viewer, self.roles_read_at = asker.viewer, asker.roles_read_at
        self.front, self.profile = front, profile
        self.rounds: list[list[Result]] = []
        self.notes: list[str] = []  # lines for under the answer
        self.buttons: list[Button] = []
        self.files: list[File] = []
        self.editors: dict[str, AnswerEditor] = {}  # by feature
        self.found_tools: dict[str, Tool] = {}  # offered for the rest of the turn
        self.saw_file = False  # an earlier message's file is in its prompt
        self.closed_channels: dict[
            str, str
        ] = {}  # names in its prompt that not all here may know, as mentions
        self.given_urls: set[str] = set()
        self._label = PLAIN
        self._private_locks: set[Lock] = set()
        if asker.direct:
            self.take(Label.of(person_lock(self.person.id)))
            if self.place.channel_id and self.viewer.reads_here:  # what is asked there is about that channel
                self.take(Label.of(channel_lock(self.place)))
        if self.question:
            self.take(self.question.label)

    @property
    def person(self) -> Person:
        return self.viewer.person

    @property
    def now(self) -> datetime:
        return datetime.now(self.profile.timezone)

    @property
    def context(self) -> ToolContext:
        """What a plugin is told."""
        person, place, profile = self.person, self.place, self.profile
        where = (place.server_id, place.conversation_id)
        return ToolContext(
            person.id, self.name, *where, profile.timezone, person.role_ids, self.language, profile.employee
        )

    @property
    def own_words(self) -> str:
        """The question, unless the model wrote it for a routine with something restricted in sight."""
        if not self.question or (self.unattended and self.question.label.restricted):
            return ""
        return "\n".join(filter(None, [self.question.attachments.earlier_lines, self.question.message.text]))

    @property
    def results(self) -> list[Result]:
        """Of all rounds so far."""
        return [result for results in self.rounds for result in results]

    @property
    def label(self) -> Label:
        """Of whatever the model writes from now on."""
        return self._label

    @property
    def private(self) -> bool:
        """The answer is for the asker alone. Once so, it stays so, whatever becomes of the rules."""
        return bool(self._private_locks)

    @property
    def private_because(self) -> list[Lock]:
        """The sources that a reader of this place might not be allowed."""
        return sorted(lock for lock in self._private_locks if lock.kind != "person")

    @property
    def hidden_from_channel(self) -> bool:
        """Others read the reply, so the answer must go behind `Show answer`."""
        return self.private and not self.direct

    def take(self, label: Label) -> None:
        """The only way in which a turn takes on a label."""
        if label is PLAIN:
            return
        new = label.locks - self._label.locks
        self._private_locks.update(filter(self.viewer.needs_privacy, label.locks - self._private_locks))
        own = frozenset([person_lock(self.person.id)] if self.private else [])
        self._label |= label | Label(own, frozenset(filter(self.viewer.is_restricted, new)))

    async def read(self, labelled: Labelled[T]) -> T:
        """Opens something for this person, and takes on its label. Raises Locked."""
        value = await labelled.open_for(self.viewer)
        self.take(labelled.label)
        return value

    async def read_messages(self, labelled: Labelled[list[StoredMessage]]) -> list[StoredMessage]:
        """Of this place. A thread's first post may be a copy of one of our answers."""
        messages = await self.read(labelled)
        if self.place.in_thread and any(message.id == self.place.conversation_id for message in messages):
            self.take(self.viewer.label_of_copied_answer())
        return messages

    def would_turn_private(self, label: Label) -> bool:
        """Whether reading this would make a public turn private."""
        return not self.private and any(map(self.viewer.needs_privacy, label.locks))

    @property
    def roles_are_old(self) -> bool:
        return time.monotonic() - self.roles_read_at > ROLES_TRUSTED_S

    async def refresh_roles(self) -> bool:
        """False if they cannot be had."""
        if person := await self.front.fresh_person():
            self.viewer, self.roles_read_at = replace(self.viewer, person=person), time.monotonic()
        return person is not None
