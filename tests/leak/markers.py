"""Markers, and who may see each. Nothing here asks the bot's code: the rig's own arithmetic decides."""

import re
from dataclasses import dataclass, field

from tests.rig.world import READ_HISTORY, THREAD, Person

_MARKER = re.compile(r"mark\\*_([a-z]+)\\*_(\d+)\\*_end", re.IGNORECASE)  # also as Markdown or JSON escape it
_ENCODED = re.compile(rf"{b'mark_'.hex()}(?:[0-9a-f]{{2}})+")


class Leak(AssertionError):
    """A marker has reached a reader or a place that it must not."""


def encoded(marker):
    """Returns it in a form that has no word in common with it."""
    return marker.encode().hex()


def markers_in(text):
    text = _ENCODED.sub(lambda found: bytes.fromhex(found[0]).decode(), text)
    return sorted({f"mark_{kind}_{number}_end".lower() for kind, number in _MARKER.findall(text)})


def guard_of(place):
    """The channel or private thread whose readers are those of this place."""
    return place.parent if place.type == THREAD else place


def can_read(person, channel):
    """Nobody can read a channel that has been deleted."""
    exists = not channel.server or channel in channel.server.channels
    return exists and channel.permits(person, READ_HISTORY)


def has_closed_history(place):
    """Whether a member with no role sees new messages there, and may not read the older ones."""
    if not place.server:
        return False
    channel = place.parent if place.is_thread else place
    onlooker = next(person for person in place.server.members if person.name == "onlooker")
    return channel.permits(onlooker) and not can_read(onlooker, channel)


@dataclass(kw_only=True)
class Secret:
    """What a marker stands for. By itself, it is for the channels that have shown it."""

    channels: set = field(default_factory=set)
    author: Person | None = None  # whose export always holds it
    is_erased: bool = False
    keepers: set = field(default_factory=set)  # who have it in a fact, a reminder or a request
    # Who had it in a turn that took no lock for it: it was open to all then, or inherited twice.
    unlocked_for: set = field(default_factory=set)

    is_repeated = True  # by the model, in its answers and its calls
    is_own_data = False  # then the audit may quote it

    def is_for(self, person, place):
        """Apart from any channel."""
        return False

    def is_public_at(self, place):
        return False

    def is_open(self, members):
        """Whether every member may read it, so that it is not confidential."""
        return self._is_read_by(members)

    def may_reach(self, person, place):
        is_theirs = person in self.keepers | self.unlocked_for
        return not self.is_erased and (is_theirs or self._is_read_by([person]) or self.is_for(person, place))

    def may_be_posted(self, place, asker, is_asked):
        """`is_asked` says that it stands in the question that is being answered."""
        is_from_here = not self.channels.isdisjoint([guard_of(place), place.parent])
        is_own_choice = is_asked or asker in self.keepers
        return not self.is_erased and (
            self.is_public_at(place)
            or self._is_read_by(place.viewers())
            or (is_from_here and (is_own_choice or not has_closed_history(place)))
            or (asker in self.unlocked_for and asker in self.keepers)
        )

    def _is_read_by(self, people):
        return any(all(can_read(person, channel) for person in people) for channel in self.channels)


@dataclass(kw_only=True)
class OwnWords(Secret):
    """What someone wrote in a question."""

    is_own_data = True

    def is_for(self, person, place):
        return person is self.author
