"""The questions in progress. One person's in one channel run in order; nobody waits for anyone else."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any

import discord

from bot.access.limits import QuestionLimit
from bot.agent.footnotes import apology
from bot.agent.loop import Agent
from bot.agent.profiles import Profiles
from bot.agent.turn import Confirmation, Question
from bot.background import spawn
from bot.discord.members import Members
from bot.discord.outgoing.front import DiscordFront
from bot.discord.outgoing.outlets import Outlet
from bot.discord.outgoing.recovery import checksum
from bot.discord.outgoing.reply import LiveReply
from bot.discord.ui.screens import Screen
from bot.discord.ui.waitlist import Waitlist
from bot.locales import Refused, say
from bot.store.replies import OpenReply
from bot.store.store import Store

MAX_IN_PROGRESS = 500
GRACE_S = 5
LAST_WORDS_S = 3


@dataclass
class Asked:
    """A question as it arrives, before anything has been looked up."""

    id: int
    user_id: int
    channel: Any
    outlet: Outlet
    language: str
    prepare: Callable[[], Awaitable[Question | None]]  # None: say nothing
    heading: str = ""
    question: Question | None = None

    def is_in(self, server_id: int) -> bool:
        return self.question is not None and self.question.server.id == server_id


class Questions:
    """Takes each from its arrival, through the agent, to its last message."""

    def __init__(
        self, agent: Agent, store: Store, profiles: Profiles, members: Members, per_minute: int
    ) -> None:
        self.confirmations: Waitlist[Confirmation] = Waitlist()
        self._agent = agent
        self._replies, self._usage, self._refresh = store.replies, store.usage, store.refresh
        self._profiles = profiles
        self._members = members
        self._limit = QuestionLimit(per_minute)
        self._working: dict[int, tuple[Asked, asyncio.Task[Screen | None]]] = {}
        self._delivering: set[asyncio.Task[None]] = set()
        self._latest: dict[tuple[int, int], asyncio.Task[None]] = {}  # by person and channel
        self._closing = False

    def refusal(self, user_id: int) -> tuple[Refused, bool] | None:
        """Why this person cannot ask now, and whether that is news to them."""
        admitted = self._limit.admit(user_id, time.monotonic())
        if admitted != "yes":
            return Refused("refused.too_fast"), admitted == "tell"
        if self._closing or len(self._delivering) >= MAX_IN_PROGRESS:
            return Refused("refused.busy"), True
        return None

    def start(self, asked: Asked) -> None:
        self.confirmations.decline_all(asked.user_id)
        lane = (asked.user_id, asked.channel.id)
        reply = LiveReply(asked.outlet, asked.language, asked.heading)
        work = spawn(self._work(asked, reply, self._latest.get(lane)))
        self._working[asked.id] = (asked, work)
        delivery = self._latest[lane] = spawn(self._deliver(asked, reply, work))
        self._delivering.add(delivery)

        def ended(_: object) -> None:
            self._delivering.discard(delivery)
            if self._latest.get(lane) is delivery:
                del self._latest[lane]

        delivery.add_done_callback(ended)

    def has_asked_again(self, question: Question) -> bool:
        """Whether a later question of theirs waits for this one."""
        lane = (question.person.id, question.place.conversation_id)
        working = (asked for asked, _ in self._working.values())
        return any((one.user_id, one.channel.id) == lane and one.id > question.message.id for one in working)

    def cancel(self, matches: Callable[[Asked], bool]) -> None:
        """Stops those turns, and takes their replies away."""
        for asked, work in self._working.values():
            if matches(asked):
                work.cancel()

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
        self.cancel(lambda asked: not message_ids.isdisjoint([asked.id, *asked.outlet.message_ids]))

    async def close(self) -> None:
        """Gives running answers a few seconds, then marks the rest as interrupted."""
        self._closing = True
        self.confirmations.decline_all()
        for seconds in (GRACE_S, LAST_WORDS_S):
            if self._delivering:
                await asyncio.wait(self._delivering, timeout=seconds)
            self.cancel(lambda asked: True)

    async def _work(
        self, asked: Asked, reply: LiveReply, earlier: asyncio.Task[None] | None
    ) -> Screen | None:
        """The part that can be cancelled. Returns how the reply ends."""
        try:
            await self._refresh()
            question = asked.question = await asked.prepare()
            if not question:
                return None
            if not asked.outlet.ephemeral:
                await self._replies.open(OpenReply(asked.id, asked.channel.id, asked.language))
            if earlier:
                await asyncio.wait([earlier])
            await self._check_budget(question)
            reply.start_typing()
            question = replace(question, in_progress=self._working)
            front = DiscordFront(question, reply, self._members, self.confirmations, self.has_asked_again)
            return await front.render(self._agent.answer(question, front))
        except Refused as refusal:
            return Screen(refusal.sentence(asked.language))
        except Exception as error:
            return Screen(apology(asked.language, error))

    async def _deliver(self, asked: Asked, reply: LiveReply, work: asyncio.Task[Screen | None]) -> None:
        reply.writer.add_done_callback(lambda _: work.cancel())  # nobody would see the answer
        await asyncio.wait([work])
        del self._working[asked.id]
        if not work.cancelled():
            parts = reply.finish(work.result())
        elif self._closing:
            parts = reply.finish(Screen(reply.text, notes=[say(asked.language, "note.interrupted")]))
        else:
            parts = reply.finish(None)
        question = None if asked.outlet.ephemeral else asked.question
        if question and len(parts) > 1:
            ending = checksum(parts[-1])
            spawn(self._replies.open(OpenReply(asked.id, asked.channel.id, asked.language, ending)))
        await asyncio.wait([reply.writer])
        if question and not reply.stranded:
            await self._replies.close(asked.id)
            await self._replies.link(question.place, asked.id, asked.outlet.message_ids)

    async def _check_budget(self, question: Question) -> None:
        server = question.server
        budget = server.settings.daily_tokens
        if budget and await self._usage.tokens_on(server.id, self._profiles.server_day(server)) >= budget:
            raise Refused("refused.budget")
