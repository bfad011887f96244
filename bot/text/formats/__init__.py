"""A file's bytes as pages of Markdown. It runs in the reader's process, and imports one parser a file."""

import re
from pathlib import PurePosixPath

from bot.text.limits import Unreadable
from bot.text.passages import Page, ParsedFile
from tools.text import decode

MARKDOWN = frozenset({"md", "markdown", "mdx"})
TEXT = frozenset({*MARKDOWN, "txt", "text", "rst", "csv", "tsv", "eml"})
HTML = frozenset({"html", "htm", "xhtml"})
SHEETS = frozenset({"xlsx", "xls", "ods", "csv", "tsv"})
OFFICE = frozenset({"docx", "pptx", "xlsx", "doc", "ppt", "xls", "odt", "odp", "ods", "rtf"})

_OFFICE_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf")
_TEXT_TYPE = re.compile(r"^text/|charset=|[/+](x-)?(json|xml|yaml|toml|sql|sh|javascript)\b", re.I)


def extension_of(name: str) -> str:
    return PurePosixPath(name).suffix[1:].lower()


def could_read(name: str, content_type: str = "") -> bool:
    """Says whether a file's name or type is one that the reader takes."""
    return extension_of(name) in {"pdf", *TEXT, *HTML, *OFFICE} or bool(_TEXT_TYPE.search(content_type))


def to_document(name: str, data: bytes, content_type: str = "", from_site: bool = False) -> ParsedFile:
    """Reads a file. Its content decides the format where it can, then its name, then a server's type."""
    extension = extension_of(name)
    if not data:
        raise Unreadable("unreadable.empty")
    if data.startswith(b"%PDF-") or (extension == "pdf" and b"%PDF-" in data[:1024]):
        from bot.text.formats import pdf

        return ParsedFile(pdf.to_pages(data))
    if data.startswith(_OFFICE_SIGNATURES):
        from bot.text.formats import office

        return ParsedFile(office.to_pages(data, extension if extension in OFFICE else ""))
    if extension == "pdf" or extension in OFFICE:
        raise Unreadable("unreadable.damaged")
    if not could_read(name, content_type):
        raise Unreadable("unreadable.unknown_format")
    if extension in HTML or (from_site and "html" in content_type.lower()):
        from bot.text.formats import html

        return html.to_document(_text(html.decoded(data, content_type)), from_site)
    if extension == "eml":
        from bot.text.formats import mail

        return mail.to_document(data)
    text = _text(decode(data))
    if extension in SHEETS:
        from bot.text.formats import sheets

        return ParsedFile(sheets.to_pages([("", sheets.csv_grid(text))]))
    if extension in MARKDOWN:
        from bot.text.formats import markdown

        return markdown.to_document(text)
    return ParsedFile([Page(None, text)])


def _text(decoded: str | None) -> str:
    if decoded is None:
        raise Unreadable("unreadable.not_text")
    return decoded


def web_page(data: bytes, content_type: str) -> ParsedFile:
    """Returns a web page's title, and its main text without the site's menus."""
    if not _TEXT_TYPE.search(content_type) or data.startswith((b"%PDF-", *_OFFICE_SIGNATURES)):
        return to_document("", data)
    from bot.text.formats import html

    return html.main_text(data, content_type)
