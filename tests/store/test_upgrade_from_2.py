"""An encrypted database of format 2 opens whole. format_2/README.md says what is in it."""

import json
import shutil
import time
from contextlib import closing
from pathlib import Path

import pytest
from yarl import URL

from bot.config.settings import parse_settings
from bot.store.connection import DatabaseFile
from bot.store.store import open_store
from tests.features.documents.helpers import found
from tests.office import PHONE, find_bo
from tests.rig.world import VIEW_CHANNEL
from tests.store.recordings import restore_ids_and_posts

FOLDER = Path(__file__).with_name("format_2")
RECORDING = json.loads((FOLDER / "discord.json").read_text("utf-8"))
DAY_S = 86_400

# What a later format changes on purpose.
RENAMED_TABLES = {"facts": "install_notes"}  # the old name: the new one
RENAMED_COLUMNS = {("staff_imports", "imported_at"): "added_at"}
# A table: its columns whose values may differ.
REWRITTEN_COLUMNS = {"audit": ("detail", "label"), "messages": ("rounds",), "private_turns": ("rounds",)}
# A table: a function that says whether this old row is to go.
DROPPED_ROWS = {
    "rules": lambda rule: rule["kind"] == "public" and rule["tool"] in ("docs:handbook", "docs:bonus")
}

# A request is void once its tool's title or parameters change.
PLUGIN = '''
    @tool(writes=True, title="Leave request")
    def request_leave(days: int, note: str) -> str:
        """Ask for leave."""
        return f"Booked {days} days."

    @tool(public=True, writes=True, title="Order")
    def order(item: str) -> str:
        """Order an item."""
        return "ordered"
'''


def copy_database(office):
    shutil.copyfile(FOLDER / "deskhand.sqlcipher", office.settings["DATABASE_PATH"])
    office.settings["DATABASE_KEY"] = RECORDING["key"]


def rows(office, statement, *values):
    """Runs SQL on the encrypted file, and returns each row as a dict."""
    with closing(DatabaseFile(office.settings["DATABASE_PATH"], RECORDING["key"]).connect()) as connection:
        cursor = connection.execute(statement, values)
        return [
            {column[0]: cell for column, cell in zip(cursor.description, row, strict=True)} for row in cursor
        ]


def all_tables(office):
    """The rows of each table, leaving out those in which SQLite keeps its own indexes."""
    names = rows(
        office, "SELECT name FROM pragma_table_list WHERE type != 'shadow' AND name NOT LIKE 'sqlite%'"
    )
    return {row["name"]: rows(office, f"SELECT * FROM {row['name']}") for row in names}


@pytest.fixture
async def upgrade(empty_office):
    """Every table before the upgrade, and after it. No bot has run on the file."""
    copy_database(empty_office)
    assert rows(empty_office, "PRAGMA user_version") == [{"user_version": 2}]
    before = all_tables(empty_office)
    async with open_store(parse_settings(empty_office.settings)):
        pass
    return before, all_tables(empty_office)


def rebuild_discord(office):
    """Gives the rig the people, channels and posts of the recording, under the same ids."""
    roles = [office.add_role(name) for name in ("Keepers", "Writers", "Auditors")]
    office.keepers, office.writers, office.auditors = roles
    office.cy = office.add_member("cy", *roles)
    for name in ("people", "closed", "help", "desk", "quiet", "wiped"):
        setattr(office, name, office.add_channel(name))
    office.closed.deny(office.server.everyone, VIEW_CHANNEL)
    for reader in (office.hr, office.bot):
        office.closed.allow(reader, VIEW_CHANNEL)
    office.ada_dm, office.bob_dm = map(office.rest.dm_with, (office.ada, office.bob))
    restore_ids_and_posts(office, RECORDING["ids"], RECORDING["posts"])


@pytest.fixture
def open_old(empty_office, monkeypatch):
    """Starts the bot on the file, with the clock set to so many days after the recording."""

    async def start(days):
        office, real_time = empty_office, time.time
        shift = RECORDING["recorded"] + days * DAY_S - real_time()
        monkeypatch.setattr(time, "time", lambda: real_time() + shift)
        rebuild_discord(office)
        copy_database(office)
        # The rig, unlike Discord, does not have the commands of that day, so they must be sent again.
        rows(office, "UPDATE facts SET value = 'outdated' WHERE name = 'commands'")
        # Vectors are kept under their embedder's address, and the rig's port differs in each run.
        rows(office, "UPDATE passage_vectors SET model = ?", f"rig at {URL(office.model_url).authority}")
        office.plugin(PLUGIN)
        office.mcp("rig")
        return await office.open(EMBEDDING_MODEL="rig", EMBEDDING_BASE_URL=office.model_url)

    return start


@pytest.fixture
async def office(open_old):
    return await open_old(days=1)


def old_reply(office, question):
    return next(p for p in office.bot_posts() if p.reply_to and question in p.reply_to.text)


async def test_every_row_of_every_table_survives(upgrade, empty_office):
    before, after = upgrade
    assert {table for table, old in before.items() if not old} == {"open_replies", "erasures"}
    for table, old in before.items():
        kept = [row for row in old if not (table in DROPPED_ROWS and DROPPED_ROWS[table](row))]
        new = after[RENAMED_TABLES.get(table, table)]
        for row in kept:
            same = {key: cell for key, cell in row.items() if key not in REWRITTEN_COLUMNS.get(table, ())}
            same = {RENAMED_COLUMNS.get((table, key), key): cell for key, cell in same.items()}
            assert any(same.items() <= other.items() for other in new), f"{table} lost {row}"
    assert rows(empty_office, "PRAGMA integrity_check") == [{"integrity_check": "ok"}]
    assert b"BLUEBIRD" not in empty_office.database_bytes


async def test_public_rules_on_collections_go_and_so_do_a_requests_values_in_the_audit(upgrade):
    before, after = upgrade
    assert results_rules(before) == {
        ("docs:handbook", "server", "public"),
        ("docs:bonus", "server", "public"),
        ("docs:health", "server", "private"),
        ("docs:hiring", "channel", "public"),
    }
    assert "PETREL" in str(before["audit"]) and "PETREL" in str(after["approvals"])
    assert results_rules(after) == {
        ("docs:health", "server", "private"),
        ("docs:hiring", "channel", "public"),
    }
    assert "PETREL" not in str(after["audit"])
    held = {row["id"]: row["detail"] for row in after["audit"]}
    assert {row["tool"] for row in before["audit"] if row["detail"] != held[row["id"]]} == {"request_leave"}
    (warning,) = (note["value"] for note in after["install_notes"] if note["name"] == "upgrade_warning")
    assert "docs:bonus" in warning and "docs:handbook" not in warning
    assert [row["tool"] for row in after["audit"] if "upgrade" in row["detail"]] == ["docs:bonus"]


def results_rules(tables):
    return {
        (
            rule["tool"],
            "server" if rule["scope_id"] == rule["server_id"] else "channel",
            "public" if rule["value"] else "private",
        )
        for rule in tables["rules"]
        if rule["kind"] == "public"
    }


async def test_private_answers_open_for_their_owner_alone_while_she_may_read_their_sources(office):
    of_ada = {"Bo's number?": PHONE, "薪酬等级": "CURLEW", "reorganisation": "SHRIKE"}
    for question, secret in of_ada.items():
        stub = old_reply(office, question)
        for other in (office.bob, office.owner):
            await office.push(other, stub, "")
        assert secret in (await office.push(office.ada, stub, "")).text
        assert secret not in office.ever_shown_to(office.bob) + office.ever_shown_to(office.owner)
    stub = old_reply(office, "counselling")
    assert "AVOCET" not in (await office.push(office.ada, stub, "Show answer")).text
    assert "AVOCET" in (await office.push(office.bob, stub, "Show answer")).text

    await office.set_roles(office.ada)
    for question, secret in of_ada.items():
        assert secret not in (await office.push(office.ada, old_reply(office, question), "")).text


async def test_each_conversation_goes_on_with_its_own_history_and_facts(office):
    await office.ask(office.alice, "what did I miss?")
    assert all(kept in office.prompt.text for kept in ("BLUEBIRD", "It is 32768.", "ACME-OUT"))
    private = (PHONE, "CURLEW", "SHRIKE", "AVOCET", "LAPWING", "KESTREL", "PUFFIN", "WREN", "PETREL")
    assert not [word for word in private if word in office.prompt.text]
    for channel in (office.wiped, office.quiet):
        await office.ask(office.alice, "what did I miss?", channel)
        assert "MAGPIE" not in office.prompt.text and "OSPREY" not in office.prompt.text
    await office.reply_to(await office.dm(office.bob, "my word?"))
    assert "PUFFIN" in office.prompt.text and "KESTREL" not in office.prompt.text
    await office.reply_to(await office.dm(office.ada, "my word?"))
    assert "KESTREL" in office.prompt.text and "PUFFIN" not in office.prompt.text
    me = (await office.command(office.bob, "me")).text
    assert all(kept in me for kept in ("Bob Marsh", "Europe/Lisbon", "I sit in Porto", "WREN"))
    assert await office.reply_to(await office.say(office.alice, "Where is the printer?", office.help))


async def test_documents_are_found_by_their_readers_with_no_new_vectors(office):
    for query, text, is_open in [
        ("leave", "25 days", True),
        ("hotel Tokyo", "180", True),
        ("bonus pool", "GANNET", False),
        ("interview panel", "DUNLIN", False),
        ("薪酬等级", "CURLEW", False),
    ]:
        assert text in str(await found(office, office.ada, query))
        assert (text in str(await found(office, office.bob, query))) is is_open
    assert not [text for text in office.model.embeddings.texts if "GANNET" in text]
    assert "25 days" in (await office.push(office.alice, old_reply(office, "how much leave"), "Sources")).text


async def test_settings_the_field_rule_and_a_waiting_request_hold(office):
    shown = (await office.admin("settings")).text
    for value in ("Asia/Tokyo", "5,000,000", office.keepers.id, office.writers.id, office.auditors.id):
        assert value in shown
    for person, sees_phone in ((office.ada, True), (office.cy, False)):
        office.will(find_bo())
        await office.ask(person, "Bo?")
        assert "Finance" in office.prompt.results[-1] and (PHONE in office.prompt.results[-1]) is sees_phone
    request = next(p for p in office.bot_posts() if p.channel is office.ada_dm and p.buttons)
    form = await office.push(office.ada, request, "Review")
    assert "BITTERN" in form.text
    await office.click(office.ada, form, "Approve")
    assert (await office.shown("Booked 3 days.")).channel is office.bob_dm


async def test_reminders_and_the_scheduled_question_arrive(open_old):
    office = await open_old(days=3)

    def arrived(person):
        return [p for p in office.bot_posts() if p.text.startswith(f"⏰ <@{person.id}>")]

    await office.until(lambda: len(arrived(office.bob)) == 4 and arrived(office.ada), "five routines")
    await office.settle()
    of_bob = [(post.channel, post.text) for post in arrived(office.bob)]
    for place, text in [
        (office.general, "water the fern"),
        (office.general, "plan the week"),
        (office.desk, "weather in Berlin"),
    ]:
        assert any(channel is place and text in shown for channel, shown in of_bob), of_bob
    assert "swap the laptop" in dict(of_bob)[office.bob_dm]
    assert PHONE in (await office.push(office.ada, arrived(office.ada)[0], "Show answer")).text
    assert PHONE not in office.ever_shown_to(office.bob)


async def test_a_reminder_whose_label_holds_documents_and_an_mcp_server_keeps_its_text(office):
    assert "swap the laptop" in (await office.command(office.bob, "reminders", office.bob_dm)).text


async def test_a_request_that_waits_is_no_longer_stored_as_done(upgrade):
    before, after = upgrade
    rounds = str([row["rounds"] for row in after["messages"] + after["private_turns"]])
    assert before["approvals"] and all(f'"request {row["id"]}"' in rounds for row in before["approvals"])
    assert "It worked" in rounds
