"""`/status`."""

from dataclasses import dataclass

from bot.discord.commands.context import CommandContext, admins
from bot.discord.commands.declaring import action, slash
from bot.discord.commands.usage import budget_text
from bot.discord.ui.paging import paged
from bot.discord.ui.screens import Screen
from bot.features.status.feature import ALERTS_CHANNEL
from bot.features.status.overview import Overview
from bot.features.status.watching import Watcher


@dataclass
class StatusCommands:
    overview: Overview
    watcher: Watcher

    @slash("status", admins)
    @action("status_page", admins, in_place=True)
    async def status(self, context: CommandContext, page: str = "0") -> Screen:
        server = context.server
        await self.watcher.look()
        await self.watcher.check_budget(server)
        lines = self.overview.for_admins(server, context.language)
        used, channel_id = await self.watcher.tokens_today(server), server.settings.id_of(ALERTS_CHANNEL)
        title = context.say("overview.title", today=used, budget=budget_text(context))
        note = context.say("overview.to_channel" if channel_id else "overview.to_owner", channel=channel_id)
        return paged(context.language, title, lines, page, ["status_page"], [note])
