"""Every feature through every interface, on the real process: `python -m bench.features [SCALE ...]`.

The database is encrypted. Discord, the model and the embedder answer at once, so each figure is Deskhand's
own time plus the rig's. A scale of 1 is the usual size; the default is `1 10`.
"""

import asyncio
import gc
import json
import random
import secrets
import sys
import time
from contextlib import closing
from datetime import date, timedelta

import psutil

from bench.directory import staff_csv
from bench.timing import Timer, offers, print_table
from bot.clock import DAY_S, id_at
from bot.store.connection import DatabaseFile
from tests.office import Office, call
from tests.rig import company
from tests.rig.model import Reply

# At the usual size. A tenth of the messages are in #general, 1 in 100 is Bob's, and 1 in 25 is 30 days old.
MESSAGES, AUDIT_ROWS, CHANNELS, STAFF, DOCUMENTS, FACTS = 100_000, 10_000, 40, 10_000, 100, 4

CALLS = {
    "get_current_time": {},
    "calculate": {"expression": "128*256"},
    "get_weather": {"city": "北京"},
    "search_employee": {"query": "Marisol Qeunnell"},
    "my_profile": {},
    "search_documents": {"query": company.question(7), "translation": "项目的支出上限是多少"},
    "read_document": {"document": "policy-0.md"},
    "search_history": {"query": "不存在"},
    "search_server": {"query": "what is the default value of the class"},
    "read_channel": {"channel": "room1", "since": "P7D"},
    "remember": {"text": "I prefer short answers"},
    "set_reminder": {"text": "stretch", "when": "P1D", "repeat": "0 9 * * MON-FRI"},
    "list_reminders": {},
}
NOT_IN_THE_TERMINAL = ("my_profile", "search_history", "search_server", "read_channel", "remember")


class Bench(Timer):
    def __init__(self, office, scale):
        super().__init__(office)
        self.scale = scale
        office.settings |= {
            "DATABASE_KEY": secrets.token_hex(32),
            "EMBEDDING_MODEL": "rig",
            "EMBEDDING_BASE_URL": office.model_url,
        }
        self.database = DatabaseFile(office.settings["DATABASE_PATH"], office.settings["DATABASE_KEY"])

    async def run(self):
        for part in (self.start, self.imports, self.tools, self.commands, self.approvals, self.exports):
            await part()
        await self.erasures()
        await self.office.stop()
        await self.time("deskhand restore", self.terminal, "restore", "copy.db", "--yes", runs=1)
        assert "Traceback" not in self.office.log, self.office.log

    def size(self, usual):
        return max(2, int(usual * self.scale))

    def sql(self, statement):
        with closing(self.database.connect(read_only=True)) as connection:
            return connection.execute(statement).fetchall()

    async def until_none(self, table):
        while await asyncio.to_thread(self.sql, f"SELECT 1 FROM {table} LIMIT 1"):
            await asyncio.sleep(0.25)

    def note_memory(self, when):
        self.note(f"memory {when}, MB", psutil.Process(self.office.process.pid).memory_info().rss / 1e6)

    def fill(self):
        office, chance, now, count = self.office, random.Random(0), time.time(), self.size(MESSAGES)
        server, general, bob = int(office.server.id), int(office.general.id), int(office.bob.id)
        rooms = [int(office.add_channel(f"room{n}").id) for n in range(self.size(CHANNELS))]

        def message(n):
            channel, author = chance.choice(rooms) if n % 10 else general, bob if n % 100 == 1 else n % 200
            at = id_at(now - 60 - 31.2 * DAY_S * (1 - n / count))
            return server, channel, at, channel, author, f"@person{author}", company.sentence(chance)

        with closing(self.database.connect()) as db:
            db.executescript("PRAGMA cache_size = -500000; BEGIN")
            # Marked as /ask, or the bot would find that Discord has no such messages, and erase them.
            columns = "server_id, conversation_id, id, channel_id, author_id, speaker, text, slash"
            sql = f"INSERT INTO messages ({columns}) VALUES (?,?,?,?,?,?,?,1)"
            db.executemany(sql, map(message, range(count)))
            calls = self.size(AUDIT_ROWS)
            rows = (
                (server, general, general, n % 200, int(now - 30 * DAY_S * (1 - n / calls)))
                for n in range(calls)
            )
            columns = (
                "server_id, conversation_id, channel_id, user_id, at, private_thread, tool, outcome, detail"
            )
            db.executemany(
                f"INSERT INTO audit ({columns}) VALUES (?,?,?,?,?, 0, 'calculate', 'OK', '')", rows
            )
            db.execute("COMMIT")

    async def start(self):
        office = self.office
        office.plugin()
        await office.launch()
        await self.question()
        self.note_memory("with no MCP server and an empty database")
        await office.admin("settings", retention_days=60)
        await office.stop()
        self.fill()
        office.mcp("rig")
        await office.launch()
        self.note("start to login", office.start_s * 1000)
        await self.question()
        await self.during("indexing every message", self.until_none("unindexed_messages"))

    async def imports(self):
        office, staff = self.office, ("staff.csv", staff_csv(self.size(STAFF)))
        await self.during("/directory import", self.command(office.owner, "directory import", file=staff))
        assert self.sql("SELECT people FROM staff_imports WHERE state = 'live'") == [(self.size(STAFF),)]
        link = {"member": office.ada, "employee": "E000001"}
        await self.time("/directory link", self.command, office.owner, "directory link", **link, runs=1)
        await office.admin("permissions allow", tool="search_employee", target=office.hr)
        company.write_handbook(office.home / "handbook", self.size(DOCUMENTS))
        sync = ("docs", "sync", "handbook", "--collection", "handbook", "--everyone")
        await self.during("deskhand docs sync", self.terminal(*sync))
        await self.time("deskhand docs sync, with no change", self.terminal, *sync, runs=1)
        added = {"file": ("new.md", company.document(4000).encode()), "collection": "handbook"}
        await self.time("/docs add", self.command, office.owner, "docs add", **added, runs=1)
        await self.time("/docs add, replacing", self.command, office.owner, "docs add", **added, runs=1)
        for number in range(self.size(FACTS)):
            await self.question(call("remember", text=f"I look after project {number}"))

    async def tools(self):
        await self.time("mention: no tool", self.question)
        await self.time("/ask: no tool", self.question, slash=True)
        for name, arguments in CALLS.items():
            # In a channel of its own, as one tool's result would make the next one ask for a click.
            asking = {"channel": await self.office.create_channel(name)} if name != "search_history" else {}
            step = self.question, call(name, **arguments)
            await self.time(f"mention: {name}, the first time", *step, runs=1, **asking)
            await self.time(f"mention: {name}", *step, runs=3, **asking)
            await self.time(f"/ask: {name}", *step, runs=3, slash=True, **asking)
            if name not in NOT_IN_THE_TERMINAL:
                await self.time(
                    f"deskhand call {name}", self.terminal, "call", name, json.dumps(arguments), runs=1
                )
        self.note_memory("with every feature used")

    async def commands(self):
        office, rule = self.office, {"tool": "calculate", "target": self.office.hr}
        for path in ("tools", "reminders", "me", "docs list", "forget"):
            await self.time(f"/{path}", self.command, office.ada, path, runs=3)
        for path, values in {
            **dict.fromkeys(("permissions allow", "permissions reset"), rule),
            "permissions check": {"member": office.ada},
            **{path: {} for path in ("permissions panel", "audit", "usage", "directory status")},
            **{path: {} for path in ("history clear", "helpdesk on", "helpdesk off")},
            "settings": {"timezone": "Asia/Shanghai"},
        }.items():
            await self.time(f"/{path}", self.command, office.owner, path, runs=3, **values)
        await self.question(call("my_profile"))
        await self.time("Show answer", self.click, office.ada, await office.button("Show answer"), "Show")
        office.will(call("search_documents", query=company.question(7)), Reply("It is 7007 euros [1]."))
        _, after = await self.ask()
        cited = await self.appears(lambda post: offers(post, "Sources"), after, "the sources")
        await self.time("Sources", self.click, office.ada, cited, "Sources")
        for arguments in ("--help", "chat hello", "docs list", "directory list --json"):
            await self.time(f"deskhand {arguments}", self.terminal, *arguments.split(), runs=1)

    async def confirmed(self, name, reply, slash):
        """Times the form, and the answer after `Confirm`. Returns an id that is older than both."""
        office, mark = self.office, f"END{time.time_ns()}"
        office.will(reply, Reply(mark))
        began, after = await self.ask(slash=slash, channel=await office.create_channel("forms"))
        form = await self.appears(lambda post: offers(post, "Confirm"), after, "the form")
        self.note(f"{name}: the form", (form.versions[-1][0] - began) * 1000)
        click = await office.click(office.ada, form, "Confirm")
        answer = await self.appears(lambda post: mark in post.text, after, "the answer")
        assert office.codes == [None], office.prompt.results
        self.note(f"{name}: Confirm to the answer", (answer.seen_at(mark) - click.began) * 1000)
        return after

    async def approvals(self):
        office, desk = self.office, await self.office.create_channel("desk")
        await office.set_roles(office.bob, office.hr)
        await office.admin("permissions approval", tool="book", role=office.hr, channel=desk)
        for way, slash in (("mention", False), ("/ask", True)):
            weekly = call("schedule_question", question=f"News by {way}?", when="P1D", repeat="0 9 * * MON")
            await self.confirmed(f"{way}: schedule_question", weekly, slash)
            after = await self.confirmed(f"{way}: a request", call("book", room=way), slash)
            request = await self.appears(lambda post: offers(post, "Review"), after, "the request")
            await self.time("/approvals", self.command, office.bob, "approvals", runs=3)
            await self.time("Review", self.click, office.bob, request, "Review", runs=3)
            click = await office.click(office.bob, await office.button("Approve"), "Approve")
            news = await self.appears(lambda post: "> booked" in post.text, after, "the outcome")
            self.note(f"{way}: Approve to the outcome", (news.seen_at("booked") - click.began) * 1000)

    async def exports(self):
        office = self.office

        async def downloaded(interacting):
            after = next(reversed(office.rest.posts))
            await interacting
            await self.appears(lambda post: post.files, after, "the file")

        me = await office.command(office.bob, "me")
        await self.during("Download my data", downloaded(office.click(office.bob, me, "Download my data")))
        # At ten times the size, the whole audit is too large for an upload.
        week = {"export": True, "since": str(date.today() - timedelta(days=7))}
        await self.during("/audit export of a week", downloaded(office.slash(office.owner, "audit", **week)))
        await self.time("deskhand export audit", self.terminal, "export", "audit", runs=1)
        await self.time("deskhand export person", self.terminal, "export", "person", office.bob.id, runs=1)
        await self.during("deskhand backup", self.terminal("backup", "copy.db"))

    async def erased(self, person, path, **values):
        """From the command to the words that follow `Confirm`."""
        office = self.office
        asked = await office.slash(person, path, **values)
        await office.until(lambda: offers(asked.original, "Confirm"), f"/{path} to ask", 120)
        await self.finished(office.click(person, asked.original, "Confirm"), "rased")

    async def erasures(self):
        office = self.office
        await self.during("/forget", self.erased(office.bob, "forget"))
        assert not self.sql(f"SELECT 1 FROM messages WHERE author_id = {office.bob.id}")
        began = time.perf_counter()
        await self.until_none("install_notes WHERE name = 'scrub'")
        self.note("/forget: until an idle bot has rewritten the file", (time.perf_counter() - began) * 1000)
        await self.during("/history clear", self.erased(office.owner, "history clear"))
        await self.during("deskhand forget", self.terminal("forget", 7, "--yes"))
        assert self.sql("SELECT count(*) FROM messages")[0][0] > 0.8 * self.size(MESSAGES)


async def main(scales, kind=Bench):
    gc.disable()  # or the rig's own pauses would count against the bot
    columns = {}
    for scale in scales:
        async with Office() as office:
            await (bench := kind(office, scale)).run()
            columns[f"{scale:g} × usual"] = bench.figures
    print_table(columns)


if __name__ == "__main__":
    asyncio.run(main([float(scale) for scale in sys.argv[1:]] or [1, 10]))
