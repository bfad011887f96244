"""Everything that has a bound, at once, on the real process and under Discord's rate limits."""

import asyncio
import itertools
import json
import random
import re
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from bot.clock import DAY_S, id_at
from bot.store.connection import DatabaseFile
from tests.features.routines.helpers import overdue, pings
from tests.office import ROOT, call
from tests.rig.model import Reply

pytestmark = [pytest.mark.soak, pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")]

MAX_MEMORY_MB = 400
MAX_WAIT_S = 5  # half of what one wait for a locked database takes
PATIENCE_S = 240
MESSAGES, THREADS, REMINDER_CHANNELS, FLOOD = 1_000_000, 100, 250, 600

ENDLESS_PLUGIN = '''
    import itertools

    @tool(public=True)
    def endless():
        """Count."""
        return itertools.count()
'''
CALLS = [
    {"id": f"c{n}", "index": n, "function": {"name": "calculate", "arguments": f'{{"expression": "{n}+1"}}'}}
    for n in range(5000)
]
FIRST_REPLIES = {
    "endless answer": Reply(deltas=[{"content": "word " * 200}] * 100_000, token_s=0.005),
    "huge table": Reply(f"| {'H' * 2000} | b |\n|-|-|\n" + "|x|y|\n" * 300 + "\nDONE"),
    "many calls": Reply(
        deltas=[{"tool_calls": CALLS[n : n + 100]} for n in range(0, 5000, 100)], token_s=0.01
    ),
    "huge result": call("big__echo", rows=1_900_000),
    "endless iterator": call("endless"),
    "search": call("search_history", query="budget"),
    "flood": Reply("DONE", first_token_s=1),
    "images": Reply("DONE", first_token_s=1),
}


def script(request):
    case = re.findall(r"case: ([a-z ]+)\.", request.question)[-1]
    if request.results:
        return Reply(f"DONE {request.results[0][:200]}")
    return FIRST_REPLIES.get(case, Reply("DONE"))


def overlapping(*cases):
    """They start a moment apart, or the rig's own work on them would look like a stall of the bot."""

    async def later(seconds, case):
        await asyncio.sleep(seconds)
        await case

    return asyncio.gather(*(later(number / 2, case) for number, case in enumerate(cases)))


class Siege:
    """Each case has a member and channels of its own, and checks its own bound."""

    def __init__(self, office):
        self.office = office
        self.seats = iter([(office.add_member(f"m{n}"), office.add_channel(f"c{n}")) for n in range(40)])
        self.archive = office.add_channel("archive")
        self.threads = [office.add_thread(f"t{n}", self.archive) for n in range(THREADS)]
        self.reminded = [
            (office.add_member(f"r{n}"), office.add_channel(f"r{n}")) for n in range(REMINDER_CHANNELS)
        ]

    def fill(self):
        """Bob wrote 1 message in 1,000, and 1 in 1,000 is in a thread."""
        office, first = self.office, id_at(time.time() - DAY_S)

        def message(n):
            where = self.threads[n // 1000 % THREADS] if n % 1000 == 1 else self.archive
            return office.server.id, where.id, self.archive.id, first + n, n % 1000 or office.bob.id

        with closing(DatabaseFile(office.settings["DATABASE_PATH"]).connect()) as db:
            db.execute("BEGIN")
            db.executemany(
                """INSERT INTO messages (server_id, conversation_id, channel_id, id, author_id, slash,
                   speaker, text) VALUES (?, ?, ?, ?, ?, 1, '@someone', 'the meeting moved to friday')""",
                map(message, range(MESSAGES)),
            )
            db.execute("COMMIT")
        for owner, channel in self.reminded:
            overdue(office, owner, channel, 2000 // REMINDER_CHANNELS)

    def posts_in(self, channel, after="0"):
        return [post for post in self.office.bot_posts(after) if post.channel is channel and not post.deleted]

    async def until(self, found, what, seconds=PATIENCE_S):
        """Looks less often than the rig does, as there are thousands of messages to look through."""
        deadline = time.perf_counter() + seconds
        while not (result := found()):
            assert time.perf_counter() < deadline, f"{self.office.log[-1500:]}\nwaited {seconds} s for {what}"
            await asyncio.sleep(0.1)
        return result

    async def ask(self, case, seat=None, words="DONE", seconds=PATIENCE_S, **more):
        """Returns the seconds until those words showed, and the message that has them."""
        person, channel = seat or next(self.seats)
        asked = await self.office.mention(person, f"case: {case}.", channel, **more)
        post = await self.until(
            lambda: next((p for p in self.posts_in(channel, asked.id) if words in p.text), None),
            case,
            seconds,
        )
        return post.seen_at(words) - asked.versions[0][0], post

    async def endless_answer(self):
        _, start = await self.ask("endless answer", words="word")
        end = await self.until(
            lambda: next((p for p in self.posts_in(start.channel) if p.files), None), "its end"
        )
        assert len(self.posts_in(start.channel)) <= 4 and len(end.files["answer.md"]) < 101_000

    async def huge_table(self):
        seat = next(self.seats)
        await self.office.mention(seat[0], "case: huge table.", seat[1])
        await self.until(
            lambda: any("DONE" in post.text or post.files for post in self.posts_in(seat[1])), "the table"
        )
        assert len(self.posts_in(seat[1])) <= 4

    async def many_calls(self):
        await self.ask("many calls")
        assert 20 <= self.office.sql("SELECT count(*) FROM audit WHERE tool = 'calculate'")[0][0] <= 25

    async def huge_result(self):
        assert "Many rows" in (await self.ask("huge result"))[1].text

    async def endless_iterator(self):
        assert "[0,1,2," in (await self.ask("endless iterator"))[1].text

    async def images(self):
        image = b"\x89PNG\r\n\x1a\n" + random.Random(0).randbytes(4_990_000)
        files, seats = {f"{n}.png": image for n in range(4)}, list(itertools.islice(self.seats, 12))
        await asyncio.gather(*(self.ask("images", (seats[0][0], room), files=files) for _, room in seats))
        asked = [r.body["messages"][-1]["content"] for r in self.office.model.requests]
        assert sum(isinstance(content, list) and len(content) > 4 for content in asked) == 12

    async def forget_beside_a_reader(self):
        office = self.office
        with closing(DatabaseFile(office.settings["DATABASE_PATH"]).connect(read_only=True)) as reader:
            reader.execute("BEGIN")
            reader.execute("SELECT count(*) FROM servers").fetchall()
            question = (await office.slash(office.bob, "forget")).original
            await self.until(lambda: question.buttons, "the question of /forget")
            await office.click(office.bob, question, "Confirm")
            await office.shown("Erased.", PATIENCE_S)
            await self.reminders()  # the reader stays for as long as those take
        assert not await self.sql("SELECT 1 FROM messages WHERE author_id = ?", office.bob.id)

    async def reminders(self):
        await self.until(lambda: len(pings(self.office)) >= 2000, "the reminders")
        assert len({post.text for post in pings(self.office)}) == 2000

    async def deleted_threads(self):
        for thread in self.threads:
            await self.office.delete_channel(thread)
        sql = (
            "SELECT 1 FROM messages WHERE server_id = ? AND channel_id = ? AND channel_id != conversation_id"
        )
        async with asyncio.timeout(PATIENCE_S):
            while await self.sql(sql, self.office.server.id, self.archive.id):
                await asyncio.sleep(1)

    async def flood(self):
        person, channel = next(self.seats)
        for _ in range(FLOOD):
            await self.office.mention(person, "case: flood.", channel)
            await asyncio.sleep(0.005)
        await self.until(lambda: any("DONE" in post.text for post in self.posts_in(channel)), "the flood")

    async def sql(self, *statement):
        return await asyncio.to_thread(self.office.sql, *statement)

    async def ordinary_asker(self, others):
        """Returns each wait. The channels take turns, to keep below Discord's limit for one."""
        rooms, waits = itertools.cycle([next(self.seats)[1] for _ in range(5)]), []
        for case in itertools.cycle(["plain", "search"]):
            if others.done():
                break
            wait, post = await self.ask(case, (self.office.ada, next(rooms)))
            assert "error" not in post.text
            waits.append(wait)
            await asyncio.sleep(0.5)
        return waits


async def test_an_ordinary_asker_is_answered_throughout(empty_office):
    office, siege = empty_office, Siege(empty_office)
    office.plugin(ENDLESS_PLUGIN)
    server = {"command": sys.executable, "args": [str(ROOT / "tests/tools/mcp_stand_in.py")]}
    (office.home / "mcp.json").write_text(json.dumps({"mcpServers": {"big": server}}))
    await office.launch()
    async with asyncio.timeout(PATIENCE_S):
        while not await office.autocomplete(office.owner, "permissions allow", "tool", "big__echo"):
            await asyncio.sleep(0.2)
    await office.admin("permissions allow", tool="big__*", target=office.server.everyone)
    await office.admin("permissions results", tool="big__*", visibility="public")
    await office.stop()
    siege.fill()
    office.model.script, office.rest.rate_limited = script, True
    await office.launch()
    await office.until(lambda: pings(office), "the bot to be at work")

    cases = overlapping(
        siege.forget_beside_a_reader(),
        siege.endless_answer(),
        siege.huge_table(),
        siege.many_calls(),
        siege.huge_result(),
        siege.endless_iterator(),
        siege.images(),
        siege.deleted_threads(),
        siege.flood(),
    )
    waits = sorted(await siege.ordinary_asker(cases))
    await cases
    status = Path(f"/proc/{office.process.pid}/status").read_text()
    peak_mb = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6
    print(f"{len(waits)} answers: median {waits[len(waits) // 2]:.2f} s, slowest {waits[-1]:.2f} s")
    print(f"peak memory {peak_mb:.0f} MB; {len(office.rest.refusals)} refusals by Discord")
    assert len(waits) > 20 and waits[-1] < MAX_WAIT_S
    assert peak_mb < MAX_MEMORY_MB
    assert "Traceback" not in office.log, office.log
