"""The one personal thing in a document: who saved it, if it is an answer."""

from bot.access.labelled import Labelled
from bot.access.labels import PLAIN
from bot.clock import time_of
from bot.features.documents.terms import POSITION_BITS
from bot.store.database import Database
from bot.store.records import Erasure, Exported

_THEIRS = "(server_id, editor_id, origin) = (:server, :user, 'answer')"


async def erase(db: Database, erasure: Erasure) -> int:
    """Takes their name off their answers, and leaves the text."""
    sql = f"UPDATE documents SET editor_id = 0 WHERE {_THEIRS} AND added_at <= :time RETURNING 1"
    return len(await db.run(sql, erasure.values | {"time": time_of(erasure.until_id)}))


async def export(db: Database, person: Erasure) -> list[Labelled[Exported]]:
    """Gives the words that they sent, which are their own, and not the collection's name."""
    sql = f"""SELECT outline, group_concat(text, char(10)), updated FROM (
                  SELECT d.id, outline, text, updated FROM documents d JOIN passages p
                  ON p.id >= d.id << {POSITION_BITS} AND p.id < (d.id + 1) << {POSITION_BITS}
                  WHERE {_THEIRS} AND state = 'live' ORDER BY p.id
              ) GROUP BY id"""
    rows = await db.scan(sql, person.values)
    return [Labelled(dict(zip(("question", "answer", "date"), row, strict=True)), PLAIN) for row in rows]
