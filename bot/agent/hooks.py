"""Where a feature takes part in every turn."""

from collections.abc import Awaitable, Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from bot.access.labels import Label
from bot.access.rules import Resource
from bot.access.viewer import Viewer
from bot.agent.caller import Caller, Profile
from bot.agent.turn import Question
from bot.store.servers import Server
from tools import Tool
from tools.base import Json


@dataclass
class Briefing:
    """Lines for the prompt. Whatever has a label is read through the caller first."""

    system: list[str] = field(default_factory=list)  # must seldom change, so that prompt caches hit
    context: list[str] = field(default_factory=list)  # stands just before the question


class Approval(NamedTuple):
    """A call must wait for a second person."""

    note: str  # for the asker's form: who will see the request
    # Takes the exact arguments and their label, and returns what the model hears. Raises ToolError.
    request: Callable[[Json, Label], Awaitable[Json]]


class Hooks:
    """A feature overrides what it needs. Each must cost nothing on a server that does not use the feature."""

    def resources(self, server: Server) -> Iterable[Resource]:
        """What rules can name, besides tools."""
        return ()

    def hidden_tools(self, server: Server, viewer: Viewer) -> Collection[str]:
        """Those of its tools that are of no use to this person, and so are neither offered nor named."""
        return ()

    async def describe(self, server: Server, user_id: int, profile: Profile) -> None:
        """Adds what it knows of a person. A feature that is listed later has the last word."""

    async def brief(self, question: Question, caller: Caller, briefing: Briefing) -> None:
        """Runs once the history is read, before the model is asked."""

    async def approval(self, caller: Caller, tool: Tool) -> Approval | None:
        """Raises ToolError if the call needs an approval that nobody could be asked for."""
        return None
