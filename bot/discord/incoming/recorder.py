"""Keeps stored history true to each channel, by the events that Discord sends."""

import asyncio
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import discord
from discord.abc import GuildChannel

from bot.access.rules import Place
from bot.agent.turn import Question
from bot.background import spawn
from bot.clock import id_days_ago
from bot.discord.incoming import reading
from bot.discord.incoming.hearing import Hearing
from bot.discord.places import place_of
from bot.logs import incident
from bot.store.channel_history import Arrival
from bot.store.connection import StorageError
from bot.store.servers import Recording
from bot.store.spans import END
from bot.store.store import Store

WRITE_EVERY_S = 0.01


@dataclass
class Recorder:
    """Stores new messages, and follows their edits and deletions."""

    client: discord.Client
    store: Store
    hearing: Hearing

    def __post_init__(self) -> None:
        self._unwritten: dict[int, Arrival] = {}
        self._writer: asyncio.Task[None] | None = None

    def record(self, arrival: Arrival) -> None:
        """Stores a message soon. Those that come close together share one write, which halves their cost."""
        self._unwritten[arrival.message.id] = arrival
        if not self._writer or self._writer.done():
            self._writer = spawn(self._write_while_they_come())

    async def record_question(self, question: Question) -> None:
        """Stores a question now, since its answer shares its row. The asker's DMs now go by this server."""
        if not question.unattended:
            spawn(self.store.servers.note_use(question.person.id, question.server.id), quiet=True)
        if not question.direct:
            await self.write(Arrival(question.server, question.place, question.message))

    async def write(self, *more: Arrival) -> None:
        """Writes all that waits, at once. What cannot be written, as on a full disk, counts as missed."""
        arrivals, self._unwritten = [*self._unwritten.values(), *more], {}
        try:
            await self.store.history.add(arrivals)
        except StorageError as error:
            incident(error, trace=False)
            for _, place, message in arrivals:
                self.hearing.start_over(place.conversation_id, message.id)

    async def _write_while_they_come(self) -> None:
        while self._unwritten:
            await self.write()
            await asyncio.sleep(WRITE_EVERY_S)

    # Messages

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        me, message_id = self.client.user, event.message_id
        place = Place(event.guild_id or 0, event.channel_id)
        if me and event.message.author != me and self._may_hold(place):
            text = reading.words(event.message, me)
            if arrival := self._unwritten.get(message_id):
                self._unwritten[message_id] = arrival._replace(message=arrival.message._replace(text=text))
            with self.hearing.changing(place, {message_id}):
                await self.store.history.edit(place, message_id, text)

    async def on_messages_deleted(self, place: Place, message_ids: set[int]) -> None:
        if self._may_hold(place):
            for message_id in message_ids:
                self._unwritten.pop(message_id, None)
            with self.hearing.changing(place, message_ids):
                await self.store.erase.messages(place, message_ids)

    def _may_hold(self, place: Place) -> bool:
        """Says whether a place is in a known server, or is a DM, whose messages go by their ids alone."""
        return not place.server_id or place.server_id in self.store.servers.known

    # Channels and threads

    async def on_guild_available(self, guild: discord.Guild) -> None:
        """Catches up with the channels that were made, moved or deleted while the bot was away."""
        await self._keep_off(guild, guild.channels)
        stored = await self.store.history.channel_ids(guild.id)
        now = self.client.get_guild(guild.id)
        if now and not now.unavailable and (gone := [one for one in stored if not now.get_channel(one)]):
            await self._channels_deleted(guild.id, gone)

    async def on_guild_channel_create(self, channel: GuildChannel) -> None:
        await self._keep_off(channel.guild, [channel])

    async def on_guild_channel_update(self, old: GuildChannel, new: GuildChannel) -> None:
        await self._keep_off(new.guild, [old, new])

    async def on_guild_channel_delete(self, channel: GuildChannel) -> None:
        await self._channels_deleted(channel.guild.id, [channel.id])

    async def on_raw_thread_delete(self, event: discord.RawThreadDeleteEvent) -> None:
        await self._channels_deleted(event.guild_id, [event.thread_id])

    async def _keep_off(self, guild: discord.Guild, channels: Iterable[GuildChannel]) -> None:
        """Erases a channel in a category with history off, and gives it a switch that stays if it moves."""
        if not (server := self.store.servers.known.get(guild.id)):
            return
        silent = {place for one in channels if not server.records(place := place_of(one, one))}
        for place in silent:
            channel_id = place.channel_id
            if channel_id not in server.recording:
                await self.store.servers.set_recording(server, channel_id, Recording.OFF_WITH_CATEGORY)
                holds_any = await self.store.erase.count_history(server.id, [channel_id]) > 0
            else:  # its private answers stay, unless the erasure never began
                holds_any = bool(await self.store.history.ids(place, 0, END, 1))
            if holds_any:
                await self.store.erase.history_of(server.id, [channel_id], id_days_ago(0))

    async def _channels_deleted(self, server_id: int, channel_ids: Collection[int]) -> None:
        """Erases deleted channels, which count as unheard until their rows are gone."""
        for channel_id in channel_ids:
            self.hearing.lost(channel_id)
        if server_id in self.store.servers.known:
            await self.write()
            await self.store.erase.channels(server_id, channel_ids)
        for channel_id in channel_ids:
            self.hearing.deleted(channel_id)
