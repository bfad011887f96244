"""Every tool that exists right now, and what is wrong with the sources of those that do not."""

import asyncio
import logging
from collections.abc import Iterable, Mapping

from tools.base import Tool

log = logging.getLogger(__name__)


class Registry:
    """The built-in tools, and the extensions: those of plugin files and MCP servers."""

    def __init__(self, builtin: Iterable[Tool]) -> None:
        self.problems: dict[str, str] = {}  # a plugin file or an MCP server, and a cause free of secrets
        self.changed = asyncio.Event()  # a source has given its tools
        self._builtin = self._all = _by_name(builtin)
        self._sources: dict[str, list[Tool]] = {}

    def tools(self, extensions: bool) -> Mapping[str, Tool]:
        """Returns the built-ins, then plugins and MCP tools, in an order that keeps prompt caches warm.

        A mapping never changes: a change makes a new one.
        """
        return self._all if extensions else self._builtin

    def provide(self, source: str, tools: Iterable[Tool]) -> None:
        """Replaces all the tools of one source."""
        self._sources[source] = list(tools)
        self._combine()
        self.changed.set()

    @property
    def sources(self) -> list[str]:
        """Names the plugin files and MCP servers that have given tools or a problem."""
        return list(self._sources | self.problems)

    @property
    def source_by_tool(self) -> dict[str, str]:
        return {tool.name: source for source, tools in self._sources.items() for tool in tools}

    def has_heard_from(self, source: str) -> bool:
        return source in self._sources

    def build_in(self, tools: Iterable[Tool]) -> None:
        """Adds built-in tools, or replaces those of the same names."""
        self._builtin = _by_name([*self._builtin.values(), *tools])
        self._combine()

    def _combine(self) -> None:
        self._all = self._builtin | _by_name(tool for tools in self._sources.values() for tool in tools)

    def owner(self, name: str) -> str | None:
        """Says who has taken a tool's name, if anyone has."""
        return "a built-in tool" if name in self._builtin else self.source_by_tool.get(name)

    def report(self, source: str, cause: str | None) -> None:
        """Notes what is wrong with a source, or with None that it is mended."""
        if cause is None:
            self.problems.pop(source, None)
        elif self.problems.get(source) != (line := " ".join(cause.split())):
            self.problems[source] = line
            log.warning("%s: %s", source if "." in source else f"MCP server {source}", line)


def _by_name(tools: Iterable[Tool]) -> dict[str, Tool]:
    return {tool.name: tool for tool in sorted(tools, key=lambda tool: tool.name)}
