"""What replacing and removing a document cost, and what they leave in the file."""

import asyncio

import pytest

from bot.features.documents import store
from bot.locales import Refused
from bot.store import scrubbing
from bot.store.database import Database
from bot.text.passages import Passage
from bot.text.reader import Reading

TRACE = b"woodchuck"  # also in the index, which leaves out how a word begins


def reading_of(text):
    passages = [Passage(None, "", text)]
    return Reading(title="", beginning="", characters=len(text), passages=passages, pages=0, scans=[])


class Shelf:
    def __init__(self, office):
        self.library, self.server_id = office.app.features["documents"].documents, int(office.server.id)

    async def add(self, collection, name, text):
        where = await self.library.destination(self.server_id, collection, None)
        await self.library.add(where, name, text, reading_of(text))
        await self.library.settle()

    async def add_until_killed(self, collection, name, text):
        def killed(*_):
            raise asyncio.CancelledError

        with pytest.MonkeyPatch.context() as patch, pytest.raises(asyncio.CancelledError):
            patch.setattr(store, "partial", killed)
            patch.setattr(store.StagedRows, "discard", killed)
            await self.add(collection, name, text)

    async def remove(self, collection, *names):
        found = self.library.collections(self.server_id)[collection]
        held = await self.library.documents(found.id)
        await self.library.remove(found, [held[name] for name in names], user_id=1)


async def test_replacing_neither_merges_nor_rewrites_and_its_traces_go_within_a_day(office, monkeypatch):
    monkeypatch.setattr(scrubbing, "QUIET_S", 0)
    shelf = Shelf(office)
    await office.tidy()
    await shelf.add("notes", "a.md", "Signed by Qxwoodchuck.")
    with monkeypatch.context() as patch:
        patch.delattr(Database, "merge_index")
        patch.delattr(scrubbing.Scrubber, "request")
        await shelf.add("notes", "a.md", "Signed by nobody.")
    assert office.sql("SELECT text FROM passages") == [("Signed by nobody.",)]
    assert office.sql("SELECT count(*) FROM documents") == [(1,)] and TRACE in office.database_bytes

    office.sql("UPDATE install_notes SET value = value - 1 WHERE name = 'scrub_day'")
    await office.tidy()
    await office.until(lambda: TRACE not in office.database_bytes, "the traces to go")


async def test_what_a_killed_sync_wrote_goes_with_its_document_or_collection(office):
    shelf = Shelf(office)
    for name in ("a.md", "b.md"):
        await shelf.add("notes", name, "Nothing yet.")
    await shelf.add_until_killed("notes", "a.md", "Signed by Qxwoodchuck.")
    await shelf.add_until_killed("notes", "new.md", "Signed by Qxgroundhog.")
    await shelf.add_until_killed("other", "a.md", "Signed by Qxmarmot.")
    assert TRACE in office.database_bytes

    await shelf.remove("notes", "a.md")
    assert TRACE not in office.database_bytes and b"groundhog" in office.database_bytes
    await shelf.remove("notes", "b.md")
    assert b"groundhog" not in office.database_bytes and b"marmot" in office.database_bytes

    await office.close()
    status, _, _ = await office.run("docs", "remove", "--collection", "other", "--yes")
    assert status == 0 and b"marmot" not in office.database_bytes


async def test_a_slow_upload_does_not_land_in_a_new_collection_of_the_same_name(office):
    shelf = Shelf(office)
    await shelf.add("notes", "a.md", "For HR.")
    meant_for = await shelf.library.destination(shelf.server_id, "notes", None)
    await shelf.remove("notes", "a.md")
    await shelf.add("notes", "b.md", "For everyone.")
    with pytest.raises(Refused, match="changed_meanwhile"):
        await shelf.library.add(meant_for, "pay.md", "", reading_of("Also for HR."))
    assert office.sql("SELECT name FROM documents WHERE state = 'live'") == [("b.md",)]
