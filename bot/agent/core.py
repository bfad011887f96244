"""What exists before any feature does, and what each is built from."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from bot.agent.finder import finder_tool
from bot.agent.gate import Gate
from bot.agent.hooks import Hooks
from bot.agent.library import DocumentLibrary
from bot.agent.profiles import Profiles
from bot.agent.runner import Runner
from bot.agent.toolbox import Toolbox
from bot.config.settings import Settings
from bot.health import Health
from bot.store.settings import Setting
from bot.store.store import Store, open_store
from bot.timer import Timer
from tools.registry import Registry


@dataclass(frozen=True)
class Core:
    """Holds the parts that features share. Only code that puts parts together takes it whole."""

    settings: Settings
    store: Store
    toolbox: Toolbox
    profiles: Profiles
    gate: Gate
    hooks: list[Hooks]  # one for each feature
    server_settings: list[Setting] = field(default_factory=list)  # the features' options of /settings
    timer: Timer = field(default_factory=Timer)  # it runs only in the bot
    library: DocumentLibrary | None = None  # for the features that are listed after the one that has it

    @property
    def health(self) -> Health:
        return self.store.db.health


@asynccontextmanager
async def open_core(settings: Settings) -> AsyncIterator[Core]:
    async with open_store(settings) as store:
        hooks: list[Hooks] = []
        toolbox, runner = Toolbox(Registry([]), settings, store.servers, hooks), Runner(settings)
        toolbox.registry.build_in([finder_tool(toolbox)])
        gate = Gate(toolbox, runner, store)
        try:
            yield Core(settings, store, toolbox, Profiles(settings.timezone, hooks), gate, hooks)
        finally:
            runner.abandon()
