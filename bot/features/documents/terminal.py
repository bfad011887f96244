"""`deskhand docs sync`, `list` and `remove`."""

import asyncio
import time
from argparse import Namespace
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from bot.access.rules import OPERATOR
from bot.config.settings import Settings
from bot.errors import FAILED
from bot.features.documents.indexing import Indexer
from bot.features.documents.store import Library
from bot.features.documents.syncing.describing import summary
from bot.features.documents.syncing.store import SourceStore
from bot.features.documents.syncing.terminal import PROGRESS_EVERY_S, agreed_to_erase, run_sync, source_lines
from bot.features.documents.terms import (
    Collection,
    as_collection_name,
    as_document_name,
    checked_collection_name,
)
from bot.llm.embeddings import EmbeddingFailed, chosen_embedder
from bot.locales import Refused, say
from bot.store.files import bot_is_running
from bot.store.store import Store, open_store
from bot.terminal.front import tell, warn
from bot.terminal.session import Stop, chosen_server, load_settings


async def main(options: Namespace) -> int:
    settings = load_settings()
    async with open_store(settings) as store:
        await store.include(library := Library(store))
        docs = DocsInTerminal(settings, store, library, chosen_server(settings, store, options).id)
        try:
            return await {"sync": docs.sync, "list": docs.show, "remove": docs.remove}[options.verb](options)
        except Refused as refusal:
            raise Stop(refusal.sentence("en")) from None


@dataclass
class DocsInTerminal:
    """Carries out the verbs of `deskhand docs`, each of which returns the exit status."""

    settings: Settings
    store: Store
    library: Library
    server_id: int

    async def sync(self, options: Namespace) -> int:
        name = checked_collection_name(options.collection)
        readers = self.server_id if options.everyone else None
        where = await self.library.destination(self.server_id, name, readers)
        counts = (await run_sync(self.settings, self.store, self.library, where, options)).counts
        embedded = await self._embed()
        tell(f"{summary(counts, 'en')}.")
        if name in self.library.collections(self.server_id):
            tell(await self._who_reads(name))
        return FAILED if counts["refused"] or counts["kept"] or not embedded else 0

    async def show(self, options: Namespace) -> int:
        collections = self.library.collections(self.server_id).values()
        sources = await SourceStore(self.store.db).all()
        for collection in [self._collection(options.collection)] if options.collection else collections:
            tell(await self._who_reads(collection.name))
            if followed := sources.get(collection.id):
                for line in source_lines(followed):
                    tell(f"  {line}")
            for document in (await self.library.documents(collection.id)).values():
                pages = f"{document.pages:,} pages, " if document.pages else ""
                added = datetime.fromtimestamp(document.added_at)
                tell(f"  {document.name} ({pages}{document.passages:,} passages, {added:%Y-%m-%d})")
        if not collections:
            warn("There are no documents yet. Add some with `deskhand docs sync`.")
        return 0

    async def remove(self, options: Namespace) -> int:
        if await self.library.erase_unfinished(self.server_id, as_collection_name(options.collection)):
            tell("Erased what an unfinished sync had written.")
            return 0
        collection = self._collection(options.collection)
        name = "*" if options.name is None else as_document_name(options.name)
        held = await self.library.documents(collection.id)
        whole = name == "*"
        going = [document for document in held.values() if whole or document.name == name]
        if not going and not whole:
            raise Stop(f"{collection.name} has no document named {name}. See `deskhand docs list`.")
        more = " The collection and its rules go too." if whole or collection.goes_with(len(going)) else ""
        if not await agreed_to_erase(len(going), collection.name, options.yes, more):
            return FAILED
        await self.library.remove(collection, going, OPERATOR.id, whole)
        for document in going:
            tell(f"removed {document.name}")
        if not whole and collection.source and going[0].origin == "source":
            warn(say("en", "sync.comes_back", source=collection.source))
        return 0

    async def _embed(self) -> bool:
        """Embeds the passages that have no vector, and returns whether all of them have one now."""
        if not (embedder := chosen_embedder(self.settings)):
            return True
        indexer, shown_at = Indexer(self.store.db, self.library, embedder), time.monotonic()

        def progress(done: int) -> None:
            nonlocal shown_at
            if done >= len(missing) or time.monotonic() - shown_at > PROGRESS_EVERY_S:
                shown_at = time.monotonic()
                warn(f"Embedded {done:,} of {len(missing):,} passages.")

        try:
            await indexer.check_size()
            if not (missing := await indexer.missing()):
                return True
            warn(f"Keyword search works now. Embedding {len(missing):,} passages, to search by meaning too.")
            if beside_bot := await asyncio.to_thread(bot_is_running, Path(self.store.db.file.path)):
                missing.reverse()  # the bot starts at the other end
            refused = await indexer.embed(missing, beside_bot, progress)
        except EmbeddingFailed as failure:
            warn(str(failure))
            warn("Keywords answer alone until the bot or another sync embeds the rest.")
            return False
        finally:
            await embedder.close()
        for place in refused:
            warn(f"The embedder refuses a passage, so only keywords find it: {place}")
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
