"""Large things that appear and disappear in one step, such as a document or a staff import.

Each has a row with an `id`, a `state` and `added_at`. It is 'staged' while its parts are written in batches,
'live' once its owner has switched to it, and 'dead' until its parts are erased.
"""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field

from bot.clock import now
from bot.store.connection import Connection
from bot.store.database import Database
from bot.store.records import LISTED, named_values

ABANDONED_AFTER_S = 3600  # nobody confirmed it, or the process that staged it was killed


@dataclass
class StagedRows:
    db: Database
    table: str
    erase_parts: Callable[[list[int]], Awaitable[None]]  # of the rows with these ids
    clean_files: Callable[[], Awaitable[None]]  # of what the deleted rows have left in them
    _purging: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def begin(self, columns: Mapping[str, object]) -> int:
        """Adds a staged row, and returns its id."""
        row = {**columns, "added_at": int(now())}
        ((row_id,),) = await self.db.run(f"INSERT INTO {self.table} {named_values(row)} RETURNING id", row)
        return int(row_id)

    async def discard(self, row_id: int) -> None:
        """Leaves a row for the next purge, unless it has gone live."""
        sql = f"UPDATE {self.table} SET state = 'dead' WHERE id = ? AND state = 'staged'"
        await self.db.run(sql, (row_id,))

    async def purge(self) -> None:
        """Erases the dead and the abandoned rows, with their parts."""
        sql = f"""UPDATE {self.table} SET state = 'dead'
                  WHERE state = 'dead' OR (state = 'staged' AND added_at < ?) RETURNING id"""
        async with self._purging:
            if dead := [row[0] for row in await self.db.run(sql, (now() - ABANDONED_AFTER_S,))]:
                await self.erase_parts(dead)
                await self.db.run(f"DELETE FROM {self.table} WHERE id {LISTED}", {"ids": json.dumps(dead)})
                await self.clean_files()


def is_staged(connection: Connection, table: str, row_id: int) -> bool:
    """Says whether a row may still get parts or go live. Ask it inside the transaction that does so."""
    sql = f"SELECT 1 FROM {table} WHERE id = ? AND state = 'staged'"
    return bool(connection.execute(sql, (row_id,)).fetchall())
