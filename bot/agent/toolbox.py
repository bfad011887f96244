"""Which tools exist on a server, and which of them someone may use."""

from collections.abc import Mapping
from typing import NamedTuple

from bot.access.labels import Provenance, may_see, of_copied_answer
from bot.access.rules import OPERATOR, Person, Place, may_call
from bot.config.settings import Settings, SettingsError
from bot.store.servers import Server, Servers
from tools import Tool
from tools.registry import Registry

MAX_OFFERED = 128  # providers refuse a request with more


class Offer(NamedTuple):
    offered: list[Tool]
    left_out: list[Tool]  # allowed, but past MAX_OFFERED
    locked: list[Tool]


class Toolbox:
    def __init__(self, registry: Registry, settings: Settings, servers: Servers) -> None:
        self.registry = registry
        self._settings = settings
        self._servers = servers

    @property
    def plugin_server_ids(self) -> tuple[int, ...]:
        first, listed = self._servers.first_served_id, self._settings.server_ids
        return self._settings.plugin_server_ids or ((first,) if first in listed or not listed else listed[:1])

    def tools(self, server: Server, person: Person | None = None) -> Mapping[str, Tool]:
        return self.registry.tools(person is OPERATOR or server.id in self.plugin_server_ids)

    def check_choice(self, choice: str, source: str = "TOOL_CHOICE") -> None:
        choices = ["auto", "required", "none", *self.registry.tools(True)]
        if choice not in choices:
            raise SettingsError(f"{source} names no tool. Use auto, required, none or a tool's name.")

    def offer(self, server: Server, person: Person, place: Place) -> Offer:
        allowed: list[Tool] = []
        locked: list[Tool] = []
        for tool in self.tools(server, person).values():
            (allowed if may_call(server.rules, tool, person, place).value else locked).append(tool)
        return Offer(allowed[:MAX_OFFERED], allowed[MAX_OFFERED:], locked)

    def behind_copy(self, server: Server, place: Place) -> Provenance:
        return of_copied_answer(server.rules, self.tools(server).values(), place)

    def may_see(self, held: Provenance, server: Server, person: Person, place: Place) -> bool:
        return may_see(held, server.rules, self.tools(server, person), person, place)
