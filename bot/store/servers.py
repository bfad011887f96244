"""Each server's settings, rules and history marks. Every message needs them, so they stay in memory."""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from functools import partial
from typing import Any, NamedTuple

from bot.access.rules import Place, Rule, Rules
from bot.clock import MAX_AHEAD_S, id_days_ago, time_of
from bot.store.database import Database
from bot.store.records import BY_USER, IN_SERVER, NOT_PERSONAL, Kept, Records, Table
from bot.store.rules import delete_rule, read_rules, write_rule
from bot.store.settings import ServerSettings

LOCAL_WORKSPACE = 0  # the terminal's server, until a real one is served


class Recording(IntEnum):
    """The switch of `/history`."""

    OFF = 0
    ON = 1
    OFF_WITH_CATEGORY = 2


class Standing(NamedTuple):
    """Whether the bot works for a server, and why."""

    name: str = ""
    served: bool = False
    vouched: bool = False  # the application's owner has used the bot there as an admin
    application_id: int = 0  # of the bot that is in it


@dataclass
class Server:
    """One Discord server, as it is stored."""

    id: int
    standing: Standing = field(default_factory=Standing)
    settings: ServerSettings = field(default_factory=ServerSettings)
    rules: Rules = field(default_factory=Rules)
    recording: dict[int, Recording] = field(default_factory=dict)  # by thread, channel or category
    erased_until: dict[int, int] = field(default_factory=dict)  # a message id, by those or by person

    @property
    def served(self) -> bool:
        return self.standing.served

    @property
    def retained_from(self) -> int:
        """The id before which its messages have outlived the retention."""
        return id_days_ago(self.settings.retention_days)

    def records(self, place: Place) -> bool:
        """Says whether history is on there. The nearest switch wins."""
        scopes = (place.conversation_id, *place.scopes)
        return next((self.recording[s] is Recording.ON for s in scopes if s in self.recording), True)

    def note_erased(self, subject_ids: Iterable[int], until_id: int) -> None:
        for subject_id in subject_ids:
            self.erased_until[subject_id] = max(until_id, self.erased_until.get(subject_id, 0))

    def was_erased(self, message_id: int, author_id: int, place: Place) -> bool:
        subjects = (author_id, place.conversation_id, *place.scopes)
        return any(message_id <= self.erased_until.get(subject, 0) for subject in subjects)


class Servers(Records):
    def __init__(self, db: Database) -> None:
        super().__init__(db)
        self.known: dict[int, Server] = {}
        self.first_served_id = 0

    def tables(self) -> list[Table]:
        closed = Kept("a new invitation must open nothing that was closed")
        own_deny = Kept("nobody may erase their own deny")
        marks = Kept("it keeps what was erased from being fetched again")
        return [
            Table("install_notes", NOT_PERSONAL, Kept("it is about the whole install")),
            Table("servers", NOT_PERSONAL, closed),
            Table("rules", own_deny, closed, export=f"{IN_SERVER} AND target_id = :user"),
            Table("removals", NOT_PERSONAL, closed),
            Table("history_marks", marks, marks, export=f"{IN_SERVER} AND subject_id = :user"),
            Table("last_servers", BY_USER, IN_SERVER, counted=False),
        ]

    async def load(self) -> None:
        """Updates the servers in place, as turns in progress hold them."""
        self.first_served_id = await self.install_note("first_server") or 0
        sql = f"SELECT id, settings, {', '.join(Standing._fields)} FROM servers"
        for server_id, settings, *standing in await self._db.run(sql):
            server = self.known.setdefault(server_id, Server(server_id))
            server.standing = Standing(*standing)
            server.settings = ServerSettings().changed(json.loads(settings))
        for server in list(self.known.values()):
            await self._load_rules(server)
        for server_id, subject, count in await self._db.run("SELECT server_id, subject, count FROM removals"):
            if server_id in self.known:
                self.known[server_id].rules.removals[subject] = count
        sql = "SELECT server_id, subject_id, since_id, recording FROM history_marks"
        for server_id, subject_id, since_id, recording in await self._db.run(sql):
            server = self.known.setdefault(server_id, Server(server_id))
            server.erased_until[subject_id] = max(since_id, server.erased_until.get(subject_id, 0))
            if recording is not None:
                server.recording.setdefault(subject_id, Recording(recording))

    async def install_note(self, name: str) -> Any:
        """Returns what was noted about the whole install under that name, or None."""
        rows = await self._db.run("SELECT value FROM install_notes WHERE name = ?", (name,))
        return rows[0][0] if rows else None

    async def set_install_note(self, name: str, value: object) -> None:
        await self._db.run("REPLACE INTO install_notes (name, value) VALUES (?, ?)", (name, value))

    async def save(self, server_id: int, standing: Standing) -> Server:
        await self._db.run(
            """INSERT INTO servers (id, name, served, vouched, application_id) VALUES (?, ?, ?, ?, ?)
               ON CONFLICT DO UPDATE SET name = ?, served = ?, vouched = ?, application_id = ?""",
            (server_id, *standing, *standing),
        )
        server = self.known.setdefault(server_id, Server(server_id))
        server.standing = standing
        return server

    async def set_first(self, server_id: int) -> None:
        """Notes which server gets the plugins, for good."""
        if not self.first_served_id:
            self.first_served_id = server_id
            await self.set_install_note("first_server", server_id)

    async def configure(self, server: Server, **changes: Any) -> None:
        sql = "UPDATE servers SET settings = json_patch(settings, ?) WHERE id = ?"
        await self._db.run(sql, (json.dumps(changes), server.id))
        server.settings = server.settings.changed(changes)

    async def set_rule(self, server: Server, rule: Rule) -> None:
        await self._db.transaction(partial(write_rule, server.id, rule))
        await self._load_rules(server)

    async def remove_rule(self, server: Server, rule: Rule) -> bool:
        """Removes the rule, or the one that says its opposite. Returns whether there was either."""
        removed = await self._db.transaction(partial(delete_rule, server.id, rule))
        await self._load_rules(server)
        return removed

    async def _load_rules(self, server: Server) -> None:
        server.rules.replace(await read_rules(self._db, server.id))

    async def mark_erased(self, server: Server, subject_ids: Collection[int], until_id: int) -> None:
        server.note_erased(subject_ids, until_id)
        for subject_id in subject_ids:
            await self._save_mark(server, subject_id)

    async def pull_back_marks(self, server: Server, latest_id: int) -> None:
        """Moves back a mark that a wrong clock put in the future, which would keep new messages out."""
        for subject_id, until_id in list(server.erased_until.items()):
            if time_of(until_id) > time_of(latest_id) + MAX_AHEAD_S:
                server.erased_until[subject_id] = latest_id
                await self._save_mark(server, subject_id)

    async def set_recording(self, server: Server, subject_id: int, recording: Recording | None) -> None:
        if recording is None:
            server.recording.pop(subject_id, None)
        else:
            server.recording[subject_id] = recording
        await self._save_mark(server, subject_id)

    async def _save_mark(self, server: Server, subject_id: int) -> None:
        mark = (server.erased_until.get(subject_id, 0), server.recording.get(subject_id))
        sql = "REPLACE INTO history_marks (server_id, subject_id, since_id, recording) VALUES (?, ?, ?, ?)"
        await self._db.run(sql, (server.id, subject_id, *mark))

    async def note_use(self, user_id: int, server_id: int) -> None:
        await self._db.run(
            """INSERT INTO last_servers (user_id, server_id) VALUES (:user, :server)
               ON CONFLICT DO UPDATE SET server_id = :server WHERE server_id != :server""",
            {"user": user_id, "server": server_id},
        )

    async def last_used_by(self, user_id: int) -> int:
        sql = "SELECT server_id FROM last_servers WHERE user_id = ?"
        rows = await self._db.run(sql, (user_id,))
        return rows[0][0] if rows else 0

    async def where_seen(self, user_id: int) -> set[int]:
        """Returns the servers in which someone has written or asked. It is slow."""
        sql = """SELECT server_id FROM usage WHERE user_id = :user
                 UNION SELECT server_id FROM messages WHERE author_id = :user"""
        return {row[0] for row in await self._db.scan(sql, {"user": user_id}, whole_table=True)}
