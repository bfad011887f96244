"""`read_page`: the main text of a public page."""

from collections.abc import Awaitable, Callable

from tools.base import Json, Tool, ToolError
from tools.builtin.web.result import MAX_CHARACTERS, UNTRUSTED, excess
from tools.decorator import tool

TIMEOUT = 20

# From the bytes, their content type and a number of characters to the title and that much of the text.
ReadDownload = Callable[[bytes, str, int], Awaitable[tuple[str, str]]]


def page_tool(read: ReadDownload) -> Tool:
    @tool(public=True, outbound=True, timeout=TIMEOUT, max_concurrent=4)
    async def read_page(url: str) -> Json:
        """Read the main text of a public web page or PDF. Use for a link that someone gave or a search
        found; not for guessed URLs or pages behind a login."""
        from tools.builtin.web.fetch import fetch  # aiohttp is slow to import

        download = await fetch(url)
        title, text = await read(download.body, download.content_type, MAX_CHARACTERS)
        if not text:
            fault = "The page has no text to read. It may need JavaScript or a login."
            raise ToolError(fault, "PAGE_UNREADABLE")
        page = {**UNTRUSTED, "url": download.url[:500], "title": title}
        if download.complete and not excess(whole := {**page, "text": text}):
            return whole
        page["cut"] = "The page is too long. This is only its beginning."
        while over := excess({**page, "text": text}):
            text = text[: -(over // 6 + 1)]  # JSON spends up to six characters on one
        return {**page, "text": text}

    return read_page
