"""The headers and footers of a Word file's pages, which anydoc leaves out."""

import re
from typing import Any

from bot.text.formats import ooxml
from tools.text import shorten

_BODY = re.compile(r"word/document\d*\.xml")
_PAGE_NUMBER = re.compile(r"(?i)(?:page|of|[第共页\W]|\d{1,3}(?!\d)){0,12}")


def lines(parts: dict[str, bytes]) -> list[str]:
    """Returns a line for each header and footer that is shown and says more than a page's number."""
    found = []
    for path in filter(_BODY.fullmatch, parts):
        links = ooxml.linked(parts, path)
        has_even = ooxml.is_on(ooxml.parse(parts.get("word/settings.xml", b"<none/>")), "evenAndOddHeaders")
        sections = list(ooxml.parse(parts[path]).iterfind(".//{*}sectPr"))
        has_first = any(ooxml.is_on(section, "titlePg") for section in sections)
        is_shown = {"first": has_first, "even": has_even}
        for kind in ("header", "footer"):
            for link in (link for section in sections for link in section.iterfind(f"{{*}}{kind}Reference")):
                part = links.get(ooxml.attribute(link, "id"))
                words = (
                    _words(parts[part]) if part and is_shown.get(ooxml.attribute(link, "type"), True) else ""
                )
                if not _PAGE_NUMBER.fullmatch(words):
                    found.append(f"Page {kind}: {words}")
    return list(dict.fromkeys(found))


def _words(part: bytes) -> str:
    tree = ooxml.parse(ooxml.mended(part))
    for copy in tree.findall(".//{*}Fallback"):  # of a text box, for older programs
        copy.clear()
    pieces = tree.iter("{*}t", "{*}p", "{*}tab", "{*}ptab", "{*}br", "{*}textpath")  # the last is a watermark
    return shorten("".join(map(_text, pieces)))


def _text(piece: Any) -> str:
    return (piece.text or "") if piece.tag.endswith("}t") else f" {piece.get('string', '')} "
