"""The loop, and the one place that decides what of it a channel gets to see."""

import logging
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import TYPE_CHECKING

from bot.agent import footnotes as notes
from bot.agent import prompt
from bot.agent.events import Answered, Drafted, Event, Sealed, ToolsFinished, ToolsStarted, Withheld
from bot.agent.history import History
from bot.agent.toolbox import Offer
from bot.agent.turn import Front, Question, Turn
from bot.app import App
from bot.llm.types import ModelError, Reply, Said
from bot.locales import say
from tools import Tool

if TYPE_CHECKING:
    from bot.llm.model import Exchange, Model

log = logging.getLogger(__name__)


class Agent:
    def __init__(self, app: App, model: "Model", memory: History) -> None:
        self._app = app
        self._model = model
        self._memory = memory

    async def answer(self, question: Question, front: Front) -> AsyncIterator[Event]:
        """Nothing of a private turn gets past here, so no front can show it by mistake."""
        turn = self._app.begin(question, front)
        async with aclosing(self._answer(turn)) as events:
            async for event in events:
                if not turn.withheld:
                    yield event
                elif isinstance(event, ToolsFinished):
                    yield Withheld()
                elif isinstance(event, Answered):
                    yield Sealed()

    async def _answer(self, turn: Turn) -> AsyncGenerator[Event]:
        """The rounds, with everything that is kept of them before the last event."""
        question, began = turn.question, time.monotonic()
        offer = self._app.toolbox.offer(question.server, question.person, question.place)
        exchange = self._model.begin(prompt.build(turn, offer, await self._memory.recall(turn)))
        outcome, failure, apology = "cancelled", None, ""
        try:
            async with aclosing(self._rounds(turn, exchange, offer)) as events:
                async for event in events:
                    yield event
            outcome = "answered"
        except ModelError as error:
            outcome, failure = f"model {error.kind}", error.kind
            apology = notes.apology(question.language, error)
        finally:
            _log_turn(turn, exchange, outcome, began)
            await self._app.store.ledger.spend(
                question.server.id, question.person.id, turn.today, exchange.usage
            )
        if exchange.images_dropped:
            turn.notes.append(say(question.language, "note.no_images"))
        lines = [*question.attachments.notes, *turn.notes, *notes.about_tools(question.language, turn.rounds)]
        answered = Answered(_joined(turn.text, apology), lines, exchange.usage, failure)
        await self._memory.keep(turn, answered)
        yield answered

    async def _rounds(self, turn: Turn, exchange: "Exchange", offer: Offer) -> AsyncGenerator[Event]:
        """Calls tools until the model has what it needs. The answer grows in `turn.text`."""
        plan = self._plan(turn.question, offer)
        for number, (choice, tools) in enumerate(plan, 1):
            earlier, text, reply = turn.text, "", Reply("", [])
            async with aclosing(exchange.stream(tools, choice)) as stream:
                async for piece in stream:
                    if isinstance(piece, Reply):
                        reply, text = piece, piece.text
                    else:
                        text = text + piece.text if isinstance(piece, Said) else ""
                        yield Drafted(_joined(earlier, text))
            turn.text = _joined(earlier, text)
            if not reply.calls:
                if reply.cut_off:
                    turn.notes.append(say(turn.question.language, "note.cut_off"))
                return
            if number < len(plan):
                called = {call.name for call in reply.calls}
                yield ToolsStarted([tool.name for tool in tools if tool.name in called])
                results = await self._app.gate.run_all(reply.calls, turn, choice)
                exchange.add_round(reply, [result.content for result in results])
                yield ToolsFinished(results)
        turn.text = _joined(turn.text, say(turn.question.language, "model.out_of_rounds"))

    def _plan(self, question: Question, offer: Offer) -> list[tuple[str, list[Tool]]]:
        """Each request's tool choice and tools. A forced choice binds the first only, and unlocks nothing."""
        settings = self._app.settings
        choice = question.tool_choice or settings.tool_choice
        usual = ("none" if choice == "none" else "auto", offer.offered)
        forced = [tool for tool in offer.offered + offer.left_out if tool.name == choice]
        first = (choice, forced or offer.offered) if forced or choice == "required" else usual
        return [first, *[usual] * (settings.max_rounds - 1), ("none", offer.offered)]


def _joined(earlier: str, later: str) -> str:
    later = later.lstrip("\n").rstrip()
    return f"{earlier}\n\n{later}" if earlier and later else earlier or later


def _log_turn(turn: Turn, exchange: "Exchange", outcome: str, began: float) -> None:
    place, usage = turn.question.place, exchange.usage
    calls = [f"{r.tool.name if r.tool else '?'}:{r.code or 'OK'}" for results in turn.rounds for r in results]
    log.info(
        "%s in %.2f s: server=%d channel=%d user=%d private=%s tools=%s tokens=%d+%d",
        outcome,
        time.monotonic() - began,
        place.server_id,
        place.conversation_id,
        turn.person.id,
        "yes" if turn.confidential else "no",
        ",".join(calls) or "-",
        usage.prompt_tokens,
        usage.completion_tokens,
    )
