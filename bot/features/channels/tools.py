"""`search_history`, `search_server` and `read_channel`."""

from typing import TYPE_CHECKING

from bot.access.labelled import Labelled
from bot.agent.caller import Caller
from bot.agent.feature_tool import feature_tool
from bot.features.channels import periods
from bot.features.channels.ranking import MAX_WORDS, words_of
from tools import Tool, ToolError
from tools.base import Json

if TYPE_CHECKING:  # these import discord.py
    from bot.features.channels.recap import Recap
    from bot.features.channels.search import MessageSearch

SEARCH_TIMEOUT_S = 15
READ_TIMEOUT_S = 25
NO_MATCHES: Json = {"matches": [], "may_be_more": False}


def channel_tools(search: "MessageSearch | None", recap: "Recap | None") -> list[Tool]:
    """Builds the tools. The terminal has no search and no recap, as it cannot verify a message."""

    @feature_tool(public=True, timeout=SEARCH_TIMEOUT_S)
    async def search_history(caller: Caller, query: str) -> Labelled[Json] | Json:
        """Find what was said earlier in this channel. Give one to three keywords; all must match."""
        words = [word for word in (word.strip("\"'“”") for word in query.split()) if word]
        if not 0 < len(words) <= MAX_WORDS:
            raise ToolError(f"Give between 1 and {MAX_WORDS} keywords.", "INVALID_ARGUMENTS")
        if not caller.viewer.reads_here:
            raise ToolError("This person may not read this channel's history.", "PERMISSION_DENIED")
        return await search.here(caller, words) if search else NO_MATCHES

    @feature_tool(public=True, timeout=SEARCH_TIMEOUT_S)
    async def search_server(
        caller: Caller, query: str, author: str | None = None, since: str | None = None
    ) -> Labelled[Json] | Json:
        """Search all channels by keywords. `since`: a date, or a duration such as P7D."""
        if not words_of(query):
            raise ToolError("Give at least one keyword.", "INVALID_ARGUMENTS")
        since_id = periods.id_of(since, caller) if since else 0
        return await search.everywhere(caller, query, author or "", since_id) if search else NO_MATCHES

    @feature_tool(public=True, timeout=READ_TIMEOUT_S)
    async def read_channel(
        caller: Caller, channel: str | None = None, since: str | None = None, until: str | None = None
    ) -> Labelled[Json]:
        """Read a channel (default: this one) for a recap. Times: 2030-01-31T09:00, or P2D for two days
        ago."""
        if not recap:
            raise ToolError("The terminal has no channels.", "CHANNEL_NOT_FOUND")
        return await recap.read(caller, channel or "", since or "", until or "")

    return [search_history, search_server, read_channel]
