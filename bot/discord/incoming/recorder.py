"""Keeps stored history true to each channel, also across the times when the bot was away."""

import asyncio
import logging
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import discord

from bot.access.rules import Place
from bot.agent.turn import Question
from bot.background import spawn
from bot.clock import id_at, id_days_ago
from bot.discord.application import DISCORD_FAILURES
from bot.discord.incoming import reading
from bot.discord.places import place_of
from bot.store.history import Message, StoredMessage
from bot.store.servers import Recording, Server
from bot.store.store import Store

log = logging.getLogger(__name__)

GAP_MESSAGES = 100
MAX_CHECKED_HITS = 4  # one call each, and a fifth would wait for the channel's rate limit
PATIENCE_S = 3


@dataclass
class _Knowledge:
    """How far one channel's stored history is known to be true, since the last connection."""

    true_from: int
    filling: asyncio.Task[None] | None = None
    changed_meanwhile: set[int] = field(default_factory=set)
    checked: set[int] = field(default_factory=set)


class Recorder:
    """Hears of edits and deletions, and fetches what was missed."""

    def __init__(self, client: discord.Client, store: Store) -> None:
        self._client = client
        self._store = store
        self._known: dict[int, dict[int, _Knowledge]] = {}  # by server, then channel or thread
        self._connected_at: dict[int, int] = {}  # by server, as a message id

    async def on_guild_available(self, guild: discord.Guild) -> None:
        self._connected(guild)
        await self._reconcile(guild)

    async def on_guild_join(self, guild: discord.Guild) -> None:
        self._connected(guild)

    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        if event.message.author != self._client.user and (place := self._stored_place(event)):
            await self._edited(place, event.message)

    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        await self._deleted(event, {event.message_id})

    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        await self._deleted(event, event.message_ids)

    async def on_guild_channel_create(self, channel: discord.abc.GuildChannel) -> None:
        self._known.setdefault(channel.guild.id, {})[channel.id] = _Knowledge(0)
        await self.keep_off(channel.guild, [channel])

    async def on_guild_channel_update(
        self, old: discord.abc.GuildChannel, new: discord.abc.GuildChannel
    ) -> None:
        await self.keep_off(old.guild, [old, new])

    async def on_guild_channel_delete(self, channel: discord.abc.GuildChannel) -> None:
        await self._channel_deleted(channel.guild.id, channel.id)

    async def on_raw_thread_delete(self, event: discord.RawThreadDeleteEvent) -> None:
        await self._channel_deleted(event.guild_id, event.thread_id)

    def _stored_place(self, event: Any) -> Place | None:
        """None for a stranger's server. A DM's messages are found by their ids alone."""
        known = not event.guild_id or event.guild_id in self._store.servers.known
        return Place(event.guild_id or 0, event.channel_id) if known else None

    async def _channel_deleted(self, server_id: int, channel_id: int) -> None:
        if server_id in self._store.servers.known:
            await self._store.erase.channels(server_id, [channel_id])

    def _connected(self, guild: discord.Guild) -> None:
        """Events were missed, except in channels where nothing has ever been said."""
        newest = [
            getattr(channel, "last_message_id", 0) or 0 for channel in (*guild.channels, *guild.threads)
        ]
        self._connected_at[guild.id] = max([id_at(time.time()), *newest]) + 1
        self._known[guild.id] = {c.id: _Knowledge(0) for c in guild.text_channels if not c.last_message_id}

    async def _reconcile(self, guild: discord.Guild) -> None:
        """With channels that were made or deleted while the bot was away."""
        await self.keep_off(guild, guild.channels)
        stored = await self._store.history.channel_ids(guild.id)
        now = self._client.get_guild(guild.id)
        if now and not now.unavailable and (gone := [one for one in stored if not now.get_channel(one)]):
            await self._store.erase.channels(guild.id, gone)

    async def keep_off(self, guild: discord.Guild, channels: Iterable[discord.abc.GuildChannel]) -> None:
        """A channel whose category has history off gets a switch of its own, which stays if it is moved."""
        server = self._store.servers.known.get(guild.id)
        for channel in channels:
            if (
                server
                and channel.id not in server.recording
                and not server.records(place_of(channel, channel))
            ):
                await self._store.servers.set_recording(server, channel.id, Recording.OFF_WITH_CATEGORY)

    async def record(self, server: Server, place: Place, *messages: Message) -> None:
        kept_since = id_days_ago(server.settings.retention_days)
        kept = [m for m in messages if m.id > kept_since and not server.was_erased(m.id, m.author_id, place)]
        if kept and server.records(place):
            await self._store.history.add(place, kept)

    async def _edited(self, place: Place, message: discord.Message) -> None:
        self._note_change(place, {message.id})
        await self._store.history.edit(
            place, message.id, self._stored(message).text, bool(message.attachments)
        )

    async def _deleted(self, event: Any, message_ids: set[int]) -> None:
        if place := self._stored_place(event):
            self._note_change(place, message_ids)
            await self._store.erase.messages(place, message_ids)

    async def take_in(self, question: Question, channel: Any, parent: discord.abc.GuildChannel) -> None:
        """Stores a question, and fetches what was missed before it: once for each channel and connection."""
        server, place, question_id = question.server, question.place, question.message.id
        spawn(self._store.servers.note_use(question.person.id, server.id))
        if not question.direct:
            await self.record(server, place, question.message)
        known = self._knowledge(place, question_id)
        # Without that permission Discord would list no messages, as if all had been deleted.
        if (
            known.true_from
            and server.records(place)
            and parent.permissions_for(parent.guild.me).read_message_history
        ):
            known.filling = known.filling or spawn(self._fill(server, place, channel, known, question_id))
            if not known.filling.done():
                await asyncio.wait([known.filling], timeout=PATIENCE_S)

    async def still_there(self, place: Place, hits: list[StoredMessage]) -> list[StoredMessage]:
        """Those of the stored messages that are known to stand, as they now read."""
        channel = self._client.get_channel(place.conversation_id) or self._client.get_partial_messageable(
            place.conversation_id
        )
        known = self._knowledge(place, id_at(time.time()))
        old = [h for h in hits if h.id < known.true_from and not h.slash and h.id not in known.checked]
        checks = {
            h.id: spawn(self._check(place, channel, h, known), quiet=True) for h in old[:MAX_CHECKED_HITS]
        }
        done = (await asyncio.wait(checks.values(), timeout=PATIENCE_S))[0] if checks else set()
        fresh = [task.result() for task in done if not task.exception()]
        return sorted([*filter(None, fresh), *(hit for hit in hits if hit not in old)], reverse=True)

    def _knowledge(self, place: Place, otherwise: int) -> _Knowledge:
        connected_at = self._connected_at.get(place.server_id, otherwise)
        return self._known.setdefault(place.server_id, {}).setdefault(
            place.conversation_id, _Knowledge(connected_at)
        )

    def _note_change(self, place: Place, message_ids: set[int]) -> None:
        known = self._known.get(place.server_id, {}).get(place.conversation_id)
        if known and known.filling and not known.filling.done():
            known.changed_meanwhile |= message_ids

    def _stored(self, message: discord.Message) -> Message:
        assert self._client.user
        return reading.stored_form(message, self._client.user)

    async def _fill(
        self, server: Server, place: Place, channel: Any, known: _Knowledge, question_id: int
    ) -> None:
        before_id = min(known.true_from, question_id)
        try:
            fetched = [m async for m in channel.history(limit=GAP_MESSAGES, before=discord.Object(before_id))]
            first_post = await self._first_post(place, channel)
        except DISCORD_FAILURES as error:
            log.warning("Could not fetch what was missed in channel %d: %s", channel.id, error)
            if not isinstance(error, discord.Forbidden):
                known.filling = None  # the next question tries again
            return
        said = [self._stored(m) for m in fetched if m.author != self._client.user and reading.is_speech(m)]
        said = [m for m in said + first_post if m.text and m.id not in known.changed_meanwhile]
        await self.record(server, place, *said)
        first_id = fetched[-1].id if len(fetched) == GAP_MESSAGES else 0
        stored = await self._store.history.ids_between(place, first_id, before_id)
        if gone := stored.difference(m.id for m in fetched):
            await self._store.erase.messages(place, gone)
        known.true_from = first_id

    async def _first_post(self, place: Place, thread: Any) -> list[Message]:
        """The message that a thread grew from. It has the thread's id."""
        if not place.in_thread or place.private_thread:
            return []
        parent = self._client.get_channel(place.channel_id)
        try:
            post = await (parent if isinstance(parent, discord.TextChannel) else thread).fetch_message(
                thread.id
            )
        except discord.NotFound:
            await self._store.erase.messages(place, [thread.id])
            return []
        stored = self._stored(post)
        # An answer of ours belongs to its asker, who can have it forgotten.
        if post.author == self._client.user:
            question, command = reading.replied_to(post), post.interaction_metadata
            asker = question.author if question else command and command.user
            return [stored._replace(author_id=asker.id)] if asker else []
        return [stored]

    async def _check(
        self, place: Place, channel: Any, hit: StoredMessage, known: _Knowledge
    ) -> StoredMessage | None:
        try:
            message = await channel.fetch_message(hit.id)
        except discord.NotFound:
            await self._store.erase.messages(place, [hit.id])
            return None
        text = self._stored(message).text  # empty without the Message Content intent
        if text and text != hit.text:
            await self._edited(place, message)
        known.checked.add(hit.id)
        return hit._replace(text=text or hit.text)
