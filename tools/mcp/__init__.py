"""Tools on MCP servers. Importing this is light: the `mcp` package loads once a server is configured."""

import asyncio
import gc
import importlib
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from tools.mcp.config import ServerConfig, read_config
from tools.registry import Registry
from tools.threads import in_thread

if TYPE_CHECKING:
    from tools.mcp.login import TokenStore
    from tools.mcp.server import McpServer

_HEAVY = "tools.mcp.server"


class McpServers:
    """The servers of one `mcp.json`, kept connected in the background."""

    def __init__(
        self,
        registry: Registry,
        entries: Mapping[str, ServerConfig],
        tokens: "TokenStore | None",
        disabled: set[str],
    ) -> None:
        self.disabled = disabled
        self._registry = registry
        self._tokens = tokens
        self._tried = {name: asyncio.Event() for name in entries}
        self._servers: list[McpServer] = []
        self._closing = False
        self._task = asyncio.create_task(self._run(entries))

    async def settled(self, timeout: float) -> None:
        """Waits until each server has listed its tools or failed once. One that has not is a problem."""
        try:
            async with asyncio.timeout(timeout):
                for tried in self._tried.values():
                    await tried.wait()
        except TimeoutError:
            for name, tried in self._tried.items():
                if not tried.is_set():
                    self._registry.report(name, "still starting")

    def is_away(self, name: str | None) -> bool:
        """Whether a server of that name is configured, and has yet to list its tools."""
        return name in self._tried and not self._registry.has_heard_from(name)

    async def close(self) -> None:
        self._closing = True
        for server in self._servers:
            server.stop()
        await asyncio.shield(self._task)  # an interrupted shutdown would leave children running

    async def _run(self, entries: Mapping[str, ServerConfig]) -> None:
        if not entries:
            return
        module = await in_thread(_import_heavy)
        if not self._closing:
            self._servers = [
                module.McpServer(n, e, self._registry, self._tried[n], self._tokens)
                for n, e in entries.items()
            ]
            await asyncio.gather(*(server.keep_connected() for server in self._servers))


def _import_heavy() -> ModuleType:
    if _HEAVY not in sys.modules:
        gc.freeze()  # the import sets off full collections, which stop every thread while they scan
    return importlib.import_module(_HEAVY)


@asynccontextmanager
async def connect_servers(
    registry: Registry,
    path: Path,
    variables: Mapping[str, str],
    tokens: "TokenStore | None" = None,
    only_tool: str | None = None,
) -> AsyncIterator[McpServers]:
    """Keeps the tools of the servers in `path` in the registry. Entering waits for none of them.

    With `only_tool`, no server is started but the one that such a tool would be on.
    """
    entries, problems, disabled = read_config(path, variables)
    if only_tool is not None:
        entries = {name: entry for name, entry in entries.items() if only_tool.startswith(f"{name}__")}
    for source, cause in problems.items():
        registry.report(source, cause)
    servers = McpServers(registry, entries, tokens, disabled)
    try:
        yield servers
    finally:
        await servers.close()
