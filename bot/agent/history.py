"""What a turn is told of earlier ones, and what is kept of it for later ones."""

import json
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from typing import Protocol

from bot.access.exposure import OUTSIDE_TEXT, Confidential
from bot.access.labels import channel_lock
from bot.agent import prompt
from bot.agent.caller import Caller
from bot.agent.events import Result
from bot.agent.hooks import Hooks
from bot.llm.types import PastCall, PastTurn
from bot.store.encoding import dump_rounds, load_rounds
from bot.store.history import MAX_MESSAGES, Answer, Origin, StoredMessage, own_part
from tools.text import clipped, estimate_tokens

BUDGET_TOKENS = 18_000
AFTER_CUT_TOKENS = 12_000  # a big step, so that the prompt's start then stays the same for long
WORKED = "(It worked. The result was not kept.)"
REQUEST = "request "  # and its id: the stored outcome of a call that was sent for approval
MAX_REPLAYED_BYTES = 12_000  # of one answer, and of its calls: more would push the channel's history out


# Compares questions with Discord, erases those that were deleted, and returns the ids that it cannot verify.
Verify = Callable[[Iterable[Origin]], Awaitable[set[int]]]


class History(Protocol):
    """Where a front's conversations are kept."""

    async def recall(self, caller: Caller) -> list[PastTurn]: ...

    async def keep(self, caller: Caller, answer: Answer, failed_after: str | None) -> None:
        """Stores the turn. `failed_after` is what the model had said by then, if it failed."""


async def nothing_to_verify(origins: Iterable[Origin]) -> set[int]:
    """Doubts no question. It is the terminal's `Verify`."""
    return set()


def tokens(message: StoredMessage) -> int:
    text = f"{message.speaker}{message.text}{message.attached}{message.answer}{message.rounds}"
    return max(estimate_tokens(text) + 8, BUDGET_TOKENS // MAX_MESSAGES)


def within_budget(messages: list[StoredMessage]) -> list[StoredMessage]:
    """Returns all messages if they fit, or else only the newest, with long answers clipped."""
    messages = list(map(_clipped, messages))
    sizes = list(map(tokens, messages))
    total, first = sum(sizes), 0
    if total > BUDGET_TOKENS:
        while total > AFTER_CUT_TOKENS and (first < len(sizes) - 1 or total > BUDGET_TOKENS):
            total -= sizes[first]
            first += 1
    return messages[first:]


class SessionHistory:
    """A conversation in the terminal, which ends with it."""

    def __init__(self) -> None:
        self._messages: list[StoredMessage] = []

    async def recall(self, caller: Caller) -> list[PastTurn]:
        self._messages = within_budget(self._messages)
        return replay(self._messages, caller)

    async def keep(self, caller: Caller, answer: Answer, failed_after: str | None) -> None:
        if failed_after is None:
            asked, rounds = caller.question.message, dump_rounds(answer.rounds)
            turn = StoredMessage(
                asked.id, asked.speaker, asked.text, "", answer.text, rounds, label=answer.label
            )
            self._messages.append(turn)


def past_calls(caller: Caller) -> list[list[PastCall]]:
    rounds = (
        [PastCall(r.tool.name, r.call.arguments or {}, _outcome(r)) for r in results if r.tool]
        for results in caller.rounds
    )
    return [calls for calls in rounds if calls]


def _outcome(result: Result) -> str:
    if result.pending:
        return f"{REQUEST}{result.request_id}"
    return json.dumps({"error": True, "code": result.code}) if result.code else WORKED


async def tell_request_states(history: list[PastTurn], caller: Caller, features: Sequence[Hooks]) -> None:
    """Puts the present state of each request in the place of its id."""
    for calls in (calls for turn in history for calls in turn.rounds):
        for position, call in enumerate(calls):
            if call.outcome.startswith(REQUEST):
                request_id = int(call.outcome.removeprefix(REQUEST))
                states = [await hooks.request_state(caller, request_id) for hooks in features]
                state = next(filter(None, states), "What became of it is not known here.")
                calls[position] = replace(call, outcome=f"(It was sent for approval. As of now: {state})")


def _clipped(message: StoredMessage) -> StoredMessage:
    if message.answer:
        answer = clipped(message.answer, MAX_REPLAYED_BYTES, f"\n{prompt.CLIPPED_NOTE}")
        message = message._replace(answer=answer)
    if message.rounds and len(message.rounds.encode(errors="replace")) > MAX_REPLAYED_BYTES:
        message = message._replace(rounds="")
    return message


def replay(messages: list[StoredMessage], caller: Caller) -> list[PastTurn]:
    """Turns stored messages into a prompt's history. The turn inherits each answer's label and exposure."""
    past, clock = [], prompt.TimeLines(caller.profile.timezone)
    is_closed = channel_lock(caller.place) in caller.label.restricted
    if is_closed and caller.question.title:
        caller.exposure.confidential.append(Confidential(caller.question.title))
    for message in messages:
        said = prompt.line(message.speaker, prompt.named(message.text, caller), message.attached)
        if time_line := clock.before(message.id):
            said = f"{time_line}\n{said}"
        answer = prompt.PRIVATE_NOTE if message.answered_privately else message.answer
        past.append(PastTurn(said, load_rounds(message.rounds), answer))
        if message.author_id == caller.person.id and answer is not None:
            caller.earlier_question = message
        _expose(message, past[-1].rounds, is_closed, caller)
    for label in {message.label for message in messages}:
        caller.take(label.passed_on())
    return past


def _expose(message: StoredMessage, rounds: list[list[PastCall]], is_closed: bool, caller: Caller) -> None:
    """Adds a message to the turn's exposure. `is_closed` says that not every member may read here."""
    exposure, is_private = caller.exposure, message.label.owner_id is not None
    calls = [call for calls in rounds for call in calls]
    if message.attached:
        exposure.steering.add(OUTSIDE_TEXT)
    exposure.apps_spoke |= prompt.is_app(message.speaker)
    exposure.others_spoke |= message.author_id != caller.person.id or own_part(message.text) != message.text
    if is_private or not caller.private:  # a channel's calls are not those of a private conversation
        exposure.sent += [(call.name, call.arguments) for call in calls if call.outcome == WORKED]
    is_copied_answer = message.label.restricted and not message.answer
    if is_private or is_closed or is_copied_answer:
        exposure.confidential.append(Confidential(message.text))
    if message.answer and (is_private or is_closed or message.label.restricted):
        values = [str(value) for call in calls for value in call.arguments.values()]
        exposure.add_answer("\n".join([message.answer, *values]), message.label, channel_lock(caller.place))
