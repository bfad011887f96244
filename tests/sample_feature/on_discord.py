from dataclasses import dataclass

from bot.discord.commands.context import admins_or
from bot.discord.commands.declaring import action
from bot.discord.parts import DiscordPart
from bot.discord.ui.screens import Screen

from .feature import BOARD_ROLE, Applause


@dataclass
class BoardButtons:
    applause: Applause

    @action("applaud", admins_or(BOARD_ROLE))
    async def applaud(self, context, argument):
        await self.applause.add(context.server.id, context.member.id)
        return Screen(context.say("board.noted"))


def build(feature, discord):
    return DiscordPart([BoardButtons(feature.applause)])
