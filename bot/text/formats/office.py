"""Word, PowerPoint and Excel files and their like, through anydoc."""

import re
import secrets
from io import BytesIO
from zipfile import ZipFile

import anydoc

from bot.text.doubts import Doubt
from bot.text.formats import margins, ods, ooxml, sheets, workbook
from bot.text.formats.blocks import Converter
from bot.text.limits import MAX_UNPACKED_MEGABYTES, MEGABYTE, Unreadable, check_pages
from bot.text.passages import Page

_SLIDE_LIST, _SLIDE_LINKS = "ppt/presentation.xml", "ppt/_rels/presentation.xml.rels"
_SLIDE = re.compile(rb"<p:sldId [^>]*r:id=[^>]*/>")
_SCHEMAS = "http://schemas.openxmlformats.org"
_DIVIDER = (
    f'<p:sld xmlns:p="{_SCHEMAS}/presentationml/2006/main" xmlns:a="{_SCHEMAS}/drawingml/2006/main">'
    "<p:cSld><p:spTree><p:sp><p:txBody><a:p><a:r><a:t>{}</a:t></a:r></a:p></p:txBody></p:sp></p:spTree>"
    "</p:cSld></p:sld>"
)
_DIVIDER_LINK = (
    f'<Relationship Id="divider" Type="{_SCHEMAS}/officeDocument/2006/relationships/slide" '
    'Target="slides/divider.xml"/></Relationships>'
)
_HIDDEN_SLIDE = re.compile(rb"""<p:sld [^>]*show=["'](0|false)""")
_TEXT_PART = re.compile(r"word/(document\d*|footnotes|endnotes)\.xml|ppt/(slides|notesSlides)/[^/]*\.xml")


def to_pages(data: bytes, extension: str) -> list[Page]:
    archive = ZipFile(BytesIO(data)) if data.startswith(b"PK") else None
    if archive:
        _check_archive(archive)
    kind = anydoc.format_from_bytes(data) or anydoc.format_from_extension(extension)
    if not kind:
        raise Unreadable("unreadable.unknown_format")
    can_be_mended = kind in ("docx", "pptx", "xlsx", "ods")
    parts = {name: _part(archive, name) for name in archive.namelist()} if archive and can_be_mended else {}
    if workbook.BOOK in parts:
        return _workbook(parts)
    if _SLIDE_LIST in parts:
        return _slides(parts)
    if ods.CONTENT in parts:
        parts[ods.CONTENT] = ods.without_hidden(parts[ods.CONTENT])
    document = Converter(parts or data, kind)
    if kind in ("xlsx", "ods"):
        return sheets.to_pages(document.sheets())
    return [Page(None, "\n\n".join([*margins.lines(parts), document.markdown()]))]


def _check_archive(archive: ZipFile) -> None:
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_MEGABYTES * MEGABYTE:
        raise Unreadable("unreadable.unpacks_too_large", most=MAX_UNPACKED_MEGABYTES)
    if any(part.flag_bits & 1 for part in archive.infolist()):
        raise Unreadable("unreadable.encrypted")


def _part(archive: ZipFile, name: str) -> bytes:
    if "/media/" in name:  # pictures are not read, and may be most of the file
        return b""
    return ooxml.mended(archive.read(name)) if _TEXT_PART.fullmatch(name) else archive.read(name)


def _workbook(parts: dict[str, bytes]) -> list[Page]:
    pages = sheets.to_pages(workbook.Workbook(parts).sheets())
    drawings = (ooxml.parse(parts[name]) for name in parts if name.startswith("xl/drawings/drawing"))
    if any(map(ooxml.large_pictures, drawings)):
        pages.append(Page(None, Doubt.PICTURE, goes_on=False))
    return pages


def _slides(parts: dict[str, bytes]) -> list[Page]:
    """Makes a page of each slide. anydoc marks no slide's end, so a slide with a random word follows each."""
    parts[_SLIDE_LIST], slides = _SLIDE.subn(rb'\g<0><p:sldId id="1" r:id="divider"/>', parts[_SLIDE_LIST])
    check_pages(slides)
    divider, hidden = secrets.token_hex(), secrets.token_hex()
    for name, part in parts.items():
        if _HIDDEN_SLIDE.search(part):  # it stays, so that the others keep their numbers
            parts[name] = _DIVIDER.format(hidden).encode()
    parts[_SLIDE_LINKS] = parts[_SLIDE_LINKS].replace(b"</Relationships>", _DIVIDER_LINK.encode())
    parts["ppt/slides/divider.xml"] = _DIVIDER.format(divider).encode()
    *texts, rest = Converter(parts, "pptx").markdown().split(divider)
    shown = ((number, text) for number, text in enumerate(texts, 1) if hidden not in text)
    pages = [Page(number, text.strip(), goes_on=False) for number, text in shown]
    return [*pages, Page(None, rest)] if rest.strip() else pages
