"""The terminal as a front: the operator may use every tool, and confirms at the prompt."""

import asyncio
import json
import re
import sys
import time

from bot.access.rules import OPERATOR, Person, Place
from bot.agent.toolbox import Toolbox
from bot.agent.turn import Confirmation, Question
from bot.clock import id_at
from bot.locales.language import language_of
from bot.store.history import Message
from bot.store.servers import Server
from bot.store.store import Store
from bot.terminal.session import agreed

MCP_PATIENCE_S = 30


class TerminalFront:
    def __init__(self) -> None:
        self._one_prompt = asyncio.Lock()

    async def confirm(self, request: Confirmation) -> bool:
        arguments = printable(json.dumps(request.arguments, ensure_ascii=False))
        async with self._one_prompt:
            return await agreed(f"Run {request.tool.name} with {arguments}?")

    async def fresh_person(self) -> Person:
        return OPERATOR


def operators_question(toolbox: Toolbox, server: Server, text: str = "", tool_choice: str = "") -> Question:
    return Question(
        server=server,
        viewer=toolbox.viewer(server, OPERATOR, Place(server.id)),
        name="operator",
        language=language_of(text, server.settings.language),
        message=Message(id_at(time.time()), OPERATOR.id, "", text),
        direct=True,
        tool_choice=tool_choice,
    )


def server_name(store: Store, server_id: int) -> str:
    server = store.servers.known.get(server_id)
    return printable(f"{server.standing.name if server else ''} ({server_id})".strip())


def printable(text: str) -> str:
    """Removes the control characters with which a page or a model could take over the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", text)


def tell(text: str) -> None:
    """Prints a result, on standard output."""
    print(printable(text), flush=True)


def warn(text: str) -> None:
    """Prints progress or a remark, on standard error."""
    print(printable(text), file=sys.stderr, flush=True)
