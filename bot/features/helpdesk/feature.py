"""All that help channels add."""

from typing import TYPE_CHECKING

from bot.agent.core import Core
from bot.features.base import Feature
from bot.features.helpdesk.store import HelpChannels

if TYPE_CHECKING:
    from bot.discord.parts import DiscordCore, DiscordPart


def build(core: Core) -> Feature:
    channels = HelpChannels(core.store.db)

    def on_discord(discord: "DiscordCore") -> "DiscordPart":
        from bot.discord.parts import DiscordPart
        from bot.features.helpdesk.commands import HelpdeskCommands
        from bot.features.helpdesk.listening import HelpListener

        listener = HelpListener(channels, discord.inbox, discord.questions, core.store.replies)
        return DiscordPart([HelpdeskCommands(channels)], [listener])

    return Feature(records=[channels], on_discord=on_discord)
