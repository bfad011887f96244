"""Opens a question's links to messages, and says under an answer what a search or recap left out."""

from dataclasses import dataclass

from bot.agent.hooks import FinishedTurn, Turn
from bot.features.channels.feature import OneSearch
from bot.features.channels.links import MessageLinks
from bot.features.channels.recap import Coverage


@dataclass
class ChannelHooks(OneSearch):
    links: MessageLinks

    async def brief(self, turn: Turn) -> None:
        if "/channels/" in turn.question.words:
            turn.context.extend(await self.links.opened(turn))

    async def after_turn(self, turn: FinishedTurn) -> None:
        turn.notes.extend(turn.caller.state(Coverage).notes(turn.caller.language))
