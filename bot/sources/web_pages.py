"""Asks a website for one address at a time, with the validators of the last visit."""

import asyncio
import re
import zlib
from base64 import b64decode
from contextlib import suppress
from dataclasses import dataclass, field, replace
from email.utils import parsedate_to_datetime
from mimetypes import MimeTypes
from typing import Any
from urllib.parse import unquote

from aiohttp import ClientResponse
from protego import Protego
from yarl import URL

from bot.child import Child, ChildFailed
from bot.sources.base import EntryDenied, EntryGone, FetchFailed, Notes, short_digest
from bot.sources.requests import Requests, body_of
from bot.sources.scope import is_under, resolve, without_index
from bot.text import limits
from bot.text.formats import HTML, could_read, extension_of
from bot.text.limits import Unreadable
from tools.builtin.web.fetch import MAX_REDIRECTS

AGENT = "Deskhand"

_TYPES = MimeTypes()  # Python's own table, which is the same on every machine
_SIGN_IN = re.compile(r"(?i)(^|/)(log[-_]?in|sign[-_]?in|sso)([/.]|$)")


@dataclass(frozen=True)
class Visit:
    """What an address gave. An answer of 304 has no body, so this holds the page's links too."""

    address: str  # after redirects
    path: str = ""  # of a page, or of a file of a kind that is read
    content_type: str = ""
    version: str = ""
    date: str = ""
    validators: dict[str, str] = field(default_factory=dict)
    title: str = ""
    fingerprint: str = ""  # of its text, which tells one page at two addresses
    packed_links: str = ""
    links_outside: int = 0
    obstacle: str = ""  # the key of a sentence
    wanted: bool = True

    @property
    def links(self) -> list[str]:
        return zlib.decompress(b64decode(self.packed_links)).decode().split() if self.packed_links else []

    @property
    def is_document(self) -> bool:
        return bool(self.path) and self.wanted and not self.obstacle


class Obstructed(EntryDenied):
    """Something stands in place of a page. That is a fault only where there was a document before."""


class Visitor:
    def __init__(self, folder: str, requests: Requests, parser: Child) -> None:
        self.robots = Protego()
        self.downloaded = 0
        self._folder, self._requests, self._parser = folder, requests, parser
        self._parsing = asyncio.Lock()

    def may_visit(self, url: URL) -> bool:
        is_other_kind = _TYPES.guess_type("/" + url.name)[0] and not could_read(url.name)
        return is_under(self._folder, url) and not is_other_kind and self.robots.can_fetch(str(url), AGENT)

    async def visit(self, url: URL, notes: Notes) -> tuple[Visit, bytes | None]:
        """Follows redirects within the site. There is no body for what is unchanged, or is not read."""
        for _ in range(MAX_REDIRECTS + 1):
            noted = notes.get(str(url), {})
            before = Visit(**noted) if noted.get("address") == str(url) else Visit(str(url))
            async with self._requests.send(url, before.validators) as response:
                if response.status == 304 and before.validators:
                    return before, None
                if response.status < 300:
                    return await self._read(url, response, before)
            target = _target_of(url, response)
            if _is_sign_in(target) and not _is_sign_in(url):
                raise Obstructed("unfetched.sign_in")
            if not self.may_visit(target):
                failure = EntryGone if response.status in (301, 308) else Obstructed
                raise failure("unfetched.leads_away", target=str(target.with_query(None)))
            url = target
        raise FetchFailed("unfetched.redirects")

    async def _read(self, url: URL, response: ClientResponse, before: Visit) -> tuple[Visit, bytes | None]:
        if not (path := self.path_of(url, response)):
            return Visit(str(url)), None
        body = await body_of(response)
        self.downloaded += len(body)
        content_type, robots = _header(response, "Content-Type"), _header(response, "X-Robots-Tag")
        version = short_digest(body)
        date = before.date if version == before.version else _date_of(response)  # a rebuild renews it
        visit = Visit(str(url), path, content_type, version, date, _validators_of(response))
        if extension_of(path) not in HTML:
            return replace(visit, wanted="noindex" not in robots.lower()), body
        page = {"address": str(url), "folder": self._folder, "content_type": content_type, "robots": robots}
        return replace(visit, **await self.parse(body, sitemap=False, **page)), body

    def path_of(self, url: URL, response: ClientResponse | None = None) -> str:
        """Names a page or a file with the extension of what it is, or returns "" for what is not read."""
        below = unquote(f"{url}/".removeprefix(self._folder)).strip("/")
        path = without_index(f"/{below}").strip("/") or "index"
        if response is None:
            return path if could_read(path) else f"{path}.html"
        if "html" in response.content_type:
            return path if extension_of(path) in HTML else f"{path}.html"
        offered = response.content_disposition and response.content_disposition.filename
        names = (path, url.name, offered or "", path + (_TYPES.guess_extension(response.content_type) or ""))
        return next(filter(could_read, names), "")

    async def optional_file(self, url: URL) -> bytes:
        """Downloads robots.txt or a sitemap, for which any status of 4xx means that there is none."""
        for _ in range(MAX_REDIRECTS + 1):
            try:
                async with self._requests.send(url) as response:
                    if response.status < 300:
                        return await body_of(response)
            except FetchFailed as failure:
                if failure.values.get("status") in range(400, 500):
                    break
                raise
            url = _target_of(url, response)
        return b""

    async def parse(self, data: bytes, **arguments: object) -> Any:
        try:
            async with self._parsing:
                return await self._parser.run(data, arguments, limits.MAX_SECONDS)
        except ChildFailed:
            raise Unreadable("unreadable.damaged") from None


def _is_sign_in(url: URL) -> bool:
    return bool(_SIGN_IN.search(f"{url.host}{url.path}"))


def _target_of(url: URL, response: ClientResponse) -> URL:
    if "Location" not in response.headers or not (target := resolve(url, response.headers["Location"])):
        raise FetchFailed("unfetched.status", status=response.status)
    return target


def _header(response: ClientResponse, name: str) -> str:
    return response.headers.get(name, "").encode("ascii", "ignore").decode()


def _last_modified(response: ClientResponse) -> str:
    """Ignores a time of this very second: the page was made just now, or may change again within it."""
    modified = _header(response, "Last-Modified")
    return "" if modified == _header(response, "Date") else modified


def _date_of(response: ClientResponse) -> str:
    with suppress(ValueError):
        return parsedate_to_datetime(_last_modified(response)).date().isoformat()
    return ""


def _validators_of(response: ClientResponse) -> dict[str, str]:
    validators = {"If-None-Match": _header(response, "ETag"), "If-Modified-Since": _last_modified(response)}
    return {name: value for name, value in validators.items() if value}
