"""A turn's dealings with one endpoint: its requests, and what to change or wait for when one fails."""

import asyncio
import json
import logging
import random
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic_core import to_json

from bot.llm.endpoint import Endpoint
from bot.llm.failures import Failed
from bot.llm.types import Json, Prompt, Reply
from bot.llm.watchdog import Watchdog
from bot.llm.wire import chat, responses
from bot.llm.wire.quirks import Quirk, asked_for, optional_fields
from bot.llm.wire.reader import Reader
from bot.llm.wire.transcript import Round, fitted, sizes, transcribe
from tools import Tool

log = logging.getLogger(__name__)

TIMEOUTS_PER_TURN = 5
RETRY_PAUSES = (0.1, 0.7)
MAX_RETRY_AFTER = 20


@dataclass(frozen=True)
class Request:
    path: str
    content: bytes
    call_ids: set[str]


class Attempt:
    """A change is the turn's own until a request works with it. Only then does the endpoint keep it."""

    def __init__(self, endpoint: Endpoint, prompt: Prompt, rounds: list[Round], timeout: float) -> None:
        self.endpoint = endpoint
        self.quirks = endpoint.quirks
        self.watchdog = Watchdog(timeout, timeout * TIMEOUTS_PER_TURN)
        self._prompt = prompt
        self._rounds = rounds
        self._room = endpoint.room
        self._pauses = list(RETRY_PAUSES)
        self.start_round((), "auto")

    def start_round(self, tools: Sequence[Tool], choice: str) -> None:
        self._tools, self._choice = tools, choice
        self._may_ask_again = True  # after a reply with nothing in it

    def request(self) -> Request:
        return self._request(self.quirks)

    def reader(self) -> Reader:
        if Quirk.RESPONSES_API in self.quirks:
            return responses.ResponsesReader()
        return chat.ChatReader(self.endpoint.starts_in_thought)

    def accept(self, request: Request, reader: Reader) -> Reply:
        """Raises Failed for a reply that is of no use."""
        never_closed = reader.visible.held
        reply = reader.reply(self.endpoint, request.call_ids)
        if reader.visible.had_markup and not reply.calls and self._may_ask_again:
            if self._choice == "none":
                self.quirks |= {Quirk.IGNORES_CHOICE_NONE}
            raise Failed("empty", "a call was written as text")
        if not reply.text and not reply.calls:
            raise Failed("empty", "the reply was empty")
        if never_closed and reply.text:  # one stray tag must not end streaming for good
            self.endpoint.starts_in_thought = False
        self._remember()
        return reply

    def _remember(self) -> None:
        for quirk in self.quirks - self.endpoint.quirks:
            log.info("Adapted to %s: %s", self.endpoint.name, quirk.name)
        self.endpoint.quirks |= self.quirks
        if self._room and not self._prompt.images:  # images fill a context that their bytes say nothing of
            self.endpoint.room = min(self._room, self.endpoint.room or self._room)

    async def recover(self, failure: Failed) -> bool:
        """Whether another request is worth sending."""
        if failure.kind == "too_long":
            return self._drop_history()
        if self._adapt(failure.words):
            return True
        if failure.kind == "empty":
            again, self._may_ask_again = self._may_ask_again, False
            return again
        if not failure.transient or not self._pauses:
            return False
        pause = failure.retry_after + self._pauses.pop(0) * random.uniform(0.7, 1.3)
        if failure.retry_after > MAX_RETRY_AFTER or pause >= self.watchdog.budget:
            return False
        self.watchdog.budget -= pause
        await asyncio.sleep(pause)
        return True

    def _adapt(self, error_words: str) -> bool:
        for quirk in asked_for(error_words):
            if self._request(self.quirks | {quirk}) != self.request():
                self.quirks |= {quirk}
                return True
        return False

    def _drop_history(self) -> bool:
        turns, rest = sizes(self._fitted(), self._rounds)
        if turns:
            self._room = rest + sum(turns) // 2
        return bool(turns)

    def _fitted(self) -> Prompt:
        return fitted(self._prompt, self._rounds, self._room) if self._room else self._prompt

    def _request(self, quirks: frozenset[Quirk]) -> Request:
        endpoint = self.endpoint
        transcript = transcribe(self._fitted(), self._rounds, self._tools, self._choice, endpoint, quirks)
        fields = {"model": endpoint.model} | optional_fields(
            endpoint.extra_body, quirks, bool(transcript.tools)
        )
        if Quirk.RESPONSES_API in quirks:
            path, body = responses.PATH, responses.body(transcript, fields)
        else:
            path, body = chat.PATH, chat.body(transcript, fields, quirks)
        return Request(path, _encoded(body | {"stream": True}), transcript.call_ids)


def _encoded(body: Json) -> bytes:
    try:
        return to_json(body)  # `json` would hold up the event loop over a few images
    except ValueError:  # half of a surrogate pair, from a model or a tool
        return json.dumps(body, ensure_ascii=False).encode(errors="replace")
