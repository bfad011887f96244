"""`search_history`: what was said earlier in this channel."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime

from bot.access.rules import Place
from bot.agent.caller import Caller
from bot.agent.feature_tool import feature_tool
from bot.clock import id_days_ago, time_of
from bot.store.history import ChannelHistory, StoredMessage
from tools import Tool, ToolError
from tools.base import Json

MAX_HITS = 10
MAX_WORDS = 12
EXCERPT_CHARACTERS = 500


@dataclass
class ChannelSearch:
    history: ChannelHistory
    # Asks Discord which of the hits still stand. The terminal has no channel, and so no hits.
    still_there: Callable[[Place, list[StoredMessage]], Awaitable[list[StoredMessage]]] | None = None

    async def find(self, caller: Caller, words: list[str]) -> tuple[list[StoredMessage], bool]:
        """The newest messages that hold every word, and whether there may be more."""
        if not caller.viewer.reads_here:
            raise ToolError("This person may not read this channel's history.", "PERMISSION_DENIED")
        if not self.still_there or not caller.question:
            return [], False
        kept_since, asked = id_days_ago(caller.server.settings.retention_days), caller.question.message.id
        stored = await self.history.search(caller.place, words, kept_since, asked, MAX_HITS + 1)
        found = await caller.read_messages(stored)
        standing = await self.still_there(caller.place, found[:MAX_HITS])
        return standing, len(standing) < len(found)


def history_tool(search: ChannelSearch) -> Tool:
    @feature_tool(public=True)
    async def search_history(caller: Caller, query: str) -> Json:
        """Search this channel's older messages. Use when asked what someone said, mentioned or decided
        earlier, and you cannot see it. Give one to three keywords; all must match."""
        words = [word for word in (word.strip("\"'“”") for word in query.split()) if word]
        if not 0 < len(words) <= MAX_WORDS:
            raise ToolError(f"Give between 1 and {MAX_WORDS} keywords.", "INVALID_ARGUMENTS")
        hits, more = await search.find(caller, words)
        # A message may have been edited since it was stored.
        hits = [hit for hit in hits if all(w.lower() in f"{hit.text} {hit.answer}".lower() for w in words)]
        return {"matches": [_shown(hit, words[0], caller) for hit in hits], "may_be_more": more}

    return search_history


def _shown(hit: StoredMessage, word: str, caller: Caller) -> Json:
    when = datetime.fromtimestamp(time_of(hit.id), caller.profile.timezone)
    shown = {"from": hit.speaker, "time": f"{when:%Y-%m-%d %H:%M}", "text": _excerpt(hit.text, word)}
    return shown | {"your_answer": _excerpt(hit.answer, word)} if hit.answer else shown


def _excerpt(text: str, word: str) -> str:
    start = max(
        0, min(text.lower().find(word.lower()) - EXCERPT_CHARACTERS // 2, len(text) - EXCERPT_CHARACTERS)
    )
    end = start + EXCERPT_CHARACTERS
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")
