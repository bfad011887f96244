"""`search_history`: what was said earlier in this channel."""

from datetime import datetime
from typing import NamedTuple, Protocol

from tools import Tool, ToolError, tool
from tools.base import Json

MAX_HITS = 10
MAX_WORDS = 12
EXCERPT_CHARACTERS = 500


class Hit(NamedTuple):
    speaker: str
    when: datetime
    text: str
    answer: str | None


class Searchable(Protocol):
    async def search(self, words: list[str], limit: int) -> tuple[list[Hit], bool]:
        """The newest messages that hold every word, and whether there may be more."""


def history_tool(channel: Searchable) -> Tool:
    @tool(public=True)
    async def search_history(query: str) -> Json:
        """Search this channel's older messages. Use when asked what someone said, mentioned or decided
        earlier, and you cannot see it. Give one to three keywords; all must match."""
        words = [word for word in (word.strip("\"'“”") for word in query.split()) if word]
        if not 0 < len(words) <= MAX_WORDS:
            raise ToolError(f"Give between 1 and {MAX_WORDS} keywords.", "INVALID_ARGUMENTS")
        hits, more = await channel.search(words, MAX_HITS)
        # A message may have been edited since it was stored.
        hits = [hit for hit in hits if all(w.lower() in f"{hit.text} {hit.answer}".lower() for w in words)]
        return {"matches": [_shown(hit, words[0]) for hit in hits], "may_be_more": more}

    return search_history


def _shown(hit: Hit, word: str) -> Json:
    shown = {"from": hit.speaker, "time": f"{hit.when:%Y-%m-%d %H:%M}", "text": _excerpt(hit.text, word)}
    return shown | {"your_answer": _excerpt(hit.answer, word)} if hit.answer else shown


def _excerpt(text: str, word: str) -> str:
    start = max(
        0, min(text.lower().find(word.lower()) - EXCERPT_CHARACTERS // 2, len(text) - EXCERPT_CHARACTERS)
    )
    end = start + EXCERPT_CHARACTERS
    return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))
