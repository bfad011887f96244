"""How models write reasoning and calls into their text, when the server does not take them out."""

import re
from collections.abc import Collection, Iterable

MAX_OPENING = 60  # characters in which a tag, or JSON that may be a call, shows what it is
COMMON_CALL_END = "</tool_call>"  # some templates write the opening tag themselves

# Each opening tag, and the one that closes it.
REASONING = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",  # Mistral
    "<|channel>": "<channel|>",  # Gemma
    "<|channel|>analysis": "<|channel|>final<|message|>",  # gpt-oss
}
CALLS = {
    "<tool_call>": COMMON_CALL_END,
    "<minimax:tool_call>": "</minimax:tool_call>",
    "<seed:tool_call>": "</seed:tool_call>",
    "<function=": "</function>",
    "<function_calls>": "</function_calls>",
    "<|tool_call>": "<tool_call|>",  # Gemma
    "<|tool_calls_section_begin|>": "<|tool_calls_section_end|>",  # Kimi
    # These run to the end of the reply.
    "<|channel|>commentary to=": "",
    "<|python_tag|>": "",
    "[TOOL_CALLS]": "",
    "<｜tool▁calls▁begin｜>": "",
    **{f"<{slash}{bars}DSML｜": "" for slash in ("", "/") for bars in ("｜", "｜｜")},
}
REASONING_ENDS = frozenset(REASONING.values())


def _starts(texts: Iterable[str]) -> frozenset[str]:
    return frozenset(text[:length] for text in texts for length in range(1, len(text)))


_TAGS = [tag for pair in (REASONING | CALLS).items() for tag in pair if tag]
TAG = re.compile("|".join(map(re.escape, _TAGS)))
TAG_STARTS = _starts(_TAGS)

# Without their spaces.
_JSON_OPENINGS = tuple(
    f'{fence}{bracket}{{"{key}"'
    for fence in ("", "```", "```json")
    for bracket in ("", "[")
    for key in ("name", "arguments", "parameters", "type", "id", "function", "tool_calls")
)
_JSON_STARTS = _starts(_JSON_OPENINGS)
_NAME_AND_ARGUMENTS = re.compile(r'"name":"([\w-]+)","(?:arguments|parameters)":|\},"name":"([\w-]+)"\}')


def opens_json_call(text: str) -> bool:
    return _compact(text).startswith(_JSON_OPENINGS)


def may_open_json_call(text: str) -> bool:
    """Says whether more text could make this the opening of a call in JSON."""
    return len(text) < MAX_OPENING and _compact(text) in _JSON_STARTS


def is_json_call(text: str, tool_names: Collection[str]) -> bool:
    """Says whether the rest of a reply, from such an opening, calls a tool. It need not be valid JSON."""
    text = _compact(text)
    if text.startswith("```") and text[3:].partition("```")[2]:  # an example, and what is said of it
        return False
    return any((call[1] or call[2]) in tool_names for call in _NAME_AND_ARGUMENTS.finditer(text))


def _compact(text: str) -> str:
    return "".join(text.split())
