"""Whatever the bot reads carries a label: the locks that a reader must pass."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, cast

from bot.access.rules import Place

LockKind = Literal["tool", "docs", "staff", "channel", "person"]


class Lock(NamedTuple):
    """As text, it is the name that rules use: `search_employee`, `docs:handbook`. Or else `channel:123`."""

    kind: LockKind
    id: str

    def __str__(self) -> str:
        return self.id if self.kind == "tool" else f"{self.kind}:{self.id}"

    @classmethod
    def parse(cls, text: str) -> "Lock":
        kind, colon, name = text.partition(":")
        return cls(cast(LockKind, kind), name) if colon else cls("tool", text)

    @property
    def is_ruled(self) -> bool:
        """Whether `/permissions` decides who passes it."""
        return self.kind not in ("channel", "person")

    @property
    def channel_and_thread(self) -> tuple[int, int]:
        """Of a channel's lock. The thread is 0, unless it is a private one."""
        channel_id, _, thread_id = self.id.partition("/")
        return int(channel_id), int(thread_id or 0)


def person_lock(person_id: int) -> Lock:
    return Lock("person", str(person_id))


def channel_lock(place: Place) -> Lock:
    """A public thread has the readers of its parent, and so its lock."""
    thread = f"/{place.conversation_id}" if place.private_thread else ""
    return Lock("channel", f"{place.channel_id}{thread}")


@dataclass(frozen=True)
class Label:
    """An answer inherits the label of everything in its prompt."""

    locks: frozenset[Lock] = frozenset()
    restricted: frozenset[Lock] = frozenset()  # sources that not every member may read, released or not

    @classmethod
    def of(cls, *locks: Lock) -> "Label":
        return cls(frozenset(locks))

    def __or__(self, other: "Label") -> "Label":
        if other is PLAIN:
            return self
        return Label(self.locks | other.locks, self.restricted | other.restricted)

    @property
    def owner_id(self) -> int | None:
        """The person whose lock it holds."""
        return next((int(lock.id) for lock in self.locks if lock.kind == "person"), None)

    def released(self) -> "Label":
        """Once a channel has read the text, its lock alone guards it. It still may not leave unseen."""
        return Label(restricted=self.restricted)


PLAIN = Label()
