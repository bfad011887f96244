"""All that a person's own facts and zone add."""

from bot.agent.core import Core
from bot.agent.history import nothing_to_verify
from bot.features.base import Feature
from bot.features.memory.hooks import MemoryHooks
from bot.features.memory.store import Memory
from bot.features.memory.tools import memory_tools


class MemoryFeature(Feature):
    def __init__(self, core: Core) -> None:
        self.memory = Memory(core.store.db)
        self.hooks = hooks = MemoryHooks(self.memory, nothing_to_verify)
        self.tools, self.records = memory_tools(self.memory, hooks), [self.memory]
