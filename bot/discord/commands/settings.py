"""`/settings`: shows a server's settings, and changes those that are given."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import discord
from discord.app_commands import Range

from bot.agent.profiles import Profiles
from bot.clock import id_days_ago
from bot.discord.commands.context import CommandContext, admins
from bot.discord.commands.declaring import action, slash
from bot.discord.commands.usage import budget_text
from bot.discord.places import may_write
from bot.discord.ui.screens import Screen, button
from bot.locales import LANGUAGES, Refused, literal
from bot.store.settings import Setting
from bot.store.store import Store
from tools.zones import zone_named, zone_names

CLEAR = "-"

Named = discord.Role | discord.TextChannel

_TYPES = {"role": discord.Role, "channel": discord.TextChannel}
_MENTIONS = {"role": "<@&{}>", "channel": "<#{}>"}


@dataclass
class SettingsCommands:
    store: Store
    profiles: Profiles
    declared: Sequence[Setting]

    def _declared_options(self) -> dict[str, object]:
        return {one.name: _TYPES[one.kind] | None for one in self.declared}

    @slash(
        "settings",
        admins,
        choices={"language": LANGUAGES},
        suggest={"timezone": lambda self, context: zone_names()},
        more_options=_declared_options,
    )
    async def settings(
        self,
        context: CommandContext,
        timezone: str | None = None,
        language: str | None = None,
        instructions: Range[str, 1, 1500] | None = None,
        retention_days: Range[int, 1, 365] | None = None,
        daily_tokens: Range[int, 0] | None = None,
        **named: Named | None,
    ) -> Screen:
        for one in named.values():
            if isinstance(one, discord.TextChannel) and not may_write(one.guild.me, one, in_thread=False):
                raise Refused("settings.cannot_write", channel=one.id)
        given = {
            "timezone": timezone and await _zone_named(timezone),
            "language": language,
            "instructions": "" if instructions == CLEAR else instructions,
            "retention_days": retention_days,
            "daily_tokens": daily_tokens,
            **{one.key: _id_of(named.get(one.name)) for one in self.declared},
        }
        changes = {name: value for name, value in given.items() if value is not None}
        server, days = context.server, context.server.settings.retention_days
        if retention_days and retention_days < days:
            count = await self.store.erase.count_older(server.id, id_days_ago(retention_days))
            if count:
                question = context.say("settings.erase_older", days=retention_days, before=days, count=count)
                return context.ask_first(question, partial(self._apply, changes, erases=True))
        return await self._apply(changes, context)

    @action("unset_setting", admins, in_place=True)
    async def unset(self, context: CommandContext, key: str) -> Screen:
        """Unsets a channel. An option of that type has no value that could stand for none."""
        return await self._apply({one.key: 0 for one in self.declared if one.key == key}, context)

    async def _apply(
        self, changes: Mapping[str, object], context: CommandContext, erases: bool = False
    ) -> Screen:
        server = context.server
        if changes:
            if "retention_days" in changes:
                await self.store.expire_in(server)  # under the old limit, which a higher one must not undo
            await self.store.servers.configure(server, **changes)
            listed = " ".join(f"{name}={literal(str(value), 100)}" for name, value in changes.items())
            await context.audit(f"/settings {listed}")
        note = context.say("settings.saved" if changes else "settings.hint")
        if erases:
            note = context.say("settings.erased")
            await self.store.expire_in(server)
            await self.store.db.scrub()
        return self._shown(context, note)

    def _shown(self, context: CommandContext, note: str) -> Screen:
        now, none = context.server.settings, context.say("settings.none")
        lines, unsets = [], []
        for one in self.declared:
            label, named_id = context.say(f"setting.{one.name}"), now.id_of(one)
            value = _MENTIONS[one.kind].format(named_id) if named_id else none
            lines.append(context.say("list.labelled", label=label, value=value))
            if one.kind == "channel" and named_id:
                unsets.append(button(context.say("settings.unset", label=label), "unset_setting", one.key))
        text = context.say(
            "settings.shown",
            timezone=literal(str(self.profiles.server_zone(context.server))),
            language=LANGUAGES[now.language],
            days=now.retention_days,
            tokens=budget_text(context),
            instructions=literal(now.instructions) or none,
            declared="\n".join(lines),
        )
        return Screen(text, unsets, [note])


def _id_of(named: Named | None) -> int | None:
    """Returns a role's or a channel's id. @everyone gives 0, which stands for no role."""
    if named is None:
        return None
    return 0 if named.id == named.guild.id else named.id


async def _zone_named(typed: str) -> str:
    if typed == CLEAR:
        return ""
    if not (zone := await asyncio.to_thread(zone_named, typed)):
        raise Refused("settings.no_such_zone", zone=literal(typed, 100))
    return zone
