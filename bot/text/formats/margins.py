"""The headers and footers of a Word file's pages, which anydoc leaves out."""

import re
from typing import Any

from bot.text.formats import ooxml
from tools.text import shorten

_BODY = re.compile(r"word/document\d*\.xml")
_PAGE_NUMBER = re.compile(r"(?i)(?:page|of|[第共页\W]|\d{1,3}(?!\d)){0,16}")


def lines(parts: dict[str, bytes]) -> list[str]:
    """Returns a line for each header and footer that is shown and says more than a page's number."""
    found = []
    for path in filter(_BODY.fullmatch, parts):
        links = ooxml.linked(parts, path)
        has_even = ooxml.is_on(ooxml.parse(parts.get("word/settings.xml", b"<none/>")), "evenAndOddHeaders")
        for section in ooxml.parse(parts[path]).iterfind(".//{*}sectPr"):
            is_shown = {"first": ooxml.is_on(section, "titlePg"), "even": has_even}
            for link in section.iterchildren("{*}headerReference", "{*}footerReference"):
                part = links.get(ooxml.attribute(link, "id"))
                words = (
                    _words(parts[part]) if part and is_shown.get(ooxml.attribute(link, "type"), True) else ""
                )
                if not _PAGE_NUMBER.fullmatch(words):
                    found.append(f"Page {'header' if 'header' in link.tag else 'footer'}: {words}")
    return list(dict.fromkeys(found))


def _words(part: bytes) -> str:
    tree = ooxml.parse(ooxml.mended(part))
    for copy in list(tree.iter("{*}Fallback", "{*}moveFrom")):  # of a text box, or of words that were moved
        copy.clear()
    pieces = tree.iter("{*}t", "{*}p", "{*}tab", "{*}ptab", "{*}br", "{*}textpath")  # the last is a watermark
    return shorten("".join(map(_text, pieces)))


def _text(piece: Any) -> str:
    return (piece.text or "") if piece.tag.endswith("}t") else f" {piece.get('string', '')} "
