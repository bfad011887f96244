import asyncio
import random
import shutil
import time
from itertools import pairwise

import pytest

from bot.clock import DAY_S
from bot.features.documents.syncing import schedule
from bot.features.documents.syncing.names import by_name
from bot.features.documents.syncing.store import Failure, Followed
from bot.features.status import alerts
from bot.sources.base import Entry
from bot.terminal.session import Stop
from bot.text.reader import FileReader
from tests.features.documents.following import sync_here
from tests.features.documents.helpers import add, answer, found
from tests.sources.standins import Notion, Repository, Site, page, write
from tests.standins import serve
from tools.builtin.web import fetch

NUMBERS = range(12)


def names(office):
    return [row[0] for row in office.sql("SELECT name FROM documents WHERE state = 'live' ORDER BY name")]


@pytest.fixture
def read(monkeypatch):
    """The paths that the reader is given."""
    paths, real = [], FileReader.read

    def noting(reader, name, *more, **options):
        paths.append(name)
        return real(reader, name, *more, **options)

    monkeypatch.setattr(FileReader, "read", noting)
    return paths


@pytest.fixture
async def site():
    site = Site(
        {"/zebrasite/": page("Welcome", "leave", *map(str, NUMBERS)), "/zebrasite/leave": page("Leave is 25")}
    )
    site.pages |= {f"/zebrasite/{number}": page(f"Room {number}") for number in NUMBERS}
    async with serve(site.app()) as url:
        site.address = f"{url}/zebrasite/"
        yield site


async def test_an_admin_follows_a_public_site_and_answers_link_to_it(office, site, read, monkeypatch):
    follow = {"collection": "team", "url": site.address, "readers": office.server.everyone}
    assert "admin" in (await office.command(office.bob, "docs sync", **follow)).text
    assert "public internet" in (await office.admin("docs sync", **follow | {"url": str(office.home)})).text
    assert "public internet" in (await office.admin_confirms("docs sync", **follow)).text
    assert not site.requests and not office.sql("SELECT 1 FROM collections")

    monkeypatch.setattr(fetch, "is_public", lambda host: host == "127.0.0.1")
    asked = await office.admin("docs sync", **follow)
    assert "permissions are not copied" in asked.text and not site.requests
    assert "14 added" in (await office.push(office.owner, asked, "Confirm")).text
    reply = await answer(office, office.bob, "leave", "25 [1]")
    assert "Leave is 25" in reply.text and f"{site.address}leave" in reply.text
    assert "has a source already" in (await office.admin("docs sync", **follow)).text
    listed = (await office.command(office.bob, "docs list")).text
    assert "zebrasite/, synced every 1d" in listed and "Last success" in listed and "Not shown" not in listed

    read.clear()
    site.pages["/zebrasite/3"] = page("Room 3", "leave")  # only its menu differs
    site.pages |= {"/zebrasite/leave": page("Leave is 28"), "/zebrasite/1": 404, "/zebrasite/2": 500}
    assert "Synced" not in (await office.command(office.bob, "docs sync", collection="team")).text
    await office.set_roles(office.bob, role := await office.create_role("Writers"))
    await office.admin("docs editors", collection="team", role=role)
    said = (await office.command(office.bob, "docs sync", collection="team")).text
    assert "11 unchanged" in said and "Room 2: the server answered with HTTP 500" in said
    assert sorted(read) == ["3.html", "leave.html"]
    held = set(names(office))
    assert {"Leave is 28", "Room 2"} <= held and not {"Leave is 25", "Room 1"} & held

    monkeypatch.setattr(fetch, "is_public", lambda host: False)  # its name now leads to the private network
    assert "public internet" in (await office.admin("docs sync", collection="team")).text
    await office.admin_confirms("docs remove", name="*", collection="team")
    assert (
        not office.sql("SELECT 1 FROM collection_sources") and b"zebrasite/leave" not in office.database_bytes
    )


async def test_the_bot_keeps_up_and_tells_of_what_leaves_answers_stale(empty_office, site, monkeypatch):
    for module, name in [(schedule, "LOOK_EVERY_S"), (alerts, "LOOK_EVERY_S"), (alerts, "STEADY_S")]:
        monkeypatch.setattr(module, name, 0.01)
    empty_office.wants_alerts = True
    office = await empty_office.open()
    await sync_here(office, site.address, "zebraroom", every=3600)

    async def told(words):
        await office.until(lambda: any(words in post.text for post in office.bot_posts()), words)

    site.pages |= {f"/zebrasite/{number}": 410 for number in range(11)} | {"/zebrasite/11": 403}
    office.sql("UPDATE collection_sources SET succeeded_at = 1")
    await told("until someone confirms their removal")
    assert len(names(office)) == 14 and "❌ Sync: failing · zebraroom" in (await office.admin("status")).text
    asked = await office.admin("docs sync", collection="zebraroom")
    assert "(11)" in asked.text and "Room" not in asked.text  # the admin is no reader
    await office.push(office.owner, asked, "Confirm")
    assert names(office) == ["Leave is 25", "Room 11", "Welcome"]

    since = f"'$.denied_since.\"{site.address}11\"'"
    for days, left in [(6, 3), (1, 2)]:
        earlier = f"json_set(notes, {since}, json_extract(notes, {since}) - {days * DAY_S})"
        office.sql(f"UPDATE collection_sources SET notes = {earlier}")
        await office.admin("docs sync", collection="zebraroom")
        assert len(names(office)) == left
    await told("refused them for seven days (1)")
    await told("Sync: working again")
    direct = " ".join(post.text for post in office.bot_posts() if post.text.startswith(("⚠️", "✅ **")))
    assert "zebra" not in direct and "Room" not in direct

    await office.remove_bot(office.server)
    await office.settle()
    assert not office.sql("SELECT 1 FROM collection_sources")
    await office.until(lambda: "syncs" not in {one.part for one in office.app.core.health.states}, "its end")


async def test_the_bot_soon_tries_a_failed_sync_again(empty_office, site, monkeypatch):
    monkeypatch.setattr(schedule, "LOOK_EVERY_S", 0.01)
    office = await empty_office.open()
    await sync_here(office, site.address, every=DAY_S)
    site.pages["/zebrasite/"], start = 500, site.pages["/zebrasite/"]
    office.sql("UPDATE collection_sources SET succeeded_at = 1")
    await office.until(lambda: office.sql("SELECT 1 FROM collection_sources WHERE failed_at"), "the failure")
    site.pages |= {"/zebrasite/": start, "/zebrasite/leave": page("Leave is 28")}
    monkeypatch.setattr(schedule, "now", lambda: time.time() + 601)
    await office.until(lambda: "Leave is 28" in names(office), "the second try")


def test_the_wait_after_a_failure_doubles_up_to_the_interval(monkeypatch):
    def waits(*endings, every_s=3 * 3600):
        """Gives the minutes before each run. It ends with that alert, or with None stores nothing."""
        tries, followed, minutes = schedule.Tries(), Followed("https://a.test/", every_s=every_s), [0]
        for minute in range(1, 2000):
            monkeypatch.setattr(schedule, "now", lambda at=minute * 60: at)
            if len(minutes) <= len(endings) and tries.begin_if_due(followed):
                if (alert := endings[len(minutes) - 1]) is not None:
                    when = {"failed_at" if alert else "succeeded_at": minute * 60}
                    followed = followed._replace(
                        failure=Failure(alert=alert and f"sync_alert.{alert}"), **when
                    )
                minutes.append(minute)
        return [later - earlier for earlier, later in pairwise(minutes)]

    assert waits(*["failed"] * 6, "", "failed", "", "") == [180, 10, 20, 40, 80, 160, 180, 180, 10, 180]
    assert waits("stale", None, "removal_waits", "") == [180, 10, 20, 180]
    assert waits(None, None, "", every_s=300) == [5, 5, 5]
    assert waits("failed", every_s=0) == []


async def test_the_terminal_and_the_bot_take_turns_at_a_collection(office, monkeypatch, capsys):
    folder, real_read = office.home / "docs", FileReader.read
    write(folder, {"old.md": "Quokka 25.", "away.md": "Quokka away."})
    await sync_here(office, folder, everyone=True)
    reached, may_go_on = asyncio.Event(), asyncio.Event()

    async def holding_the_first(*arguments, **options):
        if not reached.is_set():
            reached.set()
            await may_go_on.wait()
        return await real_read(*arguments, **options)

    monkeypatch.setattr(FileReader, "read", holding_the_first)
    write(folder, {"old.md": "Quokka 28.", "away.md": None})
    await office.slash(office.owner, "docs sync", collection="team")
    await reached.wait()
    # What the bot has listed is now out of date: it would keep old.md beside new.md, and remove away.md.
    write(folder, {"old.md": None, "new.md": "Quokka 28.", "away.md": "Quokka away."})
    terminal = asyncio.create_task(sync_here(office, folder))
    await office.until(lambda: terminal.done() or "Waiting" in capsys.readouterr().err, "the terminal")
    assert await sync_here(office, folder, "other") == {"added": 2}
    may_go_on.set()
    await terminal
    await office.settle()
    assert names(office) == ["away.md", "away.md", "new.md", "new.md"]
    assert "Last failure" not in (await office.admin("docs list")).text

    reached.clear()
    may_go_on.clear()
    write(folder, {"new.md": "Quokka 30."})
    terminal = asyncio.create_task(sync_here(office, folder))
    await reached.wait()
    assert "being synced already" in (await office.admin("docs sync", collection="team")).text
    may_go_on.set()
    assert await terminal == {"unchanged": 1, "replaced": 1}


async def test_a_confirm_removes_nothing_that_a_later_sync_has_found_again(office):
    folder, files = office.home / "docs", {f"{number}.md": f"Room {number}" for number in NUMBERS}
    write(folder, files | {"stays.md": "Quokka."})
    await sync_here(office, folder)
    write(folder, dict.fromkeys(files))
    outdated = await office.admin("docs sync", collection="team")
    write(folder, {"0.md": "Room 0"})
    asked = await office.admin("docs sync", collection="team")
    await office.push(office.owner, outdated, "Confirm")
    assert len(names(office)) == 13
    await office.admin("docs sync", collection="team")  # it finds the same
    await office.push(office.owner, asked, "Confirm")
    assert names(office) == ["0.md", "stays.md"]


async def test_a_sync_changes_only_what_it_brought(office, read):
    folder = office.home / "docs"
    for name in ("old.md", "stale.md"):
        await add(office, name, b"Quokka old.", "team", readers=office.server.everyone)
    office.sql("UPDATE documents SET origin = 'source'")  # as the upgrade leaves them
    await add(office, "hers.md", b"Quokka 28.", "team")
    write(folder, {"old.md": "Quokka old.", "hers.md": "Quokka 25.", "a/b.md": "Quokka b.", "empty.md": ""})
    write(folder, {"logo.png": "x", "plan.gdoc": "{}", "site.css": "p {}"})
    counts = await sync_here(office, folder, link="https://files.test/{path}")
    assert counts == {"unchanged": 1, "refused": 2, "added": 1, "removed": 1}
    refusal = (await add(office, "b.md", b"Quokka mine.", "team")).text
    assert "Nothing was stored" in refusal and "docs, and the next sync" in refusal
    assert sorted(await found(office, office.bob, "quokka")) == ["Quokka 28.", "Quokka b.", "Quokka old."]

    read.clear()
    write(folder, {"hers.md": None, "a/b.md": None, "c/b.md": "Quokka b."})
    assert await sync_here(office, folder) == {"unchanged": 2, "refused": 1} and not read
    assert "https://files.test/c/b.md" in (await answer(office, office.bob, "quokka b", "So [1]")).text
    write(folder, {"b.md": "Quokka twin."})
    await sync_here(office, folder, yes=False)  # a namesake renames it, and no removal is asked for
    assert names(office) == ["b.md", "c/b.md", "hers.md", "old.md"]

    with pytest.raises(Stop, match="Nothing was changed"):
        await sync_here(office, office.home / "misspelt")
    shutil.rmtree(folder)
    folder.mkdir()
    with pytest.raises(Stop, match="no document"):
        await sync_here(office, folder)
    assert "Last failure" in (await office.command(office.bob, "docs list")).text and len(names(office)) == 4
    await office.admin_confirms("docs sync", collection="team")
    await office.admin_confirms("docs remove", name="hers.md", collection="team")
    assert "`team` · documents: 0" in (await office.command(office.bob, "docs list")).text


async def test_another_source_takes_over_but_not_what_came_before_sources(empty_office, monkeypatch):
    notion = Notion()
    root = notion.add_page("Handbook", "Quokka root.")
    for text in ("Quokka one.", "Quokka two."):
        notion.add_page("Notes", text, root)
    async with serve(notion.app()) as url:
        office = await empty_office.open(NOTION_TOKEN=Notion.TOKEN, NOTION_API_URL=f"{url}/v1")
        await add(office, "old.md", b"Quokka old.", "team", readers=office.server.everyone)
        office.sql("UPDATE documents SET origin = 'source'")
        assert await sync_here(office, f"notion:{root}") == {"added": 3}
    assert names(office)[0] == "Handbook" and Notion.TOKEN.encode() not in office.database_bytes

    repository = Repository(office.home / "repository")
    repository.commit({"leave.md": "Quokka git."})
    status, _, err = await office.run("docs", "sync", repository.source, "--collection", "team", typed="n\n")
    assert status == 1 and "instead?" in err and len(names(office)) == 4
    assert await sync_here(office, repository.source) == {"added": 1, "removed": 3}
    assert names(office) == ["leave.md", "old.md"]
    assert "Replaced" in (await add(office, "old.md", b"Quokka new.", "team")).text

    documents = office.app.features["documents"]
    assert not await documents.faults()
    monkeypatch.setenv("PATH", str(office.home))
    assert "`git`" in (await documents.faults())[0]
    assert "`git`" in (await office.admin("docs sync", collection="team")).text
    assert "`git`" in (await office.admin("docs list")).text


def test_every_entry_gets_a_name_of_its_own_whatever_the_order():
    chance = random.Random(1)
    paths = ["a.md", "x/a.md", "y/a.md", "é.md", "e\u0301.md", *(f"{'z' * 300}{n}.md" for n in range(2))]
    for _ in range(200):
        entries = [
            Entry(str(number), chance.choice(paths), title=chance.choice(["", "", "a.md", "Leave", "x/a.md"]))
            for number in range(chance.randint(1, 8))
        ]
        named = by_name(entries)
        assert len(named) == len(entries) and named == by_name(entries[::-1])
