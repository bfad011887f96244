"""HTML: all of a document, and only the main text of a web page."""

from typing import Any

from w3lib.encoding import html_body_declared_encoding, html_to_unicode

from bot.text.limits import Unreadable
from tools.text import decode

_BOOK = {
    "mimetype": "application/epub+zip",
    "META-INF/container.xml": '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container">'
    '<rootfiles><rootfile full-path="book.opf"/></rootfiles></container>',
    "book.opf": '<package xmlns="http://www.idpf.org/2007/opf"><manifest>'
    '<item id="page" href="page.xhtml" media-type="application/xhtml+xml"/></manifest>'
    '<spine><itemref idref="page"/></spine></package>',
}


def whole_text(data: bytes) -> str:
    """Converts a whole document to Markdown with anydoc, which takes HTML only as a chapter of an e-book."""
    from lxml import etree, html  # type: ignore[import-untyped]

    from bot.text.formats.office import to_markdown, zipped

    text = html_to_unicode(None, data)[1] if html_body_declared_encoding(data) else decode(data)
    if text is None:
        raise Unreadable("unreadable.not_text")
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    tree: Any = etree.fromstring(text.encode(), parser)
    if tree is None or tree.find("body") is None:
        return ""
    etree.strip_elements(tree, "script", "style", "nav", "template", with_tail=False)
    for question in tree.iter("summary"):  # or it would run into its answer
        question.tag = "p"
    return to_markdown(zipped(_BOOK | {"page.xhtml": etree.tostring(tree, encoding="utf-8")}), "epub")


def main_text(data: bytes, content_type: str) -> tuple[str, str]:
    """Returns a page's title and main text. A page that is plain text is returned whole."""
    _, text = html_to_unicode(content_type, data)
    if "html" not in content_type.lower():
        return "", text
    import trafilatura

    if (tree := trafilatura.load_html(text)) is None:
        return "", ""
    return (tree.findtext(".//title") or "").strip(), trafilatura.extract(tree) or ""
