"""Whether a call could carry restricted data to somewhere new, and so needs the asker's click."""

import re
from collections.abc import Iterator

from bot.access.labels import Label
from tools import Tool
from tools.base import Json
from tools.text import HAN

_LETTER = f"[^\\W_{HAN}]"  # Chinese has no spaces between words
_BETWEEN_WORDS = f"(?:(?<!{_LETTER})|(?!{_LETTER}))"


def could_leak(tool: Tool, arguments: Json, read: Label, question: str) -> bool:
    """`read` is what the model had read when it wrote the call; `question`, the asker's own words."""
    if not (tool.outbound or tool.mcp_server) or tool.internal:
        return False
    own = f"{tool.mcp_server}__"
    if all(
        tool.mcp_server and source.kind == "tool" and source.id.startswith(own) for source in read.restricted
    ):
        return False
    known = set(_schema_words(tool.parameters))
    return not all(word in known or _stands_in(word, question) for word in _words(arguments))


def _words(value: object) -> Iterator[str]:
    """Each string and number. The keys too, since a free-form object could carry data in those."""
    if isinstance(value, dict):
        yield from (word for key, inner in value.items() for word in (key, *_words(inner)))
    elif isinstance(value, list):
        yield from (word for inner in value for word in _words(inner))
    elif value is not None and not isinstance(value, bool):
        yield str(value)


def _schema_words(schema: object) -> Iterator[str]:
    if isinstance(schema, dict):
        for keyword, inner in schema.items():
            if keyword == "properties" and isinstance(inner, dict):
                yield from inner
                yield from _schema_words(list(inner.values()))
            else:
                yield from (_words if keyword in ("enum", "const", "default") else _schema_words)(inner)
    elif isinstance(schema, list):
        yield from (word for inner in schema for word in _schema_words(inner))


def _stands_in(text: str, question: str) -> bool:
    """As whole words: single letters and digits could spell anything."""
    text, question = (" ".join(one.casefold().split()) for one in (text, question))
    if text not in question:
        return False
    return not text or bool(re.search(f"{_BETWEEN_WORDS}{re.escape(text)}{_BETWEEN_WORDS}", question))
