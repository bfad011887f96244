"""Which addresses belong to a website."""

import re
from contextlib import suppress

from yarl import URL

MAX_ADDRESS = 2000


def resolve(base: URL, reference: str) -> URL | None:
    """Returns the web address that a link leads to, in one spelling and without password or fragment."""
    with suppress(ValueError):
        url = base.join(URL(reference.strip()))
        if url.scheme in ("http", "https") and url.host and len(reference) <= MAX_ADDRESS:
            return URL(str(url.with_user(None).with_path(url.raw_path, encoded=True, keep_query=True)))
    return None


def folder_of(start: URL) -> str:
    """Returns what the addresses under a start page begin with."""
    return without_index(str(start)).rstrip("/") + "/"


def is_under(folder: str, url: URL) -> bool:
    return f"{url.with_query(None)}/".startswith(folder)


def without_index(address: str) -> str:
    return re.sub(r"/index\.(html?|php)$", "/", address)
