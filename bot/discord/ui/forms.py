"""A tool call as a form: its title, then each argument by its label, exactly, with nothing invisible."""

import json
import re
from collections.abc import Mapping

from bot.agent.titles import MAX_LABEL_CHARACTERS, tool_title, visible
from bot.locales import catalogue, literal, say
from tools import Tool
from tools.base import Json

MAX_INLINE_CHARACTERS = 100

# What code formatting would hide or end, or what would pass for a quoted text.
_NEEDS_QUOTES = re.compile(r'\A(?:\Z|["\s])|\s\Z| \n|`')


def form(language: str, tool: Tool, arguments: Json, worded: Mapping[str, str] | None = None) -> str:
    shown = {name: _code(_exactly(value)) for name, value in arguments.items()} | dict(worded or {})
    labels = {name: _label(language, tool, name) for name in arguments}
    if len(set(labels.values())) < len(labels):
        labels = {name: _code(_exactly(name)) for name in arguments}
    lines = [say(language, "list.labelled", label=labels[name], value=shown[name]) for name in arguments]
    return "\n".join([f"**{tool_title(language, tool)}**", *lines])


def summary(language: str, tool: Tool) -> str:
    """Says in a few words what a tool does."""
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
    return literal(visible(str(label or words[:1].upper() + words[1:])), MAX_LABEL_CHARACTERS)


def _exactly(value: object) -> str:
    """Writes a plain text as it is, and anything else as JSON with escapes."""
    if isinstance(value, str) and not _NEEDS_QUOTES.search(value) and visible(value) == value:
        return value
    written = json.dumps(value, ensure_ascii=False)
    if len(written) > MAX_INLINE_CHARACTERS:
        written = json.dumps(value, ensure_ascii=False, indent=1)
    return visible(written).replace("`", "\\u0060")


def _code(text: str) -> str:
    return f"\n```\n{text}\n```" if "\n" in text or len(text) > MAX_INLINE_CHARACTERS else f"`{text}`"
