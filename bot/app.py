"""Puts the parts together, and lists the features.

`deskhand --help` reads that list, so whatever is slow to import is imported only when the app opens.
"""

from __future__ import annotations

import os
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pathlib import Path

    from bot.agent.core import Core
    from bot.config.settings import Settings
    from bot.discord.parts import OnDiscord
    from bot.features.base import Feature
    from tools.mcp import McpServers

FEATURES = (
    "approvals",
    "channels",
    "directory",
    "documents",
    "helpdesk",
    "memory",
    "routines",
)  # folders of bot/features


class App(NamedTuple):
    """All of Deskhand but a front and a model."""

    core: Core
    features: list[Feature]
    mcp: McpServers

    @property
    def on_discord(self) -> list[OnDiscord]:
        return [feature.on_discord for feature in self.features if feature.on_discord]


def feature_modules(name: str) -> list[ModuleType]:
    """`feature` builds a feature; `arguments`, where there is one, declares its terminal commands."""
    paths = (f"bot.features.{feature}.{name}" for feature in FEATURES)
    return [import_module(path) for path in paths if find_spec(path)]


@asynccontextmanager
async def open_features(settings: Settings) -> AsyncIterator[tuple[Core, list[Feature]]]:
    """The store with every feature's tables, and no tool but theirs."""
    from bot.agent.core import open_core

    async with open_core(settings) as core, AsyncExitStack() as stack:
        features: list[Feature] = [module.build(core) for module in feature_modules("feature")]
        for feature in features:
            if feature.close:
                stack.push_async_callback(feature.close)
            if feature.hooks:
                core.hooks.append(feature.hooks)
            core.toolbox.registry.build_in(feature.tools)
            await core.store.include(*feature.records)
        yield core, features


@asynccontextmanager
async def open_app(
    settings: Settings, variables: Mapping[str, str], home: Path, only_tool: str | None = None
) -> AsyncIterator[App]:
    """`home` holds `plugins/` and `mcp.json`; `variables` are for both.

    With `only_tool`, what that tool does not need is not started.
    """
    from bot.config.settings import NAMES
    from bot.text.reader import read_download
    from tools.builtin.catalogue import builtin_tools
    from tools.mcp import connect_servers
    from tools.plugins import load_plugins

    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        core, features = await enter(open_features(settings))
        registry = core.toolbox.registry
        urls = (settings.weather_api_url, settings.geocoding_api_url, settings.searxng_url)
        registry.build_in(await enter(builtin_tools(*urls, read_download)))
        # Plugins look for their own keys in the environment. Deskhand's stay out, as children inherit it.
        os.environ.update({name: value for name, value in variables.items() if name not in NAMES})
        if only_tool not in registry.tools(extensions=False):
            load_plugins(registry, home / "plugins")
        servers = connect_servers(registry, home / "mcp.json", variables, core.store.logins, only_tool)
        yield App(core, features, await enter(servers))
