"""What every kind of source has in common: its entries, its failures and its limits."""

import hashlib
from abc import abstractmethod
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from bot.locales import Refused
from bot.text.formats import could_read
from bot.text.limits import MAX_MEGABYTES, MEGABYTE, Unreadable

MAX_ENTRIES = 20_000
MAX_TOTAL_MEGABYTES = 5000
MAX_KEPT_MEGABYTES = 32  # of what a listing had to download; `fetch` downloads the rest again

_LEFT_BY_PROGRAMS = ("thumbs.db", "desktop.ini", "__macosx")

Notes = dict[str, Any]


@dataclass(frozen=True)
class Entry:
    """One page or file of a source."""

    id: str  # unique in its source
    path: str  # below the source's root, with an extension that the reader takes. Two entries may share one
    link: str = ""
    date: str = ""  # the ISO date of its last change, where the source knows it
    version: str = ""  # the same for as long as its bytes are. Empty if the listing could not tell
    title: str = ""  # of a page on a website or in Notion
    content_type: str = ""  # as a website gave it
    size: int = 0  # 0 if unknown


class ListingFailed(Refused):
    """The listing is not complete, so nothing may be removed. The sentence is a whole one."""


class NothingListed(ListingFailed):
    """The source shows no document. It may truly be empty, but a wrong address can look the same."""


class FetchFailed(Unreadable):
    """One entry cannot be had now, so its old copy should stay. The sentence is a clause."""


class EntryGone(FetchFailed):
    """The source says that the entry no longer exists."""


class EntryDenied(FetchFailed):
    """The source does not let us read the entry."""


class DocumentSource(AsyncExitStack):
    """Lists and fetches within one `async with` block, whose end takes all it opened or wrote along."""

    def __init__(self, address: str, had_password: bool = False) -> None:
        super().__init__()
        self.address = address  # holds no secret, and names this source again to `source_for`
        self.had_password = had_password  # which the address lacks, so a later run may be refused
        self._kept: dict[str, bytes | Unreadable] = {}
        self._kept_bytes = self._fetched_bytes = 0

    async def entries(self, notes: Notes) -> AsyncGenerator[Entry, None]:
        """Yields every entry, and raises ListingFailed unless the listing is complete.

        `notes` spares the next listing work. It is changed in place, and is at any time fit to be stored
        as JSON and handed back to a source of the same address.
        """
        count = size = 0
        async with aclosing(self._list(notes)) as listing:
            try:
                async for entry in listing:
                    count += 1
                    size += entry.size if entry.size <= MAX_MEGABYTES * MEGABYTE else 0
                    check_totals(count, size)
                    yield entry
            except Unreadable as failure:
                raise ListingFailed("sources.not_listed", cause=failure) from None
        if not count:
            raise NothingListed("sources.empty")

    async def fetch(self, entry: Entry) -> bytes:
        """Returns the bytes of an entry of this listing, or raises Unreadable, such as FetchFailed.

        ListingFailed means that the whole run must stop.
        """
        kept = self._kept.pop(entry.id, None)
        if isinstance(kept, Unreadable):
            raise kept
        if kept is None:
            data = await self._fetch(entry)
            self._fetched_bytes += len(data)
            check_totals(0, self._fetched_bytes)  # not every listing knows its sizes
            return data
        self._kept_bytes -= len(kept)
        return kept

    def _keep(self, entry_id: str, data: bytes) -> None:
        """Holds for `fetch` what the listing had to download, if there is room."""
        if self._kept_bytes + len(data) <= MAX_KEPT_MEGABYTES * MEGABYTE:
            self._kept[entry_id] = data
            self._kept_bytes += len(data)

    @abstractmethod
    def _list(self, notes: Notes) -> AsyncGenerator[Entry, None]: ...

    @abstractmethod
    async def _fetch(self, entry: Entry) -> bytes: ...


def check_totals(count: int, size: int = 0) -> None:
    if count > MAX_ENTRIES:
        raise ListingFailed("sources.too_many", most=MAX_ENTRIES)
    if size > MAX_TOTAL_MEGABYTES * MEGABYTE:
        raise ListingFailed("sources.too_large", most=MAX_TOTAL_MEGABYTES)


def is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _LEFT_BY_PROGRAMS


def is_document(path: str) -> bool:
    return could_read(path) and not any(map(is_hidden, path.split("/")))


def link_to(template: str, path: str | bytes) -> str:
    return template.replace("{path}", quote(path))


def short_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]
