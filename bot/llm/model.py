"""The model as the loop sees it: rounds of streamed text and calls, from whichever endpoint can answer."""

import logging
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass, replace

from bot.config.settings import Settings, same_server
from bot.health import Health
from bot.llm.attempt import Attempt
from bot.llm.client import open_client
from bot.llm.embedded.launch import llama_server
from bot.llm.endpoint import Endpoint, Request
from bot.llm.failures import Broken, Failed
from bot.llm.types import Failure, ModelError, Prompt, Reply, Retracted, Said, Usage
from bot.llm.wire.quirks import Quirk
from bot.llm.wire.reader import Reader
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


@dataclass(frozen=True, repr=False)
class Model:
    endpoints: list[Endpoint]  # the first, and its fallback
    settings: Settings

    def begin(self, prompt: Prompt) -> "Exchange":
        return Exchange(self.endpoints, prompt, self.settings)

    async def list_models(self) -> list[str]:
        try:
            listing = await self.endpoints[0].client.fetch("models", None, self.settings.model_timeout)
            return sorted({str(model["id"]) for model in listing["data"] or []})
        except (KeyError, TypeError):
            raise ModelError("down", "the answer is no list of models") from None
        except Failed as failure:
            raise ModelError(failure.kind, failure.for_log(self.settings.secrets, "")) from None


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


class Exchange:
    """Runs the model's rounds of one turn. Once it has moved to the fallback, it stays there."""

    def __init__(self, endpoints: list[Endpoint], prompt: Prompt, settings: Settings) -> None:
        self.usage = Usage()
        self.fell_back_after: Failure | None = None
        self.notes: list[str] = []  # keys of the sentences that tell the asker what the model was not given
        self._settings = settings
        self._rounds: list[Round] = []
        self._shown = 0  # characters of this round that were given out
        first, *self._fallbacks = endpoints
        self._start(first, prompt)

    def _start(self, endpoint: Endpoint, prompt: Prompt) -> None:
        self._attempt = Attempt(endpoint, prompt, self._rounds, self._settings.model_timeout)

    def change_prompt(self, prompt: Prompt) -> None:
        """Goes on with another prompt. Only calls' names and results stay, as words may quote the old one."""
        for position, done in enumerate(self._rounds):
            calls = [replace(call, raw_arguments="{}", arguments={}) for call in done.reply.calls]
            self._rounds[position] = Round(Reply("", calls), done.results)
        self._start(self._attempt.endpoint, prompt)

    def add_round(self, reply: Reply, results: list[str]) -> None:
        self._rounds.append(Round(reply, results))

    async def stream(self, tools: Sequence[Tool], choice: str) -> AsyncGenerator[Said | Retracted | Reply]:
        """Streams one round, with the Reply last. Raises ModelError if no endpoint could give one."""
        self._shown = 0
        self._attempt.start_round(tools, choice)
        best: _Unfinished | None = None
        while True:
            attempt = self._attempt
            request, reader = attempt.request(), attempt.reader()
            try:
                async with aclosing(self._listen(request, reader)) as pieces:
                    async for piece in pieces:
                        yield piece
                reply = attempt.accept(request, reader)
                self._credit(attempt.endpoint, attempt.notes)
                break
            except Failed as failure:
                text = _worth_keeping(failure, reader)
                if len(text) > (len(best.text) if best else 0):
                    best = _Unfinished(text, reader, attempt.endpoint, attempt.notes)
                if not await self._recover(failure, tools, choice):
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

    async def _listen(self, request: Request, reader: Reader) -> AsyncGenerator[Said | Retracted]:
        endpoint, visible, restarts = self._attempt.endpoint, reader.visible, 0
        try:
            async with aclosing(endpoint.events(request, self._attempt.watchdog)) as batches:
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

    async def _recover(self, failure: Failed, tools: Sequence[Tool], choice: str) -> bool:
        """Drops a refused tool, adapts, waits or falls back. Returns whether to send another request."""
        if not await self._attempt.finds_refused_tool(failure, self._try_tools):
            if await self._attempt.recover(failure, bool(self._fallbacks)):
                return True
            if not self._fallbacks:
                return False
            log.warning("Trying the fallback model. %s", self._describe(failure))
            self.fell_back_after = failure.kind
            self._start(self._fallbacks.pop(0), self._attempt.prompt)
        self._attempt.start_round(tools, choice)
        return True

    async def _try_tools(self, tools: Sequence[Tool]) -> None:
        """Sends these tools with nobody's words, and hangs up as the answer begins."""
        attempt = self._attempt
        trial = Attempt(attempt.endpoint, _TRIAL, [], self._settings.model_timeout)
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

    def _describe(self, failure: Failed) -> str:
        prompt = self._attempt.prompt
        past = (f"{turn.said}\n{turn.answer or ''}\n{turn.rounds}" for turn in prompt.history)
        # After a round, the endpoint's words could quote any part of a tool's result.
        sent = None if self._rounds else "\n".join([prompt.question, *past])
        return f"{self._attempt.endpoint.name}: {failure.for_log(self._settings.secrets, sent)}"

    def _count(self, request: Request, reader: Reader) -> None:
        used = reader.usage
        if not used or not used.prompt_tokens:
            if not reader.written_bytes:
                return
            used = Usage(request.text_bytes // BYTES_PER_TOKEN, reader.written_bytes // BYTES_PER_TOKEN + 1)
        self.usage.prompt_tokens += used.prompt_tokens
        self.usage.completion_tokens += used.completion_tokens
