"""`/helpdesk on` and `off`."""

from dataclasses import dataclass

import discord
from discord.app_commands import Range

from bot.discord.commands.context import CommandContext, admins, anyone
from bot.discord.commands.declaring import Group, slash
from bot.discord.places import bot_may_ping, may_write
from bot.discord.ui.screens import Screen
from bot.features.helpdesk.cases import HelpChannel, lacking
from bot.features.helpdesk.store import Desk, HelpChannels
from bot.locales import Refused

# Discord hides a group as a whole, and the report is not only for admins.
HELPDESK = Group("helpdesk", anyone)
MAX_INSTRUCTIONS_CHARACTERS = 1500


@dataclass
class HelpdeskCommands:
    channels: HelpChannels

    @slash("on", admins, HELPDESK)
    async def on(
        self,
        context: CommandContext,
        channel: HelpChannel | None = None,
        team: discord.Role | None = None,
        instructions: Range[str, 1, MAX_INSTRUCTIONS_CHARACTERS] = "",
    ) -> Screen:
        """Makes a help channel, or changes one. An option that is left out keeps its value."""
        named = _named(context, channel)
        if not context.interaction.client.intents.message_content:
            raise Refused("helpdesk.no_intent")
        if not may_write(named.guild.me, named, in_thread=isinstance(named, discord.ForumChannel)):
            raise Refused("helpdesk.cannot_write", channel=named.id)
        desk = self.channels.desks.get(named.id, Desk(named.id, context.server.id))
        change = f"/helpdesk on <#{named.id}>"
        if team:
            desk = desk._replace(team_id=0 if team.is_default() else team.id)
            change += f" <@&{team.id}>"
        if instructions := instructions.strip():
            desk = desk._replace(instructions="" if instructions == "-" else instructions)
            change += " instructions"
        await self.channels.save(desk)
        await context.audit(change)
        about_team = _about_team(context, named, desk.team_id) if desk.team_id else []
        return Screen("\n".join([context.say("helpdesk.on", channel=named.id), *about_team]))

    @slash("off", admins, HELPDESK)
    async def off(self, context: CommandContext, channel: HelpChannel | None = None) -> Screen:
        named = _named(context, channel)
        if not await self.channels.remove(context.server.id, named.id):
            raise Refused("helpdesk.was_off", channel=named.id)
        await context.audit(f"/helpdesk off <#{named.id}>")
        return Screen(context.say("helpdesk.off", channel=named.id))


def _about_team(context: CommandContext, channel: discord.abc.GuildChannel, team_id: int) -> list[str]:
    """Names the team, and whatever would keep a case from reaching it."""
    lines = [context.say("helpdesk.team", team=team_id)]
    is_forum = isinstance(channel, discord.ForumChannel)
    lines += [context.say("helpdesk.forum")] if is_forum else []
    to_open = ["send_messages"] if is_forum else ["create_public_threads", "create_private_threads"]
    if names := lacking(
        context.language, channel, *to_open, "send_messages_in_threads", "read_message_history"
    ):
        lines.append(context.say("helpdesk.lacks", channel=channel.id, permissions=names))
    if not bot_may_ping(channel, team_id):
        lines.append("⚠️ " + context.say("case.cannot_ping", channel=channel.id))
    return lines


def _named(context: CommandContext, channel: HelpChannel | None) -> discord.abc.GuildChannel:
    """Returns the named channel, or else this one. In a thread or a forum post, that is its parent."""
    assert context.parent
    return channel or context.parent
