"""One model at one address: its connections, its event stream, and what has been learned about it."""

import asyncio
import contextlib
import json
import os
from base64 import b64encode
from collections.abc import AsyncGenerator, Iterator
from typing import Any, NamedTuple, Self

import aiohttp
import anyio
import httpx2
import openai
from pydantic_core import to_json

from bot.llm.failures import Broken, Failed, refusal
from bot.llm.omissions import RefusedHistories
from bot.llm.refused_tools import RefusedTools
from bot.llm.stream import EventDecoder
from bot.llm.types import Json
from bot.llm.watchdog import Watchdog
from bot.llm.wire.quirks import Quirk
from tools.proxy import proxy_for

CONNECT_SECONDS = 3
LOOKUP_AND_CONNECT_SECONDS = 8
KEEP_ALIVE_SECONDS = 120
# A connection is reused only if its response was read to the end, which follows `[DONE]` at once.
_LAST_BYTES_SECONDS = 0.1


class Request(NamedTuple):
    path: str
    body: bytes
    text_bytes: int  # of the body without its images
    call_ids: set[str]


def encoded(body: Json) -> bytes:
    try:
        return to_json(body)  # several times as fast as `json`
    except ValueError:  # half of a surrogate pair, from a model or a tool
        return json.dumps(body, ensure_ascii=False).encode(errors="replace")


class Endpoint:
    def __init__(
        self, client: openai.AsyncOpenAI, model: str, extra_body: Json, quirks: frozenset[Quirk]
    ) -> None:
        self._client = client
        self.name = f"{model} at {client.base_url.host}"
        self.model = model
        self.extra_body = extra_body
        self.quirks = quirks
        self.refused_histories: RefusedHistories = {}
        self.refused_tools = RefusedTools(self.name)
        # It sends `</think>` with no opening tag. Only a reply tells that, so the first shows its reasoning
        # until the tag takes it back.
        self.starts_in_thought = False

    @classmethod
    async def open(
        cls,
        base_url: str,
        key: str,
        model: str,
        extra_body: Json,
        *,
        is_main_server: bool = False,
        quirks: frozenset[Quirk] = frozenset(),
    ) -> Self:
        client = await asyncio.to_thread(make_client, base_url, key, is_main_server)  # reads certificates
        await anyio.sleep(0)  # loads anyio's backend, as the first request would have to
        return cls(client, model, extra_body, quirks)

    async def close(self) -> None:
        await self._client.close()

    async def model_names(self, seconds: float) -> list[str]:
        with as_failures():
            async with asyncio.timeout(seconds):
                listing: Any = await self._client.get("/models", cast_to=object)
        try:
            return sorted({str(model["id"]) for model in listing["data"] or []})
        except (KeyError, TypeError):
            raise Failed("down", "the answer is no list of models") from None

    async def events(self, request: Request, watchdog: Watchdog) -> AsyncGenerator[list[Json]]:
        """Sends the request, and yields the events of each network read as plain dicts."""
        with as_failures():
            watchdog.heard()
            post = self._client.post(request.path, content=request.body, cast_to=httpx2.Response, stream=True)
            response = await watchdog.wait(post)
            async with contextlib.aclosing(response), contextlib.aclosing(response.aiter_bytes()) as reads:
                decoder = EventDecoder()
                while data := await watchdog.wait(anext(reads, b"")):
                    if events := decoder.feed(data):
                        watchdog.heard()
                        yield events
                    if decoder.done:
                        with contextlib.suppress(TimeoutError, httpx2.HTTPError, aiohttp.ClientError):
                            async with asyncio.timeout(_LAST_BYTES_SECONDS):
                                async for _ in reads:
                                    pass
                        return
                yield decoder.end()


def make_client(base_url: str, key: str, is_main_server: bool) -> openai.AsyncOpenAI:
    key = key or "none"  # the package wants one, and would look for OPENAI_API_KEY
    headers: dict[str, Any] = {}
    if not is_main_server:  # what the package finds in OPENAI_* variables is not for this one
        custom = [
            line.partition(":")[0].strip() for line in os.getenv("OPENAI_CUSTOM_HEADERS", "").split("\n")
        ]
        names = [name for name in custom if name and name.lower() != "authorization"]
        headers = dict.fromkeys([*names, "OpenAI-Organization", "OpenAI-Project"], openai.omit)
        headers["Authorization"] = f"Bearer {key}"
    url = httpx2.URL(base_url)
    if url.userinfo:  # a server behind a proxy that asks for a password
        headers["Authorization"] = "Basic " + b64encode(f"{url.username}:{url.password}".encode()).decode()
    return openai.AsyncOpenAI(
        base_url=url.copy_with(userinfo=b"", query=None),
        default_query=dict(url.params),
        api_key=key,
        default_headers=headers,
        max_retries=0,
        timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS, pool=LOOKUP_AND_CONNECT_SECONDS),
        http_client=openai.DefaultAioHttpClient(
            limits=httpx2.Limits(max_connections=1000, keepalive_expiry=KEEP_ALIVE_SECONDS),
            follow_redirects=False,
            proxy=proxy_for(base_url),
            trust_env=False,  # or it would pick a proxy by rules of its own
            verify=httpx2.create_ssl_context(),  # which still reads SSL_CERT_FILE
        ),
    )


@contextlib.contextmanager
def as_failures() -> Iterator[None]:
    """Raises Failed for the client's errors. Causes are cut off, as a traceback would log their texts."""
    try:
        yield
    except openai.APIStatusError as error:
        raise refusal(error.status_code, error.body, error.response.headers) from None
    except json.JSONDecodeError:
        raise Failed("down", "the answer is not JSON") from None
    except TimeoutError:
        raise Failed("slow", "no answer in time") from None
    except (openai.APIError, httpx2.HTTPError, aiohttp.ClientError) as error:
        causes: list[BaseException] = [error]
        while cause := causes[-1].__cause__:
            causes.append(cause)
        if any(isinstance(cause, TimeoutError) for cause in causes):  # not worth a second wait
            raise Broken("down", "no connection in time") from None
        raise Broken("down", f"connection failed ({type(causes[-1]).__name__})", transient=True) from None
