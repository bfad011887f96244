"""Keeps one MCP server connected and its tools in the registry."""

import asyncio
import time
from contextlib import suppress
from functools import partial

import anyio
import httpx2
from mcp import Client, MCPError, types
from mcp.client.subscriptions import SubscriptionLost
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from tools.base import Json, Tool, ToolContext, ToolError
from tools.mcp.config import DEFAULT_TIMEOUT, ServerConfig
from tools.mcp.convert import checker, result_text, tool_name
from tools.mcp.link import Link
from tools.registry import Registry

START_SECONDS = 180.0  # npx and uvx may download the server first
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 15.0
HEARTBEAT_SECONDS = 10.0  # nothing else tells that an HTTP server has gone
_MAX_PAGES = 1000


class McpServer:
    def __init__(self, name: str, entry: ServerConfig, registry: Registry, tried: asyncio.Event) -> None:
        self._name = name
        self._entry = entry
        self._registry = registry
        self._tried = tried
        self._client: Client | None = None
        self._tools: dict[str, tuple[types.Tool, Tool]] = {}
        self._cause: str | None = None
        self._list_changed = False
        self._look = asyncio.Event()  # the list may have changed, or the connection died
        self._life = anyio.CancelScope()  # unlike a task's cancel, it lets the transport end its child

    def stop(self) -> None:
        self._life.cancel()

    async def keep_connected(self) -> None:
        pause = FIRST_PAUSE
        with self._life:
            while True:
                began = time.monotonic()
                await self._attempt("auto")
                if time.monotonic() - began > 2 * LONGEST_PAUSE:
                    pause = FIRST_PAUSE
                await anyio.sleep(pause)
                pause = min(2 * pause, LONGEST_PAUSE)

    async def _attempt(self, mode: str) -> None:
        """Serve one connection until it fails, and report why."""
        link = Link(self._entry, self._look.set)
        try:
            await self._serve(link, mode)
        except Exception as error:
            if self._life.cancel_called:
                return
            died = ExceptionGroup("", [error]).subgroup(ConnectionClosedError)
            if died and not link.up and self._entry.command and mode == "auto":
                await self._attempt("legacy")  # older servers crash when asked for a newer protocol
                return
            cause, said = link.explain(error)
            if cause != self._cause:  # its words may hold a time, which would be logged at every try
                self._report(cause, said)

    def _report(self, cause: str | None, said: str = "") -> None:
        self._cause = cause
        self._registry.report(self._name, f"{cause}: {said}" if said else cause)
        self._tried.set()

    async def _serve(self, link: Link, mode: str) -> None:
        client = Client(
            link.transport(),
            mode=mode,
            message_handler=self._on_message,
            cache=None,
            validate_tool_results=False,
        )
        with anyio.fail_after(START_SECONDS) as starting:
            async with client, anyio.create_task_group() as tasks:
                await self._list_tools(client)
                starting.deadline = float("inf")
                link.up, self._client = True, client
                self._report(None)
                try:
                    tasks.start_soon(self._subscribe, client)
                    await self._watch(client)
                finally:
                    self._client = None

    async def _watch(self, client: Client) -> None:
        """Follow changes to the list, and raise once the server is gone or stuck."""
        while True:
            with anyio.move_on_after(HEARTBEAT_SECONDS if self._entry.url else None):
                await self._look.wait()
            self._look.clear()
            with anyio.fail_after(max(self._entry.timeout, DEFAULT_TIMEOUT)):
                await self._ping(client)
                if self._list_changed:
                    await self._list_tools(client)

    async def _ping(self, client: Client) -> None:
        try:
            if client.protocol_version in MODERN_PROTOCOL_VERSIONS:
                await client.session.send_discover(client.protocol_version)
            else:
                await client.session.send_ping()
        except ConnectionClosedError:
            raise
        except MCPError as error:
            # A refusal is a sign of life, except over HTTP, where it is how a lost session shows.
            if self._entry.url and error.code != types.METHOD_NOT_FOUND:
                raise

    def _note_change(self) -> None:
        self._list_changed = True
        self._look.set()

    async def _on_message(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._note_change()

    async def _subscribe(self, client: Client) -> None:
        """On newer protocols a server tells of changes only while it is asked to."""
        offer = client.server_capabilities.tools
        while client.protocol_version in MODERN_PROTOCOL_VERSIONS and offer and offer.list_changed:
            with suppress(MCPError, SubscriptionLost):
                async with client.listen(tools_list_changed=True) as changes:
                    self._note_change()  # there may have been one before we listened
                    async for _ in changes:
                        self._note_change()
            await anyio.sleep(HEARTBEAT_SECONDS)

    async def _list_tools(self, client: Client) -> None:
        self._list_changed = False
        listed: list[types.Tool] = []
        cursor = None
        for _ in range(_MAX_PAGES):
            page = await client.list_tools(cursor=cursor)
            listed += page.tools
            if not (cursor := page.next_cursor):
                break
        else:
            raise MCPError(types.INTERNAL_ERROR, f"the list has more than {_MAX_PAGES} pages")
        self._tools = {remote.name: (remote, self._tool_for(remote)) for remote in listed}
        self._registry.provide(self._name, [tool for _, tool in self._tools.values()])

    def _tool_for(self, remote: types.Tool) -> Tool:
        if (known := self._tools.get(remote.name)) and known[0] == remote:
            return known[1]
        return Tool(
            tool_name(self._name, remote.name),
            remote.description or remote.title or remote.name,
            remote.input_schema,
            checker(remote.input_schema),
            partial(self._call, remote.name),
            writes=not (remote.annotations and remote.annotations.read_only_hint),
            timeout=self._entry.timeout,
            mcp_server=self._name,
        )

    async def _call(self, name: str, arguments: Json, context: ToolContext) -> str:
        if self._client is None:
            raise self._down()
        try:
            result = await self._client.call_tool(name, arguments)
        except BaseException as error:
            self._look.set()
            if isinstance(error, Exception):
                raise self._failure(error) from None  # its text may quote a result
            raise
        text = self._entry.without_secrets(result_text(result))
        if result.is_error:
            raise ToolError(text)
        return text

    def _down(self) -> ToolError:
        return ToolError(f"The server {self._name} is down, so nothing was done. Try again shortly.")

    def _failure(self, error: Exception) -> ToolError:
        never_sent = isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)
        if never_sent or isinstance(error, SessionNotFoundError):
            return self._down()
        if isinstance(error, MCPError) and not _answer_was_lost(error):
            return ToolError(self._entry.without_secrets(error.message))
        message = f"No usable answer came from the server {self._name}. The call may or may not have run."
        return ToolError(message, code="CONNECTION_LOST")


def _answer_was_lost(error: MCPError) -> bool:
    """Whether the client made this error up in place of an answer, as for a proxy's 502."""
    made_up = ("Server returned an error response", "SSE stream", "Unexpected content type")
    garbled = error.code == types.PARSE_ERROR
    return isinstance(error, ConnectionClosedError) or garbled or error.message.startswith(made_up)
