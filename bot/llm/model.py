"""The model as the loop sees it: rounds of streamed text and calls, from whichever endpoint can answer."""

import logging
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager

from bot.config.settings import Settings, same_server
from bot.llm.attempt import Attempt, Request
from bot.llm.embedded.chat_model import embedded_endpoint
from bot.llm.endpoint import Endpoint
from bot.llm.failures import Broken, Failed
from bot.llm.types import ModelError, Prompt, Reply, Retracted, Said, Usage
from bot.llm.wire.quirks import Quirk
from bot.llm.wire.reader import Reader
from bot.llm.wire.transcript import Round
from tools import Tool
from tools.text import BYTES_PER_TOKEN

log = logging.getLogger(__name__)


@asynccontextmanager
async def open_model(settings: Settings) -> AsyncIterator["Model"]:
    """Makes no request. Raises ModelUnavailable if the embedded model is wanted and cannot start."""
    async with AsyncExitStack() as stack:
        url, key = settings.openai_base_url, settings.openai_api_key
        if settings.embedded:
            first = await stack.enter_async_context(embedded_endpoint(settings))
        else:
            first = await Endpoint.open(
                url, key, settings.model, settings.model_extra_body, is_main_server=True
            )
        stack.push_async_callback(first.close)
        endpoints = [first]
        if settings.fallback_model:
            other_url = settings.fallback_base_url or url
            fallback = await Endpoint.open(
                other_url,
                settings.key_for(other_url, settings.fallback_api_key),
                settings.fallback_model,
                settings.fallback_extra_body,
                is_main_server=same_server(other_url, url),
            )
            stack.push_async_callback(fallback.close)
            endpoints.append(fallback)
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
            return await self.endpoints[0].model_names(self._timeout)
        except Failed as failure:
            raise ModelError(failure.kind, failure.for_log(self._secrets, "")) from None


class Exchange:
    """One turn. Once it has moved to the fallback, it stays there."""

    def __init__(self, endpoints: list[Endpoint], prompt: Prompt, timeout: float, secrets: list[str]) -> None:
        self.usage = Usage()
        self._prompt = prompt
        self._secrets = secrets
        self._rounds: list[Round] = []
        self._attempts = [Attempt(endpoint, prompt, self._rounds, timeout) for endpoint in endpoints]
        self._shown = 0  # characters of this round that were given out

    @property
    def images_dropped(self) -> bool:
        return bool(self._prompt.images) and Quirk.TEXT_ONLY in self._attempts[0].quirks

    @property
    def notes(self) -> list[str]:
        """Keys of the sentences that tell the asker what the model was not given."""
        return ["note.no_images"] if self.images_dropped else []

    def add_round(self, reply: Reply, results: list[str]) -> None:
        self._rounds.append(Round(reply, results))

    async def stream(self, tools: Sequence[Tool], choice: str) -> AsyncGenerator[Said | Retracted | Reply]:
        """One round. The last item is the Reply; raises ModelError if no endpoint could give one."""
        self._shown = 0
        for attempt in self._attempts:
            attempt.start_round(tools, choice)
        while True:
            attempt = self._attempts[0]
            request, reader = attempt.request(), attempt.reader()
            try:
                async with aclosing(self._listen(attempt, request, reader)) as pieces:
                    async for piece in pieces:
                        yield piece
                reply = attempt.accept(request, reader)
                break
            except Failed as failure:
                if not await attempt.recover(failure) and not self._fall_back(failure):
                    reply = self._salvage(failure, reader)
                    break
            finally:
                self._count(request, reader)
            if self._shown:
                yield self._retract()
        if len(reply.text) > self._shown:
            yield self._say(reply.text)
        yield reply

    async def _listen(
        self, attempt: Attempt, request: Request, reader: Reader
    ) -> AsyncGenerator[Said | Retracted]:
        endpoint, visible, restarts = attempt.endpoint, reader.visible, 0
        try:
            async with aclosing(endpoint.events(request.path, request.content, attempt.watchdog)) as reads:
                async for events in reads:
                    reader.read_all(events)
                    if visible.restarts > restarts:
                        restarts, endpoint.starts_in_thought = visible.restarts, True
                        if self._shown:
                            yield self._retract()
                    if len(visible.text) > self._shown and not visible.held:
                        yield self._say(visible.text)
        except Failed:
            if not reader.finished:  # after that, only the token counts can be missing
                raise

    def _say(self, text: str) -> Said:
        said, self._shown = Said(text[self._shown :]), len(text)
        return said

    def _retract(self) -> Retracted:
        self._shown = 0
        return Retracted()

    def _salvage(self, failure: Failed, reader: Reader) -> Reply:
        """When nothing is left to try, the start of an answer is better than none."""
        if not isinstance(failure, Broken) or not self._shown or reader.drafts:
            raise ModelError(failure.kind, self._describe(failure)) from None
        log.warning("An answer was cut off. %s", self._describe(failure))
        return Reply(reader.visible.text, [], cut_off=True)

    def _fall_back(self, failure: Failed) -> bool:
        if len(self._attempts) == 1:
            return False
        log.warning("Trying the fallback model. %s", self._describe(failure))
        del self._attempts[0]
        return True

    def _describe(self, failure: Failed) -> str:
        past = (f"{turn.said}\n{turn.answer or ''}\n{turn.rounds}" for turn in self._prompt.history)
        # After a round, the endpoint's words could quote any part of a tool's result.
        sent = None if self._rounds else "\n".join([self._prompt.question, *past])
        return f"{self._attempts[0].endpoint.name}: {failure.for_log(self._secrets, sent)}"

    def _count(self, request: Request, reader: Reader) -> None:
        used = reader.usage
        if not used or not used.prompt_tokens:
            written = reader.written()
            if not written:
                return
            images = 0 if self.images_dropped else sum(map(len, self._prompt.images))
            used = Usage((len(request.content) - images) // BYTES_PER_TOKEN, written // BYTES_PER_TOKEN + 1)
        self.usage.prompt_tokens += used.prompt_tokens
        self.usage.completion_tokens += used.completion_tokens
