"""The names of tools and their parameters on the wire, where providers take only some characters."""

import hashlib
import re
from collections.abc import Collection, Iterable
from itertools import chain, count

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


def wire_keys(names: Collection[str]) -> dict[str, str]:
    """Gives each parameter whose name Anthropic would refuse, such as `$filter`, one that is still free."""
    keys: dict[str, str] = {}
    for name in names:
        if not re.fullmatch(rf"[\w.-]{{1,{MAX_NAME}}}", name, re.ASCII):
            stem = re.sub(r"[^\w.-]+", "_", name, flags=re.ASCII).strip("_")[: MAX_NAME - 6] or "value"
            choices = chain([stem], (f"{stem}_{number}" for number in count(2)))
            keys[name] = next(key for key in choices if key not in names and key not in keys.values())
    return keys


def own_name(called: str, offered: Iterable[str]) -> str:
    """Returns the name of the tool that the model means, which it may know only from the history."""
    if not called.startswith(_PREFIX) or not _NEEDS_PREFIX.match(called):
        return called
    return next((name for name in offered if wire_name(name) == called), called.removeprefix(_PREFIX))
