"""Which roles a reminder may ping: those that both its owner and the bot could ping there."""

import discord

from bot.agent.caller import Caller
from bot.discord.outgoing.addressees import Addressee, Addressees, Gone
from bot.discord.places import may_write
from bot.timer import TryLater
from tools import ToolError


def may_ping(owner: Addressee, role: discord.Role | None) -> bool:
    parent = owner.parent
    if not parent or not role or role.is_default():
        return False
    return all(
        may_write(member, parent, owner.place.in_thread)
        and (role.mentionable or parent.permissions_for(member).mention_everyone)
        for member in (owner.member, parent.guild.me)
    )


async def pingable_role(addressees: Addressees, caller: Caller, words: str) -> int:
    """Returns the id of the role that has this name, mention or id, or raises ToolError."""
    try:
        owner = await addressees.find(caller.place, caller.person.id)
    except (Gone, TryLater):
        raise ToolError("This person's rights could not be checked.") from None
    roles = _named(owner.member.guild, words.strip())
    if len(roles) != 1:
        fault = "Several roles have that name." if roles else "There is no role with that name."
        raise ToolError(fault, "ROLE_NOT_FOUND")
    if not may_ping(owner, roles[0]):
        raise ToolError("The asker or the bot may not ping that role here.", "ROLE_NOT_PINGABLE")
    return roles[0].id


def _named(guild: discord.Guild, words: str) -> list[discord.Role]:
    """Finds roles by name. An exact match wins over one that differs in case, or in a leading @."""
    exact = [
        role for role in guild.roles if words in (role.name, f"@{role.name}", str(role.id), role.mention)
    ]
    loose = words.lstrip("@").casefold()
    return exact or [role for role in guild.roles if role.name.lstrip("@").casefold() == loose]
