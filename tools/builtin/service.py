"""Asking a JSON service that the operator chose. Its URL may hold a key, so no failure quotes it."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tools.base import Json, ToolError

if TYPE_CHECKING:
    from aiohttp import ClientSession

log = logging.getLogger(__name__)


class LazySession:
    """Opens at the first request, as aiohttp is slow to import. The bot has it already, from discord.py."""

    def __init__(self) -> None:
        self._session: ClientSession | None = None

    def opened(self) -> ClientSession:
        """Returns the session, which stays connected between questions and leaves timeouts to the gate."""
        import aiohttp

        if self._session is None:
            connector = aiohttp.TCPConnector(keepalive_timeout=60)
            self._session = aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout())
        return self._session

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()


@dataclass(frozen=True)
class Service:
    """One address, which is asked with GET and answers with a JSON object."""

    name: str
    session: LazySession
    url: str = field(repr=False)
    advice: Mapping[int, str]  # by HTTP status
    follows_redirects: bool = True

    async def get(self, **query: str | float) -> Json:
        from aiohttp import ClientError
        from yarl import URL

        from tools.proxy import proxy_for

        url = URL(self.url).update_query(query)
        try:
            async with self.session.opened().get(
                url, allow_redirects=self.follows_redirects, proxy=proxy_for(str(url))
            ) as response:
                if response.status != 200:
                    fault = f"HTTP {response.status}. {self.advice.get(response.status, '')}"
                elif isinstance(reply := await response.json(content_type=None), dict):
                    return reply
                else:
                    fault = "not a JSON object"
        except (ClientError, ValueError) as error:
            fault = type(error).__name__
        message = f"{self.name} failed: {fault}".strip()
        log.warning(message)
        raise ToolError(message)
