"""A turn's dealings with one endpoint: its requests, and what to change or wait for when one fails."""

import asyncio
import logging
import random
from collections.abc import Sequence
from dataclasses import replace

from bot.llm.client import encoded
from bot.llm.endpoint import Endpoint, Request
from bot.llm.failures import Failed
from bot.llm.omissions import Omissions
from bot.llm.refused_tools import Trial, may_be_about_a_tool
from bot.llm.types import Json, Prompt, Reply
from bot.llm.watchdog import Watchdog
from bot.llm.wire import chat, responses
from bot.llm.wire.quirks import Quirk, asked_for, optional_fields
from bot.llm.wire.reader import Reader
from bot.llm.wire.schemas import declare, with_own_names
from bot.llm.wire.transcript import Round, transcribe
from bot.llm.wire.visible import VisibleText
from tools import Tool

log = logging.getLogger(__name__)

TIMEOUTS_PER_TURN = 5
RETRY_PAUSES = (0.1, 0.7)
MAX_RETRY_AFTER = 20
FROM_DOCUMENTS = "Answer in one or two sentences, in the language of the question."
CALL_PROPERLY = "A call that is written as text does not run. Use the tool-calling interface."


class Attempt:
    """Adapts one turn's requests. The endpoint keeps a change only once a request has worked with it."""

    def __init__(self, endpoint: Endpoint, prompt: Prompt, rounds: list[Round], timeout: float) -> None:
        self.endpoint = endpoint
        self.quirks = endpoint.quirks
        self.watchdog = Watchdog(timeout, timeout * TIMEOUTS_PER_TURN)
        self.prompt = prompt
        self._rounds = rounds
        self._omissions = Omissions(prompt, rounds, endpoint.refused_histories)
        self._pauses = list(RETRY_PAUSES)

    @property
    def notes(self) -> list[str]:
        """Returns the keys of the sentences that say what its requests now lack."""
        lacks = {
            "note.no_images": self.prompt.images and Quirk.TEXT_ONLY in self.quirks,
            "note.images_left_out": self._omissions.images,
            "note.history_left_out": self._omissions.turns,
        }
        return [key for key, lacking in lacks.items() if lacking]

    @property
    def _sends_images(self) -> bool:
        return bool(self.prompt.images) and Quirk.TEXT_ONLY not in self.quirks and not self._omissions.images

    def start_round(self, tools: Sequence[Tool], choice: str) -> None:
        """Starts a round without the tools that the endpoint is known to refuse."""
        refused = self.endpoint.refused_tools
        self._tools = refused.others(tools)
        self._choice = "auto" if choice in refused.declarations else choice
        self._tools_are_fine_with: frozenset[Quirk] | None = None  # as a trial showed
        self._may_ask_again = True  # after a reply with nothing in it
        self._wrote_a_call = False

    def request(self) -> Request:
        path, body, call_ids = self._body(self.quirks)
        content = encoded(body)
        image_bytes = sum(map(len, self.prompt.images)) if self._sends_images else 0
        return Request(path, content, len(content) - image_bytes, call_ids)

    def reader(self) -> Reader:
        names = {name for tool in self._tools for name in (tool.name, declare(tool)["name"])}
        if Quirk.RESPONSES_API in self.quirks:
            return responses.ResponsesReader(VisibleText(tool_names=names))
        return chat.ChatReader(VisibleText(self.endpoint.starts_in_thought, names))

    def accept(self, request: Request, reader: Reader) -> Reply:
        """Returns the reply and keeps the changes that led to it. Raises Failed if it is of no use."""
        never_closed = reader.visible.held
        reply = reader.reply(self.endpoint, request.call_ids)
        if reader.visible.had_markup and not reply.calls and (self._may_ask_again or not reply.text):
            if self._choice == "none":
                self.quirks |= {Quirk.IGNORES_CHOICE_NONE}
            self._wrote_a_call = self._choice != "none"
            raise Failed("empty", "a call was written as text")
        chose_silence = self.prompt.may_stay_silent and not (reader.truncated or reader.overflowed)
        if not reply.text and not reply.calls and not chose_silence:
            if reader.overflowed:
                raise Failed("slow", "it wrote on and on, and gave no answer")
            # A reply that ends before its first word is how some endpoints say that the context is full.
            raise Failed(
                "empty", "the reply was empty", suspect_prompt="first" if reader.truncated else "last"
            )
        if never_closed and reply.text:  # one stray tag must not end streaming for good
            self.endpoint.starts_in_thought = False
        self._remember()
        return replace(reply, calls=[with_own_names(call, self._tools) for call in reply.calls])

    def _remember(self) -> None:
        for quirk in self.quirks - self.endpoint.quirks:
            log.info("Adapted to %s: %s", self.endpoint.name, quirk.name)
        self.endpoint.quirks |= self.quirks
        self._omissions.remember(self._sends_images)

    async def finds_refused_tool(self, failure: Failed, trial: Trial) -> bool:
        if not may_be_about_a_tool(failure) or self._tools_are_fine_with == self.quirks:
            return False
        self._tools_are_fine_with = self.quirks  # or else the round starts anew
        return await self.endpoint.refused_tools.find(self._tools, failure.words, trial)

    async def recover(self, failure: Failed, has_fallback: bool) -> bool:
        """Adapts, shortens or waits after a failure. Returns whether another request is worth sending."""
        if failure.kind != "too_long" and self._adapt(failure.words):
            return True
        if failure.suspect_prompt == "first" and self._leave_out(failure):
            return True
        if await self._retry(failure):
            return True
        if failure.suspect_prompt == "if_large":  # an outage is likelier, and a fallback gets everything
            large = not has_fallback and self._omissions.is_large(self._sends_images)
            return large and self._leave_out(failure)
        return failure.suspect_prompt == "last" and self._leave_out(failure)

    def _adapt(self, error_words: str) -> bool:
        for quirk in asked_for(error_words):
            if self._body(self.quirks | {quirk}) != self._body(self.quirks):
                self.quirks |= {quirk}
                return True
        return False

    def _leave_out(self, failure: Failed) -> bool:
        if widened := self._omissions.widen(self._sends_images, too_long=failure.kind == "too_long"):
            log.info("Asking %s again with less of the prompt (%s)", self.endpoint.name, failure.kind)
        return widened

    async def _retry(self, failure: Failed) -> bool:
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

    def _body(self, quirks: frozenset[Quirk]) -> tuple[str, Json, set[str]]:
        """Builds a request's path and body, and lists the ids of the calls in it."""
        endpoint = self.endpoint
        prompt, extra_body = self._omissions.applied(), endpoint.extra_body
        if (grounded := prompt.grounded) and Quirk.TAKES_DOCUMENTS in quirks:
            prompt = Prompt(FROM_DOCUMENTS, [], grounded.question)
            extra_body = extra_body | {"chat_template_kwargs": {"documents": grounded.documents}}
        if self._wrote_a_call:
            prompt = replace(prompt, system=f"{prompt.system}\n{CALL_PROPERLY}")
        if self._omissions.images:
            quirks |= {Quirk.TEXT_ONLY}
        transcript = transcribe(prompt, self._rounds, self._tools, self._choice, endpoint, quirks)
        fields = {"model": endpoint.model} | optional_fields(extra_body, quirks, bool(transcript.tools))
        if Quirk.RESPONSES_API in quirks:
            path, body = responses.PATH, responses.body(transcript, fields)
        else:
            path, body = chat.PATH, chat.body(transcript, fields, quirks)
        return path, body | {"stream": True}, transcript.call_ids
