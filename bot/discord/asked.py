"""A question on Discord, from its arrival to the last message of its reply."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import discord

from bot.agent.turn import Question
from bot.discord.outgoing.reply import LiveReply
from bot.discord.ui.screens import Screen
from bot.store.servers import Server


@dataclass(eq=False)
class Asked:
    """One question in progress. A command brings its `question`; for messages, it is made of `lines`."""

    id: int
    user_id: int
    channel: Any
    language: str
    server: Server | None  # None in a DM, until its question is composed
    question: Question | None = None
    lines: Sequence[discord.Message] = ()  # oldest first; the last gives the question its id
    overheard: bool = False  # none of them mentions the bot

    # Set when it starts.
    reply: LiveReply | None = None  # None if nobody watches, as for a scheduled question
    work: asyncio.Task[Screen | None] = field(init=False)  # the part that can be cancelled
    delivery: asyncio.Task[Any] = field(init=False)  # ends once the last message is written

    # How far it has come.
    used_tools: bool = False
    confirmed_write: bool = False  # in this try or an earlier one
    answered: bool = False
    failed: bool = False
    stop_note: str = ""  # the key of the sentence that says why it was stopped
    withdrawn: bool = False

    @classmethod
    def of(cls, question: Question, channel: Any) -> Self:
        """Takes a question that is already composed: a command's, or a scheduled one."""
        return cls(
            question.message.id, question.person.id, channel, question.language, question.server, question
        )

    @property
    def message_ids(self) -> list[int]:
        """The messages whose deletion withdraws it: its own, and those of its reply."""
        replied = self.reply.outlet.message_ids if self.reply else []
        return [self.id, *(line.id for line in self.lines), *replied]

    @property
    def may_retry(self) -> bool:
        """Whether its reply ends with `Retry`."""
        return not self.withdrawn and (bool(self.stop_note) if self.work.cancelled() else self.failed)

    def is_in(self, server_id: int) -> bool:
        return self.server is not None and self.server.id == server_id

    def stop(self, note: str) -> None:
        """Ends the turn, and keeps the words so far."""
        if self.work.cancel():
            self.stop_note = self.stop_note or note

    def stop_if_unseen(self) -> None:
        """Ends a turn whose reply cannot be written, unless a button will show its answer."""
        if self.reply and not self.reply.offers_show_answer:
            self.work.cancel()

    def withdraw(self) -> None:
        """Ends the turn, and takes its reply away."""
        self.withdrawn = True
        self.work.cancel()
        if self.reply:
            self.reply.finish(None)


class InProgress(dict[int, Asked]):
    """The questions in progress, by id, in the order in which they came."""

    def watched(self) -> list[Asked]:
        """Returns the questions that someone waits for, which leaves out the scheduled ones."""
        return [asked for asked in self.values() if asked.reply]

    def ahead_of(self, asked: Asked) -> list[Asked]:
        """Returns the questions that must be answered first: the same person's in the same channel."""
        if not asked.reply:
            return []
        lane = self._lane(asked)
        return lane[: lane.index(asked)]

    def has_one_behind(self, asked: Asked) -> bool:
        """Whether a later question waits for this one."""
        return self._lane(asked)[-1] is not asked

    def _lane(self, asked: Asked) -> list[Asked]:
        own = (one for one in self.values() if one.user_id == asked.user_id)
        return [one for one in own if one.reply and one.channel.id == asked.channel.id]
