"""Paces every REST call to Discord's limit, and tells a reply whether it can afford an optional one."""

import asyncio
import re
from collections import Counter
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any, ParamSpec, TypeVar

import aiohttp

from bot.background import spawn

CALLS_PER_SECOND = 50  # Discord's own limit: a slot's calls reach it more than a second apart
USUAL_BUCKET = 5  # sends, and edits, in one channel in five seconds, until Discord's headers say otherwise

_EXEMPT = re.compile(r"/api/v\d+/(?:interactions|webhooks)/")
_MESSAGES = re.compile(r"/channels/(\d+)/messages(?:/\d+)?$")

P = ParamSpec("P")
T = TypeVar("T")


class Pacer:
    """Paces requests through aiohttp's tracing, as discord.py itself only reacts to a 429."""

    def __init__(self) -> None:
        self._slots = asyncio.Semaphore(CALLS_PER_SECOND)
        self._wanted = 0  # slots taken or waited for
        self._buckets: dict[tuple[str, int], int] = {}  # calls left, by method and channel
        self._open_in: Counter[int] = Counter()  # replies, by channel
        self.trace = aiohttp.TraceConfig()
        self.trace.on_request_start.append(self._before)
        self.trace.on_request_end.append(self._after)
        self.trace.on_request_exception.append(self._after)

    @contextmanager
    def reserving(self, channel_id: int) -> Iterator[None]:
        """Keeps room for the last call of a reply that is being written."""
        self._open_in[channel_id] += 1
        try:
            yield
        finally:
            self._open_in[channel_id] -= 1
            if not self._open_in[channel_id]:
                del self._open_in[channel_id]

    def has_room(self, channel_id: int, sending: bool, spare: int) -> bool:
        """Whether, after one more send or edit, every open reply could still end at once."""
        if self._wanted + self._open_in.total() // 2 >= CALLS_PER_SECOND:  # not all end within one second
            return False
        needed = self._open_in[channel_id]
        edits = self._buckets.get(("PATCH", channel_id), USUAL_BUCKET)
        if sending:
            return edits >= needed and self._buckets.get(("POST", channel_id), USUAL_BUCKET) > needed
        return edits > needed + spare

    def has_spare_room(self, channel_id: int) -> bool:
        """Whether a call that nobody waits for leaves room for a new question. 0 stands for no channel."""
        sends = self._buckets.get(("POST", channel_id), USUAL_BUCKET)
        ending = min(self._open_in.total(), CALLS_PER_SECOND // 4)  # or slow answers would stop all reminders
        return self._wanted + ending < CALLS_PER_SECOND * 3 // 4 and sends > self._open_in[channel_id] + 1

    async def _before(
        self, _: object, call: SimpleNamespace, request: aiohttp.TraceRequestStartParams
    ) -> None:
        call.paced = False
        path = request.url.path
        if path.startswith("/api/") and not _EXEMPT.match(path):
            self._wanted += 1
            await self._slots.acquire()
            call.paced = True

    async def _after(
        self,
        _: object,
        call: SimpleNamespace,
        end: aiohttp.TraceRequestEndParams | aiohttp.TraceRequestExceptionParams,
    ) -> None:
        if not call.paced:
            return
        loop = asyncio.get_running_loop()
        # From the response, not the request: only then is it sure that Discord has counted the call.
        loop.call_later(1, self._release)
        if isinstance(end, aiohttp.TraceRequestEndParams) and (route := _MESSAGES.search(end.url.path)):
            headers, key = end.response.headers, (end.method, int(route[1]))
            if seconds := headers.get("X-RateLimit-Reset-After"):
                if key not in self._buckets:
                    loop.call_later(float(seconds), self._buckets.pop, key)
                self._buckets[key] = int(headers["X-RateLimit-Remaining"])

    def _release(self) -> None:
        self._wanted -= 1
        self._slots.release()


def uncancellable(request: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, Coroutine[Any, Any, T]]:
    """Shields each request: discord.py freezes if one is cancelled while it waits out a global 429."""

    async def shielded(*args: P.args, **kwargs: P.kwargs) -> T:
        return await asyncio.shield(spawn(request(*args, **kwargs), quiet=True))

    return shielded
