"""Discord's channels and members, as the places and people that rules speak of."""

from typing import Any

import discord

from bot.access.channels import CONNECT, VIEW
from bot.access.rules import Person, Place
from bot.discord.application import DISCORD_FAILURES
from bot.locales import Refused

ServerChannel = discord.abc.GuildChannel | discord.Thread
User = discord.User | discord.Member


def person_of(member: discord.Member) -> Person:
    # `Member.roles` would skip a role that is not cached yet, and with it any rule that denies that role.
    return Person(member.id, frozenset(member._roles), member.is_timed_out())


def bits_to_view(channel: discord.abc.GuildChannel) -> int:
    """Returns the permissions that it takes to see its messages. A voice channel's take Connect."""
    return VIEW | CONNECT if isinstance(channel, discord.VoiceChannel | discord.StageChannel) else VIEW


def can_view(channel: discord.abc.GuildChannel, permissions: discord.Permissions) -> bool:
    return permissions.is_superset(discord.Permissions(bits_to_view(channel)))


async def fetch_member(guild: discord.Guild, user_id: int) -> discord.Member | None:
    """Returns a member with their roles as they are now, or None if they are no member."""
    try:
        return await guild.fetch_member(user_id)
    except discord.NotFound:
        return None


def is_hidden(channel: discord.abc.GuildChannel) -> bool:
    """Says whether the bot cannot view it. Discord then gives it this name, and made-up overwrites."""
    return channel.name == "___hidden___"


def bots_permissions(channel: discord.abc.GuildChannel) -> discord.Permissions:
    """Returns the bot's permissions there: none at all if it cannot see the channel's messages."""
    permissions = channel.permissions_for(channel.guild.me)
    return (
        permissions
        if not is_hidden(channel) and can_view(channel, permissions)
        else discord.Permissions.none()
    )


def may_write(member: discord.Member, parent: discord.abc.GuildChannel, in_thread: bool) -> bool:
    rights = parent.permissions_for(member)
    return can_view(parent, rights) and (
        rights.send_messages_in_threads if in_thread else rights.send_messages
    )


def bot_may_attach(parent: discord.abc.GuildChannel | None) -> bool:
    """Says whether the bot may attach files there. It may in a DM, which has no parent."""
    return not parent or parent.permissions_for(parent.guild.me).attach_files


def bot_may_ping(channel: discord.abc.GuildChannel, role_id: int) -> bool:
    role = channel.guild.get_role(role_id)
    return role is not None and (role.mentionable or bots_permissions(channel).mention_everyone)


def newest_id(channel: object) -> int:
    return getattr(channel, "last_message_id", 0) or 0


def cached_parent(channel: object) -> discord.abc.GuildChannel | None:
    """Returns the channel whose rules and permissions hold: itself, or a thread's parent."""
    if isinstance(channel, discord.Thread):
        return channel.parent
    return channel if isinstance(channel, discord.abc.GuildChannel) else None


def place_of(channel: Any, parent: discord.abc.GuildChannel) -> Place:
    private = isinstance(channel, discord.Thread) and channel.is_private()
    return Place(parent.guild.id, channel.id, parent.id, parent.category_id or 0, private)


async def locate(guild: discord.Guild, channel: Any) -> tuple[Place, discord.abc.GuildChannel]:
    """Asks Discord about a channel that is not cached, since a rule may cover its parent or category."""
    parent = cached_parent(channel)
    try:
        if not parent and not isinstance(channel, discord.Thread):
            parent = cached_parent(channel := await guild.fetch_channel(channel.id))
        parent = parent or cached_parent(await guild.fetch_channel(channel.parent_id))
    except DISCORD_FAILURES:
        parent = None
    if not parent:
        raise Refused("refused.unknown_channel")
    return place_of(channel, parent), parent


def link_to(place: Place, message_id: int | str) -> str:
    return f"https://discord.com/channels/{place.server_id}/{place.conversation_id}/{message_id}"
