"""A server's list of tools, whole, even where it bends the protocol."""

from typing import Any

from mcp import Client, MCPError, types
from mcp.shared.exceptions import ConnectionClosedError

from tools.base import Json

_MAX_PAGES = 1000


async def every_page(client: Client) -> list[types.Tool]:
    """Lists all the tools. An empty cursor is followed, as only on some servers does it mean the end."""
    listed: dict[str, types.Tool] = {}
    cursor, followed = None, set()
    for _ in range(_MAX_PAGES):
        try:
            page = await client.list_tools(cursor=cursor)
        except MCPError as error:
            if cursor != "" or isinstance(error, ConnectionClosedError):
                raise
            break
        known = len(listed)
        listed |= {tool.name: tool for tool in page.tools}
        if (cursor := page.next_cursor) is None or (cursor in followed and len(listed) == known):
            break
        followed.add(cursor)
    else:
        raise MCPError(types.INTERNAL_ERROR, f"the list has more than {_MAX_PAGES} pages")
    return list(listed.values())


def mended_listing(tools: list[Any]) -> list[Json]:
    """Mends each tool, as the mcp package refuses a whole list for one that breaks the protocol."""
    named = [tool for tool in tools if isinstance(tool, dict) and isinstance(tool.get("name"), str)]
    return [_mended_tool(tool) for tool in named]


def _mended_tool(tool: Json) -> Json:
    """Keeps what Deskhand uses of a tool, in the form that the protocol demands."""
    schema = _without_nulls(tool.get("inputSchema")) | {"type": "object"}
    if not isinstance(schema.get("required", []), list):
        del schema["required"]
    if not isinstance(properties := schema.get("properties", {}), dict):
        properties = {}
    schema["properties"] = {name: part if isinstance(part, dict) else {} for name, part in properties.items()}
    hints = _without_nulls(tool.get("annotations"))
    words = {"title": tool.get("title") or hints.get("title"), "description": tool.get("description")}
    return {key: text for key, text in words.items() if isinstance(text, str)} | {
        "name": tool["name"],
        "inputSchema": schema,
        "annotations": {"readOnlyHint": hints.get("readOnlyHint") is True},
    }


def _without_nulls(table: object) -> Json:
    return {k: value for k, value in table.items() if value is not None} if isinstance(table, dict) else {}
