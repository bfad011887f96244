"""For whom tools run, and what has been read for them. Whether that is private follows from it."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal, TypeVar
from zoneinfo import ZoneInfo

from bot import clock
from bot.access.exposure import OUTSIDE_TEXT, Exposure
from bot.access.labelled import Labelled
from bot.access.labels import PLAIN, Label, Lock, channel_lock, person_lock
from bot.agent.events import Result
from bot.agent.turn import Front, Question
from bot.store.history import StoredMessage, own_part
from tools import File

T = TypeVar("T")
NoManager = Literal["none", "unlinked", "ambiguous"]

ROLES_TRUSTED_S = 10


@dataclass
class Profile:
    """What is known of a person besides their roles."""

    timezone: ZoneInfo
    employee: Any = None  # what plugins get as `ToolContext.employee`
    # The Discord id of their manager, or else why there is none.
    manager: Callable[[], Awaitable[int | NoManager]] | None = None


class Caller:
    """Tracks what is read for one person during a turn, or during a call that is made outside any."""

    def __init__(self, question: Question, front: Front, profile: Profile) -> None:
        self.question, self.front, self.profile = question, front, profile
        self.server, self.place, self.language = question.server, question.place, question.language
        self.viewer, self.person = question.viewer, question.person
        self.rounds: list[list[Result]] = []
        self.notes: list[str] = []  # lines for under the answer
        self.files: list[File] = []
        self.exposure = _exposure_of(question)
        self.earlier_question: StoredMessage | None = None  # their last one that the prompt holds
        self._roles_read_at = question.roles_read_at
        self._states: dict[type, Any] = {}
        self._label = PLAIN
        self._private_locks: set[Lock] = set()
        if question.direct:
            self.take(Label.of(person_lock(self.person.id)))
        if self.place.channel_id:  # what is asked there is about that channel
            here = channel_lock(self.place)
            if self.viewer.reads_here:
                self.take(Label.of(here))
            elif self.viewer.is_restricted(here):
                self.take(Label(restricted=frozenset([here])))
        self.take(question.label)

    def state(self, kind: Callable[[], T]) -> T:
        """Returns a feature's own object of this class for this turn, which is made at the first call."""
        assert isinstance(kind, type)
        if kind not in self._states:
            self._states[kind] = kind()
        state: T = self._states[kind]
        return state

    @property
    def now(self) -> datetime:
        return datetime.fromtimestamp(clock.now(), self.profile.timezone)

    @property
    def results(self) -> list[Result]:
        """The results of all rounds so far."""
        return [result for results in self.rounds for result in results]

    @property
    def label(self) -> Label:
        """The label of whatever the model writes from now on."""
        return self._label

    @property
    def label_to_keep(self) -> Label:
        """The label of something that the asker keeps, which may be shown later at another place."""
        return self._label | Label.of(*self._label.restricted & {channel_lock(self.place)})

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
        """Whether the answer must go behind `Show answer`, as it is private and others read the reply."""
        return self.private and not self.question.direct

    @property
    def confidential(self) -> bool:
        """Whether the turn holds anything that not every member may read."""
        return bool(self._label.restricted or self.exposure.confidential)

    def take(self, label: Label) -> None:
        """Takes on a label, which a turn does in no other way. An open source leaves no lock."""
        if label is PLAIN:
            return
        self._private_locks.update(filter(self.viewer.needs_privacy, label.locks - self._private_locks))
        held = self._label.locks
        locks = frozenset(lock for lock in label.locks if lock in held or self.viewer.is_restricted(lock))
        restricted = label.restricted | locks
        self._label |= Label(locks, restricted, label.inherited & restricted)
        if self.private:
            self._label |= Label.of(person_lock(self.person.id))

    def return_to(self, label: Label) -> None:
        """Takes back what was read since, all of which must have left the prompt. Privacy stays."""
        self._label = label
        self._private_locks &= label.locks

    async def read(self, labelled: Labelled[T]) -> T:
        """Opens something for this person, and takes on its label. Raises Locked."""
        value = await labelled.open_for(self.viewer)
        is_own = labelled.kept_by == self.person.id
        self.take(self.viewer.label_of_own(labelled.label) if is_own else labelled.label)
        return value

    def would_turn_private(self, label: Label) -> bool:
        """Whether reading this would make a public turn private."""
        return not self.private and any(map(self.viewer.needs_privacy, label.locks))

    async def check_roles(self, *, anew: bool = False) -> bool:
        """Fetches their roles if those are old, or `anew`. Returns False if they cannot be had."""
        if not anew and time.monotonic() - self._roles_read_at <= ROLES_TRUSTED_S:
            return True
        if person := await self.front.fresh_person():
            self.viewer, self.person = replace(self.viewer, person=person), person
            self._roles_read_at = time.monotonic()
        return person is not None


def _exposure_of(question: Question) -> Exposure:
    attachments, written = question.attachments, question.words
    exposure = Exposure(own_part(written))
    exposure.give_urls(f"{written}\n{attachments.quoted}")
    if attachments.quoted or attachments.attached or attachments.images or exposure.own_words != written:
        exposure.steering.add(OUTSIDE_TEXT)
    return exposure
