"""Servers that others wrote.

To try the reference server too, install `@modelcontextprotocol/server-everything@2026.8.31` with npm, and
set DESKHAND_TEST_MCP_SERVER to the path of its `dist/index.js`.
"""

import asyncio
import json
import os
import sys
from contextlib import asynccontextmanager

import pytest

from tests.tools.calling import call, connected, failure

EVERYTHING = os.environ.get("DESKHAND_TEST_MCP_SERVER")
# The server has no setting for its address, and would listen on all of them.
ON_LOOPBACK = """data:text/javascript,import {Server} from 'net'; const listen = Server.prototype.listen;
Server.prototype.listen = function () {
  return listen.call(this, 0, '127.0.0.1', () => console.log('port', this.address().port)) }"""


async def test_mcp_server_time_over_stdio(tmp_path):
    entry = {"command": sys.executable, "args": ["-m", "mcp_server_time", "--local-timezone", "UTC"]}
    async with connected(tmp_path, time=entry) as registry:
        assert registry.problems == {}
        convert = registry.tools(True)["time__convert_time"]
        zones = {"source_timezone": "Asia/Shanghai", "target_timezone": "Asia/Tokyo"}
        assert (
            "T10:00:00+09:00" in json.loads(await call(convert, time="09:00", **zones))["target"]["datetime"]
        )
        assert (await failure(convert, **zones)).code == "INVALID_ARGUMENTS"
        assert "Invalid time" in (await failure(convert, time="soon", **zones)).message
        assert not convert.writes


@asynccontextmanager
async def everything(transport):
    if transport == "stdio":
        yield {"command": "node", "args": [EVERYTHING, transport]}
        return
    command = ["node", "--import", ON_LOOPBACK, EVERYTHING, transport]
    child = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
    try:
        port = await anext(int(line[5:]) async for line in child.stdout if line.startswith(b"port "))
        url = f"http://127.0.0.1:{port}"
        yield {"url": f"{url}/sse", "type": "sse"} if transport == "sse" else {"url": f"{url}/mcp"}
    finally:
        child.kill()
        await child.wait()


@pytest.mark.skipif(not EVERYTHING, reason="DESKHAND_TEST_MCP_SERVER is not set")
@pytest.mark.parametrize("transport", ["stdio", "streamableHttp", "sse"])
async def test_server_everything(tmp_path, transport):
    async with everything(transport) as entry, connected(tmp_path, all=entry) as registry:
        assert registry.problems == {}
        tools = registry.tools(True)
        sums = await asyncio.gather(*(call(tools["all__get-sum"], a=128, b=b) for b in (1, 2)))
        assert ("129" in sums[0], "130" in sums[1]) == (True, True)
        assert await call(tools["all__echo"], message="你好") == "Echo: 你好"
        assert "[image: image/png, cannot be shown]" in await call(tools["all__get-tiny-image"])
        assert (await failure(tools["all__get-sum"], a="one", b=2)).code == "INVALID_ARGUMENTS"
        assert tools["all__toggle-simulated-logging"].writes
