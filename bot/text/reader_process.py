"""The reader's job, which runs in a child process."""

import re
import unicodedata
from itertools import islice
from typing import Any

from bot.text import formats, limits
from bot.text.limits import Unreadable
from bot.text.passages import split

_MORE_THAN_A_PAGE_NUMBER = re.compile(r"[^\W\d_]|.{20}", re.DOTALL)
# A log's colours, control characters, and those that show as nothing and would part a word in the index.
_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\xad\u200b\u2060\ufeff\ud800-\udfff]")
_LINE_END = re.compile(r"\r{0,2}\n|\r")


def read(
    data: bytes, name: str, content_type: str, from_web: bool, from_site: bool, characters: int
) -> dict[str, Any]:
    """Returns the fields of a Reading."""
    document = (
        formats.web_page(data, content_type)
        if from_web
        else formats.to_document(name, data, content_type, from_site)
    )
    pages = [page._replace(text=_cleaned(page.text)) for page in document.pages]
    numbered = [page for page in pages if page.number]
    scans = [page.number for page in numbered if not _MORE_THAN_A_PAGE_NUMBER.search(page.text)]
    if numbered and len(scans) == len(pages):
        raise Unreadable("unreadable.scanned")
    text = "\n\n".join(f"[Page {number}]\n{text}" if number else text for number, text, *_ in pages if text)
    if not text:
        raise Unreadable("unreadable.empty")
    too_long = len(text) > limits.MAX_CHARACTERS
    passages = [] if from_web or too_long else list(islice(split(pages), limits.MAX_PASSAGES + 1))
    if too_long or len(passages) > limits.MAX_PASSAGES:
        raise Unreadable("unreadable.too_much_text", most=limits.MAX_MEGABYTES)
    return {
        "title": document.title[:200],
        "updated": document.updated,
        "url": document.url,
        "beginning": text[:characters],
        "characters": len(text),
        "passages": passages,
        "pages": len(numbered),
        "scans": scans,
    }


def _cleaned(text: str) -> str:
    text = _LINE_END.sub("\n", _INVISIBLE.sub("", text)).replace("\xa0", " ")
    return unicodedata.normalize("NFC", text).strip()
