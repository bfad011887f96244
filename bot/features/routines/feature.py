"""All that reminders add."""

import time
from typing import TYPE_CHECKING

from bot.access.rules import OPERATOR, Place
from bot.agent.core import Core
from bot.background import Chore
from bot.features.base import Feature
from bot.features.routines.store import Reminders
from bot.features.routines.tools import reminder_tools
from bot.store.servers import Server

if TYPE_CHECKING:
    from bot.discord.parts import DiscordCore, DiscordPart


def build(core: Core) -> Feature:
    store, reminders = core.store, Reminders(core.store.db)

    def on_discord(discord: "DiscordCore") -> "DiscordPart":
        from bot.discord.parts import DiscordPart
        from bot.features.routines.commands import ReminderCommands
        from bot.features.routines.delivery import Delivery

        delivery = Delivery(discord.client, reminders, store.servers, store.private, discord.members)
        return DiscordPart([ReminderCommands(reminders)], chores=[Chore(delivery.deliver_due)])

    async def operators_due(server_id: int) -> list[str]:
        viewer = core.toolbox.viewer(Server(server_id), OPERATOR, Place(server_id))
        due = [one for one in await reminders.of(server_id, OPERATOR.id) if one.due <= time.time()]
        for one in due:
            await reminders.remove(one.id, OPERATOR.id)
        return [f"⏰ {await one.text.open_for(viewer)}" for one in due]

    return Feature(
        reminder_tools(reminders), [reminders], on_discord=on_discord, after_terminal_answer=operators_due
    )
