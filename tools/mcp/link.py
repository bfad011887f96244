"""One connection to a server, over stdio, streamable HTTP or SSE, and why it failed."""

import logging
import os
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import anyio
import httpx2
from anyio.abc import ObjectReceiveStream
from mcp import MCPError, StdioServerParameters, stdio_client, types
from mcp.client.oauth import OAuthError
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError

from tools.mcp.bounds import BOUNDED_UTF8, MAX_MESSAGE_BYTES
from tools.mcp.config import ServerConfig
from tools.mcp.failures import HttpRefusal
from tools.mcp.http import certificates, http_client
from tools.mcp.listing import mended_listing
from tools.mcp.login import Login

_MAX_EVENT_BYTES = 2 * MAX_MESSAGE_BYTES  # for an event of many lines, which is not cut
_STDERR_BYTES = 16 * 2**10

# These quote URLs, arguments and results. "client" is the logger of mcp's session.
for _name in ("mcp", "client", "httpx2", "httpcore2"):
    logging.getLogger(_name).setLevel(logging.CRITICAL + 1)


@dataclass(repr=False)
class Link:
    entry: ServerConfig
    login: Login | None
    sse: bool
    on_end: Callable[[], None]
    up: bool = False  # from then on the server's words may quote a call, and are never kept
    status: int = 0  # of the last HTTP answer
    stderr: bytes = b""

    @asynccontextmanager
    async def transport(self) -> AsyncIterator[Any]:
        async with self._http() if self.entry.url else self._stdio() as (incoming, outgoing):
            yield _Watched(incoming, self.on_end), outgoing

    def explain(self, error: BaseException) -> tuple[str, str]:
        """Returns the cause of a failure in our words, and what the server said of it."""
        if self.up:
            return "the connection was lost; reconnecting", ""
        said = self.stderr.decode(errors="replace")
        if len(self.stderr) == _STDERR_BYTES:
            said = said.partition("\n")[2]  # half a secret would not be recognised
        if isinstance(error, OAuthError) and not isinstance(error, HttpRefusal):
            cause, said = "its login cannot be renewed for now", str(error)
        elif self.status == 429:
            cause = "it answered HTTP 429: too many requests"
        elif self.status >= 300:
            key = "headers" if self.status in (401, 403) else "url"
            cause = f'it answered HTTP {self.status}; check its "{key}"'
        elif isinstance(error, TimeoutError | RequestTimeoutError):
            cause = "it did not answer in time"
        elif isinstance(error, FileNotFoundError):
            missing_folder = self.entry.cwd and error.filename == self.entry.cwd
            cause = f'its "{"cwd" if missing_folder else "command"}" was not found'
        elif isinstance(error, ConnectionClosedError | httpx2.RequestError) and self.entry.url:
            kind = error.__cause__ if isinstance(error, ConnectionClosedError) else error
            cause = f"it cannot be reached ({type(kind or error).__name__})"
        elif isinstance(error, ConnectionClosedError):
            cause = "it exited while starting"
        elif isinstance(error, MCPError):
            cause, said = "it refused to list its tools", error.message
        else:
            cause = f"it could not be started ({type(error).__name__})"
        # The frames of a stack trace are indented, and its cause is not.
        said = self.entry.without_values(said, self.login.secrets if self.login else ())
        lines = [line for line in said.splitlines() if line[:1].strip()]
        return cause, " | ".join(line[:160] for line in lines[-3:])

    @asynccontextmanager
    async def _stdio(self) -> AsyncIterator[Any]:
        entry = self.entry
        child = StdioServerParameters(
            command=entry.command,
            args=entry.args,
            env=entry.env,
            cwd=entry.cwd or None,
            encoding=BOUNDED_UTF8,
        )
        source, sink = os.pipe()
        reader = threading.Thread(target=self._read_stderr, args=(source,), daemon=True)
        reader.start()
        try:
            with os.fdopen(sink, "w") as errlog:
                async with stdio_client(child, errlog) as streams:
                    yield streams
        finally:
            if not self.up:
                await anyio.to_thread.run_sync(reader.join, 0.5)  # for its last words

    def _read_stderr(self, source: int) -> None:
        with os.fdopen(source, "rb", buffering=0) as pipe:
            while chunk := pipe.read(_STDERR_BYTES):
                self.stderr = b"" if self.up else (self.stderr + chunk)[-_STDERR_BYTES:]

    @asynccontextmanager
    async def _http(self) -> AsyncIterator[Any]:
        async def bound_goodbye(request: httpx2.Request) -> None:
            if request.method == "DELETE":  # or a stuck server would hold up our exit
                request.extensions["timeout"] = httpx2.Timeout(1).as_dict()

        async def note_status(response: httpx2.Response) -> None:
            posted, status = response.request.method == "POST", response.status_code
            if posted or self.sse:
                self.status = status
            for_the_login = status == 401 and self.login
            if posted and (status == 429 or (self.sse and status >= 400 and not for_the_login)):
                raise HttpRefusal(status)

        await anyio.to_thread.run_sync(certificates)
        url = self.entry.url
        client = http_client(
            headers=self.entry.headers,
            auth=self.login.auth if self.login else None,
            timeout=httpx2.Timeout(10, read=None),  # the gate times calls
            event_hooks={"request": [bound_goodbye], "response": [note_status]},
        )
        if self.sse:
            async with sse_client(
                url, httpx_client_factory=lambda *_, **__: client, max_sse_event_size=_MAX_EVENT_BYTES
            ) as streams:
                yield streams
            return
        async with (
            client,
            streamable_http_client(
                url, http_client=client, max_sse_event_size=_MAX_EVENT_BYTES, keep_open_on_network_error=True
            ) as streams,
        ):
            yield streams


class _Watched(ObjectReceiveStream[Any]):
    """Mends lists of tools, and tells when it ends, which the client would only say at the next call."""

    def __init__(self, stream: Any, on_end: Callable[[], None]) -> None:
        self._stream = stream
        self._on_end = on_end

    async def receive(self) -> Any:
        received = await self._stream.receive()
        reply = getattr(received, "message", None)
        if isinstance(reply, types.JSONRPCResponse) and isinstance(reply.result.get("tools"), list):
            reply.result["tools"] = mended_listing(reply.result["tools"])
        return received

    async def aclose(self) -> None:
        self._on_end()
        await self._stream.aclose()
