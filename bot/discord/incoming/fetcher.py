"""Fetches messages from Discord, and makes the store match them."""

import asyncio
import logging
from collections.abc import Coroutine, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import discord

from bot.access.rules import Place
from bot.background import spawn
from bot.clock import id_at, now
from bot.discord.application import DISCORD_FAILURES
from bot.discord.incoming import reading
from bot.discord.incoming.arrivals import Arrivals
from bot.discord.incoming.hearing import Hearing, Knowledge
from bot.discord.members import UNKNOWN_CHANNEL
from bot.discord.places import bots_permissions, newest_id
from bot.store.channel_history import Arrival, kept_from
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
MAX_VERIFYING_AT_ONCE = 10  # channels, so that answers keep most of the bot's 50 calls a second
PATIENCE_S = 3
RECAP_PATIENCE_S = 12


class Fetcher:
    """A fetch that outlasts the patience of whoever asked for it goes on, for the next to ask."""

    def __init__(self, client: discord.Client, store: Store, hearing: Hearing, arrivals: Arrivals) -> None:
        self._client = client
        self._store = store
        self._hearing = hearing
        self._arrivals = arrivals
        self._changed_during_fetches: dict[object, set[int]] = {}
        self._verifying = asyncio.Semaphore(MAX_VERIFYING_AT_ONCE)

    def note_change(self, message_ids: set[int]) -> None:
        """Notes that messages have changed, as a fetch that is on its way may hold them as they were."""
        for changed in self._changed_during_fetches.values():
            changed |= message_ids

    def true_from(self, place: Place) -> int:
        return self._hearing.knowledge(place).true_from

    async def store_arrivals(self) -> None:
        """Writes the messages that wait, before a read. What cannot be written counts as missed."""
        await self._arrivals.write()

    async def catch_up(self, place: Place, question_id: int) -> int:
        await self.store_arrivals()
        known = self._hearing.knowledge(place)
        is_whole = known.was_empty and not place.in_thread
        if not is_whole and not known.catching_up and self._may_fetch(place):
            known.catching_up = spawn(self._catch_up(place, known, question_id))
        if known.catching_up and not known.catching_up.done():
            await asyncio.wait([known.catching_up], timeout=PATIENCE_S)
        return known.true_from

    async def doubted(self, place: Place, message_ids: Sequence[int]) -> set[int]:
        known = self._hearing.knowledge(place)
        if _unverified(place, known, message_ids) and self._may_fetch(place):
            await self._wait_for(place, self._verify(place, known, message_ids), PATIENCE_S)
        return set(_unverified(place, known, message_ids))

    def whole_part(self, place: Place, first_id: int, before_id: int) -> tuple[int, int] | None:
        """Returns the first part of a span in which the store is true and lacks nothing."""
        spans = self._hearing.knowledge(place).spans
        parts = ((max(first, first_id), min(before, before_id)) for first, before in spans)
        return next((part for part in parts if part[0] < part[1]), None)

    async def fetch(self, place: Place, first_id: int, before_id: int) -> None:
        """Fetches the oldest of what a span lacks, up to MAX_PAGES."""

        async def pages(known: Knowledge) -> None:
            for _ in range(MAX_PAGES):
                first, before = known.spans.next_gap(first_id)
                if first < before_id:
                    await self._page(place, known, first, min(before, before_id), oldest_first=True)

        if self._may_fetch(place):
            await self._wait_for(place, pages(self._hearing.knowledge(place)), RECAP_PATIENCE_S)

    async def fetch_one(self, place: Place, message_id: int) -> None:
        await self.store_arrivals()
        known = self._hearing.knowledge(place)
        if message_id not in known.spans and message_id != place.conversation_id and self._may_fetch(place):
            await self._wait_for(place, self._single(place, known, message_id), PATIENCE_S)

    async def fetch_title(self, place: Place) -> None:
        """Stores a thread's first post anew, since it holds the title."""
        known = self._hearing.knowledge(place)
        known.first_post_is_true = False
        if self._may_fetch(place):
            await self._attempt(place, self._first_post(place, known))

    def _may_fetch(self, place: Place) -> bool:
        """Says whether the bot may read back. If not, Discord lists nothing, as if all had been deleted."""
        if not place.channel_id:
            return True
        parent = self._client.get_channel(place.channel_id)
        return isinstance(parent, discord.abc.GuildChannel) and bots_permissions(parent).read_message_history

    async def _wait_for(self, place: Place, work: Coroutine[Any, Any, None], seconds: float) -> None:
        await asyncio.wait([spawn(self._attempt(place, work))], timeout=seconds)

    async def _attempt(self, place: Place, work: Coroutine[Any, Any, None]) -> bool:
        """Does the work, and logs a failure. Returns False if it is worth another try."""
        try:
            await work
        except (*DISCORD_FAILURES, StorageError) as error:
            log.warning("Could not verify the history of channel %d: %s", place.conversation_id, error)
            if getattr(error, "code", 0) == UNKNOWN_CHANNEL:
                await self._store.erase.channels(place.server_id, [place.conversation_id])
            return isinstance(error, discord.Forbidden | discord.NotFound)
        return True

    async def _catch_up(self, place: Place, known: Knowledge, question_id: int) -> None:
        if not await self._attempt(place, self._latest_pages(place, known, question_id)):
            known.catching_up = None

    async def _latest_pages(self, place: Place, known: Knowledge, question_id: int) -> None:
        """Fetches one page, and more while they verify messages that are stored."""
        if place.in_thread:
            await self._first_post(place, known)
        if not known.true_from:
            return
        # The question may be an old one, and the clock may be wrong.
        channel = self._client.get_channel(place.conversation_id)
        before_id = min(
            known.true_from, max(question_id, newest_id(channel) + 1 if channel else id_at(now()))
        )
        await self._page(place, known, 0, before_id)
        known.spans.add(before_id, END)  # the fetch has shown that the bot hears this place
        first_id = kept_from(self._store.servers.known[place.server_id], place)
        for _ in range(MAX_PAGES_FOR_A_PROMPT - 1):
            if await self._store.history.ids(place, first_id, known.true_from, 1):
                await self._page(place, known, 0, known.true_from)

    async def _verify(self, place: Place, known: Knowledge, message_ids: Sequence[int]) -> None:
        async with self._verifying:
            if place.conversation_id in _unverified(place, known, message_ids):
                await self._first_post(place, known)
            for _ in range(MAX_PAGES):
                if len(left := _unverified(place, known, message_ids)) > MAX_SINGLE_MESSAGES:
                    await self._page(place, known, min(left), max(left) + 1)
            left = _unverified(place, known, message_ids)[:MAX_SINGLE_MESSAGES]
            await asyncio.gather(*(self._single(place, known, message_id) for message_id in left))

    async def _page(
        self, place: Place, known: Knowledge, first_id: int, before_id: int, oldest_first: bool = False
    ) -> None:
        """Fetches one end of a span, in one call."""
        after, before = discord.Object(max(first_id - 1, 1)), discord.Object(before_id)
        with self._watching() as changed:
            listing = self._channel(place).history(
                limit=PAGE, after=after, before=before, oldest_first=oldest_first
            )
            fetched = [message async for message in listing]
            if len(fetched) == PAGE:
                last_id = fetched[-1].id
                first_id, before_id = (first_id, last_id + 1) if oldest_first else (last_id, before_id)
            await self._mend(place, first_id, before_id, fetched, changed)
        known.spans.add(first_id, before_id)

    async def _single(self, place: Place, known: Knowledge, message_id: int) -> None:
        with self._watching() as changed:
            fetched = await _fetch_one(self._channel(place), message_id)
            await self._mend(place, message_id, message_id + 1, [fetched] if fetched else [], changed)
        known.spans.add(message_id, message_id + 1)

    async def _first_post(self, place: Place, known: Knowledge) -> None:
        """Verifies a thread's first post, which has its id. Outside a forum, it is in the parent."""
        if not known.first_post_is_true and not place.private_thread:
            parent, post_id = self._client.get_channel(place.channel_id), place.conversation_id
            home = parent if isinstance(parent, discord.TextChannel) else self._channel(place)
            with self._watching() as changed:
                post = await _fetch_one(home, post_id)
                said = post and self._with_owner(await self._with_thread(post))
                if not said:
                    await self._store.erase.messages(place, [post_id])
                elif said.text and post_id not in changed:
                    for holder in {place, replace(place, conversation_id=home.id)}:
                        await self._store.history.edit(holder, post_id, said.text)
                    await self._add(place, [said], changed)
        known.first_post_is_true = True

    async def _mend(
        self, place: Place, first_id: int, before_id: int, fetched: list[discord.Message], changed: set[int]
    ) -> None:
        """Makes the store match `fetched`, which is all that Discord has in this span."""
        theirs = {m.id: m for m in fetched if m.author != self._client.user and reading.is_speech(m)}
        said = {key: self._stored(await self._with_thread(message)) for key, message in theirs.items()}
        stored = await self._store.history.posts_between(place, first_id, before_id)
        for message_id, text in stored:
            fresh = said.get(message_id)
            # Without the Message Content intent, most messages come with no text.
            is_known = fresh and (fresh.text or theirs[message_id].edited_at) and message_id not in changed
            if fresh and is_known and fresh.text != text:
                await self._store.history.edit(place, message_id, fresh.text)
        await self._add(place, [message for message in said.values() if message.text], changed)
        expected = {message_id for message_id, _ in stored} | {
            origin.question_id
            for origin in await self._store.origins(place.server_id, place.conversation_id)
            if first_id <= origin.question_id < before_id and not origin.slash
        }
        gone = sorted(expected.difference(m.id for m in fetched))
        for start in range(0, len(gone), BATCH):
            await self._store.erase.messages(place, gone[start : start + BATCH])

    async def _add(self, place: Place, messages: list[Message], changed: set[int]) -> None:
        """Stores messages under their category, whose switch and marks count though a place may omit it."""
        if isinstance(parent := self._client.get_channel(place.channel_id), discord.abc.GuildChannel):
            place = replace(place, category_id=parent.category_id or 0)
            server = self._store.servers.known[place.server_id]
            await self._store.history.add(Arrival(server, place, m) for m in messages if m.id not in changed)

    @contextmanager
    def _watching(self) -> Iterator[set[int]]:
        key = object()
        try:
            yield self._changed_during_fetches.setdefault(key, set())
        finally:
            del self._changed_during_fetches[key]

    def _channel(self, place: Place) -> discord.PartialMessageable:
        server_id = place.server_id if place.channel_id else None
        return self._client.get_partial_messageable(place.conversation_id, guild_id=server_id)

    async def _with_thread(self, message: discord.Message) -> discord.Message:
        """Gives a forum's first post its thread, and so its title. An archived thread is not cached."""
        if message.id == message.channel.id:
            thread = self._client.get_channel(message.id) or await self._client.fetch_channel(message.id)
            if isinstance(thread, discord.Thread):
                message.channel = thread
        return message

    def _stored(self, message: discord.Message) -> Message:
        assert self._client.user
        return reading.stored_form(message, self._client.user)

    def _with_owner(self, post: discord.Message) -> Message | None:
        """Returns a post to store. An answer of ours belongs to its asker, who can have it forgotten."""
        if post.author != self._client.user:
            return self._stored(post)
        question, command = reading.replied_to(post), post.interaction_metadata
        asker = question.author if question else command and command.user
        return self._stored(post)._replace(author_id=asker.id) if asker else None


def _unverified(place: Place, known: Knowledge, message_ids: Sequence[int]) -> list[int]:
    def is_true(message_id: int) -> bool:
        if message_id == place.conversation_id:
            return known.first_post_is_true
        return known.was_empty or message_id in known.spans

    return [message_id for message_id in message_ids if not is_true(message_id)]


async def _fetch_one(channel: discord.abc.Messageable, message_id: int) -> discord.Message | None:
    try:
        return await channel.fetch_message(message_id)
    except discord.NotFound as error:
        if error.code == UNKNOWN_CHANNEL:
            raise
        return None
