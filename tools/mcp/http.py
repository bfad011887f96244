"""The HTTP client for MCP servers and their logins: through the proxy, and with bounded messages."""

import ssl
from collections.abc import AsyncIterator
from functools import cache
from typing import Any

import httpx2

from tools.mcp.bounds import BoundedLines, BoundedMessage
from tools.proxy import proxy_for


def http_client(**options: Any) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(transport=_Transport(), **options)


@cache
def certificates() -> ssl.SSLContext:
    """Loads the trusted certificates, which is slow the first time."""
    return httpx2.create_ssl_context()


class _Transport(httpx2.AsyncBaseTransport):
    def __init__(self) -> None:
        self._by_proxy: dict[str | None, httpx2.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if (proxy := proxy_for(str(request.url))) not in self._by_proxy:
            self._by_proxy[proxy] = httpx2.AsyncHTTPTransport(verify=certificates(), proxy=proxy)
        response = await self._by_proxy[proxy].handle_async_request(request)
        headers = response.headers.copy()
        for name in ("content-encoding", "content-length"):  # of the body as it came
            headers.pop(name, None)
        return httpx2.Response(
            response.status_code, headers=headers, stream=_Body(response), extensions=response.extensions
        )

    async def aclose(self) -> None:
        for transport in self._by_proxy.values():
            await transport.aclose()


class _Body(httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        if self._response.headers.get("content-type", "").lower().startswith("text/event-stream"):
            lines = BoundedLines()
            async for data in self._response.aiter_bytes():
                yield lines.feed(data)
        else:
            message = BoundedMessage()
            async for data in self._response.aiter_bytes():
                message.add(data)
            yield message.take()

    async def aclose(self) -> None:
        await self._response.aclose()
