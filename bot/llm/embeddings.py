"""The embeddings API: a hosted model, or the embedded one, which starts on demand and ends when idle."""

import asyncio
import os
import time
from array import array
from base64 import b64decode
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from bot.config.settings import Settings, runs_here
from bot.health import Cause, Health
from bot.llm.embedded.launch import Purpose, is_installed, llama_server
from bot.llm.failures import Broken, Failed
from bot.llm.types import ModelUnavailable

if TYPE_CHECKING:
    from bot.llm.client import Client

IDLE_S = 600
RESTART_AFTER_S = 60  # a start that failed may have been a download
CAUSE = Cause("embedder")

Vector = Sequence[float]


class EmbeddingFailed(Exception):
    """The embedder gave no vectors. The error's text is fit for the log."""

    def __init__(self, text: str, *, rejected: bool = False, wait_s: float | None = None) -> None:
        super().__init__(text)
        self.rejected = rejected  # the fault may lie with these texts, or with their number
        self.wait_s = wait_s  # if it is busy: how long it asks to be left alone, or 0


class Embedder:
    """Turns texts into vectors. Nothing is imported, started or sent before the first use."""

    def __init__(
        self, settings: Settings, model: str, health: Health | None = None, purpose: Purpose = "answers"
    ) -> None:
        self.health = health or Health()
        self.on_size: Callable[[int], None] = lambda size: None  # told the size of each answer's vectors
        self._settings = settings
        self._purpose = purpose
        self._is_needed: Callable[[], bool] = lambda: False
        self._encodings = ["float", "base64"]  # some servers take only one, which stays once it has worked
        self._model = model
        self._url = settings.embedding_base_url or settings.openai_base_url
        self.is_embedded = runs_here(model)
        # Vectors compare only under one name. A server may call any model by any name, so it is part of it.
        self.name = model if self.is_embedded else f"{model} at {urlsplit(self._url).netloc.split('@')[-1]}"
        self._serving: asyncio.Task[None] | None = None
        self._client: Client | None = None
        self._started = asyncio.Event()  # whether or not that worked
        self._failure = ""
        self._used_at = self._start_at = 0.0

    @property
    def is_ready(self) -> bool:
        return self._client is not None

    def wake(self) -> None:
        """Starts the embedder in the background, or keeps it from ending."""
        self._used_at = time.monotonic()
        is_ending = self._started.is_set() and not self.is_ready
        if (not self._serving or self._serving.done() or is_ending) and self._used_at >= self._start_at:
            self._started.clear()
            self._serving = asyncio.create_task(self._serve(self._serving))

    def stay_up_while(self, is_needed: Callable[[], bool]) -> None:
        """Keeps the embedder from ending while `is_needed` holds, and starts it if that holds now."""
        self._is_needed = is_needed
        if is_needed():
            self.wake()

    async def start(self) -> None:
        """Starts the embedder, and waits until it is ready or has failed."""
        self.wake()
        await self._started.wait()

    async def embed(self, texts: list[str], seconds: float) -> list[Vector]:
        """Returns a vector for each text, or raises EmbeddingFailed. Starting up does not count as time."""
        try:
            return await self.try_to_embed(texts, seconds)
        except EmbeddingFailed as failure:
            self.report(failure)
            raise

    async def try_to_embed(self, texts: list[str], seconds: float) -> list[Vector]:
        """Embeds without reporting a failure, for a caller that may still get around it."""
        await self.start()
        if not (client := self._client):
            raise EmbeddingFailed(self._failure)
        try:
            vectors = await self._post(client, texts, seconds, self._encodings)
        except Failed as failure:
            if self.is_embedded and isinstance(failure, Broken):
                await self.close()  # it has died, and the next use starts another
            # llama.cpp's server refuses a long text with 500.
            is_500 = failure.kind == "down" and failure.suspect_prompt == "if_large"
            raise EmbeddingFailed(
                f"{self.name} failed: {failure.for_log(self._settings.secrets, None)}",
                rejected=is_500
                or failure.kind in ("too_long", "refused")
                or (self.is_embedded and self.is_ready),
                wait_s=failure.retry_after if failure.kind == "busy" else None,
            ) from None
        self.health.working(CAUSE)
        self.on_size(len(vectors[0]))
        return vectors

    def report(self, failure: EmbeddingFailed) -> None:
        self.health.failing(CAUSE, "embedder.failed", reason=str(failure))

    @asynccontextmanager
    async def workers(self, beside_bot: bool) -> AsyncIterator[list["Embedder"]]:
        """Yields the embedders for many passages. Embedded ones run apart, so no query waits for a batch."""
        if not self.is_embedded:
            yield [self]
            return
        # Two servers on half of the cores each are faster than one on all, whose threads wait for each other.
        count = 1 if beside_bot or os.cpu_count() == 1 else 2
        purpose: Purpose = "passages_beside_bot" if beside_bot else "passages"
        workers = [Embedder(self._settings, self._model, self.health, purpose) for _ in range(count)]
        async with AsyncExitStack() as stack:
            for worker in workers:
                worker.on_size = self.on_size
                stack.push_async_callback(worker.close)
            # One goes first, as it may have to download the model.
            await (self if self._is_needed() else workers[0]).start()
            yield workers

    async def close(self) -> None:
        if self._serving:
            self._serving.cancel()
            await asyncio.wait([self._serving])

    async def _post(
        self, client: "Client", texts: list[str], seconds: float, encodings: list[str]
    ) -> list[Vector]:
        body = {"model": self._model, "input": texts, "encoding_format": encodings[0]}
        try:
            vectors = _vectors(await client.fetch("embeddings", body, seconds), len(texts))
        except Failed as failure:
            if failure.kind != "refused" or len(encodings) == 1:
                raise
            return await self._post(client, texts, seconds, encodings[1:])
        self._encodings = encodings[:1]
        return vectors

    async def _serve(self, previous: asyncio.Task[None] | None) -> None:
        async with AsyncExitStack() as stack:
            self._failure = f"{self.name} has stopped."
            try:
                if previous:
                    await asyncio.wait([previous])  # its process may still be exiting
                self._client = await self._connect(stack)
                self._used_at = time.monotonic()  # a download may have taken long
                self._started.set()
                if not self.is_embedded:
                    await asyncio.Event().wait()  # a hosted model's client stays until `close`
                while (left := self._used_at + IDLE_S - time.monotonic()) > 0 or self._is_needed():
                    await asyncio.sleep(left if left > 0 else IDLE_S)
            except (ModelUnavailable, OSError) as error:
                self._failure, self._start_at = str(error), time.monotonic() + RESTART_AFTER_S
                self.report(EmbeddingFailed(self._failure))
            finally:
                self._client = None
                self._started.set()

    async def _connect(self, stack: AsyncExitStack) -> "Client":
        from bot.llm.client import open_client  # aiohttp is slow to import

        url, key = self._url, self._settings.key_for(self._url, self._settings.embedding_api_key)
        if self.is_embedded:
            url, key = await stack.enter_async_context(
                llama_server("EMBEDDING_MODEL", self._model, self._purpose)
            )
        return await stack.enter_async_context(open_client(url, key))


def chosen_embedder(settings: Settings, health: Health | None = None) -> Embedder | None:
    """Returns the embedder, or None for keywords alone. A hosted one must be named by the operator."""
    model = settings.embedding_model or ("local" if is_installed() else "none")
    return None if model == "none" else Embedder(settings, model, health)


def _vectors(reply: Any, count: int) -> list[Vector]:
    with suppress(AttributeError, KeyError, TypeError, ValueError):
        items = sorted(reply["data"], key=lambda item: item.get("index") or 0)
        given = (item["embedding"] for item in items)
        vectors = [array("f", b64decode(one) if isinstance(one, str) else one) for one in given]
        if len(vectors) == count and all(0 < sum(map(abs, vector)) < float("inf") for vector in vectors):
            return list(vectors)
    raise Failed("down", "the answer holds no vector for each text; is the base URL right?")
