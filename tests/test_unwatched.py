"""The real process on a busy server, through erasures, syncs, a dead model key and a full disk.

SOAK_SECONDS sets how long the first test runs.
"""

import asyncio
import itertools
import os
import sys
import time
from contextlib import closing

import psutil
import pytest

from bot.clock import DAY_S, id_at
from bot.store.connection import DatabaseFile, is_held
from tests.features.routines.helpers import overdue, pings
from tests.office import call
from tests.rig.model import Reply

pytestmark = [pytest.mark.soak, pytest.mark.skipif(sys.platform != "linux", reason="limits a file's size")]

SECONDS = int(os.environ.get("SOAK_SECONDS", "600"))
# The bot forces its rewrite after 5 seconds, not 15 minutes.
IMPATIENT_BOT = "import bot.cli, bot.store.scrubbing as s; s.MAX_WAIT_FOR_QUIET_S = 5; bot.cli.main()"
PAUSE_S, UPKEEP_EVERY_S = 1, SECONDS / 20


class Year:
    def __init__(self, office):
        self.office = office
        self.rooms = [office.add_channel(f"room{n}") for n in range(5)]
        self.archive, self.alerts = office.add_channel("archive"), office.add_channel("alerts")
        self.trouble = None
        self.turning = asyncio.Lock()  # trouble begins and ends between two questions
        self.upkeep = asyncio.Lock()  # and between two rounds of upkeep
        self.is_over = False
        self.waits, self.said, self.rounds = [], [], 0

    def script(self, request):
        if self.trouble == "key":
            return Reply(error=(401, {"message": "Incorrect API key provided"}))
        if request.results:
            return Reply(f"DONE {request.results[0][:300]}")
        return call("search_documents", query="leave") if request.question.endswith("look") else Reply("DONE")

    def connect(self):
        settings = self.office.settings
        return closing(DatabaseFile(settings["DATABASE_PATH"], settings.get("DATABASE_KEY", "")).connect())

    async def begin(self, messages):
        office = self.office
        await office.launch()
        await office.admin("settings", alerts_channel=self.alerts)
        await self.sync()
        await office.stop()
        self.fill(messages)
        office.model.script = self.script
        await office.start([sys.executable, "-c", IMPATIENT_BOT], settle_s=0.1, **office.settings)

    def check_and_report(self):
        office, waits = self.office, sorted(self.waits)
        megabytes = (office.home / "deskhand.db").stat().st_size / 1e6
        print(f"{len(waits)} answers: median {waits[len(waits) // 2]:.2f} s, slowest {waits[-1]:.2f} s")
        print(f"{len(self.said)} messages; {self.rounds} rounds of upkeep; {megabytes:.0f} MB")
        with self.connect() as db:
            stored = db.execute("SELECT id FROM messages WHERE text = 'chat'").fetchall()
            assert {str(row[0]) for row in stored} >= set(self.said)
            assert not db.execute("SELECT 1 FROM messages WHERE author_id = ?", (office.bob.id,)).fetchall()
        assert "database is locked" not in office.log

    def fill(self, messages):
        office, first, where = self.office, id_at(time.time() - DAY_S), self.archive.id
        with self.connect() as db:
            db.execute(
                """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
                   INSERT INTO messages (server_id, conversation_id, channel_id, id, author_id, slash,
                       speaker, text)
                   SELECT ?, ?, ?, ? + i, iif(i % 1000, i % 1000, ?), 1,
                       '@someone', hex(randomblob(250)) FROM n""",
                (messages, office.server.id, where, where, first, office.bob.id),
            )
            db.execute("DELETE FROM unindexed_messages")  # indexing them is not what is tried here

    async def ask_and_chat(self):
        office = self.office
        for room, words in zip(itertools.cycle(self.rooms), itertools.cycle(["hi", "look"])):
            if self.is_over:
                return
            async with self.turning:
                chat, asked = (
                    await office.say(office.alice, "chat", room),
                    await office.mention(office.ada, words, room),
                )
                began = time.monotonic()
                if self.trouble == "key":
                    expected = "does not accept my key"
                else:  # with no room for the audit, no tool runs
                    expected = "25 days" if words == "look" and not self.trouble else "DONE"
                    self.said += [] if self.trouble else [chat.id]
                await office.until(
                    lambda after=asked.id, words=expected: any(
                        words in p.text for p in office.bot_posts(after)
                    ),
                    f"{expected!r} during {self.trouble}",
                )
                self.waits.append(time.monotonic() - began)
            await asyncio.sleep(PAUSE_S)

    async def sync(self):
        """Replaces one document, and adds or removes another."""
        folder = self.office.home / "handbook"
        folder.mkdir(exist_ok=True)
        (folder / "leave.md").write_text(f"You get 25 days of leave. Edition {self.rounds}.")
        (folder / "extra.md").write_text("Parking is free.")
        if self.rounds % 2:
            (folder / "extra.md").unlink()
        status, _, err = await self.office.run(
            "docs", "sync", folder, "--collection", "handbook", "--everyone", "--yes"
        )
        assert status == 0, err

    async def forget(self):
        office = self.office
        question = (await office.slash(office.bob, "forget")).original
        await office.until(lambda: question.buttons, "the question of /forget")
        await office.click(office.bob, question, "Confirm")
        await office.until(lambda: "Erased" in question.text, "the erasure")

    async def erase_and_sync(self):
        while not self.is_over:
            async with self.upkeep:
                self.rounds += 1
                if self.trouble != "disk":
                    await self.forget()
                    await self.sync()
            await asyncio.sleep(UPKEEP_EVERY_S)

    async def troubles(self):
        process = psutil.Process(self.office.process.pid)
        usual, most = process.rlimit(psutil.RLIMIT_FSIZE)
        for trouble in ("key", None, "disk", None):
            await asyncio.sleep(SECONDS / 5)
            if self.trouble == "disk":
                await self.office.until(lambda: pings(self.office), "the reminder")
            async with self.upkeep, self.turning:
                await asyncio.sleep(PAUSE_S)  # for the last message to be stored
                self.trouble = trouble
                process.rlimit(psutil.RLIMIT_FSIZE, (4096 if trouble == "disk" else usual, most))
            if trouble == "disk":
                await asyncio.to_thread(overdue, self.office, self.office.ada, self.office.general, 1)
                assert (await self.office.run("status"))[0] == 0
        await asyncio.sleep(SECONDS / 5)
        self.is_over = True

    @property
    def told(self):
        return [post.text.split("**")[1] for post in self.office.bot_posts() if post.channel is self.alerts]


async def test_no_answer_fails_that_could_be_given_and_each_cause_is_told_once(empty_office):
    office, year = empty_office, Year(empty_office)
    await year.begin(messages=30_000)
    await asyncio.gather(year.ask_and_chat(), year.erase_and_sync(), year.troubles())
    await office.until(lambda: len(year.told) >= 4, "the last alert")
    await office.until(lambda: not office.sql("SELECT 1 FROM reminders"), "the reminder's end to be stored")
    assert year.told == ["Model: failing", "Model: working again", "Disk: failing", "Disk: working again"]
    assert len(pings(office)) == 1
    year.check_and_report()


async def test_the_forced_rewrite_of_a_million_messages_fails_nothing(empty_office):
    office, year = empty_office, Year(empty_office)
    office.settings["DATABASE_KEY"] = "0f" * 32
    lock = DatabaseFile(office.settings["DATABASE_PATH"]).rewrite_lock
    await year.begin(messages=1_000_000)
    asking = asyncio.create_task(year.ask_and_chat())
    await year.forget()
    await office.until(lambda: is_held(lock), "the rewrite")
    began, year.rounds = time.monotonic(), 1
    (office.home / "handbook/leave.md").write_text("You get 25 days of leave, as before.")
    syncing = asyncio.create_task(office.run("docs", "sync", "handbook", "--collection", "handbook"))
    while is_held(lock):
        year.said.append((await office.say(office.alice, "chat")).id)
        await asyncio.sleep(PAUSE_S)
    print(f"the rewrite took {time.monotonic() - began:.0f} s")
    assert (await syncing)[0] == 0
    await asyncio.sleep(3 * PAUSE_S)
    year.is_over = True
    await asking
    with year.connect() as db:
        assert not db.execute("SELECT 1 FROM install_notes WHERE name = 'scrub'").fetchall()
    year.check_and_report()
