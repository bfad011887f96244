"""Which tools need an approval, and the requests that have not been concluded yet."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum, auto
from typing import NamedTuple

from bot.access.labels import Label
from bot.access.rules import Person, Place
from bot.clock import now
from bot.store.connection import Connection, Parameters, Row
from bot.store.database import Database
from bot.store.encoding import dump_label, load_label
from bot.store.records import (
    BY_AUTHOR,
    IN_SERVER,
    LISTED,
    NOT_PERSONAL,
    Erasure,
    Kept,
    Records,
    Table,
    named_values,
)
from bot.timer import Timer
from tools.base import Json


class State(StrEnum):
    """How a request stands. From DONE on it has ended, and is kept only until everyone has been told."""

    POSTING = auto()
    WAITING = auto()
    RUNNING = auto()
    DONE = auto()
    FAILED = auto()
    UNSURE = auto()
    REJECTED = auto()
    WITHDRAWN = auto()
    EXPIRED = auto()
    NOT_POSTED = auto()
    RESTORED = auto()
    TOOL_GONE = auto()
    TOOL_CHANGED = auto()
    DENIED = auto()
    MANAGER_CHANGED = auto()
    MANAGER_LEFT = auto()
    REPLACED = auto()
    # The causes of Gone.
    NOT_SERVED = auto()
    LEFT = auto()
    SHUT_OUT = auto()
    CHANNEL_DELETED = auto()


UNDECIDED = (State.POSTING, State.WAITING)
_IS_UNDECIDED = "state IN ('posting', 'waiting')"


class ApprovalRule(NamedTuple):
    """Who approves: the asker's manager if that is set and works, else the role, in the channel."""

    role_id: int
    channel_id: int
    manager: bool


class Approvers(NamedTuple):
    """Who may decide one request: a role, or else one person."""

    role_id: int
    manager_id: int


class ApprovalRequest(NamedTuple):
    id: int
    place: Place
    author_id: int
    language: str
    tool: str
    definition: Json  # as it was confirmed
    arguments: Json  # the asker's own; confirming has released them to the approvers
    label: Label  # of the arguments; from the decision on, of the outcome
    approvers: Approvers
    expires: int
    state: State = State.POSTING
    decider_id: int = 0
    detail: str = ""  # the result, or the reason for a rejection
    first_tried: int | None = None
    question_id: int = 0  # 0 once it or its answer is deleted: then the channel is not told again

    @property
    def is_open(self) -> bool:
        return self.state in UNDECIDED and self.expires > now()

    def awaits(self, person: Person) -> bool:
        role_id, manager_id = self.approvers
        has_role = role_id == self.place.server_id or role_id in person.role_ids
        return person.id != self.author_id and (has_role or person.id == manager_id)


_PLACE_COLUMNS = ("server_id", "conversation_id", "channel_id", "private_thread")
_OWN_COLUMNS = [name for name in ApprovalRequest._fields if name not in ("place", "approvers")]
_COLUMNS = [*_OWN_COLUMNS, *_PLACE_COLUMNS, *Approvers._fields]


class RequestPost(NamedTuple):
    """The message that asks the approvers."""

    channel_id: int
    message_id: int
    language: str


class ApprovalRules(Records):
    """Stores which tools need an approval. Every call asks, so the rules stay in memory."""

    def __init__(self, db: Database) -> None:
        super().__init__(db)
        self._rules: dict[tuple[int, str], ApprovalRule] = {}

    def tables(self) -> list[Table]:
        return [
            Table("approval_rules", NOT_PERSONAL, Kept("a new invitation must open nothing that was closed"))
        ]

    async def load(self) -> None:
        rows = await self._db.run("SELECT server_id, tool, role_id, channel_id, manager FROM approval_rules")
        self._rules = {(server_id, tool): ApprovalRule(*rule) for server_id, tool, *rule in rows}

    async def rules_as_commands(self) -> list[tuple[int, str]]:
        commands = []
        for (server_id, tool), rule in self._rules.items():
            role = f" role:<@&{rule.role_id}> channel:<#{rule.channel_id}>" if rule.role_id else ""
            manager = " manager:True" if rule.manager else ""
            commands.append((server_id, f"/permissions approval tool:{tool}{role}{manager}"))
        return commands

    def of(self, server_id: int, name: str, mcp_server: str | None = None) -> ApprovalRule | None:
        """Returns the tool's own rule, or else that of its whole MCP server."""
        shared = self._rules.get((server_id, f"{mcp_server}__*")) if mcp_server else None
        return self._rules.get((server_id, name), shared)

    async def set(self, server_id: int, name: str, rule: ApprovalRule) -> None:
        row = {"server_id": server_id, "tool": name} | rule._asdict()
        await self._db.run(f"REPLACE INTO approval_rules {named_values(row)}", row)
        await self.load()

    async def remove(self, server_id: int, name: str) -> None:
        await self._db.run("DELETE FROM approval_rules WHERE server_id = ? AND tool = ?", (server_id, name))
        await self.load()


class ApprovalRequests(Records):
    def __init__(self, db: Database, timer: Timer) -> None:
        super().__init__(db)
        self._timer = timer
        self._in_hand: list[int] = []

    def tables(self) -> list[Table]:
        unlink = [f"UPDATE approvals SET question_id = 0 WHERE question_id {LISTED}"]
        only_ids = Kept("it holds only the id of a message")
        return [
            Table(
                "approvals",
                BY_AUTHOR,
                IN_SERVER,
                messages=unlink,
                answers=unlink,
                own=("tool", "arguments", "state", "expires"),
                json_columns=["definition", "arguments"],
                time_columns=["expires"],
                made_at="id",
            ),
            Table("approval_posts", self._edit_posts_soon, self._edit_posts_soon, export=only_ids),
            Table(
                "approval_outcomes",
                BY_AUTHOR,
                IN_SERVER,
                age=f"{IN_SERVER} AND id < :before",
                counted=False,
                made_at="id",
            ),
        ]

    async def restored(self) -> None:
        await self._db.run(f"UPDATE approvals SET state = ? WHERE {_IS_UNDECIDED}", (State.RESTORED,))

    @contextmanager
    def in_hand(self, request_id: int) -> Iterator[None]:
        """Marks a request while it is posted or run. An unmarked one in those states was left by a crash."""
        self._in_hand.append(request_id)
        try:
            yield
        finally:
            self._in_hand.remove(request_id)
            self._timer.look_by(0)

    def is_in_hand(self, request_id: int) -> bool:
        return request_id in self._in_hand

    async def add(self, request: ApprovalRequest) -> None:
        encoded = {
            "definition": json.dumps(request.definition, ensure_ascii=False),
            "arguments": json.dumps(request.arguments, ensure_ascii=False),
            "label": dump_label(request.label),
        }
        values = request._asdict() | request.approvers._asdict() | vars(request.place) | encoded
        await self._db.run(f"INSERT INTO approvals {named_values(_COLUMNS)}", values)

    async def add_post(self, request_id: int, post: RequestPost) -> None:
        def add(connection: Connection) -> None:
            connection.execute(
                "INSERT INTO approval_posts (id, channel_id, message_id, language) VALUES (?, ?, ?, ?)",
                (request_id, *post),
            )
            sql = "UPDATE approvals SET state = ? WHERE id = ? AND state = ?"
            connection.execute(sql, (State.WAITING, request_id, State.POSTING))

        await self._db.transaction(add)

    async def get(self, request_id: int) -> ApprovalRequest | None:
        return next(iter(await self._select("id = ?", (request_id,))), None)

    async def state_of(self, request_id: int, author_id: int) -> State | None:
        """Returns the state of one of this person's requests, also after it was concluded."""
        sql = """SELECT state FROM approvals WHERE id = :id AND author_id = :author
                 UNION ALL SELECT state FROM approval_outcomes WHERE id = :id AND author_id = :author"""
        rows = await self._db.run(sql, {"id": request_id, "author": author_id})
        return State(rows[0][0]) if rows else None

    async def with_managers(self) -> list[ApprovalRequest]:
        """Returns the requests that wait for a manager."""
        return await self._select("manager_id AND state = ?", (State.WAITING,))

    async def post_of(self, request_id: int) -> RequestPost | None:
        sql = f"SELECT {', '.join(RequestPost._fields)} FROM approval_posts WHERE id = ?"
        return next(map(RequestPost._make, await self._db.run(sql, (request_id,))), None)

    async def open_in(self, server_id: int, author_id: int = 0) -> list[ApprovalRequest]:
        """Returns the requests that still wait. An author of 0 matches all."""
        condition = f"server_id = ? AND ? IN (0, author_id) AND {_IS_UNDECIDED} AND expires > ?"
        return await self._select(condition, (server_id, author_id, now()))

    async def due_by(self, unix_time: float) -> list[Row]:
        """Returns ids and times. All but those that wait are due at once, as are erased requests' posts."""
        return await self._db.run(
            """SELECT id, iif(state = 'waiting', expires, 0) AS due FROM approvals WHERE due <= ?
               UNION ALL SELECT id, 0 FROM approval_posts WHERE id NOT IN (SELECT id FROM approvals)""",
            (unix_time,),
        )

    async def advance(self, was: ApprovalRequest, moved: ApprovalRequest) -> bool:
        """Stores a request's new state. Returns False if something else has moved it on first."""
        unchanged = _IS_UNDECIDED if was.state in UNDECIDED else f"state = '{was.state}'"
        changed = await self._db.run(
            f"""UPDATE approvals SET state = ?, decider_id = ?, detail = ?, label = ?
                WHERE id = ? AND {unchanged} RETURNING 1""",
            (moved.state, moved.decider_id, moved.detail, dump_label(moved.label), was.id),
        )
        self._timer.look_by(0)
        return bool(changed)

    async def begin_telling(self, request_id: int) -> bool:
        """Notes the first try. Returns False if it was erased meanwhile."""
        sql = "UPDATE approvals SET first_tried = coalesce(first_tried, ?) WHERE id = ? RETURNING 1"
        return bool(await self._db.run(sql, (int(now()), request_id)))

    async def remove(self, request_id: int) -> None:
        """Deletes a request and the note of its post, and keeps only how it ended."""
        await self._db.run(
            f"""REPLACE INTO approval_outcomes (id, server_id, author_id, state)
                SELECT id, server_id, author_id, state FROM approvals WHERE id = ? AND NOT {_IS_UNDECIDED}""",
            (request_id,),
        )
        await self._db.run("DELETE FROM approval_posts WHERE id = ?", (request_id,))
        await self._db.run("DELETE FROM approvals WHERE id = ?", (request_id,))

    async def _edit_posts_soon(self, erasure: Erasure) -> int:
        self._timer.look_by(0)
        return 0

    async def _select(self, condition: str, values: Parameters) -> list[ApprovalRequest]:
        sql = f"SELECT {', '.join(_COLUMNS)} FROM approvals WHERE {condition} ORDER BY id"
        return [_request(dict(zip(_COLUMNS, row, strict=True))) for row in await self._db.run(sql, values)]


def _request(row: Json) -> ApprovalRequest:
    decoded = {
        "place": Place(**{column: row.pop(column) for column in _PLACE_COLUMNS}),
        "approvers": Approvers(row.pop("role_id"), row.pop("manager_id")),
        "definition": json.loads(row["definition"]),
        "arguments": json.loads(row["arguments"]),
        "label": load_label(row["label"]),
        "state": State(row["state"]),
    }
    return ApprovalRequest(**row | decoded)
