"""What a new message means: nothing, history, or a question."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import NamedTuple

import discord

from bot.access.rules import Place
from bot.agent.toolbox import Toolbox
from bot.agent.turn import Question
from bot.clock import id_days_ago
from bot.discord.incoming import reading
from bot.discord.incoming.attachments import read_attachments
from bot.discord.incoming.hello import example_questions
from bot.discord.incoming.images import ImageBudget
from bot.discord.incoming.questions import Asked, NotAdmitted, Questions
from bot.discord.incoming.quotes import NO_QUOTE, quote_of
from bot.discord.incoming.recent import Recent
from bot.discord.incoming.recorder import Recorder
from bot.discord.members import Members
from bot.discord.outgoing.front import Progress
from bot.discord.outgoing.outlets import ChannelOutlet, Outlet
from bot.discord.outgoing.pacing import Pacer
from bot.discord.outgoing.reply import LiveReply
from bot.discord.places import cached_parent, locate, may_write, place_of
from bot.discord.serving import Serving
from bot.discord.ui.screens import Screen
from bot.locales import Refused, literal, say
from bot.locales.language import language_of
from bot.store.history import Message
from bot.store.servers import Server
from bot.store.store import Store

log = logging.getLogger(__name__)

EDIT_IS_NEW_S = 300  # an older one was not what changed: a pin or a link preview also counts as an update


class _Heard(NamedTuple):
    message: discord.Message
    said: Message
    lines_before: Sequence[discord.Message]  # of the same question
    language: str


@dataclass
class Inbox:
    client: discord.Client
    serving: Serving
    recorder: Recorder
    questions: Questions
    members: Members
    toolbox: Toolbox
    store: Store
    pacer: Pacer

    def __post_init__(self) -> None:
        self._asked: Recent[datetime | None] = Recent()  # with the time of the edit that asked
        self._images = ImageBudget()
        self._told: Recent[None] = Recent()  # strangers, and their servers

    def is_for_bot(self, message: discord.Message) -> bool:
        me = self.client.user
        if not me or message.author.bot or message.webhook_id:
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
                self.recorder.record(server, place_of(message.channel, parent), said)

    async def ask(self, message: discord.Message, lines_before: Sequence[discord.Message] = ()) -> bool:
        """Takes a message as a question, unless it has been. False if it is refused."""
        if not self._asked.put(message.id, message.edited_at):
            return True
        guild = message.guild
        server = await self.serving.server(guild, message.author) if guild else None
        if guild and not server:
            if self._told.put(guild.id, None):
                self._tell(message, Refused("refused.not_served", server=guild.id), None)
            return False
        if self.questions.progress_of(message.id):
            return True
        if not (outlet := self._outlet(message)):
            return False
        try:
            self.questions.admit(message.author.id)
        except NotAdmitted as refusal:
            if refusal.is_news:
                self._tell(message, refusal, server)
            return False
        self.start(message, server, outlet, lines_before)
        return True

    async def ask_edited(self, message: discord.Message) -> None:
        """Unless it has an answer. Past retention that is no longer known."""
        if not message.edited_at or time.time() - message.edited_at.timestamp() > EDIT_IS_NEW_S:
            return
        known = self.store.servers.known
        servers = [known.get(message.guild.id)] if message.guild else list(known.values())
        if any(one and message.id < id_days_ago(one.settings.retention_days) for one in servers):
            return
        if await self.questions.lacks_answer(message.id):
            await self.ask(message)

    def start(
        self,
        message: discord.Message,
        server: Server | None,
        outlet: Outlet,
        lines_before: Sequence[discord.Message] = (),
        progress: Progress | None = None,
    ) -> None:
        assert self.client.user
        language = self._language([*lines_before, message], server)
        heard = _Heard(message, reading.stored_form(message, self.client.user), lines_before, language)
        prepare = (
            partial(self._in_channel, heard, server)
            if server and message.guild
            else partial(self._in_dm, heard)
        )
        asked = Asked(message.id, message.author.id, message.channel, outlet, language, prepare)
        self.questions.start(replace(asked, progress=progress) if progress else asked)

    async def _in_channel(self, heard: _Heard, server: Server) -> Question | None:
        message, author = heard.message, heard.message.author
        # A message that was fetched comes without its author's roles.
        member = (
            author if isinstance(author, discord.Member) else await self.members.fetch(server.id, author.id)
        )
        if not member:
            return None
        place, parent = await locate(member.guild, message.channel)
        reads_history = parent.permissions_for(member).read_message_history
        question = await self._question(heard, server, member, place, reads_history)
        await self.recorder.record_question(question)
        return question

    async def _in_dm(self, heard: _Heard) -> Question | None:
        author = heard.message.author
        if not (home := await self.serving.home_of(author)):
            if self._told.put(author.id, None):
                raise Refused("refused.not_a_member")
            return None
        server, member = home
        return await self._question(heard, server, member, Place(server.id, heard.message.channel.id))

    async def _question(
        self, heard: _Heard, server: Server, member: discord.Member, place: Place, reads_history: bool = True
    ) -> Question:
        message, said, lines_before, language = heard
        viewer = self.members.viewer(server, member, place, reads_history)
        replied_to = next(filter(None, map(reading.replied_to, [message, *lines_before])), None)
        quote = await quote_of(replied_to, viewer, member.guild.me, self.store) if replied_to else NO_QUOTE
        if not said.text and not (replied_to and reads_history):
            if not message.content and message.role_mentions:
                raise Refused("refused.role_mention")
            raise Refused("hello.text", examples=example_questions(self.toolbox, server, viewer, language))
        quoted = [*filter(None, [quote.message]), *lines_before]
        attachments = await read_attachments(message, quoted, member.guild.me, language, self._images)
        if quote.text:
            attachments = replace(attachments, quoted=f"{quote.text}\n{attachments.quoted}".strip())
        if not message.guild and self.serving.serves_several:
            attachments.notes.append(say(language, "note.for_server", server=literal(server.standing.name)))
        return Question(
            server=server,
            viewer=viewer,
            name=member.display_name,
            language=language,
            direct=message.guild is None,
            message=said,
            label=quote.label,
            attachments=attachments,
        )

    def _language(self, messages: Sequence[discord.Message], server: Server | None) -> str:
        assert self.client.user
        words = "\n".join(reading.words(message, self.client.user) for message in messages)
        return language_of(words, server.settings.language if server and messages[0].guild else "en")

    def _outlet(self, message: discord.Message) -> ChannelOutlet | None:
        """None where the bot may not write: Discord bans an address that is refused too often."""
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
            LiveReply(outlet, language).finish(Screen(refusal.sentence(language)))
