"""`deskhand chat`: one answer, or a conversation."""

import re
import sys
from argparse import Namespace
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from bot.agent.events import Answered, Drafted, ToolsFinished, ToolsStarted
from bot.agent.history import SessionHistory
from bot.agent.loop import Agent
from bot.app import App, open_app
from bot.config.settings import Settings, read_variables
from bot.errors import FAILED
from bot.llm.model import Model, open_model
from bot.store.servers import Server
from bot.terminal.front import MCP_PATIENCE_S, TerminalFront, operators_question, printable, warn
from bot.terminal.session import chosen_server, load_settings, typed

TRACED_CHARACTERS = 400


@dataclass
class Chat:
    """The operator's conversation."""

    app: App
    model: Model
    server: Server
    tool_choice: str
    trace: bool
    history: SessionHistory = field(default_factory=SessionHistory)

    async def ask(self, text: str) -> bool:
        """Prints the answer, as it comes if someone is watching. False if the model failed."""
        question = operators_question(self.app.core.toolbox, self.server, text, self.tool_choice)
        printed, line_open, answered = "", False, False
        async for event in Agent(self.app.core, self.model, self.history).answer(question, TerminalFront()):
            if isinstance(event, Answered) or (isinstance(event, Drafted) and sys.stdout.isatty()):
                more = event.text[len(printed) :] if event.text.startswith(printed) else f"\n{event.text}"
                print(printable(more), end="", flush=True)
                printed, line_open = event.text, True
            if line_open and isinstance(event, ToolsStarted | Answered):
                print(flush=True)
                line_open = False
            if isinstance(event, ToolsFinished) and self.trace:
                for result in event.results:
                    name = result.tool.name if result.tool else "an unknown tool"
                    warn(f"→ {name} {result.call.raw_arguments}\n← {result.content[:TRACED_CHARACTERS]}")
            if isinstance(event, Answered):
                answered = not event.failure
                for note in event.notes:
                    warn(self._with_local_times(note))
        return answered

    async def converse(self) -> None:
        while (text := await typed("> ")) not in (None, "exit", "quit"):
            if text:
                await self.ask(text)
            for feature in self.app.features.values():
                for line in await feature.after_terminal_answer(self.server.id):
                    warn(line)

    def _with_local_times(self, note: str) -> str:
        def written(stamp: re.Match[str]) -> str:
            moment = datetime.fromtimestamp(int(stamp[1]), self.app.core.profiles.server_zone(self.server))
            return f"{moment:%Y-%m-%d %H:%M}" if stamp[2] == "F" else str(moment.tzinfo)

        return re.sub(r"<t:(\d+):(\w)>", written, note)


@asynccontextmanager
async def open_chat(settings: Settings, options: Namespace) -> AsyncIterator[Chat]:
    async with open_app(settings, read_variables(), Path.cwd()) as app:
        await app.mcp.settled(MCP_PATIENCE_S)  # unlike the bot, a command waits for their tools
        server = chosen_server(settings, app.core.store, options)
        choice = options.tool_choice or settings.tool_choice
        app.core.toolbox.check_choice(choice, "--tool-choice" if options.tool_choice else "TOOL_CHOICE")
        async with open_model(settings) as model:
            yield Chat(app, model, server, choice, options.trace)


async def main(options: Namespace) -> int:
    async with open_chat(load_settings("MODEL"), options) as chat:
        if options.question:
            return 0 if await chat.ask(options.question) else FAILED
        await chat.converse()
    return 0
