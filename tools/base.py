"""What every tool is, whether it is built in, a plugin or on an MCP server."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any
from zoneinfo import ZoneInfo

Json = dict[str, Any]

DEFAULT_MAX_CONCURRENT = 32


class ToolError(Exception):
    """A failure that the model should hear about, in these words."""

    def __init__(self, message: str, code: str = "TOOL_FAILED") -> None:
        super().__init__(message)
        self.message = message
        self.code = code


@dataclass(frozen=True)
class ToolContext:
    """Who asks, and where. The model never sees it. In the terminal, user and channel are 0."""

    user_id: int
    user_name: str
    server_id: int
    channel_id: int
    timezone: ZoneInfo


@dataclass(frozen=True)
class Tool:
    """What the model is offered, how a call is checked and run, and what the gate must know of it."""

    name: str
    description: str
    parameters: Json
    # Returns what `run` takes, or raises ToolError with the code INVALID_ARGUMENTS.
    validate: Callable[[Json], Json]
    run: Callable[[Json, Any], Awaitable[object]]  # takes a ToolContext, unless it is a feature's tool

    public: bool = False
    private_results: bool = False  # even though it is public
    writes: bool = False
    outbound: bool = False
    timeout: float | None = None  # None stands for TOOL_TIMEOUT
    max_concurrent: int = DEFAULT_MAX_CONCURRENT

    mcp_server: str | None = None  # its name starts with f"{mcp_server}__"
    credit: str | None = None  # Markdown that code shows under an answer that used it
    url_argument: str | None = None  # holds a URL, which needs a click unless the person gave it
    finds_urls: bool = False  # URLs in its result count as given
