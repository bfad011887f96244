"""Questions that were asked while the connection was down, if Discord cannot replay that time."""

import logging
import time
from typing import Any

import discord

from bot.clock import id_at
from bot.discord.application import DISCORD_FAILURES
from bot.discord.incoming.recent import Recent
from bot.discord.places import cached_parent, newest_id

log = logging.getLogger(__name__)

MAX_AGE_S = 600
MAX_CHANNELS = 100  # of a server: those with the newest messages
MAX_MESSAGES = 100  # of a channel
MAX_DMS = 20  # Discord lists none, so only those last heard from can be looked at
NOTICED_WITHIN_S = 120  # a dead connection is noticed only by its missing heartbeats


class MissedMessages:
    """Fetches the messages that were missed, and hands each to the listeners as if it had just come."""

    def __init__(self, client: discord.Client) -> None:
        self._client = client
        self._started_at = time.time()
        self._down_since: dict[int, float] = {}  # by shard
        self._heard: Recent[None] = Recent()
        self._dms: Recent[Any] = Recent(MAX_DMS)

    async def on_message(self, message: discord.Message) -> None:
        self._heard.put(message.id, None)
        if not message.guild and not message.author.bot:
            self._dms.put(message.channel.id, message.channel)

    async def on_shard_disconnect(self, shard_id: int) -> None:
        self._down_since.setdefault(shard_id, time.time() - NOTICED_WITHIN_S)

    async def on_shard_resumed(self, shard_id: int) -> None:
        self._down_since.pop(shard_id, None)

    async def on_shard_ready(self, shard_id: int) -> None:
        if (since := self._down_since.pop(shard_id, None)) is None:
            return
        after_id = id_at(max(since, self._started_at, time.time() - MAX_AGE_S))
        guilds = [guild for guild in self._client.guilds if guild.shard_id == shard_id]
        channels = [channel for guild in guilds for channel in self._with_news(guild, after_id)]
        for channel in [*channels, *(self._dms.values() if shard_id == 0 else ())]:
            await self._replay(channel, after_id)

    def _with_news(self, guild: discord.Guild, after_id: int) -> list[Any]:
        def has_news(channel: Any) -> bool:
            parent = cached_parent(channel)
            return bool(
                newest_id(channel) > after_id
                and parent
                and parent.permissions_for(guild.me).read_message_history
            )

        channels: list[Any] = [*guild.text_channels, *guild.voice_channels, *guild.threads]
        return sorted(filter(has_news, channels), key=newest_id, reverse=True)[:MAX_CHANNELS]

    async def _replay(self, channel: Any, after_id: int) -> None:
        try:
            newest_first = [message async for message in channel.history(limit=MAX_MESSAGES)]
        except DISCORD_FAILURES as error:
            log.warning("Could not look for missed questions in channel %d: %s", channel.id, error)
            return
        for message in reversed(newest_first):
            if message.id > after_id and message.id not in self._heard and not message.author.bot:
                self._client.dispatch("message", message)
