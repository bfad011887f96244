"""Finds passages by keyword and by meaning, and makes one list of the two."""

import asyncio
import logging
import time
from collections.abc import Mapping, Sequence
from importlib import import_module
from math import sqrt
from typing import TYPE_CHECKING

from bot.background import spawn
from bot.features.documents import passages
from bot.features.documents.store import Library
from bot.features.documents.terms import Collection, is_chinese
from bot.llm.embeddings import Embedder, EmbeddingFailed
from bot.store.database import Database
from bot.text.keywords import query_terms

if TYPE_CHECKING:
    from bot.features.documents.vectors import VectorTable

log = logging.getLogger(__name__)

CANDIDATES = 50  # of each kind
MAX_TERMS = 128  # a question of about 64 Chinese characters
MAX_EMBEDDED_QUERY = 1000  # characters
MAX_WAIT_S = 1  # for a query's vector
MAX_START_S = 15
REST_AFTER_SLOW_S = 15  # in which keywords answer alone
LOADED_AT_ONCE = 5000

Scores = Mapping[int, float]  # by passage


class DocumentSearch:
    def __init__(self, db: Database, library: Library, embedder: Embedder | None) -> None:
        self._db = db
        self._library = library
        self._embedder = embedder
        self._table: VectorTable | None = None
        self._loaded_up_to = 0
        self._loading: asyncio.Task[None] | None = None
        self._rests_until = 0.0

    def expect_search(self) -> None:
        """The embedder can start while the model reads the question."""
        if self._embedder:
            self._embedder.wake()

    async def best(
        self, query: str, translation: str, collections: Sequence[Collection], starts_embedder: bool
    ) -> list[int]:
        """Ids of passages. A terminal command `starts_embedder`, which it would else never find ready."""
        wordings = list(dict.fromkeys(filter(None, [query, translation])))
        by_keyword, by_meaning = await asyncio.gather(
            self._by_keyword(wordings, collections),
            self._by_meaning(wordings[0], collections, starts_embedder),
        )
        if not by_meaning or not self._table:
            return list(by_keyword)
        asked_in = set(map(is_chinese, wordings))
        return fused(by_keyword, by_meaning, self._table.languages([*by_keyword, *by_meaning]), asked_in)

    async def _by_keyword(self, wordings: list[str], collections: Sequence[Collection]) -> Scores:
        """Best first. Scores do not compare across languages, so each wording's are scaled to its best.

        How well that one fits, term for term, still counts a little: a wording may match only by chance.
        """
        scores: dict[int, float] = {}
        for terms in filter(None, (query_terms(wording, MAX_TERMS) for wording in wordings)):
            found = await passages.by_keywords(self._db, terms, collections, CANDIDATES)
            for passage_id, score in found:
                best = found[0][1]
                scores[passage_id] = max(score / best * sqrt(best / len(terms)), scores.get(passage_id, 0))
        return dict(sorted(scores.items(), key=lambda scored: -scored[1])[:CANDIDATES])

    async def _by_meaning(self, query: str, collections: Sequence[Collection], starts: bool) -> Scores:
        """Nothing, if it cannot be had at once."""
        embedder = self._embedder
        if not embedder or time.monotonic() < self._rests_until:
            return {}
        if embedder.is_embedded and not embedder.is_ready and not starts:
            embedder.wake()
            return {}
        if not self._loading or self._loading.done():
            self._loading = spawn(self._load_new_vectors(embedder.name))
        await asyncio.wait([self._loading], timeout=MAX_START_S if starts else MAX_WAIT_S / 2)
        if not (table := self._table):
            return {}
        try:
            if starts and not embedder.is_embedded:
                await embedder.start()  # its import and its certificates are no fault of the server
            async with asyncio.timeout(MAX_START_S if starts and embedder.is_embedded else MAX_WAIT_S):
                (vector,) = await embedder.embed([query[:MAX_EMBEDDED_QUERY]], MAX_START_S)
        except TimeoutError:
            log.warning("%s is slow, so keywords answer alone for %d s.", embedder.name, REST_AFTER_SLOW_S)
            self._rests_until = time.monotonic() + REST_AFTER_SLOW_S
            return {}
        except EmbeddingFailed as failure:
            log.warning("Keywords answer alone. %s", failure)
            return {}
        document_ids = await passages.document_ids(self._db, collections)
        return await asyncio.to_thread(table.nearest, vector, document_ids, CANDIDATES)

    async def _load_new_vectors(self, model: str) -> None:
        table, after = self._table, self._loaded_up_to
        if table and len(table.ids) > 2 * self._library.size:  # most are of documents that have gone
            table, after = None, 0
        sql = f"""SELECT passage_id, is_chinese, vector, id FROM passage_vectors
                  WHERE id > ? AND model = ? ORDER BY id LIMIT {LOADED_AT_ONCE}"""
        new = []
        while rows := await self._db.scan(sql, (after, model)):
            tables = (await asyncio.to_thread(import_module, f"{__package__}.vectors")).VectorTable
            new.append(await asyncio.to_thread(tables.of, [row[:3] for row in rows]))
            after = rows[-1][3]
        if new:
            table = await asyncio.to_thread(tables.joined, [table, *new] if table else new)
        self._table, self._loaded_up_to = table, after


def fused(
    by_keyword: Scores, by_meaning: Scores, chinese: Mapping[int, bool], asked_in: set[bool]
) -> list[int]:
    """Both kinds weigh the same. `chinese` holds the passages that have a vector.

    A passage is not marked down for a kind that could not have found it: keywords, if it is in another
    language than the query, or meaning, if it has no vector yet.
    """
    keyword, meaning = _scaled(by_keyword), _scaled(by_meaning)

    def score(passage_id: int) -> float:
        words, sense = keyword.get(passage_id, 0), meaning.get(passage_id, 0)
        if passage_id not in chinese:
            return words
        mean = (words + sense) / 2
        return mean if chinese[passage_id] in asked_in else max(mean, sense)

    return sorted(keyword | meaning, key=score, reverse=True)


def _scaled(scores: Scores) -> dict[int, float]:
    """From 0 to 1."""
    low, high = min(scores.values(), default=0), max(scores.values(), default=0)
    return {key: (score - low) / (high - low) if high > low else 1 for key, score in scores.items()}
