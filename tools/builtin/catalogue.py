"""The list of these tools."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

from tools.base import Tool
from tools.builtin.calculator import calculate
from tools.builtin.clock import get_current_time
from tools.builtin.service import LazySession
from tools.builtin.weather import weather_tool
from tools.builtin.web.tools import ReadDownload, page_tool, search_tool


@asynccontextmanager
async def builtin_tools(
    weather_url: str, geocoding_url: str, searxng_url: str | None, read: ReadDownload
) -> AsyncIterator[list[Tool]]:
    async with aclosing(LazySession()) as session:
        tools = [
            get_current_time,
            calculate,
            weather_tool(session, weather_url, geocoding_url),
            page_tool(read),
        ]
        yield [*tools, search_tool(session, searxng_url)] if searxng_url else tools
