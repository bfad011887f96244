"""Word, PowerPoint and Excel files and their like, through anydoc."""

import re
import secrets
from collections.abc import Mapping
from io import BytesIO
from zipfile import ZipFile

import anydoc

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
_EMPTY_ROW = re.compile(r"^\|[ |]*\n(?!\| -)", re.M)
_BLANK_HEADER = re.compile(r"^\|[ |]*\n(\| -.*\n)(\|.*\n)", re.M)


def to_pages(data: bytes, extension: str) -> list[Page]:
    is_archive = data.startswith(b"PK")
    if is_archive:
        _check_archive(ZipFile(BytesIO(data)))
    kind = anydoc.format_from_bytes(data) or anydoc.format_from_extension(extension)
    if not kind:
        raise Unreadable("unreadable.unknown_format")
    if kind == "pptx" and is_archive and _SLIDE_LIST in (deck := ZipFile(BytesIO(data))).namelist():
        return _slides(deck)
    return [Page(None, to_markdown(data, kind))]


def to_markdown(data: bytes, kind: anydoc.Format) -> str:
    try:
        text = anydoc.to_markdown_bytes(data, kind, ocr="reject")  # its other choice uploads the file
    except anydoc.EncryptedError:
        raise Unreadable("unreadable.encrypted") from None
    except anydoc.ResourceLimitError:
        raise Unreadable("unreadable.too_complex") from None
    text = text.replace("\\\n", "\n")  # Markdown's mark for a line break
    # A table that marks no row as its header gets a blank one, and the first row is the better guess.
    return _BLANK_HEADER.sub(r"\2\1", _EMPTY_ROW.sub("", text))


def zipped(parts: Mapping[str, bytes | str]) -> bytes:
    with ZipFile(buffer := BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def _check_archive(archive: ZipFile) -> None:
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_MEGABYTES * MEGABYTE:
        raise Unreadable("unreadable.unpacks_too_large", most=MAX_UNPACKED_MEGABYTES)
    if any(part.flag_bits & 1 for part in archive.infolist()):
        raise Unreadable("unreadable.encrypted")


def _slides(deck: ZipFile) -> list[Page]:
    """Makes a page of each slide. anydoc marks no slide's end, so a slide with a random word follows each."""
    parts = {name: deck.read(name) for name in deck.namelist() if name.endswith((".xml", ".rels"))}
    parts[_SLIDE_LIST], slides = _SLIDE.subn(rb'\g<0><p:sldId id="1" r:id="divider"/>', parts[_SLIDE_LIST])
    check_pages(slides)
    word = secrets.token_hex()
    parts[_SLIDE_LINKS] = parts[_SLIDE_LINKS].replace(b"</Relationships>", _DIVIDER_LINK.encode())
    parts["ppt/slides/divider.xml"] = _DIVIDER.format(word).encode()
    *texts, rest = to_markdown(zipped(parts), "pptx").split(word)
    pages = [Page(number, text.strip(), goes_on=False) for number, text in enumerate(texts, 1)]
    return [*pages, Page(None, rest)] if rest.strip() else pages
