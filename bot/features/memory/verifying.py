"""After each new connection, looks for facts whose questions were deleted meanwhile."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass

import discord

from bot.access.rules import Place
from bot.clock import id_days_ago
from bot.discord.outgoing.notices import Notices
from bot.features.memory.store import AskedIn, Memory
from bot.store.channel_history import ChannelHistory
from bot.store.servers import Servers
from bot.timer import TryLater

PLACES_AT_ONCE = 4


@dataclass
class FactVerifier:
    """A question checks whatever is left, so this only spares it the wait."""

    memory: Memory
    servers: Servers
    history: ChannelHistory
    notices: Notices

    async def on_guild_available(self, guild: discord.Guild) -> None:
        if not (server := self.servers.known.get(guild.id)) or not server.served:
            return
        by_place: dict[Place, list[AskedIn]] = defaultdict(list)
        for asked in await self.memory.questions_since(
            server.id, id_days_ago(server.settings.retention_days)
        ):
            by_place[asked.place].append(asked)

        async def verify_some() -> None:
            while by_place:
                _, questions = by_place.popitem()
                with suppress(TryLater):
                    async with self.notices.spare_call():
                        await self.history.doubted_turns(questions)

        await asyncio.gather(*(verify_some() for _ in range(PLACES_AT_ONCE)))
