"""What a turn starts from, and what it needs of its front."""

import time
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from bot.access.labels import PLAIN, Label
from bot.access.rules import Person, Place
from bot.access.viewer import Viewer
from bot.store.history import Message, Origin
from bot.store.servers import Server
from bot.store.sheets.jobs import Sheets
from tools import Tool
from tools.base import Json


@dataclass(frozen=True)
class Attachments:
    """What came with a question."""

    quoted: str = ""  # the message that it replies to, with its speaker
    attached: str = ""  # the text of its files
    images: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # on files that could not be read
    earlier_lines: str = ""  # of a question that was joined from several messages: the asker's own words
    sheets: Sequence[tuple[str, Sheets]] = ()  # its spreadsheets, each whole, with its file's name


@dataclass(frozen=True, kw_only=True)
class Question:
    """Who wants what, and where. A call that is made outside any turn has one with no words."""

    server: Server
    viewer: Viewer
    name: str
    language: str
    message: Message
    direct: bool = False  # only they can read the reply: a DM, a private /ask, the terminal
    unattended: bool = False  # nobody is there to click
    overheard: bool = False  # it did not mention the bot, which may say nothing
    title: str = ""  # of the thread or forum post in which it is asked
    label: Label = PLAIN  # of what it brings along, such as a quote
    attachments: Attachments = field(default_factory=Attachments)
    tool_choice: str = ""  # empty: TOOL_CHOICE
    in_progress: Container[int] = ()  # ids of questions that other turns are answering
    roles_read_at: float = field(default_factory=time.monotonic)

    @property
    def person(self) -> Person:
        return self.viewer.person

    @property
    def place(self) -> Place:
        return self.viewer.place

    @property
    def words(self) -> str:
        """The text of all its lines."""
        return "\n".join(filter(None, [self.attachments.earlier_lines, self.message.text]))

    @property
    def origin(self) -> Origin:
        return Origin(self.place, self.message.id, self.message.slash)

    @property
    def was_erased(self) -> bool:
        """Whether its author or its place has been erased since it was asked."""
        return self.server.was_erased(self.message.id, self.person.id, self.place)

    @property
    def author_was_erased(self) -> bool:
        return self.server.was_erased(self.message.id, self.person.id, Place(self.server.id))


@dataclass(frozen=True)
class Confirmation:
    """A call that waits for the asker's click."""

    tool: Tool
    arguments: Json
    label: Label  # of the arguments
    private: bool  # the channel may not see it
    note: str  # what else the asker should know, such as who will see it
    worded: Mapping[str, str]  # Markdown that stands for an argument's value


class Front(Protocol):
    """Discord or the terminal, as far as the gate needs them."""

    async def confirm(self, request: Confirmation) -> bool: ...

    async def fresh_person(self) -> Person | None:
        """Returns the asker with the roles of this moment, or None if those cannot be had."""


@dataclass(frozen=True)
class FixedFront:
    """A front at which nobody is asked: the person stays as given, and every call gets the same answer."""

    person: Person
    confirms: bool

    async def confirm(self, request: Confirmation) -> bool:
        return self.confirms

    async def fresh_person(self) -> Person:
        return self.person
