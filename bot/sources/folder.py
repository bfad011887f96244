"""A folder on this machine."""

import asyncio
import os
from collections.abc import AsyncGenerator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from bot.sources.base import (
    DocumentSource,
    Entry,
    EntryDenied,
    EntryGone,
    FetchFailed,
    ListingFailed,
    Notes,
    check_totals,
    is_document,
    is_hidden,
    link_to,
)
from bot.text.limits import Unreadable, check_size


class LocalFolder(DocumentSource):
    def __init__(self, folder: str, link: str) -> None:
        super().__init__(os.path.abspath(os.path.expanduser(folder)))  # noqa: PTH100, PTH111 - a link stays one
        self._folder = Path(self.address)
        self._link = link

    async def _list(self, notes: Notes) -> AsyncGenerator[Entry, None]:
        for entry in await asyncio.to_thread(self._walk):
            yield entry

    def _walk(self) -> list[Entry]:
        def fail(error: OSError) -> None:  # or its documents would seem to have gone
            raise ListingFailed("sources.folder_unread", folder=error.filename, cause=error.strerror)

        entries: list[Entry] = []
        for parent, folders, files in os.walk(self._folder, onerror=fail):
            folders[:] = sorted(name for name in folders if not is_hidden(name))
            entries += [self._entry(Path(parent, name)) for name in sorted(filter(is_document, files))]
            check_totals(len(entries))
        return entries

    def _entry(self, file: Path) -> Entry:
        path = os.fsencode(file.relative_to(self._folder).as_posix())  # Linux takes any bytes as a name
        entry = Entry(quote(path), path.decode(errors="replace"), link_to(self._link, path))
        try:
            facts = file.stat()
        except OSError:
            return entry  # `fetch` will say why
        date = datetime.fromtimestamp(facts.st_mtime, UTC).date().isoformat()
        version = f"{facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns}"  # a copy may keep its mtime
        return replace(entry, date=date, version=version, size=facts.st_size)

    async def _fetch(self, entry: Entry) -> bytes:
        try:
            return await asyncio.to_thread(self._read, self._folder / os.fsdecode(unquote_to_bytes(entry.id)))
        except FileNotFoundError:
            raise EntryGone("unfetched.gone") from None
        except PermissionError:
            raise EntryDenied("unfetched.denied") from None
        except OSError as error:
            raise FetchFailed("unfetched.system", cause=error.strerror) from None

    def _read(self, file: Path) -> bytes:
        file.lstat()  # tells a file that has gone from a broken link
        if not file.is_file() or not file.resolve().is_relative_to(self._folder.resolve()):
            raise Unreadable("unreadable.not_a_file")
        check_size(file.stat().st_size)
        return file.read_bytes()
