"""Small things done to text, which tools and the bot both need."""

import re
from collections.abc import Iterable

HAN = "\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"  # Chinese characters, for a regex's [...]
SHORTEST_SECRET = 8  # a shorter key is a placeholder, such as "ollama", and also a word
BYTES_PER_TOKEN = 4  # of UTF-8

has_han = re.compile(f"[{HAN}]").search


def decode(data: bytes) -> str | None:
    """None for what is no text. With more encodings to choose from, Windows-1252 is misread."""
    from charset_normalizer import from_bytes

    best = from_bytes(data, cp_isolation=["utf_8", "utf_16", "gb18030", "cp1252"]).best()
    return None if best is None else str(best)


def shorten(text: str, limit: int | None = None) -> str:
    """On one line, and at most `limit` characters long, with a mark where it was cut."""
    line = " ".join(text.split())
    return line if limit is None or len(line) <= limit else line[: limit - 1] + "…"


def redact(text: str, secrets: Iterable[str], mark: str = "[secret]", shortest: int = SHORTEST_SECRET) -> str:
    for secret in sorted(secrets, key=len, reverse=True):  # one may be part of another
        if len(secret) >= shortest:
            text = text.replace(secret, mark)
    return text


def estimate_tokens(text: str) -> int:
    return len(text.encode(errors="replace")) // BYTES_PER_TOKEN
