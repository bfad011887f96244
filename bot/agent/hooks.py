"""Where a feature takes part in every turn."""

from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from bot.access.labelled import Labelled, Returned
from bot.access.labels import Label
from bot.access.rules import Resource
from bot.access.viewer import Viewer
from bot.agent.caller import Caller, Profile
from bot.agent.turn import Question
from bot.llm.types import Failure
from bot.store.history import Button, StoredMessage
from bot.store.servers import Server
from tools import Tool
from tools.base import Json

# Finds text for the prompt, or None. It takes on no label itself: the gate does that if the text is used.
Lookup = Callable[[], Awaitable[Labelled[str] | None]]


@dataclass(frozen=True)
class Turn:
    """A turn before its first round."""

    caller: Caller
    _through_gate: Callable[[Caller, str, Json, Lookup], Awaitable[str | None]]
    tool_choice: str
    system: list[str] = field(default_factory=list)  # must seldom change, so that prompt caches hit
    tool_guidance: list[str] = field(default_factory=list)  # as `system`, in a request that has tools
    context: list[str] = field(default_factory=list)  # stands just before the question

    @property
    def question(self) -> Question:
        return self.caller.question

    async def look_up(self, tool_name: str, lookup: Lookup, /, **arguments: object) -> str | None:
        """Reads ahead, under the rules of that tool and audited as a call with those arguments.

        Returns None if there is nothing, or if the call would be refused, or need a click or an approval.
        """
        return await self._through_gate(self.caller, tool_name, arguments, lookup)


class Guess(NamedTuple):
    """Text for the first request that may well be of no use."""

    text: str
    on_withdrawn: Callable[[], None]
    # The same for the embedded model's template. If there are any, it answers from them alone.
    documents: Sequence[Json]


@dataclass(frozen=True)
class FinishedTurn:
    """A turn whose answer is whole, and is yet to be stored and shown. Hooks may add notes and buttons."""

    caller: Caller  # it has the label, and the result of each call
    text: str  # the model's words, as people will see them; empty if it chose to say nothing
    failure: Failure | None  # why the model gave no whole answer
    cited: Sequence[Returned]
    notes: list[str]
    buttons: list[Button] = field(default_factory=list)
    closest: list[Returned] = field(default_factory=list)  # sources that it drew on and did not cite
    used: list[Tool] = field(default_factory=list)  # for the footer, besides those that the model called
    fell_back_after: Failure | None = None  # why the fallback model was asked

    @property
    def question(self) -> Question:
        """A hook must store nothing of a question that `was_erased`."""
        return self.caller.question


class AnswerEditor(Protocol):
    """What a feature does to the model's words, in a turn in which it has taken part."""

    def shown(self, text: str) -> str:
        """Returns a draft, or the whole answer, as people see it."""

    def replayed(self, text: str) -> str:
        """Returns the answer as later prompts get it."""

    def cited(self, shown: str) -> Sequence[Returned]:
        """Returns the sources that the answer names."""


class Approval(NamedTuple):
    """A call must wait for a second person."""

    note: str  # for the asker's form: who will see the request
    # Takes the exact arguments and their label, and returns the request's id and what the model hears.
    request: Callable[[Json, Label], Awaitable[tuple[int, str]]]  # raises ToolError


class Hooks:
    """A feature's part in every turn. Each hook must cost nothing on a server that does not use it."""

    def resources(self, server: Server) -> Mapping[str, Resource]:
        """Returns what rules can name besides tools, by name. Each check of a lock asks for it."""
        return {}

    def hidden_tools(self, server: Server, viewer: Viewer) -> Collection[str]:
        """Returns its tools that are of no use to this person, and so are neither offered nor named."""
        return ()

    def spare_tools(self, caller: Caller) -> Collection[str]:
        """Returns its tools that the next request can do without. They stay listed, and callable."""
        return ()

    def examples(self, viewer: Viewer, language: str) -> Iterable[str]:
        """Returns questions on the company's data that this person can ask. All here may see them."""
        return ()

    async def describe(self, server: Server, user_id: int, profile: Profile) -> None:
        """Adds what it knows of a person. A feature that is listed later has the last word."""

    def choose_history(self, caller: Caller, messages: list[StoredMessage]) -> list[StoredMessage]:
        """Returns those of the channel's messages that the prompt should hold."""
        return messages

    async def brief(self, turn: Turn) -> None:
        """Adds to the prompt, once the history is read. Others' words are read with `turn.look_up`."""

    async def guess(self, turn: Turn) -> Guess | None:
        """Looks up what may save a round. A round that would need a click for it alone is asked without."""
        return None

    def approval(self, caller: Caller, tool: Tool) -> Callable[[], Awaitable[Approval]] | None:
        """Returns what finds the approvers or else raises ToolError, if the tool needs an approval."""
        return None

    async def request_state(self, caller: Caller, request_id: int) -> str | None:
        """Says what has become of a request that an earlier turn made, if this person may know."""
        return None

    def editor(self, caller: Caller) -> AnswerEditor | None:
        """Returns what rewrites the model's words in this turn."""
        return None

    async def after_turn(self, turn: FinishedTurn) -> None:
        """Acts on a turn that was answered or that the model failed. A stopped turn does not come here."""
