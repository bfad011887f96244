"""One turn as Discord sees it: its events become a reply, and its questions become buttons."""

import asyncio
from collections.abc import AsyncIterator

import discord

from bot.access.rules import Person
from bot.agent.events import Answered, AnsweredPrivately, Drafted, Event, ToolsStarted, TurnedPrivate
from bot.agent.footnotes import titles
from bot.agent.turn import Confirmation, Question
from bot.discord.asked import Asked, InProgress
from bot.discord.members import Members
from bot.discord.outgoing.confirmations import PendingCall, confirmation_screen
from bot.discord.outgoing.reply import LiveReply, Urgency
from bot.discord.ui.screens import MAX_MESSAGES, Screen, button, buttons_of, follow_up, show_answer
from bot.discord.ui.waitlist import Waiting, Waitlist
from bot.locales import say

WAIT_S = 120


class DiscordFront:
    def __init__(
        self,
        asked: Asked,
        question: Question,
        in_progress: InProgress,
        members: Members,
        confirmations: Waitlist[PendingCall],
    ) -> None:
        self._asked, self._question, self._reply = asked, question, asked.reply
        self._in_progress = in_progress
        self._members = members
        self._confirmations = confirmations
        self._confirmed_before = asked.confirmed_write
        self._may_stay_silent = question.overheard  # so far nothing shows, and nothing may before its words
        self._one_prompt = asyncio.Lock()
        self._last_call: PendingCall | None = None

    async def render(self, events: AsyncIterator[Event]) -> Screen:
        """Streams into the reply, and returns how it should end."""
        ending = Screen("")
        if self._reply and self._question.label.owner_id and not self._question.direct:
            self._show(self._reply, TurnedPrivate())
        elif self._reply and not self._may_stay_silent:
            self._reply.start_typing()
        try:
            async for event in events:
                self._asked.used_tools |= isinstance(event, ToolsStarted | TurnedPrivate)
                if isinstance(event, Answered | AnsweredPrivately):
                    ending = self._ending(event)
                elif self._reply:
                    self._show(self._reply, event)
        finally:
            self._after_last_call(Screen(say(self._question.language, "confirm.confirmed")))
        return ending

    async def confirm(self, request: Confirmation) -> bool:
        question, reply, language = self._question, self._reply, self._question.language
        if not reply or self._in_progress.has_one_behind(self._asked):
            return False
        call = PendingCall(request, question.message.id, self._confirmed_before)
        waiting = self._confirmations.open(question.person.id, call)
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
        self._asked.confirmed_write |= confirmed and (request.tool.writes or bool(request.note))
        return confirmed

    async def fresh_person(self) -> Person | None:
        return await self._members.fresh_person(self._question.server.id, self._question.person.id)

    def _show(self, reply: LiveReply, event: Event) -> None:
        language = self._question.language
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
        question, language = self._question, self._question.language
        failed = event.failure is not None
        self._asked.answered, self._asked.failed = not failed, failed
        if isinstance(event, AnsweredPrivately):
            self._after_last_call(None)
            stub = say(language, "private.stub", asker=question.person.id)
            return Screen(stub, [show_answer(language, question.message.id)])
        controls = [follow_up(language)] if question.direct and question.place.channel_id else []
        return Screen(event.text, controls + buttons_of(event.buttons), event.notes, event.files)

    def _prompt(self, waiting: Waiting[PendingCall]) -> Screen:
        """Returns the form, or a button that opens it in private."""
        language = self._question.language
        form = confirmation_screen(waiting, language, "decide")
        # A very long form comes with a file, which a channel may refuse.
        too_long = not self._question.direct and len(form.parts()) > MAX_MESSAGES
        if not (waiting.request.confirmation.private or too_long):
            return form
        label = say(language, "button.review")
        review = button(label, "review", waiting.token, style=discord.ButtonStyle.primary)
        return Screen(say(language, "confirm.private", asker=waiting.user_id), [review])

    def _after_last_call(self, screen: Screen | None) -> None:
        """Tells the form that was last opened in private what to show next."""
        if self._last_call and not self._last_call.next_screen.done():
            self._last_call.next_screen.set_result(screen)
