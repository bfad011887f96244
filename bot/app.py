"""Puts together what both fronts share: the store, the tools and the gate."""

import os
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from bot.access import urls
from bot.agent.gate import Gate
from bot.agent.runner import Runner
from bot.agent.storage import ChannelSearch, OwnReminders
from bot.agent.toolbox import Toolbox
from bot.agent.turn import Front, Question, Turn
from bot.config.settings import NAMES, Settings
from bot.features.channels.tools import history_tool
from bot.features.directory.tools import employee_tool
from bot.features.routines.tools import reminder_tools
from bot.store.servers import Server
from bot.store.store import Store, open_store
from tools import ToolContext
from tools.builtin.calculator import calculate
from tools.builtin.clock import get_current_time
from tools.builtin.weather import weather_tool
from tools.builtin.web import web_tools
from tools.mcp import McpServers, connect_servers
from tools.plugins import load_plugins
from tools.registry import Registry


@dataclass(frozen=True)
class App:
    settings: Settings
    store: Store
    toolbox: Toolbox
    gate: Gate
    mcp: McpServers

    def timezone(self, server: Server) -> ZoneInfo:
        return ZoneInfo(server.settings.timezone) if server.settings.timezone else self.settings.timezone

    def today(self, server: Server) -> date:
        return datetime.now(self.timezone(server)).date()

    def begin(self, question: Question, front: Front) -> Turn:
        person, place = question.person, question.place
        zone = self.timezone(question.server)
        context = ToolContext(person.id, question.name, place.server_id, place.conversation_id, zone)
        given = urls.found_in(f"{question.message.text}\n{question.attachments.quoted}")
        held, read_at = question.attachments.provenance, question.roles_read_at
        return Turn(
            question, front, self.toolbox, context, person, read_at, provenance=held, given_urls=given
        )


@asynccontextmanager
async def open_app(settings: Settings, variables: Mapping[str, str], home: Path) -> AsyncIterator[App]:
    """`home` holds `plugins/` and `mcp.json`; `variables` are for both."""
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        store = await enter(open_store(settings.database_path))
        registry = Registry(
            [
                get_current_time,
                calculate,
                await enter(weather_tool(settings.weather_api_url, settings.geocoding_api_url)),
                employee_tool(store.directory),
                history_tool(ChannelSearch(store.history)),
                *reminder_tools(OwnReminders(store.reminders)),
                *await enter(web_tools(settings.searxng_url)),
            ]
        )
        # Plugins look for their own keys in the environment. Deskhand's stay out, as children inherit it.
        os.environ.update({name: value for name, value in variables.items() if name not in NAMES})
        load_plugins(registry, home / "plugins")
        mcp = await enter(connect_servers(registry, home / "mcp.json", variables))
        toolbox = Toolbox(registry, settings, store.servers)
        runner = Runner(settings)
        stack.callback(runner.abandon)
        yield App(settings, store, toolbox, Gate(runner, store.ledger), mcp)
