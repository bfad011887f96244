"""Opens a question's links to messages, and says under an answer what a recap left out."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from bot.access.labelled import Labelled
from bot.agent.caller import Caller
from bot.agent.hooks import FinishedTurn, Turn
from bot.discord.application import DISCORD_FAILURES
from bot.discord.incoming.verifier import Verifier
from bot.features.channels import periods
from bot.features.channels.feature import OneSearch
from bot.features.channels.readable import ReadableChannels, label_of_reading
from bot.features.channels.recap import Coverage, as_line
from bot.locales import say
from bot.store.channel_history import kept_from
from bot.store.replies import Replies

MAX_LINKS = 4

_LINK = re.compile(r"https?://(?:\w+\.)?discord(?:app)?\.com/channels/(\d{1,19}|@me)/(\d{1,19})/(\d{1,19})")


@dataclass
class ChannelHooks(OneSearch):
    replies: Replies
    readable: ReadableChannels
    verifier: Verifier

    async def brief(self, turn: Turn) -> None:
        """Opens links under the rule of `read_channel`. Whatever keeps one shut, the words are the same."""
        caller = turn.caller
        if not (links := list({link[0]: link for link in _LINK.finditer(turn.question.words)}.values())):
            return
        lookups = (
            turn.look_up("read_channel", partial(self._open, caller, link), channel=link[0])
            for link in links[:MAX_LINKS]
        )
        lines = [line for line in await asyncio.gather(*lookups) if line]
        if len(lines) < len(links):
            lines.append("[A link to a message could not be opened]")
            key = "channels.too_many_links" if len(links) > MAX_LINKS else "channels.link_closed"
            caller.notes.append(say(caller.language, key, most=MAX_LINKS))
        turn.context.extend(lines)

    async def after_turn(self, turn: FinishedTurn) -> None:
        turn.notes.extend(turn.caller.state(Coverage).notes(turn.caller.language))

    async def _open(self, caller: Caller, link: re.Match[str]) -> Labelled[str] | None:
        with suppress(*DISCORD_FAILURES):
            source = link[1] == str(caller.server.id) and await self.readable.by_id(caller, int(link[2]))
            message_id = int(link[3])
            if source and message_id == source.channel.id and not source.is_in_forum:
                return None  # only a copy: the message itself is in the parent
            if source and kept_from(caller.server, source.place) <= message_id < periods.asked_at(caller):
                # A link to one of our answers opens the turn, which has its label.
                message_id = await self.replies.question_of(message_id) or message_id
                await self.verifier.fetch_one(source.place, message_id)
                stored, _ = await self.verifier.verified_messages(caller.server, source.place, [message_id])
                for message in await stored.open_for(caller.viewer):
                    when = periods.for_model(message.id, caller)
                    line = f"[{link[0]} in {source.name}, {when}]\n{as_line(message, caller)}"
                    return Labelled(line, stored.label | label_of_reading(caller, source.place))
        return None
