"""Asking a JSON service that the operator chose. Its URL may hold a key, so no failure quotes it."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field

import aiohttp
from yarl import URL

from tools.base import Json, ToolError

log = logging.getLogger(__name__)


def open_session() -> aiohttp.ClientSession:
    """A session that stays connected between questions, and leaves timeouts to the gate."""
    connector = aiohttp.TCPConnector(keepalive_timeout=60)
    return aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout())


@dataclass(frozen=True)
class Service:
    name: str
    session: aiohttp.ClientSession
    url: URL = field(repr=False)
    advice: Mapping[int, str]  # by HTTP status
    follows_redirects: bool = True

    async def get(self, **query: str | float) -> Json:
        url = self.url.update_query(query)
        try:
            async with self.session.get(url, allow_redirects=self.follows_redirects) as response:
                if response.status != 200:
                    fault = f"HTTP {response.status}. {self.advice.get(response.status, '')}"
                elif isinstance(reply := await response.json(content_type=None), dict):
                    return reply
                else:
                    fault = "not a JSON object"
        except (aiohttp.ClientError, ValueError) as error:
            fault = type(error).__name__
        message = f"{self.name} failed: {fault}".strip()
        log.warning(message)
        raise ToolError(message)
