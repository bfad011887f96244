"""One run of a sync, for every kind of source. It decides what is new, changed and gone."""

import asyncio
import json
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from bot.clock import DAY_S, now
from bot.features.documents.passages import are_stored
from bot.features.documents.store import Library
from bot.features.documents.syncing.names import by_name
from bot.features.documents.syncing.store import Failure, Followed, SourceStore
from bot.features.documents.terms import (
    Collection,
    Destination,
    Document,
    Original,
    as_document_name,
    digest_of,
)
from bot.locales import Refused, literal
from bot.sources.base import DocumentSource, Entry, EntryDenied, EntryGone, NothingListed
from bot.store.store import Store
from bot.text.limits import Unreadable
from bot.text.reader import READER_VERSION, FileReader

GIVE_UP_AFTER_S = 7 * DAY_S  # of a page that is refused
FEW_DOCUMENTS = 10  # the bot removes that many without asking, or a third
SETTLE_EVERY = 200  # documents; what a long run has stored can then be embedded, and what it replaced erased
_MAY_PASS = ("unreadable.too_slow", "unreadable.too_complex")  # on a machine that is less busy

Outcome = Literal["added", "replaced", "reread", "unchanged", "refused", "removed", "kept"]


class Progress:
    """Hears how a sync goes. This one tells nobody."""

    def listed(self, count: int) -> None:
        pass

    def handled(self, place: str, name: str, outcome: Outcome, remarks: list[str]) -> None:
        pass


@dataclass
class Sync:
    """Makes one run. Under the collection's lock, call `read`, decide about `gone`, then call `finish`."""

    store: Store
    library: Library
    where: Destination
    followed: Followed
    user_id: int
    is_new: bool = False  # the collection does not follow this source yet
    progress: Progress = field(default_factory=Progress)

    def __post_init__(self) -> None:
        self.counts: Counter[Outcome] = Counter()
        self.gone: list[Document] = []  # what the source no longer has
        self.failure = Failure()
        self._sources = SourceStore(self.store.db)
        self._is_stored = not self.is_new  # a new source is stored only once it has given a document
        self._held: dict[str, Document] = {}
        self._own: dict[int, Document] = {}  # by id: those that the source brought
        self._names: dict[str, list[str]] = {}  # theirs, by entry
        self._changed: list[str] = []
        self._digests: set[str] = set()  # of what this run has fetched
        self._given_up: set[str] = set()  # entries
        self._notes: dict[str, Any] = {"listing": {}, "denied_since": {}, "unreadable": {}}

    @property
    def collection_id(self) -> int:
        """Returns the id, or 0 until a new collection has its first document."""
        return self.where.collection_id or 0

    @property
    def collection(self) -> Collection | None:
        found = self.library.collections(self.where.server_id).get(self.where.name)
        return found if found and found.id == self.where.collection_id else None

    @property
    def read_nothing(self) -> bool:
        return self.counts["refused"] == self.counts.total()

    @property
    def needs_confirm(self) -> bool:
        """Says whether so much is gone that the source may be at fault. A file that moved is not lost."""
        lost, held = sum(one.digest not in self._digests for one in self.gone), len(self._own)
        return bool(lost) and (self.read_nothing or lost == held or lost > max(FEW_DOCUMENTS, held / 3))

    async def read(self, source: DocumentSource) -> None:
        """Stores what is new or changed, and removes nothing. Raises Refused if it cannot go through."""
        await self._load()
        try:
            await self._check_still_followed()
            async with source, FileReader() as reader:
                entries = []
                async for entry in source.entries(self._notes["listing"]):
                    entries.append(entry)
                    self.progress.listed(len(entries))
                await self._take_all(await asyncio.to_thread(by_name, entries), source, reader)
        except Refused as refusal:
            if isinstance(refusal, NothingListed):
                self.gone = list(self._own.values())
            await self.fail(refusal)
            raise
        finally:
            await self._settle()
            await self._save_notes()

    async def fail(self, refusal: Refused) -> None:
        self.failure = Failure.of(refusal, "sync_alert.failed")
        await self._save(failed_at=now(), failure=self.failure)

    async def finish(self, remove: bool) -> None:
        """Removes what is gone, or notes that it waits, and stores how the run went."""
        if self.gone and not remove:
            self.counts["kept"] = len(self.gone)
            waits = Refused("sync.removal_waits", count=len(self.gone))
            await self._save(failed_at=now(), failure=Failure.of(waits, "sync_alert.removal_waits"))
            return
        if self.gone and (collection := self.collection):
            await self._check_still_followed()
            del self.counts["kept"]
            self.counts["removed"] = await self.library.remove(collection, self.gone, self.user_id)
        if self.failure.pages:
            failure = replace(self.failure, given_up=sum(one.entry_id in self._given_up for one in self.gone))
            succeeded_at = self.followed.succeeded_at if self.read_nothing else now()
            await self._save(succeeded_at=succeeded_at, failed_at=now(), failure=failure)
        else:
            await self._save(succeeded_at=now(), failure=replace(self.followed.failure, alert=""))

    async def _load(self) -> None:
        self._notes |= await self._sources.notes(self.collection_id, self.followed.address)
        self._held = await self.library.documents(self.collection_id)
        is_folder = self.followed.is_folder  # which also gets the documents from before there were sources
        for one in self._held.values():
            if one.origin == "source" and (one.entry_id or is_folder):
                self._own[one.id] = one
                self._names.setdefault(one.entry_id, []).append(one.name)

    async def _take_all(self, entries: dict[str, Entry], source: DocumentSource, reader: FileReader) -> None:
        present: dict[str, str] = {}  # the names, by entry
        for number, (name, entry) in enumerate(entries.items(), 1):
            try:
                outcome, remarks = await self._take(name, entry, source, reader)
                self._notes["denied_since"].pop(entry.id, None)
                if earlier := set(self._names.get(entry.id, ())) - {name}:
                    for earlier_name in earlier:
                        del self._held[earlier_name]
                    await self.library.drop_earlier_names(self.collection_id, entry.id, name)
            except EntryGone:
                continue
            except Unreadable as refusal:
                outcome, remarks = "refused", self._note_refusal(name, entry, refusal)
            present[entry.id] = name
            self.counts[outcome] += 1
            self.progress.handled(f"{number}/{len(entries)}", name, outcome, remarks)
            if outcome not in ("unchanged", "refused"):
                self._changed.append(name)
                if len(self._changed) % SETTLE_EVERY == 0:
                    await self._check_still_followed()
                    await self._save_notes()
                    await self.library.settle()
        for kind in ("denied_since", "unreadable"):
            self._notes[kind] = {key: note for key, note in self._notes[kind].items() if key in present}
        staying = {entry_id: name for entry_id, name in present.items() if entry_id not in self._given_up}
        names = set(staying.values())
        self.gone = [
            one for one in self._own.values() if one.entry_id not in staying and one.name not in names
        ]

    async def _take(
        self, name: str, entry: Entry, source: DocumentSource, reader: FileReader
    ) -> tuple[Outcome, list[str]]:
        """Brings one entry up to date. Raises Unreadable."""
        held = self._held.get(name)
        if held and held.id not in self._own:
            raise Unreadable("sync.name_taken")
        folder = "/".join(map(as_document_name, entry.path.split("/")[:-1]))
        original = Original(folder, entry.date, entry.link, "source", 0, entry.id, entry.version)
        is_same_entry = (
            held and entry.version and (held.entry_id, held.entry_version) == (entry.id, entry.version)
        )
        if held and is_same_entry and held.is_current(held.digest) and not self.is_new:
            await self._keep(held, original)
            return "unchanged", []
        read_as = [entry.version, READER_VERSION]
        if (known := self._notes["unreadable"].get(entry.id)) and known["read_as"] == read_as:
            raise Unreadable(known["key"], **known["values"])
        data = await source.fetch(entry)
        self._digests.add(digest := await asyncio.to_thread(digest_of, data))
        if held and held.is_current(digest):
            await self._keep(held, original)
            return "unchanged", []
        try:
            reading = await reader.read(
                entry.path, data, entry.content_type, from_site=bool(entry.content_type)
            )
        except Unreadable as refusal:
            if entry.version and refusal.key not in _MAY_PASS:
                self._notes["unreadable"][entry.id] = {"read_as": read_as, **vars(refusal)}
            raise
        outcome: Outcome = "added"
        if held and held.digest == digest:
            outcome = "reread"
        elif held:  # a site's menu changes the bytes of every page
            is_same_text = await are_stored(self.store.db, held, reading.passages)
            outcome = "unchanged" if is_same_text else "replaced"
        self.where = await self.library.add(self.where, name, digest, reading, original)
        await self._follow()
        return outcome, reading.remarks("en")

    async def _keep(self, held: Document, original: Original) -> None:
        await self._follow()
        original = original._replace(source_date=held.source_date or original.source_date)  # it is no newer
        if any(getattr(held, column) != value for column, value in original._asdict().items()):
            await self.library.move(held, original)

    async def _follow(self) -> None:
        if not self._is_stored and self.where.collection_id:
            await self._sources.follow(self.where.collection_id, self.followed)
            self._is_stored = True
            await self._save_notes()
            await self.library.settle()

    def _note_refusal(self, name: str, entry: Entry, refusal: Unreadable) -> list[str]:
        """Counts an entry as failed, and returns the remarks on it."""
        has_old_copy = entry.id in self._names or (name in self._held and self._held[name].id in self._own)
        if has_old_copy and isinstance(refusal, EntryDenied):
            denied_since = self._notes["denied_since"].setdefault(entry.id, now())
            if now() - denied_since >= GIVE_UP_AFTER_S:
                self._given_up.add(entry.id)
                has_old_copy = False
        pages = self.failure.pages + 1
        if pages == 1 or (has_old_copy and not self.failure.alert):
            alert = "sync_alert.stale" if has_old_copy else ""
            self.failure = Failure.of(refusal, alert, first_page=name)
        self.failure = replace(self.failure, pages=pages)
        cause = refusal.sentence("en")
        return [cause, "The old version stays."] if has_old_copy else [cause]

    async def _settle(self) -> None:
        """Takes in what was stored, and writes it in the audit."""
        await self.library.settle()
        if self.collection and (self._changed or (self.is_new and self._is_stored)):
            verb = f"sync {literal(self.followed.address, 200)}" if self.is_new else "sync"
            await self.library.audit(self.collection, self.user_id, verb, self._changed, self.where.readers)

    async def _check_still_followed(self) -> None:
        if self._is_stored:
            await self._sources.check_follows(self.collection_id, self.followed.address)

    async def _save_notes(self) -> None:
        await self._save(notes=await asyncio.to_thread(json.dumps, self._notes))

    async def _save(self, **columns: object) -> None:
        await self._sources.update(self.collection_id, self.followed.address, **columns)
