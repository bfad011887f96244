"""A Notion page or database, and all below it. Notion's search is not exhaustive, so the tree is walked."""

import asyncio
import json
import re
import time
from collections import deque
from collections.abc import AsyncGenerator
from contextlib import suppress
from datetime import datetime
from typing import Any, Self

from yarl import URL

from bot.locales import Refused
from bot.sources.base import (
    DocumentSource,
    Entry,
    EntryGone,
    FetchFailed,
    ListingFailed,
    Notes,
    check_totals,
    short_digest,
)
from bot.sources.notion_text import as_markdown, children_in, id_in, title_of
from bot.sources.requests import Requests, body_of
from bot.text.limits import Unreadable

VERSION = "2026-03-11"
PAUSE_S = 1 / 3  # between requests
SETTLED_S = 120  # Notion's times are whole minutes, so a page that was read sooner may have changed unseen
MAX_PARTS = 500  # of one page

_Object = dict[str, Any]


class NotionPages(DocumentSource):
    def __init__(self, page: str, api_url: str, token: str) -> None:
        if not (root := id_in(page.partition("#")[0])):
            raise Refused("sources.bad_page")
        super().__init__(f"notion:{root}")
        self._root, self._token = root, token
        self._api = URL(api_url.rstrip("/").removesuffix("/v1")) / "v1"
        self._next_request = 0.0

    async def __aenter__(self) -> Self:
        headers = {"Authorization": f"Bearer {self._token}", "Notion-Version": VERSION}
        self._requests = Requests(self._api, headers)
        self.push_async_callback(self._requests.close)
        return self

    async def _list(self, notes: Notes) -> AsyncGenerator[Entry, None]:
        if not self._token:
            raise ListingFailed("sources.no_notion_token")
        waiting: deque[tuple[str, str, _Object | None]] = deque()  # an id, its parent's, and a row's facts
        if root := await self._find(f"pages/{self._root}"):
            waiting.append((self._root, "", root))
        elif (rows := await self._rows(self._root, "")) is not None:
            waiting += rows
        else:
            raise ListingFailed("sources.page_not_shared")
        seen: set[str] = set()
        while waiting:
            check_totals(len(seen) + len(waiting))
            page_id, parent, page = waiting.popleft()
            if page_id in seen:
                continue
            try:
                page = page or await self._child(f"pages/{page_id}", parent)
                if not page:
                    continue
                note = notes[page_id] = await self._note(page_id, page, notes.get(page_id))
                version = note["version"]
            except Unreadable as failure:
                if page_id not in notes:  # what lies below it is unknown
                    raise
                self._kept[page_id], note, version = failure, notes[page_id], ""
            seen.add(page_id)
            if note["has_text"]:
                path = (note["title"].replace("/", "-") or page_id) + ".md"
                yield Entry(page_id, path, note["link"], note["edited"][:10], version, note["title"])
            for kind, child in note["children"]:
                if kind == "page":
                    waiting.append((child, page_id, None))
                else:
                    waiting += await self._rows(child, page_id) or []
        for page_id in notes.keys() - seen:
            del notes[page_id]

    async def _note(self, page_id: str, page: _Object, before: _Object | None) -> _Object:
        """Notes a page's facts and children, and reads its text only if that may have changed."""
        edited = page["last_edited_time"]
        facts = short_digest(as_markdown(page, "").encode())  # a formula changes with no edit
        if before and before["settled"] and (before["edited"], before["facts"]) == (edited, facts):
            return before | {"link": page["url"]}
        is_old = time.time() - datetime.fromisoformat(edited).timestamp() > SETTLED_S
        markup, is_whole = await self._markup(page_id)
        text = (await asyncio.to_thread(as_markdown, page, markup)).encode()
        self._keep(page_id, text)
        return {
            "title": title_of(page),
            "link": page["url"],
            "edited": edited,
            "facts": facts,
            "version": short_digest(text),
            "has_text": b"\n" in text,
            "children": children_in(markup),
            # What is shared later, or is edited in another page, changes this one's text and not its time.
            "settled": is_old and is_whole and "<synced_block_reference" not in markup,
        }

    async def _fetch(self, entry: Entry) -> bytes:
        page = await self._ask(f"pages/{entry.id}")
        if page.get("in_trash"):
            raise EntryGone("unfetched.gone")
        markup, _ = await self._markup(entry.id)
        return (await asyncio.to_thread(as_markdown, page, markup)).encode()

    async def _markup(self, page_id: str) -> tuple[str, bool]:
        """Returns a page's text with the parts that Notion left out, and whether it came in one piece."""
        answer = await self._ask(f"pages/{page_id}/markdown")
        markup, parts = answer["markdown"], list(answer["unknown_block_ids"] if answer["truncated"] else [])
        for part in parts:  # grows as it goes
            if len(parts) > MAX_PARTS:
                raise Unreadable("unreadable.too_complex")
            with suppress(EntryGone):  # it is not shared
                more = await self._ask(f"pages/{part}/markdown")
                gap = re.search(rf'<unknown url="[^"]*{id_in(part)}"[^>]*>', markup)
                start, end = gap.span() if gap else (len(markup), len(markup))
                markup = f"{markup[:start]}\n{more['markdown']}{markup[end:]}"
                parts += [further for further in more["unknown_block_ids"] if further not in parts]
        return markup, not parts

    async def _rows(self, database_id: str, parent: str) -> list[tuple[str, str, _Object | None]] | None:
        if not (database := await self._child(f"databases/{database_id}", parent)):
            return None
        rows = [row for source in database["data_sources"] for row in await self._query(source["id"])]
        # A view can show the rows of a database that stands elsewhere.
        own = (row for row in rows if id_in(row["parent"].get("database_id", "")) == database_id)
        return [(id_in(row["id"]), database_id, row) for row in own]

    async def _query(self, source_id: str) -> list[_Object]:
        rows: list[_Object] = []
        query: _Object = {"page_size": 100}
        cursors: set[str] = set()
        while True:
            try:
                answer = await self._ask(f"data_sources/{source_id}/query", query)
            except EntryGone:
                if cursors:
                    raise
                return []  # it is not shared
            rows += [row for row in answer["results"] if row["object"] == "page" and not row.get("in_trash")]
            check_totals(len(rows))
            cursor = query["start_cursor"] = answer["next_cursor"]
            if cursor in cursors or answer.get("request_status", {}).get("type") == "incomplete":
                raise ListingFailed("sources.rows_cut")
            if not answer["has_more"]:
                return rows
            cursors.add(cursor)

    async def _child(self, path: str, parent: str) -> _Object | None:
        """Finds what a page names as its child, unless it has moved away or was only linked."""
        found = holder = await self._find(path)
        while parent and holder and holder["parent"]["type"] == "block_id":  # such as a column
            holder = await self._find(f"blocks/{holder['parent']['block_id']}")
        is_child = holder and id_in(holder["parent"].get("page_id", "")) == parent
        return found if not parent or is_child else None

    async def _find(self, path: str) -> _Object | None:
        """Fetches an object, or None if it is missing, not shared, in the trash or (400) of another kind."""
        try:
            found = await self._ask(path)
        except FetchFailed as failure:
            # A page that was a child cannot turn into another kind, so there 400 is a fault.
            may_be_other_kind = path.startswith("databases/") or path == f"pages/{self._root}"
            if failure.values.get("status") in ((400, 404) if may_be_other_kind else (404,)):
                return None
            raise
        return None if found.get("in_trash") or found.get("is_archived") else found

    async def _ask(self, path: str, query: _Object | None = None) -> _Object:
        await asyncio.sleep(self._next_request - time.monotonic())
        self._next_request = time.monotonic() + PAUSE_S
        try:
            async with self._requests.send(self._api / path, json=query) as response:
                if response.status != 200 or response.content_type != "application/json":
                    raise FetchFailed("unfetched.status", status=response.status)
                answer: _Object = json.loads(await body_of(response))
                return answer
        except FetchFailed as failure:
            if failure.values.get("status") == 401:
                raise ListingFailed("sources.no_notion_token") from None
            raise
