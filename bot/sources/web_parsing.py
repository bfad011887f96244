"""What a crawl needs of a page or a sitemap. It runs in a child process, as parsing can take any time."""

import gzip
import io
import re
import zlib
from base64 import b64encode
from typing import Any

from lxml import etree, html  # type: ignore[import-untyped]
from w3lib.encoding import html_to_unicode
from yarl import URL

from bot.sources.base import short_digest
from bot.sources.scope import is_under, resolve
from bot.text.limits import MAX_MEGABYTES, MEGABYTE, check_size
from tools.text import shorten

_SHELL_CHARACTERS = 30  # such as "Loading…", until a script has run
_SIGN_IN_CHARACTERS = 1000  # a longer page has content beside its form
_LINKS = "//a[not(contains(@rel, 'nofollow'))]/@href | //area/@href | //frame/@src | //iframe/@src"


def parse(data: bytes, sitemap: bool, **arguments: str) -> Any:
    return _sitemap(data) if sitemap else _page(data, **arguments)


def _sitemap(data: bytes) -> tuple[str, list[str]]:
    """Returns the name of the top element, and the addresses in it."""
    if data.startswith(b"\x1f\x8b"):
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_MEGABYTES * MEGABYTE + 1)
        check_size(len(data))
    if not re.search(rb"<(\w+:)?(urlset|sitemapindex)\b", data):
        return "", []
    tree = etree.fromstring(data.strip(), etree.XMLParser(resolve_entities=False))
    return etree.QName(tree).localname, [place.text or "" for place in tree.iterfind("*/{*}loc")]


def _page(data: bytes, address: str, folder: str, content_type: str, robots: str) -> dict[str, Any]:
    """Returns the fields of a Visit."""
    markup = html_to_unicode(content_type, data)[1].encode()
    tree = etree.fromstring(markup, html.HTMLParser(encoding="utf-8", huge_tree=True))
    if tree is None:
        return {"obstacle": "unfetched.no_text"}
    metas = {
        (meta.get("name") or meta.get("http-equiv") or "").lower(): meta.get("content", "")
        for meta in tree.xpath("//meta[not(ancestor::noscript)]")
    }
    rules = set(re.findall(r"\w+", f"{robots} {metas.get('robots', '')}".lower()))
    moved = re.findall(r"""(?i)url\s*=\s*['"]?([^'"]+)""", metas.get("refresh", ""))
    references = [] if rules & {"nofollow", "none"} else tree.xpath(_LINKS)
    base = resolve(URL(address), tree.xpath("string(//base/@href)")) or URL(address)
    references = {reference.partition("#")[0] for reference in references + moved}
    links = {url for reference in references if reference and (url := resolve(base, reference))}
    inside = sorted(str(url) for url in links if is_under(folder, url))

    has_script = tree.find(".//script") is not None
    etree.strip_elements(tree, "script", "style", "noscript", "template", with_tail=False)
    text = shorten(tree.xpath("string(//body)"))
    obstacle = ""
    if tree.xpath("//input[@type='password']") and len(text) < _SIGN_IN_CHARACTERS:
        obstacle = "unfetched.sign_in"
    elif not text or (has_script and not inside and len(text) < _SHELL_CHARACTERS):
        obstacle = "unfetched.no_text"
    return {
        "title": shorten(tree.findtext(".//title") or "", 200),
        "fingerprint": short_digest(text.encode()),
        "packed_links": b64encode(zlib.compress("\n".join(inside).encode())).decode(),
        "links_outside": len(links) - len(inside),
        "obstacle": "" if moved else obstacle,
        "wanted": not moved and not rules & {"noindex", "none"},
    }
