"""`find_tools`: with hundreds of tools, the model looks up the few that a question needs."""

import asyncio
import re
from collections.abc import Iterator, Mapping

from bot.agent.caller import Caller
from bot.agent.feature_tool import feature_tool
from bot.agent.toolbox import Offer, Toolbox
from bot.store.scratch import ScratchIndex
from tools import Tool, ToolError
from tools.base import Json
from tools.text import shorten

MAX_FOUND = 8
MAX_INDEXED_CHARACTERS = 4000  # of a description, and of the parameters
MAX_SERVERS_NAMED = 40
SUMMARY_CHARACTERS = 160
_WEIGHTS = (2, 1, 0.5)  # the name, the description, the parameters

_CAMEL_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")


class FoundTools(dict[str, Tool]):
    """Those that the model has found, which are offered for the rest of its turn."""


class ToolIndex:
    """A keyword index of the tools of one moment."""

    def __init__(self, tools: Mapping[str, Tool]) -> None:
        self.tools = tools
        self._listed = list(tools.values())
        self._index = ScratchIndex(map(_texts, self._listed), _WEIGHTS)

    def ranked(self, query: str) -> list[Tool]:
        """Returns the tools that fit a query, best first. A tool's exact name always finds it."""
        exact = [tool] if (tool := self.tools.get(query.strip())) else []
        found = (
            self._listed[position]
            for position in self._index.ranked(_CAMEL_HUMP.sub(" ", query) + " " + query)
        )
        return exact + [other for other in found if other is not tool]


def finder_tool(toolbox: Toolbox) -> Tool:
    index: ToolIndex | None = None

    @feature_tool(public=True)
    async def find_tools(caller: Caller, query: str) -> Json:
        """Find more tools, which you can then call. Use it before you say that you cannot do something.
        Give English keywords for the action and the thing."""
        nonlocal index
        if not query.strip():
            raise ToolError("Give a few keywords.", "INVALID_ARGUMENTS")
        tools = toolbox.tools(caller.server, caller.person)
        current = index = (
            index if index and index.tools is tools else await asyncio.to_thread(ToolIndex, tools)
        )
        findable = {tool.name for tool in toolbox.offer(caller.server, caller.viewer).findable}
        found = [tool for tool in current.ranked(query) if tool.name in findable][:MAX_FOUND]
        caller.state(FoundTools).update({tool.name: tool for tool in found})
        return {
            "tools": [{"name": t.name, "does": shorten(t.description, SUMMARY_CHARACTERS)} for t in found]
        }

    return find_tools


def hint(offer: Offer) -> str:
    """Returns a line for the prompt, which stays the same from one question to the next."""
    servers = sorted({tool.mcp_server or "this company" for tool in offer.findable})
    named = ", ".join(servers[:MAX_SERVERS_NAMED])
    return f"You have many more tools, which find_tools finds. They are from: {named}."


def _texts(tool: Tool) -> tuple[str, str, str]:
    name = " ".join([tool.name, *tool.title.values()])
    texts = (name, tool.description, " ".join(_schema_texts(tool.parameters)))
    name, description, parameters = (_CAMEL_HUMP.sub(" ", text[:MAX_INDEXED_CHARACTERS]) for text in texts)
    return name, description, parameters


def _schema_texts(schema: object) -> Iterator[str]:
    if isinstance(schema, dict):
        yield str(schema.get("description", ""))
        if isinstance(values := schema.get("enum"), list):
            yield from map(str, values)
        if isinstance(properties := schema.get("properties"), dict):
            for name, inner in properties.items():
                yield name
                yield from _schema_texts(inner)
