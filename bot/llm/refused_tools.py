"""Finds the tool for whose schema an endpoint refuses whole requests, so that questions go on without it."""

import asyncio
import logging
import re
from collections.abc import Awaitable, Callable, Sequence

from bot.health import Cause, Health
from bot.llm.failures import Failed
from bot.llm.types import Json
from bot.llm.wire.schemas import declare
from tools import Tool

log = logging.getLogger(__name__)

# As in `tools.14.custom`, `tools[14].function` and `tools[0].function_declarations[14]`.
_POSITION = re.compile(r"(?:tools|function_?declarations)[.\[ ](\d+)\b(?!\]\.function_?declarations)", re.I)

# Sends a short question with these tools, and raises Failed if that gets no answer.
Trial = Callable[[Sequence[Tool]], Awaitable[None]]


def may_be_about_a_tool(failure: Failed) -> bool:
    """Says whether to look for a tool. llama.cpp's server answers 500 to a schema that it cannot use."""
    return failure.kind == "refused" or (failure.kind == "down" and "schema" in failure.words.lower())


class RefusedTools:
    """Holds the tools that one endpoint refuses, each until its declaration changes."""

    def __init__(self, endpoint_name: str, health: Health) -> None:
        self.health = health
        self.declarations: dict[str, Json] = {}  # by the tool's name
        self._endpoint_name = endpoint_name
        self._searching = asyncio.Lock()  # questions that fail together share one search

    def others(self, tools: Sequence[Tool]) -> list[Tool]:
        """Returns the tools that are not known to be refused."""
        for tool in tools:
            if tool.name in self.declarations and self.declarations[tool.name] != declare(tool):
                del self.declarations[tool.name]
                self.health.gone(Cause("mcp", tool.name))
        return [tool for tool in tools if tool.name not in self.declarations]

    async def find(self, sent: Sequence[Tool], error_words: str, trial: Trial) -> bool:
        """Looks for a refused tool among those of a failed request. Returns whether one is now known."""
        async with self._searching:
            if len(self.others(sent)) < len(sent):
                return True
            try:
                tool = await _refused_among(sent, error_words, trial)
            except Failed:
                return False
            if tool:
                self.declarations[tool.name] = declare(tool)
                self.health.failing(Cause("mcp", tool.name), "model.tool_refused", tool=tool.name)
                log.warning("%s refuses the schema of %s, so it is left out.", self._endpoint_name, tool.name)
            return bool(tool)


async def _refused_among(sent: Sequence[Tool], error_words: str, trial: Trial) -> Tool | None:
    """Tries the tools that the error points at, or else halves those of MCP servers.

    Only a trial convicts a tool: an error may mention one for other reasons.
    """
    positions, words = set(map(int, _POSITION.findall(error_words))), set(re.findall(r"[\w-]+", error_words))
    in_order = enumerate(sorted(sent, key=lambda tool: tool.name))
    named = [tool for position, tool in in_order if position in positions or declare(tool)["name"] in words]
    foreign = [tool for tool in sent if tool.mcp_server]
    trusted = [tool for tool in sent if not tool.mcp_server and tool not in named]

    async def is_refused(tools: list[Tool]) -> bool:
        try:
            await trial([*trusted, *tools])
        except Failed as failure:
            if not may_be_about_a_tool(failure):
                raise
            return True
        return False

    for suspects in (named, foreign):
        if not suspects or not await is_refused(suspects):
            continue
        if await is_refused([]):
            return None
        is_proven = True
        while half := len(suspects) // 2:
            is_proven = await is_refused(suspects[:half])
            suspects = suspects[:half] if is_proven else suspects[half:]
        return suspects[0] if is_proven or await is_refused(suspects) else None
    return None
