"""A tool's name on the wire, where Gemini and Kimi take only those that start with a letter."""

import hashlib
import re
from collections.abc import Iterable

MAX_NAME = 64
_PREFIX = "tool-"
# A name that already looks prefixed is prefixed again, so that no two names meet.
_NEEDS_PREFIX = re.compile(f"(?:{_PREFIX})*[^A-Za-z]")


def wire_name(name: str) -> str:
    sent = re.sub(r"[^\w-]", "_", name, flags=re.ASCII)
    if _NEEDS_PREFIX.match(sent):
        sent = _PREFIX + sent
    if len(sent) > MAX_NAME:
        digest = hashlib.sha256(sent.encode()).hexdigest()[:6]
        sent = f"{sent[: MAX_NAME - len(digest) - 1]}_{digest}"
    return sent


def own_name(called: str, offered: Iterable[str]) -> str:
    """Returns the name of the tool that the model means, which it may know only from the history."""
    if not called.startswith(_PREFIX) or not _NEEDS_PREFIX.match(called):
        return called
    return next((name for name in offered if wire_name(name) == called), called.removeprefix(_PREFIX))
