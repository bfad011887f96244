"""The one reader, for collections, attachments and web pages.

It works in a child process, because a file can take any amount of time and memory to parse.
"""

from dataclasses import dataclass, field
from typing import Any

from bot.child import Child, ChildFailed
from bot.locales import say
from bot.text import limits, ocr
from bot.text.limits import Unreadable
from bot.text.passages import Passage
from tools import ToolError
from tools.text import shorten

# A stored document records it, and is read again when it differs. Raise it when files come out better.
READER_VERSION = "3+ocr" if ocr.INSTALLED else "3"

_REFUSALS = {
    "too_slow": "unreadable.too_slow",
    "died": "unreadable.too_complex",
    "crashed": "unreadable.damaged",  # each parser has errors of its own for what it cannot make sense of
}


@dataclass(frozen=True)
class Reading:
    """What the reader made of a file."""

    title: str  # of a web page
    beginning: str  # as many characters of the text as were asked for
    characters: int  # of the whole text
    passages: list[Passage]
    pages: int  # 0 for a format that has none
    scans: list[int]  # the pages that have no text
    updated: str = ""  # the ISO date that the file gives itself
    url: str = ""  # the http or https address that the file gives itself
    doubts: dict[str, list[int]] = field(default_factory=dict)  # pages, or 0 for none, by the name of a Doubt
    added: Any = None  # by a job that builds on the reader's own

    def remarks(self, language: str) -> list[str]:
        """Returns a sentence for each kind of page that was not read, or may have been misread."""
        kinds = {"scans": self.scans} | self.doubts
        return [
            say(language, f"reading.{kind if any(pages) else 'picture_in_file'}", pages=_ranges(pages))
            for kind, pages in kinds.items()
            if pages
        ]


def _ranges(pages: list[int]) -> str:
    """Lists pages, such as `2, 5–9`."""
    runs: list[list[int]] = []
    for page in pages:
        if runs and page == runs[-1][-1] + 1:
            runs[-1].append(page)
        else:
            runs.append([page])
    return shorten(", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs), 100)


class FileReader(Child):
    """Reads one file after another in one process, which starts with the first and ends with the block."""

    def __init__(self, job: str = "bot.text.reader_process:read") -> None:
        super().__init__(job, limits.MAX_MEMORY_MEGABYTES, Unreadable)

    async def read(
        self,
        name: str,
        data: bytes,
        content_type: str = "",
        *,
        characters: int = 0,
        from_web: bool = False,
        from_site: bool = False,
        **for_job: object,
    ) -> Reading:
        """Reads a file, or raises Unreadable.

        A page `from_web` is its main text alone, with no passages. One `from_site` loses only its menus.
        """
        limits.check_size(len(data))
        job = {
            "name": name,
            "content_type": content_type,
            "characters": characters,
            "from_web": from_web,
            "from_site": from_site,
            **for_job,
            "has_ocr": ocr.INSTALLED,
        }
        try:
            answer = await self.run(data, job, limits.MAX_SECONDS)
            if "to_recognise" in answer:
                seconds = limits.MAX_OCR_SECONDS_IN_A_TURN if characters else None
                texts = await ocr.recognise(data, answer["to_recognise"], seconds)
                answer = await self.run(data, job | {"recognised": texts}, limits.MAX_SECONDS)
        except ChildFailed as failure:
            raise Unreadable(_REFUSALS[failure.cause], most=limits.MAX_SECONDS) from None
        return Reading(**answer | {"passages": list(map(Passage._make, answer["passages"]))})


async def read_download(data: bytes, content_type: str, characters: int) -> tuple[str, str]:
    """Returns a download's title and the beginning of its text, for `read_page`."""
    try:
        async with FileReader() as reader:
            reading = await reader.read("", data, content_type, characters=characters, from_web=True)
    except Unreadable as refusal:
        if refusal.key == "unreadable.empty":
            return "", ""
        raise ToolError(f"It cannot be read: {refusal.sentence('en')}", "PAGE_UNREADABLE") from None
    return reading.title, "".join(f"[{remark}]\n" for remark in reading.remarks("en")) + reading.beginning
