"""The one rule: which locks a person passes, and which of them make an answer private at a place."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from bot.access import rules
from bot.access.channels import MANAGE_THREADS, READ, Channels, NoChannels, all_can_read
from bot.access.labels import PLAIN, Label, Lock, channel_lock, person_lock
from bot.access.rules import OPERATOR, Person, Place, Rules, Subject
from tools import Tool


@dataclass(frozen=True)
class Viewer:
    """A person at a place. What cannot be looked up is locked, private and restricted."""

    person: Person
    place: Place
    rules: Rules
    subjects: Callable[[], Mapping[str, Subject]]  # by name, as they are now
    channels: Channels = field(default_factory=NoChannels)
    reads_here: bool = True  # they can read the history of this place
    _memberships: dict[int, bool | None] | None = None  # by thread; None if each check asks anew

    def for_one_pass(self) -> "Viewer":
        """For opening many texts at one moment: it asks Discord about each thread once."""
        return replace(self, _memberships={})

    def may_use(self, subject: Subject) -> bool:
        return rules.may_call(self.rules, subject, self.person, self.place).value

    async def may_read(self, label: Label) -> bool:
        is_owner = label.owner_id == self.person.id
        for lock in label.locks:
            if not await self._passes(lock, is_owner):
                return False
        return True

    def needs_privacy(self, lock: Lock) -> bool:
        """Whether someone who reads this place might not pass the lock."""
        if lock.is_ruled:
            subject = self.subjects().get(str(lock))
            return not (subject and rules.has_public_results(self.rules, subject, self.place))
        if lock.kind == "person":
            return True
        if self._is_here(lock):
            return False
        here = None if self.place.private_thread else self.channels.rights(self.place.channel_id)
        channel_id, thread_id = lock.channel_and_thread
        other = None if thread_id else self.channels.rights(channel_id)
        return not (here and other and all_can_read(other, viewers_of=here))

    def is_restricted(self, lock: Lock) -> bool:
        """Whether what the lock guards needs a click before it may leave for an outside service."""
        if lock.is_ruled:
            subject = self.subjects().get(str(lock))
            if not subject or not rules.is_open_to_every_member(self.rules, subject, self.place):
                return True
            return lock.kind != "docs" and (not subject.public or self.needs_privacy(lock))
        if lock.kind == "person" or self._is_here(lock):
            return False
        channel_id, thread_id = lock.channel_and_thread
        other = None if thread_id else self.channels.rights(channel_id)
        return not (other and all_can_read(other))

    def label_of_results(self, tool: Tool) -> Label:
        """A public tool takes no lock, unless its results are private here."""
        lock = Lock("tool", tool.name)
        if not tool.public or self.needs_privacy(lock):
            return Label.of(lock)
        return Label(restricted=frozenset([lock])) if self.is_restricted(lock) else PLAIN

    def label_of_copied_answer(self) -> Label:
        """A copy does not say what stood behind it: it may be anything with a rule on its results here."""
        opened = (
            Lock.parse(name)
            for name, subject in self.subjects().items()
            if rules.has_results_rule(self.rules, subject, self.place)
        )
        return Label(restricted=frozenset(filter(self.is_restricted, opened)))

    async def _passes(self, lock: Lock, is_owner: bool) -> bool:
        if self.person is OPERATOR:
            return True
        if lock.is_ruled:
            subject = self.subjects().get(str(lock))
            return subject is not None and self.may_use(subject)
        if lock.kind == "person":
            return lock == person_lock(self.person.id)
        if self._is_here(lock):
            return self.reads_here
        channel_id, thread_id = lock.channel_and_thread
        # A deleted channel's lock becomes that of the text's owner.
        if not (rights := self.channels.rights(channel_id)):
            return is_owner and self.channels.is_deleted(channel_id)
        if not rights.grant(self.person, READ):
            return False
        if not thread_id or rights.grant(self.person, MANAGE_THREADS):
            return True
        is_member = await self._is_in_thread(thread_id)
        return is_owner if is_member is None else is_member

    async def _is_in_thread(self, thread_id: int) -> bool | None:
        known = {} if self._memberships is None else self._memberships
        if thread_id not in known:
            known[thread_id] = await self.channels.is_in_thread(thread_id, self.person.id)
        return known[thread_id]

    def _is_here(self, lock: Lock) -> bool:
        """This channel, this thread, or this thread's parent."""
        return lock == channel_lock(self.place) or lock.channel_and_thread == (self.place.channel_id, 0)
