"""Questions that were asked during a restart, an outage, or a lost connection that Discord cannot replay."""

import logging
from contextlib import suppress
from typing import Any

import discord

from bot.clock import id_at, now
from bot.discord.application import DISCORD_FAILURES
from bot.discord.places import cached_parent, newest_id
from bot.recent import Recent
from bot.store.connection import StorageError
from bot.store.store import Store

log = logging.getLogger(__name__)

HEARD_UNTIL = "heard_until"  # a trigger moves this note on with each question, in case of a crash
MAX_AGE_S = 600
MAX_CHANNELS = 100  # of a server: those with the newest messages
MAX_MESSAGES = 100  # of a channel
MAX_DMS = 20  # Discord lists none, so only those last heard from can be looked at
NOTICED_WITHIN_S = 120  # a dead connection is noticed only by its missing heartbeats


class MissedMessages:
    """Fetches the messages that were missed, and hands each to the listeners as if it had just come."""

    def __init__(self, client: discord.Client, store: Store) -> None:
        self._client = client
        self._store = store
        self._heard_before: int | None = None  # by earlier runs, up to this id
        self._down_since: dict[int, float] = {}  # by shard
        self._unavailable_since: dict[int, float] = {}  # by server
        self._heard: Recent[None] = Recent()
        self._dms: Recent[Any] = Recent(MAX_DMS)

    async def load(self) -> None:
        """Reads where the last run left off. It must run before any new question moves that note on."""
        self._heard_before = await self._store.servers.install_note(HEARD_UNTIL)
        for channel_id in await self._store.private.newest_dms(MAX_DMS):
            channel = self._client.get_partial_messageable(channel_id, type=discord.ChannelType.private)
            self._dms.put(channel_id, channel)

    async def save(self) -> None:
        """Notes the newest message, so that the next run looks only at later ones."""
        if self._heard:
            with suppress(StorageError):
                newest = max(*self._heard, self._heard_before or 0)
                await self._store.servers.set_install_note(HEARD_UNTIL, newest)

    async def on_message(self, message: discord.Message) -> None:
        self._heard.put(message.id, None)
        if not message.guild and not message.author.bot:
            self._dms.put(message.channel.id, message.channel)

    async def on_shard_disconnect(self, shard_id: int) -> None:
        self._down_since.setdefault(shard_id, now() - NOTICED_WITHIN_S)

    async def on_shard_resumed(self, shard_id: int) -> None:
        self._down_since.pop(shard_id, None)

    async def on_shard_ready(self, shard_id: int) -> None:
        if self._heard_before is None:  # the first run answers nothing from before its time
            self._heard_before = id_at(now())
            await self._store.servers.set_install_note(HEARD_UNTIL, self._heard_before)
            return
        since = self._down_since.pop(shard_id, 0)
        after_id = self._unheard_after(since)
        guilds = [guild for guild in self._client.guilds if guild.shard_id == shard_id]
        for guild in guilds:
            if guild.unavailable:  # discord.py waits only two seconds for each
                self._unavailable_since.setdefault(guild.id, since)
        channels = [channel for guild in guilds for channel in self._with_news(guild, after_id)]
        for channel in [*channels, *(self._dms.values() if shard_id == 0 else ())]:
            await self._replay(channel, after_id)

    async def on_guild_unavailable(self, guild: discord.Guild) -> None:
        self._unavailable_since.setdefault(guild.id, now() - NOTICED_WITHIN_S)

    async def on_guild_available(self, guild: discord.Guild) -> None:
        if guild.id in self._unavailable_since:
            after_id = self._unheard_after(self._unavailable_since.pop(guild.id))
            for channel in self._with_news(guild, after_id):
                await self._replay(channel, after_id)

    def _unheard_after(self, down_since: float) -> int:
        """Returns the id after which a question may have been missed, and is still worth an answer."""
        return max(id_at(down_since), id_at(now() - MAX_AGE_S), self._heard_before or id_at(now()))

    def _with_news(self, guild: discord.Guild, after_id: int) -> list[Any]:
        """Returns the channels that have later messages, and whose history the bot may read."""
        channels = [
            channel
            for channel in (*guild.text_channels, *guild.voice_channels, *guild.threads)
            if newest_id(channel) > after_id
            and (parent := cached_parent(channel))
            and parent.permissions_for(guild.me).read_message_history
        ]
        return sorted(channels, key=newest_id, reverse=True)[:MAX_CHANNELS]

    async def _replay(self, channel: Any, after_id: int) -> None:
        try:
            newest_first = [message async for message in channel.history(limit=MAX_MESSAGES)]
        except DISCORD_FAILURES as error:
            log.warning("Could not look for missed questions in channel %d: %s", channel.id, error)
            return
        # After a restore or a full disk, only Discord knows of the newest answers.
        own = (message for message in newest_first if message.author == self._client.user)
        answered = [message.reference.message_id or 0 for message in own if message.reference]
        after_id = max([after_id, *(one for one in answered if one not in self._heard)])
        for message in reversed(newest_first):
            if message.id > after_id and message.id not in self._heard and not message.author.bot:
                self._client.dispatch("message", message)
