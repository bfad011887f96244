"""What is gathered from the stream of one request, whichever API it speaks."""

from abc import ABC, abstractmethod

from bot.llm.failures import Failed
from bot.llm.types import Json, Reply, Thoughts, Usage
from bot.llm.wire.calls import Draft, finish_calls
from bot.llm.wire.visible import VisibleText


class Reader(ABC):
    def __init__(self, starts_in_thought: bool = False) -> None:
        self.visible = VisibleText(starts_in_thought)
        self.drafts: list[Draft] = []
        self.fields: Json = {}
        self.items: list[Json] = []
        self.finished = False
        self.truncated = False
        self.usage: Usage | None = None

    @abstractmethod
    def read(self, event: Json) -> None:
        """Take in one event, or raise Failed if it reports an error."""

    def read_all(self, events: list[Json]) -> None:
        try:
            for event in events:
                self.read(event)
        except (AttributeError, LookupError, TypeError, ValueError):
            raise Failed("down", "an event had an unknown shape", transient=True) from None

    def written(self) -> int:
        """The bytes of text, reasoning and calls so far."""
        calls = (draft.name + draft.arguments for draft in self.drafts)
        parts = [self.visible.text, *map(str, self.fields.values()), *calls]
        return len("".join(parts).encode(errors="replace"))

    def reply(self, endpoint: object, taken_ids: set[str]) -> Reply:
        cut_off = self.truncated or not self.finished
        calls, signatures = finish_calls(self.drafts, cut_off, taken_ids)
        self.visible.end(whole=not cut_off and not calls)
        text = self.visible.text
        unfinished = cut_off or (not calls and (self.visible.had_markup or self.visible.hiding))
        thoughts = Thoughts(endpoint, self.fields, signatures, self.items)
        return Reply(text, calls, bool(text) and unfinished, thoughts)
