"""`/reminders`."""

from dataclasses import dataclass, replace
from zoneinfo import ZoneInfo

from bot.agent.profiles import Profiles
from bot.discord.commands.context import CommandContext, anyone
from bot.discord.commands.declaring import action, slash
from bot.discord.ui.paging import page_of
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
    @action("reminders_page", anyone, in_place=True)
    async def reminders(self, context: CommandContext, page: str = "0") -> Screen:
        own = await self.store.of(context.server.id, context.member.id)
        if not own:
            return Screen(context.say("reminder.none"))
        shown = page_of(context.language, own, REMINDERS_ON_A_PAGE, page, ["reminders_page"])
        zone = (await self.profiles.of(context.server, context.member.id)).timezone
        lines = [context.say("reminder.title"), *[await _line(context, one, zone) for one in shown.items]]
        cancels = [
            button(context.say("reminder.cancel", id=one.id), "cancel_reminder", one.id, shown.number, row=0)
            for one in shown.items
        ]
        return Screen("\n".join(lines), [*cancels, *shown.buttons], shown.notes)

    @action("cancel_reminder", anyone, in_place=True)
    async def cancel_reminder(self, context: CommandContext, reminder_id: str, page: str) -> Screen:
        await self.store.cancel(int(reminder_id), context.member.id)
        screen = await self.reminders(context, page)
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
