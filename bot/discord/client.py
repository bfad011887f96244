"""The connection to Discord. Each event goes to the part that handles it."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Any

import discord

from bot.access.rules import Place
from bot.agent.loop import Agent
from bot.app import App
from bot.background import spawn
from bot.clock import id_at
from bot.discord import commands
from bot.discord.application import Application
from bot.discord.commands.context import act
from bot.discord.incoming.inbox import Inbox
from bot.discord.incoming.questions import Questions
from bot.discord.incoming.recorder import Recorder
from bot.discord.outgoing import recovery
from bot.discord.outgoing.confirmations import Confirmations
from bot.discord.outgoing.pacing import Pacer, uncancellable
from bot.discord.serving import Serving
from bot.features.routines import delivery as reminders
from bot.locales import say
from bot.logs import incident
from bot.store.servers import Standing

log = logging.getLogger(__name__)

EXPIRE_EVERY_S = 3600
AFTER_FAILURE_S = 30


class Bot(discord.AutoShardedClient):
    def __init__(self, app: App, agent: Agent, application: Application) -> None:
        self.pacer = Pacer()
        super().__init__(
            intents=discord.Intents(guilds=True, messages=True, message_content=application.reads_messages),
            allowed_mentions=discord.AllowedMentions.none(),
            member_cache_flags=discord.MemberCacheFlags.none(),
            chunk_guilds_at_startup=False,
            max_messages=None,
            http_trace=self.pacer.trace,
        )
        self.http.request = uncancellable(self.http.request)  # type: ignore[method-assign]
        self.app = app
        self.agent = agent
        self.serving = Serving(self, app.store, application, app.settings.server_ids)
        self.recorder = Recorder(self, app.store)
        self.confirmations = Confirmations()
        self.questions = Questions(self)
        self.tree = commands.tree_of(self)
        self._inbox = Inbox(self)
        self._chores: list[asyncio.Task[None]] = []

    async def setup_hook(self) -> None:
        store = self.app.store
        for server_id in self.app.settings.server_ids:  # in this order, as the first gets the plugins
            if server_id not in store.servers.known:
                await store.save_server(server_id, Standing(served=True))
        left_open = await store.replies.still_open()
        self._chores = [
            spawn(commands.sync(self.tree, store.servers)),
            spawn(recovery.mark_interrupted(self, store.replies, left_open, id_at(time.time()))),
            spawn(self._repeat(lambda: reminders.deliver_due(self), 0)),
            spawn(self._repeat(self._tidy, EXPIRE_EVERY_S)),
        ]

    async def _repeat(self, chore: Callable[[], Awaitable[None]], pause_s: float) -> None:
        await self.wait_until_ready()
        while True:
            try:
                await chore()
            except Exception as error:
                incident(error)
                await asyncio.sleep(AFTER_FAILURE_S)
            await asyncio.sleep(pause_s)

    async def _tidy(self) -> None:
        for server_id in self.serving.left_meanwhile():
            await self.app.store.leave_server(server_id)
        await self.app.store.expire()

    async def close(self) -> None:
        await self.questions.close()
        for chore in self._chores:
            chore.cancel()
        await super().close()

    async def on_ready(self) -> None:
        served = sum(server.served for server in self.app.store.servers.known.values())
        log.info("Ready as %s; servers joined: %d, served: %d", self.user, len(self.guilds), served)

    async def on_error(self, event: str, /, *args: Any, **kwargs: Any) -> None:
        log.exception("Failed to handle %s", event)

    async def on_guild_available(self, guild: discord.Guild) -> None:
        self.recorder.connected(guild)
        if not await self.serving.server(guild):
            log.warning("Server %d is not served. To serve it, list it in SERVER_IDS", guild.id)
        await self.recorder.reconcile(guild)

    async def on_guild_join(self, guild: discord.Guild) -> None:
        known = self.app.store.servers.known.get(guild.id)
        greeted = bool(known and known.served and known.standing.application_id)
        self.recorder.connected(guild)
        if (server := await self.serving.server(guild)) and not greeted:
            channels = filter(None, [guild.system_channel, *guild.text_channels])
            if channel := next((c for c in channels if c.permissions_for(guild.me).send_messages), None):
                await channel.send(say(server.settings.language, "hello.welcome"), suppress_embeds=True)

    async def on_guild_remove(self, guild: discord.Guild) -> None:
        self.questions.cancel(lambda asked: asked.is_in(guild.id))
        await self.app.store.leave_server(guild.id)

    async def on_interaction(self, interaction: discord.Interaction["Bot"]) -> None:
        if interaction.type in (discord.InteractionType.component, discord.InteractionType.modal_submit):
            await act(interaction)

    async def on_message(self, message: discord.Message) -> None:
        await self._inbox.receive(message)

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        if event.message.author == self.user:
            return
        if event.message.author.bot:  # an app's reply may start empty, and get its text by an edit
            await self._inbox.receive(event.message)
        if place := self._stored_place(event):
            await self.recorder.edited(place, event.message)

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        await self._deleted(event, {event.message_id})

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        await self._deleted(event, event.message_ids)

    async def on_guild_channel_create(self, channel: discord.abc.GuildChannel) -> None:
        await self.recorder.created(channel)

    async def on_guild_channel_update(
        self, old: discord.abc.GuildChannel, new: discord.abc.GuildChannel
    ) -> None:
        await self.recorder.keep_off(old.guild, [old, new])

    async def on_guild_channel_delete(self, channel: discord.abc.GuildChannel) -> None:
        await self._channel_deleted(channel.guild.id, channel.id)

    async def on_raw_thread_delete(self, event: discord.RawThreadDeleteEvent) -> None:
        await self._channel_deleted(event.guild_id, event.thread_id)

    def _stored_place(self, event: Any) -> Place | None:
        """None for a stranger's server. A DM's messages are found by their ids alone."""
        known = not event.guild_id or event.guild_id in self.app.store.servers.known
        return Place(event.guild_id or 0, event.channel_id) if known else None

    async def _deleted(self, event: Any, message_ids: set[int]) -> None:
        self.questions.cancel(lambda asked: not message_ids.isdisjoint([asked.id, *asked.outlet.message_ids]))
        if place := self._stored_place(event):
            await self.recorder.deleted(place, message_ids)

    async def _channel_deleted(self, server_id: int, channel_id: int) -> None:
        self.questions.cancel(
            lambda asked: channel_id in (asked.channel.id, getattr(asked.channel, "parent_id", 0))
        )
        if server_id in self.app.store.servers.known:
            await self.app.store.erase.channels(server_id, [channel_id])
