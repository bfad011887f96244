"""The passages' vectors in memory. It is imported only for a search by meaning, as numpy is large."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bot.features.documents.terms import POSITION_BITS
from bot.llm.embeddings import Vector
from bot.store.connection import Row

ROWS_AT_ONCE = 1024  # as floats, they fit in the processor's cache
TRUSTED_MEAN_FROM = 5  # passages of one language; the mean of fewer is mostly chance


class Nearest(NamedTuple):
    scores: dict[int, float]  # by passage
    cosine: float  # of the nearest


class VectorTable(NamedTuple):
    """Holds passages' vectors. It never changes, so a search can go on while the next is made."""

    ids: NDArray[np.int64]
    is_chinese: NDArray[np.bool_]
    is_in_table: NDArray[np.bool_]
    matrix: NDArray[np.int8]
    lengths: NDArray[np.float32]

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "VectorTable":
        """Takes ids, languages, tables and vectors. Those unlike the newest in size are left out."""
        rows = [row for row in rows if len(row[-1]) == len(rows[-1][-1])]
        ids, chinese, tables, vectors = zip(*rows, strict=True)
        matrix = np.frombuffer(b"".join(vectors), np.int8).reshape(len(rows), -1)
        lengths = np.linalg.norm(matrix.astype(np.float32), axis=1)
        kinds = np.array(chinese, np.bool_), np.array(tables, np.bool_)
        return cls(np.array(ids, np.int64), *kinds, matrix, lengths)

    @classmethod
    def joined(cls, tables: Sequence["VectorTable"]) -> "VectorTable":
        alike = [table for table in tables if table.matrix.shape[1] == tables[-1].matrix.shape[1]]
        return cls(*map(np.concatenate, zip(*alike, strict=True)))

    def nearest(self, queries: Sequence[Vector], document_ids: Sequence[int], most: int) -> list[Nearest]:
        """Returns for each query the best prose of these documents, and as many of their tables' passages."""
        rows = np.flatnonzero(np.isin(self.ids >> POSITION_BITS, document_ids))
        if not len(rows) or len(queries[0]) != self.matrix.shape[1]:
            return []
        vectors = np.asarray(queries, np.float32)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        chunks = (rows[start : start + ROWS_AT_ONCE] for start in range(0, len(rows), ROWS_AT_ONCE))
        # Not `@`, which would wake a thread for each core.
        products = [np.einsum("ij,kj->ki", self.matrix[part].astype(np.float32), vectors) for part in chunks]
        return [self._best(rows, one, most) for one in np.concatenate(products, axis=1) / self.lengths[rows]]

    def _best(self, rows: NDArray[np.intp], cosines: NDArray[np.float32], most: int) -> Nearest:
        """Picks the nearest. Cosines run higher within a language, so each language's mean is taken off."""
        scores = cosines - cosines.mean()
        for language in (self.is_chinese[rows], ~self.is_chinese[rows]):
            scores[language] -= scores[language].sum() / (language.sum() + TRUSTED_MEAN_FROM)
        best: dict[int, float] = {}
        for kind in filter(len, map(np.flatnonzero, (self.is_in_table[rows], ~self.is_in_table[rows]))):
            chosen = kind[np.argpartition(-scores[kind], min(most, len(kind)) - 1)[:most]]
            best.update(zip(self.ids[rows[chosen]].tolist(), scores[chosen].tolist(), strict=True))
        return Nearest(best, float(cosines.max()))

    def languages(self, ids: Sequence[int]) -> dict[int, bool]:
        """Whether each is Chinese, of those that have a vector."""
        rows = np.flatnonzero(np.isin(self.ids, ids))
        return dict(zip(self.ids[rows].tolist(), self.is_chinese[rows].tolist(), strict=True))


def quantized(vector: Vector) -> bytes:
    values = np.asarray(vector, np.float32)
    return bytes(np.round(values * (127 / np.abs(values).max())).astype(np.int8))
