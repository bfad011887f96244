"""Requests to one OpenAI-compatible server: their address, credentials and proxy, and how they fail."""

import asyncio
import json
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from typing import Any

import aiohttp
import httpx2
from multidict import CIMultiDict
from pydantic_core import to_json
from yarl import URL

from bot.llm.failures import Broken, Failed, refusal
from bot.llm.types import Json
from tools.proxy import basic_authorization, proxy_for, with_login_encoded
from tools.text import json_or_text

CONNECT_SECONDS = 3
LOOKUP_AND_CONNECT_SECONDS = 8
KEEP_ALIVE_SECONDS = 120
_ACCOUNT_HEADERS = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}


@dataclass(frozen=True, repr=False)
class Client:
    session: aiohttp.ClientSession
    url: URL
    headers: CIMultiDict[str]  # not the session's, which aiohttp also sends to a proxy

    async def send(self, path: str, body: bytes | None) -> aiohttp.ClientResponse:
        """Posts a body, or gets the path if there is none. Raises Failed if the server refuses."""
        method, url = "POST" if body else "GET", (self.url / path).with_query(self.url.query)
        response = await self.session.request(
            method, url, data=body, headers=self.headers, allow_redirects=False
        )
        if response.status < 300:
            return response
        said = json_or_text(await response.text(errors="replace"))
        error = said.get("error", said) if isinstance(said, dict) else said
        raise refusal(response.status, error, response.headers)

    async def fetch(self, path: str, body: Json | None, seconds: float) -> Any:
        """Returns the whole answer to a request, or raises Failed."""
        with as_failures():
            async with asyncio.timeout(seconds):
                response = await self.send(path, encoded(body) if body else None)
                return json_or_text(await response.text(errors="replace"))


@asynccontextmanager
async def open_client(base_url: str, key: str, is_main_server: bool = False) -> AsyncIterator[Client]:
    url = URL(with_login_encoded(base_url))
    # Unlike aiohttp's own, these are also the certificates that Windows and macOS trust.
    certificates = await asyncio.to_thread(httpx2.create_ssl_context)
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=1000, keepalive_timeout=KEEP_ALIVE_SECONDS, ssl=certificates),
        cookie_jar=aiohttp.CookieJar(unsafe=True),  # also from a load balancer that has only an IP address
        proxy=proxy_for(base_url),
        timeout=aiohttp.ClientTimeout(connect=LOOKUP_AND_CONNECT_SECONDS, sock_connect=CONNECT_SECONDS),
    ) as session:
        yield Client(session, url.with_user(None), _headers(url, key, is_main_server))


def _headers(url: URL, key: str, is_main_server: bool) -> CIMultiDict[str]:
    headers = CIMultiDict(
        {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": "Deskhand"}
    )
    headers["Authorization"] = f"Bearer {key or 'none'}"
    if is_main_server:  # these variables may hold credentials, which are for no other
        headers.update({name: os.environ[one] for name, one in _ACCOUNT_HEADERS.items() if one in os.environ})
        custom = (line.partition(":") for line in os.getenv("OPENAI_CUSTOM_HEADERS", "").splitlines())
        headers.update({name.strip(): value.strip() for name, colon, value in custom if colon})
    if url.user or url.password:  # a server behind a proxy that asks for a password
        headers["Authorization"] = basic_authorization(url.user, url.password)
    return headers


def encoded(body: Json) -> bytes:
    try:
        return to_json(body)  # several times as fast as `json`
    except ValueError:  # half of a surrogate pair, from a model or a tool
        return json.dumps(body, ensure_ascii=False).encode(errors="replace")


@contextmanager
def as_failures() -> Iterator[None]:
    """Raises Failed for the client's errors. Causes are cut off, as a traceback would log their texts."""
    try:
        yield
    except (aiohttp.ClientError, ValueError) as error:  # such as for a host with two dots in a row
        cause: BaseException = error
        while cause.__cause__ and not isinstance(cause, TimeoutError):
            cause = cause.__cause__
        if isinstance(cause, TimeoutError):  # not worth a second wait
            raise Broken("down", "no connection in time") from None
        raise Broken("down", f"connection failed ({type(cause).__name__})", transient=True) from None
    except TimeoutError:
        raise Failed("slow", "no answer in time") from None
