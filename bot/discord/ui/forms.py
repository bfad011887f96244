"""A tool call as a form: its title, then each argument by its label, exactly, with nothing invisible."""

import json
import re

from bot.locales import catalogue, literal
from tools import Tool
from tools.base import Json

MAX_LABEL_CHARACTERS = 80
MAX_INLINE_CHARACTERS = 100

# Python calls these printable, but they show as nothing: fillers, joiners and variation selectors.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)
# What code formatting would hide or end, or what would pass for a quoted text.
_NEEDS_QUOTES = re.compile(r'\A(?:\Z|["\s])|\s\Z| \n|`')


def form(language: str, tool: Tool, arguments: Json) -> str:
    labels = {name: _label(language, tool, name) for name in arguments}
    if len(set(labels.values())) < len(labels):
        labels = {name: _code(_exactly(name)) for name in arguments}
    lines = [f"{labels[name]}: {_code(_exactly(value))}" for name, value in arguments.items()]
    return "\n".join([f"**{tool_title(language, tool)}**", *lines])


def tool_title(language: str, tool: Tool) -> str:
    """As Markdown. Another's server may give its tool any title, so there the name stands beside it."""
    own = tool.title.get(language) or tool.title.get("") or next(iter(tool.title.values()), "")
    if not own:
        return catalogue(language).get(f"title.{tool.name}", f"`{tool.name}`")
    title = literal(_visible(own), MAX_LABEL_CHARACTERS)
    return f"{title} (`{tool.name}`)" if tool.mcp_server else title


def summary(language: str, tool: Tool) -> str:
    """What it does, in a few words."""
    first_sentence = " ".join(tool.description.split()).split(". ")[0].rstrip(".")
    return catalogue(language).get(f"about.{tool.name}") or literal(first_sentence, MAX_LABEL_CHARACTERS)


def _label(language: str, tool: Tool, name: str) -> str:
    schema = tool.parameters.get("properties", {}).get(name)
    if schema is None:  # the model made the name up, so it is a value too
        return _code(_exactly(name))
    title = schema.get("title") if isinstance(schema, dict) else None
    own = tool.labels.get(name, {})
    label = (
        own.get(language) or own.get("") or catalogue(language).get(f"argument.{tool.name}.{name}") or title
    )
    words = name.replace("_", " ")
    return literal(_visible(str(label or words[:1].upper() + words[1:])), MAX_LABEL_CHARACTERS)


def _exactly(value: object) -> str:
    """A plain text as it is; anything else as JSON, with escapes."""
    if isinstance(value, str) and not _NEEDS_QUOTES.search(value) and _visible(value) == value:
        return value
    written = json.dumps(value, ensure_ascii=False)
    if len(written) > MAX_INLINE_CHARACTERS:
        written = json.dumps(value, ensure_ascii=False, indent=1)
    return _visible(written).replace("`", "\\u0060")


def _visible(text: str) -> str:
    def escaped(found: re.Match[str]) -> str:
        shows = found[0].isprintable() and not _BLANK.match(found[0])
        return found[0] if shows else json.dumps(found[0])[1:-1].replace("\x7f", "\\u007f")

    return re.sub(r"[^ -~\n]", escaped, text)


def _code(text: str) -> str:
    return f"\n```\n{text}\n```" if "\n" in text or len(text) > MAX_INLINE_CHARACTERS else f"`{text}`"
