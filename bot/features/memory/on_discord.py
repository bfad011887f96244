"""What a person's own facts and zone add on Discord, where a fact goes with its question."""

from bot.discord.parts import DiscordCore, DiscordPart
from bot.features.memory.commands import MeCommands
from bot.features.memory.feature import MemoryFeature
from bot.features.memory.hooks import MemoryHooks
from bot.features.memory.tools import memory_tools


def build(feature: MemoryFeature, discord: DiscordCore) -> DiscordPart:
    core, memory = discord.core, feature.memory
    hooks = MemoryHooks(memory, discord.verifier.verify)
    return DiscordPart(
        [MeCommands(memory, core.profiles, core.store)], tools=memory_tools(memory, hooks), hooks=hooks
    )
