"""`/tools`."""

from dataclasses import dataclass

from bot.access.rules import has_public_results
from bot.agent.feature_tool import FeatureTool
from bot.agent.titles import tool_title
from bot.agent.toolbox import FINDER, Toolbox
from bot.discord.commands.context import CommandContext, admins, anyone
from bot.discord.commands.declaring import action, slash
from bot.discord.ui.forms import summary
from bot.discord.ui.paging import paged
from bot.discord.ui.screens import Screen
from bot.locales import catalogue
from tools import Tool


@dataclass
class ToolsCommands:
    toolbox: Toolbox

    @slash("tools", anyone, in_dms=True)
    @action("tools_page", anyone, in_place=True)
    async def tools(self, context: CommandContext, page: str = "0") -> Screen:
        offer = self.toolbox.offer(context.server, context.viewer)

        built_in = self.toolbox.registry.tools(extensions=False)
        positions = {key: position for position, key in enumerate(catalogue("en"))}  # like tools together

        def own_first(tool: Tool) -> tuple[bool, bool, int]:
            """Sorts the company's tools first, then the features', and last those that store nothing."""
            return (
                tool.name in built_in,
                not isinstance(tool, FeatureTool),
                positions.get(f"about.{tool.name}", 0),
            )

        lines = [_line(context, tool) for tool in sorted(offer.usable, key=own_first) if tool.name != FINDER]
        lines += [_line(context, tool, is_locked=True) for tool in sorted(offer.locked, key=own_first)]
        title = context.say("tools.title", usable=len(lines) - len(offer.locked), locked=len(offer.locked))
        return paged(context.language, title, lines, page, ["tools_page"], [context.say("tools.footer")])


def _line(context: CommandContext, tool: Tool, is_locked: bool = False) -> str:
    """Says what a tool does. Admins also get its name, which rules take."""
    language = context.language
    does = summary(language, tool)
    remarks = {
        "tools.locked": is_locked,
        "tools.private": not has_public_results(context.server.rules, tool, context.place),
        "tools.confirmed": tool.writes,
    }
    cells = [
        tool_title(language, tool) if tool.title or not does else "",
        does,
        *(f"*{context.say(key)}*" for key, applies in remarks.items() if applies),
        f"`{tool.name}`" if admins(context) else "",
    ]
    return f"{'🔒' if is_locked else '✅'} {' · '.join(filter(None, cells))}"
