"""All that a person's own facts and zone add."""

from typing import TYPE_CHECKING

from bot.agent.core import Core
from bot.features.base import Feature
from bot.features.memory.hooks import MemoryHooks
from bot.features.memory.store import Memory
from bot.features.memory.tools import memory_tools

if TYPE_CHECKING:
    from bot.discord.parts import DiscordCore, DiscordPart


def build(core: Core) -> Feature:
    memory = Memory(core.store.db)
    hooks = MemoryHooks(memory, core.store.history)

    def on_discord(discord: "DiscordCore") -> "DiscordPart":
        from bot.discord.parts import DiscordPart
        from bot.features.memory.commands import MeCommands
        from bot.features.memory.verifying import FactVerifier

        verifier = FactVerifier(memory, core.store.servers, core.store.history, discord.notices)
        return DiscordPart([MeCommands(memory, core.profiles, core.store)], listeners=[verifier])

    return Feature(memory_tools(memory, hooks), [memory], hooks, on_discord)
