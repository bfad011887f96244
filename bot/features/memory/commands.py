"""`/me`: a person's link, zone and facts, and a copy of their data."""

import asyncio
from dataclasses import dataclass, replace
from datetime import datetime

from bot.agent.profiles import Profiles
from bot.discord.commands.context import CommandContext, anyone
from bot.discord.commands.declaring import action, slash
from bot.discord.ui.paging import page_of
from bot.discord.ui.screens import Screen, button
from bot.features.memory.store import MAX_FACTS, Memory
from bot.locales import Refused, literal
from bot.store.store import Store
from tools import File
from tools.zones import zone_names, zone_of_place

CLEAR = "-"
MAX_FACTS_ON_A_PAGE = 5  # a row of buttons
MAX_PAGE_CHARACTERS = 1300


@dataclass
class MeCommands:
    memory: Memory
    profiles: Profiles
    store: Store

    @slash("me", anyone, in_dms=True, suggest={"timezone": lambda self, context: _zone_suggestions()})
    async def me(self, context: CommandContext, timezone: str | None = None) -> Screen:
        if timezone is not None:
            zone = "" if timezone.strip() == CLEAR else await asyncio.to_thread(zone_of_place, timezone)
            if zone is None:
                raise Refused("me.no_such_zone", zone=literal(timezone, 100))
            await self.memory.set_zone(context.server.id, context.member.id, zone)
        return await self.page(context)

    @action("me_page", anyone, in_place=True)
    async def page(self, context: CommandContext, page: str = "0") -> Screen:
        facts = await self.memory.facts(context.server.id, context.member.id)
        lines = {
            fact.id: f"`{fact.id}` {literal(await fact.text.open_for(context.viewer))}" for fact in facts
        }
        longest = max(map(len, lines.values()), default=1)
        size = min(MAX_FACTS_ON_A_PAGE, MAX_PAGE_CHARACTERS // longest)
        shown, number, turning, notes = page_of(context.language, list(lines), size, page, ["me_page"])
        title = (
            context.say("me.facts", count=len(facts), limit=MAX_FACTS)
            if facts
            else context.say("me.no_facts")
        )
        deletes = [button(context.say("me.delete", id=key), "me_delete", key, number, row=0) for key in shown]
        return Screen(
            "\n".join([*await self._about(context), title, *(lines[key] for key in shown)]),
            [*deletes, button(context.say("me.download"), "me_download", row=1), *turning],
            notes,
        )

    @action("me_delete", anyone, in_place=True)
    async def delete(self, context: CommandContext, fact_id: str, page: str) -> Screen:
        await self.memory.remove(context.server.id, context.member.id, int(fact_id))
        screen = await self.page(context, page)
        return replace(screen, notes=[context.say("memory.forgotten", id=fact_id), *screen.notes])

    @action("me_download", anyone)
    async def download(self, context: CommandContext) -> Screen:
        data = await self.store.personal.export(context.member.id, [context.viewer])
        return Screen(context.say("me.data"), files=[File("my-data.json", data)])

    async def _about(self, context: CommandContext) -> list[str]:
        profile = await self.profiles.of(context.server, context.member.id)
        row, link = profile.employee, context.say("me.unlinked")
        if row:
            employee = " · ".join(filter(None, (row.name, row.title, row.department)))
            link = context.say("me.linked", employee=literal(employee, 120))
        if await self.memory.zone(context.server.id, context.member.id):
            source = "me.own_zone"
        else:
            source = "me.directorys_zone" if row and row.timezone else "me.servers_zone"
        now = datetime.now(profile.timezone)
        return [link, context.say(source, zone=f"`{profile.timezone}`", time=f"{now:%H:%M}")]


def _zone_suggestions() -> dict[str, str]:
    return {words: zone for words, zone in zone_names().items() if zone_of_place(zone)}
