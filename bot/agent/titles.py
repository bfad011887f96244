"""What people see a tool called."""

import json
import re

from bot.locales import catalogue, literal
from tools import Tool

MAX_LABEL_CHARACTERS = 80

# Python calls these printable, but they show as nothing: fillers, joiners and variation selectors.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)


def tool_title(language: str, tool: Tool) -> str:
    """Returns a tool's title as Markdown. An MCP server may choose any title, so its tool's name follows."""
    own = tool.title.get(language) or tool.title.get("") or next(iter(tool.title.values()), "")
    if not own:
        return catalogue(language).get(f"title.{tool.name}", f"`{tool.name}`")
    title = literal(visible(own), MAX_LABEL_CHARACTERS)
    return f"{title} (`{tool.name}`)" if tool.mcp_server else title


def visible(text: str) -> str:
    """Returns the text with an escape for each character that would show as nothing."""

    def escaped(found: re.Match[str]) -> str:
        shows = found[0].isprintable() and not _BLANK.match(found[0])
        return found[0] if shows else json.dumps(found[0])[1:-1].replace("\x7f", "\\u007f")

    return re.sub(r"[^ -~\n]", escaped, text)
