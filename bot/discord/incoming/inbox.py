"""What a new message means: nothing, history, or a question."""

import logging
from collections import OrderedDict
from dataclasses import replace
from typing import TYPE_CHECKING

import discord

from bot.access.labels import PLAIN, Provenance
from bot.access.rules import Person, Place
from bot.agent.footnotes import labels
from bot.agent.turn import Question
from bot.discord.incoming import reading
from bot.discord.incoming.questions import Asked
from bot.discord.outgoing.outlets import ChannelOutlet
from bot.discord.outgoing.reply import LiveReply
from bot.discord.places import cached_parent, locate, person_of, place_of
from bot.discord.ui.screens import Refused, Screen
from bot.locales.language import language_of
from bot.store.history import Message
from bot.store.servers import Server

if TYPE_CHECKING:
    from bot.discord.client import Bot

log = logging.getLogger(__name__)

MAX_REMEMBERED = 5000
MAX_NAMED_IN_HELLO = 12


class Inbox:
    def __init__(self, bot: "Bot") -> None:
        self._bot = bot
        self._questions = _Recent()
        self._told = _Recent()  # strangers, and their servers

    async def receive(self, message: discord.Message) -> None:
        bot, guild = self._bot, message.guild
        if not bot.user or message.author.id == bot.user.id or not reading.is_speech(message):
            return
        said = reading.stored_form(message, bot.user)
        asks = _is_question(message, bot.user)
        if asks and not self._questions.is_new(message.id):
            return
        server = await bot.serving.server(guild, message.author if asks else None) if guild else None
        language = language_of(said.text, server.settings.language if server else "en") if asks else ""
        if guild and not server:
            if asks and self._told.is_new(guild.id):
                self._tell(message, Refused("refused.not_served", server=guild.id), language)
            return
        if asks and self._ask(message, said, server, language):
            return
        if server and said.text and (parent := cached_parent(message.channel)):
            await bot.recorder.record(server, place_of(message.channel, parent), said)

    def _ask(self, message: discord.Message, said: Message, server: Server | None, language: str) -> bool:
        async def prepare() -> Question | None:
            if server:
                return await self._in_channel(message, said, server, language)
            return await self._in_dm(message, said, language)

        if not (outlet := self._outlet(message)):
            return False
        if refusal := self._bot.questions.refusal(message.author.id):
            if refusal[1]:
                self._tell(message, refusal[0], language)
            return False
        self._bot.questions.start(
            Asked(message.id, message.author.id, message.channel, outlet, language, prepare)
        )
        return True

    async def _in_channel(
        self, message: discord.Message, said: Message, server: Server, language: str
    ) -> Question:
        member = message.author
        assert isinstance(member, discord.Member)
        place, parent = await locate(member.guild, message.channel)
        reads_history = parent.permissions_for(member).read_message_history
        question = await self._question(message, said, member, place, server, language, reads_history)
        await self._bot.recorder.take_in(question, message.channel, parent)
        return question

    async def _in_dm(self, message: discord.Message, said: Message, language: str) -> Question | None:
        if not (home := await self._bot.serving.home_of(message.author)):
            if self._told.is_new(message.author.id):
                raise Refused("refused.not_a_member")
            return None
        server, member = home
        return await self._question(
            message, said, member, Place(server.id, message.channel.id), server, language
        )

    async def _question(
        self,
        message: discord.Message,
        said: Message,
        member: discord.Member,
        place: Place,
        server: Server,
        language: str,
        reads_history: bool = True,
    ) -> Question:
        person, quoted = person_of(member), reading.replied_to(message) if reads_history else None
        if not said.text and not quoted:
            if not message.content and message.role_mentions:
                raise Refused("refused.role_mention")
            offered = self._bot.app.toolbox.offer(server, person, place).offered[:MAX_NAMED_IN_HELLO]
            raise Refused("hello.text", tools=labels(language, [tool.name for tool in offered]) or "-")
        held: Provenance | None = PLAIN
        if quoted and quoted.author == self._bot.user:
            held = await self._behind_own(quoted, server, person, place)
        attachments = await reading.attachments(message, quoted if held else None, member.guild.me, language)
        attachments = replace(attachments, provenance=held or PLAIN)
        direct = message.guild is None
        return Question(
            said,
            person,
            place,
            server,
            language,
            member.display_name,
            direct,
            reads_history,
            attachments=attachments,
        )

    async def _behind_own(
        self, quoted: discord.Message, server: Server, person: Person, place: Place
    ) -> Provenance | None:
        """What stands behind a message of ours. None for a private answer that is erased or locked."""
        app = self._bot.app
        if place.channel_id:
            return app.toolbox.behind_copy(server, place)
        answer = await app.store.history.private_answer(
            server.id, await app.store.replies.question_of(quoted.id)
        )
        return (
            answer.provenance
            if answer and app.toolbox.may_see(answer.provenance, server, person, place)
            else None
        )

    def _outlet(self, message: discord.Message) -> ChannelOutlet | None:
        """None where the bot may not write: Discord bans an address that is refused too often."""
        may_reply = True
        if message.guild and (parent := cached_parent(message.channel)):
            mine = parent.permissions_for(message.guild.me)
            if not (mine.send_messages if parent is message.channel else mine.send_messages_in_threads):
                log.warning("Asked in channel %d, where the bot may not send messages", message.channel.id)
                return None
            may_reply = mine.read_message_history
        return ChannelOutlet(message, self._bot.pacer, may_reply)

    def _tell(self, message: discord.Message, refusal: Refused, language: str) -> None:
        if outlet := self._outlet(message):
            LiveReply(outlet, language).finish(Screen(refusal.sentence(language)))


class _Recent(OrderedDict[int, None]):
    def is_new(self, some_id: int) -> bool:
        if some_id in self:
            return False
        self[some_id] = None
        if len(self) > MAX_REMEMBERED:
            self.popitem(last=False)
        return True


def _is_question(message: discord.Message, me: discord.ClientUser) -> bool:
    if message.author.bot or message.webhook_id:
        return False
    if message.guild is None or any(user.id == me.id for user in message.mentions):
        return True
    return any(role.tags and role.tags.bot_id == me.id for role in message.role_mentions)
