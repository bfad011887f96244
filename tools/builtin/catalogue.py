"""The list of these tools."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from tools.base import Tool
from tools.builtin.calculator import calculate
from tools.builtin.clock import get_current_time
from tools.builtin.weather import weather_tool
from tools.builtin.web import web_tools
from tools.builtin.web.page import ReadDownload


@asynccontextmanager
async def builtin_tools(
    weather_url: str, geocoding_url: str, searxng_url: str | None, read: ReadDownload
) -> AsyncIterator[list[Tool]]:
    async with weather_tool(weather_url, geocoding_url) as weather, web_tools(searxng_url, read) as web:
        yield [get_current_time, calculate, weather, *web]
