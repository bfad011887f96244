"""Whether a call could carry confidential data to somewhere new, and so needs the asker's click."""

import re
from collections.abc import Iterator

from bot.access.exposure import Exposure, server_of
from bot.access.labels import Label
from bot.text.telling import telling_words
from tools import Tool
from tools.base import Json
from tools.text import HAN

_LETTER = f"[^\\W_{HAN}]"  # Chinese has no spaces between words
_BETWEEN_WORDS = f"(?:(?<!{_LETTER})|(?!{_LETTER}))"


def could_leak(tool: Tool, arguments: Json, read: Label, exposure: Exposure) -> bool:
    """Says whether the call needs a click. `read` is the label of what the model had read by then."""
    if not (tool.outbound or tool.mcp_server) or tool.internal:
        return False
    server = tool.mcp_server
    secrets = [one.text for one in exposure.confidential if not server or one.server != server]
    if not secrets and all(server and server_of(source) == server for source in read.restricted):
        return False
    if not (values := _new_values(tool, arguments, exposure)):
        return False
    is_private = read.owner_id is not None
    if exposure.steering or exposure.apps_spoke or (is_private and exposure.others_spoke):
        return True
    repeated = telling_words("\n".join(values)) - telling_words(exposure.own_words)
    return any(not repeated.isdisjoint(telling_words(secret)) for secret in secrets)


def _new_values(tool: Tool, arguments: Json, exposure: Exposure) -> list[str]:
    """Returns the values that the asker did not write in this question, and the other side lacks."""
    sent = (earlier for name, earlier in exposure.sent if name == tool.name)
    known = {_folded(value) for value in (*_schema_words(tool.parameters), *_words(list(sent)))}
    texts = [exposure.own_words, *(exposure.data_from(tool.mcp_server) if tool.mcp_server else ())]
    texts = list(map(_folded, texts))
    return [
        value
        for value in map(_folded, _words(arguments))
        if value not in known and not any(_stands_in(value, text) for text in texts)
    ]


def _words(value: object) -> Iterator[str]:
    """Yields each string and number. The keys too, since a free-form object could carry data in those."""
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


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())


def _stands_in(value: str, text: str) -> bool:
    """Whether it does so as whole words: single letters and digits could spell anything."""
    if value not in text:
        return False
    return not value or bool(re.search(f"{_BETWEEN_WORDS}{re.escape(value)}{_BETWEEN_WORDS}", text))
