"""Compares stored turns with Discord before they are used, as the bot may have missed a change."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Sequence

import discord

from bot.access.labelled import Labelled
from bot.access.rules import Place
from bot.discord.incoming.fetcher import Fetcher
from bot.store.history import Origin, StoredMessage
from bot.store.servers import Server
from bot.store.store import Store

PLACES_AT_ONCE = 4  # after a new connection


class Verifier:
    """Verifies stored turns. It may fetch from Discord, and erase whatever turns out to be deleted there."""

    def __init__(self, store: Store, fetcher: Fetcher) -> None:
        self._store = store
        self.fetcher = fetcher

    async def verified_messages(
        self, server: Server, place: Place, message_ids: Sequence[int]
    ) -> tuple[Labelled[list[StoredMessage]], set[int]]:
        """Returns those that still stand, as they now read; and the ids that could not be verified."""
        origins = await self._store.history.origins(place, message_ids)
        doubted = await self._verify_at(place, origins)
        standing = {one.question_id for one in origins} - doubted
        return await self._store.history.listed(server, place, standing), doubted

    async def verify(self, origins: Iterable[Origin]) -> set[int]:
        """Returns the ids of the questions that could not be verified."""
        by_place = _by_place(origins)
        return set().union(*await asyncio.gather(*map(self._verify_at, by_place, by_place.values())))

    async def on_guild_available(self, guild: discord.Guild) -> None:
        """Verifies what people keep for themselves ahead of its use, so that no question waits for that."""
        server = self._store.servers.known.get(guild.id)
        if not server or not server.served:
            return
        by_place = _by_place(await self._store.origins(server.id))

        async def verify_some() -> None:
            while by_place:
                await self._verify_at(*by_place.popitem())

        await asyncio.gather(*(verify_some() for _ in range(PLACES_AT_ONCE)))

    async def _verify_at(self, place: Place, origins: Sequence[Origin]) -> set[int]:
        """Returns the doubted turns. Each stands on its question's lines, if any, and its whole reply."""
        rank = {one.question_id: position for position, one in enumerate(origins)}
        posts = [(one.question_id, one.question_id) for one in origins if not one.slash]
        posts += await self._store.replies.messages_of(list(rank))
        posts.sort(key=lambda post_and_question: rank[post_and_question[1]])
        doubted = await self.fetcher.doubted(place, list(dict.fromkeys(post for post, _ in posts)))
        return {question_id for post, question_id in posts if post in doubted}


def _by_place(origins: Iterable[Origin]) -> dict[Place, list[Origin]]:
    by_place = defaultdict(list)
    for origin in origins:
        if origin.place.conversation_id:  # the terminal has none, and nor has a deleted channel
            by_place[origin.place].append(origin)
    return by_place
