"""`read_page` and `search_web`. Strangers write what they return, and each result says so."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from tools.base import Tool
from tools.builtin.service import open_session
from tools.builtin.web.page import ReadDownload, page_tool


@asynccontextmanager
async def web_tools(searxng_url: str | None, read: ReadDownload) -> AsyncIterator[list[Tool]]:
    reader = replace(page_tool(read), url_argument="url")
    if not searxng_url:
        yield [reader]
        return
    from tools.builtin.web.search import search_tool

    async with open_session() as session:
        yield [reader, replace(search_tool(session, searxng_url), finds_urls=True)]
