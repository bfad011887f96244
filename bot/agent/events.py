"""What a turn tells its front. No event holds anything that is private from where it was asked."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.access.labelled import Returned
from bot.llm.types import Call, Failure, Usage
from bot.store.history import Button
from tools import File, Tool


@dataclass(frozen=True)
class Result:
    """How one call ended."""

    call: Call
    tool: Tool | None
    content: str  # what the model hears
    code: str | None = None  # None: it worked
    ran: bool = False
    request_id: int = 0
    returned: Sequence[Returned] = ()

    @property
    def pending(self) -> bool:
        """Whether it waits for a second person."""
        return bool(self.request_id)


@dataclass(frozen=True)
class Drafted:
    text: str  # all of the answer so far


@dataclass(frozen=True)
class ToolsStarted:
    tools: list[Tool]


@dataclass(frozen=True)
class ToolsFinished:
    results: list[Result]


@dataclass(frozen=True)
class Answered:
    text: str
    notes: list[str]  # the small lines that code adds
    usage: Usage
    failure: Failure | None = None  # then the text ends in an apology
    buttons: Sequence[Button] = ()
    files: Sequence[File] = ()


@dataclass(frozen=True)
class TurnedPrivate:
    """The channel may see no more of this turn. Only `AnsweredPrivately` follows."""


@dataclass(frozen=True)
class AnsweredPrivately:
    """The answer is stored for the asker, under the question's id."""

    failure: Failure | None


Event = Drafted | ToolsStarted | ToolsFinished | Answered | TurnedPrivate | AnsweredPrivately
