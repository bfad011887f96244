import pytest

from bot.access.rules import Person, Place
from bot.text.limits import Unreadable


async def test_other_code_adds_finds_and_removes_under_the_collections_rules(office):
    core, server_id, editor = office.app.core, int(office.server.id), int(office.owner.id)

    async def search(*role_ids):
        server = core.store.servers.known[server_id]
        viewer = core.toolbox.viewer(server, Person(7, frozenset(role_ids)), Place(server_id))
        passages = [await one.open_for(viewer) for one in await core.library.search(viewer, "parking", 3)]
        return [(passage.collection, passage.document, passage.text) for passage in passages]

    files, hr = {"parking.md": b"Parking is free."}, int(office.hr.id)
    with pytest.raises(Unreadable):
        await core.library.add(server_id, "Answers", files | {"empty.md": b""}, editor, hr)
    assert not office.sql("SELECT 1 FROM documents")

    await core.library.add(server_id, "Answers", files, editor, hr)
    await core.library.add(server_id, "answers", {"parking.md": b"Parking costs qxfive."}, editor)
    assert await search(hr) == [("answers", "parking.md", "Parking costs qxfive.")]
    assert await search() == []

    assert await core.library.remove(server_id, "answers", "parking.md", editor)
    assert not await core.library.remove(server_id, "answers", "parking.md", editor)
    assert await search(hr) == [] and b"qxfive" not in office.database_bytes
    assert not office.sql("SELECT 1 FROM rules WHERE tool = 'docs:answers'")
    assert office.sql("SELECT count(*) FROM audit WHERE tool = 'docs:answers'") == [(3,)]
