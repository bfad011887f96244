"""`read_page`: the main text of a public page."""

import json
from pathlib import Path

from tools.base import Json, ToolError
from tools.builtin.web.fetch import Download, fetch
from tools.builtin.web.result import MAX_CHARACTERS, UNTRUSTED, excess
from tools.child import inherited, run_python
from tools.decorator import tool

TIMEOUT = 20

_EXTRACTOR = Path(__file__).with_name("extract.py")
_NEEDED_TO_START_PYTHON = ("SYSTEMROOT", "APPDATA", "HOME", "LD_LIBRARY_PATH")


@tool(public=True, outbound=True, timeout=TIMEOUT, max_concurrent=4)
async def read_page(url: str) -> Json:
    """Read the main text of a public web page. Use for a link that someone gave or a search found;
    not for guessed URLs, PDFs or pages behind a login."""
    download = await fetch(url)
    title, text = await _extract(download)
    if not text:
        raise ToolError("The page has no text to read. It may need JavaScript or a login.", "PAGE_UNREADABLE")
    page = {**UNTRUSTED, "url": download.url[:500], "title": title}
    if download.complete and not excess(whole := {**page, "text": text}):
        return whole
    page["cut"] = "The page is too long. This is only its beginning."
    while over := excess({**page, "text": text}):
        text = text[: -(over // 6 + 1)]  # JSON spends up to six characters on one
    return {**page, "text": text}


async def _extract(download: Download) -> tuple[str, str]:
    request = {"content_type": download.content_type, "seconds": TIMEOUT, "characters": MAX_CHARACTERS}
    data = json.dumps(request).encode() + b"\n" + download.body
    status, output = await run_python([str(_EXTRACTOR)], data, inherited(_NEEDED_TO_START_PYTHON))
    if status:
        raise RuntimeError(f"The page extractor exited with status {status}")
    title, text = json.loads(output)
    return title, text
