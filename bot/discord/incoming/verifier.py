"""Compares stored history with Discord before it is used, as the bot may have missed a change."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import discord

from bot.access.labelled import Labelled
from bot.access.rules import Place
from bot.background import spawn
from bot.discord.incoming.fetcher import Fetcher
from bot.discord.incoming.hearing import Hearing
from bot.discord.incoming.recorder import Recorder
from bot.discord.places import place_of
from bot.store.history import Origin, StoredMessage
from bot.store.servers import Server
from bot.store.store import Store

PLACES_AT_ONCE = 4  # after a new connection
MAX_VERIFYING_AT_ONCE = 10  # channels, so that answers keep most of the bot's 50 calls a second
PATIENCE_S = 3
RECAP_PATIENCE_S = 12


@dataclass
class Verifier:
    """Decides what to fetch. A fetch that outlasts the patience of whoever asked goes on, for the next."""

    client: discord.Client
    store: Store
    hearing: Hearing
    recorder: Recorder

    def __post_init__(self) -> None:
        self._verifying = asyncio.Semaphore(MAX_VERIFYING_AT_ONCE)

    def true_from(self, place: Place) -> int:
        """Returns the id from which the store holds every message as it reads on Discord."""
        return self.hearing.knowledge(place).true_from

    def whole_part(self, place: Place, first_id: int, before_id: int) -> tuple[int, int] | None:
        """Returns the first part of a span in which the store is true and lacks nothing."""
        spans = self.hearing.knowledge(place).spans
        parts = ((max(first, first_id), min(before, before_id)) for first, before in spans)
        return next((part for part in parts if part[0] < part[1]), None)

    async def catch_up(self, place: Place, question_id: int) -> int:
        """Fetches the newest messages, once after each gap. Returns the id from which the store is true."""

        async def fetch() -> None:
            if not await fetcher.attempt(fetcher.latest_pages(question_id)):
                known.catching_up = None

        await self.recorder.write()
        fetcher = self._fetcher(place)
        known = fetcher.known
        is_whole = known.was_empty and not place.in_thread
        if not is_whole and not known.catching_up and fetcher.is_allowed:
            known.catching_up = spawn(fetch())
        if known.catching_up and not known.catching_up.done():
            await asyncio.wait([known.catching_up], timeout=PATIENCE_S)
        return known.true_from

    async def fetch(self, place: Place, first_id: int, before_id: int) -> None:
        """Fetches the oldest few pages of what a span lacks."""
        if (fetcher := self._fetcher(place)).is_allowed:
            fetch = fetcher.oldest_pages(first_id, before_id)
            await asyncio.wait([spawn(fetcher.attempt(fetch))], timeout=RECAP_PATIENCE_S)

    async def fetch_one(self, place: Place, message_id: int) -> None:
        await self.recorder.write()
        fetcher = self._fetcher(place)
        if (
            message_id not in fetcher.known.spans
            and message_id != place.conversation_id
            and fetcher.is_allowed
        ):
            await asyncio.wait([spawn(fetcher.attempt(fetcher.single(message_id)))], timeout=PATIENCE_S)

    async def verified_messages(
        self, server: Server, place: Place, message_ids: Sequence[int]
    ) -> tuple[Labelled[list[StoredMessage]], set[int]]:
        """Returns the messages that still stand, as they now read, and the ids that it could not verify."""
        origins = await self.store.history.origins(place, message_ids)
        doubted = await self._verify_at(place, origins)
        standing = {one.question_id for one in origins} - doubted
        return await self.store.history.listed(server, place, standing), doubted

    async def verify(self, origins: Iterable[Origin]) -> set[int]:
        """Erases the turns that are deleted on Discord. Returns the questions that could not be verified."""
        by_place = _by_place(origins)
        return set().union(*await asyncio.gather(*map(self._verify_at, by_place, by_place.values())))

    async def on_guild_available(self, guild: discord.Guild) -> None:
        """Verifies what people keep for themselves ahead of its use, so that no question waits for that."""
        server = self.store.servers.known.get(guild.id)
        if not server or not server.served:
            return
        by_place = _by_place(await self.store.origins(server.id))

        async def verify_some() -> None:
            while by_place:
                await self._verify_at(*by_place.popitem())

        await asyncio.gather(*(verify_some() for _ in range(PLACES_AT_ONCE)))

    async def on_thread_create(self, thread: discord.Thread) -> None:
        if thread.is_private():  # a public one's title comes with a message
            await self._store_title(thread)

    on_thread_join = on_thread_create

    async def on_thread_update(self, old: discord.Thread, new: discord.Thread) -> None:
        if old.name != new.name:
            await self._store_title(new)

    async def _store_title(self, thread: discord.Thread) -> None:
        """Stores a thread's first post anew, since it holds the title."""
        server = self.store.servers.known.get(thread.guild.id)
        if server and server.served and thread.parent:
            fetcher = self._fetcher(place_of(thread, thread.parent))
            fetcher.known.first_post_is_true = False
            if fetcher.is_allowed:
                await fetcher.attempt(fetcher.first_post())

    async def _verify_at(self, place: Place, origins: Sequence[Origin]) -> set[int]:
        """Returns the doubted turns. Each stands on its question's lines, if any, and its whole reply."""

        async def fetch() -> None:
            async with self._verifying:
                await fetcher.attempt(fetcher.listed(post_ids))

        rank = {one.question_id: position for position, one in enumerate(origins)}
        posts = [(one.question_id, one.question_id) for one in origins if not one.slash]
        posts += await self.store.replies.messages_of(list(rank))
        posts.sort(key=lambda post_and_question: rank[post_and_question[1]])
        post_ids = list(dict.fromkeys(post_id for post_id, _ in posts))
        fetcher = self._fetcher(place)
        if fetcher.unverified(post_ids) and fetcher.is_allowed:
            await asyncio.wait([spawn(fetch())], timeout=PATIENCE_S)
        doubted = set(fetcher.unverified(post_ids))
        return {question_id for post_id, question_id in posts if post_id in doubted}

    def _fetcher(self, place: Place) -> Fetcher:
        return Fetcher(self.client, self.store, self.hearing, place)


def _by_place(origins: Iterable[Origin]) -> dict[Place, list[Origin]]:
    by_place = defaultdict(list)
    for origin in origins:
        if origin.place.conversation_id:  # the terminal has none, and nor has a deleted channel
            by_place[origin.place].append(origin)
    return by_place
