"""`/helpdesk on` and `off`."""

from dataclasses import dataclass

import discord

from bot.discord.commands.context import CommandContext, admins
from bot.discord.commands.declaring import Group, slash
from bot.discord.places import may_write
from bot.discord.ui.screens import Screen
from bot.features.helpdesk.store import HelpChannels
from bot.locales import Refused

HELPDESK = Group("helpdesk", admins)

HelpChannel = discord.TextChannel | discord.ForumChannel


@dataclass
class HelpdeskCommands:
    channels: HelpChannels

    @slash("on", admins, HELPDESK)
    async def on(self, context: CommandContext, channel: HelpChannel | None = None) -> Screen:
        named = _named(context, channel)
        if not context.interaction.client.intents.message_content:
            raise Refused("helpdesk.no_intent")
        if not may_write(named.guild.me, named, in_thread=isinstance(named, discord.ForumChannel)):
            raise Refused("helpdesk.cannot_write", channel=named.id)
        await self.channels.add(context.server.id, named.id)
        await context.audit(f"/helpdesk on <#{named.id}>")
        return Screen(context.say("helpdesk.on", channel=named.id))

    @slash("off", admins, HELPDESK)
    async def off(self, context: CommandContext, channel: HelpChannel | None = None) -> Screen:
        named = _named(context, channel)
        if not await self.channels.remove(context.server.id, named.id):
            raise Refused("helpdesk.was_off", channel=named.id)
        await context.audit(f"/helpdesk off <#{named.id}>")
        return Screen(context.say("helpdesk.off", channel=named.id))


def _named(context: CommandContext, channel: HelpChannel | None) -> discord.abc.GuildChannel:
    """In a thread or a forum post, the default is its parent."""
    assert context.parent
    return channel or context.parent
