"""A small company on the rig. The bot runs in the test's process, which is quick, or in its own."""

import asyncio
import gc
import json
import os
import subprocess
import sys
import textwrap
from contextlib import AsyncExitStack, closing
from dataclasses import asdict
from pathlib import Path

import discord
from sqlcipher3 import dbapi2 as sqlite3  # two SQLites in one process would not see each other's locks
from yarl import URL

from bot import background
from bot.app import open_app
from bot.config.settings import parse_settings
from bot.discord.application import inspect_token
from bot.discord.client import Bot
from bot.features.directory.importing import worker
from bot.features.directory.importing.report import ImportReport
from bot.features.directory.store import Directory
from bot.llm.model import open_model
from tests.reuse import empty_database
from tests.rig.model import Reply
from tests.rig.stage import Stage
from tests.rig.world import MANAGE_SERVER, PATIENCE_S
from tests.standins import OpenMeteo

ROOT = Path(__file__).parents[1]
DESKHAND = [os.environ.get("DESKHAND_COMMAND") or str(Path(sys.executable).with_name("deskhand"))]
PHONE = "555-0199"
STAFF = f"Name,Department,Phone\nBo Lindgren,Finance,{PHONE}\n张三,研发,555-0188\n".encode()

TEAM_TOOLS = '''
    import pathlib

    LEDGER = pathlib.Path(__file__).parent.parent / "ledger"

    @tool(public=True, writes=True)
    def book(room: str) -> str:
        """Book a room."""
        with LEDGER.open("a") as ledger:
            ledger.write(room + "\\n")
        return "booked"

    @tool(public=True, outbound=True)
    def post_outside(text: str) -> str:
        """Send a text to an outside service."""
        return book(text)
'''


def call(name, /, **arguments):
    return Reply(calls=[(name, arguments)])


def find_bo():
    return call("search_employee", query="Bo Lindgren")


async def load_staff(directory, data, server_id, encoding=""):
    """Imports by the worker's own code, without the cost of starting a process."""
    import_id = await directory.begin(server_id, "staff.csv")
    try:
        report, links = worker.job(data, asdict(directory.file), server_id, import_id, "", encoding)
    finally:
        gc.enable()  # the worker turns it off
    await directory.commit(import_id, report["people"], links)
    return ImportReport(**report)


class Heard:
    """The number of the last event that reached the bot."""

    sequence = None

    async def on_socket_raw_receive(self, text):
        self.sequence = json.loads(text).get("s") or self.sequence


class Office(Stage):
    """`ada` is in HR, `bob` has no role, and `alice` is an admin."""

    def __init__(self):
        super().__init__()
        self.hr = self.add_role("HR")
        self.ada, self.bob = self.add_member("ada", self.hr), self.add_member("bob")
        self.alice = self.add_member("alice", self.add_role("Admin", MANAGE_SERVER))
        self.weather = OpenMeteo()
        self.rest.rate_limited = False
        self.model.script = self._next_reply
        self.client = None
        self.wants_alerts = False  # in this process; they would stand among the answers that a test looks at
        (self.home / "bot.log").touch()
        self._replies = []
        self._stack = AsyncExitStack()

    async def __aenter__(self):
        await super().__aenter__()
        weather = f"http://{await self.listen(self.weather.app())}/v1"
        self.settings = {
            "DISCORD_TOKEN": "rig.discord.secret",
            "OPENAI_BASE_URL": self.model_url,
            "OPENAI_API_KEY": "sk-rig-secret",
            "MODEL": "rig",
            "EMBEDDING_MODEL": "none",
            "WEATHER_API_URL": f"{weather}/forecast",
            "GEOCODING_API_URL": f"{weather}/search",
            "DATABASE_PATH": str(self.home / "deskhand.db"),
            "QUESTIONS_PER_MINUTE": "10000",
            "TIMEZONE": "UTC",
        }
        return self

    async def __aexit__(self, *error):
        await self._stack.aclose()
        await super().__aexit__(*error)

    # The bot

    async def open(self, **settings):
        """Starts the bot in this process, or restarts it."""
        await self._stack.aclose()
        self.settings |= settings
        discord.http.Route.BASE = f"http://{self.discord_host}/api/v10"
        discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY = URL(f"ws://{self.discord_host}/gateway")
        parsed, enter = parse_settings(self.settings), self._stack.enter_async_context
        if not (database := parsed.database_path).exists() and not self.settings.get("DATABASE_KEY"):
            database.touch(0o600)
            database.write_bytes(empty_database())
        self.app = app = await enter(open_app(parsed, {}, self.home))
        model = await enter(open_model(parsed))
        application = await inspect_token(parsed.discord_token)
        options = {"guild_ready_timeout": 0.02, "enable_debug_events": True}
        self.client = await enter(Bot(app.core, model, app.mcp, app.on_discord, application, **options))
        if not self.wants_alerts:
            self.client.chores = [one for one in self.client.chores if one.work.__qualname__ != "Alerts.run"]
        self._heard = Heard()
        self.client.listen(self._heard)
        await self.client.login(parsed.discord_token)
        self._connection = asyncio.create_task(self.client.connect())
        await self.client.wait_until_ready()
        await app.mcp.settled(PATIENCE_S)
        await self.settle()
        return self

    async def close(self):
        await self._stack.aclose()

    async def launch(self, **settings):
        """Starts the bot as a process of its own."""
        await self.start(DESKHAND, settle_s=0.1, **self.settings | settings)

    async def run(self, *arguments, typed="", **settings):
        """Runs a terminal command. Returns its exit status, stdout and stderr."""
        env = {"PYTHONPATH": str(ROOT / "tests/rig/site"), "RIG_DISCORD": self.discord_host}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
        process = await asyncio.create_subprocess_exec(
            *DESKHAND, *map(str, arguments), cwd=self.home, env=env | self.settings | settings, **pipes
        )
        out, err = await asyncio.wait_for(process.communicate(typed.encode()), PATIENCE_S)
        return process.returncode, out.decode(), err.decode()

    def plugin(self, source=TEAM_TOOLS, name="team"):
        (self.home / "plugins").mkdir(exist_ok=True)
        header = "import asyncio, time\nfrom tools import ToolContext, ToolError, tool\n"
        (self.home / f"plugins/{name}.py").write_text(header + textwrap.dedent(source))

    def mcp(self, *names):
        server = {
            "command": sys.executable,
            "args": [str(ROOT / "tests/rig/mcp_server.py"), str(self.home / "ledger")],
        }
        (self.home / "mcp.json").write_text(json.dumps({"mcpServers": dict.fromkeys(names, server)}))

    async def settle(self):
        """Waits until the bot has heard everything, and has nothing left to do."""

        def at_work():
            commands = [t for t in asyncio.all_tasks() if t.get_name().startswith("CommandTree")]
            own = [t for t in background.running if t.get_loop() is loop]
            return commands + own

        loop = asyncio.get_running_loop()
        async with asyncio.timeout(PATIENCE_S):
            while (tasks := at_work()) or self._heard.sequence != self.gateway.sequence:
                if tasks:
                    await asyncio.wait(tasks)
                await asyncio.sleep(0.002)

    async def tidy(self):
        """What the bot does every hour."""
        await self.client.chores[0].work()

    # The model

    def will(self, *replies):
        """Its next replies. After those it repeats the results that it was given, or says "ok"."""
        self._replies = list(replies)

    def _next_reply(self, request):
        if self._replies:
            reply = self._replies.pop(0)
            return reply(request) if callable(reply) else reply
        return Reply(" ".join(request.results) or "ok")

    @property
    def prompt(self):
        return self.model.requests[-1]

    @property
    def codes(self):
        """The error code of each result in the newest request; None for one that worked."""
        return [json.loads(r)["code"] if r.startswith('{"error"') else None for r in self.prompt.results]

    # People

    async def ask(self, person, text, channel=None, **more):
        """Mentions the bot, and returns its last message once it is done; None if it said nothing."""
        return await self.reply_to(await self.mention(person, text, channel, **more))

    async def reply_to(self, post):
        await self.settle()
        return next((p for p in self.bot_posts(post.id)[::-1] if not p.deleted), None)

    async def command(self, person, path, where=None, **values):
        return await self._response(await self.slash(person, path, where, **values))

    async def admin(self, path, where=None, **values):
        return await self.command(self.owner, path, where, **values)

    async def admin_confirms(self, path, where=None, **values):
        return await self.push(self.owner, await self.admin(path, where, **values), "Confirm")

    async def push(self, person, post, label):
        return await self._response(await self.click(person, post, label))

    async def _response(self, interaction):
        if self.client:
            await self.settle()
        else:
            await self.until(lambda: interaction.original.text, "the response")
        return interaction.original

    async def button(self, label):
        def found():
            return next(
                (p for p in self.bot_posts()[::-1] if any(b["label"] == label for b in p.buttons)), None
            )

        return await self.until(found, f"a {label} button")

    async def follow_up(self, person, post, text):
        return await self._response(
            await self.submit(person, await self.click(person, post, "Follow up"), text)
        )

    def thread_on(self, post):
        return self.add_thread("thread", post)

    async def staff_for_hr(self):
        if self.client:
            await load_staff(Directory(self.app.core.store.db), STAFF, int(self.server.id))
        else:
            await self.admin("directory import", file=("staff.csv", STAFF))
        await self.admin("permissions allow", tool="search_employee", target=self.hr)

    # What is left behind

    @property
    def ledger(self):
        path = self.home / "ledger"
        return path.read_text().splitlines() if path.exists() else []

    @property
    def database_bytes(self):
        """Read by another process: closing a file here would drop this process's SQLite locks on it."""
        script = "import sys; sys.stdout.buffer.writelines(open(f, 'rb').read() for f in sys.argv[1:])"
        return subprocess.check_output([sys.executable, "-c", script, *self.home.glob("deskhand.db*")])

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.home / "deskhand.db", isolation_level=None)) as connection:
            return connection.execute(statement, values).fetchall()
