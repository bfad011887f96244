"""Collections and their documents. A document appears and disappears in one step, however long it is."""

import asyncio
import json
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from bot.access.labels import Lock
from bot.access.rules import Resource, Rule
from bot.access.viewer import Viewer
from bot.features.documents import passages
from bot.features.documents.terms import Collection, Document, Original
from bot.locales import Refused
from bot.store.connection import Connection
from bot.store.database import Database
from bot.store.records import LISTED, NOT_PERSONAL, Erasure, Kept, Records, Table
from bot.store.rules import delete_rules_about, move_rules_about, read_rules, write_rule
from bot.store.servers import LOCAL_WORKSPACE, Servers
from bot.store.sheets.jobs import Sheets, sheets_of
from bot.store.sheets.outline import TableOutline
from bot.store.staged import StagedRows
from bot.text.reader import READER_VERSION, Reading

_NAMELESS = """collection_id = NULL, staged_for = '', name = '', digest = '', url = '', tables = '[]',
               folder = '', source_url = ''"""
_RETIRE = f"UPDATE documents SET state = 'dead', {_NAMELESS}"
# What a killed sync has left. One that still runs is refused at its next step.
_RETIRE_UNFINISHED = f"{_RETIRE} WHERE state = 'staged' AND (server_id, staged_for) = (:server, :name)"
_SUPERSEDE = f"UPDATE documents SET state = 'replaced', {_NAMELESS}"
NO_ORIGINAL = Original()


class Destination(NamedTuple):
    """Where a document is to go, as that was when the rights were checked."""

    server_id: int
    name: str
    collection_id: int | None  # None: it is to be made
    readers: int | None = None  # the role that may read a new one; @everyone has the server's id


class Library(Records):
    """Stores the collections and their documents. The collections stay in memory, for every question."""

    def __init__(self, db: Database, servers: Servers) -> None:
        super().__init__(db)
        self._servers = servers
        self._collections: dict[int, dict[str, Collection]] = {}  # by server and name
        self._resources: dict[int, dict[str, Resource]] = {}  # the same, by the names that rules use
        self._newest_id = 0
        self._documents = StagedRows(db, "documents", self._erase_without_trace, db.scrub)
        self.grew = asyncio.Event()  # there may be passages to embed

    def tables(self) -> list[Table]:
        follows = Kept("its rows go with their collection")
        others = ("documents", "passages", "passage_index", "passage_vectors", "document_sheets")
        return [
            Table("collections", NOT_PERSONAL, self._erase_server),
            *(Table(name, NOT_PERSONAL, follows) for name in others),
        ]

    async def load(self) -> None:
        rows = await self._db.run(
            """SELECT max(d.id), c.id, c.server_id, c.name, c.instance, count(*), sum(d.passages),
                   count(s.document_id)
               FROM collections c JOIN documents d ON d.collection_id = c.id
               LEFT JOIN document_sheets s ON s.document_id = d.id GROUP BY c.id ORDER BY c.name"""
        )
        before, self._collections = (self._newest_id, self.size), {}
        for _, *fields in rows:
            collection = Collection(*fields)
            self._collections.setdefault(collection.server_id, {})[collection.name] = collection
        self._resources = {
            server_id: {one.resource.name: one.resource for one in collections.values()}
            for server_id, collections in self._collections.items()
        }
        self._newest_id = max((row[0] for row in rows), default=0)
        if (self._newest_id, self.size) != before:
            self.grew.set()

    def collections(self, server_id: int) -> dict[str, Collection]:
        return self._collections.get(server_id, {})

    def resources(self, server_id: int) -> dict[str, Resource]:
        return self._resources.get(server_id, {})

    def readable(self, viewer: Viewer) -> dict[str, Collection]:
        server_id = viewer.place.server_id
        names = (one.name.removeprefix("docs:") for one in viewer.usable(self.resources(server_id).values()))
        return {name: self._collections[server_id][name] for name in names}

    @property
    def size(self) -> int:
        """Counts the passages of all servers."""
        return sum(one.passages for server in self._collections.values() for one in server.values())

    async def documents(self, collection_id: int) -> dict[str, Document]:
        sql = f"SELECT {', '.join(Document._fields)} FROM documents WHERE collection_id = ? ORDER BY name"
        return {row[1]: Document(*row) for row in await self._db.run(sql, (collection_id,))}

    async def sheets(self, document_id: int, with_image: bool = False) -> Sheets:
        """Returns a document's tables, for someone who is known to be its reader."""
        sql = f"""SELECT tables, {"image" if with_image else "NULL"} FROM documents
                  LEFT JOIN document_sheets ON document_id = id WHERE id = ? AND state = 'live'"""
        for tables, image in await self._db.scan(sql, (document_id,)):
            return Sheets(list(map(TableOutline._make, json.loads(tables))), image or b"")
        return Sheets([])

    async def readers(self, server_id: int, name: str) -> set[int]:
        """Returns the roles and members that a rule allows, also on a server that is not in memory."""
        rules = (rule for rule in await read_rules(self._db, server_id) if rule.subject == _subject(name))
        return {rule.target_id for rule in rules if rule.kind in ("role", "member") and rule.value}

    async def destination(self, server_id: int, name: str, readers: int | None) -> Destination:
        """Finds where a document goes. Refuses readers other than the collection's own."""
        if not (collection := self.collections(server_id).get(name)):
            return Destination(server_id, name, None, readers)
        allowed = await self.readers(server_id, name)
        if readers is not None and allowed != {readers} and not (readers == server_id and readers in allowed):
            raise Refused("docs.other_readers", collection=name)
        return Destination(server_id, name, collection.id)

    async def add(
        self,
        destination: Destination,
        name: str,
        digest: str,
        reading: Reading,
        original: Original = NO_ORIGINAL,
    ) -> Destination:
        """Adds or replaces a document, and returns where the next one goes. Follow it with `settle`.

        One whose passages are the same stays, with its date, vectors and citations. Raises Unreadable.
        """
        sheets = await sheets_of(name, reading.passages)
        row = {
            "digest": digest,
            "pages": reading.pages,
            "reader_version": READER_VERSION,
            "updated": reading.updated,
            "url": reading.url,
            "tables": json.dumps(sheets.tables, ensure_ascii=False),
            **original._asdict(),
        }
        sql = f"SELECT {', '.join(Document._fields)} FROM documents WHERE (collection_id, name) = (?, ?)"
        for held in map(Document._make, await self._db.run(sql, (destination.collection_id, name))):
            if await passages.are_stored(self._db, held, reading.passages):
                await self._db.transaction(partial(_update, held.id, row, sheets))
                return destination
        place = {"server_id": destination.server_id, "staged_for": destination.name, "name": name}
        document_id = await self._documents.begin(row | place | {"passages": len(reading.passages)})
        try:
            await passages.write(self._db, document_id, name, reading.passages)
            collection_id = await self._db.transaction(
                partial(_publish, destination, document_id, name, sheets)
            )
        except BaseException:
            await self._documents.discard(document_id)
            raise
        return destination._replace(collection_id=collection_id)

    async def move(self, document: Document, original: Original) -> None:
        """Notes what the source now says of a document that has not changed."""
        await self._db.transaction(partial(_update, document.id, original._asdict(), Sheets([])))

    async def remove(self, collection: Collection, document_ids: Sequence[int]) -> int:
        """Removes documents, and with the last one the collection and its rules. Follow with `settle`."""

        def remove(connection: Connection) -> int:
            values = {"id": collection.id, "ids": json.dumps(document_ids)}
            of_collection = values | {"server": collection.server_id, "name": collection.name}
            sql = f"{_RETIRE_UNFINISHED} AND name IN (SELECT name FROM documents WHERE id {LISTED})"
            connection.execute(sql, of_collection)
            count = connection.execute(
                f"{_RETIRE} WHERE collection_id = :id AND id {LISTED}", values
            ).rowcount
            sql = """DELETE FROM collections
                     WHERE id = :id AND NOT EXISTS (SELECT 1 FROM documents WHERE collection_id = :id)"""
            if connection.execute(sql, values).rowcount:
                connection.execute(_RETIRE_UNFINISHED, of_collection)
                delete_rules_about(collection.server_id, _subject(collection.name), connection)
            return count

        return await self._db.transaction(remove)

    async def erase_unfinished(self, server_id: int, name: str) -> bool:
        """Erases what a killed sync wrote before its collection came to be. Says if there was any."""
        if name in self.collections(server_id):
            return False
        rows = await self._db.run(f"{_RETIRE_UNFINISHED} RETURNING 1", {"server": server_id, "name": name})
        await self.tidy()
        return bool(rows)

    async def settle(self) -> None:
        """Takes in the changes, and erases what was removed or replaced."""
        await self._servers.load()  # first, so that a new collection never meets the rules of an old one
        await self.load()
        await self.tidy()

    async def tidy(self) -> None:
        """Erases what was replaced at no more than its own cost: its traces wait for the daily rewrite."""
        for (document_id,) in await self._db.run("SELECT id FROM documents WHERE state = 'replaced'"):
            await passages.erase(self._db, [document_id])
            await self._db.run("DELETE FROM documents WHERE id = ? AND state = 'replaced'", (document_id,))
        await self._documents.purge()

    async def before_daily_rewrite(self) -> None:
        await passages.drop_erased_words(self._db)

    async def _erase_without_trace(self, document_ids: list[int]) -> None:
        await passages.erase(self._db, document_ids)
        await passages.drop_erased_words(self._db)

    async def adopt(self, server_id: int) -> None:
        if self.collections(LOCAL_WORKSPACE):
            await self._db.transaction(partial(_adopt, server_id))
        if self.collections(LOCAL_WORKSPACE) or self.collections(server_id):
            await self._servers.load()  # the terminal may have set rules before the server was known
            await self.load()

    async def _erase_server(self, erasure: Erasure) -> int:
        def erase(connection: Connection) -> int:
            sql = "DELETE FROM collections WHERE server_id = :server RETURNING name"
            for (name,) in connection.execute(sql, erasure.values).fetchall():
                delete_rules_about(erasure.server_id, _subject(name), connection)
            return connection.execute(f"{_RETIRE} WHERE server_id = :server", erasure.values).rowcount

        if count := await self._db.transaction(erase):
            await self.settle()
        return count


def _subject(name: str) -> str:
    return str(Lock("docs", name))


def _update(document_id: int, row: Mapping[str, object], sheets: Sheets, connection: Connection) -> None:
    changes = ", ".join(f"{column} = :{column}" for column in row)
    sql = f"UPDATE documents SET {changes} WHERE id = :id AND state = 'live'"
    if not connection.execute(sql, {**row, "id": document_id}).rowcount:
        raise Refused("docs.changed_meanwhile")
    _write_image(document_id, sheets, connection)


def _write_image(document_id: int, sheets: Sheets, connection: Connection) -> None:
    if sheets.image:
        connection.execute("REPLACE INTO document_sheets VALUES (?, ?)", (document_id, sheets.image))


def _publish(
    destination: Destination, document_id: int, name: str, sheets: Sheets, connection: Connection
) -> int:
    sql = "SELECT max(id) FROM collections WHERE (server_id, name) = (?, ?)"
    ((collection_id,),) = connection.execute(sql, (destination.server_id, destination.name)).fetchall()
    if collection_id != destination.collection_id:
        raise Refused("docs.changed_meanwhile")
    collection_id = collection_id or _create(destination, connection)
    connection.execute(  # the same file is no newer for being read again
        """UPDATE documents SET added_at = old.added_at FROM documents old
           WHERE documents.id = ? AND (old.collection_id, old.name, old.digest) = (?, ?, documents.digest)""",
        (document_id, collection_id, name),
    )
    _write_image(document_id, sheets, connection)
    connection.execute(f"{_SUPERSEDE} WHERE (collection_id, name) = (?, ?)", (collection_id, name))
    sql = "UPDATE documents SET state = 'live', collection_id = ? WHERE id = ? AND state = 'staged'"
    if not connection.execute(sql, (collection_id, document_id)).rowcount:
        raise Refused("docs.changed_meanwhile")
    return int(collection_id)


def _create(destination: Destination, connection: Connection) -> int:
    server_id, name, _, readers = destination
    delete_rules_about(server_id, _subject(name), connection)  # of an earlier one of its name
    if readers is not None:
        write_rule(server_id, Rule(_subject(name), server_id, "role", readers, True), connection)
    sql = "INSERT INTO collections (server_id, name) VALUES (?, ?)"
    collection_id = connection.execute(sql, (server_id, name)).lastrowid or 0
    connection.execute("UPDATE collections SET instance = id WHERE id = ?", (collection_id,))
    return collection_id


def _adopt(server_id: int, connection: Connection) -> None:
    """Moves the terminal's collections to a server, except those whose name is taken there."""
    values = {"server": server_id, "local": LOCAL_WORKSPACE}
    sql = "UPDATE OR IGNORE collections SET server_id = :server WHERE server_id = :local RETURNING id, name"
    for collection_id, name in connection.execute(sql, values).fetchall():
        connection.execute(
            "UPDATE documents SET server_id = ? WHERE collection_id = ? OR (server_id, staged_for) = (?, ?)",
            (server_id, collection_id, LOCAL_WORKSPACE, name),
        )
        delete_rules_about(server_id, _subject(name), connection)  # of an earlier one of its name
        move_rules_about(LOCAL_WORKSPACE, server_id, _subject(name), connection)
