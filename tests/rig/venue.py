"""The stand-ins, the servers on them, and the bot as a process that is connected to them."""

import asyncio
import contextlib
import os
import shutil
import signal
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

import psutil
from aiohttp import web

from .gateway import Gateway
from .model import Model
from .rest import Rest
from .world import (
    CATEGORY,
    EPHEMERAL,
    FORUM,
    PATIENCE_S,
    READ_HISTORY,
    STAGE,
    TEXT,
    THREAD,
    VOICE,
    Channel,
    Person,
    Post,
    Role,
    Server,
)

T = TypeVar("T")


class Venue:
    """One server, `#general`, and `owner`, who owns both the server and the application."""

    def __init__(self) -> None:
        self.home = Path(tempfile.mkdtemp(prefix="rig-"))
        self.bot, self.owner = Person("bot", bot=True), Person("owner")
        self.gateway = Gateway(self.bot, [])
        self.rest, self.model = Rest(self.gateway, self.owner), Model()
        self.server = self.add_server("Acme", self.owner)
        self.general = self.add_channel("general")
        self.process: asyncio.subprocess.Process | None = None
        self._runners: list[web.AppRunner] = []

    async def __aenter__(self) -> Self:
        self.discord_host = self.rest.host = await self.listen(self.rest.app())
        self.model_url = f"http://{await self.listen(self.model.app())}/v1"
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.kill()
        for runner in self._runners:
            await runner.cleanup()
        shutil.rmtree(self.home, ignore_errors=True)

    async def listen(self, app: web.Application) -> str:
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
        self._runners.append(runner)
        return f"127.0.0.1:{runner.addresses[0][1]}"

    # Before the bot starts

    def add_server(self, name: str, owner: Person, with_bot: bool = True) -> Server:
        server = Server(name, owner)
        self.rest.people |= {owner.id: owner, self.bot.id: self.bot}
        if with_bot:
            self._join(server)
        return server

    def _join(self, server: Server) -> None:
        server.roles.append(Role("bot", managed_by=self.bot.id))
        server.members[self.bot] = [server.roles[-1]]
        self.gateway.servers.append(server)

    def add_channel(self, name: str, server: Server | None = None, under: Channel | None = None) -> Channel:
        """Under a category it is a channel; under a channel, a thread."""
        server = server or (under and under.server) or self.server
        channel = Channel(name, server, THREAD if under and under.type != CATEGORY else TEXT, under)
        server.channels.append(channel)
        return self.rest.channels.setdefault(channel.id, channel)

    def add_category(self, name: str, server: Server | None = None) -> Channel:
        category = self.add_channel(name, server)
        category.type = CATEGORY
        return category

    def add_forum(self, name: str, server: Server | None = None, under: Channel | None = None) -> Channel:
        forum = self.add_channel(name, server, under)
        forum.type = FORUM
        return forum

    def add_voice_channel(
        self, name: str, stage: bool = False, server: Server | None = None, under: Channel | None = None
    ) -> Channel:
        channel = self.add_channel(name, server, under)
        channel.type = STAGE if stage else VOICE
        return channel

    def add_thread(
        self,
        name: str,
        under: Channel | Post,
        private: bool = False,
        members: Sequence[Person] = (),
        archived: bool = False,
        at: float | None = None,
    ) -> Channel:
        """In a channel, or grown from a message. Its first member started it."""
        thread = self.rest.new_thread(name, under, members[0] if members else self.owner, private, at)
        thread.members, thread.archived = set(members), archived
        return thread

    def add_role(
        self, name: str, permissions: int = 0, server: Server | None = None, mentionable: bool = False
    ) -> Role:
        role = Role(name, permissions, mentionable=mentionable)
        (server or self.server).roles.append(role)
        return role

    def add_member(self, name: str, *roles: Role, server: Server | None = None, **traits: Any) -> Person:
        person = Person(name, **traits)
        (server or self.server).members[person] = list(roles)
        return self.rest.people.setdefault(person.id, person)

    # While the bot runs

    async def create_channel(
        self, name: str, server: Server | None = None, under: Channel | None = None
    ) -> Channel:
        channel = self.add_channel(name, server, under)
        await self.gateway.dispatch_channel("CREATE", channel, newly_created=True)
        return channel

    async def create_thread(
        self, name: str, under: Channel | Post, private: bool = False, members: Sequence[Person] = ()
    ) -> Channel:
        thread = self.add_thread(name, under, private, members)
        await self.rest.announce_thread(thread)
        return thread

    async def archive_thread(self, thread: Channel, locked: bool = False) -> None:
        thread.locked = locked
        await self.gateway.set_archived(thread, True)

    async def join_thread(self, person: Person, thread: Channel) -> None:
        await self.gateway.set_thread_member(thread, person, True)

    async def leave_thread(self, person: Person, thread: Channel) -> None:
        await self.gateway.set_thread_member(thread, person, False)

    async def update_channel(self, channel: Channel) -> None:
        """Tells the bot of a change, such as to the overwrites."""
        await self.gateway.dispatch_channel("UPDATE", channel)

    async def move_channel(self, channel: Channel, category: Channel | None) -> None:
        channel.parent = category
        await self.update_channel(channel)

    async def delete_channel(self, channel: Channel) -> None:
        """Threads and messages go too, with no events of their own; a category's channels stay."""
        assert channel.server
        below = [other for other in channel.server.channels if other.parent is channel]
        doomed = [channel] if channel.type == CATEGORY else [channel, *below]
        for gone in doomed:
            channel.server.channels.remove(gone)
            del self.rest.channels[gone.id]
        for post in self.rest.posts.values():
            post.deleted |= post.channel in doomed
        await self.gateway.dispatch_channel("DELETE", channel)
        if channel.type == CATEGORY:
            for orphan in below:
                await self.move_channel(orphan, None)

    async def create_role(self, name: str, permissions: int = 0, server: Server | None = None) -> Role:
        role = self.add_role(name, permissions, server)
        await self.gateway.dispatch_server("GUILD_ROLE_CREATE", server or self.server, role=role.json())
        return role

    async def update_role(self, role: Role) -> None:
        """Tells the bot of a change, such as to the permissions."""
        server = self._server_with(role)
        await self.gateway.dispatch_server("GUILD_ROLE_UPDATE", server, role=role.json())
        await self.gateway.dispatch_access(server)

    async def delete_role(self, role: Role) -> None:
        """Its holders lose it with no events of their own."""
        server = self._server_with(role)
        for roles in (server.roles, *server.members.values()):
            roles[:] = [other for other in roles if other is not role]
        await self.gateway.dispatch_server("GUILD_ROLE_DELETE", server, role_id=role.id)
        for channel in server.channels:
            if channel.overwrites.pop(role, None):
                await self.update_channel(channel)
        await self.gateway.dispatch_access(server)

    def _server_with(self, role: Role) -> Server:
        return next(server for server in self.gateway.servers if role in server.roles)

    async def set_roles(self, person: Person, *roles: Role, server: Server | None = None) -> None:
        """In place of those that they have. The bot keeps its own role."""
        server = server or self.server
        server.members[person] = [*(role for role in server.members[person] if role.managed_by), *roles]
        await self._update_member(person, server)

    async def time_out(self, person: Person, seconds: float = 3600, server: Server | None = None) -> None:
        """Times a member out from now on. With 0 seconds it lifts their timeout."""
        server = server or self.server
        server.timed_out_until[person] = time.time() + seconds if seconds else 0
        await self._update_member(person, server)

    async def _update_member(self, person: Person, server: Server) -> None:
        if self.gateway.hears_of(person):
            await self.gateway.dispatch_server("GUILD_MEMBER_UPDATE", server, **server.member_json(person))
        await self.gateway.dispatch_access(server)

    async def remove_member(self, person: Person, server: Server | None = None) -> None:
        server = server or self.server
        del server.members[person]
        for channel in server.channels:
            channel.members.discard(person)
        if self.gateway.hears_of(person):
            await self.gateway.dispatch_server("GUILD_MEMBER_REMOVE", server, user=person.json())

    async def invite_bot(self, server: Server) -> None:
        if server not in self.gateway.servers:
            self._join(server)
        await self.gateway.dispatch("GUILD_CREATE", self.gateway.server_json(server))

    async def remove_bot(self, server: Server) -> None:
        self.gateway.servers.remove(server)
        del server.members[self.bot]
        server.roles[:] = [role for role in server.roles if role.managed_by != self.bot.id]
        await self.gateway.dispatch("GUILD_DELETE", {"id": server.id})

    @contextlib.asynccontextmanager
    async def offline(self, resumable: bool) -> AsyncIterator[None]:
        """The bot hears nothing inside the block. A RESUME then replays it all; a new IDENTIFY, nothing."""
        socket, self.gateway.socket = self.gateway.socket, None
        assert socket is not None, "the bot is not connected"
        yield
        await socket.send_json({"op": 7, "d": None} if resumable else {"op": 9, "d": False})
        await self.until(lambda: self.gateway.socket is not None, "the bot to connect again")

    async def drop_socket(self, resumable: bool) -> None:
        """Returns once the bot is back; discord.py waits five seconds before a new IDENTIFY."""
        async with self.offline(resumable):
            pass

    # The bot's process

    async def start(self, command: list[str], settle_s: float = 2.5, **settings: str) -> None:
        """Starts the bot and waits out discord.py's two-second wait for servers."""
        env = {
            "PATH": os.environ["PATH"], "HOME": str(self.home), "LANG": "C.UTF-8",
            "PYTHONPATH": str(Path(__file__).parent / "site"), "RIG_DISCORD": self.discord_host,
            "DISCORD_TOKEN": "rig.discord.secret", "OPENAI_BASE_URL": self.model_url,
            "OPENAI_API_KEY": "sk-rig-secret", "MODEL": "rig", **settings,
        }  # fmt: skip
        self.gateway.identified.clear()
        began = time.perf_counter()
        with (self.home / "bot.log").open("ab") as log:
            process = self.process = await asyncio.create_subprocess_exec(
                *command, cwd=self.home, env=env, stdin=asyncio.subprocess.DEVNULL, stdout=log, stderr=log
            )
        await self.until(
            lambda: self.gateway.identified.is_set() or process.returncode is not None, "a login"
        )
        assert process.returncode is None, f"the bot exited: {self.log[-600:]}"
        self.start_s = self.gateway.identified_at - began
        await asyncio.sleep(settle_s)

    async def stop(self, signal: int = signal.SIGTERM, seconds: float = PATIENCE_S) -> int:
        """Signals the bot and returns its exit code, which is negative if the signal killed it."""
        process = self.process
        assert process, "the bot was not started"
        process.send_signal(signal)
        await self.until(lambda: process.returncode is not None, "the bot to exit", seconds)
        return await process.wait()

    async def kill(self) -> None:
        if self.process and self.process.returncode is None:
            with contextlib.suppress(psutil.Error):
                parent = psutil.Process(self.process.pid)
                for process in [parent, *parent.children(recursive=True)]:
                    process.kill()
            await self.process.wait()

    @property
    def log(self) -> str:
        return (self.home / "bot.log").read_text(errors="replace")

    # What people see

    def bot_posts(self, after: str = "0") -> list[Post]:
        return [p for p in self.rest.posts.values() if p.author is self.bot and int(p.id) > int(after)]

    def ever_shown_to(self, person: Person) -> str:
        """Every state of every bot message that was not for someone else alone, in whatever channel."""
        posts = [post for post in self.bot_posts() if post.only_for in (None, person)]
        return "\n".join(text for post in posts for _, text in post.versions)

    def ever_readable_by(self, person: Person) -> str:
        """Those states that were shown where this person could then view, and all they can scroll back to."""
        texts = []
        for post in self.bot_posts():
            states = zip(post.versions, post.audiences, strict=True)
            seen = [text for (_, text), audience in states if person in audience]
            stays = not post.deleted and not post.data["flags"] & EPHEMERAL
            if stays and post.channel.permits(person, READ_HISTORY) and post.text not in seen:
                seen.append(post.text)
            texts += seen
        return "\n".join(texts)

    async def until(self, found: Callable[[], T | None], what: str, seconds: float = PATIENCE_S) -> T:
        deadline = time.perf_counter() + seconds
        while not (result := found()):
            assert time.perf_counter() < deadline, f"{self.log[-1500:]}\nwaited {seconds:g} s for {what}"
            await asyncio.sleep(0.01)
        return result

    async def shown(self, text: str, seconds: float = PATIENCE_S) -> Post:
        return await self.until(
            lambda: next((p for p in self.bot_posts() if text in p.text), None), repr(text), seconds
        )
