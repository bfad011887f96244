"""`deskhand docs sync`, `list` and `remove`."""

import asyncio
import sys
import time
from argparse import Namespace
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from bot.access.rules import OPERATOR
from bot.features.documents.auditing import record_change
from bot.features.documents.folder import content_of, files_in
from bot.features.documents.indexing import Indexer
from bot.features.documents.store import Library
from bot.features.documents.terms import (
    Collection,
    Destination,
    Document,
    Original,
    as_collection_name,
    as_document_name,
    checked_collection_name,
    digest_of,
)
from bot.llm.embeddings import Embedder, EmbeddingFailed, chosen_embedder
from bot.locales import Refused
from bot.store.files import bot_is_running
from bot.store.store import Store, open_store
from bot.terminal.front import printable
from bot.terminal.session import FAILED, Stop, agreed, chosen_server, load_settings
from bot.text.limits import Unreadable
from bot.text.reader import FileReader

PROGRESS_EVERY_S = 2


async def main(options: Namespace) -> int:
    settings = load_settings()
    async with open_store(settings) as store:
        await store.include(library := Library(store.db, store.servers))
        docs = DocsInTerminal(
            store, library, chosen_server(settings, store, options).id, chosen_embedder(settings)
        )
        try:
            return await {"sync": docs.sync, "list": docs.show, "remove": docs.remove}[options.verb](options)
        except Refused as refusal:
            raise Stop(refusal.sentence("en")) from None


@dataclass
class DocsInTerminal:
    """Carries out the verbs of `deskhand docs`, each of which returns the exit status."""

    store: Store
    library: Library
    server_id: int
    embedder: Embedder | None

    async def sync(self, options: Namespace) -> int:
        folder, name = Path(options.folder).expanduser(), checked_collection_name(options.collection)
        try:
            files = files_in(folder)
        except OSError as error:
            raise Stop(
                f"Cannot read the folder {error.filename}: {error.strerror}. Nothing was changed."
            ) from None
        if not files:
            raise Stop(
                f"{folder} is empty, so nothing was changed. `deskhand docs remove` erases a collection."
            )
        where = await self.library.destination(
            self.server_id, name, self.server_id if options.everyone else None
        )
        held = await self.library.documents(where.collection_id or 0)
        try:
            outcomes = await self._add_all(where, folder, files, held)
        finally:
            await self.library.settle()
        counts = Counter(outcomes.values())
        if changed := [
            file for file, outcome in outcomes.items() if outcome in ("added", "replaced", "reread")
        ]:
            await record_change(
                self.store.audit, self._collection(name), OPERATOR.id, "sync", changed, where.readers
            )
        if gone := [document for document in held.values() if document.name not in files]:
            _print("Not in the folder: " + ", ".join(document.name for document in gone))
            if counts["refused"] < len(files) and await self._erase(
                self._collection(name), gone, options.yes
            ):
                counts["removed"] = len(gone)
            else:
                counts["kept"] = len(gone)
        embedded = await self._embed()
        _print(", ".join(f"{count:,} {outcome}" for outcome, count in counts.items()) + ".")
        if name in self.library.collections(self.server_id):
            _print(await self._who_reads(name))
        return FAILED if counts["refused"] or counts["kept"] or not embedded else 0

    async def show(self, options: Namespace) -> int:
        collections = self.library.collections(self.server_id).values()
        for collection in [self._collection(options.collection)] if options.collection else collections:
            _print(await self._who_reads(collection.name))
            for document in (await self.library.documents(collection.id)).values():
                pages = f"{document.pages:,} pages, " if document.pages else ""
                added = datetime.fromtimestamp(document.added_at)
                _print(f"  {document.name} ({pages}{document.passages:,} passages, {added:%Y-%m-%d})")
        if not collections:
            print("There are no documents yet. Add some with `deskhand docs sync`.", file=sys.stderr)
        return 0

    async def remove(self, options: Namespace) -> int:
        if await self.library.erase_unfinished(self.server_id, as_collection_name(options.collection)):
            _print("Erased what an unfinished sync had written.")
            return 0
        collection = self._collection(options.collection)
        name = "*" if options.name is None else as_document_name(options.name)
        held = await self.library.documents(collection.id)
        if not (going := [document for document in held.values() if name in ("*", document.name)]):
            raise Stop(f"{collection.name} has no document named {name}. See `deskhand docs list`.")
        return 0 if await self._erase(collection, going, options.yes) else FAILED

    async def _add_all(
        self, where: Destination, folder: Path, files: dict[str, Path], held: dict[str, Document]
    ) -> dict[str, str]:
        """Adds the new and the changed files, and returns what became of each."""
        outcomes = {}
        async with FileReader() as reader:
            for number, (name, path) in enumerate(files.items(), 1):
                try:
                    data = await asyncio.to_thread(content_of, path, folder)
                    outcome, detail, digest = "unchanged", "", digest_of(data)
                    original = Original(
                        "/".join(map(as_document_name, path.parent.relative_to(folder).parts))
                    )
                    if name in held and held[name].folder != original.folder:
                        await self.library.move(held[name], original)
                    if name not in held or not held[name].is_current(digest):
                        reading = await reader.read(name, data)
                        where = await self.library.add(where, name, digest, reading, original)
                        outcome = "added"
                        if name in held:
                            outcome = "reread" if held[name].digest == digest else "replaced"
                        detail = f": {' '.join(remarks)}" if (remarks := reading.remarks("en")) else ""
                except (Unreadable, OSError) as error:
                    cause = error.sentence("en") if isinstance(error, Unreadable) else f"{error.strerror}."
                    outcome, detail = (
                        "refused",
                        f": {cause}{' The old version stays.' if name in held else ''}",
                    )
                outcomes[name] = outcome
                _print(f"[{number}/{len(files)}] {outcome:9} {name}{detail}")
        return outcomes

    async def _erase(self, collection: Collection, going: list[Document], yes: bool) -> bool:
        whole = " The collection and its rules go too." if len(going) == collection.documents else ""
        if not yes and not await agreed(
            f"Erase {len(going):,} document(s) of {collection.name} for good?{whole}"
        ):
            print("Nothing was removed. To remove without being asked, add --yes.", file=sys.stderr)
            return False
        await self.library.remove(collection, [document.id for document in going])
        await record_change(self.store.audit, collection, OPERATOR.id, "remove", (one.name for one in going))
        await self.library.settle()
        for document in going:
            _print(f"removed {document.name}")
        return True

    async def _embed(self) -> bool:
        """Embeds the passages that have no vector, and returns whether all of them have one now."""
        if not self.embedder:
            return True
        indexer, shown_at = Indexer(self.store.db, self.library, self.embedder), time.monotonic()

        def progress(done: int) -> None:
            nonlocal shown_at
            if done >= len(missing) or time.monotonic() - shown_at > PROGRESS_EVERY_S:
                shown_at = time.monotonic()
                _warn(f"Embedded {done:,} of {len(missing):,} passages.")

        try:
            await indexer.check_size()
            if not (missing := await indexer.missing()):
                return True
            _warn(f"Keyword search works now. Embedding {len(missing):,} passages, to search by meaning too.")
            if beside_bot := await asyncio.to_thread(bot_is_running, Path(self.store.db.file.path)):
                missing.reverse()  # the bot starts at the other end
            refused = await indexer.embed(missing, beside_bot, progress)
        except EmbeddingFailed as failure:
            _warn(str(failure))
            _warn("Keywords answer alone until the bot or another sync embeds the rest.")
            return False
        finally:
            await self.embedder.close()
        for place in refused:
            _warn(f"The embedder refuses a passage, so only keywords find it: {place}")
        return not refused

    def _collection(self, typed: str) -> Collection:
        if not (collection := self.library.collections(self.server_id).get(as_collection_name(typed))):
            raise Stop(f"There is no collection named {typed}. See `deskhand docs list`.")
        return collection

    async def _who_reads(self, name: str) -> str:
        readers = await self.library.readers(self.server_id, name)
        if self.server_id in readers:
            return f"{name}: everyone may read it."
        if readers:
            return f"{name}: only those whom /permissions allows docs:{name} may read it."
        return f"{name}: locked. Nobody on Discord may read it until /permissions allows docs:{name}."


def _print(line: str) -> None:
    print(printable(line), flush=True)


def _warn(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)
