"""What a turn starts from, and what it needs of its front."""

import time
from collections.abc import Container
from dataclasses import dataclass, field
from typing import Protocol

from bot.access.labels import PLAIN, Label
from bot.access.rules import Person, Place
from bot.access.viewer import Viewer
from bot.store.history import Message
from bot.store.servers import Server
from tools import Tool
from tools.base import Json


@dataclass(frozen=True, kw_only=True)
class Asker:
    """Who wants something, and where."""

    server: Server
    viewer: Viewer
    name: str
    language: str
    direct: bool = False  # only they can read the reply: a DM, a private /ask, the terminal
    unattended: bool = False  # nobody is there to click
    roles_read_at: float = field(default_factory=time.monotonic)

    @property
    def person(self) -> Person:
        return self.viewer.person

    @property
    def place(self) -> Place:
        return self.viewer.place


@dataclass(frozen=True)
class Attachments:
    """What came with a question."""

    quoted: str = ""  # the message that it replies to, with its speaker
    attached: str = ""  # the text of its files
    images: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # on files that could not be read
    earlier_lines: str = ""  # of a question that was joined from several messages: the asker's own words


@dataclass(frozen=True, kw_only=True)
class Question(Asker):
    """Where a turn starts."""

    message: Message
    label: Label = PLAIN  # of what it brings along, such as a quote
    attachments: Attachments = field(default_factory=Attachments)
    tool_choice: str = ""  # empty: TOOL_CHOICE
    in_progress: Container[int] = ()  # ids of questions that other turns are answering


@dataclass(frozen=True)
class Confirmation:
    """A call that waits for the asker's click."""

    tool: Tool
    arguments: Json
    label: Label  # of the arguments
    private: bool  # the channel may not see it
    note: str = ""  # who else will see it


class Front(Protocol):
    """Discord or the terminal, as far as the gate needs them."""

    async def confirm(self, request: Confirmation) -> bool: ...

    async def fresh_person(self) -> Person | None:
        """The asker with the roles of this moment, or None if those cannot be had."""
