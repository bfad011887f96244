"""Erased text leaves the files, and nobody waits for that. Each test first finds the bytes."""

import asyncio
from contextlib import closing
from types import SimpleNamespace

import pytest

from bot.store import connection, scrubbing
from bot.store.connection import DatabaseFile, StorageError, sqlite3
from bot.store.database import Database
from bot.store.files import sole_bot
from bot.store.records import Kept, Table
from bot.store.worker import Worker


@pytest.fixture(autouse=True)
def quickly(monkeypatch):
    for name, seconds in {"LOOK_EVERY_S": 0.01, "EMPTY_LOG_EVERY_S": 0.02, "QUIET_S": 0.02}.items():
        monkeypatch.setattr(scrubbing, name, seconds)


async def forget(office, person):
    return await office.push(person, await office.command(person, "forget"), "Confirm")


async def gone(office, word):
    await office.until(lambda: word not in office.database_bytes, "the bytes to go")


def leave_stale_copy(office):
    """Bytes that only a rewrite removes, as a row that once moved leaves them."""
    with closing(sqlite3.connect(office.home / "deskhand.db", isolation_level=None)) as other:
        other.executescript(
            """PRAGMA secure_delete = OFF;
               INSERT INTO install_notes VALUES ('old', printf('%.99999c STALE', 'x'));
               DELETE FROM install_notes WHERE name = 'old'"""
        )
    assert b"STALE" in office.database_bytes


async def test_the_log_soon_loses_a_deleted_message(office):
    post = await office.dm(office.bob, "REGRETTED")
    await office.settle()
    assert b"REGRETTED" in office.database_bytes
    await office.delete(post)
    await gone(office, b"REGRETTED")


async def test_a_large_file_is_rewritten_at_a_quiet_moment_also_after_a_restart(office, monkeypatch):
    monkeypatch.setattr(scrubbing, "MAX_BYTES_AT_ONCE", 0)
    monkeypatch.setattr(scrubbing, "QUIET_S", 30)
    leave_stale_copy(office)
    with sole_bot(office.home / "deskhand.db"):
        assert "Erased" in (await forget(office, office.bob)).text
        await office.open()
        assert b"STALE" in office.database_bytes
        monkeypatch.setattr(scrubbing, "QUIET_S", 0.02)
        await gone(office, b"STALE")


async def test_a_rewrite_gives_way_to_a_write_and_stays_wanted(tmp_path):
    async with Database.open(DatabaseFile(str(tmp_path / "a.db"), "0f" * 32)) as db:
        await db.run("CREATE TABLE ballast AS SELECT zeroblob(100) FROM json_each(?)", (str([0] * 100_000),))
        scrubbing_now = asyncio.create_task(db.scrub())
        while not scrubbing_now.done():
            await db.run("REPLACE INTO install_notes VALUES ('busy', 1)")
        assert await db.run("SELECT 1 FROM install_notes WHERE name = 'scrub'")
        await db.scrub()
        assert not await db.run("SELECT 1 FROM install_notes WHERE name = 'scrub'")


async def test_the_file_is_rewritten_once_a_day_anyway(office):
    await office.tidy()
    leave_stale_copy(office)
    office.sql("UPDATE install_notes SET value = value - 1 WHERE name = 'scrub_day'")
    await office.tidy()
    await gone(office, b"STALE")


async def test_another_programs_read_holds_up_nobody(office):
    await office.ask(office.bob, "REGRETTED")
    with closing(sqlite3.connect(office.home / "deskhand.db", isolation_level=None)) as other:
        other.executescript("BEGIN; SELECT count(*) FROM messages")
        assert "Erased" in (await forget(office, office.bob)).text
        assert (await office.ask(office.ada, "hi")).text == "ok"
        assert b"REGRETTED" in office.database_bytes
    await gone(office, b"REGRETTED")


async def test_a_rewrite_that_fails_is_told_and_rests(office, monkeypatch, caplog):
    tries, rows = [], Worker.rows

    async def full_disk(self, sql, parameters=()):
        if sql == "VACUUM":
            tries.append(await rows(self, "PRAGMA temp_store_directory"))
            raise StorageError("database or disk is full")
        return await rows(self, sql, parameters)

    monkeypatch.setattr(Worker, "rows", full_disk)
    for person in (office.bob, office.ada):
        assert "Erased" in (await forget(office, person)).text
    assert tries == [[(str(office.home.resolve()),)]] and "twice its size" in caplog.text


@pytest.mark.parametrize("command", ["forget", "history off"])
async def test_an_erasure_that_is_stopped_hides_at_once_and_ends_after_the_restart(office, command):
    await office.ask(office.alice, "REGRETTED in public")
    await office.command(office.alice, "ask", question="REGRETTED in private", private=True)

    async def stop_here(erasure):
        raise StorageError

    office.app.core.store.erase.tables.insert(
        0, Table("install_notes", stop_here, Kept("-"), history=stop_here)
    )
    await office.push(office.alice, await office.command(office.alice, command), "Confirm")
    await office.ask(office.bob, "and?")
    await office.reply_to(await office.dm(office.alice, "and?"))
    assert not [request for request in office.model.requests[-2:] if "REGRETTED" in request.text]
    assert b"REGRETTED" in office.database_bytes
    await office.open()
    await gone(office, b"REGRETTED")
    await office.until(lambda: not office.sql("SELECT * FROM erasures"), "the end of the erasure")


@pytest.fixture
def slow_rewrite(monkeypatch):
    """A rewrite that holds the file until the test lets go, which is longer than a write waits."""
    monkeypatch.setattr(connection, "BUSY_TIMEOUT_S", 0.25)
    monkeypatch.setattr(scrubbing, "BUSY_TIMEOUT_S", 0.25)
    monkeypatch.setattr(scrubbing, "MAX_BYTES_AT_ONCE", 0)
    monkeypatch.setattr(scrubbing, "MAX_WAIT_FOR_QUIET_S", 0)
    monkeypatch.setattr(scrubbing, "QUIET_S", 30)
    rewrite, rows = SimpleNamespace(began=asyncio.Event(), may_end=asyncio.Event()), Worker.rows

    async def slowly(self, sql, parameters=()):
        if sql == "VACUUM":
            await rows(self, "BEGIN IMMEDIATE")
            rewrite.began.set()
            await rewrite.may_end.wait()
            sql = "COMMIT"
        return await rows(self, sql, parameters)

    monkeypatch.setattr(Worker, "rows", slowly)
    return rewrite


async def test_a_forced_rewrite_fails_no_question_no_message_and_no_other_process(slow_rewrite, office):
    db = office.app.core.store.db

    def write_from_the_terminal():
        with closing(db.file.connect()) as other:
            other.execute("REPLACE INTO install_notes VALUES ('terminal', 1)")

    async with db.scrubber.postponed():  # as while a tool runs
        office.sql("REPLACE INTO install_notes VALUES ('scrub', 1)")
        await asyncio.sleep(0.1)
        assert not slow_rewrite.began.is_set()
    await slow_rewrite.began.wait()
    terminal = asyncio.create_task(asyncio.to_thread(write_from_the_terminal))
    await office.say(office.ada, "MEANWHILE")
    question = await office.mention(office.bob, "hi")
    await asyncio.sleep(0.7)
    slow_rewrite.may_end.set()
    await terminal
    assert (await office.reply_to(question)).text == "ok"
    assert office.sql("SELECT text, answer FROM messages ORDER BY id") == [("MEANWHILE", None), ("hi", "ok")]


async def test_no_rewrite_begins_that_would_fill_the_disk(office, monkeypatch, caplog):
    monkeypatch.setattr(scrubbing.Scrubber, "free_bytes", lambda self: 1000)
    assert "Erased" in (await forget(office, office.bob)).text
    assert "too little space" in caplog.text
    assert office.sql("SELECT 1 FROM install_notes WHERE name = 'scrub'")


def test_a_write_tries_again_only_if_a_rewrite_used_up_its_wait(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "BUSY_TIMEOUT_S", 0.05)
    file, looks = DatabaseFile(str(tmp_path / "a.db")), []

    def just_ended(lock):
        if not looks:
            lock.touch()
        looks.append(lock)
        return False

    monkeypatch.setattr(connection, "is_held", just_ended)
    monkeypatch.setattr(
        connection, "time", SimpleNamespace(time=lambda: looks[0].stat().st_mtime + len(looks) - 1)
    )
    with closing(file.connect()) as other, closing(file.connect()) as own:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(StorageError, match="locked"):
            own.execute("BEGIN IMMEDIATE")
    assert len(looks) == 2
