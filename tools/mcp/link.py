"""One connection to a server, over stdio or streamable HTTP, and why it failed."""

import logging
import os
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import anyio
import httpx2
from anyio.abc import ObjectReceiveStream
from mcp import MCPError, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError

from tools.mcp.config import ServerConfig

_MAX_EVENT_BYTES = 32 * 2**20
_STDERR_BYTES = 16 * 2**10

# These quote URLs, arguments and results. "client" is the logger of mcp's session.
for _name in ("mcp", "client", "httpx2", "httpcore2"):
    logging.getLogger(_name).setLevel(logging.CRITICAL + 1)


class Link:
    def __init__(self, entry: ServerConfig, on_end: Callable[[], None]) -> None:
        self.up = False  # from then on the server's words may quote a call, and are never kept
        self._entry = entry
        self._on_end = on_end
        self._stderr = b""
        self._status = 0

    def transport(self) -> Any:
        return self._http() if self._entry.url else self._stdio()

    def explain(self, error: BaseException) -> tuple[str, str]:
        """A cause in our words, and what the server said of it."""
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if self.up:
            return "the connection was lost; reconnecting", ""
        said = self._stderr.decode(errors="replace")
        if len(self._stderr) == _STDERR_BYTES:
            said = said.partition("\n")[2]  # half a secret would not be recognised
        if self._status >= 300:
            key = "headers" if self._status in (401, 403) else "url"
            cause = f'it answered HTTP {self._status}; check its "{key}"'
        elif isinstance(error, TimeoutError | RequestTimeoutError):
            cause = "it did not answer in time"
        elif isinstance(error, FileNotFoundError):
            missing_folder = self._entry.cwd and error.filename == self._entry.cwd
            cause = f'its "{"cwd" if missing_folder else "command"}" was not found'
        elif isinstance(error, ConnectionClosedError) and self._entry.url:
            cause = f"it cannot be reached ({type(error.__cause__ or error).__name__})"
        elif isinstance(error, ConnectionClosedError):
            cause = "it exited while starting"
        elif isinstance(error, MCPError):
            cause, said = "it refused to list its tools", error.message
        else:
            cause = f"it could not be started ({type(error).__name__})"
        # The frames of a stack trace are indented, and its cause is not.
        lines = [line for line in self._entry.without_values(said).splitlines() if line[:1].strip()]
        return cause, " | ".join(line[:160] for line in lines[-3:])

    @asynccontextmanager
    async def _stdio(self) -> AsyncIterator[Any]:
        entry = self._entry
        child = StdioServerParameters(
            command=entry.command, args=entry.args, env=entry.env, cwd=entry.cwd or None
        )
        source, sink = os.pipe()
        reader = threading.Thread(target=self._read_stderr, args=(source,), daemon=True)
        reader.start()
        try:
            with os.fdopen(sink, "w") as errlog:
                async with stdio_client(child, errlog) as (incoming, outgoing):
                    yield _Watched(incoming, self._on_end), outgoing
        finally:
            if not self.up:
                await anyio.to_thread.run_sync(reader.join, 0.5)  # for its last words

    def _read_stderr(self, source: int) -> None:
        with os.fdopen(source, "rb", buffering=0) as pipe:
            while chunk := pipe.read(_STDERR_BYTES):
                self._stderr = b"" if self.up else (self._stderr + chunk)[-_STDERR_BYTES:]

    @asynccontextmanager
    async def _http(self) -> AsyncIterator[Any]:
        async def bound_goodbye(request: httpx2.Request) -> None:
            if request.method == "DELETE":  # or a stuck server would hold up our exit
                request.extensions["timeout"] = httpx2.Timeout(1).as_dict()

        async def note_status(response: httpx2.Response) -> None:
            if response.request.method == "POST":
                self._status = response.status_code

        make_client = partial(
            httpx2.AsyncClient,
            headers=self._entry.headers,
            timeout=httpx2.Timeout(10, read=None),  # the gate times calls
            event_hooks={"request": [bound_goodbye], "response": [note_status]},
        )
        async with (
            await anyio.to_thread.run_sync(make_client) as client,  # it loads certificates
            streamable_http_client(
                self._entry.url,
                http_client=client,
                max_sse_event_size=_MAX_EVENT_BYTES,
                keep_open_on_network_error=True,
            ) as streams,
        ):
            yield streams


class _Watched(ObjectReceiveStream[Any]):
    """A stream that tells when it ends. The client itself would only say so at the next call."""

    def __init__(self, stream: Any, on_end: Callable[[], None]) -> None:
        self._stream = stream
        self._on_end = on_end

    async def receive(self) -> Any:
        return await self._stream.receive()

    async def aclose(self) -> None:
        self._on_end()
        await self._stream.aclose()
