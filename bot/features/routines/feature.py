"""All that routines add."""

import time
from collections.abc import Collection
from dataclasses import dataclass

from bot.access.rules import OPERATOR, Place
from bot.agent.caller import Caller
from bot.agent.core import Core
from bot.agent.history import nothing_to_verify
from bot.agent.hooks import Hooks, Turn
from bot.features.base import Feature
from bot.features.routines.schedule import times_after
from bot.features.routines.store import Routines
from bot.features.routines.tools import routine_tools
from bot.store.servers import Server


@dataclass
class RoutineHooks(Hooks):
    routines: Routines

    def spare_tools(self, caller: Caller) -> Collection[str]:
        has_listed = any(result.call.name == "list_reminders" for result in caller.results)
        is_of_use = has_listed or self.routines.may_have_any(caller.server.id, caller.person.id)
        return () if is_of_use else ("cancel_reminder",)

    async def brief(self, turn: Turn) -> None:
        if turn.question.unattended:
            turn.context.append("[The last message was scheduled earlier, and is due now. Answer it.]")


class RoutinesFeature(Feature):
    def __init__(self, core: Core) -> None:
        self.routines = Routines(core.store.db, core.timer)
        self.tools, self.records = routine_tools(self.routines, nothing_to_verify), [self.routines]
        self.hooks, self._core = RoutineHooks(self.routines), core

    async def after_terminal_answer(self, server_id: int) -> list[str]:
        """Returns the operator's reminders that have fallen due."""
        server = self._core.store.servers.known.get(server_id) or Server(server_id)
        viewer, now = self._core.toolbox.viewer(server, OPERATOR, Place(server_id)), time.time()
        due = [one for one in await self.routines.of(server_id, OPERATOR.id) if one.plan.due <= now]
        for one in due:
            later = times_after(one.plan.repeat, now, self._core.profiles.server_zone(server))
            await self.routines.move_on(one.id, next(later, None))
        return [f"⏰ {await one.text.open_for(viewer)}" for one in due]
