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


class VectorTable(NamedTuple):
    """It never changes, so a search on a thread can go on while another is made."""

    ids: NDArray[np.int64]
    is_chinese: NDArray[np.bool_]
    matrix: NDArray[np.int8]
    lengths: NDArray[np.float32]

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "VectorTable":
        """From an id, whether it is Chinese, and a vector. Those unlike the newest in size are left out."""
        rows = [row for row in rows if len(row[2]) == len(rows[-1][2])]
        ids, chinese, vectors = zip(*rows, strict=True)
        matrix = np.frombuffer(b"".join(vectors), np.int8).reshape(len(rows), -1)
        lengths = np.linalg.norm(matrix.astype(np.float32), axis=1)
        return cls(np.array(ids, np.int64), np.array(chinese, np.bool_), matrix, lengths)

    @classmethod
    def joined(cls, tables: Sequence["VectorTable"]) -> "VectorTable":
        alike = [table for table in tables if table.matrix.shape[1] == tables[-1].matrix.shape[1]]
        return cls(*map(np.concatenate, zip(*alike, strict=True)))

    def nearest(self, query: Vector, document_ids: Sequence[int], most: int) -> dict[int, float]:
        """The best passages of these documents, by id. Cosines run higher within a language than across
        two, so each language's mean is taken off."""
        rows = np.flatnonzero(np.isin(self.ids >> POSITION_BITS, document_ids))
        if not len(rows) or len(query) != self.matrix.shape[1]:
            return {}
        vector = np.asarray(query, np.float32)
        chunks = (rows[start : start + ROWS_AT_ONCE] for start in range(0, len(rows), ROWS_AT_ONCE))
        # Not `@`, which would wake a thread for each core.
        products = [np.einsum("ij,j", self.matrix[chunk].astype(np.float32), vector) for chunk in chunks]
        scores = np.concatenate(products) / self.lengths[rows]
        scores -= scores.mean()
        for language in (self.is_chinese[rows], ~self.is_chinese[rows]):
            scores[language] -= scores[language].sum() / (language.sum() + TRUSTED_MEAN_FROM)
        best = np.argpartition(-scores, min(most, len(rows)) - 1)[:most]
        return dict(zip(self.ids[rows[best]].tolist(), scores[best].tolist(), strict=True))

    def languages(self, ids: Sequence[int]) -> dict[int, bool]:
        """Whether each is Chinese, of those that have a vector."""
        rows = np.flatnonzero(np.isin(self.ids, ids))
        return dict(zip(self.ids[rows].tolist(), self.is_chinese[rows].tolist(), strict=True))


def quantized(vector: Vector) -> bytes:
    values = np.asarray(vector, np.float32)
    return bytes(np.round(values * (127 / np.abs(values).max())).astype(np.int8))
