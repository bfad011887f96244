"""`deskhand restore` repeats what the replaced database knows was erased, and loses nothing else."""

import time
from argparse import Namespace
from contextlib import closing

import pytest

from bot.cli import restore as command
from bot.clock import DAY_S
from bot.config.settings import parse_settings
from bot.store.connection import DatabaseFile, StorageError, sqlite3
from bot.store.files import back_up, migrations
from bot.store.records import Kept, Table
from tests.features.documents.helpers import HANDBOOK, add
from tests.office import call


@pytest.fixture
def restore(empty_office, monkeypatch, capsys):
    """Stops the bot, runs the command in this process, and returns what it said."""

    async def run(backup, **settings):
        await empty_office.close()
        monkeypatch.setattr(
            command, "load_settings", lambda: parse_settings(empty_office.settings | settings)
        )
        assert await command.main(Namespace(file=backup, yes=True)) == 0
        assert not list(empty_office.home.glob("*partial*"))
        for kept in empty_office.home.glob("*before-restore*"):
            kept.unlink()
        return capsys.readouterr().out

    return run


async def backup_of(office, name="monday.db"):
    await office.settle()
    back_up(DatabaseFile(str(office.home / "deskhand.db")), office.home / name)
    return office.home / name


async def keep_things(office, person, word):
    await office.say(person, f"{word} said")
    office.will(call("remember", text=f"{word} fact"), call("set_reminder", text=f"{word} due", when="P2D"))
    await office.reply_to(await office.dm(person, f"{word} asked"))
    await office.command(person, "me", timezone="Asia/Tokyo")


async def forget(office, person):
    await office.push(person, await office.command(person, "forget"), "Confirm")


def stored(office, *words):
    data = office.database_bytes.lower()  # as in the index
    return [word for word in words if word.lower().encode() in data]


def counts(office):
    tables = ("private_turns", "personal_facts", "reminders", "personal_zones")
    return [len(office.sql(f"SELECT 1 FROM {table}")) for table in tables]


def move_database_away(office):
    for path in office.home.glob("deskhand.db*"):
        path.rename(path.with_name(f"away-{path.name}"))


async def test_a_person_is_erased_again_and_what_they_kept_after_that_stays(office, restore):
    await keep_things(office, office.ada, "ZEBRA")
    await keep_things(office, office.bob, "OKAPI")
    before = await backup_of(office)
    await forget(office, office.ada)
    await keep_things(office, office.ada, "TAPIR")
    after = await backup_of(office, "tuesday.db")

    assert f"the person {office.ada.id}" in await restore(before)
    assert stored(office, "ZEBRA", "OKAPI", "TAPIR") == ["OKAPI"] and counts(office) == [1] * 4
    await office.open()
    await office.ask(office.bob, "what was said?")
    assert "OKAPI said" in office.prompt.text and not stored(office, "ZEBRA")
    await restore(before)  # the first restore has handed the erasure on
    assert not stored(office, "ZEBRA")
    assert "the person" not in await restore(after)
    assert stored(office, "ZEBRA", "TAPIR said") == ["TAPIR said"] and counts(office) == [2] * 4


async def test_a_backup_that_never_heard_of_an_erasure_keeps_what_is_newer(office, restore):
    await keep_things(office, office.ada, "ZEBRA")
    server_id = int(office.server.id)
    moment = int((await office.say(office.bob, "now")).id)
    await keep_things(office, office.ada, "TAPIR")
    backup = await backup_of(office)
    office.sql("INSERT INTO past_erasures VALUES (?, ?, 'person', ?)", server_id, int(office.ada.id), moment)
    await restore(backup)
    assert not stored(office, "ZEBRA said", "ZEBRA asked") and counts(office)[:3] == [1, 1, 1]
    assert len(stored(office, "TAPIR said", "TAPIR asked", "TAPIR fact", "TAPIR due")) == 4


async def test_history_retention_and_own_things_follow_but_documents_come_back(empty_office, restore):
    office, bob = empty_office, empty_office.bob
    cleared, silent, deleted, resumed = map(office.add_channel, ("cleared", "silent", "deleted", "resumed"))
    await office.say(bob, "ZEBRA", at=time.time() - 5 * DAY_S)
    await (await office.open()).staff_for_hr()
    await office.ask(bob, "hello")
    await add(office, "handbook.md", HANDBOOK, "handbook")
    await office.admin_confirms("history off", resumed)
    await office.command(bob, "ask", resumed, question="LEMUR", private=True)
    for channel, word in ((cleared, "OKAPI"), (silent, "TAPIR"), (deleted, "BISON")):
        await office.say(bob, word, channel)
    await keep_things(office, bob, "HYRAX")
    await office.admin("permissions deny", tool="calculate", target=bob)
    backup = await backup_of(office)
    erased = ["ZEBRA", "OKAPI", "TAPIR", "BISON"]
    assert stored(office, *erased) == erased

    await office.admin_confirms("history clear", cleared)
    await office.admin_confirms("history off", silent)
    await office.admin("history on", resumed)
    await office.delete_channel(deleted)
    await office.admin_confirms("settings", retention_days=3)
    await office.admin("settings", retention_days=60)
    await office.push(bob, await office.command(bob, "me"), "Delete")
    await office.push(bob, await office.command(bob, "reminders"), "Cancel")
    await office.admin_confirms("directory clear")
    office.sql("UPDATE documents SET state = 'removed', collection_id = NULL")
    await office.admin("permissions reset", tool="calculate", target=bob)
    await office.admin("permissions disable", tool="calculate", channel=cleared)
    await office.admin("permissions approval", tool="remember", role=office.hr, channel=office.general)
    marks = office.sql("SELECT * FROM history_marks WHERE subject_id != server_id")

    lost, back = (await restore(backup)).split("These rules of the backup come back")
    assert f"/permissions disable tool:calculate channel:<#{cleared.id}>" in lost
    assert f"/permissions approval tool:remember role:<@&{office.hr.id}>" in lost
    assert (
        f"/permissions deny tool:calculate target:<@{bob.id}>" in back
        and "search_employee" not in lost + back
    )
    assert not stored(office, *erased) and counts(office) == [2, 0, 0, 1]
    assert office.sql("SELECT * FROM history_marks WHERE subject_id != server_id") == marks
    assert office.sql("SELECT settings ->> 'retention_days' FROM servers") == [(60,)]
    assert (
        office.sql("SELECT state FROM documents") == [("live",)]
        and len(stored(office, "LEMUR", "Lindgren")) == 2
    )


async def test_a_server_is_erased_again_even_if_that_was_under_way(hr_office, restore):
    office = hr_office
    await keep_things(office, office.ada, "ZEBRA")
    backup = await backup_of(office)

    async def stop_here(erasure):
        raise StorageError

    store = office.app.core.store
    store.erase.tables.insert(0, Table("install_notes", Kept("-"), stop_here))
    with pytest.raises(StorageError):
        await store.leave_server(int(office.server.id))
    assert "the whole server" in await restore(backup)
    assert not stored(office, "ZEBRA", "Lindgren") and counts(office) == [0] * 4


async def test_a_database_that_was_begun_afresh_takes_nothing_from_the_backup(empty_office, restore):
    office = empty_office
    await office.say(office.ada, "OKAPI", at=time.time() - 20 * DAY_S)
    await (await office.open()).ask(office.ada, "hello")
    await office.admin("settings", retention_days=365)
    await keep_things(office, office.ada, "ZEBRA")
    office.sql("UPDATE messages SET id = id - ? WHERE text = 'OKAPI'", 20 * DAY_S * 1000 << 22)
    office.sql("DELETE FROM history_marks")
    backup = await backup_of(office)
    await office.close()
    move_database_away(office)
    await (await office.open()).tidy()
    await keep_things(office, office.bob, "TAPIR")
    await office.push(office.bob, await office.command(office.bob, "me"), "Delete")
    assert "did not grow from this backup" in await restore(backup)
    assert stored(office, "OKAPI") and counts(office) == [1] * 4


async def test_it_says_when_it_cannot_repeat_erasures(office, restore):
    await office.say(office.ada, "ZEBRA")
    backup, path = await backup_of(office), office.home / "deskhand.db"
    await office.close()
    move_database_away(office)
    assert "Could not repeat erasures" in await restore(backup)
    path.write_bytes(b"damaged beyond opening")
    assert "Could not repeat erasures" in await restore(backup) and stored(office, "ZEBRA")
    assert "Could not" not in await restore(backup, DATABASE_KEY="1" * 64)
    said = await restore(backup, DATABASE_KEY="2" * 64)
    assert "Could not repeat erasures" in said and "DATABASE_KEY is not its key" in said


def old_database(path, version, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(
            f"{';'.join(migrations()[:version])}; PRAGMA user_version = {version}; {script}"
        )


@pytest.mark.parametrize("version", [1, 2])
async def test_the_marks_of_an_earlier_format_are_repeated_in_a_backup_of_one(empty_office, restore, version):
    office = empty_office
    servers = "INSERT INTO servers (id, name, served, vouched, application_id) VALUES"
    old_database(
        office.home / "old.db",
        version,
        f"""{servers} (1, 'Stays', 1, 1, 9), (2, 'Left', 1, 1, 9);
        INSERT INTO messages (server_id, conversation_id, channel_id, id, author_id, slash, speaker, text)
        VALUES (1, 10, 10, 100, 7, 0, '', 'ZEBRA'), (1, 10, 10, 300, 7, 0, '', 'LATER'),
            (1, 11, 11, 101, 8, 0, '', 'OKAPI'), (1, 10, 10, 102, 8, 0, '', 'OTHER'),
            (2, 12, 12, 103, 8, 0, '', 'TAPIR')""",
    )
    old_database(
        office.home / "deskhand.db",
        2,
        f"""{servers} (1, 'Stays', 1, 1, 9), (2, 'Left', 0, 0, 0);
        INSERT INTO history_marks VALUES (1, 7, 200, NULL), (1, 11, 200, 0), (2, 2, 200, NULL)""",
    )
    await restore(office.home / "old.db")
    assert stored(office, "ZEBRA", "LATER", "OKAPI", "OTHER", "TAPIR") == ["LATER", "OTHER"]
