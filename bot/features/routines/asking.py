"""A scheduled question is an ordinary turn, except that nobody is there to click."""

import asyncio
from dataclasses import replace

from bot.agent.turn import Question
from bot.discord.incoming import reading
from bot.discord.incoming.questions import Questions
from bot.discord.incoming.recorder import Recorder
from bot.discord.outgoing.addressees import Addressee, Addressees
from bot.discord.outgoing.notices import Notice, new_id
from bot.discord.ui.screens import Screen
from bot.features.routines.store import Routine
from bot.locales import literal
from bot.store.history import Message
from bot.store.replies import Replies
from bot.timer import TryLater

MAX_AT_ONCE = 4  # so that the model has room for people's questions
MAX_QUOTED_CHARACTERS = 300


class ScheduledQuestions:
    def __init__(
        self, questions: Questions, recorder: Recorder, replies: Replies, addressees: Addressees
    ) -> None:
        self.slots = asyncio.Semaphore(MAX_AT_ONCE)  # taken before the owner's rights are read
        self._questions = questions
        self._recorder = recorder
        self._replies = replies
        self._addressees = addressees

    async def ask(self, routine: Routine, owner: Addressee, text: str, heading: Notice) -> None:
        member, label = owner.member, routine.text.label
        question = Question(
            server=owner.server,
            viewer=owner.viewer,
            name=member.display_name,
            language=routine.language,
            direct=not (owner.parent and owner.bot_may_write),
            unattended=True,
            message=Message(new_id(), member.id, reading.speaker(member), text, slash=True),
            label=label,
        )
        is_secret = owner.needs_privacy(label)
        if not is_secret and not label.restricted:  # the history has no label for a question's words
            await self._recorder.record_question(question)
        if not (answer := await self._questions.answer_unattended(question)):
            raise TryLater  # it was stopped by a shutdown, or by an erasure that takes the routine too
        if question.direct or not is_secret:
            heading = heading.followed_by(Screen(f"> {literal(text, MAX_QUOTED_CHARACTERS)}\n"))
        notice = heading.followed_by(answer)
        if question.direct:  # the bot may have regained the channel meanwhile
            owner = replace(owner, parent=None)
        await self._replies.link(owner.place, question.message.id, await self._addressees.tell(owner, notice))
