import asyncio
import json
import logging
import subprocess
import sys
from contextlib import asynccontextmanager, suppress
from types import SimpleNamespace

import psutil
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.rig.world import PATIENCE_S
from tests.tools import mcp_stand_in
from tests.tools.calling import call, connected, failure, until
from tools.mcp import connect_servers, link, server
from tools.registry import Registry

STDIO = {"command": sys.executable, "args": ["-S", mcp_stand_in.__file__]}


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr(server, "FIRST_PAUSE", 0.05)
    monkeypatch.setattr(server, "HEARTBEAT_SECONDS", 0.05)


async def child_id(registry):
    return json.loads(await call(registry.tools(True)["s__env"]))["pid"]


async def test_every_page_is_listed_and_arguments_arrive_unchanged(tmp_path):
    async with connected(tmp_path, s=STDIO, quick=STDIO | {"timeout": 2}) as registry:
        tools = registry.tools(True)
        echo, dotted = tools["s__echo"], tools["s__files_read_601e4e"]
        assert len(tools) == 2 * len(mcp_stand_in.NAMES)
        assert (echo.public, echo.writes, echo.timeout, echo.mcp_server) == (False, False, 30, "s")
        assert (dotted.writes, tools["quick__echo"].timeout) == (True, 2)
        arguments = {"box": {"width": "１"}, "extra": None}
        assert json.loads(await call(dotted, **arguments)) == ["files.read", arguments]
        assert (await failure(echo, box={})).message == "box: 'width' is a required property"
        assert (await failure(tools["s__fail"])).message == '["fail", {}]'
        assert (await failure(tools["s__refuse"])).message == "No such project"


async def test_an_entry_chooses_tools_and_vouches_for_them(tmp_path):
    chosen = STDIO | {"tools": ["echo", "files.read", "s__env"], "readOnly": ["files.read"], "internal": True}
    async with connected(tmp_path, s=chosen, slip=STDIO | {"tools": ["echo", "evn"]}) as registry:
        assert {name: (tool.writes, tool.internal) for name, tool in registry.tools(True).items()} == {
            "s__echo": (False, True),
            "s__files_read_601e4e": (False, True),
            "s__env": (True, True),
            "slip__echo": (False, False),
        }
        assert registry.problems == {"slip": '"tools" lists evn, which it does not offer'}


async def test_for_one_tool_only_its_server_is_started(tmp_path):
    (path := tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"s": STDIO, "s2": STDIO}}))
    for name, started in (("calculate", set()), ("s2__echo", {"s2"})):
        async with connect_servers(registry := Registry([]), path, {}, only_tool=name) as running:
            await running.settled(PATIENCE_S)
            assert {tool.mcp_server for tool in registry.tools(True).values()} == started


async def test_a_huge_result_from_a_child_is_cut_and_the_next_is_whole(tmp_path):
    async with connected(tmp_path, s=STDIO) as registry:
        echo = registry.tools(True)["s__echo"]
        text = await call(echo, rows=500_000)
        assert 'only its beginning.]\nMany rows.\n{"rows": [{"id": 7}, ' in text[:200]
        assert len(text) < 200_000
        assert await call(echo, rows=1) == 'Many rows.\n{"rows": [{"id": 7}]}'


async def test_a_changed_list_is_followed_and_unchanged_tools_stay_the_same(tmp_path):
    async with connected(tmp_path, s=STDIO) as registry:
        before = registry.tools(True)
        await call(before["s__grow"])
        await until(lambda: "s__grown" in registry.tools(True))
        assert "s__refuse" not in registry.tools(True)
        assert registry.tools(True)["s__echo"] is before["s__echo"]


async def test_a_change_is_also_followed_on_the_newest_protocol(tmp_path):
    script = """
from mcp.server.mcpserver import Context, MCPServer
server = MCPServer("new")
@server.tool()
async def grow(context: Context) -> str:
    server.add_tool(lambda: "here", name="grown")
    await context.notify_tools_changed()
    return context.protocol_version
server.run()
"""
    async with connected(tmp_path, s={"command": sys.executable, "args": ["-c", script]}) as registry:
        assert await call(registry.tools(True)["s__grow"]) in server.MODERN_PROTOCOL_VERSIONS
        await until(lambda: "s__grown" in registry.tools(True))
        assert await call(registry.tools(True)["s__grown"]) == "here"


async def test_a_server_that_crashes_on_the_newest_protocol_is_spoken_to_in_the_older(tmp_path):
    async with connected(tmp_path, s=STDIO | {"env": {"OLD": 1}}) as registry:
        assert await call(registry.tools(True)["s__echo"]) == '["echo", {}]'


async def test_a_child_gets_only_its_own_variables_and_ends_with_us(tmp_path, monkeypatch):
    monkeypatch.setenv("DISCORD_TOKEN", "the-bots-own")
    entry = STDIO | {"env": {"CITY": "${CITY}", "API_KEY": "${WIKI}"}}
    async with connected(tmp_path, {"CITY": "Singapore", "WIKI": "hunter2-hunter2"}, s=entry) as registry:
        child = json.loads(await call(registry.tools(True)["s__env"]))
    assert (child["env"]["CITY"], child["env"]["API_KEY"]) == ("Singapore", "***")
    assert "DISCORD_TOKEN" not in child["env"]
    assert not psutil.pid_exists(child["pid"])


async def test_a_write_cut_off_is_never_repeated_and_the_server_comes_back(tmp_path, caplog, capfd):
    (gate := tmp_path / "may-start").touch()
    ledger = tmp_path / "private-ledger"
    async with connected(tmp_path, s=STDIO | {"env": {"WAIT_FOR": str(gate)}}) as registry:
        tools = registry.tools(True)
        gate.unlink()
        assert (await failure(tools["s__die"], ledger=str(ledger))).code == "CONNECTION_LOST"
        await until(lambda: registry.problems)
        assert "is down, so nothing was done" in (await failure(tools["s__echo"])).message
        gate.touch()
        await until(lambda: not registry.problems)
        assert await call(tools["s__echo"]) == '["echo", {}]'
        assert registry.tools(True)["s__echo"] is tools["s__echo"]
    assert ledger.read_text() == "written\n"
    assert "private-ledger" not in caplog.text + "".join(capfd.readouterr())


async def test_a_server_that_dies_while_idle_is_restarted_without_a_call(tmp_path, caplog):
    async with connected(tmp_path, s=STDIO) as registry:
        psutil.Process(first := await child_id(registry)).kill()
        await until(lambda: "connection was lost" in caplog.text and not registry.problems)
        assert await child_id(registry) != first


async def test_a_server_stuck_in_a_call_is_replaced(tmp_path, monkeypatch, caplog, idle_clock):
    monkeypatch.setattr(server, "DEFAULT_TIMEOUT", 0.1)
    monkeypatch.setattr("mcp.client.stdio.PROCESS_TERMINATION_TIMEOUT", 0.1)
    async with connected(tmp_path, s=STDIO | {"timeout": 0.1}) as registry:
        first = await child_id(registry)
        with suppress(TimeoutError):
            await asyncio.wait_for(call(registry.tools(True)["s__hang"]), 0.05)
        await until(lambda: "connection was lost" in caplog.text and not registry.problems)
        assert await child_id(registry) != first
        assert not psutil.pid_exists(first)


async def test_a_slow_server_delays_nothing_and_is_ended_even_while_starting(tmp_path, monkeypatch):
    monkeypatch.setattr("mcp.client.stdio.PROCESS_TERMINATION_TIMEOUT", 0.1)
    servers = {name: STDIO | {"env": {"WAIT_FOR": str(tmp_path / name)}} for name in ("slow", "never")}
    (path := tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    others = set(psutil.Process().children())
    async with connect_servers(registry := Registry([]), path, {}) as running:
        await running.settled(0.01)
        assert registry.problems == {"slow": "still starting", "never": "still starting"}
        (tmp_path / "slow").touch()
        await until(lambda: "slow__echo" in registry.tools(True))
        assert list(registry.problems) == ["never"]
    assert set(psutil.Process().children()) <= others


async def test_a_failed_start_is_explained_once_without_secrets_and_costs_only_itself(tmp_path, caplog):
    tries = tmp_path / "tries"
    script = f"import os, sys; open({str(tries)!r}, 'a').write('x'); key = os.environ['DSN'].split('/')[-1]; "
    script += "sys.exit(f'{os.getpid()} bad key {key}')"
    broken = {"command": sys.executable, "args": ["-Sc", script], "env": {"DSN": "db/${A}"}}
    servers = {"s": STDIO, "broken": broken, "absent": {"command": "${A}"}, "lost": STDIO | {"cwd": "${A}"}}
    async with connected(tmp_path, {"A": "hunter2"}, **servers) as registry:
        await until(lambda: len(tries.read_text()) > 4)
        assert registry.problems["broken"].startswith("it exited while starting: ")
        assert registry.problems["broken"].endswith(" bad key ***")
        assert registry.problems["absent"] == 'its "command" was not found'
        assert registry.problems["lost"] == 'its "cwd" was not found'
        assert "s__echo" in registry.tools(True)
    assert caplog.text.count("exited while starting") == 1
    assert "hunter2" not in caplog.text


def test_without_the_file_the_mcp_package_is_never_imported(tmp_path):
    script = """
import asyncio, pathlib, sys, tools.mcp as ours
async def main():
    async with ours.connect_servers(ours.Registry([]), pathlib.Path("mcp.json"), {}) as servers:
        await servers.settled(5)
asyncio.run(main())
print({"mcp", "jsonschema"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).strip() == b"set()"


@asynccontextmanager
async def http_server():
    stand_in, state = mcp_stand_in.StandIn(), SimpleNamespace(session="1", calls=0, fault=None)

    async def handle(request):
        message = await request.json()
        if request.headers.get("Authorization") != "Bearer hunter2":
            return web.Response(status=401)
        if request.headers.get("mcp-session-id", state.session) != state.session:
            return web.Response(status=404)
        if message["method"] == "tools/call":
            state.calls += 1
            if state.fault == "hang up":
                request.transport.close()
            if state.fault:
                return web.Response(status=502 if state.fault == "proxy" else 200, text="<html>")
        if "id" not in message:
            return web.Response(status=202)
        headers = {"mcp-session-id": state.session} if message["method"] == "initialize" else {}
        return web.json_response(stand_in.answer(message), headers=headers)

    app = web.Application()
    app.router.add_post("/mcp", handle)
    async with TestServer(app) as state.server:
        url = f"{state.server.make_url('/mcp')}?key=${{KEY}}"
        state.entry = {"url": url, "headers": {"Authorization": "Bearer ${KEY}"}}
        yield state


@pytest.mark.parametrize("fault", ["hang up", "proxy", "garbage"])
async def test_an_answer_lost_over_http_may_have_happened_and_is_not_repeated(tmp_path, fault):
    async with http_server() as far, connected(tmp_path, {"KEY": "hunter2"}, s=far.entry) as registry:
        echo, far.fault = registry.tools(True)["s__echo"], fault
        assert (await failure(echo)).code == "CONNECTION_LOST"
        far.fault = None
        assert await call(echo) == '["echo", {}]'
        assert far.calls == 2


async def test_an_http_server_that_restarts_is_reconnected_and_one_that_stops_is_reported(tmp_path, caplog):
    async with http_server() as far, connected(tmp_path, {"KEY": "hunter2"}, s=far.entry) as registry:
        echo, far.session = registry.tools(True)["s__echo"], "2"
        await until(lambda: "connection was lost" in caplog.text and not registry.problems)
        assert await call(echo) == '["echo", {}]'
        await far.server.close()
        await until(lambda: registry.problems == {"s": "it cannot be reached (ConnectError)"})
        assert "is down" in (await failure(echo)).message
    assert not [r for r in caplog.records if "hunter2" in r.getMessage() and r.name != "aiohttp.access"]


async def test_a_refused_key_is_explained(tmp_path):
    async with http_server() as far, connected(tmp_path, {"KEY": "wrong"}, s=far.entry) as registry:
        assert registry.problems == {"s": 'it answered HTTP 401; check its "headers"'}


async def test_a_secret_that_is_cut_where_long_output_is_dropped_stays_out_of_the_cause(tmp_path):
    rest = f"'\\n' + ' ' * {link._STDERR_BYTES - len('ter2') - len('Failed') - 2} + '\\nFailed'"
    script = f"import os, sys; sys.stderr.write(os.environ['KEY'] + {rest})"
    broken = {"command": sys.executable, "args": ["-Sc", script], "env": {"KEY": "hunter2"}}
    async with connected(tmp_path, broken=broken) as registry:
        assert registry.problems["broken"] == "it exited while starting: Failed"
