"""One turn as Discord sees it: its events become a reply, and its questions become buttons."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

import discord

from bot.access.rules import Person
from bot.agent.events import Answered, AnsweredPrivately, Drafted, Event, ToolsStarted, TurnedPrivate
from bot.agent.footnotes import titles
from bot.agent.turn import Confirmation, Question
from bot.discord.asked import Asked, InProgress
from bot.discord.members import Members
from bot.discord.outgoing.reply import LiveReply, Urgency
from bot.discord.ui import forms
from bot.discord.ui.screens import (
    MAX_MESSAGES,
    Screen,
    button,
    buttons_of,
    confirm_or_cancel,
    follow_up,
    show_answer,
)
from bot.discord.ui.waitlist import Waiting, Waitlist
from bot.locales import say

WAIT_S = 120


@dataclass(frozen=True)
class PendingCall:
    """A confirmation, and the turn that waits for it."""

    confirmation: Confirmation
    question_id: int
    confirmed_before: bool  # an earlier try at this question may have made a change
    # What follows Confirm in a private form, such as the next call to review. None: the stored answer.
    next_screen: asyncio.Future[Screen | None] = field(default_factory=asyncio.Future)


@dataclass
class DiscordFront:
    asked: Asked
    question: Question
    in_progress: InProgress
    members: Members
    confirmations: Waitlist[PendingCall]

    def __post_init__(self) -> None:
        self._confirmed_before = self.asked.confirmed_write
        self._may_stay_silent = self.question.overheard  # then nothing may show before its first words
        self._one_prompt = asyncio.Lock()
        self._last_call: PendingCall | None = None

    async def render(self, events: AsyncIterator[Event]) -> Screen:
        """Streams into the reply, and returns how it should end."""
        ending, reply = Screen(""), self.asked.reply
        if reply and self.question.label.owner_id and not self.question.direct:
            self._show(reply, TurnedPrivate())
        elif reply and not self._may_stay_silent:
            reply.start_typing()
        try:
            async for event in events:
                self.asked.used_tools |= isinstance(event, ToolsStarted | TurnedPrivate)
                if isinstance(event, Answered | AnsweredPrivately):
                    ending = self._ending(event)
                elif reply:
                    self._show(reply, event)
        finally:
            self._after_last_call(Screen(say(self.question.language, "confirm.confirmed")))
        return ending

    async def confirm(self, request: Confirmation) -> bool:
        question, reply, language = self.question, self.asked.reply, self.question.language
        if not reply or self.in_progress.has_one_behind(self.asked):
            return False
        call = PendingCall(request, question.message.id, self._confirmed_before)
        waiting = self.confirmations.open(question.person.id, call)
        try:
            async with self._one_prompt:
                if not waiting.decision.done():
                    screen = self._prompt(waiting)
                    self._after_last_call(screen)
                    self._last_call, self._may_stay_silent = call, False
                    reply.ask(screen, say(language, "status.waiting"))
                    waiting.expire_in(WAIT_S)
                    await asyncio.wait([waiting.decision])
                    reply.work(say(language, "status.thinking"), Urgency.MUST)
        finally:
            waiting.decide(False)
        confirmed = waiting.decision.result()
        self.asked.confirmed_write |= confirmed and (request.tool.writes or bool(request.note))
        return confirmed

    async def fresh_person(self) -> Person | None:
        return await self.members.fresh_person(self.question.server.id, self.question.person.id)

    def _show(self, reply: LiveReply, event: Event) -> None:
        language = self.question.language
        match event:
            case Drafted(text):
                self._may_stay_silent &= not text
                reply.draft(text)
            case _ if self._may_stay_silent:
                pass
            case ToolsStarted(tools) if tools:
                reply.work(say(language, "status.tools", tools=titles(language, tools)))
            case TurnedPrivate():
                reply.text = ""
                reply.work(say(language, "status.private"))

    def _ending(self, event: Answered | AnsweredPrivately) -> Screen:
        question, language = self.question, self.question.language
        failed = event.failure is not None
        self.asked.answered, self.asked.failed = not failed, failed
        if isinstance(event, AnsweredPrivately):
            self._after_last_call(None)
            stub = say(language, "private.stub", asker=question.person.id)
            return Screen(stub, [show_answer(language, question.message.id)])
        controls = [follow_up(language)] if question.direct and question.place.channel_id else []
        return Screen(event.text, controls + buttons_of(event.buttons), event.notes, event.files)

    def _prompt(self, waiting: Waiting[PendingCall]) -> Screen:
        """Returns the form, or a button that opens it in private."""
        language = self.question.language
        form = confirmation_screen(waiting, language, "decide")
        # A very long form comes with a file, which a channel may refuse.
        too_long = not self.question.direct and len(form.parts()) > MAX_MESSAGES
        if not (waiting.request.confirmation.private or too_long):
            return form
        label = say(language, "button.review")
        review = button(label, "review", waiting.token, style=discord.ButtonStyle.primary)
        return Screen(say(language, "confirm.private", asker=waiting.user_id), [review])

    def _after_last_call(self, screen: Screen | None) -> None:
        """Tells the form that was last opened in private what to show next."""
        if self._last_call and not self._last_call.next_screen.done():
            self._last_call.next_screen.set_result(screen)


def confirmation_screen(waiting: Waiting[PendingCall], language: str, action: str) -> Screen:
    """Returns the form of a call that waits for the asker's click. Its buttons go to `action`."""
    request = waiting.request.confirmation
    tool = request.tool
    leaves = not tool.writes and not request.note and (tool.outbound or tool.mcp_server or tool.url_argument)
    lines = [
        say(language, "confirm.outbound" if leaves else "confirm.write", asker=waiting.user_id),
        forms.form(language, tool, request.arguments, request.worded),
        request.note,
        say(language, "confirm.again") if waiting.request.confirmed_before else "",
    ]
    return Screen("\n".join(filter(None, lines)), confirm_or_cancel(language, action, waiting.token))
