"""What Discord says of a token: whose application it is, and which switches are on."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

import aiohttp
import discord

from bot.errors import MISUSED, OperatorError
from tools.proxy import proxy_for

# Whatever a REST call may raise.
DISCORD_FAILURES = (discord.HTTPException, aiohttp.ClientError, OSError)

PORTAL = "https://discord.com/developers/applications"
PATIENCE_S = 30
PERMISSIONS = discord.Permissions(
    view_channel=True,
    send_messages=True,
    send_messages_in_threads=True,
    read_message_history=True,
    attach_files=True,
    create_public_threads=True,
    create_private_threads=True,
)


def is_transient(failure: BaseException) -> bool:
    """Whether the same call may work later."""
    return not isinstance(failure, discord.HTTPException) or failure.status >= 500 or failure.status == 429


def discord_proxy() -> str | None:
    """Returns the proxy for Discord, since discord.py ignores HTTPS_PROXY and NO_PROXY."""
    return proxy_for(discord.http.Route.BASE)


class BadToken(OperatorError):
    """Discord refused the token, so another try would not help."""

    status = MISUSED


@dataclass(frozen=True)
class Application:
    """The bot, as Discord's developer portal describes it."""

    id: int
    name: str
    owner_id: int
    public: bool
    reads_messages: bool  # the Message Content intent is switched on
    has_endpoint_url: bool  # then no command or click reaches the bot
    needs_code_grant: bool = False  # then the invite link does not add the bot

    @classmethod
    def of(cls, info: discord.AppInfo) -> "Application":
        return cls(
            info.id,
            info.name,
            (info.team and info.team.owner_id) or info.owner.id,
            info.bot_public,
            info.flags.gateway_message_content or info.flags.gateway_message_content_limited,
            bool(info.interactions_endpoint_url),
            info.bot_require_code_grant,
        )

    @property
    def invite_url(self) -> str:
        return discord.utils.oauth_url(self.id, permissions=PERMISSIONS)

    def serves(self, guild: "discord.Guild | Joined", listed: tuple[int, ...], vouched: bool) -> bool:
        """Says whether to serve it, given SERVER_IDS and whether the owner has vouched for it."""
        if listed:
            return guild.id in listed
        return vouched or not self.public or guild.owner_id == self.owner_id


@dataclass(frozen=True)
class Joined:
    """A server that the bot is in."""

    id: int
    name: str
    owner_id: int | None
    lacks: tuple[str, ...]  # those of PERMISSIONS that its roles do not give it, by Discord's names


async def inspect_token(token: str) -> Application:
    async with _logged_in(token) as client:
        assert client.application
        return Application.of(client.application)


async def joined_servers(token: str) -> list[Joined]:
    """Lists the bot's servers over REST alone, so that a running bot is not disturbed."""
    async with _logged_in(token) as client:
        listed = [guild async for guild in client.fetch_guilds(limit=None, with_counts=False)]
        # Discord's list need not say who owns each.
        whole = [guild if guild.owner_id else await client.fetch_guild(guild.id) for guild in listed]
        # discord.py drops the bot's permissions from that list.
        granted = {int(one["id"]): dict(one).get("permissions") for one in await client.http.get_guilds(200)}
        return [Joined(one.id, one.name, one.owner_id, _lacking(granted.get(one.id))) for one in whole]


def _lacking(bits: object) -> tuple[str, ...]:
    if bits is None or (granted := discord.Permissions(int(str(bits)))).administrator:
        return ()
    names = (name.replace("read_messages", "view_channel") for name, lacks in PERMISSIONS & ~granted if lacks)
    return tuple(name.replace("_", " ").title() for name in names)


@asynccontextmanager
async def _logged_in(token: str) -> AsyncIterator[discord.Client]:
    """Opens a client of its own, as intents must be known before the real one is made."""
    discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
    try:
        async with discord.Client(intents=discord.Intents(guilds=True), proxy=discord_proxy()) as client:
            async with asyncio.timeout(PATIENCE_S):
                await client.login(token)
            yield client
    except discord.LoginFailure:
        raise BadToken(
            f"DISCORD_TOKEN: Discord refused it. Get a new one under Bot > Reset Token at {PORTAL}, "
            "and give it to `deskhand setup`."
        ) from None
    except DISCORD_FAILURES as error:
        # An HTTP error's text can be a proxy's whole page.
        cause = f"status {error.status}" if isinstance(error, discord.HTTPException) else str(error)
        raise OperatorError(
            f"Cannot reach Discord ({cause or 'no answer in time'}). Check the network and try again."
        ) from None
