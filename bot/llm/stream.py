"""A response's bytes, read ahead and decoded in batches."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator

from bot.llm.failures import Failed
from bot.llm.types import Json

MAX_READ_AHEAD_BYTES = 64 * 1024
MAX_EVENT_BYTES = 16 * 1024 * 1024
_DONE = b"[DONE]"


class ReadAhead:
    """Gathers bytes in a task of its own, so that a chunk can arrive without waking all that waits for it."""

    def __init__(self, reads: AsyncIterator[bytes]) -> None:
        self._gathered = bytearray()
        self._any, self._urgent, self._taken = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._error: Exception | None = None
        self._task = asyncio.create_task(self._gather(reads))

    async def take(self, gather_s: float) -> bytes:
        """What comes in that time, or else the next to come. The end is given at once, and then nothing."""
        if gather_s and not self._urgent.is_set():
            timer = asyncio.get_running_loop().call_later(gather_s, self._urgent.set)
            await self._urgent.wait()
            timer.cancel()
        await self._any.wait()
        data = bytes(self._gathered)
        self._gathered.clear()
        if not self._task.done():
            self._any.clear()
            self._urgent.clear()
            self._taken.set()
        if self._error and not data:
            raise self._error
        return data

    async def finish(self, seconds: float) -> None:
        if not self._task.done():
            await asyncio.wait([self._task], timeout=seconds)

    async def aclose(self) -> None:
        if self._task.cancel():
            await asyncio.wait([self._task])

    async def _gather(self, reads: AsyncIterator[bytes]) -> None:
        try:
            async for data in reads:
                self._gathered += data
                self._any.set()
                if _DONE in data:
                    self._urgent.set()
                if len(self._gathered) >= MAX_READ_AHEAD_BYTES:
                    self._urgent.set()
                    self._taken.clear()
                    await self._taken.wait()
        except Exception as error:  # raised by `take`, after what came before it
            self._error = error
        self._any.set()
        self._urgent.set()


class EventDecoder:
    """Server-sent events that hold one JSON object a line."""

    def __init__(self) -> None:
        self.done = False
        self._partial = bytearray()
        self._body: bytearray | None = bytearray()  # until the first event, for an answer that is no stream

    def feed(self, data: bytes) -> list[Json]:
        whole, newline, rest = data.rpartition(b"\n")
        self._partial += whole
        lines = []
        if newline:
            lines, self._partial = self._partial.split(b"\n"), bytearray()
        self._partial += rest
        payloads = []
        for line in filter(None, lines):
            if line.startswith(b"data:"):
                self._body = None
                payload = line[5:].strip()
                if payload == _DONE:
                    self.done = True
                    break
                if payload.startswith(b"{"):
                    payloads.append(payload)
            elif self._body is not None and not line.startswith(b":"):
                self._body += line
        if len(self._partial) + len(self._body or b"") > MAX_EVENT_BYTES:
            raise Failed("down", "an event has no end")
        return _parsed(b",".join(payloads)) if payloads else []

    def end(self) -> list[Json]:
        try:
            events = self.feed(b"\n")
        except Failed:  # cut in the middle of an event
            return []
        whole = (self._body or bytearray()).strip()
        return _parsed(whole.removeprefix(b"[").removesuffix(b"]")) if whole else events


def _parsed(objects: bytes | bytearray) -> list[Json]:
    """With commas between them: one call for many events costs half as much."""
    with contextlib.suppress(ValueError, RecursionError):
        events: list[Json] = json.loads(f"[{objects.decode(errors='replace')}]")
        if events and all(isinstance(event, dict) for event in events):
            return events
    raise Failed("down", "the answer is not JSON; is the base URL right?", transient=True)
