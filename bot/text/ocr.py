"""Reads the scanned pages of a PDF, where the extra `ocr` is installed."""

import asyncio
from contextlib import suppress
from importlib.util import find_spec

from bot.child import Child, ChildFailed
from bot.text import limits

INSTALLED = all(map(find_spec, ["rapidocr", "onnxruntime"]))


class _Recogniser(Child):
    at_once = 1  # it takes about 1 GB

    def __init__(self) -> None:
        # Each further thread of its libraries would reserve memory.
        super().__init__("bot.text.ocr_process:recognise", limits.MAX_MEMORY_MEGABYTES, OMP_NUM_THREADS="1")


async def recognise(data: bytes, pages: list[int], seconds: float | None) -> dict[int, str]:
    """Returns the text of as many of the pages as the limits allow, by page."""
    texts = {}
    with suppress(TimeoutError, ChildFailed):
        async with asyncio.timeout(seconds), _Recogniser() as child:
            for number in pages[: limits.MAX_OCR_PAGES]:
                texts[number] = await child.run(data, {"number": number}, limits.MAX_OCR_PAGE_SECONDS)
    return texts
