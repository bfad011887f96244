"""Which tools and resources exist on a server, and which tools someone is offered."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from bot.access.channels import Channels
from bot.access.rules import OPERATOR, Person, Place, Subject
from bot.access.viewer import Viewer
from bot.agent.hooks import Hooks
from bot.config.settings import Settings, SettingsError
from bot.store.servers import Server, Servers
from tools import Tool
from tools.registry import Registry

MAX_WITHOUT_SEARCH = 40
MAX_OFFERED = 128  # providers refuse a request with more
FINDER = "find_tools"


class Offer(NamedTuple):
    """One person's tools at one place."""

    offered: list[Tool]  # in every request
    findable: list[Tool]  # allowed, and offered once the model has found them
    locked: list[Tool]

    @property
    def usable(self) -> list[Tool]:
        return self.offered + self.findable


@dataclass(frozen=True)
class Toolbox:
    registry: Registry
    settings: Settings
    servers: Servers
    hooks: Sequence[Hooks]

    @property
    def plugin_server_ids(self) -> tuple[int, ...]:
        first, listed = self.servers.first_served_id, self.settings.server_ids
        return self.settings.plugin_server_ids or ((first,) if first in listed or not listed else listed[:1])

    def tools(self, server: Server, person: Person | None = None) -> Mapping[str, Tool]:
        return self.registry.tools(person is OPERATOR or server.id in self.plugin_server_ids)

    def subjects(self, server: Server, person: Person | None = None) -> Mapping[str, Subject]:
        """Returns all that rules can name: the tools, then the features' resources."""
        # A ChainMap lists its last layer first.
        resources = (hooks.resources(server) for hooks in reversed(self.hooks))
        layers: list[Any] = [*filter(None, resources), self.tools(server, person)]
        return ChainMap(*layers)

    def viewer(
        self,
        server: Server,
        person: Person,
        place: Place,
        channels: Channels | None = None,
        reads_here: bool = True,
    ) -> Viewer:
        subjects = partial(self.subjects, server, person)
        return Viewer(person, place, server.rules, subjects, channels or Channels(), reads_here)

    def check_choice(self, choice: str, source: str = "TOOL_CHOICE") -> None:
        choices = ["auto", "required", "none", *self.registry.tools(True)]
        if choice not in choices:
            raise SettingsError(f"{source} names no tool. Use auto, required, none or a tool's name.")

    def offer(self, server: Server, viewer: Viewer) -> Offer:
        hidden = {FINDER, *(name for hooks in self.hooks for name in hooks.hidden_tools(server, viewer))}
        tools = self.tools(server, viewer.person)
        allowed = viewer.usable(tool for tool in tools.values() if tool.name not in hidden)
        unlocked = hidden.union(tool.name for tool in allowed)
        locked = [tool for tool in tools.values() if tool.name not in unlocked]
        if len(allowed) <= MAX_WITHOUT_SEARCH or not viewer.may_use(tools[FINDER]):
            return Offer(allowed[:MAX_OFFERED], allowed[MAX_OFFERED:], locked)
        builtin = self.registry.tools(extensions=False)
        offered = [tool for tool in allowed if tool.name in builtin]
        return Offer([*offered, tools[FINDER]], allowed[len(offered) :], locked)
