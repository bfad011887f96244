"""A question, what a turn needs of its front, and what it learns on the way."""

import time
from collections.abc import Container
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Protocol

from bot.access.labels import PLAIN, Provenance
from bot.access.rules import Person, Place
from bot.agent.events import Result
from bot.agent.toolbox import Toolbox
from bot.store.encoding import load_provenance
from bot.store.history import Message, StoredMessage
from bot.store.servers import Server
from tools import Tool, ToolContext
from tools.base import Json


@dataclass(frozen=True)
class Attachments:
    """What came with a question."""

    quoted: str = ""  # the message that it replies to, with its speaker
    attached: str = ""  # the text of its files
    images: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # on files that could not be read
    provenance: Provenance = PLAIN  # of the quote


@dataclass(frozen=True)
class Question:
    message: Message
    person: Person
    place: Place
    server: Server
    language: str
    name: str = ""
    direct: bool = False  # only the asker can read the reply
    reads_history: bool = True
    tool_choice: str = ""  # empty: TOOL_CHOICE
    attachments: Attachments = field(default_factory=Attachments)
    roles_read_at: float = field(default_factory=time.monotonic)
    in_progress: Container[int] = ()  # ids of questions that other turns are answering


@dataclass(frozen=True)
class Confirmation:
    tool: Tool
    arguments: Json
    provenance: Provenance
    sealed: bool  # the channel may not see it


class Front(Protocol):
    async def confirm(self, request: Confirmation) -> bool: ...

    async def fresh_person(self) -> Person | None:
        """The asker with the roles of this moment, or None if those cannot be had."""

    async def still_there(self, hits: list[StoredMessage]) -> list[StoredMessage]:
        """Those of the stored messages that are known to stand, as they now read."""


@dataclass
class Turn:
    question: Question
    front: Front
    toolbox: Toolbox
    context: ToolContext
    person: Person
    roles_read_at: float
    text: str = ""  # the answer, as far as whole rounds have given it
    provenance: Provenance = PLAIN
    private: bool = False  # a tool with private results has run
    rounds: list[list[Result]] = field(default_factory=list)
    given_urls: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    @property
    def withheld(self) -> bool:
        """The channel may see no more of this turn."""
        return self.private and not self.question.direct

    @property
    def confidential(self) -> bool:
        """The answer is for the asker alone."""
        return self.private or self.question.direct

    @property
    def today(self) -> date:
        return datetime.now(self.context.timezone).date()

    def reads(self, entries: list[StoredMessage]) -> None:
        """Takes on the provenance of stored messages that go into its prompt."""
        place = self.question.place
        for held in {entry.provenance for entry in entries}:
            self.provenance |= load_provenance(held)
        # A thread's first post may be a copy of one of our answers.
        if place.in_thread and any(entry.id == place.conversation_id for entry in entries):
            self.provenance |= self.toolbox.behind_copy(self.question.server, place)

    def may_see(self, held: Provenance) -> bool:
        return self.toolbox.may_see(held, self.question.server, self.person, self.question.place)


# Set for the task of each call, so that built-in tools reach their turn with no more than a ToolContext.
current_turn: ContextVar[Turn] = ContextVar("current_turn")
