"""`deskhand call`: one call through the gate, with no model and no confirmation."""

from argparse import Namespace
from pathlib import Path

from bot.access.rules import OPERATOR
from bot.app import open_app
from bot.config.settings import read_variables
from bot.llm.types import Call
from bot.llm.wire.calls import parse_arguments
from bot.terminal.front import MCP_PATIENCE_S, TerminalFront, operators_question, printable
from bot.terminal.session import FAILED, chosen_server, load_settings


async def main(options: Namespace) -> int:
    settings = load_settings()
    async with open_app(settings, read_variables(), Path.cwd()) as app:
        server = chosen_server(settings, app.store, options)
        if options.tool not in app.toolbox.tools(server, OPERATOR):
            await app.mcp.settled(MCP_PATIENCE_S)
        parsed = parse_arguments(options.arguments)
        call = Call("call", options.tool, options.arguments, parsed[0] if len(parsed) == 1 else None)
        turn = app.begin(operators_question("", server), TerminalFront(asks=False))
        (result,) = await app.gate.run_all([call], turn)
        print(printable(result.content), flush=True)
    return FAILED if result.code else 0
