"""A tool's result as text and files. However large or endless it is, only its beginning is read."""

import codecs
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping, Set, Sized, ValuesView
from dataclasses import dataclass, fields, is_dataclass
from enum import Enum
from typing import Any, TypeVar

from pydantic_core import to_json, to_jsonable_python

from tools.base import File

T = TypeVar("T")

MAX_RESULT_CHARACTERS = 16_000
# A little more is read, so that a secret that straddles the cut is still recognised.
MAX_READ_CHARACTERS = MAX_RESULT_CHARACTERS + 4000
_MAX_LATE_PARTS = 1000  # looked at past the cut, for files
_SMALL = 100  # parts
_COLLECTIONS = (list, tuple, Set, deque, range, ValuesView, Iterator)


@dataclass(frozen=True)
class Output:
    text: str  # it may go on past the limit, but may then lack its end
    files: list[File]


class Carrier(ABC):
    """Holds a result together with something for the gate, such as its label."""

    @abstractmethod
    def map(self, change: Callable[[Any], Any]) -> "Carrier": ...


def as_output(value: object, abandoned: Callable[[], object] = lambda: False) -> Output:
    """Runs the lazy iterators in `value`, until there is enough or the call is `abandoned`."""
    if isinstance(value, Output):
        return value
    if isinstance(value, str):
        return Output(value[:MAX_READ_CHARACTERS], [])
    reader = _Reader(abandoned)
    return reader.output(reader.read(value))


async def as_output_of_items(items: AsyncIterator[object]) -> Output:
    reader, parts = _Reader(abandoned=lambda: False), []
    async for item in items:
        parts.append(reader.read(item))
        if reader.room <= 0:
            break
    return reader.output(parts)


class _Reader:
    """Copies a value's beginning. It counts too few characters, never too many, so a cut always shows."""

    def __init__(self, abandoned: Callable[[], object]) -> None:
        self._files: list[File] = []
        self.room = MAX_READ_CHARACTERS
        self._late_parts = 0
        self._abandoned = abandoned

    def read(self, value: object) -> object:
        self.room -= 1
        if value is None or isinstance(value, int | float | Enum):
            return value
        if isinstance(value, str | bytes | bytearray):
            start = _beginning(value, max(self.room, 0))
            self.room -= len(start)
            return start
        if isinstance(value, Mapping):
            return {self._key(key): self.read(part) for key, part in self._parts(value.items())}
        if isinstance(value, _COLLECTIONS):
            return [self.read(part) for part in self._parts(value)]
        if hasattr(type(value), "__pydantic_serializer__"):  # it may rename or hide its fields
            return self.read(to_jsonable_python(value, fallback=self._unknown, inf_nan_mode="strings"))
        if is_dataclass(value) and not isinstance(value, type):
            return {field.name: self.read(getattr(value, field.name)) for field in fields(value)}
        return self._unknown(value) if isinstance(value, File) else value

    def output(self, copy: object) -> Output:
        text = to_json(copy, fallback=self._unknown, inf_nan_mode="strings").decode()
        return Output(text[:MAX_READ_CHARACTERS], self._files)

    def _unknown(self, value: object) -> object:
        if isinstance(value, File):
            self._files.append(value)
            return {"file": value.name, "note": "It is sent with your answer."}
        return str(value)[:MAX_READ_CHARACTERS]

    def _key(self, key: object) -> object:
        self.room -= len(key) if isinstance(key, str) else 0
        return key

    def _parts(self, collection: Iterable[T]) -> Iterator[T]:
        """Yields parts up to the cut. A small collection is read on, as a file may follow a long table."""
        small = (
            isinstance(collection, Sized) and not isinstance(collection, range) and len(collection) <= _SMALL
        )
        parts = iter(collection)
        while not self._abandoned():
            if self.room <= 0:
                self._late_parts += 1
                if not small or self._late_parts > _MAX_LATE_PARTS:
                    return
            try:
                yield next(parts)
            except StopIteration:
                return


def _beginning(text: str | bytes | bytearray, characters: int) -> str:
    if isinstance(text, str):
        return text[:characters]
    return codecs.getincrementaldecoder("utf-8")().decode(text[: 4 * characters])
