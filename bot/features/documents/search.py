"""Finds passages by keyword and by meaning."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from math import sqrt
from typing import TYPE_CHECKING, NamedTuple

from bot.access.labels import Lock
from bot.access.rules import OPERATOR
from bot.access.viewer import Viewer
from bot.background import spawn
from bot.features.documents import passages, ranking
from bot.features.documents.ranking import Scores
from bot.features.documents.store import Library
from bot.features.documents.terms import Collection, StoredPassage, is_chinese
from bot.llm.embeddings import Embedder, EmbeddingFailed, Vector
from bot.store.database import Database
from bot.text.keywords import match_any, query_terms

if TYPE_CHECKING:
    from bot.features.documents.vectors import Nearest, VectorTable

log = logging.getLogger(__name__)

CANDIDATES = 50  # of each kind
COMPARED = 16  # passages of prose, and as many of rows
MAX_TERMS = 128  # a question of about 64 Chinese characters
MAX_EMBEDDED_QUERY = 1000  # characters
MAX_WAIT_S = 1  # for a query's vector
MAX_START_S = 15
REST_AFTER_SLOW_S = 15  # in which keywords answer alone
LOADED_AT_ONCE = 5000


class Found(NamedTuple):
    passages: list[StoredPassage]  # best first
    cosines: list[float]  # of each wording with its nearest passage; none if keywords answered alone


class DocumentSearch:
    def __init__(self, db: Database, library: Library, embedder: Embedder | None) -> None:
        self.embedder = embedder
        self._db = db
        self._library = library
        self._table: VectorTable | None = None
        self._loaded_up_to = 0
        self._loading: asyncio.Task[None] | None = None
        self._rests_until = 0.0

    async def find(
        self,
        viewer: Viewer,
        wordings: Sequence[str],
        collections: Sequence[Collection],
        is_costly: Callable[[Lock], bool] = lambda lock: False,
        wait_s: float | None = None,
    ) -> Found:
        """Searches for several wordings of one query, and waits for meaning no longer than `wait_s`."""
        wordings = list(dict.fromkeys(filter(None, wordings)))
        by_keyword, nearest = await asyncio.gather(
            self._by_keyword(wordings, collections),
            self._by_meaning(wordings, collections, wait_s, starts=viewer.person is OPERATOR),
        )
        scores = by_keyword
        if nearest and self._table:
            by_meaning = ranking.best_of_each(one.scores for one in nearest)
            languages = self._table.languages([*by_keyword, *by_meaning])
            scores = ranking.fused(by_keyword, by_meaning, languages, set(map(is_chinese, wordings)))
        ids = sorted(scores, key=scores.__getitem__, reverse=True)
        best = await passages.fetch(self._db, viewer.place.server_id, ids, most_of_a_kind=COMPARED)
        found = [await one.open_for(viewer) for one in best]
        return Found(ranking.ordered(found, scores, wordings, is_costly), [one.cosine for one in nearest])

    async def may_hold_all_of_any(self, groups: list[list[str]]) -> bool:
        """Says whether any passage holds all terms of one group. That costs far less than a search."""
        match = " OR ".join(f"({' AND '.join(match_any([term]) for term in group)})" for group in groups)
        sql = "SELECT 1 FROM passage_index WHERE passage_index MATCH ? LIMIT 1"
        return not all(groups) or bool(await self._db.scan(sql, (match,)))

    def load_new_vectors(self) -> asyncio.Task[None]:
        if not self._loading or self._loading.done():
            self._loading = spawn(self._load_new_vectors())
        return self._loading

    async def _by_keyword(self, wordings: list[str], collections: Sequence[Collection]) -> Scores:
        """Scores each wording's matches against its best, as scores do not compare across languages.

        How well that one fits, term for term, still counts a little: a wording may match only by chance.
        """
        each = []
        for terms in filter(None, (query_terms(wording, MAX_TERMS) for wording in wordings)):
            if found := await passages.by_keywords(self._db, terms, collections, CANDIDATES):
                best = max(found.values())
                each.append({key: score / best * sqrt(best / len(terms)) for key, score in found.items()})
        return ranking.best_of_each(each)

    async def _by_meaning(
        self, wordings: list[str], collections: Sequence[Collection], wait_s: float | None, starts: bool
    ) -> list["Nearest"]:
        """Finds the nearest passages, or none if that takes too long. The terminal `starts` the embedder."""
        embedder = self.embedder
        if not embedder or wait_s == 0 or time.monotonic() < self._rests_until:
            return []
        if embedder.is_embedded and not embedder.is_ready and not starts:
            embedder.wake()
            return []
        with suppress(TimeoutError):
            async with asyncio.timeout(wait_s):
                await asyncio.wait(
                    [self.load_new_vectors()], timeout=MAX_START_S if starts else MAX_WAIT_S / 2
                )
                if (table := self._table) and (vectors := await self._vectors(embedder, wordings, starts)):
                    document_ids = await passages.document_ids(self._db, collections)
                    return await asyncio.to_thread(table.nearest, vectors, document_ids, CANDIDATES)
        return []

    async def _vectors(self, embedder: Embedder, wordings: list[str], starts: bool) -> list[Vector]:
        """Embeds the wordings, or returns nothing if the embedder is slow or fails."""
        try:
            if starts and not embedder.is_embedded:
                await embedder.start()  # its import and its certificates are no fault of the server
            async with asyncio.timeout(MAX_START_S if starts and embedder.is_embedded else MAX_WAIT_S):
                return await embedder.embed([one[:MAX_EMBEDDED_QUERY] for one in wordings], MAX_START_S)
        except TimeoutError:
            log.warning("%s is slow, so keywords answer alone for %d s.", embedder.name, REST_AFTER_SLOW_S)
            self._rests_until = time.monotonic() + REST_AFTER_SLOW_S
        except EmbeddingFailed as failure:
            log.warning("Keywords answer alone. %s", failure)
        return []

    async def _load_new_vectors(self) -> None:
        assert self.embedder
        table, after = self._table, self._loaded_up_to
        if table and len(table.ids) > 2 * self._library.size:  # most are of documents that have gone
            table, after = None, 0
        sql = f"""SELECT passage_id, is_chinese, table_number, vector, v.id
                  FROM passage_vectors v JOIN passages p ON p.id = passage_id
                  WHERE v.id > ? AND model = ? ORDER BY v.id LIMIT {LOADED_AT_ONCE}"""
        new = []
        while rows := await self._db.scan(sql, (after, self.embedder.name)):
            tables = (await asyncio.to_thread(import_module, f"{__package__}.vectors")).VectorTable
            new.append(await asyncio.to_thread(tables.of, [row[:-1] for row in rows]))
            after = rows[-1][-1]
        if new:
            table = await asyncio.to_thread(tables.joined, [table, *new] if table else new)
        self._table, self._loaded_up_to = table, after
