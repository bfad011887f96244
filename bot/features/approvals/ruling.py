"""`/permissions approval`."""

from dataclasses import dataclass

import discord

from bot.discord.commands.context import CommandContext, admins
from bot.discord.commands.declaring import slash
from bot.discord.commands.permissions import PERMISSIONS, SUBJECT_NAMES, nameable
from bot.discord.places import bot_may_ping
from bot.discord.ui.screens import Screen
from bot.features.approvals.store import ApprovalRule, ApprovalRules
from bot.features.approvals.submitting import approvers_channel
from bot.features.approvals.wording import role_text
from bot.locales import Refused, literal


@dataclass
class ApprovalRuleCommands:
    rules: ApprovalRules

    @slash("approval", admins, PERMISSIONS, suggest=SUBJECT_NAMES)
    async def approval(
        self,
        context: CommandContext,
        tool: str,
        role: discord.Role | None = None,
        channel: discord.TextChannel | None = None,
        manager: bool = False,
        off: bool = False,
    ) -> Screen:
        """Sets or removes a tool's approval rule. With only a tool, it shows the rule."""
        server_id, name = context.server.id, tool.strip()
        subject, own_rule = nameable(context).get(name), self.rules.of(server_id, name)
        if not subject and not own_rule:
            raise Refused("rule.no_such_tool", tool=literal(name, 100))
        if ":" in name:
            raise Refused("approval.not_a_tool", tool=literal(name, 100))
        if bool(role) != bool(channel) or (off and (role or manager)):
            raise Refused("approval.which_options")
        if role and channel:
            await self.rules.set(server_id, name, ApprovalRule(role.id, channel.id, manager))
            first = "manager " if manager else ""
            await context.audit(f"/permissions approval {first}<@&{role.id}> <#{channel.id}>", name)
        elif manager:
            await self.rules.set(server_id, name, ApprovalRule(0, 0, manager))
            await context.audit("/permissions approval manager", name)
        elif off and own_rule:
            await self.rules.remove(server_id, name)
            await context.audit("/permissions approval off", name)
        return _state(context, name, self.rules.of(server_id, name, subject.mcp_server if subject else None))


def _state(context: CommandContext, name: str, rule: ApprovalRule | None) -> Screen:
    if rule is None:
        return Screen(context.say("approval.rule_none", tool=name))
    if not rule.role_id:
        return Screen(context.say("approval.rule_manager", tool=name))
    who = role_text(context.language, context.server.id, rule.role_id)
    key = "approval.rule_both" if rule.manager else "approval.rule_role"
    lines = [context.say(key, tool=name, who=who, channel=rule.channel_id)]
    if not (channel := approvers_channel(context.member.guild, rule)):
        lines.append(context.say("approval.rule_unusable"))
    elif rule.role_id != context.server.id and not bot_may_ping(channel, rule.role_id):
        lines.append(context.say("approval.rule_no_ping"))  # @everyone is never meant to be pinged
    return Screen("\n".join(lines))
