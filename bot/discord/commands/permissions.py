"""`/permissions`: the commands that change and check rules."""

from dataclasses import dataclass, replace

import discord

from bot.access.rules import Kind, Person, Place, Resource, Rule, Rules, Subject, is_enabled
from bot.discord.commands import explaining
from bot.discord.commands.context import CommandContext, admins
from bot.discord.commands.declaring import Group, Suggest, action, by_name_or_title, slash
from bot.discord.places import ServerChannel, fetch_member, locate, person_of
from bot.discord.ui.paging import paged
from bot.discord.ui.screens import Screen
from bot.locales import Refused, literal
from bot.store.servers import Servers

Target = discord.Role | discord.Member

PERMISSIONS = Group("permissions", admins)


def nameable(context: CommandContext) -> dict[str, Subject]:
    """Returns what a rule can name: tools, resources, whole MCP servers, and what has a rule already."""
    subjects = dict(context.viewer.subjects())
    servers = [f"{subject.mcp_server}__*" for subject in subjects.values() if subject.mcp_server]
    others = [*servers, *(rule.subject for rule in context.server.rules)]
    # Locked by default, like any tool that the name may come to stand for.
    return {name: Resource(name) for name in others} | subjects


SUBJECT_NAMES: dict[str, Suggest] = {"tool": lambda self, context: by_name_or_title(nameable(context))}


@dataclass
class PermissionCommands:
    servers: Servers

    async def _set(
        self,
        context: CommandContext,
        name: str,
        target: Target | Kind,
        channel: ServerChannel | None,
        value: bool | None,
    ) -> Screen:
        """Sets a rule for a target, or a switch of that kind. A value of None removes it."""
        if not (tool := nameable(context).get(name.strip())):
            raise Refused("rule.no_such_tool", tool=literal(name, 100))
        place = (await locate(context.member.guild, channel))[0] if channel else Place(context.server.id)
        if isinstance(target, str):
            kind, target_id = target, 0
        else:
            kind, target_id = "role" if isinstance(target, discord.Role) else "member", target.id
        rule = Rule(tool.name, place.scopes[0], kind, target_id, bool(value))
        undoes = kind == "enabled" and value and replace(rule, value=False) in context.server.rules
        await change(self.servers, context, rule, remove=value is None)
        # Undoing a `disable` leaves no switch behind, which would outrank a later, wider `disable`.
        others = (other for other in context.server.rules if other != rule)
        if undoes and is_enabled(Rules(others), tool, place):
            await self.servers.remove_rule(context.server, rule)
        tool = nameable(context).get(tool.name, tool)  # a resource's defaults may follow its rules
        lines = [explaining.state(context, tool, place)]
        if isinstance(target, discord.Member):  # one of their roles may decide otherwise
            verdict = explaining.verdict_line(context, tool, person_of(target), place)
            lines.append(f"<@{target.id}> {verdict}")
        return Screen("\n".join(lines))

    @slash("allow", admins, PERMISSIONS, suggest=SUBJECT_NAMES)
    @slash("deny", admins, PERMISSIONS, suggest=SUBJECT_NAMES)
    @slash("reset", admins, PERMISSIONS, suggest=SUBJECT_NAMES)
    async def for_target(
        self, context: CommandContext, tool: str, target: Target, channel: ServerChannel | None = None
    ) -> Screen:
        value = {"allow": True, "deny": False, "reset": None}[context.command_name]
        return await self._set(context, tool, target, channel, value)

    @slash("enable", admins, PERMISSIONS, suggest=SUBJECT_NAMES)
    @slash("disable", admins, PERMISSIONS, suggest=SUBJECT_NAMES)
    async def switch(
        self, context: CommandContext, tool: str, channel: ServerChannel | None = None
    ) -> Screen:
        return await self._set(context, tool, "enabled", channel, context.command_name == "enable")

    @slash(
        "results", admins, PERMISSIONS, suggest=SUBJECT_NAMES, choices={"visibility": ("public", "private")}
    )
    async def results(
        self, context: CommandContext, tool: str, visibility: str, channel: ServerChannel | None = None
    ) -> Screen:
        return await self._set(context, tool, "public", channel, visibility == "public")

    @slash("check", admins, PERMISSIONS)
    async def check(
        self, context: CommandContext, member: discord.Member, channel: ServerChannel | None = None
    ) -> Screen:
        place = (await locate(context.member.guild, channel))[0] if channel else context.place
        return _verdicts(context, person_of(member), place, "0")

    @action("check_page", admins, in_place=True)
    async def check_page(
        self, context: CommandContext, member_id: str, channel_id: str, category_id: str, page: str
    ) -> Screen:
        if not (member := await fetch_member(context.member.guild, int(member_id))):
            raise Refused("refused.expired")
        place = Place(context.server.id, int(channel_id), int(channel_id), int(category_id))
        return _verdicts(context, person_of(member), place, page)


async def change(servers: Servers, context: CommandContext, rule: Rule, remove: bool = False) -> None:
    """Sets or removes a rule, and audits that as the command that would do it."""
    server = context.server
    if not remove:
        await servers.set_rule(server, rule)
    elif not await servers.remove_rule(server, rule):
        raise Refused("rule.none_to_reset")
    verbs = {"enabled": ("disable", "enable"), "public": ("results private", "results public")}
    verb = "reset" if remove else verbs.get(rule.kind, ("deny", "allow"))[rule.value]
    target = [explaining.target_text(context, rule)] if rule.target_id else []
    scope = [f"<#{rule.scope_id}>"] if rule.scope_id != server.id else []
    await context.audit(" ".join([f"/permissions {verb}", *target, *scope]), rule.subject)


def _verdicts(context: CommandContext, person: Person, place: Place, page: str) -> Screen:
    lines = [
        explaining.verdict_line(context, tool, person, place) for tool in context.viewer.subjects().values()
    ]
    title = context.say("rule.check_title", member=person.id, channel=place.channel_id)
    return paged(
        context.language, title, lines, page, ["check_page", person.id, place.channel_id, place.category_id]
    )
