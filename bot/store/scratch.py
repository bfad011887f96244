"""A keyword index that lives in memory, for texts that are not stored."""

from collections.abc import Iterable, Sequence

from bot.store.connection import sqlite3
from bot.text.keywords import TOKENIZER, indexable, match_any, query_terms


class ScratchIndex:
    """Ranks rows by keyword. Each row has one text for each weight."""

    def __init__(self, rows: Iterable[Sequence[str]], weights: Sequence[float] = (1,)) -> None:
        columns = ", ".join(f"c{number}" for number in range(len(weights)))
        self._rank = f"bm25(texts, {', '.join(map(str, weights))})"
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        self._db.execute(
            f"CREATE VIRTUAL TABLE texts USING fts5({columns}, content='', tokenize='{TOKENIZER}')"
        )
        self._db.executemany(
            f"INSERT INTO texts (rowid, {columns}) VALUES (?{', ?' * len(weights)})",
            ((number, *map(indexable, row)) for number, row in enumerate(rows)),
        )

    def ranked(self, query: str) -> list[int]:
        """Returns the positions of the rows that hold any word of the query, best first."""
        sql = f"SELECT rowid FROM texts WHERE texts MATCH ? ORDER BY {self._rank}, rowid"
        return [row[0] for row in self._db.execute(sql, (match_any(query_terms(query)),))]
