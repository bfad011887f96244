import asyncio
import json

import pytest

from tests.features.documents.helpers import HANDBOOK, TRACE, add, answer, found
from tests.office import DESKHAND, ROOT
from tests.rig.world import PATIENCE_S
from tests.text.samples import pdf


async def test_a_new_collection_is_locked_until_the_offer_is_taken(office):
    reply = await add(office, "handbook.md", HANDBOOK, "Staff Rules")
    assert "`staff-rules`" in reply.text and "locked" in reply.text
    assert await found(office, office.bob, "leave") == []
    assert "everyone" in (await office.push(office.owner, reply, "Open to everyone")).text
    assert "25 days" in (await answer(office, office.bob, "leave", "25 days [1]")).text


async def test_other_readers_than_the_collections_store_nothing(library):
    for collection, readers in [("handbook", library.hr), ("zebraroom", library.server.everyone)]:
        assert (
            "Nothing was stored"
            in (await add(library, "new.txt", b"Quokka.", collection, readers=readers)).text
        )
    assert await found(library, library.ada, "quokka") == []
    reply = await add(library, "new.txt", b"Quokka.", "zebraroom", readers=library.hr)
    assert f"<@&{library.hr.id}>" in reply.text
    assert await found(library, library.ada, "quokka") == ["Quokka."]


async def test_the_docs_role_changes_only_what_it_may_read(library):
    bob = library.bob
    await add(library, "a.txt", b"Quokka one.", "handbook", bob)
    await library.set_roles(bob, role := await library.create_role("Writers"))
    await library.admin("settings", docs_role=role)
    closed, missing = [
        (await add(library, "b.txt", b"Quokka two.", name, bob)).text for name in ("zebraroom", "new")
    ]
    assert closed == missing
    await add(library, "c.txt", b"Quokka three.", "handbook", bob, readers=library.server.everyone)
    await add(library, "d.txt", b"Quokka four.", "handbook", bob)
    assert await found(library, library.ada, "quokka") == ["Quokka four."]
    assert (await library.command(bob, "docs remove", name="*", collection="zebraroom")).text == missing
    assert await library.autocomplete(bob, "docs remove", "name", "") == ["d.txt", "handbook.md"]


async def test_a_refused_file_leaves_the_old_version_and_a_good_one_erases_it(library):
    reply = await answer(library, library.ada, "laptop", "Three years [1].")
    assert "encrypted" in (await add(library, "zebrafile.pdf", pdf("x", encrypted=True), "zebraroom")).text
    assert await found(library, library.ada, "salary") and TRACE in library.database_bytes
    library.sql("DELETE FROM private_turns")
    assert (
        "Scanned or blank, and not read: page 2"
        in (await add(library, "zebrafile.pdf", pdf("New salary.", []), "zebraroom")).text
    )
    assert not library.sql("SELECT 1 FROM passages WHERE text LIKE '%woodchuck%'")
    assert await found(library, library.ada, "salary") == ["New salary."]
    await add(library, "handbook.md", b"A laptop lasts four years.", "handbook")
    assert "replaced or removed" in (await library.push(library.ada, reply, "Sources")).text


async def test_the_last_document_takes_the_collection_and_its_rules_along(library):
    asked = await library.admin("docs remove", name="zebrafile.pdf", collection="zebraroom")
    assert "its rules go too" in asked.text and TRACE in library.database_bytes
    await library.push(library.owner, asked, "Confirm")
    assert TRACE not in library.database_bytes
    assert not library.sql("SELECT 1 FROM rules WHERE tool = 'docs:zebraroom'")
    await add(library, "again.txt", b"Quokka.", "zebraroom")
    assert await found(library, library.ada, "quokka") == []


@pytest.mark.parametrize("name", ["plans", "计划"])
async def test_a_new_collection_does_not_open_the_audit_of_an_old_namesake(office, name):
    await add(office, "zebrafile.md", b"Layoffs.", name, readers=office.hr)
    assert await found(office, office.ada, "layoffs")
    await office.push(office.owner, await office.admin("docs remove", name="*", collection=name), "Confirm")
    await add(office, "party.md", b"A party.", name, readers=office.server.everyone)
    await office.command(office.alice, "audit")
    assert "party.md" in office.ever_shown_to(office.alice)
    assert "zebrafile" not in office.ever_shown_to(office.alice)


async def test_documents_go_when_the_bot_is_removed(library):
    await library.remove_bot(library.server)
    await library.settle()
    assert TRACE not in library.database_bytes and not library.sql("SELECT 1 FROM documents")


async def test_a_folder_synced_before_any_server_goes_to_the_first(empty_office):
    status, out, _ = await empty_office.run(
        "docs", "sync", ROOT / "examples/handbook", "--collection", "handbook", "--everyone"
    )
    assert status == 0 and "2 added" in out and "everyone may read" in out
    office = await empty_office.open()
    assert (
        "差旅与报销.md · 第三条 报销" in (await answer(office, office.bob, "发票交给谁", "财务部 [1]")).text
    )


async def test_sync_makes_the_collection_match_the_folder(office):
    folder = office.home / "docs"
    (folder / "sub").mkdir(parents=True)
    files = {
        "a.txt": "Quokka a.",
        "sub/a.txt": "Quokka b.",
        "sub/c.md": "Quokka c.",
        "d.md": "Quokka d.",
        ".env": "Quokka",
    }
    for name, text in files.items():
        (folder / name).write_text(text)

    async def sync(*more):
        return await office.run("docs", "sync", folder, "--collection", "team", *more)

    assert (await sync("--everyone"))[0] == 0
    (folder / "a.txt").write_text("Quokka new.")
    (folder / "sub/c.md").write_text("")
    (folder / "d.md").unlink()
    (office.home / "secret.txt").write_text("Quokka secret.")
    (folder / "link.txt").symlink_to(office.home / "secret.txt")
    status, out, err = await sync()
    assert status == 1 and "1 replaced, 2 refused, 1 unchanged, 1 kept" in out and "--yes" in err
    assert "refused   c.md: it is empty" in out
    assert sorted(await found(office, office.bob, "quokka")) == [
        "Quokka b.",
        "Quokka c.",
        "Quokka d.",
        "Quokka new.",
    ]
    office.sql("UPDATE documents SET reader_version = '' WHERE name = 'a.txt'")
    _, out, _ = await sync("--yes")
    assert "removed d.md" in out and "1 reread" in out

    folder.rename(office.home / "unmounted")
    assert (await sync("--yes"))[0] == 1
    folder.mkdir()
    assert (await sync("--yes"))[0] == 1
    assert len(await found(office, office.bob, "quokka")) == 3
    assert "sub/a.txt" in (await office.run("docs", "list"))[1]
    assert (await office.run("docs", "remove", "--collection", "team", typed="y\n"))[0] == 0
    assert await found(office, office.bob, "quokka") == []


async def test_a_kill_in_mid_import_leaves_the_old_version_and_no_litter(library):
    (library.home / "docs").mkdir()
    library.sql("UPDATE documents SET origin = 'source'")  # as an earlier version's sync left it
    (library.home / "docs/handbook.md").write_text("".join(f"# Leave {n}\nQuokka.\n" for n in range(40_000)))
    command = (*DESKHAND, "docs", "sync", "docs", "--collection", "handbook")
    process = await asyncio.create_subprocess_exec(*command, cwd=library.home, env=library.settings)
    async with asyncio.timeout(PATIENCE_S):
        while not library.sql("SELECT 1 FROM passages WHERE text = 'Quokka.' LIMIT 1"):
            await asyncio.sleep(0.002)
    process.kill()
    await process.wait()
    assert await found(library, library.bob, "leave") == ["You get 25 days of leave."]
    library.sql("UPDATE documents SET added_at = 0")
    await library.tidy()
    assert not library.sql("SELECT 1 FROM passage_index WHERE passage_index MATCH 'quokka'")


@pytest.mark.parametrize(("pages", "note"), [(2, None), (90, "only the passages nearest")])
async def test_an_attached_pdf_is_read_whole_or_else_near_the_question(office, pages, note):
    filler = [
        [f"Line {line} of part {page} says nothing that matters to anyone." for line in range(40)]
        for page in range(pages)
    ]
    reply = await office.ask(
        office.bob, "where is the quokka?", files={"a.pdf": pdf(*filler, "The quokka is in Perth.")}
    )
    prompt = json.dumps(office.prompt.body)
    assert "The quokka is in Perth." in prompt and f"Page {pages + 1}" in prompt
    assert note in reply.text and len(prompt) < 30_000 if note else "⚠️" not in reply.text
