"""HTML: all of a document, a site's page without its menus, or only the main text of a web page."""

import re
from typing import Any

from lxml import etree, html  # type: ignore[import-untyped]
from w3lib.encoding import html_body_declared_encoding, html_to_unicode, http_content_type_encoding

from bot.text.formats.blocks import Converter
from bot.text.formats.marks import STRUCK, raised, web_address
from bot.text.limits import Unreadable
from bot.text.passages import Page, ParsedFile
from tools.text import decode

MAX_DEPTH = 60  # anydoc refuses a deep tree, which tags that are never closed make

_BOOK = {
    "mimetype": "application/epub+zip",
    "META-INF/container.xml": '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container">'
    '<rootfiles><rootfile full-path="book.opf"/></rootfiles></container>',
    "book.opf": '<package xmlns="http://www.idpf.org/2007/opf"><manifest>'
    '<item id="page" href="page.xhtml" media-type="application/xhtml+xml"/></manifest>'
    '<spine><itemref idref="page"/></spine></package>',
}
_UNSEEN = etree.XPath(
    ".//*[@hidden != 'until-found'] | .//script | .//style | .//nav | .//template | .//title | .//svg"
    " | .//dialog[not(@open)]"
    " | .//option[not(@selected)] | .//a[contains(@class, 'headerlink') or contains(@class, 'hash-link')]"
)
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)
_SITE_PARTS = etree.XPath(
    ".//*[@role='navigation' or @role='search' or @role='banner' or @role='contentinfo'] | .//button"
    " | .//*[self::header or self::footer or self::aside]"
    "[not(ancestor::article or ancestor::section or ancestor::main or ancestor::*[@role='main'])]"
)
_SITE_PART_NAME = re.compile(
    r"(^|\s)((site|page|top|main|md)[-_]?)?(nav|navbar|menu|sidebar|footer|breadcrumbs?)(\s|$)"
)
_BOXES = (
    "div",
    "section",
    "article",
    "aside",
    "header",
    "footer",
    "center",
    "address",
    "summary",
    "dt",
    "dd",
    "legend",
    "figcaption",
)
_INLINE = html.defs.font_style_tags | html.defs.phrase_tags | html.defs.special_inline_tags
_AFTER_HEADING = etree.XPath(
    "*[(. | preceding-sibling::*)/descendant-or-self::*"
    "[contains(' p div table ul ol h1 h2 h3 h4 ', concat(' ', name(), ' '))]]"
)
_TABLE_PART = "self::thead or self::tbody or self::tfoot or self::tr or self::th or self::td"
_AROUND_TABLE_PARTS = etree.XPath(  # such as a form around rows
    f"(.//table | .//tbody | .//tr)/*[not(self::table or {_TABLE_PART})][*[{_TABLE_PART}]]"
)
_CELLS_WITH_NO_ROW = etree.XPath("(.//table | .//thead | .//tbody | .//tfoot)/*[self::th or self::td]")
_AFTER_TABLE = etree.XPath(  # what a table that is never closed holds beside its rows
    "(. | tbody)/*[self::table or not(self::caption or self::colgroup or self::tr or tr)]"
)
_TOO_DEEP = etree.XPath(f".//*[count(ancestor::*) > {MAX_DEPTH}][{'/'.join('*' * 8)}]")  # a table is flatter


def decoded(data: bytes, content_type: str) -> str | None:
    if http_content_type_encoding(content_type) or html_body_declared_encoding(data):
        return html_to_unicode(content_type, data)[1]
    return decode(data)


def to_document(text: str, from_site: bool = False) -> ParsedFile:
    """Converts HTML to Markdown with anydoc, which takes it only as a chapter of an e-book."""
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    text = re.sub(r"(?i)</(body|html)\s*>|[\x00-\x08\x0b\x0c\x0e-\x1f]", "", text)  # a browser reads on
    tree: Any = etree.fromstring(f"<html>{text}".encode(), parser)
    if parser.error_log.filter_from_fatals():  # it stops at a depth of 2,048, and the rest would be lost
        raise Unreadable("unreadable.too_deep")
    title = " ".join(tree.findtext(".//title", "").split())
    url = web_address(tree.xpath("normalize-space(//link[@rel='canonical']/@href)"))
    styled = [element for element in tree.xpath("*//*[@style]") if _HIDING_STYLE.search(element.get("style"))]
    _drop([*_UNSEEN(tree), *styled])
    content = _without_site(tree) if from_site else tree
    _mend(content)
    content.tag = "body"
    chapter = b"<html>%b</html>" % etree.tostring(content, encoding="utf-8", with_tail=False)
    book = Converter(_BOOK | {"page.xhtml": chapter}, "epub")
    return ParsedFile([Page(None, book.markdown())], title, url=url)


def main_text(data: bytes, content_type: str) -> ParsedFile:
    """Returns a page's title and main text. A page that is plain text is returned whole."""
    _, text = html_to_unicode(content_type, data)
    if "html" not in content_type.lower():
        return ParsedFile([Page(None, text)])
    import trafilatura

    if (tree := trafilatura.load_html(text)) is None:
        return ParsedFile([])
    title = tree.findtext(".//title", "").strip()
    return ParsedFile([Page(None, trafilatura.extract(tree) or "")], title)


def _drop(elements: list[Any]) -> None:
    for element in elements:
        if element.tag in ("td", "th"):  # or the cells after it would move under another column
            element.clear(keep_tail=True)
        elif element.getparent() is not None:
            element.drop_tree()


def _without_site(tree: Any) -> Any:
    """Returns the part that a page marks as its own, less whatever is marked or named as the site's."""
    content = next(iter(tree.xpath("//*[self::main or @role='main']")), tree)
    named = [
        element
        for element in content.iterdescendants("div", "ul", "table")
        if _SITE_PART_NAME.search(f"{element.get('id', '')} {element.get('class', '')}".lower())
    ]
    _drop([part for part in [*_SITE_PARTS(content), *named] if part.find(".//h1") is None])
    return content


def _mend(content: Any) -> None:
    """Rewrites what anydoc would join, overlook or refuse."""
    etree.strip_tags(content, "head", "body")  # with no <body> tag, the parser may leave text in the head
    for element in list(content.iter()):
        if element.tag in _BOXES:  # one that holds no paragraph would run into the next
            element.tag = "div"
            element.append(html.Element("p"))
        elif re.fullmatch(r"h\d", element.tag) and (element.text or "").strip():
            for swallowed in reversed(_AFTER_HEADING(element)):  # by a heading that is never closed
                element.addnext(swallowed)
        elif element.tag == "sup":
            text = element.text_content()
            element.clear(keep_tail=True)
            element.text = raised(text)
        elif element.tag == "input" and element.get("type") in ("checkbox", "radio"):
            element.tag, element.text = "span", "☐ " if element.get("checked") is None else "☑ "
        elif element.tag == "input" and element.get("type", "text") in ("text", "number", "date", "email"):
            element.tag, element.text = "span", f" {element.get('value', '')} "
        elif "line-through" in element.get("style", ""):
            for struck in list(element.iter("td", "th")) or [element]:
                struck[:], struck.text = [], STRUCK
    _mend_tables(content)
    for element in _TOO_DEEP(content):
        if element.tag not in _INLINE:
            element.addprevious(html.Element("p"))
        element.drop_tag()


def _mend_tables(content: Any) -> None:
    """Puts cells in rows and rows in their table, and all else after it, as anydoc would drop them."""
    for wrapper in _AROUND_TABLE_PARTS(content):
        wrapper.drop_tag()
    row: Any = None
    for cell in _CELLS_WITH_NO_ROW(content):
        if row is None or cell.getprevious() is not row:
            cell.addprevious(row := html.Element("tr"))
        row.append(cell)
    for table in list(content.iter("table")):
        if table.xpath("(. | *)/tr"):
            for swallowed in reversed(_AFTER_TABLE(table)):
                table.addnext(swallowed)
        else:  # a browser still shows its words
            table.tag = "div"
            table.append(html.Element("p"))
