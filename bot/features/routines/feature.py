"""All that routines add."""

import time
from functools import partial
from typing import TYPE_CHECKING

from bot.access.rules import OPERATOR, Place
from bot.agent.caller import Caller
from bot.agent.core import Core
from bot.agent.hooks import Briefing, Hooks
from bot.agent.turn import Question
from bot.features.base import Feature
from bot.features.routines.schedule import times_after
from bot.features.routines.store import Routines
from bot.features.routines.tools import Planner, routine_tools
from bot.store.servers import Server

if TYPE_CHECKING:
    from bot.discord.parts import DiscordCore, DiscordPart


class RoutineHooks(Hooks):
    async def brief(self, question: Question, caller: Caller, briefing: Briefing) -> None:
        if question.unattended:
            briefing.context.append("[The last message was scheduled earlier, and is due now. Answer it.]")


def build(core: Core) -> Feature:
    routines = Routines(core.store.db)
    planner = Planner(routines)

    def on_discord(discord: "DiscordCore") -> "DiscordPart":
        from bot.discord.parts import DiscordPart
        from bot.features.routines.asking import ScheduledQuestions
        from bot.features.routines.commands import ReminderCommands
        from bot.features.routines.delivery import Delivery
        from bot.features.routines.pings import pingable_role

        timer, addressees = discord.timer, discord.addressees
        questions = ScheduledQuestions(discord.questions, discord.recorder, core.store.replies, addressees)
        delivery = Delivery(
            discord.client,
            routines,
            core.profiles,
            timer,
            addressees,
            discord.notices,
            questions,
            core.store.replies,
        )
        planner.pingable_role = partial(pingable_role, addressees)
        routines.on_due = timer.look_by
        timer.watch(delivery.due_by)
        return DiscordPart([ReminderCommands(routines)], listeners=[delivery])

    async def operators_due(server_id: int) -> list[str]:
        server = core.store.servers.known.get(server_id) or Server(server_id)
        viewer, now = core.toolbox.viewer(server, OPERATOR, Place(server_id)), time.time()
        due = [one for one in await routines.of(server_id, OPERATOR.id) if one.plan.due <= now]
        for one in due:
            later = times_after(one.plan.repeat, now, core.profiles.server_zone(server))
            await routines.move_on(one.id, next(later, None))
        return [f"⏰ {await one.text.open_for(viewer)}" for one in due]

    return Feature(
        routine_tools(planner, core.store.history),
        [routines],
        RoutineHooks(),
        on_discord=on_discord,
        after_terminal_answer=operators_due,
    )
