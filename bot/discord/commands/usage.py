"""`/usage`."""

from dataclasses import dataclass
from datetime import timedelta

from bot.agent.profiles import Profiles
from bot.discord.commands.context import CommandContext, admins
from bot.discord.commands.declaring import action, slash
from bot.discord.commands.explaining import member_text
from bot.discord.ui.paging import paged
from bot.discord.ui.screens import Screen
from bot.store.usage import UsageLog

USAGE_DAYS = 30


@dataclass
class UsageCommands:
    log: UsageLog
    profiles: Profiles

    @slash("usage", admins)
    @action("usage_page", admins, in_place=True)
    async def usage(self, context: CommandContext, page: str = "0") -> Screen:
        server = context.server
        today = self.profiles.server_day(server)
        first_day = today - timedelta(days=USAGE_DAYS - 1)
        lines = [
            context.say("usage.model", **row._asdict())
            for row in await self.log.models_since(server.id, first_day)
        ]
        lines += [
            context.say("usage.row", member=member_text(context, row.user_id), **row._asdict())
            for row in await self.log.since(server.id, first_day)
        ]
        used = await self.log.tokens_on(server.id, today)
        title = context.say("usage.title", days=USAGE_DAYS, today=used, budget=budget_text(context))
        return paged(context.language, title, lines or [context.say("audit.none")], page, ["usage_page"])


def budget_text(context: CommandContext) -> str:
    tokens = context.server.settings.daily_tokens
    return f"{tokens:,}" if tokens else context.say("settings.no_limit")
