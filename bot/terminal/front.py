"""The terminal as a front: the operator may use every tool, and confirms at the prompt."""

import asyncio
import json
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from bot.access.rules import OPERATOR, Person, Place
from bot.agent.turn import Confirmation, Question
from bot.app import App, open_app
from bot.clock import id_at
from bot.config.settings import Settings, read_variables
from bot.locales.language import language_of
from bot.store.history import Message, StoredMessage
from bot.store.servers import Server
from bot.terminal.session import agreed

MCP_PATIENCE_S = 30


class TerminalFront:
    def __init__(self, asks: bool = True) -> None:
        self._asks = asks
        self._one_prompt = asyncio.Lock()

    async def confirm(self, request: Confirmation) -> bool:
        arguments = printable(json.dumps(request.arguments, ensure_ascii=False))
        async with self._one_prompt:
            return not self._asks or await agreed(f"Run {request.tool.name} with {arguments}?")

    async def fresh_person(self) -> Person:
        return OPERATOR

    async def still_there(self, hits: list[StoredMessage]) -> list[StoredMessage]:
        return hits


def operators_question(text: str, server: Server, tool_choice: str = "") -> Question:
    message = Message(id_at(time.time()), OPERATOR.id, "", text)
    language = language_of(text, server.settings.language)
    return Question(
        message, OPERATOR, Place(server.id), server, language, "operator", True, tool_choice=tool_choice
    )


@asynccontextmanager
async def settled_app(settings: Settings) -> AsyncIterator[App]:
    """Unlike the bot, a command waits for MCP servers to list their tools."""
    async with open_app(settings, read_variables(), Path.cwd()) as app:
        await app.mcp.settled(MCP_PATIENCE_S)
        yield app


def printable(text: str) -> str:
    """Without the control characters with which a page or a model could take over the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", text)
