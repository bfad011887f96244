"""The model as the loop sees it: rounds of streamed text and calls, from whichever endpoint can answer."""

import logging
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial

from bot.config.settings import Settings, same_server
from bot.health import Health
from bot.llm.attempt import Attempt
from bot.llm.client import open_client
from bot.llm.embedded.launch import llama_server
from bot.llm.endpoint import Endpoint, Request
from bot.llm.failures import Broken, Failed
from bot.llm.refused_tools import may_be_about_a_tool
from bot.llm.types import Failure, ModelError, Prompt, Reply, Retracted, Said, Usage
from bot.llm.wire.quirks import Quirk
from bot.llm.wire.reader import Reader
from bot.llm.wire.schemas import with_own_keys
from bot.llm.wire.transcript import Round
from tools import Tool
from tools.text import BYTES_PER_TOKEN

log = logging.getLogger(__name__)

MIN_WORTH_KEEPING = 200  # characters of an answer that went on to fail with an error
_TRIAL = Prompt("Answer in one word.", [], "Say OK.")
# A small model that is made to call a tool may write on until it is stopped.
_EMBEDDED_FIELDS = {"max_tokens": 512, "temperature": 0}
_EMBEDDED_QUIRKS = frozenset({Quirk.IGNORES_NAMED_CHOICE, Quirk.IGNORES_CHOICE_NONE, Quirk.TEXT_ONLY})
_GRANITE_QUIRKS = _EMBEDDED_QUIRKS | {Quirk.TAKES_DOCUMENTS}


@asynccontextmanager
async def open_model(settings: Settings, health: Health | None = None) -> AsyncIterator["Model"]:
    """Opens the endpoints without a request. Raises ModelUnavailable if the embedded model cannot start."""
    health = health or Health()
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        if settings.embedded:
            client = await enter(open_client(*await enter(llama_server("MODEL", settings.model))))
            first = Endpoint(client, "local", _EMBEDDED_FIELDS | settings.model_extra_body, health)
            first.quirks = _GRANITE_QUIRKS if settings.model == "local" else _EMBEDDED_QUIRKS
        else:
            client = await enter(
                open_client(settings.openai_base_url, settings.openai_api_key, is_main_server=True)
            )
            first = Endpoint(client, settings.model, settings.model_extra_body, health)
        endpoints = [first]
        if settings.fallback_model:
            url = settings.fallback_base_url or settings.openai_base_url
            key = settings.key_for(url, settings.fallback_api_key)
            client = await enter(open_client(url, key, same_server(url, settings.openai_base_url)))
            endpoints.append(Endpoint(client, settings.fallback_model, settings.fallback_extra_body, health))
        yield Model(endpoints, settings)


class Model:
    def __init__(self, endpoints: list[Endpoint], settings: Settings) -> None:
        self.endpoints = endpoints
        self._timeout = settings.model_timeout
        self._secrets = settings.secrets

    def begin(self, prompt: Prompt) -> "Exchange":
        return Exchange(self.endpoints, prompt, self._timeout, self._secrets)

    async def list_models(self) -> list[str]:
        try:
            listing = await self.endpoints[0].client.fetch("models", None, self._timeout)
            return sorted({str(model["id"]) for model in listing["data"] or []})
        except (KeyError, TypeError):
            raise ModelError("down", "the answer is no list of models") from None
        except Failed as failure:
            raise ModelError(failure.kind, failure.for_log(self._secrets, "")) from None


@dataclass(frozen=True)
class _Unfinished:
    """Holds what a request had said when it failed."""

    text: str
    reader: Reader
    endpoint: Endpoint
    notes: list[str]


def _worth_keeping(failure: Failed, reader: Reader) -> str:
    """Returns a failed request's text, unless it was refused or is a few words before a call or an error."""
    if failure.kind not in ("down", "busy", "slow"):
        return ""
    text = reader.visible.ready_after(0)
    just_stopped = (isinstance(failure, Broken) or failure.kind == "slow") and not reader.drafts
    return text if just_stopped or len(text) >= MIN_WORTH_KEEPING else ""


def _start_round(attempt: Attempt, tools: Sequence[Tool], choice: str) -> list[Tool]:
    """Starts a round without the tools that the endpoint refuses, and returns the others."""
    refused = attempt.endpoint.refused_tools
    others = refused.others(tools)
    attempt.start_round(others, "auto" if choice in refused.declarations else choice)
    return others


class Exchange:
    """Runs the model's rounds of one turn. Once it has moved to the fallback, it stays there."""

    def __init__(self, endpoints: list[Endpoint], prompt: Prompt, timeout: float, secrets: list[str]) -> None:
        self.usage = Usage()
        self.fell_back_after: Failure | None = None
        self.notes: list[str] = []  # keys of the sentences that tell the asker what the model was not given
        self._prompt = prompt
        self._timeout = timeout
        self._secrets = secrets
        self._rounds: list[Round] = []
        self._attempts = [Attempt(endpoint, prompt, self._rounds, timeout) for endpoint in endpoints]
        self._shown = 0  # characters of this round that were given out
        self._tools_are_fine: set[tuple[Endpoint, frozenset[Quirk]]] = set()  # as trials of this round showed

    def change_prompt(self, prompt: Prompt) -> None:
        """Keeps only the names and results of earlier calls: the model's words may quote the old prompt."""
        for position, done in enumerate(self._rounds):
            calls = [replace(call, raw_arguments="{}", arguments={}) for call in done.reply.calls]
            self._rounds[position] = Round(Reply("", calls), done.results)
        self._prompt = prompt
        self._attempts = [
            Attempt(one.endpoint, prompt, self._rounds, self._timeout) for one in self._attempts
        ]

    def add_round(self, reply: Reply, results: list[str]) -> None:
        self._rounds.append(Round(reply, results))

    async def stream(self, tools: Sequence[Tool], choice: str) -> AsyncGenerator[Said | Retracted | Reply]:
        """Streams one round, with the Reply last. Raises ModelError if no endpoint could give one."""
        self._shown = 0
        self._tools_are_fine.clear()
        offered = {attempt: _start_round(attempt, tools, choice) for attempt in self._attempts}
        best: _Unfinished | None = None
        while True:
            attempt = self._attempts[0]
            request, reader = attempt.request(), attempt.reader()
            try:
                async with aclosing(self._listen(attempt, request, reader)) as pieces:
                    async for piece in pieces:
                        yield piece
                reply = attempt.accept(request, reader)
                reply = replace(reply, calls=[with_own_keys(call, tools) for call in reply.calls])
                self._credit(attempt.endpoint, attempt.notes)
                break
            except Failed as failure:
                text = _worth_keeping(failure, reader)
                if len(text) > (len(best.text) if best else 0):
                    best = _Unfinished(text, reader, attempt.endpoint, attempt.notes)
                has_fallback = len(self._attempts) > 1
                if await self._finds_refused_tool(attempt, offered[attempt], failure):
                    offered[attempt] = _start_round(attempt, tools, choice)
                elif not await attempt.recover(failure, has_fallback) and not self._fall_back(failure):
                    reply = self._salvage(failure, best)
                    if self._shown and best and (best.reader is not reader or reader.visible.restarts):
                        yield self._retract()
                    break
            finally:
                self._count(request, reader)
            if self._shown:
                yield self._retract()
        if len(reply.text) > self._shown:
            yield self._say(reply.text[self._shown :])
        yield reply

    async def _listen(
        self, attempt: Attempt, request: Request, reader: Reader
    ) -> AsyncGenerator[Said | Retracted]:
        endpoint, visible, restarts = attempt.endpoint, reader.visible, 0
        try:
            async with aclosing(endpoint.events(request, attempt.watchdog)) as batches:
                async for events in batches:
                    reader.read_all(events)
                    if visible.restarts > restarts:
                        restarts, endpoint.starts_in_thought = visible.restarts, True
                        if self._shown:
                            yield self._retract()
                    if text := visible.ready_after(self._shown):
                        yield self._say(text)
                    if reader.overflowed:
                        log.warning("A reply of %s was too long, and was cut off.", endpoint.name)
                        return
        except Failed:
            if not reader.finished:  # after that, only the token counts can be missing
                raise

    async def _finds_refused_tool(self, attempt: Attempt, tools: Sequence[Tool], failure: Failed) -> bool:
        situation = (attempt.endpoint, attempt.quirks)
        if not may_be_about_a_tool(failure) or situation in self._tools_are_fine:
            return False
        if await attempt.endpoint.refused_tools.find(tools, failure.words, partial(self._try_tools, attempt)):
            return True
        self._tools_are_fine.add(situation)
        return False

    async def _try_tools(self, attempt: Attempt, tools: Sequence[Tool]) -> None:
        """Sends these tools with nobody's words, and hangs up as the answer begins."""
        trial = Attempt(attempt.endpoint, _TRIAL, [], self._timeout)
        trial.quirks = attempt.quirks
        trial.start_round(tools, "auto")
        request, reader = trial.request(), trial.reader()
        async with aclosing(attempt.endpoint.events(request, attempt.watchdog)) as batches:
            async for events in batches:
                reader.read_all(events)
                if reader.written_bytes:
                    break
        self._count(request, reader)

    def _say(self, text: str) -> Said:
        self._shown += len(text)
        return Said(text)

    def _retract(self) -> Retracted:
        self._shown = 0
        return Retracted()

    def _credit(self, endpoint: Endpoint, notes: list[str]) -> None:
        self.usage.model = endpoint.model
        self.notes += [key for key in notes if key not in self.notes]

    def _salvage(self, failure: Failed, best: _Unfinished | None) -> Reply:
        """Returns the longest start of an answer once nothing is left to try, or raises ModelError."""
        if not best:
            self.usage.model = ""
            raise ModelError(failure.kind, self._describe(failure)) from None
        log.warning("An answer was cut off. %s", self._describe(failure))
        self._credit(best.endpoint, best.notes)
        return Reply(best.text, [], cut_off=True)

    def _fall_back(self, failure: Failed) -> bool:
        if len(self._attempts) == 1:
            return False
        log.warning("Trying the fallback model. %s", self._describe(failure))
        del self._attempts[0]
        self.fell_back_after = failure.kind
        return True

    def _describe(self, failure: Failed) -> str:
        past = (f"{turn.said}\n{turn.answer or ''}\n{turn.rounds}" for turn in self._prompt.history)
        # After a round, the endpoint's words could quote any part of a tool's result.
        sent = None if self._rounds else "\n".join([self._prompt.question, *past])
        return f"{self._attempts[0].endpoint.name}: {failure.for_log(self._secrets, sent)}"

    def _count(self, request: Request, reader: Reader) -> None:
        used = reader.usage
        if not used or not used.prompt_tokens:
            if not reader.written_bytes:
                return
            used = Usage(request.text_bytes // BYTES_PER_TOKEN, reader.written_bytes // BYTES_PER_TOKEN + 1)
        self.usage.prompt_tokens += used.prompt_tokens
        self.usage.completion_tokens += used.completion_tokens
