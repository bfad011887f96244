"""The reader's job, which runs in a child process."""

import re
import unicodedata
from itertools import islice
from typing import Any

from bot.text import formats, limits
from bot.text.doubts import Doubt
from bot.text.limits import Unreadable
from bot.text.passages import Page, split
from tools.text import with_newlines

_MORE_THAN_A_PAGE_NUMBER = re.compile(r"[^\W\d_]|.{20}", re.DOTALL)
# A log's colours, control characters, and those that show as nothing and would part a word in the index.
_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\xad\u200b\u2060\ufeff\ud800-\udfff]")
_BEFORE_RAISED = re.compile("(?<=[0-9])(?=[⁰¹²³⁴-⁹])")  # the index would make 1501 of 150¹


def read(
    data: bytes,
    name: str,
    content_type: str,
    from_web: bool,
    from_site: bool,
    characters: int,
    has_ocr: bool,
    recognised: dict[str, str] | None = None,
) -> dict[str, Any]:
    """Returns the fields of a Reading, or first asks for the scans of a PDF to be `recognised`."""
    document = (
        formats.web_page(data, content_type)
        if from_web
        else formats.to_document(name, data, content_type, from_site)
    )
    pages = [_with_text(page, (recognised or {}).get(str(page.number))) for page in document.pages]
    numbered = [page for page in pages if page.number]
    scans = [page.number for page in numbered if not _MORE_THAN_A_PAGE_NUMBER.search(_words(page))]
    is_pdf = b"%PDF-" in data[:1024]
    if scans and is_pdf and has_ocr and recognised is None:
        return {"to_recognise": scans}
    if numbered and len(scans) == len(pages):
        raise Unreadable("unreadable.scanned" if is_pdf and not has_ocr else "unreadable.only_pictures")
    text = "\n\n".join(_marked(page) for page in pages if page.text)
    if not any(map(_words, pages)):
        raise Unreadable("unreadable.only_pictures" if text else "unreadable.empty")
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
        "doubts": {
            why.name.lower(): [page.number or 0 for page in pages if why in page.doubt + page.text]
            for why in Doubt
        },
    }


def _with_text(page: Page, recognised: str | None) -> Page:
    if recognised:
        return page._replace(text=_cleaned(recognised), doubt=Doubt.OCR)
    return page._replace(text=_cleaned(page.text))


def _words(page: Page) -> str:
    return page.text.replace(Doubt.PICTURE, "").strip()


def _marked(page: Page) -> str:
    return "\n".join(filter(None, [f"[Page {page.number}]" if page.number else "", page.doubt, page.text]))


def _cleaned(text: str) -> str:
    text = with_newlines(_INVISIBLE.sub("", text)).replace("\xa0", " ")
    return unicodedata.normalize("NFC", _BEFORE_RAISED.sub("^", text)).strip()
