"""What an endpoint's error means, and how much of it may go to the log."""

import contextlib
import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Literal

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
    "|longer than the model's context length|loaded with context length of only"
    "|exceeds max length|request too large",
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
# Of an error inside a stream, which has no status.
_REFUSING_CODE = re.compile("invalid_request|content_(filter|policy)|inspection_failed", re.IGNORECASE)
_DURATION = re.compile(r"(\d+(?:\.\d+)?) ?(ms|milli|毫秒|m|分|h|小时|s|秒)")
_UNIT_SECONDS = {"ms": 0.001, "milli": 0.001, "毫秒": 0.001, "m": 60, "分": 60, "h": 3600, "小时": 3600}
_WAIT_KEY = re.compile(r"retry[_-]?(?:after|delay)[_-]?(ms)?", re.IGNORECASE)
_WAIT_IN_WORDS = re.compile(
    r"(?:(?:retry|again|resets?) (?:in|after)|wait(?: for)?) ((?:\d[\d.]* ?[a-z]+,? ?)+)"
    r"|([\d.]+ ?(?:毫秒|秒钟?|分钟?|小时))之?后"
)

# When to try with less of the prompt: before any retry, after the retries, or after them if it is large.
Suspicion = Literal["never", "first", "last", "if_large"]
_MAY_MEAN_TOO_LARGE = (404, 429, 500)  # when nothing explains them


@dataclass(eq=False, repr=False)
class Failed(Exception):
    """One request failed."""

    kind: Failure
    summary: str
    words: str = ""  # the endpoint's own, which may quote anything
    echoes: bool = False  # its error held a copy of the input
    transient: bool = False  # the same request may work in a moment
    retry_after: float = 0
    suspect_prompt: Suspicion = "never"

    def for_log(self, secrets: list[str], sent: str | None) -> str:
        """Describes the failure with the endpoint's words up to where they quote `sent`; None omits them."""
        words = "" if sent is None or self.echoes else self.words
        summary, words = (redact(text, secrets, shortest=1) for text in (self.summary, words))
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
    """Classifies an endpoint's error. `status` is None inside a stream, where a code may stand for it."""
    leaves = list(_leaves("message", body))
    codes = [str(value) for key, value in leaves if key in ("code", "type", "status", "param")]
    codes = [code for code in codes if _LABEL.fullmatch(code)][:4]
    unstated = 400 if any(map(_REFUSING_CODE.search, codes)) else 500
    status = status or next((int(code) for code in codes if re.fullmatch(r"[45]\d\d", code)), unstated)
    words = " ".join(" ".join(str(value) for _, value in leaves)[:_MAX_READ].split())
    explained = next((k for k, pattern in _KIND_BY_WORDS.items() if re.search(pattern, words, re.I)), None)
    kind = explained or _KIND_BY_STATUS.get(status, "down" if status >= 500 else "refused")
    wait = _retry_after(headers or {}) or _wait_in_body(leaves, words)
    by_status: Suspicion = (
        "if_large" if status in _MAY_MEAN_TOO_LARGE and not (explained or wait) else "never"
    )
    return Failed(
        kind,
        " ".join(dict.fromkeys(["status", str(status), *codes])),
        words=words,
        echoes=any(key in _ECHOES for key, _ in leaves),
        transient=kind in ("down", "busy"),
        retry_after=wait,
        suspect_prompt="first" if kind in ("refused", "too_long") else by_status,
    )


def _leaves(key: str, value: object) -> Iterator[tuple[str, object]]:
    """Yields each plain value in an error with its key, since providers nest errors in many ways."""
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


def _wait_in_body(leaves: list[tuple[str, object]], words: str) -> float:
    """Reads the seconds to wait from a field like `"retryDelay": "7s"`, or words like "try again in 1m3s"."""
    fields = (f"{value}{named[1] or 's'}" for key, value in leaves if (named := _WAIT_KEY.match(key)))
    sentence = _WAIT_IN_WORDS.search(words.lower())
    in_words = (sentence[1] or sentence[2]) if sentence else ""
    stated = next(fields, in_words)[:_MAX_LOGGED].lower()
    return sum(float(number) * _UNIT_SECONDS.get(unit, 1) for number, unit in _DURATION.findall(stated))
