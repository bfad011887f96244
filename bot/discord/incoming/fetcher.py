"""Fetches the messages of one place from Discord, and makes the store match them."""

import asyncio
import logging
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, replace

import discord

from bot.access.rules import Place
from bot.clock import id_at, now
from bot.discord.application import DISCORD_FAILURES
from bot.discord.incoming import reading
from bot.discord.incoming.hearing import Hearing
from bot.discord.members import UNKNOWN_CHANNEL
from bot.discord.places import bots_permissions, newest_id
from bot.store.channel_history import THREAD_TITLE, Arrival, kept_from
from bot.store.connection import StorageError
from bot.store.history import Message
from bot.store.records import BATCH
from bot.store.spans import END
from bot.store.store import Store

log = logging.getLogger(__name__)

PAGE = 100  # messages in one call
# Discord allows five calls of each kind in a channel in five seconds, and the fifth waits for the rest.
MAX_PAGES_FOR_A_PROMPT = 4
MAX_PAGES = 3
MAX_SINGLE_MESSAGES = 4


@dataclass
class Fetcher:
    """Makes one fetch. It notes what it verifies in `known`, which a gap during the fetch makes void."""

    client: discord.Client
    store: Store
    hearing: Hearing
    place: Place

    def __post_init__(self) -> None:
        self.known = self.hearing.knowledge(self.place)

    @property
    def is_allowed(self) -> bool:
        """Whether the bot may read back. If not, Discord lists nothing, as if all had been deleted."""
        parent = self._parent
        return bots_permissions(parent).read_message_history if parent else not self.place.channel_id

    def unverified(self, message_ids: Sequence[int]) -> list[int]:
        def is_true(message_id: int) -> bool:
            if message_id == self.place.conversation_id:
                return self.known.first_post_is_true
            return self.known.was_empty or message_id in self.known.spans

        return [message_id for message_id in message_ids if not is_true(message_id)]

    async def attempt(self, fetch: Awaitable[None]) -> bool:
        """Runs one of the fetches below, and logs a failure. Returns False if it is worth another try."""
        try:
            await fetch
        except (*DISCORD_FAILURES, StorageError) as error:
            log.warning("Could not verify the history of channel %d: %s", self.place.conversation_id, error)
            if getattr(error, "code", 0) == UNKNOWN_CHANNEL:
                await self.store.erase.channels(self.place.server_id, [self.place.conversation_id])
            return isinstance(error, discord.Forbidden | discord.NotFound)
        return True

    async def latest_pages(self, question_id: int) -> None:
        """Fetches the newest page, and older ones for as long as they verify stored messages."""
        place, known = self.place, self.known
        if place.in_thread:
            await self.first_post()
        if not known.true_from:
            return
        # The question may be an old one, and the clock may be wrong.
        channel = self.client.get_channel(place.conversation_id)
        after_newest = newest_id(channel) + 1 if channel else id_at(now())
        before_id = min(known.true_from, max(question_id, after_newest))
        await self._page(0, before_id)
        known.spans.add(before_id, END)  # the fetch has shown that the bot hears this place
        first_id = kept_from(self.store.servers.known[place.server_id], place)
        for _ in range(MAX_PAGES_FOR_A_PROMPT - 1):
            if await self.store.history.ids(place, first_id, known.true_from, 1):
                await self._page(0, known.true_from)

    async def oldest_pages(self, first_id: int, before_id: int) -> None:
        """Fetches the oldest of what a span lacks."""
        for _ in range(MAX_PAGES):
            first, before = self.known.spans.next_gap(first_id)
            if first < before_id:
                await self._page(first, min(before, before_id), oldest_first=True)

    async def listed(self, message_ids: Sequence[int]) -> None:
        """Fetches the unverified among these messages: in pages while they are many, then one by one."""
        if self.place.conversation_id in message_ids:
            await self.first_post()
        for _ in range(MAX_PAGES):
            if len(left := self.unverified(message_ids)) > MAX_SINGLE_MESSAGES:
                await self._page(min(left), max(left) + 1)
        await asyncio.gather(*map(self.single, self.unverified(message_ids)[:MAX_SINGLE_MESSAGES]))

    async def single(self, message_id: int) -> None:
        with self.hearing.watching() as changed:
            fetched = await _fetch_one(self._channel, message_id)
            await self._mend(message_id, message_id + 1, [fetched] if fetched else [], changed)
        self.known.spans.add(message_id, message_id + 1)

    async def first_post(self) -> None:
        """Verifies a thread's first post, which has its id. Outside a forum, it is in the parent."""
        place, post_id = self.place, self.place.conversation_id
        if self.known.first_post_is_true:
            return
        if place.private_thread:
            await self._private_title()
        else:
            home = self._parent if isinstance(self._parent, discord.TextChannel) else self._channel
            with self.hearing.watching() as changed:
                post = await _fetch_one(home, post_id)
                said = post and await self._with_owner(post)
                if not said:
                    await self.store.erase.messages(place, [post_id])
                elif said.text and post_id not in changed:
                    for holder in {place, replace(place, conversation_id=home.id)}:
                        await self.store.history.edit(holder, post_id, said.text)
                    await self._add([said], changed)
        self.known.first_post_is_true = True

    @property
    def _parent(self) -> discord.abc.GuildChannel | None:
        """The channel whose permissions hold here. A DM has none."""
        parent = self.client.get_channel(self.place.channel_id) if self.place.channel_id else None
        return parent if isinstance(parent, discord.abc.GuildChannel) else None

    @property
    def _channel(self) -> discord.PartialMessageable:
        server_id = self.place.server_id if self.place.channel_id else None
        return self.client.get_partial_messageable(self.place.conversation_id, guild_id=server_id)

    async def _private_title(self) -> None:
        """Stores a private thread's title as its first post, under its lock. Discord has no such message."""
        thread_id, me = self.place.conversation_id, self.client.user
        thread = self.client.get_channel(thread_id) or await self.client.fetch_channel(thread_id)
        if me and isinstance(thread, discord.Thread) and thread.is_private() and thread.owner_id != me.id:
            await self._add([Message(thread_id, thread.owner_id, THREAD_TITLE, f"# {thread.name}")], set())

    async def _page(self, first_id: int, before_id: int, oldest_first: bool = False) -> None:
        """Fetches one end of a span, in one call."""
        after, before = discord.Object(max(first_id - 1, 1)), discord.Object(before_id)
        with self.hearing.watching() as changed:
            listing = self._channel.history(limit=PAGE, after=after, before=before, oldest_first=oldest_first)
            fetched = [message async for message in listing]
            if len(fetched) == PAGE:
                last_id = fetched[-1].id
                first_id, before_id = (first_id, last_id + 1) if oldest_first else (last_id, before_id)
            await self._mend(first_id, before_id, fetched, changed)
        self.known.spans.add(first_id, before_id)

    async def _mend(
        self, first_id: int, before_id: int, fetched: list[discord.Message], changed: set[int]
    ) -> None:
        """Makes the store match `fetched`, which is all that Discord has in this span."""
        place = self.place
        theirs = {m.id: m for m in fetched if m.author != self.client.user and reading.is_speech(m)}
        said = {key: await self._stored_form(message) for key, message in theirs.items()}
        stored = await self.store.history.posts_between(place, first_id, before_id)
        for message_id, text in stored:
            fresh = said.get(message_id)
            # Without the Message Content intent, most messages come with no text.
            is_known = fresh and (fresh.text or theirs[message_id].edited_at) and message_id not in changed
            if fresh and is_known and fresh.text != text:
                await self.store.history.edit(place, message_id, fresh.text)
        await self._add([message for message in said.values() if message.text], changed)
        expected = {message_id for message_id, _ in stored} | {
            origin.question_id
            for origin in await self.store.origins(place.server_id, place.conversation_id)
            if first_id <= origin.question_id < before_id and not origin.slash
        }
        gone = sorted(expected.difference(m.id for m in fetched))
        for start in range(0, len(gone), BATCH):
            await self.store.erase.messages(place, gone[start : start + BATCH])

    async def _add(self, messages: list[Message], changed: set[int]) -> None:
        """Stores messages under their category, whose switch and marks count though a place may omit it."""
        if parent := self._parent:
            place = replace(self.place, category_id=parent.category_id or 0)
            server = self.store.servers.known[place.server_id]
            await self.store.history.add(Arrival(server, place, m) for m in messages if m.id not in changed)

    async def _stored_form(self, message: discord.Message) -> Message:
        """Returns a message to store. A forum's first post needs its thread, which may not be cached."""
        if message.id == message.channel.id:
            thread = self.client.get_channel(message.id) or await self.client.fetch_channel(message.id)
            if isinstance(thread, discord.Thread):
                message.channel = thread
        assert self.client.user
        return reading.stored_form(message, self.client.user)

    async def _with_owner(self, post: discord.Message) -> Message | None:
        """Returns a post to store. An answer of ours belongs to its asker, who can have it forgotten."""
        said = await self._stored_form(post)
        if post.author != self.client.user:
            return said
        question, command = reading.replied_to(post), post.interaction_metadata
        asker = question.author if question else command and command.user
        return said._replace(author_id=asker.id) if asker else None


async def _fetch_one(channel: discord.abc.Messageable, message_id: int) -> discord.Message | None:
    try:
        return await channel.fetch_message(message_id)
    except discord.NotFound as error:
        if error.code == UNKNOWN_CHANNEL:
            raise
        return None
