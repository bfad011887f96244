"""One turn as Discord sees it: its events become a reply, and its questions become buttons."""

import asyncio
from collections.abc import AsyncIterator, Callable

import discord

from bot.access.rules import Person
from bot.agent.events import Answered, AnsweredPrivately, Drafted, Event, ToolsStarted, TurnedPrivate
from bot.agent.footnotes import titles
from bot.agent.turn import Confirmation, Question
from bot.discord.members import Members
from bot.discord.outgoing.confirmations import confirmation_screen
from bot.discord.outgoing.reply import LiveReply, Urgency
from bot.discord.ui.screens import Screen, button, buttons_of, follow_up, show_answer
from bot.discord.ui.waitlist import Waitlist
from bot.locales import say

WAIT_S = 120


class DiscordFront:
    def __init__(
        self,
        question: Question,
        reply: LiveReply,
        members: Members,
        confirmations: Waitlist[Confirmation],
        has_asked_again: Callable[[Question], bool],
    ) -> None:
        self._question = question
        self._reply = reply
        self._members = members
        self._confirmations = confirmations
        self._has_asked_again = has_asked_again
        self._one_prompt = asyncio.Lock()

    async def render(self, events: AsyncIterator[Event]) -> Screen:
        """Streams into the reply, and returns how it should end."""
        question, reply, language = self._question, self._reply, self._question.language
        ending = Screen("")
        async for event in events:
            match event:
                case Drafted(text):
                    reply.draft(text)
                case ToolsStarted(names) if names:
                    reply.work(say(language, "status.tools", tools=titles(language, names)))
                case TurnedPrivate():
                    reply.text = ""
                    reply.work(say(language, "status.private"))
                case Answered(text, notes):
                    ephemeral = question.direct and question.place.channel_id
                    controls = [follow_up(language)] if ephemeral else []
                    ending = Screen(text, controls + buttons_of(event.buttons), notes)
                case AnsweredPrivately():
                    stub = say(language, "private.stub", asker=question.person.id)
                    ending = Screen(stub, [show_answer(language, question.message.id)])
        return ending

    async def confirm(self, request: Confirmation) -> bool:
        if self._has_asked_again(self._question):
            return False
        language, asker_id = self._question.language, self._question.person.id
        waiting = self._confirmations.open(asker_id, request)
        if request.private:
            review = button(
                say(language, "button.review"), "review", waiting.token, style=discord.ButtonStyle.primary
            )
            screen = Screen(say(language, "confirm.private", asker=asker_id), [review])
        else:
            screen = confirmation_screen(waiting, language, "decide")
        try:
            async with self._one_prompt:
                if not waiting.decision.done():
                    self._reply.ask(screen, say(language, "status.waiting"))
                    waiting.expire_in(WAIT_S)
                    await asyncio.wait([waiting.decision])
                    self._reply.work(say(language, "status.thinking"), Urgency.MUST)
        finally:
            waiting.decide(False)
        return waiting.decision.result()

    async def fresh_person(self) -> Person | None:
        return await self._members.fresh_person(self._question.server.id, self._question.person.id)
