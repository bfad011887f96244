"""The loop, and the one place that decides what of it a channel gets to see."""

import logging
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial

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
from bot.agent.guess import TakenGuess, take_guess
from bot.agent.history import History, past_calls, tell_request_states
from bot.agent.hooks import AnswerEditor, FinishedTurn, Guess, Turn
from bot.agent.toolbox import MAX_OFFERED, Offer
from bot.agent.turn import Front, Question
from bot.llm.model import Exchange, Model
from bot.llm.types import Failure, ModelError, Prompt, Reply, Said
from bot.locales import say
from bot.store.history import Answer
from tools import Tool

log = logging.getLogger(__name__)


@dataclass
class _Running:
    caller: Caller
    offer: Offer
    choice: str
    exchange: Exchange
    prompt_with: Callable[[Guess | None], Prompt]
    guess: TakenGuess | None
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
        """Yields a turn's events. Nothing of a private turn gets past here, so no front can show it."""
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
        usage = turn.exchange.usage
        yield Answered(answer.for_people, answer.notes, usage, failure, answer.buttons, answer.files)

    async def _begin(self, caller: Caller) -> _Running:
        offer = self._toolbox.offer(caller.server, caller.viewer)
        history = await self._history.recall(caller)
        await tell_request_states(history, caller, self._hooks)
        choice = caller.question.tool_choice or self._settings.tool_choice
        turn = Turn(caller, self._gate.look_up, choice)
        if offer.findable:
            turn.tool_guidance.append(finder.hint(offer))
            offer = offer._replace(locked=[])  # hundreds of names would cost more than they help
        for hooks in self._hooks:
            await hooks.brief(turn)
        taken = await take_guess(self._hooks, turn)
        if taken and taken.guess.documents:
            choice = "none"
        build = partial(prompt.build, turn, None if choice == "none" else offer, history)
        exchange = self._model.begin(build(taken.guess if taken else None))
        return _Running(caller, offer, choice, exchange, build, taken)

    async def _rounds(self, turn: _Running) -> AsyncGenerator[Event]:
        """Calls tools until the model has what it needs. The answer grows in `turn.text`."""
        caller, exchange, plan = turn.caller, turn.exchange, self._plan(turn.choice, turn.offer)
        while plan:
            choice, tools = plan[0]
            earlier, text, reply = turn.text, "", Reply("", [])
            async with aclosing(exchange.stream(self._tools_now(turn, choice, tools), choice)) as stream:
                async for piece in stream:
                    if isinstance(piece, Reply):
                        reply, text = piece, piece.text
                    else:
                        text = text + piece.text if isinstance(piece, Said) else ""
                        yield self._drafted(caller, _joined(earlier, text))
            if choice != "none" and await self._withdraws_guess(turn, reply):
                if text:
                    yield self._drafted(caller, earlier)
                continue
            turn.text = _joined(earlier, text)
            if not reply.calls:
                if reply.cut_off:
                    caller.notes.append(say(caller.language, "note.cut_off"))
                return
            if plan := plan[1:]:
                called = {call.name for call in reply.calls}
                yield ToolsStarted([tool for tool in turn.offer.usable if tool.name in called])
                results = await self._gate.run_round(caller, reply.calls, choice)
                exchange.add_round(reply, [result.content for result in results])
                yield ToolsFinished(results)
                if any(result.pending for result in results):
                    plan = plan[-1:]  # one more answer, with no tools
        turn.text = _joined(turn.text, say(caller.language, "model.out_of_rounds"))

    def _plan(self, choice: str, offer: Offer) -> list[tuple[str, list[Tool]]]:
        """Returns each request's tool choice and tools. A forced choice binds only the first."""
        usual = ("none" if choice == "none" else "auto", offer.offered)
        forced = [tool for tool in offer.usable if tool.name == choice]
        first = (choice, forced or offer.offered) if forced or choice == "required" else usual
        return [first, *(usual for _ in range(1, self._settings.max_rounds)), ("none", offer.offered)]

    def _tools_now(self, turn: _Running, choice: str, planned: list[Tool]) -> list[Tool]:
        if turn.choice == "none":
            return []
        if choice in ("auto", "required", "none"):  # else that very tool was asked for
            spare = {name for hooks in self._hooks for name in hooks.spare_tools(turn.caller)}
            planned = [tool for tool in planned if tool.name not in spare]
        return [*planned, *turn.caller.state(finder.FoundTools).values()][:MAX_OFFERED]

    async def _withdraws_guess(self, turn: _Running, reply: Reply) -> bool:
        """Takes the guess out of the prompt if a call would need a click for its sake, and says so."""
        taken, caller = turn.guess, turn.caller
        if not taken or not await taken.is_only_cause_of_a_click(self._gate, caller, reply.calls):
            return False
        taken.withdraw(caller)
        turn.guess = None
        turn.exchange.change_prompt(turn.prompt_with(None))
        return True

    def _drafted(self, caller: Caller, draft: str) -> Drafted:
        is_held = caller.question.overheard and silence.may_become_silence(draft)
        return Drafted("" if is_held else self._shown(caller, draft))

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
            [*attachments.notes, *dict.fromkeys(caller.notes)],  # two calls may leave the same note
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
            *footnotes.about_tools(language, caller.rounds, finished.used),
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
