"""Notices that a plugin's or an MCP server's tool has been removed, and shuts its lock for good."""

import json
from dataclasses import dataclass
from functools import partial

from bot.store.rules import count_removal
from bot.store.store import Store
from tools.mcp import McpServers
from tools.registry import Registry

NOTE = "extensions"  # the source of each tool that the bot has had


@dataclass
class RemovedTools:
    store: Store
    registry: Registry
    mcp: McpServers

    async def watch(self) -> None:
        """Shuts the locks of the tools that have gone, and then waits for the next change of tools."""
        registry, servers = self.registry, self.store.servers
        registry.changed.clear()
        known = json.loads(await servers.install_note(NOTE) or "{}")
        away = {name: source for name, source in known.items() if self._is_away(source)}
        kept = away | registry.source_by_tool
        if removed := known.keys() - kept.keys():
            for server_id in list(servers.known):
                await self.store.db.transaction(partial(count_removal, server_id, removed))
            await servers.load()
        if kept != known:
            await servers.set_install_note(NOTE, json.dumps(kept))
        await registry.changed.wait()

    def _is_away(self, source: str) -> bool:
        """Says whether it fails, is starting or is disabled, so that its tools may yet come back."""
        is_unread = "mcp.json" in self.registry.problems and not source.endswith(".py")
        is_paused = self.mcp.is_away(source) or source in self.mcp.disabled
        return is_unread or is_paused or source in self.registry.problems
