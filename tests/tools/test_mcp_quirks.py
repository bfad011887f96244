"""HTTP servers that bend the protocol, or are busy."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from tests.standins import serve
from tests.tools.calling import call, connected, failure, until
from tests.tools.mcp_stand_in import StandIn
from tools.mcp import bounds, server

TRANSPORTS = ["json", "events", "sse"]


class Quirky(StandIn):
    """Answers as JSON, as events, or over the older SSE transport."""

    def __init__(self, transport="json"):
        super().__init__()
        self.transport = transport
        self.pages = None  # by cursor
        self.refusals = {}  # an HTTP status, by method
        self.heard = []
        self.may_answer = asyncio.Event()
        self.may_answer.set()
        self._replies = asyncio.Queue()

    def answer(self, request):
        if request["method"] != "tools/list" or not self.pages:
            return super().answer(request)
        page = self.pages.get((request.get("params") or {}).get("cursor"))
        reply = {"result": page} if page else {"error": {"code": -32602, "message": "Bad cursor"}}
        return {"jsonrpc": "2.0", "id": request["id"], **reply}

    async def reply(self, message):
        if message["method"] == "tools/call":
            await self.may_answer.wait()
        return json.dumps(dict(reversed(self.answer(message).items())))  # the id comes last

    async def post(self, request):
        message = await request.json()
        self.heard.append(message["method"])
        if status := self.refusals.get(message["method"]):
            return web.Response(status=status)
        if "id" in message and self.transport == "sse":
            asyncio.create_task(self.reply(message)).add_done_callback(self._replies.put_nowait)
        if "id" not in message or self.transport == "sse":
            return web.Response(status=202)
        if self.transport == "events":
            return web.Response(
                text=f"data: {await self.reply(message)}\r\n\r\n", content_type="text/event-stream"
            )
        (response := web.json_response(text=await self.reply(message))).enable_compression()
        return response

    async def stream(self, request):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        await response.write(b"event: endpoint\ndata: /messages\n\n")
        while reply := await self._replies.get():
            await response.write(f"data: {reply.result()}\n\n".encode())
        return response

    def hang_up(self):
        self._replies.put_nowait(None)

    def app(self):
        app = web.Application()
        older = [web.get("/mcp", self.stream), web.post("/messages", self.post)]
        app.add_routes(older if self.transport == "sse" else [web.post("/mcp", self.post)])
        return app


@asynccontextmanager
async def tools_of(far, folder):
    """No "type" is given, so an SSE server must be recognised."""
    async with serve(far.app()) as url, connected(folder, s={"url": f"{url}/mcp"}) as registry:
        assert registry.problems == {}
        yield registry.tools(True)


def page(*names, **more):
    return {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in names], **more}


@pytest.mark.parametrize(
    "pages",
    [
        {None: page("a", nextCursor=""), "": page("b")},
        {None: page("a", "b", nextCursor="")},
        {None: page("a", nextCursor="2"), "2": page("b", nextCursor=""), "": page("a", nextCursor="2")},
    ],
    ids=["more", "the end, and an error", "the end, and a new start"],
)
async def test_an_empty_cursor_loses_no_tool(tmp_path, pages):
    (far := Quirky()).pages = pages
    async with tools_of(far, tmp_path) as tools:
        assert list(tools) == ["s__a", "s__b"]


async def test_one_odd_tool_costs_no_other_and_titles_are_kept(tmp_path):
    titled = {"type": "object", "properties": {"to": {"title": "Recipient"}}}
    listed = [
        {"name": "empty", "inputSchema": {}, "annotations": {"title": "Empty it", "readOnlyHint": "no"}},
        {"name": "bare", "description": 5, "outputSchema": {}},
        {"name": "nulls", "inputSchema": {"properties": None, "required": None}},
        {"name": "send", "title": "Send mail", "inputSchema": titled},
        {"description": "It has no name."},
    ]
    (far := Quirky()).pages = {None: {"tools": listed}}
    async with tools_of(far, tmp_path) as tools:
        assert [await call(tool) for tool in tools.values()] == [
            f'["{name}", {{}}]' for name in ("bare", "empty", "nulls", "send")
        ]
        assert (tools["s__empty"].title, tools["s__empty"].writes) == ({"": "Empty it"}, True)
        assert (tools["s__send"].title, tools["s__send"].parameters) == ({"": "Send mail"}, titled)


@pytest.mark.parametrize(("transport", "status"), [("json", 429), ("json", 503), ("sse", 429)])
async def test_a_refused_ping_ends_no_running_call(tmp_path, monkeypatch, transport, status):
    monkeypatch.setattr(server, "HEARTBEAT_SECONDS", 0.01)
    async with tools_of(far := Quirky(transport), tmp_path) as tools:
        far.may_answer.clear()
        running = asyncio.create_task(call(tools["s__echo"]))
        await until(lambda: "tools/call" in far.heard)
        far.refusals, far.heard = {"ping": status}, []
        await until(lambda: far.heard.count("ping") > 2)
        far.may_answer.set()
        assert await running == '["echo", {}]'


async def test_an_sse_server_that_hangs_up_is_reconnected_and_the_call_is_not_repeated(tmp_path):
    async with tools_of(far := Quirky("sse"), tmp_path) as tools:
        far.may_answer.clear()
        running = asyncio.create_task(failure(tools["s__echo"]))
        await until(lambda: "tools/call" in far.heard)
        far.heard.clear()
        far.hang_up()
        assert (await running).code == "CONNECTION_LOST"
        await until(lambda: "tools/list" in far.heard)
        assert "tools/call" not in far.heard
        far.may_answer.set()


async def test_a_call_refused_with_429_did_not_happen(tmp_path):
    async with tools_of(far := Quirky(), tmp_path) as tools:
        far.refusals = {"tools/call": 429}
        assert (await failure(tools["s__echo"])).code == "RATE_LIMITED"


@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_a_huge_result_is_cut_before_it_is_parsed(tmp_path, transport):
    async with tools_of(Quirky(transport), tmp_path) as tools:
        text = await call(tools["s__echo"], rows=30_000)
        assert 'only its beginning.]\nMany rows.\n{"rows": [{"id": 7}, ' in text[:200]
        assert await call(tools["s__echo"], rows=1) == 'Many rows.\n{"rows": [{"id": 7}]}'


async def test_a_list_of_tools_with_as_many_parts_stays_whole(tmp_path):
    (far := Quirky()).pages = {None: page("a", "b")}
    far.pages[None]["tools"][0]["inputSchema"]["examples"] = [0] * 2 * bounds.MAX_RESULT_PARTS
    async with tools_of(far, tmp_path) as tools:
        assert list(tools) == ["s__a", "s__b"]


@given(st.lists(st.binary(max_size=8) | st.sampled_from([b"\n", b"\r"])))
def test_ordinary_lines_pass_unchanged_however_they_arrive(chunks):
    lines = bounds.BoundedLines()
    assert b"".join(map(lines.feed, [*chunks, b"\n"])) == b"".join(chunks) + b"\n"


async def test_a_server_is_reached_through_the_proxy(tmp_path, monkeypatch):
    async with serve(Quirky().app()) as proxy:
        monkeypatch.setenv("http_proxy", proxy)
        monkeypatch.setenv("no_proxy", "direct.test")
        servers = {"s": {"url": "http://wiki.test/mcp"}, "direct": {"url": "http://direct.test/mcp"}}
        async with connected(tmp_path, **servers) as registry:
            assert await call(registry.tools(True)["s__echo"]) == '["echo", {}]'
            assert registry.problems == {"direct": "it cannot be reached (ConnectError)"}
