"""A bounded memory of what was seen last, by id."""

from collections import OrderedDict
from typing import TypeVar

T = TypeVar("T")

MAX_REMEMBERED = 5000


class Recent(OrderedDict[int, T]):
    """A map that drops its oldest entry once it holds more than `most`."""

    def __init__(self, most: int | None = None) -> None:
        super().__init__()
        self._most = most or MAX_REMEMBERED

    def put(self, some_id: int, value: T) -> bool:
        """Remembers a value. Returns whether that is news: the id had no value, or another."""
        is_new = some_id not in self or self[some_id] != value
        self[some_id] = value
        self.move_to_end(some_id)
        if len(self) > self._most:
            self.popitem(last=False)
        return is_new
