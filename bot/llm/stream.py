"""Decodes a response's bytes into events."""

import contextlib
import json

from bot.llm.failures import Failed
from bot.llm.types import Json

MAX_EVENT_BYTES = 16 * 1024 * 1024


class EventDecoder:
    """Reads server-sent events that hold one JSON object a line."""

    def __init__(self) -> None:
        self.done = False
        self._partial = bytearray()
        self._body: bytearray | None = bytearray()  # until the first event, for an answer that is no stream

    def feed(self, data: bytes) -> list[Json]:
        self._partial += data
        lines: list[bytearray] = []
        if b"\n" in data:
            *lines, self._partial = self._partial.split(b"\n")
        payloads = []
        for line in filter(None, lines):
            if line.startswith(b"data:"):
                self._body = None
                payload = line[5:].strip()
                if payload == b"[DONE]":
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
    """Parses JSON objects with commas between them. One call for many events costs half as much."""
    with contextlib.suppress(ValueError, RecursionError):
        events: list[Json] = json.loads(f"[{objects.decode(errors='replace')}]")
        if events and all(isinstance(event, dict) for event in events):
            return events
    raise Failed("down", "the answer is not JSON; is the base URL right?", transient=True)
