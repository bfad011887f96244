"""A scheduled question is an ordinary turn, except that nobody is there to click."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from bot.access.labels import Label, channel_lock
from bot.agent.turn import Question
from bot.discord.incoming.questions import Questions
from bot.discord.incoming.recorder import Recorder
from bot.discord.outgoing.addressees import Addressee, Addressees
from bot.discord.outgoing.notices import Notice, Notices
from bot.discord.ui.screens import Screen
from bot.features.routines.store import Routine
from bot.locales import literal
from bot.timer import TryLater
from tools.mcp import McpServers

MAX_AT_ONCE = 4  # so that the model has room for people's questions
MCP_PATIENCE_S = 60
MAX_QUOTED_CHARACTERS = 300


@dataclass
class ScheduledQuestions:
    questions: Questions
    recorder: Recorder
    notices: Notices
    addressees: Addressees
    mcp: McpServers

    def __post_init__(self) -> None:
        self._slots = asyncio.Semaphore(MAX_AT_ONCE)
        self._answers: dict[tuple[int, int], tuple[Question, Screen]] = {}  # by routine and due time

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        """Waits for room, and after a restart for the MCP servers, whose tools the question may need."""
        await self.mcp.settled(MCP_PATIENCE_S)
        async with self._slots:
            yield

    def keep_answers_of(self, still_due: Collection[tuple[int, int]]) -> None:
        """Drops the answers of all other runs, which have been posted or have ended."""
        self._answers = {run: answer for run, answer in self._answers.items() if run in still_due}

    async def ask(self, routine: Routine, owner: Addressee, text: str, heading: Notice) -> None:
        """Posts the answer. If that fails, the next try at this run posts the same one."""
        run, label = (routine.id, routine.plan.due), owner.viewer.label_of_own(routine.text.label)
        answered = self._answers.get(run) or await self._answer(routine, owner, text, label)
        question, answer = self._answers[run] = answered
        if question.direct or not owner.needs_privacy(label):
            heading = heading.followed_by(Screen(f"> {literal(text, MAX_QUOTED_CHARACTERS)}\n"))
        notice = heading.followed_by(answer)
        if question.direct:  # the bot may have regained the channel meanwhile
            owner = replace(owner, parent=None)
        posted = await self.addressees.tell(owner, notice)
        await self.notices.link(owner.place, question.message.id, posted)

    async def _answer(
        self, routine: Routine, owner: Addressee, text: str, label: Label
    ) -> tuple[Question, Screen]:
        direct = not (owner.parent and owner.bot_may_write)
        question = owner.unattended_question(text, routine.language, label, direct)
        # The history has no label for a question's words, and guards only this channel's own secrets.
        if not owner.needs_privacy(label) and label.restricted <= {channel_lock(owner.place)}:
            await self.recorder.record_question(question)
        if not (answer := await self.questions.answer_unattended(question)):
            raise TryLater  # it was stopped by a shutdown, or by an erasure that takes the routine too
        return question, answer
