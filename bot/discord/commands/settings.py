"""`/settings`: shows a server's settings, and changes those that are given."""

import asyncio
from dataclasses import dataclass

import discord
from discord.app_commands import Range

from bot.agent.profiles import Profiles
from bot.discord.commands.context import CommandContext, admins
from bot.discord.commands.declaring import slash
from bot.discord.ui.screens import Screen
from bot.locales import LANGUAGES, Refused, literal
from bot.store.store import Store
from tools.zones import zone_named, zone_names

CLEAR = "-"


@dataclass
class SettingsCommands:
    store: Store
    profiles: Profiles

    @slash(
        "settings",
        admins,
        choices={"language": LANGUAGES},
        suggest={"timezone": lambda self, context: zone_names()},
    )
    async def settings(
        self,
        context: CommandContext,
        timezone: str | None = None,
        language: str | None = None,
        instructions: Range[str, 1, 1500] | None = None,
        retention_days: Range[int, 1, 365] | None = None,
        daily_tokens: Range[int, 0] | None = None,
        directory_role: discord.Role | None = None,
    ) -> Screen:
        server = context.server
        given = {
            "timezone": timezone and await _zone_named(timezone),
            "language": language,
            "instructions": "" if instructions == CLEAR else instructions,
            "retention_days": retention_days,
            "daily_tokens": daily_tokens,
            "directory_role_id": directory_role and (0 if directory_role.is_default() else directory_role.id),
        }
        if changes := {name: value for name, value in given.items() if value is not None}:
            await self.store.servers.configure(server, **changes)
            listed = " ".join(f"{name}={literal(str(value), 100)}" for name, value in changes.items())
            await context.audit(f"/settings {listed}")
        if retention_days:
            await self.store.expire()
        now, none = server.settings, context.say("settings.none")
        text = context.say(
            "settings.shown",
            timezone=literal(str(self.profiles.server_zone(server))),
            language=LANGUAGES[now.language],
            days=now.retention_days,
            tokens=f"{now.daily_tokens:,}" if now.daily_tokens else context.say("settings.no_limit"),
            role=f"<@&{now.directory_role_id}>" if now.directory_role_id else none,
            instructions=literal(now.instructions) or none,
        )
        return Screen(text, notes=[context.say("settings.saved" if changes else "settings.hint")])


async def _zone_named(typed: str) -> str:
    if typed == CLEAR:
        return ""
    if not (zone := await asyncio.to_thread(zone_named, typed)):
        raise Refused("settings.no_such_zone", zone=literal(typed, 100))
    return zone
