"""Keeps one MCP server connected and its tools in the registry."""

import asyncio
import logging
import time
from contextlib import suppress
from functools import partial

import anyio
from mcp import Client, MCPError, types
from mcp.client.oauth import OAuthError
from mcp.client.subscriptions import SubscriptionLost
from mcp.shared.exceptions import ConnectionClosedError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from tools.base import Json, Tool, ToolContext, ToolError
from tools.mcp.arguments import checker
from tools.mcp.config import DEFAULT_TIMEOUT, ServerConfig
from tools.mcp.convert import result_text, tool_name
from tools.mcp.failures import call_failure, down, is_rate_limit, signed_out, wants_login
from tools.mcp.link import Link
from tools.mcp.listing import every_page
from tools.mcp.login import Login, TokenStore
from tools.registry import Registry

log = logging.getLogger(__name__)

START_SECONDS = 180.0  # npx and uvx may download the server first
FIRST_PAUSE, LONGEST_PAUSE = 0.25, 15.0
HEARTBEAT_SECONDS = 10.0  # nothing else tells that an HTTP server has gone


class McpServer:
    def __init__(
        self,
        name: str,
        entry: ServerConfig,
        registry: Registry,
        tried: asyncio.Event,
        tokens: TokenStore | None,
    ) -> None:
        self._name = name
        self._entry = entry
        self._registry = registry
        self._tried = tried
        self._login = Login(name, entry, tokens) if tokens and entry.may_log_in else None
        self._needs_login = False
        self._running_calls = 0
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
                await self._connect()
                if time.monotonic() - began > 2 * LONGEST_PAUSE:
                    pause = FIRST_PAUSE
                await self._rest(pause)
                pause = min(2 * pause, LONGEST_PAUSE)

    async def _rest(self, seconds: float) -> None:
        """Pauses before the next connection. A login made in the terminal ends the pause early."""
        with anyio.move_on_after(seconds):
            if self._login and self._needs_login:
                with suppress(OAuthError):  # the database is busy
                    await self._login.renewed()
                    return
            await anyio.sleep_forever()

    async def _connect(self) -> None:
        """Serves one connection until it fails, and reports why."""
        entry = self._entry
        link, error = await self._attempt(sse=entry.transport == "sse", legacy=entry.transport == "sse")
        if not link.up and entry.command and isinstance(error, ConnectionClosedError):
            link, error = await self._attempt(sse=False, legacy=True)  # old ones crash on a newer protocol
        elif not link.up and not entry.transport and link.status in (400, 404, 405):
            sse_link, sse_error = await self._attempt(sse=True, legacy=True)
            if sse_link.up or wants_login(sse_error):
                link, error = sse_link, sse_error
        self._needs_login = wants_login(error)
        if not self._needs_login:
            cause, said = link.explain(error)
        else:
            or_else = ', or check its "headers"' if entry.headers else ""
            cause, said = f"it needs a login; run `deskhand mcp login {self._name}`{or_else}", ""
        # Its words may hold a time, which would be logged at every try.
        if cause != self._cause and not self._life.cancel_called:
            self._report(cause, said)

    async def _attempt(self, sse: bool, legacy: bool) -> tuple[Link, BaseException]:
        link = Link(self._entry, self._login, sse, self._look.set)
        try:
            await self._serve(link, "legacy" if legacy else "auto")
        except Exception as raised:
            error: BaseException = raised
            while isinstance(error, BaseExceptionGroup):
                error = error.exceptions[0]
            return link, error
        return link, ConnectionError()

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
                self._needs_login = False
                self._report(self._misnamed())
                try:
                    tasks.start_soon(self._subscribe, client)
                    await self._watch(client)
                finally:
                    self._client = None

    async def _watch(self, client: Client) -> None:
        """Follows changes to the list, and raises once the server is gone or stuck."""
        while True:
            with anyio.move_on_after(HEARTBEAT_SECONDS if self._entry.url else None):
                await self._look.wait()
            self._look.clear()
            try:
                with anyio.fail_after(max(self._entry.timeout, DEFAULT_TIMEOUT)):
                    await self._ping(client)
                    if self._list_changed:
                        await self._list_tools(client)
            except (MCPError, OAuthError) as error:
                # Hanging up would end the calls that still run, and a server that says 429 is alive.
                if not (self._entry.url and (self._running_calls or is_rate_limit(error))):
                    raise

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
        """Listens for changes to the list, which on newer protocols a server sends only when asked."""
        offer = client.server_capabilities.tools
        while client.protocol_version in MODERN_PROTOCOL_VERSIONS and offer and offer.list_changed:
            with suppress(MCPError, OAuthError, SubscriptionLost):
                async with client.listen(tools_list_changed=True) as changes:
                    self._note_change()  # there may have been one before we listened
                    async for _ in changes:
                        self._note_change()
            await anyio.sleep(HEARTBEAT_SECONDS)

    async def _list_tools(self, client: Client) -> None:
        self._list_changed = False
        try:
            listed = await every_page(client)
        except Exception:
            self._list_changed = True
            raise
        chosen = self._entry.tools
        listed = [remote for remote in listed if chosen is None or self._is_among(remote.name, chosen)]
        self._tools = {remote.name: (remote, self._tool_for(remote)) for remote in listed}
        self._registry.provide(self._name, [tool for _, tool in self._tools.values()])

    def _is_among(self, name: str, names: frozenset[str]) -> bool:
        return name in names or tool_name(self._name, name) in names

    def _misnamed(self) -> str | None:
        """Names what "tools" or "readOnly" lists and the server lacks, so that a slip does not go unseen."""
        known = {*self._tools, *(tool.name for _, tool in self._tools.values())}
        lacking = ", ".join(sorted((self._entry.tools or self._entry.read_only) - known))
        key = "tools" if self._entry.tools else "readOnly"
        return f'"{key}" lists {lacking}, which it does not offer' if lacking else None

    def _tool_for(self, remote: types.Tool) -> Tool:
        marked_read_only = remote.annotations and remote.annotations.read_only_hint
        if (known := self._tools.get(remote.name)) and known[0] == remote:
            return known[1]
        return Tool(
            tool_name(self._name, remote.name),
            remote.description or remote.title or remote.name,
            remote.input_schema,
            checker(remote.input_schema),
            partial(self._call, remote.name),
            writes=not (marked_read_only or self._is_among(remote.name, self._entry.read_only)),
            title={"": remote.title} if remote.title and remote.title.strip() else {},
            internal=self._entry.internal,
            timeout=self._entry.timeout,
            mcp_server=self._name,
        )

    async def _call(self, name: str, arguments: Json, context: ToolContext) -> str:
        if self._client is None:
            raise signed_out(self._name) if self._needs_login else down(self._name)
        self._running_calls += 1
        try:
            result = await self._client.call_tool(name, arguments)
        except BaseException as error:
            self._look.set()
            if isinstance(error, Exception):
                failure = call_failure(self._name, error)
                if failure.code == "LOGIN_NEEDED":  # a server may list its tools to anyone
                    log.warning(failure.message)
                # Not from the error, whose text may quote a result.
                raise ToolError(self._without_secrets(failure.message), failure.code) from None
            raise
        finally:
            self._running_calls -= 1
        text = self._without_secrets(result_text(result))
        if result.is_error:
            raise ToolError(text)
        return text

    def _without_secrets(self, text: str) -> str:
        return self._entry.without_secrets(text, self._login.secrets if self._login else ())
