"""Small things done to text, which tools and the bot both need."""

import codecs
import json
import re
from collections.abc import Iterable
from typing import Any

HAN = "\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"  # Chinese characters, for a regex's [...]
SHORTEST_SECRET = 8  # a shorter key is a placeholder, such as "ollama", and also a word
BYTES_PER_TOKEN = 4  # of UTF-8

# Files that go by these names hold characters that Python knows only under the wider ones.
_AS_WINDOWS_WRITES = {
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "big5hkscs",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}

has_han = re.compile(f"[{HAN}]").search
is_year = re.compile(r"(?:19|20)\d\d").fullmatch


def encoding_of(data: bytes) -> str:
    """Names the encoding of the bytes. A name that starts with "utf" is certain; any other is a guess."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if decode(data, "utf-8") is not None:  # the detector agrees, but takes seconds over a large file
        return "utf-8"
    from chardetng_py import detect

    return str(detect(data))


def decode(data: bytes, encoding: str = "") -> str | None:
    """Decodes bytes, or returns None if they are no text. Raises LookupError for an unknown encoding."""
    name = codecs.lookup(encoding or encoding_of(data)).name
    try:
        text = data.decode(_AS_WINDOWS_WRITES.get(name, name))
    except UnicodeError:
        return None
    return None if "\0" in text else text.removeprefix("\ufeff")


def json_or_text(text: str) -> Any:
    """Parses JSON, or returns the text if it is none."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def shorten(text: str, limit: int | None = None) -> str:
    """Puts a text on one line of at most `limit` characters, with a mark where it was cut."""
    line = " ".join(text.split())
    return line if limit is None or len(line) <= limit else line[: limit - 1] + "…"


def clipped(text: str, most_bytes: int, mark: str) -> str:
    """Cuts a text that takes more than so many bytes of UTF-8, and puts `mark` after the cut."""
    whole = text.encode(errors="replace")
    return text if len(whole) <= most_bytes else whole[:most_bytes].decode(errors="ignore") + mark


def with_newlines(text: str) -> str:
    """Turns Windows' and old Macs' line ends into newlines, also those that were converted twice."""
    return re.sub(r"\r{1,2}\n|\r", "\n", text)


def redact(text: str, secrets: Iterable[str], mark: str = "[secret]", shortest: int = SHORTEST_SECRET) -> str:
    for secret in sorted(secrets, key=len, reverse=True):  # one may be part of another
        if len(secret) >= shortest:
            text = text.replace(secret, mark)
    return text


def estimate_tokens(text: str) -> int:
    return len(text.encode(errors="replace")) // BYTES_PER_TOKEN
