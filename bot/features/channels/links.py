"""Opens the links to messages in a question, under the rule of `read_channel`."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass

from bot.access.labelled import Locked
from bot.agent.caller import Caller
from bot.discord.application import DISCORD_FAILURES
from bot.discord.incoming.fetcher import Fetcher
from bot.features.channels import periods
from bot.features.channels.readable import ReadableChannels
from bot.features.channels.recap import as_line
from bot.locales import say
from bot.store.channel_history import ChannelHistory, kept_from
from bot.store.replies import Replies
from tools import Tool

MAX_LINKS = 4

_LINK = re.compile(r"https?://(?:\w+\.)?discord(?:app)?\.com/channels/(\d{1,19}|@me)/(\d{1,19})/(\d{1,19})")


@dataclass
class MessageLinks:
    history: ChannelHistory
    replies: Replies
    readable: ReadableChannels
    fetcher: Fetcher

    async def opened(self, caller: Caller, text: str, rule: Tool) -> list[str]:
        """Lines for the prompt. Whatever the reason why one does not open, the words are the same."""
        links = list({link[0]: link for link in _LINK.finditer(text)}.values())
        allowed = links[:MAX_LINKS] if caller.viewer.may_use(rule) else []
        lines = list(filter(None, await asyncio.gather(*(self._open(caller, link) for link in allowed))))
        if lines:
            caller.take(caller.viewer.label_of_results(rule))
        if len(lines) < len(links):
            lines.append("[A link to a message could not be opened]")
            key = "channels.too_many_links" if len(links) > MAX_LINKS else "channels.link_closed"
            caller.notes.append(say(caller.language, key, most=MAX_LINKS))
        return lines

    async def _open(self, caller: Caller, link: re.Match[str]) -> str:
        with suppress(Locked, *DISCORD_FAILURES):
            source = link[1] == str(caller.server.id) and await self.readable.by_id(caller, int(link[2]))
            message_id = int(link[3])
            if source and message_id == source.channel.id and not source.is_forum:
                return ""  # only a copy: the message itself is in the parent
            if source and kept_from(caller.server, source.place) <= message_id < periods.asked_at(caller):
                # A link to one of our answers opens the turn, which has its label.
                message_id = await self.replies.question_of(message_id) or message_id
                await self.fetcher.fetch_one(source.place, message_id)
                stored, _ = await self.history.verified(caller.server, source.place, [message_id])
                for message in await caller.read(stored):
                    when = periods.for_model(message.id, caller)
                    return f"[{link[0]} in {source.name}, {when}]\n{as_line(message, caller)}"
        return ""
