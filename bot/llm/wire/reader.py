"""What is gathered from the stream of one request, whichever API it speaks, and how much of it."""

from abc import ABC, abstractmethod

from bot.llm.failures import Failed
from bot.llm.types import Json, Reply, Thoughts, Usage
from bot.llm.wire.calls import Draft, finish_calls
from bot.llm.wire.visible import VisibleText

MAX_TEXT_CHARACTERS = 100_000
MAX_REPLY_CHARACTERS = 1_000_000  # text, reasoning and calls together


class Reader(ABC):
    def __init__(self, visible: VisibleText) -> None:
        self.visible = visible
        self.drafts: list[Draft] = []
        self.items: list[Json] = []
        self.finished = False
        self.truncated = False
        self.overflowed = False  # it wrote more than is read
        self.usage: Usage | None = None
        self.written_bytes = 0
        self._characters = 0
        self._new_text: list[str] = []  # of the events that came together, which is scanned in one go

    @abstractmethod
    def read(self, event: Json) -> None:
        """Takes in one event, or raises Failed if it reports an error."""

    def read_all(self, events: list[Json]) -> None:
        try:
            for event in events:
                self.read(event)
                if self.overflowed:
                    return
        except (AttributeError, LookupError, TypeError, ValueError):
            raise Failed("down", "an event had an unknown shape", transient=True) from None
        finally:
            self._scan("".join(self._new_text))
            self._new_text.clear()

    def count(self, written: str) -> None:
        self.written_bytes += len(written.encode(errors="replace"))
        self._characters += len(written)
        self.overflowed |= self._characters > MAX_REPLY_CHARACTERS

    def add_text(self, text: str) -> None:
        self._new_text.append(text)

    def _scan(self, text: str) -> None:
        """Feeds text to `visible` up to the limit, in slices, as only that can tell what is reasoning."""
        start = 0
        while start < len(text) and self._characters <= MAX_REPLY_CHARACTERS:
            room = MAX_TEXT_CHARACTERS - self.visible.length
            if room <= 0:
                self.overflowed = True
                return
            piece = text[start : start + room]
            self.count(piece)
            self.visible.feed(piece)
            start += room

    def reasoning(self) -> Json:
        """Returns the reasoning fields that go back with the assistant's message."""
        return {}

    def reply(self, endpoint: object, taken_ids: set[str]) -> Reply:
        cut_off = self.truncated or self.overflowed or not self.finished
        calls, signatures = finish_calls(self.drafts, cut_off, taken_ids)
        self.visible.end(whole=not cut_off and not calls)
        text = self.visible.text
        unfinished = cut_off or (not calls and (self.visible.had_markup or self.visible.hiding))
        thoughts = Thoughts(endpoint, self.reasoning(), signatures, self.items)
        return Reply(text, calls, bool(text) and unfinished, thoughts)
