"""Which servers the bot works for. Anyone can invite a public application, and would be an admin there."""

import logging
import time

import discord

from bot.discord.application import Application
from bot.discord.places import User, fetch_member
from bot.locales import say
from bot.store.servers import Server, Standing
from bot.store.store import Store

log = logging.getLogger(__name__)

APPLICATION_TRUSTED_S = 10


class Serving:
    def __init__(
        self, client: discord.Client, store: Store, application: Application, listed: tuple[int, ...]
    ) -> None:
        self._client = client
        self._store = store
        self._application = application
        self._read_at = time.monotonic()
        self._listed = listed

    @property
    def serves_several(self) -> bool:
        """Then an answer by DM names the server that it is filed under."""
        return sum(server.served for server in self._store.servers.known.values()) > 1

    async def save_listed(self) -> None:
        for server_id in self._listed:  # in this order, as the first gets the plugins
            if server_id not in self._store.servers.known:
                await self._store.save_server(server_id, Standing(served=True))

    async def on_ready(self) -> None:
        client, served = self._client, sum(server.served for server in self._store.servers.known.values())
        log.info("Ready as %s; servers joined: %d, served: %d", client.user, len(client.guilds), served)

    async def on_guild_available(self, guild: discord.Guild) -> None:
        if not await self.server(guild):
            log.warning("Server %d is not served. To serve it, list it in SERVER_IDS", guild.id)

    async def on_guild_join(self, guild: discord.Guild) -> None:
        known = self._store.servers.known.get(guild.id)
        greeted = bool(known and known.served and known.standing.application_id)
        if (server := await self.server(guild)) and not greeted:
            channels = filter(None, [guild.system_channel, *guild.text_channels])
            if channel := next((c for c in channels if c.permissions_for(guild.me).send_messages), None):
                await channel.send(say(server.settings.language, "hello.welcome"), suppress_embeds=True)

    async def on_guild_remove(self, guild: discord.Guild) -> None:
        await self._store.leave_server(guild.id)

    async def tidy(self) -> None:
        for server_id in self._left_meanwhile():
            await self._store.leave_server(server_id)
        await self._store.expire()

    async def server(self, guild: discord.Guild, user: User | None = None) -> Server | None:
        """None for a stranger's server. `user` is whoever is using the bot there right now."""
        known = self._store.servers.known.get(guild.id)
        if guild.unavailable:  # nothing is known of it but its id
            return known if known and known.served else None
        if not (known and known.served) and not self._listed:
            await self._see_if_still_private()
        owner_id = self._application.owner_id
        vouched = bool(known and known.standing.vouched) or (
            isinstance(user, discord.Member) and user.id == owner_id and user.guild_permissions.manage_guild
        )
        served = self._application.serves(guild, self._listed, vouched)
        standing = Standing(guild.name, served, vouched, self._application.id)
        if known.standing != standing if known else served:
            known = await self._store.save_server(guild.id, standing)
        return known if served else None

    async def home_of(self, user: User) -> tuple[Server, discord.Member] | None:
        """The server whose rules hold for someone's DMs, with their roles there as they are now."""
        last_id = await self._store.servers.last_used_by(user.id)
        for guild in sorted(self._client.guilds, key=lambda guild: guild.id != last_id):
            if (server := await self.server(guild)) and (member := await fetch_member(guild, user.id)):
                return server, member
        return None

    def _left_meanwhile(self) -> list[int]:
        """Servers that removed the bot while it was away. Those of another token's bot are left alone."""
        return [
            server.id
            for server in self._store.servers.known.values()
            if server.standing.application_id == self._application.id
            and not self._client.get_guild(server.id)
        ]

    async def _see_if_still_private(self) -> None:
        if not self._application.public and time.monotonic() - self._read_at > APPLICATION_TRUSTED_S:
            self._application = Application.of(await self._client.application_info())
            self._read_at = time.monotonic()
