"""Admits, starts and cancels questions, however they were asked."""

import asyncio
import time
from collections.abc import Callable

import discord

from bot.access.limits import QuestionLimit, has_share
from bot.access.rules import Place
from bot.agent.turn import Question
from bot.background import spawn
from bot.discord.asked import Asked
from bot.discord.incoming.answering import Answering
from bot.discord.outgoing.outlets import Outlet
from bot.discord.outgoing.reply import LiveReply
from bot.discord.ui.screens import Screen, button
from bot.locales import Refused, say
from bot.recent import Recent
from bot.store.store import Store

MAX_IN_PROGRESS = 500
MAX_RETRYABLE = 500
GRACE_S = 5
LAST_WORDS_S = 3


class NotAdmitted(Refused):
    """Refuses a question that is past a limit. In a flood of messages, only some refusals are news."""

    def __init__(self, key: str, *, is_news: bool) -> None:
        super().__init__(key)
        self.is_news = is_news


class Questions:
    def __init__(self, answering: Answering, store: Store, per_minute: int) -> None:
        self.in_progress, self.confirmations = answering.in_progress, answering.confirmations
        self.failed_commands: Recent[Asked] = Recent(MAX_RETRYABLE)  # no message holds their words
        self._answering = answering
        self._store = store
        self._limit = QuestionLimit(per_minute)
        self._closing = False

    def admit(self, user_id: int) -> None:
        """Counts a question against this person's limit. Raises NotAdmitted."""
        now, askers = time.monotonic(), [asked.user_id for asked in self.in_progress.watched()]
        admitted = self._limit.admit(user_id, now)
        if admitted != "yes":
            raise NotAdmitted("refused.too_fast", is_news=admitted == "tell")
        if not has_share(user_id, askers):
            raise NotAdmitted("refused.too_fast", is_news=self._limit.may_tell(user_id, now))
        if self._closing or len(askers) >= MAX_IN_PROGRESS:
            raise NotAdmitted("refused.busy", is_news=True)

    def start(self, asked: Asked, outlet: Outlet, heading: str = "") -> None:
        """Answers an admitted question in the background."""
        self.confirmations.decline_all(asked.user_id)
        self.failed_commands.pop(asked.id, None)
        stop = button(say(asked.language, "button.stop"), "stop", asked.user_id, asked.id)
        asked.reply = LiveReply(outlet, asked.language, asked.id, heading, [stop])
        asked.work = spawn(self._answering.answer(asked))
        asked.reply.writer.add_done_callback(lambda _: asked.stop_if_unseen())
        asked.delivery = spawn(self._deliver(asked, asked.reply))
        self._track(asked)

    async def answer_unattended(self, question: Question) -> Screen | None:
        """Runs a turn that nobody watches. Returns its ending to be posted, or None if it was cancelled."""
        asked = Asked.of(question, discord.Object(question.place.conversation_id))
        asked.work = asked.delivery = spawn(self._answering.answer(asked))
        self._track(asked)
        try:
            await asyncio.wait([asked.work])
        finally:
            asked.work.cancel()
        return None if asked.work.cancelled() else asked.work.result()

    def _track(self, asked: Asked) -> None:
        self.in_progress[asked.id] = asked
        asked.delivery.add_done_callback(lambda _: self.in_progress.pop(asked.id))

    async def _deliver(self, asked: Asked, reply: LiveReply) -> None:
        await asyncio.wait([asked.work])
        if asked.may_retry and not asked.lines:
            self.failed_commands.put(asked.id, asked)
        await self._answering.finish(asked, reply)

    async def ended(self, question_id: int) -> None:
        """Waits until this question is no longer in progress."""
        if asked := self.in_progress.get(question_id):
            await asyncio.wait([asked.delivery])

    async def lacks_answer(self, question_id: int) -> bool:
        """Whether the question has no answer, and none is being written."""
        if (asked := self.in_progress.get(question_id)) and asked.work.done():
            await self.ended(question_id)
        if question_id in self.in_progress or await self._store.replies.has_answer(question_id):
            return False
        return question_id not in self.in_progress  # it may have been asked again during that read

    def cancel(self, matches: Callable[[Asked], bool]) -> None:
        """Stops the matching turns, takes their replies away, and keeps none for `Retry`."""
        for asked in filter(matches, self.in_progress.values()):
            asked.withdraw()
        for asked in list(filter(matches, self.failed_commands.values())):
            del self.failed_commands[asked.id]

    async def on_messages_deleted(self, place: Place, message_ids: set[int]) -> None:
        self.cancel(lambda asked: not message_ids.isdisjoint(asked.message_ids))
        self._store.private.drop_unsaved(message_ids)

    async def on_guild_channel_delete(self, channel: discord.abc.GuildChannel) -> None:
        self.cancel(lambda asked: channel.id in (asked.channel.id, getattr(asked.channel, "parent_id", 0)))

    async def on_raw_thread_delete(self, event: discord.RawThreadDeleteEvent) -> None:
        self.cancel(lambda asked: asked.channel.id == event.thread_id)

    async def on_guild_remove(self, guild: discord.Guild) -> None:
        self.cancel(lambda asked: asked.is_in(guild.id))

    async def close(self) -> None:
        """Gives running answers a few seconds, then marks the rest as interrupted."""
        self._closing = True
        self.confirmations.decline_all()
        for seconds in (GRACE_S, LAST_WORDS_S):
            if watched := self.in_progress.watched():
                await asyncio.wait([asked.delivery for asked in watched], timeout=seconds)
            for asked in self.in_progress.values():
                asked.stop("note.interrupted")
