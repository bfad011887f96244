"""The connection to Discord. It puts the parts together, and hands each event to those that listen."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any

import discord

from bot.access.rules import Place
from bot.agent.core import Core
from bot.agent.loop import Agent
from bot.agent.removals import RemovedTools
from bot.background import Chore, spawn
from bot.clock import id_at
from bot.discord.application import Application, discord_proxy
from bot.discord.commands.builtin import builtin_commands
from bot.discord.commands.router import Router
from bot.discord.incoming.answering import Answering
from bot.discord.incoming.composing import Composer
from bot.discord.incoming.hearing import Hearing
from bot.discord.incoming.inbox import Inbox
from bot.discord.incoming.missed import MissedMessages
from bot.discord.incoming.questions import Questions
from bot.discord.incoming.recall import StoredHistory
from bot.discord.incoming.recorder import Recorder
from bot.discord.incoming.verifier import Verifier
from bot.discord.members import Members
from bot.discord.outgoing import recovery
from bot.discord.outgoing.addressees import Addressees
from bot.discord.outgoing.notices import Notices
from bot.discord.outgoing.pacing import Pacer, uncancellable
from bot.discord.parts import DiscordCore, DiscordPart, OnDiscord
from bot.discord.serving import Serving
from bot.llm.model import Model
from tools.mcp import McpServers

TIDY_EVERY_S = 3600


class Bot(discord.AutoShardedClient):
    """The client. It hands each part what that needs, so that none knows this class."""

    def __init__(
        self,
        core: Core,
        model: Model,
        mcp: McpServers,
        features: OnDiscord,
        application: Application,
        **options: Any,
    ) -> None:
        pacer = Pacer()
        super().__init__(
            intents=discord.Intents(guilds=True, messages=True, message_content=application.reads_messages),
            allowed_mentions=discord.AllowedMentions.none(),
            member_cache_flags=discord.MemberCacheFlags.none(),
            chunk_guilds_at_startup=False,
            max_messages=None,
            proxy=discord_proxy(),
            http_trace=pacer.trace,
            **options,
        )
        self.http.request = uncancellable(self.http.request)  # type: ignore[method-assign]
        store, settings = core.store, core.settings
        serving = Serving(self, store, application, settings.server_ids, settings.plugin_server_ids)
        members, hearing = Members(self, core.toolbox), Hearing(self)
        recorder = Recorder(self, store, hearing)
        verifier = Verifier(self, store, hearing, recorder)
        agent = Agent(core, model, StoredHistory(store, verifier, core.hooks))
        composer = Composer(serving, members, core.toolbox, store)
        answering = Answering(composer, recorder, agent, members, core.profiles, store)
        questions = Questions(answering, store, settings.questions_per_minute)
        inbox = Inbox(self, serving, recorder, questions, store, pacer)
        router = Router(self, serving, members, store)
        notices = Notices(self, pacer, store)
        addressees = Addressees(self, store.servers, serving, members, notices)
        shared = DiscordCore(
            core,
            mcp,
            self,
            serving,
            members,
            recorder,
            questions,
            inbox,
            verifier,
            notices,
            addressees,
        )
        self._missed = MissedMessages(self, store)
        own = DiscordPart(
            builtin_commands(core, shared),
            # In this order: a turn is stopped before its rows are erased.
            [questions, inbox, hearing, recorder, serving, verifier, router, self._missed],
            [
                Chore(serving.tidy, TIDY_EVERY_S),
                Chore(core.timer.run),
                Chore(store.db.scrubber.tend),
                Chore(RemovedTools(store, core.toolbox.registry, mcp).watch),
            ],
        )
        self.tree = router.tree  # where discord.py's test tools look for it
        self.chores: list[Chore] = []
        self._store, self._serving, self._questions, self._router = store, serving, questions, router
        self._handlers_by_event: dict[str, list[Callable[..., Coroutine[Any, Any, None]]]] = {}
        self._tasks: list[asyncio.Task[None]] = []
        for part in [own, *features(shared)]:
            router.add(*part.commands)
            self.listen(*part.listeners)
            self.chores += part.chores

    def listen(self, *listeners: object) -> None:
        for listener in listeners:
            for name in dir(listener):
                if name.startswith("on_"):
                    handlers = self._handlers_by_event.setdefault(name.removeprefix("on_"), [])
                    handlers.append(getattr(listener, name))

    def dispatch(self, event: str, /, *args: Any, **kwargs: Any) -> None:
        super().dispatch(event, *args, **kwargs)
        for handler in self._handlers_by_event.get(event, ()):
            spawn(handler(*args, **kwargs))
        if event in ("raw_message_delete", "raw_bulk_message_delete"):  # listeners get both as one event
            (deleted,) = args
            message_ids = {deleted.message_id} if event == "raw_message_delete" else deleted.message_ids
            self.dispatch("messages_deleted", Place(deleted.guild_id or 0, deleted.channel_id), message_ids)

    async def setup_hook(self) -> None:
        await self._serving.save_listed()
        await self._missed.load()
        replies = self._store.replies
        self._tasks = [
            spawn(self._router.sync()),
            spawn(recovery.mark_interrupted(self, replies, await replies.still_open(), id_at(time.time()))),
            *(asyncio.create_task(self._once_ready(chore)) for chore in self.chores),
        ]

    async def _once_ready(self, chore: Chore) -> None:
        await self.wait_until_ready()
        await chore.repeat()

    async def close(self) -> None:
        await self._questions.close()
        await self._missed.save()
        for task in self._tasks:
            task.cancel()
        await super().close()
