"""Keeps stored history true to each channel, by the events that Discord sends."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import discord

from bot.access.rules import Place
from bot.agent.turn import Question
from bot.background import spawn
from bot.clock import id_days_ago
from bot.discord.incoming import reading
from bot.discord.incoming.arrivals import Arrivals
from bot.discord.incoming.fetcher import Fetcher
from bot.discord.incoming.hearing import Hearing
from bot.discord.places import place_of
from bot.store.channel_history import Arrival
from bot.store.connection import StorageError
from bot.store.history import Message
from bot.store.servers import Recording, Server
from bot.store.spans import END
from bot.store.store import Store


class Recorder:
    """Hears of edits and deletions, and notes when it may have missed some."""

    def __init__(self, client: discord.Client, store: Store) -> None:
        self._client = client
        self._store = store
        self._hearing = Hearing(client)
        self._arrivals = Arrivals(store.history, self._hearing)
        self.fetcher = Fetcher(client, store, self._hearing, self._arrivals)

    def record(self, server: Server, place: Place, message: Message) -> None:
        self._arrivals.add(Arrival(server, place, message))

    async def record_question(self, question: Question) -> None:
        """Stores it at once, since its answer shares its row. The asker's DMs now go by this server."""
        if not question.unattended:
            spawn(self._store.servers.note_use(question.person.id, question.server.id), quiet=True)
        if not question.direct:
            await self._arrivals.write(Arrival(question.server, question.place, question.message))

    async def _keep_off(self, guild: discord.Guild, channels: Iterable[discord.abc.GuildChannel]) -> None:
        """Erases a channel in a category with history off, and gives it a switch that stays if it moves."""
        if not (server := self._store.servers.known.get(guild.id)):
            return
        silent = {place for one in channels if not server.records(place := place_of(one, one))}
        for place in silent:
            channel_id = place.channel_id
            if channel_id not in server.recording:
                await self._store.servers.set_recording(server, channel_id, Recording.OFF_WITH_CATEGORY)
                holds_any = await self._store.erase.count_history(server.id, [channel_id]) > 0
            else:  # its private answers stay, unless the erasure never began
                holds_any = bool(await self._store.history.ids(place, 0, END, 1))
            if holds_any:
                await self._store.erase.history_of(server.id, [channel_id], id_days_ago(0))

    # Messages

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        me = self._client.user
        if me and event.message.author != me and (place := self._stored_place(event)):
            text = reading.words(event.message, me)
            self._arrivals.edit(event.message_id, text)
            with self._changing(place, {event.message_id}):
                await self._store.history.edit(place, event.message_id, text)

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        await self._deleted(event, {event.message_id})

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        await self._deleted(event, event.message_ids)

    async def _deleted(self, event: Any, message_ids: set[int]) -> None:
        if place := self._stored_place(event):
            self._arrivals.drop(message_ids)
            with self._changing(place, message_ids):
                await self._store.erase.messages(place, message_ids)

    def _stored_place(self, event: Any) -> Place | None:
        """Returns an event's place, or None for an unknown server. A DM's messages go by their ids alone."""
        known = not event.guild_id or event.guild_id in self._store.servers.known
        return Place(event.guild_id or 0, event.channel_id) if known else None

    @contextmanager
    def _changing(self, place: Place, message_ids: set[int]) -> Iterator[None]:
        """Counts a change as missed if it cannot be written, as when the disk is full."""
        self.fetcher.note_change(message_ids)
        try:
            yield
        except StorageError:
            self._hearing.start_over(place.conversation_id, max(message_ids))
            raise

    # Channels and threads

    async def on_guild_channel_create(self, channel: discord.abc.GuildChannel) -> None:
        self._hearing.check_access(channel)
        self._hearing.created(channel)
        await self._keep_off(channel.guild, [channel])

    async def on_guild_channel_update(
        self, old: discord.abc.GuildChannel, new: discord.abc.GuildChannel
    ) -> None:
        self._hearing.check_access(old, new)
        await self._keep_off(new.guild, [old, new])

    async def on_guild_channel_delete(self, channel: discord.abc.GuildChannel) -> None:
        await self._channels_deleted(channel.guild.id, [channel.id])

    async def on_thread_create(self, thread: discord.Thread) -> None:
        self._hearing.created(thread)

    async def on_thread_update(self, old: discord.Thread, new: discord.Thread) -> None:
        if old.name != new.name and new.parent and new.guild.id in self._store.servers.known:
            await self.fetcher.fetch_title(place_of(new, new.parent))

    async def on_thread_join(self, thread: discord.Thread) -> None:
        if thread.is_private():
            self._hearing.start_over(thread.id)

    async def on_thread_remove(self, thread: discord.Thread) -> None:
        if thread.is_private():
            self._hearing.lost(thread.id)

    async def on_raw_thread_delete(self, event: discord.RawThreadDeleteEvent) -> None:
        await self._channels_deleted(event.guild_id, [event.thread_id])

    async def _channels_deleted(self, server_id: int, channel_ids: Collection[int]) -> None:
        """Erases deleted channels, which count as unheard until their rows are gone."""
        for channel_id in channel_ids:
            self._hearing.lost(channel_id)
        if server_id in self._store.servers.known:
            await self.fetcher.store_arrivals()
            await self._store.erase.channels(server_id, channel_ids)
        for channel_id in channel_ids:
            self._hearing.deleted(channel_id)

    # Servers and the connection

    async def on_guild_available(self, guild: discord.Guild) -> None:
        """Catches up with the channels that were made, moved or deleted while the bot was away."""
        self._hearing.connected(guild)
        await self._keep_off(guild, guild.channels)
        stored = await self._store.history.channel_ids(guild.id)
        now = self._client.get_guild(guild.id)
        if now and not now.unavailable and (gone := [one for one in stored if not now.get_channel(one)]):
            await self._channels_deleted(guild.id, gone)

    async def on_guild_join(self, guild: discord.Guild) -> None:
        self._hearing.connected(guild)

    async def on_guild_unavailable(self, guild: discord.Guild) -> None:
        self._hearing.disconnected(guild.id)

    async def on_shard_connect(self, shard_id: int) -> None:
        self._hearing.shard_restarted(shard_id)

    async def on_guild_role_update(self, old: discord.Role, new: discord.Role) -> None:
        if old.permissions != new.permissions:
            self._hearing.check_access(*new.guild.channels)

    async def on_member_update(self, old: discord.Member, new: discord.Member) -> None:
        """Checks the bot's access again. Discord tells the bot only of its own roles."""
        self._hearing.check_access(*new.guild.channels)
