"""The bot's side: it has children load and query spreadsheets, and holds only bytes itself."""

import asyncio
import json
from base64 import b64decode
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from bot.child import Child, ChildFailed
from bot.store.sheets.outline import TableOutline, by_table
from bot.text import formats, limits
from bot.text.passages import Passage

MAX_QUERY_SECONDS = 10
MAX_QUERY_MEGABYTES = 512


class Sheets(NamedTuple):
    """A document's tables. Only those of a spreadsheet can be queried."""

    tables: list[TableOutline]
    image: bytes = b""  # their SQLite database, compressed

    @classmethod
    def of(cls, loaded: dict[str, Any]) -> Self:
        return cls(list(map(TableOutline._make, loaded["tables"])), b64decode(loaded["image"]))

    async def query(self, sql: str) -> dict[str, Any]:
        """Returns what `querying.query` does."""
        try:
            async with Child("bot.store.sheets.querying:query", MAX_QUERY_MEGABYTES) as child:
                return dict(await child.run(self.image, {"sql": sql}, MAX_QUERY_SECONDS))
        except ChildFailed:
            return {"error": "The query takes too much time or memory"}


def can_be_queried(name: str, passages: Sequence[Passage]) -> bool:
    return formats.extension_of(name) in formats.SHEETS and any(passage.table for passage in passages)


async def sheets_of(name: str, passages: Sequence[Passage]) -> Sheets:
    """Finds a document's tables, and loads them if it is a spreadsheet. Raises Unreadable."""
    if not can_be_queried(name, passages):
        return Sheets(await asyncio.to_thread(lambda: [table for table, _ in by_table(passages)]))
    lines = (json.dumps(passage, ensure_ascii=False).encode() for passage in passages)
    data = await asyncio.to_thread(b"\n".join, lines)
    try:
        async with Child("bot.store.sheets.loading:load", limits.MAX_MEMORY_MEGABYTES) as child:
            return Sheets.of(await child.run(data, {}, limits.MAX_SECONDS))
    except ChildFailed:
        raise limits.Unreadable("unreadable.too_complex") from None
