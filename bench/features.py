"""Every feature through every interface, on the real process: `python -m bench.features`.

Discord and the model answer at once here, so each figure is Deskhand's own time plus the rig's.
"""

import asyncio
import gc
import random
import sqlite3
import statistics
import time
from contextlib import closing

import psutil

from bench.directory import staff_csv
from bot.access.rules import Person, Place
from bot.agent.history import StoredHistory
from bot.agent.turn import Asker
from bot.app import open_app
from bot.clock import DAY_S, id_at
from bot.config.settings import parse_settings
from bot.terminal.front import TerminalFront, operators_question
from tests.office import Office, call
from tests.rig.model import Reply

RUNS = 5
WORDS = [
    "the",
    "budget",
    "meeting",
    "moved",
    "to",
    "friday",
    "review",
    "明天",
    "下午",
    "开会",
    "讨论",
    "方案",
]
CALLS = {
    "get_current_time": {},
    "calculate": {"expression": "128*256"},
    "get_weather": {"city": "北京"},
    "rig__explode": {"key": "a"},
    "search_employee": {"query": "Marisol Qeunnell"},
    "search_history": {"query": "不存在"},
    "set_reminder": {"text": "stretch", "when": "P1D"},
    "list_reminders": {},
    "tool_0": {},
}


def fill(office, scale):
    """100,000 messages times `scale`, a tenth of them in #general and 1 in 25 past retention."""
    chance, now, count = random.Random(0), time.time(), 100_000 * scale
    server, general = int(office.server.id), int(office.general.id)

    others = [int(office.add_channel(f"room{n}").id) for n in range(40 * scale + 1)]

    def message(n):
        channel = general if n % 10 == 0 else others[n % len(others)]
        text = " ".join(chance.choices(WORDS, k=chance.randrange(2, 25)))
        at = id_at(now - 60 - 31.2 * DAY_S * (1 - n / count)) + n % 1000
        return server, channel, at, channel, int(office.bob.id) if n % 100 == 1 else n % 200, "@someone", text

    with closing(sqlite3.connect(office.home / "deskhand.db")) as db, db:
        # Marked as asked by /ask, or the bot would find that Discord has no such messages, and erase them.
        columns = "server_id, conversation_id, id, channel_id, author_id, speaker, text, slash"
        db.executemany(
            f"INSERT INTO messages ({columns}) VALUES (?,?,?,?,?,?,?,1)", map(message, range(count))
        )
        rows = ((server, general, general, n % 200, int(now)) for n in range(count // 10))
        columns = "server_id, conversation_id, channel_id, user_id, at, private_thread, tool, outcome, detail"
        db.executemany(f"INSERT INTO audit ({columns}) VALUES (?,?,?,?,?, 0, 'calculate', 'OK', '')", rows)


class Bench:
    def __init__(self, office):
        self.office, self.figures = office, {}

    async def time(self, row, once, runs=RUNS):
        self.figures[row] = statistics.median([await once() for _ in range(runs)]) * 1000

    async def answered(self, began, mark):
        def found():
            return next(filter(None, (post.seen_at(mark) for post in self.office.bot_posts())), None)

        return await self.office.until(found, mark, 60) - began

    async def question(self, tool=None, slash=False, channel=None):
        office, mark = self.office, f"END{time.time_ns()}"
        await asyncio.sleep(0.06)  # below the limit of 50 calls a second
        office.will(*[call(tool, **CALLS[tool])] if tool else [], Reply(mark))
        began = time.perf_counter()
        await (
            office.slash(office.ada, "ask", question="q")
            if slash
            else office.mention(office.ada, "q", channel)
        )
        return await self.answered(began, mark)

    async def acknowledged(self, interacting):
        asked = await interacting
        await self.office.until(lambda: asked.answer or asked.original.text, "the result", 60)
        return asked.acknowledged - asked.began

    async def terminal(self, *arguments):
        began = time.perf_counter()
        status, _, error = await self.office.run(*arguments)
        assert status == 0, error
        return time.perf_counter() - began

    async def during(self, name, work):
        """The worst wait of a command, which needs only the event loop, and of an answer."""
        office, began = self.office, time.perf_counter()
        quiet = await office.create_channel("quiet")
        task, commands, answers = asyncio.create_task(work), [], []

        async def keep(waits, once):
            while not task.done():
                waits.append(await once())

        await asyncio.gather(
            keep(commands, lambda: self.acknowledged(office.slash(office.alice, "forget"))),
            keep(answers, lambda: self.question(channel=quiet)),
        )
        await task
        self.figures[f"{name}: in all"] = (time.perf_counter() - began) * 1000
        self.figures[f"{name}: slowest command meanwhile"] = max(commands) * 1000
        self.figures[f"{name}: slowest answer meanwhile"] = max(answers) * 1000

    async def finished(self, interacting):
        asked = await interacting
        await self.office.until(lambda: asked.original.text and not asked.original.buttons, "the result", 120)

    async def storage(self):
        office = self.office
        async with open_app(parse_settings(office.settings), {}, office.home / "nowhere") as app:
            core, channel = app.core, int(office.general.id)
            server = core.store.servers.known[int(office.server.id)]
            place, history = (
                Place(server.id, channel, channel),
                StoredHistory(core.store.history, core.store.private),
            )
            viewer = core.toolbox.viewer(server, Person(1), place)
            question = operators_question("q", Asker(server=server, viewer=viewer, name="", language="en"))
            caller = await core.profiles.caller(question, TerminalFront())

            async def timed(work):
                began = time.perf_counter()
                await work
                return time.perf_counter() - began

            await self.time("build a context", lambda: timed(history.recall(question, caller)))
            search = core.store.history.search
            await self.time(
                "search history, no hit", lambda: timed(search(place, ["不存在"], 0, 1 << 62, 11))
            )

    async def interactions(self):
        office, owner = self.office, self.office.owner
        rule = {"tool": "calculate", "target": office.hr}
        commands = {
            "tools": {},
            "reminders": {},
            "forget": {},
            **dict.fromkeys(("permissions allow", "permissions deny", "permissions reset"), rule),
            **{f"permissions {verb}": {"tool": "calculate"} for verb in ("disable", "enable")},
            "permissions results": {"tool": "calculate", "visibility": "public"},
            "permissions check": {"member": office.ada},
            **{
                path: {} for path in ("permissions panel", "audit", "usage", "directory status", "history on")
            },
            "settings": {"timezone": "Asia/Shanghai"},
        }
        for path, values in commands.items():
            await self.time(
                f"/{path}", lambda p=path, v=values: self.acknowledged(office.slash(owner, p, **v))
            )
        panel = await office.admin("permissions panel")
        await self.time(
            "panel: a toggle", lambda: self.acknowledged(office.click(owner, panel, "Make answers"))
        )
        await self.time("panel: Next", lambda: self.acknowledged(office.click(owner, panel, "Next")), runs=1)
        office.will(call("search_employee", query="Marisol"))
        await office.admin("permissions results", tool="search_employee", visibility="private")
        await office.mention(office.ada, "q")
        stub = await office.button("Show answer")
        await self.time("Show answer", lambda: self.acknowledged(office.click(office.ada, stub)))
        office.will(call("book", room="A"))
        await office.mention(office.ada, "q")
        prompt = await office.shown('"room"')
        await self.time(
            "Confirm", lambda: self.acknowledged(office.click(office.ada, prompt, "Confirm")), runs=1
        )

    async def run(self, scale):
        office = self.office
        office.plugin()
        tool = (
            '@tool(public=True)\ndef tool_{}(a: int = 0) -> str:\n    """Does a thing."""\n    return "ok"\n'
        )
        office.plugin("".join(map(tool.format, range(15 * scale - 11))), "many")
        await office.launch()
        await self.question()
        self.figures["memory with no MCP server, MB"] = (
            psutil.Process(office.process.pid).memory_info().rss / 1e6
        )
        await office.admin("settings", retention_days=60)
        await office.stop()
        fill(office, scale)
        office.mcp("rig")
        await office.launch()
        self.figures["start to login"] = office.start_s * 1000
        await asyncio.sleep(3)
        await self.storage()
        staff = ("staff.csv", staff_csv(10_000 * scale))
        await self.during(
            "/directory import", self.finished(office.slash(office.owner, "directory import", file=staff))
        )
        for name in ("search_employee", "rig__*"):
            await office.admin("permissions allow", tool=name, target=office.hr)
            await office.admin("permissions results", tool=name, visibility="public")
        for name in (None, *CALLS):
            await self.time(f"mention: {name or 'no tool'}", lambda name=name: self.question(name))
            await self.time(f"/ask: {name or 'no tool'}", lambda name=name: self.question(name, slash=True))
        await self.interactions()
        await self.during(
            "retention sweep", self.finished(office.slash(office.owner, "settings", retention_days=30))
        )
        forget = await office.command(office.bob, "forget")
        await self.during("/forget", self.finished(office.click(office.bob, forget, "Confirm")))
        for arguments in (
            ["--help"],
            ["call", "calculate", '{"expression": "1+1"}'],
            ["call", "search_employee", '{"query": "zeng mo lin"}'],
            ["chat", "hello"],
            ["directory", "list", "--json"],
        ):
            await self.time(
                f"deskhand {' '.join(arguments[:2])}", lambda a=arguments: self.terminal(*a), runs=3
            )
        await self.time("deskhand backup", lambda: self.terminal("backup", "copy.db"), runs=1)
        await self.during("/history clear", self.finished(office.slash(office.owner, "history clear")))
        assert office.sql("SELECT count(*) FROM messages")[0][0] > 80_000 * scale
        assert "Traceback" not in office.log, office.log


async def main():
    gc.disable()  # or the rig's own pauses would count against the bot
    columns = []
    for scale in (1, 10):
        async with Office() as office:
            await (bench := Bench(office)).run(scale)
            columns.append(bench.figures)
    print(f"{'ms':48}{'usual':>10}{'ten times':>10}")
    for row in columns[0]:
        print(f"{row:48}" + "".join(f"{figures[row]:10.1f}" for figures in columns))


if __name__ == "__main__":
    asyncio.run(main())
