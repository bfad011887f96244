"""What an endpoint's error means, and how much of it may go to the log."""

import contextlib
import re
import time
from collections.abc import Iterator, Mapping
from email.utils import parsedate_to_datetime

from bot.llm.types import Failure
from tools.text import redact

_ECHOES = ("failed_generation", "input")
_MAX_READ, _MAX_LOGGED = 4000, 300
_QUOTE_BYTES = 12  # two or three words of English, or four characters of Chinese
_LABEL = re.compile(r"[\w.\[\]-]{1,60}", re.ASCII)

# The words come before the status, which providers choose freely. The first match wins.
_KIND_BY_WORDS: dict[Failure, str] = {
    "too_long": "context_length_exceeded|maximum context length is|exceeds the context window"
    "|prompt is too long|exceeds the maximum number of tokens allowed|reduce the length of the messages"
    "|exceeds the available context size|greater than the context length|too large for model with"
    "|range of input length should be|exceeded model token limit|prompt too long; exceeded"
    "|longer than the model's context length|loaded with context length of only",
    "no_credit": "insufficient[_ ](quota|balance|credits)|credit balance is too low|arrearage",
    "bad_key": "invalid[_ ]api[_ ]key|incorrect api key|api[_ ]key[_ ](not valid|invalid)|valid api key",
    "unknown_model": "model[_ ]not[_ ](found|exist)|(invalid|unknown|not a valid)[_ ]model"
    r"|models?\W+\S+ (is not found|not found|does not exist)",
    "empty": "tool_use_failed",
}
_KIND_BY_STATUS: dict[int, Failure] = {
    401: "bad_key",
    402: "no_credit",
    404: "unknown_model",
    408: "down",
    409: "down",
    413: "too_long",
    429: "busy",
    529: "busy",
}


class Failed(Exception):
    """One request failed. `words` are the endpoint's own, and may quote anything."""

    echoes = False  # its error held a copy of the input

    def __init__(
        self, kind: Failure, summary: str, *, words: str = "", transient: bool = False, retry_after: float = 0
    ) -> None:
        super().__init__(summary)
        self.kind = kind
        self.words = words
        self.transient = transient  # the same request may work in a moment
        self.retry_after = retry_after

    def for_log(self, secrets: list[str], sent: str | None) -> str:
        """With the endpoint's words up to where they quote `sent`, or with none if that is None."""
        words = "" if sent is None or self.echoes else self.words
        summary, words = (redact(text, secrets, shortest=1) for text in (str(self), words))
        words = re.sub(r"(?<!\S)\S*\*{3}\S*", "[secret]", words[: 2 * _MAX_LOGGED])  # a key, partly masked
        return f"{summary}: {words[: _quote_start(words, sent or '')]}".rstrip(": ")


class Broken(Failed):
    """The connection broke."""


def _quote_start(words: str, sent: str) -> int:
    haystack = sent.encode(errors="replace")
    starts = [words.find(line) for line in [*sent.splitlines(), r"\u"] if len(line) > 1 and line in words]
    for start in range(min(len(words), _MAX_LOGGED)):
        run = words[start:].encode(errors="replace")[:_QUOTE_BYTES]
        if len(run) == _QUOTE_BYTES and run in haystack:
            return min([start, *starts])
    return min([_MAX_LOGGED, *starts])


def refusal(status: int | None, body: object, headers: Mapping[str, str] | None = None) -> Failed:
    """`status` is None for an error inside a stream, which may name one as its code."""
    leaves = list(_leaves("message", body))
    codes = [str(value) for key, value in leaves if key in ("code", "type", "status", "param")]
    codes = [code for code in codes if _LABEL.fullmatch(code)][:4]
    status = status or next((int(code) for code in codes if re.fullmatch(r"[45]\d\d", code)), 500)
    words = " ".join(" ".join(str(value) for _, value in leaves)[:_MAX_READ].split())
    kind = _KIND_BY_STATUS.get(status, "down" if status >= 500 else "refused")
    kind = next((k for k, pattern in _KIND_BY_WORDS.items() if re.search(pattern, words, re.I)), kind)
    summary = " ".join(dict.fromkeys(["status", str(status), *codes]))
    transient = kind in ("down", "busy")
    failure = Failed(kind, summary, words=words, transient=transient, retry_after=_retry_after(headers or {}))
    failure.echoes = any(key in _ECHOES for key, _ in leaves)
    return failure


def _leaves(key: str, value: object) -> Iterator[tuple[str, object]]:
    """Errors come as objects, lists and objects within messages, so only their leaves are read."""
    if isinstance(value, dict):
        for inner_key, inner in value.items():
            yield from _leaves(inner_key, "" if inner_key in _ECHOES else inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _leaves(key, inner)
    elif value is not None:
        yield key, value


def _retry_after(headers: Mapping[str, str]) -> float:
    value = headers.get("retry-after", "0")
    with contextlib.suppress(ValueError):
        return max(0, float(value))
    with contextlib.suppress(ValueError):
        return max(0, parsedate_to_datetime(value).timestamp() - time.time())
    return 0
