"""Whatever the bot reads carries a label: the locks that a reader must pass."""

from dataclasses import dataclass
from typing import NamedTuple

from bot.access.rules import Place, Resource, Subject


class Lock(NamedTuple):
    """A source that has readers. Its kind is `tool`, `channel`, `person`, or that of a feature's resource."""

    kind: str
    id: str
    instance: int = 0  # tells it from a removed source of its name

    def __str__(self) -> str:
        return f"{self.kind}#{self.instance}:{self.id}" if self.instance else self.subject

    @classmethod
    def parse(cls, text: str) -> "Lock":
        prefix, colon, name = text.partition(":")
        kind, _, instance = prefix.partition("#")
        return cls(kind, name, int(instance or 0)) if colon else cls("tool", text)

    @property
    def subject(self) -> str:
        """The name that rules use for it."""
        return self.id if self.kind == "tool" else f"{self.kind}:{self.id}"

    @property
    def is_ruled(self) -> bool:
        """Whether `/permissions` decides who passes it."""
        return self.kind not in ("channel", "person")

    @property
    def channel_and_thread(self) -> tuple[int, int]:
        """The ids in a channel's lock. The thread is 0, unless it is a private one."""
        channel_id, _, thread_id = self.id.partition("/")
        return int(channel_id), int(thread_id or 0)


def lock_of(subject: Subject) -> Lock:
    instance = subject.instance if isinstance(subject, Resource) else 0
    return Lock.parse(subject.name)._replace(instance=instance)


def person_lock(person_id: int) -> Lock:
    return Lock("person", str(person_id))


def channel_lock(place: Place) -> Lock:
    """Returns the lock of a place. A public thread has the readers of its parent, and so its lock."""
    thread = f"/{place.conversation_id}" if place.private_thread else ""
    return Lock("channel", f"{place.channel_id}{thread}")


@dataclass(frozen=True)
class Label:
    """Who may read a text, and whether it is confidential."""

    locks: frozenset[Lock] = frozenset()
    restricted: frozenset[Lock] = frozenset()  # sources that not every member may read, released or not
    inherited: frozenset[Lock] = frozenset()  # those of both that came only with an earlier answer

    @classmethod
    def of(cls, *locks: Lock) -> "Label":
        return cls(frozenset(locks))

    def __or__(self, other: "Label") -> "Label":
        if other is PLAIN:
            return self
        inherited = (self.inherited | other.inherited) - self.own - other.own
        return Label(self.locks | other.locks, self.restricted | other.restricted, inherited)

    @property
    def own(self) -> frozenset[Lock]:
        """The sources that were read for this very text."""
        return (self.locks | self.restricted) - self.inherited

    @property
    def owner_id(self) -> int | None:
        """The person whose lock it holds."""
        return next((int(lock.id) for lock in self.locks if lock.kind == "person"), None)

    def passed_on(self) -> "Label":
        """Returns what a later answer inherits from this one. That stops a label from growing for ever."""
        own = self.own
        return Label(self.locks & own, self.restricted & own, own) if own else PLAIN

    def released(self) -> "Label":
        """Returns the label of a text that has been shown: it has no locks, and stays confidential."""
        return Label(restricted=self.restricted, inherited=self.inherited & self.restricted)

    def for_only(self, person_id: int) -> "Label":
        """Returns the label with that person's lock in place of all others."""
        return self.released() | Label.of(person_lock(person_id))


PLAIN = Label()
