"""`/reminders`."""

from dataclasses import dataclass, replace
from zoneinfo import ZoneInfo

from bot.agent.profiles import Profiles
from bot.discord.commands.context import CommandContext, anyone
from bot.discord.commands.declaring import action, slash
from bot.discord.ui.paging import in_pages, page_controls
from bot.discord.ui.screens import Screen, button
from bot.features.routines.schedule import repeats
from bot.features.routines.store import Routine, Routines
from bot.locales import literal

REMINDERS_ON_A_PAGE = 5


@dataclass
class ReminderCommands:
    store: Routines
    profiles: Profiles

    @slash("reminders", anyone, in_dms=True)
    async def reminders(self, context: CommandContext) -> Screen:
        return await self.reminders_page(context)

    @action("reminders_page", anyone, in_place=True)
    async def reminders_page(self, context: CommandContext, page: str = "0") -> Screen:
        own = await self.store.of(context.server.id, context.member.id)
        if not own:
            return Screen(context.say("reminder.none"))
        pages = in_pages(own, REMINDERS_ON_A_PAGE)
        number = min(int(page), len(pages) - 1)
        lines, cancels = [context.say("reminder.title")], []
        zone = (await self.profiles.of(context.server, context.member.id)).timezone
        for one in pages[number]:
            lines.append(await _line(context, one, zone))
            cancels.append(
                button(context.say("reminder.cancel", id=one.id), "cancel_reminder", one.id, number, row=0)
            )
        controls, notes = page_controls(context.language, number, len(pages), ["reminders_page"])
        return Screen("\n".join(lines), [*cancels, *controls], notes)

    @action("cancel_reminder", anyone, in_place=True)
    async def cancel_reminder(self, context: CommandContext, reminder_id: str, page: str) -> Screen:
        await self.store.cancel(int(reminder_id), context.member.id)
        screen = await self.reminders_page(context, page)
        return replace(screen, notes=[context.say("reminder.cancelled", id=reminder_id), *screen.notes])


async def _line(context: CommandContext, routine: Routine, zone: ZoneInfo) -> str:
    plan, place = routine.plan, routine.place
    shown = literal(await routine.text.open_for(context.viewer), 120)
    cells = [
        f"`{routine.id}` <t:{plan.due}:f>",
        repeats(context.language, plan, zone),
        f"<#{place.conversation_id}>" if place.channel_id else context.say("list.dm"),
        context.say("reminder.pings", role=plan.role_id) if plan.role_id else "",
        context.say("reminder.asks", question=shown) if plan.asks else shown,
    ]
    return " · ".join(filter(None, cells))
