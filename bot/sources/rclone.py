"""A folder on a drive, through the operator's own rclone. Nothing is written to disk."""

import json
import re
from collections import Counter
from collections.abc import AsyncGenerator

from bot.locales import Refused
from bot.sources.base import DocumentSource, Entry, FetchFailed, Notes, is_document, link_to
from bot.sources.programs import run
from bot.text.limits import check_size

_DRIVE_LINK = "https://drive.google.com/open?id={path}"  # never `rclone link`, which publishes the file
_OPTIONS = ("--drive-skip-shortcuts", "--use-server-modtime", "--ask-password=false", "--low-level-retries=3")


class RcloneFolder(DocumentSource):
    def __init__(self, place: str, link: str) -> None:
        # Options in a remote's name could hold a password, or run a program.
        if not (match := re.fullmatch(r"(\w[\w.+@ -]*):[^\0\n]*", place)):
            raise Refused("sources.bad_remote")
        super().__init__(f"rclone:{place}")
        self._place, self._remote, self._link = place, match[1], link

    async def _list(self, notes: Notes) -> AsyncGenerator[Entry, None]:
        listing = await self._rclone("lsjson", "--recursive", "--files-only", "--no-mimetype")
        files = [file for file in json.loads(listing) if is_document(file["Path"])]
        uses = Counter(file["Path"] for file in files)
        on_drive = not self._link and any("ID" in file for file in files) and await self._is_google_drive()
        for path, file in sorted({file["Path"]: file for file in files}.items()):
            link = link_to(_DRIVE_LINK, file["ID"]) if on_drive else link_to(self._link, path)
            version = f"{file['Size']} {file['ModTime']}"
            if uses[path] > 1:  # Drive allows that, and rclone would read either
                self._kept[path], version = FetchFailed("unfetched.namesakes"), ""
            yield Entry(path, path, link, file["ModTime"][:10], version, size=max(file["Size"], 0))

    async def _fetch(self, entry: Entry) -> bytes:
        check_size(entry.size)
        data = await self._rclone("cat", "--files-from-raw=-", "--no-traverse", names=f"{entry.path}\n")
        if not data and not entry.version.startswith("0 "):  # rclone succeeds for a file that is not there
            raise FetchFailed("unfetched.not_delivered")
        return data

    async def _is_google_drive(self) -> bool:
        remotes = (await run(["rclone", "listremotes", "--long", *_OPTIONS])).decode(errors="replace")
        return bool(re.search(rf"(?mi)^{re.escape(self._remote)}: +drive\b", remotes))

    async def _rclone(self, *arguments: str, names: str = "") -> bytes:
        return await run(["rclone", *arguments, *_OPTIONS, "--", self._place], names.encode())
