"""The one rule: which locks a person passes, and which of them make an answer private at a place."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar

from bot.access import rules
from bot.access.channels import VIEW, Channels, all_can_read
from bot.access.labels import PLAIN, Label, Lock, channel_lock, lock_of, person_lock
from bot.access.rules import NOBODY_IN_PARTICULAR, OPERATOR, Person, Place, Rules, Subject
from tools import Tool

S = TypeVar("S", bound=Subject)


@dataclass(frozen=True)
class Viewer:
    """A person at a place. What cannot be looked up is locked, private and restricted."""

    person: Person
    place: Place
    rules: Rules
    subjects: Callable[[], Mapping[str, Subject]]  # by name, as they are now
    channels: Channels = field(default_factory=Channels)
    reads_here: bool = True  # they can read the history of this place
    _memberships: dict[int, bool] | None = None  # by thread; None if each check asks anew

    def for_one_pass(self) -> "Viewer":
        """Returns a viewer for opening many texts at one moment: it asks Discord about each thread once."""
        return replace(self, _memberships={})

    def may_use(self, subject: Subject) -> bool:
        return rules.may_call(self.rules, subject, self.person, self.place).value

    def usable(self, subjects: Iterable[S]) -> list[S]:
        """Returns the subjects that they may use. Only the few with a rule for them are weighed."""
        if self.person is OPERATOR:
            return list(subjects)
        ruled = self.rules.subjects_for(self.person, self.place)
        of_servers: dict[tuple[str, bool], bool] = {}  # an MCP server's tools with no such rule are alike

        def may_use(subject: Subject) -> bool:
            if subject.name in ruled:
                return self.may_use(subject)
            if not subject.mcp_server:
                return subject.public
            if (alike := (subject.mcp_server, subject.public)) not in of_servers:
                of_servers[alike] = self.may_use(subject)
            return of_servers[alike]

        return list(filter(may_use, subjects))

    async def may_read(self, label: Label) -> bool:
        for lock in label.locks:
            if not await self._passes(lock):
                return False
        return True

    def needs_privacy(self, lock: Lock) -> bool:
        """Whether someone who reads this place might not pass the lock."""
        if lock.is_ruled:
            subject = self._subject(lock)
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
        """Whether some member may not read what the lock guards, which is then confidential."""
        if lock.is_ruled:
            subject = self._subject(lock)
            if not subject or not self._is_open(subject, self.place):
                return True
            # A rule that opens it only in a closed channel does not open it to every member.
            everywhere = self._is_open(subject, Place(self.place.server_id))
            return not everywhere and self.is_restricted(channel_lock(self.place))
        if lock.kind == "person":
            return True
        channel_id, thread_id = lock.channel_and_thread
        rights = None if thread_id else self.channels.rights(channel_id)
        return not (rights and all_can_read(rights))

    @property
    def history_is_closed_here(self) -> bool:
        """Whether a member with no role sees new messages here, and may not read the older ones."""
        here = self.channels.rights(self.place.channel_id)
        anyone = NOBODY_IN_PARTICULAR
        return here is not None and here.grant(anyone, here.to_view) and not here.grant(anyone, here.to_read)

    def name_of_channel(self, channel_id: int, *, in_public: bool) -> str | None:
        """Returns a channel's name if this person can view it and, `in_public`, all here can read it."""
        if not (found := self.channels.find(channel_id)):
            return None
        name, place = found
        rights, lock = self.channels.rights(place.channel_id), channel_lock(place)
        if not rights or not rights.grant(self.person, VIEW) or (in_public and self.needs_privacy(lock)):
            return None
        # To learn who is in a private thread would take a call.
        is_closed_thread = place.private_thread and not self._is_here(lock)
        return name if not is_closed_thread or rights.lets_manage_threads(self.person) else None

    def lock_of(self, subject: Subject) -> Lock:
        """Returns a subject's lock, which differs from that of any removed one of its name."""
        lock = lock_of(subject)
        return lock._replace(instance=self.rules.removals.get(subject.name, lock.instance))

    def label_of_results(self, tool: Tool) -> Label:
        """Labels a tool's results. A public tool takes no lock, unless they are private here."""
        lock = self.lock_of(tool)
        if not tool.public or self.needs_privacy(lock):
            return Label.of(lock)
        return Label(restricted=frozenset([lock])) if self.is_restricted(lock) else PLAIN

    def label_of_own(self, label: Label) -> Label:
        """Returns the label of something that they keep: it never locks them out, and stays private."""
        if any(map(self.needs_privacy, label.locks)):
            return label.for_only(self.person.id)
        return label.released()

    def label_of_history(self, place: Place) -> Label:
        """Returns the label of a search or recap: private even here, if not all here may read back."""
        lock = channel_lock(place)
        here = self.channels.rights(self.place.channel_id) if self._is_here(lock) else None
        if here and not all_can_read(here, viewers_of=here):
            return Label.of(lock, person_lock(self.person.id))
        return Label.of(lock)

    def label_of_copied_answer(self) -> Label:
        """Returns the label of a copy, which may rest on anything with a rule on its results here."""
        opened = (
            self.lock_of(subject)
            for subject in self.subjects().values()
            if rules.has_results_rule(self.rules, subject, self.place)
        )
        return Label(restricted=frozenset(filter(self.is_restricted, opened)))

    def _subject(self, lock: Lock) -> Subject | None:
        """Returns a lock's subject, or None if that was removed, even if a new one has its name."""
        subject = self.subjects().get(lock.subject)
        return subject if subject and self.lock_of(subject) == lock else None

    def _is_open(self, subject: Subject, place: Place) -> bool:
        """Whether every member may use it there, and see what it gives to others."""
        return rules.is_open_to_every_member(self.rules, subject, place) and (
            rules.follows_readers(subject) or rules.has_public_results(self.rules, subject, place)
        )

    async def _passes(self, lock: Lock) -> bool:
        if self.person is OPERATOR:
            return True
        if lock.is_ruled:
            subject = self._subject(lock)
            return subject is not None and self.may_use(subject)
        if lock.kind == "person":
            return lock == person_lock(self.person.id)
        if self._is_here(lock):
            return self.reads_here
        channel_id, thread_id = lock.channel_and_thread
        rights = self.channels.rights(channel_id)
        if not rights or not rights.grant(self.person, rights.to_read):
            return False
        return not thread_id or rights.lets_manage_threads(self.person) or await self._is_in_thread(thread_id)

    async def _is_in_thread(self, thread_id: int) -> bool:
        known = {} if self._memberships is None else self._memberships
        if thread_id not in known:
            known[thread_id] = await self.channels.is_in_thread(thread_id, self.person.id)
        return known[thread_id]

    def _is_here(self, lock: Lock) -> bool:
        """Whether it is the lock of this channel, this thread, or this thread's parent."""
        return lock == channel_lock(self.place) or lock.channel_and_thread == (self.place.channel_id, 0)
