"""Collections and their documents. A document appears and disappears in one step, however long it is."""

import asyncio
import json
from collections.abc import Mapping, Sequence
from functools import partial

from bot.access.labels import Label
from bot.access.rules import Resource
from bot.access.viewer import Viewer
from bot.features.documents import passages, writes
from bot.features.documents.saved import editors
from bot.features.documents.terms import Collection, Destination, Document, Original, digest_of
from bot.features.documents.writes import subject_of
from bot.locales import Refused, literal
from bot.store.records import NOT_PERSONAL, Erasure, Kept, Records, Table
from bot.store.rules import read_rules
from bot.store.servers import LOCAL_WORKSPACE
from bot.store.sheets.jobs import Sheets, sheets_of
from bot.store.sheets.outline import TableOutline
from bot.store.staged import StagedRows
from bot.store.store import Store
from bot.text.reader import READER_VERSION, FileReader, Reading

MAX_AUDITED_NAMES_CHARACTERS = 300
NO_ORIGINAL = Original()

_DOCUMENTS = f"SELECT {', '.join(Document._fields)} FROM documents"


class Library(Records):
    """Stores the collections and their documents. The collections stay in memory, for every question."""

    def __init__(self, store: Store) -> None:
        super().__init__(store.db)
        self._servers, self._audit = store.servers, store.audit
        self._collections: dict[int, dict[str, Collection]] = {}  # by server and name
        self._resources: dict[int, dict[str, Resource]] = {}  # the same, by the names that rules use
        self._documents = StagedRows(store.db, "documents", self._erase_without_trace, store.db.scrub)
        self.grew = asyncio.Event()  # there may be passages to embed

    def tables(self) -> list[Table]:
        follows = Kept("its rows go with their collection")
        others = ("passages", "passage_index", "passage_vectors", "document_sheets")
        return [
            Table("collections", NOT_PERSONAL, self._erase_server),
            Table("collection_sources", NOT_PERSONAL, follows),
            Table(
                "documents",
                partial(editors.erase, self._db),
                follows,
                export=partial(editors.export, self._db),
            ),
            *(Table(name, NOT_PERSONAL, follows) for name in others),
        ]

    async def load(self) -> None:
        rows = await self._db.run(
            """SELECT c.id, c.server_id, c.name, c.instance, count(d.id), coalesce(max(d.id), 0),
                   coalesce(sum(d.passages), 0), count(s.document_id), c.editor_role_id,
                   coalesce((SELECT address FROM collection_sources WHERE collection_id = c.id), '')
               FROM collections c LEFT JOIN documents d ON d.collection_id = c.id
               LEFT JOIN document_sheets s ON s.document_id = d.id GROUP BY c.id ORDER BY c.name"""
        )
        before, self._collections, self._resources = self._collections, {}, {}
        for one in map(Collection._make, rows):
            self._collections.setdefault(one.server_id, {})[one.name] = one
            self._resources.setdefault(one.server_id, {})[one.resource.name] = one.resource
        if self._collections != before:
            self.grew.set()

    async def rules_as_commands(self) -> list[tuple[int, str]]:
        return [
            (one.server_id, f"/docs editors collection:{one.name} role:<@&{one.editor_role_id}>")
            for server in self._collections.values()
            for one in server.values()
            if one.editor_role_id
        ]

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
        rows = await self._db.run(f"{_DOCUMENTS} WHERE collection_id = ? ORDER BY name", (collection_id,))
        return {document.name: document for document in map(Document._make, rows)}

    async def sheets(self, document_id: int, with_image: bool = False) -> Sheets:
        """Returns a document's tables, for someone who is known to be its reader."""
        sql = f"""SELECT tables, {"image" if with_image else "NULL"} FROM documents
                  LEFT JOIN document_sheets ON document_id = id WHERE id = ? AND state = 'live'"""
        for tables, image in await self._db.scan(sql, (document_id,)):
            return Sheets(list(map(TableOutline._make, json.loads(tables))), image or b"")
        return Sheets([])

    async def readers(self, server_id: int, name: str) -> set[int]:
        """Returns the roles and members that a rule allows, also on a server that is not in memory."""
        rules = [rule for rule in await read_rules(self._db, server_id) if rule.subject == subject_of(name)]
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

        One whose passages are the same stays, with its date, vectors and citations. Raises Unreadable,
        or Refused for a name that the collection's source owns.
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
        of_that_name = f"{_DOCUMENTS} WHERE (collection_id, name) = (?, ?)"
        for held in map(Document._make, await self._db.run(of_that_name, (destination.collection_id, name))):
            if await passages.are_stored(self._db, held, reading.passages):
                row["source_date"] = held.source_date or original.source_date
                await self._db.transaction(partial(writes.update, held.id, row, sheets))
                return destination
        place = {"server_id": destination.server_id, "staged_for": destination.name, "name": name}
        document_id = await self._documents.begin(row | place | {"passages": len(reading.passages)})
        try:
            await passages.write(self._db, document_id, name, reading.passages)
            collection_id = await self._db.transaction(
                partial(writes.publish, destination, document_id, name, sheets)
            )
        except BaseException:
            await self._documents.discard(document_id)
            raise
        return destination._replace(collection_id=collection_id)

    async def add_files(
        self, destination: Destination, files: Mapping[str, bytes], user_id: int
    ) -> dict[str, Reading]:
        """Adds or replaces documents by name, and audits that. If one is unreadable, none is added."""
        async with FileReader() as reader:
            readings = {name: await reader.read(name, data) for name, data in files.items()}
        try:
            for name, reading in readings.items():
                digest = await asyncio.to_thread(digest_of, files[name])
                destination = await self.add(destination, name, digest, reading)
        finally:
            await self.settle()
        added_to = self.collections(destination.server_id)[destination.name]
        await self.audit(added_to, user_id, "add", list(readings), destination.readers)
        return readings

    async def move(self, document: Document, original: Original) -> None:
        """Notes what the source now says of a document that has not changed."""
        await self._db.transaction(partial(writes.update, document.id, original._asdict(), Sheets([])))

    async def drop_earlier_names(self, collection_id: int, entry_id: str, name: str) -> None:
        """Drops the copies that a source's entry has under other names. Follow it with `settle`."""
        sql = f"{writes.SUPERSEDE} WHERE (collection_id, entry_id) = (?, ?) AND name != ?"
        await self._db.run(sql, (collection_id, entry_id, name))

    async def set_editors(self, collection_id: int, role_id: int) -> None:
        """Names the role that may change a collection, or none with 0."""
        await self._db.run("UPDATE collections SET editor_role_id = ? WHERE id = ?", (role_id, collection_id))
        await self.load()

    async def remove(
        self, collection: Collection, documents: Sequence[Document], user_id: int, whole: bool = False
    ) -> int:
        """Erases documents, audits that, and counts those that were still there.

        The collection and its rules go with the last one. With a source or editors, that takes `whole`.
        """
        count = await self._db.transaction(partial(writes.remove, collection, documents, whole))
        if whole and not count:
            await self._db.scrub()  # of its source's address, as no erased document will see to that
        if count or not documents:
            await self.audit(collection, user_id, "remove", [one.name for one in documents])
        await self.settle()
        return count

    async def audit(
        self, collection: Collection, user_id: int, verb: str, names: list[str], readers: int | None = None
    ) -> None:
        """Writes a row that only the collection's readers see. `readers` are given for a new one."""
        server_id, lock = collection.server_id, collection.lock
        opened_to = {None: "", server_id: " → @everyone"}.get(readers, f" → <@&{readers}>")
        listed = literal(", ".join(names), MAX_AUDITED_NAMES_CHARACTERS)
        detail = f"/docs {verb} ({len(names)}) {listed}{opened_to}"
        await self._audit.record_change(server_id, user_id, detail, lock.subject, Label.of(lock))

    async def erase_unfinished(self, server_id: int, name: str) -> bool:
        """Erases what a killed sync wrote before its collection came to be. Says if there was any."""
        if name in self.collections(server_id):
            return False
        sql = f"{writes.RETIRE_UNFINISHED} RETURNING 1"
        rows = await self._db.run(sql, {"server": server_id, "name": name})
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
            await self._db.transaction(partial(writes.adopt, server_id))
        if self.collections(LOCAL_WORKSPACE) or self.collections(server_id):
            await self._servers.load()  # the terminal may have set rules before the server was known
            await self.load()

    async def _erase_server(self, erasure: Erasure) -> int:
        count = await self._db.transaction(partial(writes.remove_server, erasure.server_id))
        if count or self.collections(erasure.server_id):
            await self.settle()
        return count
