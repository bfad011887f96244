"""What help channels add on Discord."""

from bot.discord.parts import DiscordCore, DiscordPart
from bot.features.helpdesk.commands import HelpdeskCommands
from bot.features.helpdesk.feature import HelpdeskFeature
from bot.features.helpdesk.listening import HelpListener


def build(feature: HelpdeskFeature, discord: DiscordCore) -> DiscordPart:
    listener = HelpListener(feature.channels, discord.inbox, discord.questions, discord.core.store.replies)
    return DiscordPart([HelpdeskCommands(feature.channels)], [listener])
