"""What a turn is told of earlier ones, and what is kept of it for later ones."""

import json
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Protocol

from bot.access.labelled import Locked
from bot.access.labels import PLAIN
from bot.agent import prompt
from bot.agent.caller import Caller
from bot.agent.turn import Question
from bot.clock import id_days_ago, time_of
from bot.llm.types import PastCall, PastTurn
from bot.store.encoding import dump_rounds, load_rounds
from bot.store.history import MAX_MESSAGES, Answer, ChannelHistory, StoredMessage
from bot.store.private import PrivateHistory
from tools.text import estimate_tokens

BUDGET_TOKENS = 18_000
AFTER_CUT_TOKENS = 12_000  # a big step, so that the prompt's start then stays the same for long
KEPT_ATTACHED_CHARACTERS = 12_000


class History(Protocol):
    """Where a front's conversations are kept."""

    async def recall(self, question: Question, caller: Caller) -> list[PastTurn]: ...

    async def keep(
        self, question: Question, caller: Caller, answer: Answer, failed_after: str | None
    ) -> None:
        """`failed_after`: if the model failed, what it had said by then."""


def tokens(message: StoredMessage) -> int:
    text = f"{message.speaker}{message.text}{message.attached}{message.answer}{message.rounds}"
    return max(estimate_tokens(text) + 8, BUDGET_TOKENS // MAX_MESSAGES)


def within_budget(messages: list[StoredMessage]) -> list[StoredMessage]:
    """All of them, or else a good deal fewer: the newest."""
    sizes = list(map(tokens, messages))
    total, first = sum(sizes), 0
    if total > BUDGET_TOKENS:
        while total > AFTER_CUT_TOKENS and (first < len(sizes) - 1 or total > BUDGET_TOKENS):
            total -= sizes[first]
            first += 1
    return messages[first:]


class StoredHistory:
    """The channel's history and, where only the asker reads the reply, their private conversation."""

    def __init__(self, channels: ChannelHistory, private: PrivateHistory) -> None:
        self._channels = channels
        self._private = private
        self._last_cut: dict[tuple[int, int], int] = {}

    async def recall(self, question: Question, caller: Caller) -> list[PastTurn]:
        place = question.place
        window = (place.conversation_id, question.person.id if question.direct else 0)
        first_id = max(self._last_cut.get(window, 0), id_days_ago(question.server.settings.retention_days))
        messages = [
            message
            for message in await self._of_channel(caller, first_id, question.message.id)
            if message.answer or message.answered_privately or message.id not in question.in_progress
        ]
        if question.direct:
            messages = sorted({m.id: m for m in messages + await self._of_person(caller, first_id)}.values())
        shown = within_budget(messages)
        if len(shown) < len(messages):
            self._last_cut[window] = messages[-len(shown) - 1].id + 1
        if place.in_thread and window in self._last_cut:
            first_post = place.conversation_id
            shown = await self._of_channel(caller, first_post, first_post + 1) + shown
        return _replay(shown, caller)

    async def _of_channel(self, caller: Caller, first_id: int, before_id: int) -> list[StoredMessage]:
        if caller.place.channel_id:
            with suppress(Locked):
                return await caller.read_messages(
                    await self._channels.newest(caller.place, first_id, before_id)
                )
        return []

    async def _of_person(self, caller: Caller, first_id: int) -> list[StoredMessage]:
        readable = []
        for turn in await self._private.newest(caller.server.id, caller.person.id, first_id):
            with suppress(Locked):
                readable.append(await caller.read(turn))
        return readable

    async def keep(
        self, question: Question, caller: Caller, answer: Answer, failed_after: str | None
    ) -> None:
        if question.server.was_erased(question.message.id, question.person.id, question.place):
            return  # while the turn ran
        if len(answer.attached) > KEPT_ATTACHED_CHARACTERS:
            attached = answer.attached[:KEPT_ATTACHED_CHARACTERS] + "\n[The rest was not kept.]"
            answer = replace(answer, attached=attached)
        if caller.private:
            await self._private.add(question.place, question.message, answer)
            return
        if failed_after is not None:
            answer = replace(answer, text=f"{failed_after}\n{prompt.FAILED_NOTE}".strip())
        await self._channels.answer(question.place, question.message.id, answer)


class SessionHistory:
    """A conversation in the terminal, which ends with it."""

    def __init__(self) -> None:
        self._messages: list[StoredMessage] = []
        self._label = PLAIN

    async def recall(self, question: Question, caller: Caller) -> list[PastTurn]:
        self._messages = within_budget(self._messages)
        caller.take(self._label)
        return _replay(self._messages, caller)

    async def keep(
        self, question: Question, caller: Caller, answer: Answer, failed_after: str | None
    ) -> None:
        if failed_after is None:
            asked, self._label = question.message, answer.label
            rounds = dump_rounds(answer.rounds)
            self._messages.append(StoredMessage(asked.id, asked.speaker, asked.text, "", answer.text, rounds))


def past_calls(caller: Caller) -> list[list[PastCall]]:
    rounds = (
        [PastCall(r.tool.name, r.call.arguments or {}, _outcome(r.code)) for r in results if r.tool]
        for results in caller.rounds
    )
    return [calls for calls in rounds if calls]


def _outcome(code: str | None) -> str:
    return json.dumps({"error": True, "code": code}) if code else "(It worked. The result was not kept.)"


def _replay(messages: list[StoredMessage], caller: Caller) -> list[PastTurn]:
    past = []
    last_day = None
    for message in messages:
        said = prompt.line(message.speaker, message.text, message.attached)
        if (day := datetime.fromtimestamp(time_of(message.id), caller.profile.timezone).date()) != last_day:
            said, last_day = f"{prompt.day_line(day)}\n{said}", day
        answer = prompt.PRIVATE_NOTE if message.answered_privately else message.answer
        past.append(PastTurn(said, load_rounds(message.rounds), answer))
    return past
