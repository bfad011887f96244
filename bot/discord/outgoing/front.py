"""One turn as Discord sees it: its events become a reply, and its questions become buttons."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import discord

from bot.access.rules import Person
from bot.agent.events import Answered, Drafted, Event, Sealed, ToolsStarted, Withheld
from bot.agent.footnotes import labels
from bot.agent.turn import Confirmation, Question
from bot.discord.application import DISCORD_FAILURES
from bot.discord.outgoing.confirmations import WAIT_S
from bot.discord.outgoing.reply import LiveReply, Urgency
from bot.discord.places import fetch_member, person_of
from bot.discord.ui.screens import Screen, button, follow_up, show_answer
from bot.locales import say
from bot.store.history import StoredMessage

if TYPE_CHECKING:
    from bot.discord.client import Bot


class DiscordFront:
    def __init__(self, bot: "Bot", question: Question, channel: Any, reply: LiveReply) -> None:
        self._bot = bot
        self._question = question
        self._channel = channel
        self._reply = reply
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
                    reply.work(say(language, "status.tools", tools=labels(language, names)))
                case Withheld():
                    reply.text = ""
                    reply.work(say(language, "status.private"))
                case Answered(text, notes):
                    ephemeral = question.direct and question.place.channel_id
                    ending = Screen(text, [follow_up(language)] if ephemeral else (), notes)
                case Sealed():
                    stub = say(language, "private.stub", asker=question.person.id)
                    ending = Screen(stub, [show_answer(language, question.message.id)])
        return ending

    async def confirm(self, request: Confirmation) -> bool:
        if self._bot.questions.has_asked_again(self._question):
            return False
        language, asker_id = self._question.language, self._question.person.id
        waiting = self._bot.confirmations.open(asker_id, request)
        if request.sealed:
            review = button(
                say(language, "button.review"), "review", waiting.token, style=discord.ButtonStyle.primary
            )
            screen = Screen(say(language, "confirm.sealed", asker=asker_id), [review])
        else:
            screen = waiting.screen(language, "decide")
        try:
            async with self._one_prompt:
                if not waiting.decision.done():
                    self._reply.ask(screen, say(language, "status.waiting"))
                    await asyncio.wait([waiting.decision], timeout=WAIT_S)
                    self._reply.work(say(language, "status.thinking"), Urgency.MUST)
        finally:
            waiting.decide(False)
        return waiting.decision.result()

    async def fresh_person(self) -> Person | None:
        guild = self._bot.get_guild(self._question.server.id)
        with suppress(*DISCORD_FAILURES):
            if member := guild and await fetch_member(guild, self._question.person.id):
                return person_of(member)
        return None

    async def still_there(self, hits: list[StoredMessage]) -> list[StoredMessage]:
        return await self._bot.recorder.still_there(self._question.place, self._channel, hits)
