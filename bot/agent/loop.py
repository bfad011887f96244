"""The loop, and the one place that decides what of it a channel gets to see."""

import logging
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from dataclasses import dataclass

from bot.access import urls
from bot.agent import finder, footnotes, prompt, silence
from bot.agent.caller import Caller
from bot.agent.core import Core
from bot.agent.events import (
    Answered,
    AnsweredPrivately,
    Drafted,
    Event,
    ToolsFinished,
    ToolsStarted,
    TurnedPrivate,
)
from bot.agent.history import History, past_calls, tell_request_states
from bot.agent.hooks import AnswerEditor, FinishedTurn, Turn
from bot.agent.toolbox import MAX_OFFERED, Offer
from bot.agent.turn import Front, Question
from bot.llm.model import Exchange, Model
from bot.llm.types import Failure, ModelError, Reply, Said
from bot.locales import say
from bot.store.history import Answer
from tools import Tool

log = logging.getLogger(__name__)


@dataclass
class _Running:
    caller: Caller
    offer: Offer
    exchange: Exchange
    text: str = ""  # the answer, as far as whole rounds have given it


class Agent:
    """Answers questions, for Discord and the terminal alike."""

    def __init__(self, core: Core, model: Model, history: History) -> None:
        self._settings, self._toolbox, self._gate = core.settings, core.toolbox, core.gate
        self._profiles, self._store = core.profiles, core.store
        self._hooks = core.hooks
        self._model = model
        self._history = history

    async def answer(self, question: Question, front: Front) -> AsyncIterator[Event]:
        """Nothing of a private turn gets past here, so no front can show it by mistake."""
        caller = await self._profiles.caller(question, front)
        async with aclosing(self._answer(caller)) as events:
            async for event in events:
                if not caller.hidden_from_channel:
                    yield event
                elif isinstance(event, ToolsFinished):
                    yield TurnedPrivate()
                elif isinstance(event, Answered):
                    yield AnsweredPrivately(event.failure)

    async def _answer(self, caller: Caller) -> AsyncGenerator[Event]:
        """Runs the rounds, and stores all that is kept of them before the last event."""
        began, question, language = time.monotonic(), caller.question, caller.language
        turn = await self._begin(caller)
        outcome, failure, apology = "cancelled", None, ""
        try:
            async with aclosing(self._rounds(turn)) as events:
                async for event in events:
                    yield event
            outcome = "answered"
        except ModelError as error:
            outcome, failure = f"model {error.kind}", error.kind
            apology = footnotes.apology(language, error)
        finally:
            _log_turn(turn, outcome, began)
            day = self._profiles.server_day(question.server)
            with footnotes.despite_storage(language, caller.notes):
                await self._store.usage.spend(
                    question.server.id, question.person.id, day, turn.exchange.usage
                )
        is_silent = question.overheard and not failure and silence.is_silence(turn.text)
        if is_silent:
            turn.text = ""
        answer = await self._finish(turn, failure, apology)
        if is_silent and not _has_news(caller):
            return
        with footnotes.despite_storage(language, answer.notes):
            await self._history.keep(caller, answer, turn.text if failure else None)
        shown = answer.text if answer.shown is None else answer.shown
        yield Answered(shown, answer.notes, turn.exchange.usage, failure, answer.buttons, answer.files)

    async def _begin(self, caller: Caller) -> _Running:
        offer = self._toolbox.offer(caller.server, caller.viewer)
        history = await self._history.recall(caller)
        await tell_request_states(history, caller, self._hooks)
        turn = Turn(caller, self._gate.look_up)
        if offer.findable:
            turn.system.append(finder.hint(offer))
            offer = offer._replace(locked=[])  # hundreds of names would cost more than they help
        for hooks in self._hooks:
            await hooks.brief(turn)
        return _Running(caller, offer, self._model.begin(prompt.build(turn, offer, history)))

    async def _rounds(self, turn: _Running) -> AsyncGenerator[Event]:
        """Calls tools until the model has what it needs. The answer grows in `turn.text`."""
        caller, exchange, plan = turn.caller, turn.exchange, self._plan(turn.caller.question, turn.offer)
        for number, (choice, tools) in enumerate(plan, 1):
            if choice in ("auto", "required", "none"):  # else that very tool was asked for
                spare = {name for hooks in self._hooks for name in hooks.spare_tools(caller)}
                tools = [tool for tool in tools if tool.name not in spare]
            tools = [*tools, *caller.state(finder.FoundTools).values()][:MAX_OFFERED]
            earlier, text, reply = turn.text, "", Reply("", [])
            async with aclosing(exchange.stream(tools, choice)) as stream:
                async for piece in stream:
                    if isinstance(piece, Reply):
                        reply, text = piece, piece.text
                    else:
                        text = text + piece.text if isinstance(piece, Said) else ""
                        draft = _joined(earlier, text)
                        is_held = caller.question.overheard and silence.may_become_silence(draft)
                        yield Drafted("" if is_held else self._shown(caller, draft))
            turn.text = _joined(earlier, text)
            if not reply.calls:
                if reply.cut_off:
                    caller.notes.append(say(caller.language, "note.cut_off"))
                return
            if number < len(plan):
                called = {call.name for call in reply.calls}
                yield ToolsStarted([tool for tool in turn.offer.usable if tool.name in called])
                results = await self._gate.run_round(caller, reply.calls, choice)
                exchange.add_round(reply, [result.content for result in results])
                yield ToolsFinished(results)
                if any(result.pending for result in results):
                    plan[number:] = plan[-1:]  # one more answer, with no tools
        turn.text = _joined(turn.text, say(caller.language, "model.out_of_rounds"))

    def _plan(self, question: Question, offer: Offer) -> list[tuple[str, list[Tool]]]:
        """Returns each request's tool choice and tools. A forced choice binds only the first."""
        choice = question.tool_choice or self._settings.tool_choice
        usual = ("none" if choice == "none" else "auto", offer.offered)
        forced = [tool for tool in offer.usable if tool.name == choice]
        first = (choice, forced or offer.offered) if forced or choice == "required" else usual
        return [first, *(usual for _ in range(1, self._settings.max_rounds)), ("none", offer.offered)]

    async def _finish(self, turn: _Running, failure: Failure | None, apology: str) -> Answer:
        """Returns the answer with all that code adds to the model's words."""
        caller, attachments, language = turn.caller, turn.caller.question.attachments, turn.caller.language
        editors, shown = self._editors(caller), self._shown(caller, turn.text)
        cited = [source for editor in editors for source in editor.cited(shown)]
        finished = FinishedTurn(
            caller,
            shown,
            failure,
            cited,
            [*attachments.notes, *caller.notes],
            fell_back_after=turn.exchange.fell_back_after,
        )
        with footnotes.despite_storage(language, finished.notes):
            await self._store.refresh()  # the terminal may have erased the asker meanwhile
        for hooks in self._hooks:
            with footnotes.despite_storage(language, finished.notes):
                await hooks.after_turn(finished)
        private_because = caller.private_because if caller.place.channel_id else []
        notes = [
            *finished.notes,
            *(say(language, key) for key in turn.exchange.notes),
            *footnotes.about_tools(language, caller.rounds),
            *footnotes.about_privacy(language, private_because, caller.viewer.subjects()),
        ]
        replayed = turn.text
        for editor in editors:
            replayed = editor.replayed(replayed)
        return Answer(
            _joined(replayed, apology),
            notes,
            past_calls(caller),
            caller.label,
            attachments.attached,
            None if shown == replayed else _joined(shown, apology),
            finished.buttons,
            caller.files,
        )

    def _editors(self, caller: Caller) -> list[AnswerEditor]:
        return [editor for hooks in self._hooks if (editor := hooks.editor(caller))]

    def _shown(self, caller: Caller, text: str) -> str:
        for editor in self._editors(caller):
            text = editor.shown(text)
        return _unmasked(caller, text) if "](" in text and caller.confidential else text


def _has_news(caller: Caller) -> bool:
    """Whether code has something to tell the asker, even if the model has not."""
    return bool(caller.notes) or any(one.tool and one.tool.writes and one.ran for one in caller.results)


def _unmasked(caller: Caller, text: str) -> str:
    """Shows in full each link that the model may have made up, as it could carry the turn's data away."""
    results, given_urls = caller.results, caller.exposure.given_urls
    echoed = " ".join(result.call.raw_arguments for result in results)
    returned = " ".join(result.content for result in results if not result.code)
    return urls.unmasked(
        text, lambda url: urls.is_given(url, given_urls) or (url in returned and url not in echoed)
    )


def _joined(earlier: str, later: str) -> str:
    later = later.lstrip("\n").rstrip()
    return f"{earlier}\n\n{later}" if earlier and later else earlier or later


def _log_turn(turn: _Running, outcome: str, began: float) -> None:
    caller, usage = turn.caller, turn.exchange.usage
    calls = [f"{r.tool.name if r.tool else '?'}:{r.code or 'OK'}" for r in caller.results]
    log.info(
        "%s in %.2f s: server=%d channel=%d user=%d private=%s tools=%s tokens=%d+%d",
        outcome,
        time.monotonic() - began,
        caller.place.server_id,
        caller.place.conversation_id,
        caller.person.id,
        "yes" if caller.private else "no",
        ",".join(calls) or "-",
        usage.prompt_tokens,
        usage.completion_tokens,
    )
