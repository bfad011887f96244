"""`/permissions`: the commands that change and check rules."""

import asyncio
from dataclasses import replace

import discord

from bot.access.rules import Kind, Person, Place, Rule, Rules, is_enabled
from bot.discord.commands import explaining
from bot.discord.commands.context import CommandContext, action, admins
from bot.discord.commands.declaring import by_name_or_label, group, slash
from bot.discord.places import ServerChannel, fetch_member, locate, person_of
from bot.discord.ui.paging import paged
from bot.discord.ui.screens import Refused, Screen
from bot.locales import literal
from tools import Tool

Target = discord.Role | discord.Member

permissions = group("permissions", admins)


def nameable(context: CommandContext) -> dict[str, Tool]:
    """What a rule can name: each tool, each MCP server as a whole, and whatever has a rule already."""
    tools = dict(context.tools)
    servers = [f"{tool.mcp_server}__*" for tool in tools.values() if tool.mcp_server]
    others = [*servers, *(rule.tool for rule in context.server.rules)]
    return {name: _placeholder(name) for name in others if name not in tools} | tools


def _placeholder(name: str) -> Tool:
    """Locked by default, like any tool that the name may come to stand for. It is never run."""
    return Tool(name, "", {}, validate=dict, run=lambda *_: asyncio.sleep(0))


TOOL_NAMES = {"tool": lambda context: by_name_or_label(nameable(context))}


async def change(context: CommandContext, rule: Rule, remove: bool = False) -> None:
    servers, server = context.store.servers, context.server
    if not remove:
        await servers.set_rule(server, rule)
    elif not await servers.remove_rule(server, rule):
        raise Refused("rule.none_to_reset")
    verbs = {"enabled": ("disable", "enable"), "public": ("results private", "results public")}
    verb = "reset" if remove else verbs.get(rule.kind, ("deny", "allow"))[rule.value]
    target = [explaining.target_text(context, rule)] if rule.target_id else []
    scope = [f"<#{rule.scope_id}>"] if rule.scope_id != server.id else []
    await context.audit("CHANGE", " ".join([f"/permissions {verb}", *target, *scope]), rule.tool)


async def _set(
    context: CommandContext,
    name: str,
    subject: Target | Kind,
    channel: ServerChannel | None,
    value: bool | None,
) -> Screen:
    """A value of None removes the rule."""
    if not (tool := nameable(context).get(name.strip())):
        raise Refused("rule.no_such_tool", tool=literal(name, 100))
    place = (await locate(context.member.guild, channel))[0] if channel else Place(context.server.id)
    if isinstance(subject, str):
        kind, target_id = subject, 0
    else:
        kind, target_id = "role" if isinstance(subject, discord.Role) else "member", subject.id
    rule = Rule(tool.name, place.scopes[0], kind, target_id, bool(value))
    undoes = kind == "enabled" and value and replace(rule, value=False) in context.server.rules
    await change(context, rule, remove=value is None)
    # Undoing a `disable` leaves no switch behind, which would outrank a later, wider `disable`.
    if undoes and is_enabled(Rules(other for other in context.server.rules if other != rule), tool, place):
        await context.store.servers.remove_rule(context.server, rule)
    lines = [explaining.state(context, tool, place)]
    if isinstance(subject, discord.Member):  # one of their roles may decide otherwise
        lines.append(f"<@{subject.id}> {explaining.verdict_line(context, tool, person_of(subject), place)}")
    return Screen("\n".join(lines))


@slash(admins, permissions, suggest=TOOL_NAMES)
async def allow(
    context: CommandContext, tool: str, target: Target, channel: ServerChannel | None = None
) -> Screen:
    return await _set(context, tool, target, channel, True)


@slash(admins, permissions, suggest=TOOL_NAMES)
async def deny(
    context: CommandContext, tool: str, target: Target, channel: ServerChannel | None = None
) -> Screen:
    return await _set(context, tool, target, channel, False)


@slash(admins, permissions, suggest=TOOL_NAMES)
async def reset(
    context: CommandContext, tool: str, target: Target, channel: ServerChannel | None = None
) -> Screen:
    return await _set(context, tool, target, channel, None)


@slash(admins, permissions, suggest=TOOL_NAMES)
async def enable(context: CommandContext, tool: str, channel: ServerChannel | None = None) -> Screen:
    return await _set(context, tool, "enabled", channel, True)


@slash(admins, permissions, suggest=TOOL_NAMES)
async def disable(context: CommandContext, tool: str, channel: ServerChannel | None = None) -> Screen:
    return await _set(context, tool, "enabled", channel, False)


@slash(admins, permissions, suggest=TOOL_NAMES, choices={"visibility": ("public", "private")})
async def results(
    context: CommandContext, tool: str, visibility: str, channel: ServerChannel | None = None
) -> Screen:
    return await _set(context, tool, "public", channel, visibility == "public")


@slash(admins, permissions)
async def check(
    context: CommandContext, member: discord.Member, channel: ServerChannel | None = None
) -> Screen:
    place = (await locate(context.member.guild, channel))[0] if channel else context.place
    return _verdicts(context, person_of(member), place, "0")


@action(admins, in_place=True)
async def check_page(
    context: CommandContext, member_id: str, channel_id: str, category_id: str, page: str
) -> Screen:
    if not (member := await fetch_member(context.member.guild, int(member_id))):
        raise Refused("refused.expired")
    place = Place(context.server.id, int(channel_id), int(channel_id), int(category_id))
    return _verdicts(context, person_of(member), place, page)


def _verdicts(context: CommandContext, person: Person, place: Place, page: str) -> Screen:
    lines = [explaining.verdict_line(context, tool, person, place) for tool in context.tools.values()]
    title = context.say("rule.check_title", member=person.id, channel=place.channel_id)
    return paged(context, title, lines, page, ["check_page", person.id, place.channel_id, place.category_id])
