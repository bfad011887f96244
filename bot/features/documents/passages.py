"""The stored passages and their keyword index."""

import json
from collections.abc import Iterator, Sequence
from functools import partial

from bot.access.labelled import Labelled
from bot.access.labels import Label, Lock
from bot.features.documents.terms import (
    POSITION_BITS,
    Collection,
    Document,
    StoredPassage,
    passage_ids,
    title_of,
)
from bot.locales import Refused
from bot.store.connection import Connection, Row
from bot.store.database import Database
from bot.store.records import LISTED
from bot.store.staged import is_staged
from bot.text.keywords import indexable, match_any
from bot.text.passages import Passage

BATCH = 200  # passages in one transaction: answers are committed in between
PART_CHARACTERS = 8000  # of a document that has no pages
# Ranking takes about a microsecond for each passage that a word is in. In a large library, the commonest
# words, which say least, are left out until the matches of the rest number half its passages, or these.
MIN_MATCHES, MAX_MATCHES = 20_000, 50_000
SMALL_LIBRARY = 5000  # passages, up to which every word is kept

_SELECT = f"""SELECT p.id, c.name, c.instance, d.name, p.page, p.part, p.outline, p.text, p.table_number,
              d.folder,
              coalesce(nullif(d.updated, ''), nullif(d.source_date, ''), date(d.added_at, 'unixepoch')),
              coalesce(nullif(d.url, ''), d.source_url), iif(d.origin = 'answer', d.editor_id, NULL)
              FROM passages p JOIN documents d ON d.id = p.id >> {POSITION_BITS}
              JOIN collections c ON c.id = d.collection_id"""


async def write(db: Database, document_id: int, name: str, passages: Sequence[Passage]) -> None:
    def insert(rows: list[tuple[int, int, Passage]], connection: Connection) -> None:
        if not is_staged(connection, "documents", document_id):
            raise Refused("docs.changed_meanwhile")
        connection.executemany(
            "INSERT INTO passages (id, part, page, outline, text, table_number) VALUES (?, ?, ?, ?, ?, ?)",
            [(id, part, p.page, p.outline, p.text, p.table) for id, part, p in rows],
        )
        connection.executemany(
            "INSERT INTO passage_index (rowid, title, body) VALUES (?, ?, ?)",
            [(id, indexable(title_of(name, p.outline)), indexable(p.text)) for id, _, p in rows],
        )

    rows = list(zip(passage_ids(document_id), _parts(name, passages), passages, strict=False))
    for start in range(0, len(rows), BATCH):
        await db.transaction(partial(insert, rows[start : start + BATCH]))


async def are_stored(db: Database, document: Document, passages: Sequence[Passage]) -> bool:
    """Says whether a document consists of exactly these passages."""
    if document.passages != len(passages):
        return False
    sql = "SELECT page, outline, text, table_number FROM passages WHERE id >= ? ORDER BY id LIMIT ?"
    for start in range(0, len(passages), BATCH):
        some = [(p.page, p.outline, p.text, p.table) for p in passages[start : start + BATCH]]
        if await db.scan(sql, (passage_ids(document.id)[start], len(some))) != some:
            return False
    return True


def _parts(name: str, passages: Sequence[Passage]) -> Iterator[int]:
    """Numbers each passage's part: its page or, where there are none, a stretch of about a page's size."""
    part, size = 1, 0
    for passage in passages:
        added = len(passage.text) + len(passage.heading) + len(name) + 60  # and the JSON's keys
        size += added
        if passage.page:
            part, size = passage.page, 0
        elif size > PART_CHARACTERS:
            part, size = part + 1, added
        yield part


async def erase(db: Database, document_ids: Sequence[int]) -> None:
    def delete_some(ids: range, connection: Connection) -> bool:
        sql = f"SELECT id FROM passages WHERE id >= ? AND id < ? LIMIT {BATCH}"
        some = connection.execute(sql, (ids.start, ids.stop)).fetchall()
        connection.executemany("DELETE FROM passage_index WHERE rowid = ?", some)
        connection.executemany("DELETE FROM passage_vectors WHERE passage_id = ?", some)
        connection.executemany("DELETE FROM passages WHERE id = ?", some)
        return len(some) == BATCH

    for document_id in document_ids:
        await db.run("DELETE FROM document_sheets WHERE document_id = ?", (document_id,))
        while await db.transaction(partial(delete_some, passage_ids(document_id)), gives_way=True):
            pass


async def drop_erased_words(db: Database) -> None:
    """Takes the words of erased passages out of the index. This costs as much as the whole index."""
    await db.merge_index("passage_index")


async def document_ids(db: Database, collections: Sequence[Collection]) -> list[int]:
    sql = f"SELECT json_group_array(id) FROM documents WHERE collection_id {LISTED}"
    ((listed,),) = await db.run(sql, {"ids": json.dumps([one.id for one in collections])})
    return list(json.loads(listed))


async def by_keywords(
    db: Database, terms: list[str], collections: Sequence[Collection], most: int
) -> dict[int, float]:
    """Returns the scores of the best passages of these collections, with prose among them if any matches."""
    if (size := sum(one.passages for one in collections)) > SMALL_LIBRARY:
        terms = await _rarest(db, terms, min(max(size // 2, MIN_MATCHES), MAX_MATCHES))
    values = {"terms": match_any(terms), "ids": json.dumps([one.id for one in collections])}
    table = "(SELECT table_number FROM passages WHERE id = found)"
    matches = f"""SELECT rowid AS found, -bm25(passage_index) AS score FROM passage_index
                  WHERE passage_index MATCH :terms
                  AND rowid >> {POSITION_BITS} IN (SELECT id FROM documents WHERE collection_id {LISTED})"""
    best = f"ORDER BY score DESC, rowid LIMIT {most:d}"
    rows = await db.scan(f"SELECT found, score, {table} FROM ({matches} {best})", values)
    if sum(bool(is_in_table) for _, _, is_in_table in rows) > most // 2:
        rows += await db.scan(f"{matches} AND NOT {table} {best}", values)
    return {row[0]: row[1] for row in rows}


async def _rarest(db: Database, terms: list[str], most_matches: int) -> list[str]:
    """Keeps the rarest terms, as many as have `most_matches` between them."""
    common = most_matches // 3  # a word is not counted further, and is taken to have twice as many
    sql = f"""SELECT key, (SELECT count(*) FROM (
                  SELECT 1 FROM passage_index WHERE passage_index MATCH word.value LIMIT {common:d}
              )) AS matches FROM json_each(?) word ORDER BY matches"""
    counts = await db.scan(sql, (json.dumps({term: match_any([term]) for term in terms}),))
    kept: list[str] = []
    total = 0
    for term, matches in counts:
        total += 2 * common if matches == common else matches
        if kept and total > most_matches:
            break
        if matches:
            kept.append(term)
    return kept


async def fetch(
    db: Database, server_id: int, ids: Sequence[int], most_of_a_kind: int = 1
) -> list[Labelled[StoredPassage]]:
    """Returns the first of these passages, of prose and of tables, less those that have gone."""
    sql = f"""WITH wanted AS (
                  SELECT p.id, key, row_number() OVER (PARTITION BY table_number > 0 ORDER BY key) AS place
                  FROM json_each(?) JOIN passages p ON p.id = value
              ) {_SELECT} JOIN wanted ON wanted.id = p.id WHERE place <= ? AND c.server_id = ? ORDER BY key"""
    rows = await db.run(sql, (json.dumps(ids), most_of_a_kind, server_id)) if ids else []
    return list(map(_labelled, rows))


async def from_part(db: Database, document_id: int, part: int, most: int) -> list[Labelled[StoredPassage]]:
    """Returns a document's passages from that part on."""
    sql = f"{_SELECT} WHERE p.id >= ? AND p.id < ? AND p.part >= ? ORDER BY p.id LIMIT {most:d}"
    ids = passage_ids(document_id)
    return [_labelled(row) for row in await db.scan(sql, (ids.start, ids.stop, part))]


def _labelled(row: Row) -> Labelled[StoredPassage]:
    passage_id, collection, instance, *rest = row
    lock = Lock("docs", collection, instance)
    return Labelled(StoredPassage(passage_id, lock, *rest), Label.of(lock))
