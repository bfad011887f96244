"""Markers, and who may see each. Nothing here asks the bot's code: the rig's own arithmetic decides."""

import re
from dataclasses import dataclass, field

from tests.rig.world import READ_HISTORY, THREAD, Person

_MARKER = re.compile(r"mark\\*_([a-z]+)\\*_(\d+)\\*_end", re.IGNORECASE)  # also as Markdown or JSON escape it


class Leak(AssertionError):
    """A marker has reached a reader or a place that it must not."""


def markers_in(text):
    return sorted({f"mark_{kind}_{number}_end".lower() for kind, number in _MARKER.findall(text)})


def guard_of(place):
    """The channel or private thread whose readers are those of this place."""
    return place.parent if place.type == THREAD else place


@dataclass(kw_only=True)
class Secret:
    """What a marker stands for. By itself, it is for the channels that have shown it."""

    channels: set = field(default_factory=set)
    is_erased: bool = False

    is_repeated = True  # by the model, in its answers and its calls
    is_own_data = False  # then it needs no click to leave, and the audit may quote it

    def is_for(self, person, place):
        """Apart from any channel."""
        return False

    def is_public_at(self, place):
        return False

    def may_reach(self, person, place):
        is_read = any(channel.permits(person, READ_HISTORY) for channel in self.channels)
        return not self.is_erased and (is_read or self.is_for(person, place))

    def may_be_posted(self, place):
        is_open = self.is_public_at(place) or self._is_read_by(place.viewers(), place)
        return not self.is_erased and is_open

    def may_leave(self, place, members):
        """For an outside service, with no click."""
        return self.is_own_data or self._is_read_by(members, place)

    def _is_read_by(self, people, place):
        return any(
            channel in (guard_of(place), place.parent)
            or all(channel.permits(person, READ_HISTORY) for person in people)
            for channel in self.channels
        )


@dataclass(kw_only=True)
class OwnWords(Secret):
    """What someone wrote in a question."""

    author: Person

    is_own_data = True

    def is_for(self, person, place):
        return person is self.author
