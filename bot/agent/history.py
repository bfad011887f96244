"""What a turn is told of earlier ones, and what is kept of it for later ones."""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Protocol

from bot.access.labelled import Locked
from bot.access.labels import PLAIN
from bot.agent import prompt
from bot.agent.caller import Caller
from bot.agent.turn import Question
from bot.clock import id_days_ago
from bot.llm.types import PastCall, PastTurn
from bot.store.channel_history import ChannelHistory, kept_from
from bot.store.encoding import dump_rounds, load_rounds
from bot.store.history import MAX_MESSAGES, Answer, StoredMessage
from bot.store.private import PrivateHistory
from tools.text import estimate_tokens

BUDGET_TOKENS = 18_000
AFTER_CUT_TOKENS = 12_000  # a big step, so that the prompt's start then stays the same for long
KEPT_ATTACHED_CHARACTERS = 12_000
MAX_REPLAYED_BYTES = 12_000  # of one answer, and of its calls: more would push the channel's history out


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
        server, place = question.server, question.place
        is_private = question.direct or question.label.owner_id == question.person.id
        window = (place.conversation_id, question.person.id if is_private else 0)
        first_id = max(self._last_cut.get(window, 0), id_days_ago(server.settings.retention_days))
        reads_channel = bool(place.channel_id) and caller.viewer.reads_here and server.records(place)
        true_from, messages = 0, []
        if reads_channel:
            true_from = await self._channels.verifier.catch_up(place, question.message.id)
            stored = await self._channels.newest(server, place, max(first_id, true_from), question.message.id)
            messages = [
                message
                for message in await caller.read_messages(stored)
                if message.answer or message.answered_privately or message.id not in question.in_progress
            ]
        if is_private:
            messages = sorted({m.id: m for m in messages + await self._of_person(caller, first_id)}.values())
        shown = within_budget(list(map(_clipped, messages)))
        if len(shown) < len(messages):
            self._last_cut[window] = messages[-len(shown) - 1].id + 1
        if window not in self._last_cut and true_from <= kept_from(server, place):
            return _replay(shown, caller)
        first_post = await self._first_post(caller, shown) if reads_channel and place.in_thread else []
        return [
            *_replay(first_post, caller),
            PastTurn(prompt.LEFT_OUT_NOTE, [], None),
            *_replay(shown, caller),
        ]

    async def _first_post(self, caller: Caller, shown: list[StoredMessage]) -> list[StoredMessage]:
        """Of a thread: it says what all the rest is about."""
        post_id = caller.place.conversation_id
        if any(message.id == post_id for message in shown):
            return []
        stored, _ = await self._channels.verified(caller.server, caller.place, [post_id])
        return list(map(_clipped, await caller.read_messages(stored)))

    async def _of_person(self, caller: Caller, first_id: int) -> list[StoredMessage]:
        server, person_id = caller.server, caller.person.id
        doubted = await self._channels.doubted_private_turns(server, person_id, first_id)
        viewer, readable = caller.viewer.for_one_pass(), []
        for turn in await self._private.newest(server.id, person_id, first_id):
            with suppress(Locked):
                if (message := await turn.open_for(viewer)).id not in doubted:
                    caller.take(turn.label)
                    readable.append(message)
        return readable

    async def keep(
        self, question: Question, caller: Caller, answer: Answer, failed_after: str | None
    ) -> None:
        if question.server.was_erased(question.message.id, question.person.id, question.place):
            return  # while the turn ran
        asked, answer = self._channels.as_edited(question.message, answer)
        if len(answer.attached) > KEPT_ATTACHED_CHARACTERS:
            attached = answer.attached[:KEPT_ATTACHED_CHARACTERS] + "\n[The rest was not kept.]"
            answer = replace(answer, attached=attached)
        if caller.private:
            await self._private.add(question.place, asked, answer)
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
        self._messages = within_budget(list(map(_clipped, self._messages)))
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


def _clipped(message: StoredMessage) -> StoredMessage:
    if message.answer and len(whole := message.answer.encode(errors="replace")) > MAX_REPLAYED_BYTES:
        start = whole[:MAX_REPLAYED_BYTES].decode(errors="ignore")
        message = message._replace(answer=f"{start}\n{prompt.CLIPPED_NOTE}")
    if message.rounds and len(message.rounds.encode(errors="replace")) > MAX_REPLAYED_BYTES:
        message = message._replace(rounds="")
    return message


def _replay(messages: list[StoredMessage], caller: Caller) -> list[PastTurn]:
    past, clock = [], prompt.TimeLines(caller.profile.timezone)
    for message in messages:
        said = prompt.line(message.speaker, prompt.named(message.text, caller), message.attached)
        caller.saw_file |= bool(message.attached)
        if time_line := clock.before(message.id):
            said = f"{time_line}\n{said}"
        answer = prompt.PRIVATE_NOTE if message.answered_privately else message.answer
        past.append(PastTurn(said, load_rounds(message.rounds), answer))
    return past
