"""`read_page` and `search_web`. Strangers write what they return, and each result says so."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from tools.base import Tool
from tools.builtin.service import open_session
from tools.builtin.web.page import ReadDownload, page_tool


@asynccontextmanager
async def web_tools(searxng_url: str | None, read: ReadDownload | None = None) -> AsyncIterator[list[Tool]]:
    reader = replace(page_tool(read or _extract), url_argument="url")
    if not searxng_url:
        yield [reader]
        return
    from tools.builtin.web.search import search_tool

    async with open_session() as session:
        yield [reader, replace(search_tool(session, searxng_url), finds_urls=True)]


async def _extract(data: bytes, content_type: str, characters: int) -> tuple[str, str]:
    import json

    from tools.child import run_python

    request = json.dumps({"content_type": content_type, "seconds": 20, "characters": characters}).encode()
    title, text = json.loads((await run_python(["-m", f"{__name__}.extract"], request + b"\n" + data, {}))[1])
    return title, text
