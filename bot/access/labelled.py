"""A value that travels with its label, and opens only for a named viewer."""

from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

from bot.access.labels import Label
from bot.access.viewer import Viewer
from tools.output import Carrier

T = TypeVar("T")
U = TypeVar("U")


class Locked(Exception):
    """The viewer does not pass one of the locks."""


class Returned(NamedTuple):
    """One thing that a call returned or an answer cited, such as a document."""

    name: str
    lock: str = ""  # which a reader of the audit must pass to see the name


class Labelled(Carrier, Generic[T]):
    """What the store gives out, and what a tool returns if it read something that has readers."""

    def __init__(
        self, value: T, label: Label, returned: Sequence[Returned] = (), kept_by: int | None = None
    ) -> None:
        """Wraps a value. If a person keeps it for themselves (`kept_by`), its label binds only others."""
        self.kept_by = kept_by
        self._value = value
        self.label = label
        self.returned = returned

    async def open_for(self, viewer: Viewer) -> T:
        """Returns the value, or raises Locked."""
        if viewer.person.id != self.kept_by and not await viewer.may_read(self.label):
            raise Locked
        return self._value

    def map(self, change: Callable[[T], U]) -> "Labelled[U]":
        return Labelled(change(self._value), self.label, self.returned, self.kept_by)
