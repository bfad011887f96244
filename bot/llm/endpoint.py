"""One model at one address: its event stream, and what has been learned about it."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import NamedTuple

import aiohttp

from bot.health import Health
from bot.llm.client import Client, as_failures
from bot.llm.omissions import RefusedHistories
from bot.llm.refused_tools import RefusedTools
from bot.llm.stream import EventDecoder
from bot.llm.types import Json
from bot.llm.watchdog import Watchdog
from bot.llm.wire.quirks import Quirk

# A connection is reused only if its response was read to the end, which follows `[DONE]` at once.
_LAST_BYTES_SECONDS = 0.1


class Request(NamedTuple):
    path: str
    body: bytes
    text_bytes: int  # of the body without its images
    call_ids: set[str]


class Endpoint:
    def __init__(self, client: Client, model: str, extra_body: Json, health: Health) -> None:
        self.client = client
        self.name = f"{model} at {client.url.host}"
        self.model = model
        self.extra_body = extra_body
        self.quirks: frozenset[Quirk] = frozenset()
        self.refused_histories = RefusedHistories()
        self.refused_tools = RefusedTools(self.name, health)
        # It sends `</think>` with no opening tag. Only a reply tells that, so the first shows its reasoning
        # until the tag takes it back.
        self.starts_in_thought = False

    async def events(self, request: Request, watchdog: Watchdog) -> AsyncGenerator[list[Json]]:
        """Sends the request, and yields the events of each network read as plain dicts."""
        with as_failures():
            watchdog.heard()
            async with await watchdog.wait(self.client.send(request.path, request.body)) as response:
                decoder, read = EventDecoder(), response.content.readany
                while data := await watchdog.wait(read()):
                    if events := decoder.feed(data):
                        watchdog.heard()
                        yield events
                    if decoder.done:
                        with suppress(TimeoutError, aiohttp.ClientError):
                            async with asyncio.timeout(_LAST_BYTES_SECONDS):
                                while await read():
                                    pass
                        return
                yield decoder.end()
