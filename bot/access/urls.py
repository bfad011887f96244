"""URLs that a person or a search gave. Any other could be made up to carry the conversation away."""

import re
from collections.abc import Callable
from urllib.parse import unquote

from tools import Tool
from tools.base import Json

_URL = re.compile(
    r"(?:https?://|(?<![\w.-])(?=[a-z0-9-]+\.[a-z]))[^\s<>\"`|，。；！？、（）【】「」“”]+", re.I | re.A
)
_MASKED = re.compile(r"\]\((?=\s*<?([^\s:)]*:[^\s)>]*))")
_ASCII_RUN = re.compile(r"[!-~]+")


def found_in(text: str) -> set[str]:
    """Returns a text's URLs, each also without the punctuation or Chinese that may run on after it."""
    written = _URL.findall(text.replace("](", "] ("))
    written += [head[0] for url in written if (head := _ASCII_RUN.match(url))]
    trimmed = [url.rstrip(marks) for url in written for marks in ("", ".,;:!?*_~'", ".,;:!?*_~')]")]
    trimmed += [url[:-1] for url in trimmed if url.endswith(")")]
    return set(map(_plain, trimmed))


def in_results(value: object) -> set[str]:
    results = value.get("results", []) if isinstance(value, dict) else []
    return {_plain(result["url"]) for result in results}


def is_given(url: str, given: set[str]) -> bool:
    return _plain(url) in given


def is_unknown(tool: Tool, arguments: Json, given: set[str]) -> bool:
    return tool.url_argument is not None and not is_given(str(arguments[tool.url_argument]), given)


def unmasked(text: str, is_known: Callable[[str], bool]) -> str:
    """Makes each unknown masked link show where it leads, by a space after its `]`."""
    return _MASKED.sub(lambda link: link[0] if "(" not in link[1] and is_known(link[1]) else "] (", text)


def _plain(url: str) -> str:
    return unquote(re.sub(r"(?i)^https?://", "", url.strip())).removesuffix("/")
