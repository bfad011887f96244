"""What a new message means: nothing, history, or a question."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import discord

from bot.clock import now
from bot.discord.application import DISCORD_FAILURES
from bot.discord.asked import Asked
from bot.discord.incoming import reading
from bot.discord.incoming.questions import NotAdmitted, Questions
from bot.discord.incoming.recorder import Recorder
from bot.discord.outgoing.outlets import ChannelOutlet
from bot.discord.outgoing.pacing import Pacer
from bot.discord.outgoing.reply import LiveReply
from bot.discord.places import cached_parent, may_write, place_of
from bot.discord.serving import Serving
from bot.discord.ui.screens import Screen
from bot.locales import Refused
from bot.locales.language import language_of
from bot.recent import Recent
from bot.store.channel_history import Arrival
from bot.store.servers import Server
from bot.store.store import Store

log = logging.getLogger(__name__)

EDIT_IS_NEW_S = 300  # an older one was not what changed: a pin or a link preview also counts as an update


@dataclass
class Inbox:
    client: discord.Client
    serving: Serving
    recorder: Recorder
    questions: Questions
    store: Store
    pacer: Pacer

    def __post_init__(self) -> None:
        self._asked: Recent[datetime | None] = Recent()  # with the time of the edit that asked
        self._told_servers: Recent[None] = Recent()  # that they are not served

    def is_for_bot(self, message: discord.Message) -> bool:
        me = self.client.user
        if not me or not reading.is_written_by_person(message):
            return False
        if message.guild is None or me in message.mentions or me.id in message.raw_mentions:
            return True
        return any(role.tags and role.tags.bot_id == me.id for role in message.role_mentions)

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        if event.message.author.bot:  # an app's reply may start empty, and get its text by an edit
            await self.on_message(event.message)
        elif self.is_for_bot(event.message):
            await self.ask_edited(event.message)

    async def on_message(self, message: discord.Message) -> None:
        me, guild = self.client.user, message.guild
        if not me or message.author.id == me.id or not reading.is_speech(message):
            return
        if self.is_for_bot(message) and await self.ask(message):
            return
        if (
            guild
            and (server := await self.serving.server(guild))
            and (parent := cached_parent(message.channel))
        ):
            said = reading.stored_form(message, me)
            if said.text:
                self.recorder.record(Arrival(server, place_of(message.channel, parent), said))

    async def ask(self, message: discord.Message, earlier: Sequence[discord.Message] = ()) -> bool:
        """Asks a message and its `earlier` lines as one question, once. Returns False if that is refused."""
        if not self._asked.put(message.id, message.edited_at):
            return True
        guild = message.guild
        server = await self.serving.server(guild, message.author) if guild else None
        if guild and not server:
            if self._told_servers.put(guild.id, None):
                self._tell(message, Refused("refused.not_served", server=guild.id), None)
            return False
        if message.id in self.questions.in_progress:
            return True
        if not (outlet := self._outlet(message)):
            return False
        try:
            self.questions.admit(message.author.id)
        except NotAdmitted as refusal:
            if refusal.is_news:
                self._tell(message, refusal, server)
            return False
        self.questions.start(self.asked([*earlier, message], server), outlet)
        return True

    async def ask_edited(self, message: discord.Message) -> None:
        """Asks an edited message again, unless it has an answer, or is too old for that to be known."""
        if not message.edited_at or now() - message.edited_at.timestamp() > EDIT_IS_NEW_S:
            return
        known = self.store.servers.known
        servers = [known.get(message.guild.id)] if message.guild else list(known.values())
        if any(one and message.id < one.retained_from for one in servers):
            return
        earlier = await self.earlier_lines(message)
        if await self.questions.lacks_answer(message.id):
            await self.ask(message, earlier)

    async def earlier_lines(self, message: discord.Message) -> list[discord.Message]:
        """Fetches the lines with which this message was asked before, as they now read."""
        lines = []
        for line_id in await self.store.replies.lines_of(message.id):
            with suppress(*DISCORD_FAILURES):
                lines.append(await message.channel.fetch_message(line_id))
        return lines

    def asked(self, lines: Sequence[discord.Message], server: Server | None) -> Asked:
        """Returns these lines as one question that is yet to be started."""
        last, language = lines[-1], self._language(lines, server)
        server = server if last.guild else None
        overheard = not any(map(self.is_for_bot, lines))
        return Asked(last.id, last.author.id, last.channel, language, server, None, lines, overheard)

    def _language(self, messages: Sequence[discord.Message], server: Server | None) -> str:
        assert self.client.user
        words = "\n".join(reading.words(message, self.client.user) for message in messages)
        return language_of(words, server.settings.language if server and messages[0].guild else "en")

    def _outlet(self, message: discord.Message) -> ChannelOutlet | None:
        """Returns where to reply, or None if the bot may not: Discord bans an address for many refusals."""
        may_reply = True
        if message.guild and (parent := cached_parent(message.channel)):
            if not may_write(message.guild.me, parent, in_thread=parent is not message.channel):
                log.warning("Asked in channel %d, where the bot may not send messages", message.channel.id)
                return None
            may_reply = parent.permissions_for(message.guild.me).read_message_history
        return ChannelOutlet(message, self.pacer, may_reply)

    def _tell(self, message: discord.Message, refusal: Refused, server: Server | None) -> None:
        if outlet := self._outlet(message):
            language = self._language([message], server)
            LiveReply(outlet, language, message.id).finish(Screen(refusal.sentence(language)))
