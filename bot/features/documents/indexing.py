"""Gives each passage a vector, in the background or for the terminal. It goes on where it was stopped."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial
from importlib import import_module

from bot.features.documents.store import Library
from bot.features.documents.terms import POSITION_BITS, is_chinese, title_of
from bot.llm.embeddings import Embedder, EmbeddingFailed
from bot.store.connection import Connection, Row
from bot.store.database import Database
from bot.store.records import BATCH

log = logging.getLogger(__name__)

HOSTED_BATCH = 64
EMBEDDED_BATCH = 2  # a search waits for the batch before it
MAX_BATCH_SECONDS = 120
MAX_REJECTED_IN_A_ROW = 3
FIRST_RETRY_S, LONGEST_RETRY_S = 1, 600

_MISSING = f"""FROM passages p JOIN documents d ON d.id = p.id >> {POSITION_BITS}
    WHERE p.id > :after AND d.state = 'live'
    AND NOT EXISTS (SELECT 1 FROM passage_vectors WHERE passage_id = p.id AND model = :model)"""


class Indexer:
    def __init__(self, db: Database, library: Library, embedder: Embedder) -> None:
        self._db = db
        self._library = library
        self._embedder = embedder
        self._retry_s = FIRST_RETRY_S

    async def keep_up(self) -> None:
        """Waits until the library grows, and then embeds what is new. The bot repeats this."""
        await self._library.grew.wait()
        self._library.grew.clear()
        try:
            await self.embed_missing()
            self._retry_s = FIRST_RETRY_S
        except EmbeddingFailed as failure:
            log.warning("Some documents are searched by keyword alone for now. %s", failure)
            self._library.grew.set()
            await asyncio.sleep(self._retry_s)
            self._retry_s = min(2 * self._retry_s, LONGEST_RETRY_S)

    async def count_missing(self) -> int:
        ((count,),) = await self._db.scan(f"SELECT count(*) {_MISSING}", self._values(0))
        return int(count)

    async def embed_missing(self, progress: Callable[[int], None] = lambda done: None) -> None:
        """Embeds the passages that have no vector, less those that are rejected. Raises EmbeddingFailed."""
        size = EMBEDDED_BATCH if self._embedder.is_embedded else HOSTED_BATCH
        after = done = rejected = 0
        sql = f"SELECT p.id, d.name, p.outline, p.text {_MISSING} ORDER BY p.id LIMIT :size"
        while rows := await self._db.scan(sql, self._values(after) | {"size": size}):
            try:
                await self._embed(rows)
                rejected = 0
            except EmbeddingFailed as failure:
                if failure.rejected and len(rows) > 1:
                    size = len(rows) // 2  # providers differ in how many texts they take
                    continue
                rejected += 1
                if not failure.rejected or rejected >= MAX_REJECTED_IN_A_ROW:
                    raise
                log.warning("A passage is searched by keyword alone. %s", failure)
            after, done = rows[-1][0], done + len(rows)
            progress(done)
        if done and not rejected:
            await self._drop_other_models()

    async def _embed(self, rows: list[Row]) -> None:
        texts = [f"{title_of(name, outline)}\n{text}".strip() for _, name, outline, text in rows]
        vectors = await self._embedder.embed(texts, MAX_BATCH_SECONDS)
        quantized = (await asyncio.to_thread(import_module, f"{__package__}.vectors")).quantized
        values = [
            (self._embedder.name, is_chinese(row[3]), quantized(vector), row[0])
            for row, vector in zip(rows, vectors, strict=True)
        ]
        await self._db.transaction(partial(_insert, values))

    async def _drop_other_models(self) -> None:
        sql = f"""DELETE FROM passage_vectors WHERE id IN (
                      SELECT id FROM passage_vectors WHERE model != ? LIMIT {BATCH}) RETURNING 1"""
        while await self._db.run(sql, (self._embedder.name,)):
            pass

    def _values(self, after: int) -> dict[str, object]:
        return {"after": after, "model": self._embedder.name}


def _insert(values: list[Row], connection: Connection) -> None:
    """Stores vectors, except for a passage that has gone meanwhile or got one from another process."""
    connection.executemany(
        """INSERT OR IGNORE INTO passage_vectors (model, is_chinese, vector, passage_id)
           SELECT ?, ?, ?, id FROM passages WHERE id = ?""",
        values,
    )
