"""Since when the bot has heard all that happens in each channel, and what it has verified from before."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import discord
from discord.abc import GuildChannel

from bot.access.rules import Place
from bot.clock import id_at
from bot.discord.places import bots_permissions, cached_parent, newest_id, place_of
from bot.store.connection import StorageError
from bot.store.spans import END, Spans


@dataclass
class Knowledge:
    """What is verified of one channel, thread or DM. It is dropped when events may have been missed."""

    heard_since: tuple[int, ...]  # in its server, its channel and itself
    spans: Spans = field(default_factory=Spans)  # where the store is true and whole
    was_empty: bool = False  # when the bot began to hear it
    first_post_is_true: bool = False
    catching_up: asyncio.Task[None] | None = None

    @property
    def true_from(self) -> int:
        """The id from which the store holds every message as it reads on Discord."""
        return 0 if self.was_empty else self.spans.unbroken_from


class Hearing:
    """Tracks since when each place is heard, as a message id. END means that it is not heard now."""

    def __init__(self, client: discord.Client) -> None:
        self._client = client
        self._servers: dict[int, int] = {}
        self._channels: dict[int, int] = {}  # those that differ from their server
        self._known: dict[int, Knowledge] = {}
        self._watchers: dict[object, set[int]] = {}

    def knowledge(self, place: Place) -> Knowledge:
        since = (
            self._servers.get(place.server_id, END),
            self._channels.get(place.channel_id, 0),
            self._channels.get(place.conversation_id, 0),
        )
        known = self._known.get(place.conversation_id)
        if not known or known.heard_since != since:
            known = self._known[place.conversation_id] = Knowledge(since)
            # A thread that is not cached may be a private one, of which Discord tells the bot nothing.
            if not place.in_thread or self._client.get_channel(place.conversation_id):
                known.spans.add(max(since), END)
        return known

    def start_over(self, channel_id: int, after_id: int = 0) -> None:
        """Hears a channel from now on, so that all that was said there before must be verified again."""
        since = max(_next_id(self._client.get_channel(channel_id)), after_id + 1)
        previous = self._channels.get(channel_id, 0)
        if previous != END:
            since = max(since, previous + 1)  # only a new value drops what was known
        self._channels[channel_id] = since

    def lost(self, channel_id: int) -> None:
        self._channels[channel_id] = END

    def deleted(self, channel_id: int) -> None:
        self._known.pop(channel_id, None)
        self._channels.pop(channel_id, None)

    @contextmanager
    def changing(self, place: Place, message_ids: set[int]) -> Iterator[None]:
        """Wraps the writing of a change, which counts as missed if that fails, as on a full disk."""
        for changed in self._watchers.values():
            changed |= message_ids
        try:
            yield
        except StorageError:
            self.start_over(place.conversation_id, max(message_ids))
            raise

    @contextmanager
    def watching(self) -> Iterator[set[int]]:
        """Collects the ids of the messages that change during a fetch, which may hold them as they were."""
        key = object()
        try:
            yield self._watchers.setdefault(key, set())
        finally:
            del self._watchers[key]

    async def on_shard_connect(self, shard_id: int) -> None:
        """Counts a shard's servers as unheard, since messages can arrive before they are announced again."""
        for server_id in list(self._servers):
            shard_of_server = (server_id >> 22) % (self._client.shard_count or 1)  # Discord's formula
            if shard_of_server == shard_id:
                del self._servers[server_id]

    async def on_guild_available(self, guild: discord.Guild) -> None:
        self._servers[guild.id] = _next_id(*guild.channels, *guild.threads)
        self._check_access(*guild.channels)
        for channel in guild.text_channels:
            if not channel.last_message_id:
                self._note_empty(channel)

    on_guild_join = on_guild_available

    async def on_guild_unavailable(self, guild: discord.Guild) -> None:
        self._servers.pop(guild.id, None)

    async def on_guild_role_update(self, old: discord.Role, new: discord.Role) -> None:
        if old.permissions != new.permissions:
            self._check_access(*new.guild.channels)

    async def on_member_update(self, old: discord.Member, new: discord.Member) -> None:
        """Checks the bot's access again. Discord tells the bot only of its own roles."""
        self._check_access(*new.guild.channels)

    async def on_guild_channel_create(self, channel: GuildChannel) -> None:
        self._check_access(channel)
        self._note_empty(channel)

    async def on_guild_channel_update(self, old: GuildChannel, new: GuildChannel) -> None:
        self._check_access(old, new)

    async def on_thread_create(self, thread: discord.Thread) -> None:
        self._note_empty(thread)

    async def on_thread_join(self, thread: discord.Thread) -> None:
        if thread.is_private():
            self.start_over(thread.id)

    async def on_thread_remove(self, thread: discord.Thread) -> None:
        if thread.is_private():
            self.lost(thread.id)

    def _note_empty(self, channel: GuildChannel | discord.Thread) -> None:
        if (parent := cached_parent(channel)) and bots_permissions(parent).view_channel:
            self.knowledge(place_of(channel, parent)).was_empty = True

    def _check_access(self, *channels: GuildChannel) -> None:
        for channel in channels:
            if not bots_permissions(channel).view_channel:
                self.lost(channel.id)
            elif self._channels.get(channel.id) == END:
                self.start_over(channel.id)


def _next_id(*channels: object) -> int:
    """Returns an id later than every message so far, also if the clock is behind Discord's."""
    return max(id_at(time.time()), 0, *map(newest_id, channels)) + 1
