"""Decides which messages in a help channel are questions, and joins one person's lines into one."""

import asyncio
from dataclasses import dataclass, field

import discord

from bot.access.rules import Place
from bot.background import spawn
from bot.discord.incoming import reading
from bot.discord.incoming.inbox import Inbox
from bot.discord.incoming.questions import Questions
from bot.features.helpdesk.following import Following, is_for_another
from bot.features.helpdesk.phrases import is_only_courtesy
from bot.features.helpdesk.store import Desk, HelpChannels
from bot.store.replies import Replies

PAUSE_S = 2  # after a line, for the next
MAX_LINES = 10  # the newest; earlier ones are in the channel's history


@dataclass
class _Row:
    """Lines that one person has sent in a row."""

    lines: list[discord.Message] = field(default_factory=list)
    for_another: bool = False
    waiting: asyncio.Task[None] | None = None


@dataclass
class HelpListener:
    channels: HelpChannels
    following: Following
    inbox: Inbox
    questions: Questions
    replies: Replies

    def __post_init__(self) -> None:
        self._rows: dict[tuple[int, int], _Row] = {}  # by channel and person, until the answer is written

    async def on_thread_create(self, thread: discord.Thread) -> None:
        if thread.parent_id in self.channels.desks:
            self.following.first_writers.put(thread.id, 0)

    async def on_message(self, message: discord.Message) -> None:
        channel, key = message.channel, (message.channel.id, message.author.id)
        if not (desk := self._desk_of(message)):
            return
        if self.following.first_writers.get(channel.id) == 0:
            self.following.first_writers.put(channel.id, message.author.id)
        if isinstance(message.author, discord.Member) and message.author.get_role(desk.team_id):
            self.following.taken_over.put(channel.id, None)
            return
        row = self._rows.get(key)
        for_bot = self.inbox.is_for_bot(message)
        for_another = not for_bot and is_for_another(message)
        if not for_bot and message.guild and is_only_courtesy(reading.words(message, message.guild.me)):
            return
        adds_to_question = not for_bot and not for_another
        if row and row.lines and adds_to_question and not self._withdraw(row.lines[-1]):
            row = None  # it is a new question
        row = self._rows[key] = row or _Row()
        if not adds_to_question:
            row.for_another = for_another
        row.lines = [*row.lines, message][-MAX_LINES:]
        if row.waiting:
            row.waiting.cancel()
        row.waiting = spawn(self._ask_after_pause(key, row))

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        message = event.message
        if not self._desk_of(message):
            return
        if row := self._rows.get((message.channel.id, message.author.id)):
            row.lines = [message if line.id == message.id else line for line in row.lines]
        elif not is_for_another(message) and await self.replies.has_failed(message.id):
            await self.inbox.ask_edited(message)

    async def on_messages_deleted(self, place: Place, message_ids: set[int]) -> None:
        for row in self._rows.values():
            row.lines = [line for line in row.lines if line.id not in message_ids]

    def _withdraw(self, line: discord.Message) -> bool:
        """Withdraws a line's answer, so that all lines get one. Returns False if it is too late."""
        if asked := self.questions.in_progress.get(line.id):
            if asked.answered or asked.used_tools:
                return False
            asked.withdraw()
        return True

    async def _ask_after_pause(self, key: tuple[int, int], row: _Row) -> None:
        try:
            await asyncio.sleep(PAUSE_S)
            is_wanted = row.lines and not row.for_another and await self._is_wanted(row.lines)
            if is_wanted and row.lines:  # they may have been deleted meanwhile
                *before, last = row.lines
                if not self.inbox.is_for_bot(last):  # which the inbox has asked at once
                    await self.inbox.ask(last, before)
                await self.questions.ended(last.id)
        finally:
            if row.waiting is asyncio.current_task() and self._rows.get(key) is row:
                del self._rows[key]

    def _desk_of(self, message: discord.Message) -> Desk | None:
        """Returns the help channel in which a person has said something."""
        desk = self.channels.desks.get(getattr(message.channel, "parent_id", message.channel.id))
        has_content = message.content or message.attachments or message.message_snapshots
        return desk if has_content and reading.is_written_by_person(message) else None

    async def _is_wanted(self, lines: list[discord.Message]) -> bool:
        if not (desk := self._desk_of(first := lines[0])):
            return False  # switched off meanwhile
        thread = first.channel
        if not isinstance(thread, discord.Thread) or any(map(self.inbox.is_for_bot, lines)):
            return True
        return await self.following.is_followed(first, thread, desk)
