"""Each server's staff directory. It is written and erased in batches, so no answer waits for it."""

import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import islice
from typing import NamedTuple

from bot.features.directory.fields import SUBJECTS
from bot.features.directory.links import LinkChanges, Links, carry_links
from bot.features.directory.roster import Roster
from bot.features.directory.terms import FIELDS_SQL, Employee
from bot.store.connection import Connection, DatabaseFile
from bot.store.database import Database
from bot.store.records import IN_SERVER, Erasure, Kept, Records, Table
from bot.store.rules import count_removal
from bot.store.servers import LOCAL_WORKSPACE
from bot.store.staged import StagedRows, is_staged

BATCH_ROWS = 2000

_LIVE = "FROM staff_imports WHERE server_id = ? AND state = 'live'"
_EVERYONE = f"SELECT {FIELDS_SQL} FROM staff_people WHERE import_id = (SELECT id {_LIVE}) ORDER BY number"


class Status(NamedTuple):
    """What `/directory status` says."""

    people: int
    filename: str
    imported_at: int
    links: int


class Directory(Records):
    def __init__(self, db: Database) -> None:
        super().__init__(db)
        self.links = Links(db)
        # An import fills pages of its own, so it needs no full scrub.
        self._imports = StagedRows(db, "staff_imports", self._erase_rows_of, db.scrubber.empty_log)

    @property
    def file(self) -> DatabaseFile:
        return self._db.file

    def tables(self) -> list[Table]:
        employers = Kept("it is the employer's file, which the next import would bring back")
        names = ("staff_imports", "staff_people", "staff_terms")
        return [Table(name, employers, self._erase_server) for name in names]

    async def status(self, server_id: int) -> Status | None:
        links = "SELECT count(*) FROM staff_links WHERE server_id = staff_imports.server_id"
        rows = await self._db.run(f"SELECT people, filename, added_at, ({links}) {_LIVE}", (server_id,))
        return Status(*rows[0]) if rows else None

    async def everyone(self, server_id: int) -> list[Employee]:
        return [Employee(*row) for row in await self._db.scan(_EVERYONE, (server_id,))]

    async def clear(self, server_id: int) -> int:
        """Erases the directory and any import that waits. Returns how many people it held.

        Answers from it are locked once `Servers.load` has run.
        """
        await self._db.transaction(partial(count_removal, server_id, SUBJECTS))
        people = await self._erase_server(Erasure(server_id))
        await self._db.scrub()
        return people

    async def _erase_server(self, erasure: Erasure) -> int:
        status = await self.status(erasure.server_id)

        def end(connection: Connection) -> None:
            connection.execute(f"UPDATE staff_imports SET state = 'dead' WHERE {IN_SERVER}", erasure.values)
            connection.execute(f"DELETE FROM staff_links WHERE {IN_SERVER}", erasure.values)

        await self._db.transaction(end)
        await self.links.load()
        await self.tidy()
        return status.people if status else 0

    async def adopt(self, server_id: int) -> None:
        """Hands the terminal's directory to a server that has none. Waiting imports of both lapse."""

        def hand_over(connection: Connection) -> None:
            ends = {"from": LOCAL_WORKSPACE, "to": server_id}
            connection.execute(
                "UPDATE staff_imports SET server_id = :to, "
                "state = iif(server_id = :from AND state = 'live', 'live', 'dead') "
                "WHERE server_id IN (:from, :to)",
                ends,
            )
            connection.execute("UPDATE staff_links SET server_id = :to WHERE server_id = :from", ends)

        if await self.live(LOCAL_WORKSPACE) and not await self.live(server_id):
            await self._db.transaction(hand_over)
            await self.links.load()

    async def begin(self, server_id: int, filename: str) -> int:
        """Opens an import, for `write_import` to fill."""
        return await self._imports.begin({"server_id": server_id, "filename": filename})

    async def commit(self, import_id: int, people: int, links: LinkChanges) -> bool:
        """Makes an import live, unless it has lapsed. Others that wait lapse: their reports are outdated."""

        def switch(connection: Connection) -> bool:
            if not is_staged(connection, "staff_imports", import_id):
                return False
            changed = connection.execute(
                """UPDATE staff_imports
                   SET state = iif(id = :id, 'live', 'dead'), people = :people, added_at = :now
                   WHERE server_id = (SELECT server_id FROM staff_imports WHERE id = :id)
                   RETURNING server_id""",
                {"id": import_id, "people": people, "now": int(time.time())},
            ).fetchall()
            carry_links(connection, changed[0][0], links)
            return True

        switched = await self._db.transaction(switch)
        await self.links.load()
        await self.tidy()
        return switched

    async def discard(self, import_id: int) -> None:
        await self._imports.discard(import_id)
        await self.tidy()

    async def tidy(self) -> None:
        """Erases replaced and abandoned imports, also those that a killed process left behind."""
        await self._imports.purge()

    async def _erase_rows_of(self, import_ids: list[int]) -> None:
        def delete_some(import_id: int, table: str, key: str, connection: Connection) -> int:
            rows = f"FROM {table} WHERE import_id = :id"
            last = f"SELECT max({key}) FROM (SELECT {key} {rows} ORDER BY {key} LIMIT {BATCH_ROWS})"
            return connection.execute(f"DELETE {rows} AND {key} <= ({last})", {"id": import_id}).rowcount

        for import_id in import_ids:
            for table, key in (("staff_people", "number"), ("staff_terms", "term")):
                while await self._db.transaction(partial(delete_some, import_id, table, key), gives_way=True):
                    pass

    async def live(self, server_id: int) -> Roster | None:
        rows = await self._db.run(f"SELECT id {_LIVE}", (server_id,))
        return Roster(self._db, rows[0][0]) if rows else None


def read_live(file: DatabaseFile, server_id: int) -> list[Employee]:
    """Reads the live directory, for the importing process, which has no event loop."""
    with closing(file.connect()) as connection:
        return [Employee(*row) for row in connection.execute(_EVERYONE, (server_id,))]


def write_import(
    file: DatabaseFile, import_id: int, people: Iterable[Employee], index: Iterable[tuple[str, bytes]]
) -> None:
    """Writes a staged import's rows, for the importing process. Stops early if the import lapses."""
    tables: dict[str, Iterator[tuple[object, ...]]] = {
        f"staff_people (import_id, number, {FIELDS_SQL})": (
            (import_id, number, *person) for number, person in enumerate(people)
        ),
        "staff_terms (import_id, term, entry)": ((import_id, *item) for item in index),
    }
    with closing(file.connect()) as connection:
        for table, rows in tables.items():
            while batch := list(islice(rows, BATCH_ROWS)):
                connection.execute("BEGIN IMMEDIATE")
                started = time.monotonic()
                if not is_staged(connection, "staff_imports", import_id):
                    return
                connection.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(batch[0]))})", batch)
                held = time.monotonic() - started
                connection.execute("COMMIT")
                time.sleep(held)  # the bot's turn to write
