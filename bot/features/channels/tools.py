"""`search_history`, `search_server` and `read_channel`, and links to messages in a question."""

from typing import TYPE_CHECKING, NamedTuple

from bot.access.labelled import Labelled
from bot.agent.caller import Caller
from bot.agent.feature_tool import feature_tool
from bot.agent.hooks import Briefing, Hooks
from bot.agent.turn import Question
from bot.features.channels import periods
from bot.features.channels.ranking import MAX_WORDS, words_of
from tools import Tool, ToolError
from tools.base import Json

if TYPE_CHECKING:  # these import discord.py
    from bot.features.channels.links import MessageLinks
    from bot.features.channels.recap import Recap
    from bot.features.channels.search import MessageSearch

SEARCH_TIMEOUT_S = 15
READ_TIMEOUT_S = 25


class Connected(NamedTuple):
    """What works only on Discord, where each message can be verified."""

    search: "MessageSearch"
    recap: "Recap"
    links: "MessageLinks"


class ChannelTools(Hooks):
    def __init__(self) -> None:
        self.connected: Connected | None = None

        @feature_tool(public=True, timeout=SEARCH_TIMEOUT_S)
        async def search_history(caller: Caller, query: str) -> Labelled[Json] | Json:
            """Find what was said earlier in this channel. Give one to three keywords; all must match."""
            words = [word for word in (word.strip("\"'“”") for word in query.split()) if word]
            if not 0 < len(words) <= MAX_WORDS:
                raise ToolError(f"Give between 1 and {MAX_WORDS} keywords.", "INVALID_ARGUMENTS")
            if not caller.viewer.reads_here:
                raise ToolError("This person may not read this channel's history.", "PERMISSION_DENIED")
            return await self.connected.search.here(caller, words) if self.connected else _nothing()

        @feature_tool(public=True, timeout=SEARCH_TIMEOUT_S)
        async def search_server(
            caller: Caller, query: str, author: str | None = None, since: str | None = None
        ) -> Labelled[Json] | Json:
            """Search all channels by keywords. `since`: a date, or a duration such as P7D."""
            if not words_of(query):
                raise ToolError("Give at least one keyword.", "INVALID_ARGUMENTS")
            since_id = periods.id_of(since, caller) if since else 0
            if not self.connected:
                return _nothing()
            return await self.connected.search.everywhere(caller, query, author or "", since_id)

        @feature_tool(public=True, timeout=READ_TIMEOUT_S)
        async def read_channel(
            caller: Caller, channel: str | None = None, since: str | None = None, until: str | None = None
        ) -> Labelled[Json]:
            """Read a channel (default: this one) for a recap. Times: 2030-01-31T09:00, or P2D for two days
            ago."""
            if not self.connected:
                raise ToolError("The terminal has no channels.", "CHANNEL_NOT_FOUND")
            return await self.connected.recap.read(caller, channel or "", since or "", until or "")

        self.tools: list[Tool] = [search_history, search_server, read_channel]
        self._read_channel = read_channel

    async def brief(self, question: Question, caller: Caller, briefing: Briefing) -> None:
        text = question.message.text
        if self.connected and "/channels/" in text:
            briefing.context += await self.connected.links.opened(caller, text, self._read_channel)


def _nothing() -> Json:
    return {"matches": [], "may_be_more": False}
