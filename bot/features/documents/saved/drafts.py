"""What the form `Save as answer` starts with. It takes nothing that would be saved by accident."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import dropwhile, takewhile

import discord

from bot.access.labels import PLAIN, channel_lock
from bot.background import spawn
from bot.discord.application import DISCORD_FAILURES
from bot.discord.commands.context import CommandContext
from bot.discord.incoming import reading
from bot.discord.ui.screens import answer_behind
from bot.features.documents import brackets
from bot.store.history import own_part

MAX_WAIT_S = 1.2  # for Discord's messages, as a form must open within three seconds

_SMALL_PRINT = re.compile(r"^-# .*", re.MULTILINE)
_ESCAPED = re.compile(r"\\(\W|_)")


@dataclass
class AnswerDraft:
    """Reads a question and an answer from messages. One that cannot be had in time leaves its field empty."""

    context: CommandContext
    question: str = ""
    answer: str = ""

    @property
    def is_from_closed_place(self) -> bool:
        return self.context.viewer.is_restricted(channel_lock(self.context.place))

    async def take_case(self, question_channel_id: int, question_id: int, answer_id: int) -> None:
        async def take_answer() -> None:
            if message := await self._fetch(self.context.place.conversation_id, answer_id):
                self.answer = self._answer_in(message)

        async def take_question() -> None:
            if not self.is_from_closed_place:
                self.question = self._question_in(await self._fetch(question_channel_id, question_id))

        await asyncio.wait([spawn(take_answer()), spawn(take_question())], timeout=MAX_WAIT_S)

    async def take_message(self, message: discord.Message) -> None:
        async def take_question() -> None:
            self.question = self._question_in(await self._asked_before(message))

        self.answer = self._answer_in(message)
        if not self.is_from_closed_place and not message.flags.ephemeral:
            await asyncio.wait([spawn(take_question())], timeout=MAX_WAIT_S)

    async def _asked_before(self, message: discord.Message) -> discord.Message | None:
        """Finds what it replies to, past an answer of the bot's, or else its thread's first message."""
        place = self.context.place
        if asked := await self._replied_to(message):
            return (await self._replied_to(asked) if self._is_ours(asked) else None) or asked
        if not place.in_thread or message.id == place.conversation_id:
            return None
        in_forum = isinstance(self.context.parent, discord.ForumChannel)
        return await self._fetch(
            place.conversation_id if in_forum else place.channel_id, place.conversation_id
        )

    async def _replied_to(self, message: discord.Message) -> discord.Message | None:
        if message.type is not discord.MessageType.reply or not message.reference:
            return None
        replied_to_id = message.reference.message_id or 0
        return reading.replied_to(message) or await self._fetch(message.channel.id, replied_to_id)

    async def _fetch(self, channel_id: int, message_id: int) -> discord.Message | None:
        """Reads only this channel or its parent, whose readers are the same or more."""
        context = self.context
        for channel in (context.interaction.channel, context.parent):
            is_wanted = channel and channel.id == channel_id and message_id and context.viewer.reads_here
            if is_wanted and isinstance(channel, discord.abc.Messageable):
                with suppress(*DISCORD_FAILURES):
                    return await channel.fetch_message(message_id)
        return None

    def _question_in(self, message: discord.Message | None) -> str:
        if not message or not self._is_ours(message):
            return self._words(message).removeprefix("# ") if message else ""
        lines = dropwhile(lambda line: not line.startswith("> "), self._words(message).splitlines())
        quoted = takewhile(lambda line: line.startswith("> "), lines)  # a case's summary, or what `/ask` got
        return _ESCAPED.sub(r"\1", " ".join(line.removeprefix("> ") for line in quoted))

    def _answer_in(self, message: discord.Message) -> str:
        words = self._words(message)
        if self._is_ours(message):  # its source lines and refs would mean nothing in another answer
            return brackets.rewritten(_SMALL_PRINT.sub("", words), {}, str).strip()
        return words

    def _words(self, message: discord.Message) -> str:
        if self._is_ours(message) and self._may_have_a_label(message):
            return ""
        return own_part(reading.words(message, self.context.member.guild.me)).strip()

    def _may_have_a_label(self, ours: discord.Message) -> bool:
        """Says whether a message of the bot's may hold what not every member may read."""
        is_private = ours.flags.ephemeral or answer_behind(ours) is not None
        return (
            is_private or self.is_from_closed_place or self.context.viewer.label_of_copied_answer() != PLAIN
        )

    def _is_ours(self, message: discord.Message) -> bool:
        return message.author.id == self.context.member.guild.me.id
