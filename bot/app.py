"""Puts the parts together, and lists the features.

`deskhand --help` reads that list, so whatever is slow to import is imported only when the app opens.
"""

from __future__ import annotations

import os
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pathlib import Path

    from bot.agent.core import Core
    from bot.config.settings import Settings
    from bot.discord.parts import DiscordCore, DiscordPart
    from bot.features.base import Feature
    from tools.mcp import McpServers

# The folders of bot/features.
FEATURES = (
    "approvals",
    "channels",
    "directory",
    "documents",
    "helpdesk",
    "memory",
    "routines",
    "status",
)


class App(NamedTuple):
    """All of Deskhand but a front and a model."""

    core: Core
    features: dict[str, Feature]
    mcp: McpServers

    def on_discord(self, discord: DiscordCore) -> list[DiscordPart]:
        """Builds what each feature adds on Discord, and puts its tools and hooks for Discord in place."""
        parts = []
        for name, module in feature_modules("on_discord").items():
            part: DiscordPart = module.build(self.features[name], discord)
            self.core.toolbox.registry.build_in(part.tools)
            if part.hooks:
                self.core.hooks[list(self.features).index(name)] = part.hooks
            parts.append(part)
        return parts


def feature_modules(file: str) -> dict[str, ModuleType]:
    """Imports that file of each feature that has one, and returns the modules by feature."""
    paths = {name: f"bot.features.{name}.{file}" for name in FEATURES}
    return {name: import_module(path) for name, path in paths.items() if find_spec(path)}


@asynccontextmanager
async def open_features(settings: Settings) -> AsyncIterator[tuple[Core, dict[str, Feature]]]:
    """Opens the store with every feature's tables, and no tool but theirs."""
    from bot.agent.core import open_core

    async with open_core(settings) as core, AsyncExitStack() as stack:
        features: dict[str, Feature] = {}
        for name, module in feature_modules("feature").items():
            feature = features[name] = getattr(module, f"{name.title()}Feature")(core)
            stack.push_async_callback(feature.close)
            core = replace(core, library=feature.library or core.library)
            core.hooks.append(feature.hooks)
            core.server_settings.extend(feature.settings)
            core.toolbox.registry.build_in(feature.tools)
            await core.store.include(*feature.records)
        yield core, features


@asynccontextmanager
async def open_app(
    settings: Settings, variables: Mapping[str, str], home: Path, only_tool: str | None = None
) -> AsyncIterator[App]:
    """Opens the app with all its tools. `home` holds `plugins/` and `mcp.json`; `variables` are for both.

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
