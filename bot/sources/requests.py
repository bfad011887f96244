"""The HTTP requests of a source. An error's text may quote an address, so none is passed on."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

import aiohttp
from yarl import URL

from bot.sources.base import EntryDenied, EntryGone, FetchFailed, ListingFailed
from bot.text.limits import check_size
from tools.builtin.web.fetch import HEADERS, AddressGuard
from tools.proxy import proxy_for

TRIES = 5
MAX_WAIT_S = 300
_TIMEOUT = aiohttp.ClientTimeout(total=300, sock_connect=20, sock_read=60)


class Requests:
    """Sends `own_headers` to one origin alone, and follows no redirect by itself."""

    def __init__(self, home: URL, own_headers: Mapping[str, str], public_only: bool = False) -> None:
        self._origin = home.origin()
        self._own_headers = own_headers
        self._guard = AddressGuard() if public_only else None
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(socket_factory=self._guard.open_socket if self._guard else None),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers=HEADERS,
            timeout=_TIMEOUT,
        )

    async def close(self) -> None:
        await self._session.close()

    @asynccontextmanager
    async def send(
        self, url: URL, headers: Mapping[str, str] | None = None, json: Any = None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Yields an answer below 400, after any waits that the server asks for, or raises FetchFailed."""
        headers = {**(headers or {}), **(self._own_headers if url.origin() == self._origin else {})}
        proxy = None if self._guard else proxy_for(str(url))  # it would connect for us, unchecked
        method = "GET" if json is None else "POST"
        try:
            for tries in range(1, TRIES + 1):
                async with self._session.request(
                    method, url, headers=headers, json=json, proxy=proxy, allow_redirects=False
                ) as response:
                    asked = response.headers.get("Retry-After", "")
                    if response.status not in (429, 529) and not (response.status == 503 and asked):
                        _check_status(response.status)
                        yield response
                        return
                wait = int(asked) if asked.isdecimal() else 2**tries
                if wait > MAX_WAIT_S or tries == TRIES:
                    raise ListingFailed("sources.rate_limited")  # further requests would only prolong it
                await asyncio.sleep(wait)
        except (aiohttp.ClientError, TimeoutError, UnicodeError) as error:
            if self._guard and self._guard.refused:
                raise ListingFailed("sources.not_public") from None
            untrusted = isinstance(error, aiohttp.ClientSSLError)
            raise FetchFailed("unfetched.certificate" if untrusted else "unfetched.unreachable") from None


async def body_of(response: aiohttp.ClientResponse) -> bytes:
    check_size(response.content_length or 0)
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        check_size(len(body))
    return bytes(body)


def _check_status(status: int) -> None:
    if status in (404, 410):
        raise EntryGone("unfetched.not_found", status=status)
    if status in (401, 403):
        raise EntryDenied("unfetched.denied", status=status)
    if status >= 400:
        raise FetchFailed("unfetched.status", status=status)
