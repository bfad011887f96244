"""Calls a tool as the gate does, without its rules."""

import asyncio
import json
from contextlib import asynccontextmanager, suppress
from zoneinfo import ZoneInfo

import pytest

from tests.rig.world import PATIENCE_S
from tools import ToolContext, ToolError
from tools.mcp import connect_servers
from tools.output import Output
from tools.registry import Registry

CONTEXT = ToolContext(7, "Mei", 1, 2, ZoneInfo("Asia/Shanghai"))


async def call(tool, /, **arguments):
    result = await tool.run(tool.validate(arguments), CONTEXT)
    if not isinstance(result, Output):
        return result
    with suppress(ValueError):  # a plugin's result comes as text
        return json.loads(result.text)
    return result.text


async def failure(tool, /, **arguments):
    with pytest.raises(ToolError) as raised:
        await call(tool, **arguments)
    return raised.value


async def until(condition):
    async with asyncio.timeout(PATIENCE_S):
        while not condition():
            await asyncio.sleep(0.005)


@asynccontextmanager
async def connected(folder, variables=None, tokens=None, /, **servers):
    """A registry with the tools of these MCP servers."""
    path = folder / "mcp.json"
    path.write_text(json.dumps({"mcpServers": servers}))
    registry = Registry([])
    async with connect_servers(registry, path, variables or {}, tokens) as running:
        await running.settled(PATIENCE_S)
        yield registry
