"""What every tool is, whether it is built in, a plugin or on an MCP server."""

import re
import unicodedata
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any
from zoneinfo import ZoneInfo

Json = dict[str, Any]

DEFAULT_MAX_CONCURRENT = 32
MAX_FILE_NAME = 100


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
    role_ids: frozenset[int] = frozenset()
    language: str = "en"
    employee: Any = None  # their row of the staff directory, with its fields as attributes


class File:
    """A result, or a part of one, that is sent wherever the answer is. The model hears only its name."""

    def __init__(self, name: str, data: bytes | str) -> None:
        self.name = _safe_name(str(name))
        self.data = data.encode() if isinstance(data, str) else bytes(memoryview(data))


def _safe_name(path: str) -> str:
    """Strips a name of folders, invisible characters that could hide its type, and what Windows refuses."""
    name = "".join(c for c in re.split(r"[/\\]", path)[-1] if unicodedata.category(c)[0] != "C")
    name = " ".join(re.sub(r'[<>:"|?*]', "_", name).split()).strip(". ") or "file"
    if len(name) <= MAX_FILE_NAME:
        return name
    suffix = "".join(re.findall(r"\.\w{1,10}$", name))
    return name[: MAX_FILE_NAME - len(suffix)] + suffix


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

    title: Mapping[str, str] = field(default_factory=dict)  # for people, by language; "" stands for any
    labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # likewise, for each argument

    internal: bool = False  # its server is the company's own, so restricted data may go there unasked
    mcp_server: str | None = None  # its name starts with f"{mcp_server}__"
    credit: str | None = None  # Markdown that code shows under an answer that used it
    url_argument: str | None = None  # holds a URL, which needs a click unless the person gave it
    finds_urls: bool = False  # URLs in its result count as given
