"""Discord's members, as the viewers that labels are checked against."""

from contextlib import suppress
from dataclasses import dataclass

import discord

from bot.access.channels import ChannelRights, Channels
from bot.access.rules import Person, Place
from bot.access.viewer import Viewer
from bot.agent.toolbox import Toolbox
from bot.discord.application import DISCORD_FAILURES
from bot.discord.places import bits_to_view, cached_parent, fetch_member, is_hidden, person_of, place_of
from bot.store.servers import Server

UNKNOWN_CHANNEL = 10003


@dataclass
class ServerChannels(Channels):
    """One server's channels. It looks the server up each time, as a new connection replaces the cache."""

    client: discord.Client
    server_id: int

    def rights(self, channel_id: int) -> ChannelRights | None:
        guild = self.client.get_guild(self.server_id)
        channel = guild and guild.get_channel(channel_id)
        if not guild or not channel or is_hidden(channel):
            return None
        # The public properties build an object for each entry, and sort them.
        roles = {role_id: role._permissions for role_id, role in guild._roles.items()}
        overwrites = {one.id: (one.allow, one.deny) for one in channel._overwrites}
        for own in (guild.me, guild.self_role):  # the bot is none of the channel's readers
            overwrites.pop(own.id if own else 0, None)
        return ChannelRights(guild.id, guild.owner_id or 0, roles, overwrites, bits_to_view(channel))

    def find(self, channel_id: int) -> tuple[str, Place] | None:
        guild = self.client.get_guild(self.server_id)
        channel = guild and guild.get_channel_or_thread(channel_id)
        parent = cached_parent(channel)
        return (channel.name, place_of(channel, parent)) if channel and parent else None

    async def is_in_thread(self, thread_id: int, person_id: int) -> bool:
        try:
            await self.client.http.get_thread_member(thread_id, person_id)
        except DISCORD_FAILURES:
            return False
        return True


@dataclass
class Members:
    client: discord.Client
    toolbox: Toolbox

    def viewer(self, server: Server, member: discord.Member, place: Place, reads_here: bool = True) -> Viewer:
        channels = ServerChannels(self.client, server.id)
        return self.toolbox.viewer(server, person_of(member), place, channels, reads_here)

    async def fetch(self, server_id: int, user_id: int) -> discord.Member | None:
        """Returns the member, or None if they are none. Raises one of DISCORD_FAILURES if that is unknown."""
        guild = self.client.get_guild(server_id)
        return await fetch_member(guild, user_id) if guild else None

    async def fresh_person(self, server_id: int, user_id: int) -> Person | None:
        """Returns a person with the roles of this moment, or None if those cannot be had."""
        with suppress(*DISCORD_FAILURES):
            if member := await self.fetch(server_id, user_id):
                return person_of(member)
        return None
