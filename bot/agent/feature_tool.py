"""`@feature_tool`: like a plugin's `@tool`, but the function is handed the Caller."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field, WithJsonSchema

from bot.agent.caller import Caller
from tools import Tool, ToolError
from tools.base import Json
from tools.decorator import Function, from_function

# An id or a page: it fits a column, and the model is spared the bounds.
Position = Annotated[int, Field(ge=0, lt=2**63), WithJsonSchema({"type": "integer"})]


class ExplainedError(ToolError):
    """A precheck's refusal that the asker is told too, whatever the model makes of it."""

    def __init__(self, message: str, code: str, note: str) -> None:
        super().__init__(message, code)
        self.note = note  # for under the answer, in the asker's language


@dataclass(frozen=True)
class FeatureTool(Tool):
    """A tool of a feature. It returns what it read as `Labelled`, and knows nothing else about privacy."""

    # Sees the arguments before any click, and raises ToolError to refuse them. To ask for a click it returns
    # True, or a line that the form should show. It may be run more than once, so it must change nothing.
    precheck: Callable[[Caller, Json], Awaitable[bool | str]] | None = None
    # Words some of the arguments for the form, as Markdown by name. The others are shown as they are.
    worded: Callable[[Caller, Json], dict[str, str]] | None = None


def feature_tool(**traits: Any) -> Callable[[Function], FeatureTool]:
    """Makes a tool of a function that takes a Caller. `traits` are fields of the tool."""

    def declare(function: Function) -> FeatureTool:
        plain = from_function(function, {}, context_type=Caller)
        return FeatureTool(
            plain.name, plain.description, plain.parameters, plain.validate, plain.run, **traits
        )

    return declare
