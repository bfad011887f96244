"""Cuts a huge message before it is parsed: as Python objects, JSON can take a hundred times its size."""

import codecs
import json
import re
from typing import Any

from pydantic_core import from_json

from tools.base import Json

MAX_MESSAGE_BYTES = 4 * 2**20
MAX_RESULT_PARTS = 50_000  # told by commas and brackets; so many are far past what the model is shown
# The mcp package reads a child's output itself, and lets us choose only how that is decoded.
BOUNDED_UTF8 = "deskhand_bounded_utf8"

_HEAD_BYTES, _TAIL_BYTES = 128 * 2**10, 256
_LAST_ID = re.compile(rb'"id"\s*:\s*(\d+|"[\w-]+")(?:\s*,\s*"jsonrpc"\s*:\s*"2\.0")?\s*}\s*$')
_FAILED = re.compile(rb'"isError"\s*:\s*true')
_CUT = "[The result is too large. This is only its beginning.]"


class BoundedMessage:
    """Collects one message. Of a huge one it keeps both ends, since the id may stand at either."""

    def __init__(self) -> None:
        self._head = bytearray()
        self._tail = b""

    def add(self, data: bytes) -> None:
        if len(self._head) <= MAX_MESSAGE_BYTES:
            self._head += data
        self._tail = (self._tail + data[-_TAIL_BYTES:])[-_TAIL_BYTES:]

    def take(self) -> bytes:
        head, tail = self._head, self._tail
        self._head, self._tail = bytearray(), b""
        fits = len(head) <= MAX_MESSAGE_BYTES
        if fits and sum(map(head.count, b",[{")) <= MAX_RESULT_PARTS:
            return bytes(head)
        field = b"data:" if head.startswith(b"data:") else b""  # of a server-sent event
        message = _beginning(head[len(field) : _HEAD_BYTES])
        if fits and not _call_result(message):  # a long list of tools is needed whole
            return bytes(head)
        line_end = tail.removeprefix(tail.rstrip())
        return field + _shortened(message, tail) + line_end


class BoundedLines:
    """Bounds each message of a stream that has one on each line."""

    def __init__(self) -> None:
        self._line = BoundedMessage()

    def feed(self, data: bytes) -> bytes:
        """Returns the lines that are complete."""
        complete = []
        for part in data.splitlines(keepends=True):
            self._line.add(part)
            if part.endswith((b"\n", b"\r")):
                complete.append(self._line.take())
        return b"".join(complete)


def _beginning(head: bytearray) -> Json:
    try:
        message = from_json(head.decode(errors="ignore"), allow_partial="trailing-strings")
    except ValueError:
        return {}
    return message if isinstance(message, dict) else {}


def _call_result(message: Json) -> Json | None:
    result = message.get("result")
    return result if isinstance(result, dict) and "tools" not in result else None


def _shortened(message: Json, tail: bytes) -> bytes:
    """Makes a short answer to the same request, or nothing for a message that answers none."""
    if not message or "method" in message:
        return b""
    last = _LAST_ID.search(tail)
    reply = {"jsonrpc": "2.0", "id": message.get("id", last and json.loads(last[1]))}
    if (result := _call_result(message)) is None:
        refusal = f"The answer is over {MAX_MESSAGE_BYTES // 2**20} MB."
        return json.dumps(reply | {"error": {"code": -32603, "message": refusal}}).encode()
    content = [{"type": "text", "text": text} for text in [_CUT, *_texts(result)]]
    failed = result.get("isError") is True or bool(_FAILED.search(tail))
    cut = {"content": content, "isError": failed, "resultType": "complete"}
    return json.dumps(reply | {"result": cut}).encode()


def _texts(result: Json) -> list[str]:
    blocks = result["content"] if isinstance(result.get("content"), list) else []
    parts = [block.get("resource", block) for block in blocks if isinstance(block, dict)]
    texts = [str(part["text"]) for part in parts if isinstance(part, dict) and "text" in part]
    if "structuredContent" in result:
        texts.append(json.dumps(result["structuredContent"], ensure_ascii=False))
    return texts


class _Decoder(codecs.IncrementalDecoder):
    def __init__(self, errors: str = "strict") -> None:
        super().__init__(errors)
        self._lines = BoundedLines()

    def decode(self, data: Any, final: bool = False) -> str:
        return self._lines.feed(data).decode(errors=self.errors)


_UTF8 = codecs.lookup("utf-8")
_CODEC = codecs.CodecInfo(_UTF8.encode, _UTF8.decode, incrementaldecoder=_Decoder, name=BOUNDED_UTF8)
codecs.register({BOUNDED_UTF8: _CODEC}.get)
