"""Which servers the bot works for. Anyone can invite a public application, and would be an admin there."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

import aiohttp
import discord

from bot.clock import note_discord_time, time_of
from bot.discord.application import Application
from bot.discord.places import User, fetch_member, newest_id
from bot.locales import Refused, say
from bot.store.servers import Server, Standing
from bot.store.store import Store

log = logging.getLogger(__name__)

APPLICATION_TRUSTED_S = 10
MAX_SERVERS_ASKED = 10  # whether the writer of a DM is a member
MAX_IDS_SHOWN = 20


@dataclass
class Serving:
    client: discord.Client
    store: Store
    application: Application
    listed: tuple[int, ...]  # SERVER_IDS
    with_plugins: tuple[int, ...]  # PLUGIN_SERVER_IDS

    def __post_init__(self) -> None:
        self._read_at = time.monotonic()  # of the application
        self._home_id = 0
        self._asked_for_id = False
        if trace := self.client.http.http_trace:
            trace.on_request_end.append(_note_date)

    @property
    def served_count(self) -> int:
        return sum(server.served for server in self.store.servers.known.values())

    @property
    def owner_id(self) -> int:
        return self.application.owner_id

    async def save_listed(self) -> None:
        """Stores the servers of SERVER_IDS, and makes the first of them the home."""
        for server_id in self.listed:
            if server_id not in self.store.servers.known:
                await self.store.servers.save(server_id, Standing(served=True))
        if self.listed:
            await self.store.make_home(self.listed[0])

    async def on_ready(self) -> None:
        client, served = self.client, self.served_count
        log.info("Ready as %s; servers joined: %d, served: %d", client.user, len(client.guilds), served)
        await self._find_home()

    async def on_message(self, message: discord.Message) -> None:
        note_discord_time(time_of(message.id))

    async def on_guild_available(self, guild: discord.Guild) -> None:
        note_discord_time(time_of(max([guild.id, *map(newest_id, guild.channels)])))
        if not await self.server(guild):
            log.warning("Server %d is not served. To serve it, list it in SERVER_IDS", guild.id)
        await self._find_home()

    async def on_guild_join(self, guild: discord.Guild) -> None:
        known = self.store.servers.known.get(guild.id)
        greeted = bool(known and known.served and known.standing.application_id)
        if (server := await self.server(guild)) and not greeted:
            for channel in (guild.system_channel, *guild.text_channels):
                if channel and channel.permissions_for(guild.me).send_messages:
                    await channel.send(say(server.settings.language, "hello.welcome"), suppress_embeds=True)
                    return

    async def on_guild_remove(self, guild: discord.Guild) -> None:
        await self.store.leave_server(guild.id)

    async def tidy(self) -> None:
        """Erases what has expired, and the servers that removed the bot while it was away."""
        for server in list(self.store.servers.known.values()):
            is_ours = server.standing.application_id == self.application.id  # not another token's bot's
            if is_ours and not self.client.get_guild(server.id):
                await self.store.leave_server(server.id)
        await self.store.expire()

    async def server(self, guild: discord.Guild, user: User | None = None) -> Server | None:
        """Gives the stored server, or None if it is not served. `user` is whoever uses the bot there now."""
        known = self.store.servers.known.get(guild.id)
        if guild.unavailable:  # nothing is known of it but its id
            return known if known and known.served else None
        if not (known and known.served) and not self.listed:
            await self._see_if_still_private()
        vouched = self._is_vouched(guild) or (
            isinstance(user, discord.Member)
            and user.id == self.owner_id
            and user.guild_permissions.manage_guild
        )
        served = self.application.serves(guild, self.listed, vouched)
        standing = Standing(guild.name, served, vouched, self.application.id)
        is_news = known.standing != standing if known else served
        if is_news:
            known = await self.store.servers.save(guild.id, standing)
            await self._find_home()
        return known if served else None

    async def home_of(self, user: User) -> tuple[Server, discord.Member] | None:
        """Finds the server whose rules hold for someone's DMs, with their roles there as they are now.

        Raises Refused if there are too many servers to ask each whether they are a member.
        """
        servers = self.store.servers
        last = self.client.get_guild(await servers.last_used_by(user.id))
        if last and (home := await self._membership(last, user)):
            return home
        guilds = [guild for guild in self.client.guilds if guild is not last and await self.server(guild)]
        if too_many := len(guilds) > MAX_SERVERS_ASKED:
            seen = await servers.where_seen(user.id)
            guilds = [guild for guild in guilds if guild.id in seen or guild.owner_id == user.id]
        for guild in guilds[:MAX_SERVERS_ASKED]:
            if home := await self._membership(guild, user):
                await servers.note_use(user.id, guild.id)
                return home
        if too_many:
            raise Refused("refused.which_server")
        return None

    async def _membership(self, guild: discord.Guild, user: User) -> tuple[Server, discord.Member] | None:
        if (server := await self.server(guild)) and (member := await fetch_member(guild, user.id)):
            return server, member
        return None

    async def _find_home(self) -> None:
        """Gives plugins and the terminal's data to the only candidate, or asks the operator to pick one."""
        client = self.client
        heard_of_all = client.is_ready() or (client.shard_count or 1) == 1
        if self.listed or not heard_of_all or any(guild.unavailable for guild in client.guilds):
            return
        served = [g.id for g in client.guilds if self.application.serves(g, (), self._is_vouched(g))]
        named = [server_id for server_id in self.with_plugins if server_id in served]
        if len(candidates := named or served) == 1:
            if self._home_id != candidates[0]:
                self._home_id = candidates[0]
                await self.store.make_home(self._home_id)
        elif served and not (self.store.servers.first_served_id or self.with_plugins or self._asked_for_id):
            self._asked_for_id = True
            log.warning("%s", which_gets_plugins(served))

    def _is_vouched(self, guild: discord.Guild) -> bool:
        known = self.store.servers.known.get(guild.id)
        return bool(known and known.standing.vouched)

    async def _see_if_still_private(self) -> None:
        """Reads a private application's settings again, as its owner may have made it public."""
        if not self.application.public and time.monotonic() - self._read_at > APPLICATION_TRUSTED_S:
            self.application = Application.of(await self.client.application_info())
            self._read_at = time.monotonic()


def which_gets_plugins(served_ids: Sequence[int]) -> str:
    return (
        f"{len(served_ids)} servers are served, so none gets the plugins, the MCP tools or what was imported "
        "in the terminal. Set PLUGIN_SERVER_IDS (or SERVER_IDS) to the id of the one that should: "
        + ", ".join(map(str, served_ids[:MAX_IDS_SHOWN]))
    )


async def _note_date(_: object, __: object, request: aiohttp.TraceRequestEndParams) -> None:
    with suppress(ValueError):
        note_discord_time(parsedate_to_datetime(request.response.headers.get("Date", "")).timestamp())
