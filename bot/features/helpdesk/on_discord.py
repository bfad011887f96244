"""What the help desk adds on Discord."""

from bot.discord.parts import DiscordCore, DiscordPart
from bot.features.helpdesk.buttons import OutcomeButtons
from bot.features.helpdesk.cases import HelpCases
from bot.features.helpdesk.commands import HelpdeskCommands
from bot.features.helpdesk.feature import HelpdeskFeature
from bot.features.helpdesk.following import Following
from bot.features.helpdesk.hooks import HelpdeskHooks
from bot.features.helpdesk.listening import HelpListener
from bot.features.helpdesk.report import ReportCommand
from bot.features.helpdesk.tools import ask_team_tool


def build(feature: HelpdeskFeature, discord: DiscordCore) -> DiscordPart:
    core, channels, outcomes = discord.core, feature.channels, feature.outcomes
    assert core.library
    following = Following(discord.client, discord.members, outcomes)
    cases = HelpCases(discord.client, discord.notices, outcomes, following, core.library)
    core.timer.watch(cases.due_by)
    return DiscordPart(
        [
            HelpdeskCommands(channels),
            OutcomeButtons(channels, outcomes, cases, core.library),
            ReportCommand(channels, outcomes, core.library, discord.verifier, core.profiles),
        ],
        [HelpListener(channels, following, discord.inbox, discord.questions, core.store.replies)],
        tools=[ask_team_tool(discord.client, channels, cases)],
        hooks=HelpdeskHooks(discord.client, channels, outcomes, core.library),
    )
