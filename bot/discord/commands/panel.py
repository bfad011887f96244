"""`/permissions panel`: every tool's state for the whole server, changed by clicking."""

from dataclasses import dataclass
from typing import Any

import discord

from bot.access.rules import Place, Resource, Rule, Subject, has_public_results, is_enabled
from bot.discord.commands import explaining
from bot.discord.commands.context import CommandContext, admins
from bot.discord.commands.declaring import action, slash
from bot.discord.commands.permissions import PERMISSIONS, change, nameable
from bot.discord.ui.paging import ListPage, page_of
from bot.discord.ui.screens import Control, Screen, button, control_id
from bot.locales import Refused, catalogue
from bot.store.servers import Servers

TOOLS_ON_A_PAGE = 12
MAX_OPTIONS = 25


@dataclass
class Panel:
    servers: Servers

    @slash("panel", admins, PERMISSIONS)
    @action("panel_page", admins, in_place=True)
    async def panel(self, context: CommandContext, page: str = "0") -> Screen:
        return _panel(context, _page(context, page).items[0])

    @action("panel_pick", admins, in_place=True)
    async def panel_pick(self, context: CommandContext) -> Screen:
        return _panel(context, context.sent["values"][0])

    @action("panel_set", admins, in_place=True)
    async def panel_set(self, context: CommandContext, name: str, kind: Any, value: str) -> Screen:
        everyone = context.server.id if kind == "role" else 0
        rule = Rule(_tool(context, name).name, context.server.id, kind, everyone, value == "1")
        await change(self.servers, context, rule)
        return _panel(context, name)

    @action("panel_roles", admins, in_place=True)
    async def panel_roles(self, context: CommandContext, name: str) -> Screen:
        tool, server_id = _tool(context, name), context.server.id
        before, picked = set(_allowed_roles(context, tool)), set(map(int, context.sent["values"]))
        for role_id in before ^ picked:
            rule = Rule(name, server_id, "role", role_id, True)
            await change(self.servers, context, rule, remove=role_id in before)
        # Picking roles would otherwise change nothing for a tool that everyone has.
        is_open = explaining.is_open_to_all(context, tool, Place(server_id))
        if is_open and picked - before and server_id not in picked:
            await change(self.servers, context, Rule(name, server_id, "role", server_id, False))
        return _panel(context, name)


def _tool(context: CommandContext, name: str) -> Subject:
    if not (tool := nameable(context).get(name)):
        raise Refused("refused.expired")
    return tool


def _allowed_roles(context: CommandContext, tool: Subject) -> list[int]:
    """Lists the roles, but for @everyone, that the tool's own rules allow in the whole server."""
    server_id, guild = context.server.id, context.member.guild
    own = (rule for rule in context.server.rules if rule.subject == tool.name and rule.scope_id == server_id)
    allowed = (rule.target_id for rule in own if rule.kind == "role" and rule.value)
    return [one for one in allowed if one != server_id and guild.get_role(one)][:MAX_OPTIONS]


def _page(context: CommandContext, page: int | str) -> ListPage[str]:
    return page_of(context.language, _names(context), TOOLS_ON_A_PAGE, page, ["panel_page"])


def _names(context: CommandContext) -> list[str]:
    """Lists the subjects. The company's own tools and data come first, as they need rules most."""
    existing, sentences = context.viewer.subjects(), catalogue(context.language)

    def rank(subject: Subject) -> int:
        if subject.name not in existing:  # only a rule names it
            return 5
        if isinstance(subject, Resource):
            return 1 if subject.listed_first else 3
        if f"title.{subject.name}" in sentences:  # it is built in
            return 4 if subject.public else 2
        return 0

    return [one.name for one in sorted(nameable(context).values(), key=rank)]


def _line(context: CommandContext, tool: Subject) -> str:
    place, rules = Place(context.server.id), context.server.rules
    if isinstance(tool, Resource) and tool.without_rules and not rules.about(tool):
        return f"⚪ `{tool.name}` · {context.say(tool.without_rules)}"
    mark = "🟢" if explaining.is_open_to_all(context, tool, place) else "🔒"
    mark = mark if is_enabled(rules, tool, place) else "⚫"
    results = context.say("panel.public" if has_public_results(rules, tool, place) else "panel.private")
    return f"{mark} `{tool.name}` · {explaining.who_may(context, tool, place, most=2)} · {results}"


def _panel(context: CommandContext, name: str) -> Screen:
    tool, place, subjects = _tool(context, name), Place(context.server.id), nameable(context)
    shown = _page(context, _names(context).index(name) // TOOLS_ON_A_PAGE)
    chooser: Control = discord.ui.Select(
        custom_id="panel_pick",
        placeholder=context.say("panel.pick_tool"),
        options=[discord.SelectOption(label=one, default=one == name) for one in shown.items],
    )
    roles: Control = discord.ui.RoleSelect(
        custom_id=control_id("panel_roles", name),
        placeholder=context.say("panel.pick_roles"),
        min_values=0,
        max_values=MAX_OPTIONS,
        default_values=[
            discord.Object(role_id, type=discord.Role) for role_id in _allowed_roles(context, tool)
        ],
    )
    switches = {
        "enabled": is_enabled(context.server.rules, tool, place),
        "role": explaining.is_open_to_all(context, tool, place),
        "public": has_public_results(context.server.rules, tool, place),
    }
    toggles = [
        button(context.say(f"panel.{kind}_{'off' if on else 'on'}"), "panel_set", name, kind, int(not on))
        for kind, on in switches.items()
        if switches["enabled"] or kind != "role"
    ]
    lines = [_line(context, subjects[one]) for one in shown.items]
    text = "\n".join([context.say("panel.title"), *lines, "", explaining.state(context, tool, place)])
    return Screen(text, [chooser, roles, *toggles, *shown.buttons], shown.notes)
