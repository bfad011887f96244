"""The questions in progress. One person's in one channel run in order; nobody waits for anyone else."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field, replace
from typing import Any

import discord

from bot.access.limits import QuestionLimit, has_share
from bot.agent.footnotes import apology, despite_storage
from bot.agent.loop import Agent
from bot.agent.profiles import Profiles
from bot.agent.turn import Question
from bot.background import spawn
from bot.discord.incoming.recent import Recent
from bot.discord.members import Members
from bot.discord.outgoing.confirmations import PendingCall
from bot.discord.outgoing.front import DiscordFront, Progress
from bot.discord.outgoing.outlets import Outlet
from bot.discord.outgoing.recovery import checksum
from bot.discord.outgoing.reply import LiveReply
from bot.discord.ui.screens import Screen, button
from bot.discord.ui.waitlist import Waitlist
from bot.locales import Refused, say
from bot.store.replies import OpenReply
from bot.store.store import Store

MAX_IN_PROGRESS = 500
MAX_RETRYABLE = 500
GRACE_S = 5
LAST_WORDS_S = 3


class NotAdmitted(Refused):
    """A flood of messages is told so only while that `is_news`."""

    def __init__(self, key: str, *, is_news: bool) -> None:
        super().__init__(key)
        self.is_news = is_news


@dataclass
class Asked:
    """A question as it arrives, before anything has been looked up."""

    id: int
    user_id: int
    channel: Any
    outlet: Outlet | None  # None: whoever asked it posts the ending
    language: str
    prepare: Callable[[], Awaitable[Question | None]]  # None: say nothing
    heading: str = ""
    question: Question | None = None
    progress: Progress = field(default_factory=Progress)

    @property
    def lane(self) -> tuple[int, int]:
        return self.user_id, self.channel.id

    @property
    def message_ids(self) -> list[int]:
        return [self.id, *(self.outlet.message_ids if self.outlet else ())]

    def is_in(self, server_id: int) -> bool:
        return self.question is not None and self.question.server.id == server_id


@dataclass
class _Running:
    asked: Asked
    reply: LiveReply
    work: asyncio.Task[Screen | None]
    delivery: asyncio.Task[None] = field(init=False)
    stopped: bool = False  # by its button, so the words so far stay
    withdrawn: bool = False


class Questions:
    """Takes each from its arrival, through the agent, to its last message."""

    def __init__(
        self, agent: Agent, store: Store, profiles: Profiles, members: Members, per_minute: int
    ) -> None:
        self.confirmations: Waitlist[PendingCall] = Waitlist()
        self.failed_commands: Recent[Asked] = Recent(MAX_RETRYABLE)  # no message holds their words
        self._agent = agent
        self._replies, self._usage, self._refresh = store.replies, store.usage, store.refresh
        self._private = store.private
        self._profiles = profiles
        self._members = members
        self._limit = QuestionLimit(per_minute)
        self._working: dict[int, tuple[Asked, asyncio.Task[Screen | None]]] = {}
        self._running: dict[int, _Running] = {}  # until the last message is written
        self._latest: dict[tuple[int, int], asyncio.Task[None]] = {}  # by person and channel
        self._closing = False

    def admit(self, user_id: int) -> None:
        """Counts a question against this person's limit. Raises NotAdmitted."""
        now, askers = time.monotonic(), [one.asked.user_id for one in self._running.values()]
        admitted = self._limit.admit(user_id, now)
        if admitted != "yes":
            raise NotAdmitted("refused.too_fast", is_news=admitted == "tell")
        if not has_share(user_id, askers):
            raise NotAdmitted("refused.too_fast", is_news=self._limit.may_tell(user_id, now))
        if self._closing or len(askers) >= MAX_IN_PROGRESS:
            raise NotAdmitted("refused.busy", is_news=True)

    def start(self, asked: Asked) -> None:
        assert asked.outlet
        self.confirmations.decline_all(asked.user_id)
        self.failed_commands.pop(asked.id, None)
        stop = button(say(asked.language, "button.stop"), "stop", asked.user_id, asked.id)
        reply = LiveReply(asked.outlet, asked.language, asked.heading, [stop])
        work = self._begin(asked, self._work(asked, reply, self._latest.get(asked.lane)))
        running = self._running[asked.id] = _Running(asked, reply, work)
        running.delivery = self._latest[asked.lane] = spawn(self._deliver(running, asked.outlet))

        def ended(delivery: object) -> None:
            del self._running[asked.id]
            if self._latest.get(asked.lane) is delivery:
                del self._latest[asked.lane]

        running.delivery.add_done_callback(ended)

    async def answer_unattended(self, question: Question) -> Screen | None:
        """A turn that nobody watches. Returns its ending for the caller to post; None if it was cancelled."""

        async def prepare() -> Question:
            return question

        channel = discord.Object(question.place.conversation_id)
        asked = Asked(question.message.id, question.person.id, channel, None, question.language, prepare)
        asked.question = question
        task = self._begin(asked, self._work(asked, None, None))
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()
        return None if task.cancelled() else task.result()

    def progress_of(self, question_id: int) -> Progress | None:
        """None unless its reply is being written."""
        running = self._running.get(question_id)
        return running.asked.progress if running else None

    async def ended(self, question_id: int) -> None:
        if running := self._running.get(question_id):
            await asyncio.wait([running.delivery])

    async def lacks_answer(self, question_id: int) -> bool:
        """It has none, and none is being written."""
        if (running := self._running.get(question_id)) and running.work.done():
            await self.ended(question_id)
        return (
            question_id not in self._running
            and not await self._replies.has_answer(question_id)
            and question_id not in self._running
        )

    def has_asked_again(self, question: Question) -> bool:
        """Whether a later question of theirs waits for this one."""
        lane = (question.person.id, question.place.conversation_id)
        in_lane = [one.asked.id for one in self._running.values() if one.asked.lane == lane]
        return question.message.id in in_lane[:-1]

    def stop(self, question_id: int) -> None:
        """Keeps the words so far."""
        if running := self._running.get(question_id):
            running.stopped = running.work.cancel()

    def cancel(self, matches: Callable[[Asked], bool]) -> None:
        """Stops those turns, and takes their replies away."""
        for asked, work in self._working.values():
            if matches(asked):
                work.cancel()
        for running in self._running.values():
            if matches(running.asked):
                running.withdrawn = True
                running.reply.finish(None)
        for asked in [*filter(matches, self.failed_commands.values())]:
            del self.failed_commands[asked.id]

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        self._cancel_deleted({event.message_id})

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        self._cancel_deleted(event.message_ids)

    async def on_guild_channel_delete(self, channel: discord.abc.GuildChannel) -> None:
        self.cancel(lambda asked: channel.id in (asked.channel.id, getattr(asked.channel, "parent_id", 0)))

    async def on_raw_thread_delete(self, event: discord.RawThreadDeleteEvent) -> None:
        self.cancel(lambda asked: asked.channel.id == event.thread_id)

    async def on_guild_remove(self, guild: discord.Guild) -> None:
        self.cancel(lambda asked: asked.is_in(guild.id))

    def _cancel_deleted(self, message_ids: set[int]) -> None:
        self.cancel(lambda asked: not message_ids.isdisjoint(asked.message_ids))
        self._private.drop_unsaved(message_ids)

    async def close(self) -> None:
        """Gives running answers a few seconds, then marks the rest as interrupted."""
        self._closing = True
        self.confirmations.decline_all()
        for seconds in (GRACE_S, LAST_WORDS_S):
            if self._running:
                await asyncio.wait([one.delivery for one in self._running.values()], timeout=seconds)
            for _, work in self._working.values():
                work.cancel()

    def _begin(self, asked: Asked, work: Coroutine[Any, Any, Screen | None]) -> asyncio.Task[Screen | None]:
        task = spawn(work)
        self._working[asked.id] = (asked, task)
        task.add_done_callback(lambda _: self._working.pop(asked.id))
        return task

    async def _work(
        self, asked: Asked, reply: LiveReply | None, earlier: asyncio.Task[None] | None
    ) -> Screen | None:
        """The part that can be cancelled. Returns how the reply ends."""
        try:
            await self._refresh()
            question = asked.question = await asked.prepare()
            if not question:
                return None
            if asked.outlet and not asked.outlet.ephemeral:
                await self._note_open(asked)
            if earlier:
                await asyncio.wait([earlier])
            await self._check_budget(question)
            question = replace(question, in_progress=self._working)
            front = DiscordFront(
                question, reply, asked.progress, self._members, self.confirmations, self.has_asked_again
            )
            return await front.render(self._agent.answer(question, front))
        except Refused as refusal:
            return Screen(refusal.sentence(asked.language))
        except Exception as error:
            asked.progress.failed = True
            return Screen(apology(asked.language, error))

    async def _deliver(self, running: _Running, outlet: Outlet) -> None:
        asked, reply = running.asked, running.reply
        reply.writer.add_done_callback(lambda _: running.work.cancel())  # nobody would see the answer
        await asyncio.wait([running.work])
        parts = reply.finish(self._ending(running))
        question = None if outlet.ephemeral else asked.question
        if question and len(parts) > 1:
            spawn(self._note_open(asked, checksum(parts[-1].text)))
        await asyncio.wait([reply.writer])
        if question and not reply.stranded:
            with despite_storage(asked.language, []):
                await self._replies.close(asked.id)
                await self._replies.link(
                    question.place, asked.id, outlet.message_ids, asked.progress.answered
                )

    def _ending(self, running: _Running) -> Screen | None:
        asked, progress = running.asked, running.asked.progress
        if running.withdrawn:
            return None
        if not running.work.cancelled():
            ending = running.work.result()
        elif running.stopped or self._closing:
            progress.failed = True
            note = "note.stopped" if running.stopped else "note.interrupted"
            ending = Screen(running.reply.text, notes=[say(asked.language, note)])
        else:
            return None
        if not ending or not progress.failed:
            return ending
        if asked.question and asked.question.message.slash:
            self.failed_commands.put(asked.id, asked)
        label, confirmed = say(asked.language, "button.retry"), progress.confirmed_write
        retry = button(label, "retry", asked.user_id, asked.id, int(confirmed))
        warning = [say(asked.language, "note.confirmed_write")] if confirmed else []
        return replace(ending, controls=[*ending.controls, retry], notes=[*ending.notes, *warning])

    async def _note_open(self, asked: Asked, ending: int | None = None) -> None:
        with despite_storage(asked.language, []):
            await self._replies.open(OpenReply(asked.id, asked.channel.id, asked.language, ending))

    async def _check_budget(self, question: Question) -> None:
        server = question.server
        budget = server.settings.daily_tokens
        if budget and await self._usage.tokens_on(server.id, self._profiles.server_day(server)) >= budget:
            raise Refused("refused.budget")
