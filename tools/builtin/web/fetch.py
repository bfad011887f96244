"""Downloading a page from the public internet, and from nowhere else."""

import socket
from dataclasses import dataclass
from typing import Any

import aiohttp
from yarl import URL

from tools.base import ToolError
from tools.builtin.web.address import is_public

MAX_BYTES = 2_000_000  # after decompression
MAX_FILE_BYTES = 20_000_000
MAX_REDIRECTS = 5

HEADERS = {
    "User-Agent": "Mozilla/5.0 (compatible; Deskhand)",
    "Accept": "text/html, text/*;q=0.9, */*;q=0.5",
}
_TEXT_TYPES = ("text/", "application/json", "application/xml")
_FILE_TYPES = (
    "application/pdf",
    "application/vnd.openxmlformats-officedocument.",
    "application/octet-stream",
)


@dataclass(frozen=True)
class Download:
    url: str  # after redirects
    content_type: str
    body: bytes
    complete: bool


class AddressGuard:
    """Opens sockets to public addresses alone, and remembers that it refused one."""

    refused = False

    def open_socket(self, target: tuple[Any, ...]) -> socket.socket:
        # Every connection starts here, after DNS and after each redirect, so nothing can change later.
        family, kind, protocol, _, (host, *_) = target
        if not is_public(host):
            self.refused = True
            raise PermissionError
        return socket.socket(family, kind, protocol)


async def fetch(address: str) -> Download:
    guard = AddressGuard()
    try:
        async with (
            aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(socket_factory=guard.open_socket),
                cookie_jar=aiohttp.DummyCookieJar(),
                headers=HEADERS,
                trust_env=False,  # a proxy would connect for us, unchecked
            ) as session,
            session.get(_parse(address), max_redirects=MAX_REDIRECTS + 1) as response,
        ):
            return await _read(response)
    except aiohttp.TooManyRedirects:
        raise ToolError("The page redirects too many times.", "PAGE_UNAVAILABLE") from None
    except (aiohttp.ClientError, ValueError) as error:
        if guard.refused or isinstance(error, ValueError | aiohttp.NonHttpUrlClientError):
            raise ToolError("Only http(s) pages on the public internet can be read.", "URL_REFUSED") from None
        raise ToolError("The site could not be reached, or broke off.", "PAGE_UNAVAILABLE") from None


def _parse(address: str) -> URL:
    address = address.strip().removeprefix("<").removesuffix(">")  # Discord's way to hide a preview
    url = URL(address if "://" in address else f"https://{address}")
    # https://trusted.example@other.example would fool whoever is asked to confirm it.
    if url.scheme not in ("http", "https") or "@" in url.raw_authority:
        raise ValueError
    return url


async def _read(response: aiohttp.ClientResponse) -> Download:
    if response.status >= 300:
        raise ToolError(f"The site answered with HTTP {response.status}.", "PAGE_UNAVAILABLE")
    kind = response.content_type
    is_file = kind.startswith(_FILE_TYPES)
    if not is_file and not kind.startswith(_TEXT_TYPES) and not kind.endswith(("+xml", "+json")):
        raise ToolError("That is neither a page of text nor a document.", "PAGE_UNREADABLE")
    body, most = bytearray(), MAX_FILE_BYTES if is_file else MAX_BYTES
    while len(body) <= most and (chunk := await response.content.read(2**16)):
        body += chunk
    if is_file and len(body) > most:  # its beginning alone cannot be read
        raise ToolError(f"The file is larger than {most // 10**6} MB.", "PAGE_UNREADABLE")
    content_type = response.headers.get("Content-Type", kind)
    return Download(str(response.url), content_type, bytes(body[:most]), len(body) <= most)
