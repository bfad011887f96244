"""What routines add on Discord, where they are delivered."""

from functools import partial

from bot.discord.parts import DiscordCore, DiscordPart
from bot.features.routines.asking import ScheduledQuestions
from bot.features.routines.commands import ReminderCommands
from bot.features.routines.delivery import Delivery
from bot.features.routines.feature import RoutinesFeature
from bot.features.routines.pings import pingable_role
from bot.features.routines.tools import routine_tools


def build(feature: RoutinesFeature, discord: DiscordCore) -> DiscordPart:
    core, routines, addressees = discord.core, feature.routines, discord.addressees
    verify, notices = discord.verifier.verify, discord.notices
    questions = ScheduledQuestions(discord.questions, discord.recorder, notices, addressees, discord.mcp)
    delivery = Delivery(routines, core.profiles, core.timer, addressees, notices, questions, verify)
    core.timer.watch(delivery.due_by)
    tools = routine_tools(routines, verify, partial(pingable_role, addressees))
    return DiscordPart([ReminderCommands(routines, core.profiles)], [delivery], tools=tools)
