"""Decides which messages in a help channel are questions, and joins one person's lines into one."""

import asyncio
import logging
from dataclasses import dataclass, field

import discord

from bot.background import spawn
from bot.discord.application import DISCORD_FAILURES
from bot.discord.incoming import reading
from bot.discord.incoming.inbox import Inbox
from bot.discord.incoming.questions import Questions
from bot.discord.incoming.recent import Recent
from bot.features.helpdesk.store import HelpChannels
from bot.store.replies import Replies

log = logging.getLogger(__name__)

PAUSE_S = 2  # after a line, for the next
MAX_LINES = 10  # the newest; earlier ones are in the channel's history


@dataclass
class _Row:
    """Lines that one person has sent in a row."""

    lines: list[discord.Message] = field(default_factory=list)
    for_another: bool = False
    waiting: asyncio.Task[None] | None = None


class HelpListener:
    def __init__(self, channels: HelpChannels, inbox: Inbox, questions: Questions, replies: Replies) -> None:
        self._replies = replies
        self._channels = channels
        self._inbox = inbox
        self._questions = questions
        self._rows: dict[tuple[int, int], _Row] = {}  # by channel and person, until the answer is written
        self._empty_threads: Recent[bool] = Recent()

    async def on_thread_create(self, thread: discord.Thread) -> None:
        if thread.parent_id in self._channels.ids:
            self._empty_threads.put(thread.id, True)

    async def on_message(self, message: discord.Message) -> None:
        channel, key = message.channel, (message.channel.id, message.author.id)
        if not self._is_said_in_help_channel(message):
            return
        row = self._rows.get(key)
        for_bot = self._inbox.is_for_bot(message)
        for_another = not for_bot and self._is_for_another(message)
        adds_to_question = not for_bot and not for_another
        if row and row.lines and adds_to_question and not self._withdraw(row.lines[-1]):
            row = None  # it is a new question
        if not row and isinstance(channel, discord.Thread) and not self._is_first_post(message):
            return
        row = self._rows[key] = row or _Row()
        if not adds_to_question:
            row.for_another = for_another
        row.lines = [*row.lines, message][-MAX_LINES:]
        if row.waiting:
            row.waiting.cancel()
        row.waiting = spawn(self._ask_after_pause(key, row))

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        message = event.message
        if not self._is_said_in_help_channel(message):
            return
        if row := self._rows.get((message.channel.id, message.author.id)):
            row.lines = [message if line.id == message.id else line for line in row.lines]
        elif not self._is_for_another(message) and await self._replies.has_failed(message.id):
            await self._inbox.ask_edited(message)

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        self._drop({event.message_id})

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        self._drop(event.message_ids)

    def _drop(self, message_ids: set[int]) -> None:
        for row in self._rows.values():
            row.lines = [line for line in row.lines if line.id not in message_ids]

    def _withdraw(self, line: discord.Message) -> bool:
        """Withdraws a line's answer, so that all lines get one. Returns False if it is too late."""
        if asked := self._questions.in_progress.get(line.id):
            if asked.answered or asked.used_tools:
                return False
            asked.withdraw()
        return True

    async def _ask_after_pause(self, key: tuple[int, int], row: _Row) -> None:
        try:
            await asyncio.sleep(PAUSE_S)
            is_wanted = row.lines and not row.for_another and await self._is_wanted(row.lines[0])
            if is_wanted and row.lines:  # they may have been deleted meanwhile
                *before, last = row.lines
                if not self._inbox.is_for_bot(last):  # which the inbox has asked at once
                    await self._inbox.ask(last, before)
                await self._questions.ended(last.id)
        finally:
            if row.waiting is asyncio.current_task() and self._rows.get(key) is row:
                del self._rows[key]

    def _is_said_in_help_channel(self, message: discord.Message) -> bool:
        channel_id = getattr(message.channel, "parent_id", message.channel.id)
        return (
            channel_id in self._channels.ids
            and reading.is_written_by_person(message)
            and bool(message.content or message.attachments or message.message_snapshots)
        )

    def _is_first_post(self, message: discord.Message) -> bool:
        """Whether a message opens its thread. In a forum, that message has the thread's id."""
        return self._empty_threads.pop(message.channel.id, False) or message.id == message.channel.id

    def _is_for_another(self, message: discord.Message) -> bool:
        own = (message.author.id, message.guild and message.guild.me.id)
        named = [*message.mentions, *message.role_mentions]
        if message.type is discord.MessageType.reply:
            replied_to = reading.replied_to(message)
            if not replied_to or replied_to.author.id not in own:
                return True
        return message.mention_everyone or any(one.id not in own for one in named)

    async def _is_wanted(self, first: discord.Message) -> bool:
        """Whether to answer. A thread that grew from a message is a discussion of it, and is left alone."""
        thread = first.channel
        if not self._is_said_in_help_channel(first):
            return False  # switched off meanwhile
        if not isinstance(thread, discord.Thread) or not isinstance(thread.parent, discord.TextChannel):
            return True
        try:
            return (await thread.parent.fetch_message(thread.id)).type is discord.MessageType.thread_created
        except discord.NotFound:
            return True
        except DISCORD_FAILURES as error:
            log.warning("Could not tell how thread %d began: %s", thread.id, error)
        return False
