"""What a new message means: nothing, history, or a question."""

import logging
from collections import OrderedDict
from dataclasses import dataclass

import discord

from bot.access.labels import PLAIN, Label, channel_lock
from bot.access.rules import Place
from bot.access.viewer import Viewer
from bot.agent.footnotes import titles
from bot.agent.toolbox import Toolbox
from bot.agent.turn import Question
from bot.discord.incoming import reading
from bot.discord.incoming.attachments import read_attachments
from bot.discord.incoming.questions import Asked, Questions
from bot.discord.incoming.recorder import Recorder
from bot.discord.members import Members
from bot.discord.outgoing.outlets import ChannelOutlet
from bot.discord.outgoing.pacing import Pacer
from bot.discord.outgoing.reply import LiveReply
from bot.discord.places import cached_parent, locate, place_of
from bot.discord.serving import Serving
from bot.discord.ui.screens import Screen
from bot.locales import Refused
from bot.locales.language import language_of
from bot.store.history import Message
from bot.store.servers import Server
from bot.store.store import Store

log = logging.getLogger(__name__)

MAX_REMEMBERED = 5000
MAX_NAMED_IN_HELLO = 12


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
        self._asked = _Recent()
        self._told = _Recent()  # strangers, and their servers

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        if event.message.author.bot:  # an app's reply may start empty, and get its text by an edit
            await self.on_message(event.message)

    async def on_message(self, message: discord.Message) -> None:
        me, guild = self.client.user, message.guild
        if not me or message.author.id == me.id or not reading.is_speech(message):
            return
        said = reading.stored_form(message, me)
        asks = _is_question(message, me)
        if asks and not self._asked.is_new(message.id):
            return
        server = await self.serving.server(guild, message.author if asks else None) if guild else None
        language = language_of(said.text, server.settings.language if server else "en") if asks else ""
        if guild and not server:
            if asks and self._told.is_new(guild.id):
                self._tell(message, Refused("refused.not_served", server=guild.id), language)
            return
        if asks and self._ask(message, said, server, language):
            return
        if server and said.text and (parent := cached_parent(message.channel)):
            await self.recorder.record(server, place_of(message.channel, parent), said)

    def _ask(self, message: discord.Message, said: Message, server: Server | None, language: str) -> bool:
        async def prepare() -> Question | None:
            if server:
                return await self._in_channel(message, said, server, language)
            return await self._in_dm(message, said, language)

        if not (outlet := self._outlet(message)):
            return False
        if refusal := self.questions.refusal(message.author.id):
            if refusal[1]:
                self._tell(message, refusal[0], language)
            return False
        self.questions.start(Asked(message.id, message.author.id, message.channel, outlet, language, prepare))
        return True

    async def _in_channel(
        self, message: discord.Message, said: Message, server: Server, language: str
    ) -> Question:
        member = message.author
        assert isinstance(member, discord.Member)
        place, parent = await locate(member.guild, message.channel)
        reads_history = parent.permissions_for(member).read_message_history
        question = await self._question(message, said, member, place, server, language, reads_history)
        await self.recorder.take_in(question, message.channel, parent)
        return question

    async def _in_dm(self, message: discord.Message, said: Message, language: str) -> Question | None:
        if not (home := await self.serving.home_of(message.author)):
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
        viewer = self.members.viewer(server, member, place, reads_history)
        quoted = reading.replied_to(message) if reads_history else None
        if not said.text and not quoted:
            if not message.content and message.role_mentions:
                raise Refused("refused.role_mention")
            offered = self.toolbox.offer(server, viewer).offered[:MAX_NAMED_IN_HELLO]
            raise Refused("hello.text", tools=titles(language, [tool.name for tool in offered]) or "-")
        label = await self._label_of_quote(quoted, viewer) if quoted else PLAIN
        return Question(
            server=server,
            viewer=viewer,
            name=member.display_name,
            language=language,
            direct=message.guild is None,
            message=said,
            label=label or PLAIN,
            attachments=await read_attachments(message, quoted if label else None, member.guild.me, language),
        )

    async def _label_of_quote(self, quoted: discord.Message, viewer: Viewer) -> Label | None:
        """None for a private answer that is erased or locked."""
        place, ours = viewer.place, quoted.author == self.client.user
        if place.channel_id:
            return Label.of(channel_lock(place)) | (viewer.label_of_copied_answer() if ours else PLAIN)
        if not ours:
            return PLAIN
        question_id = await self.store.replies.question_of(quoted.id)
        answer = await self.store.private.answer(place.server_id, question_id)
        return answer.label if answer and await viewer.may_read(answer.label) else None

    def _outlet(self, message: discord.Message) -> ChannelOutlet | None:
        """None where the bot may not write: Discord bans an address that is refused too often."""
        may_reply = True
        if message.guild and (parent := cached_parent(message.channel)):
            mine = parent.permissions_for(message.guild.me)
            if not (mine.send_messages if parent is message.channel else mine.send_messages_in_threads):
                log.warning("Asked in channel %d, where the bot may not send messages", message.channel.id)
                return None
            may_reply = mine.read_message_history
        return ChannelOutlet(message, self.pacer, may_reply)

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
