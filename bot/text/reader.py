"""The one reader, for collections, attachments and web pages.

It works in a child process, because a file can take any amount of time and memory to parse.
"""

import asyncio
import json
from asyncio.subprocess import Process
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Self
from weakref import WeakKeyDictionary

from bot.text import limits
from bot.text.limits import Unreadable
from bot.text.passages import Passage
from tools import ToolError
from tools.child import bare_environment, kill, start_python
from tools.text import shorten

MAX_READERS = 4  # at one time

_slots: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakKeyDictionary()


@dataclass(frozen=True)
class Reading:
    """What the reader made of a file."""

    title: str  # of a web page
    beginning: str  # as many characters of the text as were asked for
    characters: int  # of the whole text
    passages: list[Passage]
    pages: int  # 0 for a format that has none
    scans: list[int]  # the pages that have no text

    @property
    def scan_ranges(self) -> str:
        """Such as `2, 5–9`."""
        runs = ([page for _, page in run] for _, run in groupby(enumerate(self.scans), lambda n: n[1] - n[0]))
        return shorten(", ".join(f"{run[0]}–{run[-1]}" if run[1:] else str(run[0]) for run in runs), 100)


class FileReader:
    """Reads one file after another in one process, which starts with the first and ends with the block."""

    def __init__(self) -> None:
        self._child: Process | None = None
        self._slot = _slots.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(MAX_READERS))

    async def __aenter__(self) -> Self:
        await self._slot.acquire()
        return self

    async def __aexit__(self, *error: object) -> None:
        self._slot.release()
        await self._stop()

    async def read(
        self, name: str, data: bytes, content_type: str = "", *, characters: int = 0, from_web: bool = False
    ) -> Reading:
        """Raises Unreadable. A page `from_web` loses its menus, and is not cut into passages."""
        limits.check_size(len(data))
        job = {"name": name, "content_type": content_type, "characters": characters, "from_web": from_web}
        try:
            async with asyncio.timeout(limits.MAX_SECONDS):
                answer = await self._ask(job, data)
        except TimeoutError:
            await self._stop()
            raise Unreadable("unreadable.too_slow", most=limits.MAX_SECONDS) from None
        except (ConnectionError, EOFError):
            await self._stop()
            raise Unreadable("unreadable.too_complex") from None
        if "refused" in answer:
            raise Unreadable(answer["refused"], **answer["values"])
        return Reading(**answer | {"passages": list(map(Passage._make, answer["passages"]))})

    async def _ask(self, job: dict[str, object], data: bytes) -> Any:
        if not self._child:
            self._child = await start_python(["-m", "bot.text.reader_process"], bare_environment())
        requests, answers = self._child.stdin, self._child.stdout
        assert requests and answers
        requests.write(json.dumps(job | {"size": len(data)}).encode() + b"\n" + data)
        await requests.drain()
        return json.loads(await answers.readexactly(int(await answers.readuntil())))

    async def _stop(self) -> None:
        child, self._child = self._child, None
        if child:
            await kill(child)


async def read_download(data: bytes, content_type: str, characters: int) -> tuple[str, str]:
    """For `read_page`: the title, and the beginning of the text."""
    try:
        async with FileReader() as reader:
            reading = await reader.read("", data, content_type, characters=characters, from_web=True)
    except Unreadable as refusal:
        if refusal.key == "unreadable.empty":
            return "", ""
        raise ToolError(f"It cannot be read: {refusal.sentence('en')}", "PAGE_UNREADABLE") from None
    scans = f"[Scanned or blank, and not read: page {reading.scan_ranges}]\n" if reading.scans else ""
    return reading.title, scans + reading.beginning
