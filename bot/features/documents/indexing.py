"""Gives each passage a vector, in the background or for the terminal. It goes on where it was stopped."""

import asyncio
import json
import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module

from bot.features.documents.store import Library
from bot.features.documents.terms import POSITION_BITS, is_chinese, title_of
from bot.llm.batches import HARMLESS_TEXT, Batches
from bot.llm.embeddings import Embedder, EmbeddingFailed
from bot.store.connection import Connection, Row, StorageError
from bot.store.database import Database
from bot.store.records import BATCH, LISTED

log = logging.getLogger(__name__)

HOSTED_BATCH, EMBEDDED_BATCH = 64, 16
MAX_SIZE_CHECK_S = 10
FIRST_RETRY_S, LONGEST_RETRY_S = 1, 600

_MISSING = f"""FROM passages p JOIN documents d ON d.id = p.id >> {POSITION_BITS} WHERE d.state = 'live'
    AND NOT EXISTS (SELECT 1 FROM passage_vectors WHERE passage_id = p.id AND model = :model)"""


@dataclass
class Indexer:
    db: Database
    library: Library
    embedder: Embedder
    on_embedded: Callable[[], object] = lambda: None

    def __post_init__(self) -> None:
        self._retry_s = FIRST_RETRY_S
        self._size = self._stored_size = 0  # of the embedder's newest vector, and of those in the database
        self.embedder.on_size = self._note_size

    async def keep_up(self) -> None:
        """Waits until the library grows, and then embeds what is new. The bot repeats this."""
        await self.library.grew.wait()
        self.library.grew.clear()
        if self.embedder.is_embedded:  # every question is to find it ready
            self.embedder.stay_up_while(lambda: self.library.size > 0)
        try:
            if refused := await self.embed(await self.missing(), beside_bot=True):
                log.warning(
                    "The embedder refuses %d passage(s). `deskhand docs sync` names them.", len(refused)
                )
            self._retry_s = FIRST_RETRY_S
            if self.embedder.is_embedded and self.library.size:
                self.on_embedded()
        except (EmbeddingFailed, StorageError) as failure:
            log.warning("Some documents are searched by keyword alone for now. %s", failure)
            self.library.grew.set()
            await asyncio.sleep(self._retry_s)
            self._retry_s = min(2 * self._retry_s, LONGEST_RETRY_S)

    async def check_size(self) -> None:
        """Asks a hosted embedder for a vector, as its size may have changed. The bot learns it by queries."""
        sql = "SELECT 1 FROM passage_vectors WHERE model = ? LIMIT 1"
        if not self.embedder.is_embedded and await self.db.scan(sql, (self.embedder.name,)):
            with suppress(EmbeddingFailed):
                await self.embedder.embed([HARMLESS_TEXT], MAX_SIZE_CHECK_S)

    async def missing(self) -> list[int]:
        """Returns the ids of the passages that need a vector, after dropping those of an outdated size."""
        if (size := self._size) != self._stored_size:
            await self._drop("model = ? AND length(vector) != ?", self.embedder.name, size)
            self._stored_size = size
        sql = f"SELECT p.id {_MISSING} ORDER BY p.id"
        return [row[0] for row in await self.db.scan(sql, {"model": self.embedder.name}, whole_table=True)]

    async def embed(
        self, ids: list[int], beside_bot: bool, progress: Callable[[int], None] = lambda done: None
    ) -> list[str]:
        """Embeds these passages, and returns the places of those that are refused. Raises EmbeddingFailed."""
        if not ids:
            return []
        size = EMBEDDED_BATCH if self.embedder.is_embedded else HOSTED_BATCH
        shares: Iterator[list[int]] = (ids[start : start + size] for start in range(0, len(ids), size))
        refused: list[str] = []
        done = 0

        async def work(batches: Batches) -> None:
            nonlocal done
            for share in shares:
                refused.extend(await self._embed(batches, share))
                done += len(share)
                progress(done)

        async with self.embedder.workers(beside_bot) as workers:
            try:
                async with asyncio.TaskGroup() as group:
                    for worker in workers:
                        group.create_task(work(Batches(worker)))
            except ExceptionGroup as failures:
                raise failures.exceptions[0] from None
        await self._drop("model != ?", self.embedder.name)
        return refused

    async def _embed(self, batches: Batches, ids: list[int]) -> list[str]:
        sql = f"SELECT p.id, d.name, p.outline, p.text {_MISSING} AND p.id {LISTED}"
        rows = await self.db.scan(sql, {"model": self.embedder.name, "ids": json.dumps(ids)})
        texts = [f"{title_of(name, outline)}\n{text}".strip() for _, name, outline, text in rows]
        vectors = await batches.embed(texts)
        quantized = (await asyncio.to_thread(import_module, f"{__package__}.vectors")).quantized
        values, refused = [], []
        for (passage_id, name, outline, text), sent in zip(rows, texts, strict=True):
            if sent in vectors:
                values.append((self.embedder.name, is_chinese(text), quantized(vectors[sent]), passage_id))
            else:
                refused.append(" › ".join([name, *outline.splitlines()[-1:]]))
        await self.db.transaction(partial(_insert, values))
        return refused

    def _note_size(self, size: int) -> None:
        if size != self._size:
            self._size = size
            self.library.grew.set()

    async def _drop(self, condition: str, *values: object) -> None:
        """Deletes vectors. It looks for them on another connection, so that no answer waits for that."""
        sql = f"SELECT id FROM passage_vectors WHERE {condition}"
        ids = [row[0] for row in await self.db.scan(sql, values, whole_table=True)]
        for start in range(0, len(ids), BATCH):
            listed = {"ids": json.dumps(ids[start : start + BATCH])}
            await self.db.run(f"DELETE FROM passage_vectors WHERE id {LISTED}", listed)


def _insert(values: list[Row], connection: Connection) -> None:
    """Stores vectors, except for a passage that has gone meanwhile or got one from another process."""
    connection.executemany(
        """INSERT OR IGNORE INTO passage_vectors (model, is_chinese, vector, passage_id)
           SELECT ?, ?, ?, id FROM passages WHERE id = ?""",
        values,
    )
