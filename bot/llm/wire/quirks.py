"""How a request is changed for an endpoint, and the errors that ask for each change."""

import re
from enum import Enum, auto

from bot.llm.types import Json


class Quirk(Enum):
    NO_REASONING_WITH_TOOLS = auto()
    RESPONSES_API = auto()
    NO_FORCED_CHOICE = auto()
    IGNORES_NAMED_CHOICE = auto()
    IGNORES_CHOICE_NONE = auto()
    TEXT_ONLY = auto()
    TAKES_DOCUMENTS = auto()
    DEMANDS_REASONING = auto()
    REFUSES_REASONING = auto()
    DEMANDS_SIGNATURES = auto()
    MAX_COMPLETION_TOKENS = auto()
    MAX_TOKENS = auto()
    NO_STREAM_OPTIONS = auto()
    NO_TEMPERATURE = auto()
    NO_PARALLEL_TOOL_CALLS = auto()
    NO_REASONING_EFFORT = auto()


# Of the rows that match an error, the first one that changes the request is tried.
_ASKED_FOR_BY = {
    Quirk.NO_REASONING_WITH_TOOLS: r"set reasoning_effort to 'none'",
    Quirk.RESPONSES_API: r"v1/responses|'reasoning_effort' does not support 'none'",
    Quirk.NO_FORCED_CHOICE: r"tool[_ ]choice",
    Quirk.IGNORES_CHOICE_NONE: r"tool[_ ]choice",
    Quirk.TEXT_ONLY: r"unknown variant `image_url`|image_url is only supported"
    r"|support image input|image input is not supported|is not a multimodal model",
    Quirk.DEMANDS_REASONING: r"reasoning_content.{0,40}(must be passed back|is missing)",
    Quirk.REFUSES_REASONING: r"'reasoning\w*' is unsupported|extra_forbidden.*assistant reasoning",
    Quirk.DEMANDS_SIGNATURES: r"missing a thought_signature",
    Quirk.MAX_COMPLETION_TOKENS: r"use 'max_completion_tokens'",
    Quirk.MAX_TOKENS: r"extra_forbidden.*max_completion_tokens",
    Quirk.NO_STREAM_OPTIONS: r"stream_options|include_usage",
    Quirk.NO_TEMPERATURE: r"temperature",
    Quirk.NO_PARALLEL_TOOL_CALLS: r"parallel_tool_calls",
    Quirk.NO_REASONING_EFFORT: r"reasoning[_.]effort",
}

# A field, and the name that it goes by instead, if any.
_FIELD_CHANGES = {
    Quirk.MAX_COMPLETION_TOKENS: ("max_tokens", "max_completion_tokens"),
    Quirk.MAX_TOKENS: ("max_completion_tokens", "max_tokens"),
    Quirk.NO_STREAM_OPTIONS: ("stream_options", None),
    Quirk.NO_TEMPERATURE: ("temperature", None),
    Quirk.NO_PARALLEL_TOOL_CALLS: ("parallel_tool_calls", None),
    Quirk.NO_REASONING_EFFORT: ("reasoning_effort", None),
}


def asked_for(error_words: str) -> list[Quirk]:
    return [quirk for quirk, pattern in _ASKED_FOR_BY.items() if re.search(pattern, error_words, re.I)]


def optional_fields(extra_body: Json, quirks: frozenset[Quirk], with_tools: bool) -> Json:
    """Returns a request's fields beside its messages and tools. A null in `extra_body` takes one out."""
    fields: Json = {"stream_options": {"include_usage": True}} | extra_body
    if not with_tools:
        fields.pop("parallel_tool_calls", None)
    elif Quirk.NO_REASONING_WITH_TOOLS in quirks and Quirk.RESPONSES_API not in quirks:
        fields.setdefault("reasoning_effort", "none")  # an effort that the operator chose is kept
    for quirk, (name, new_name) in _FIELD_CHANGES.items():
        if quirk in quirks and name in fields:
            value = fields.pop(name)
            if new_name:
                fields[new_name] = value
    return {name: value for name, value in fields.items() if value is not None}
