"""`/tools`."""

from dataclasses import dataclass

from bot.access.rules import has_public_results
from bot.agent.toolbox import FINDER, Toolbox
from bot.discord.commands.context import CommandContext, anyone
from bot.discord.commands.declaring import action, slash
from bot.discord.ui.forms import summary
from bot.discord.ui.paging import paged
from bot.discord.ui.screens import Screen
from tools import Tool


@dataclass
class ToolsCommands:
    toolbox: Toolbox

    @slash("tools", anyone, in_dms=True)
    async def tools(self, context: CommandContext) -> Screen:
        return await self.tools_page(context)

    @action("tools_page", anyone, in_place=True)
    async def tools_page(self, context: CommandContext, page: str = "0") -> Screen:
        offer = self.toolbox.offer(context.server, context.viewer)

        def line(mark: str, tool: Tool, *remarks: str) -> str:
            keys = list(remarks)
            if not has_public_results(context.server.rules, tool, context.place):
                keys.append("tools.private")
            if tool.writes:
                keys.append("tools.confirmed")
            return " · ".join(
                [
                    f"{mark} `{tool.name}` {summary(context.language, tool)}",
                    *(f"*{context.say(k)}*" for k in keys),
                ]
            )

        lines = [line("✅", tool) for tool in offer.usable if tool.name != FINDER]
        lines += [line("🔒", tool, "tools.locked") for tool in offer.locked]
        title = context.say("tools.title", usable=len(lines) - len(offer.locked), locked=len(offer.locked))
        return paged(context.language, title, lines, page, ["tools_page"], [context.say("tools.footer")])
