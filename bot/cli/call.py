"""`deskhand call`: one call through the gate, with no model and no confirmation."""

import gc
from argparse import Namespace
from pathlib import Path

from bot.access.rules import OPERATOR
from bot.agent.turn import FixedFront
from bot.app import open_app
from bot.config.settings import read_variables
from bot.errors import FAILED
from bot.llm.types import Call
from bot.llm.wire.calls import parse_arguments
from bot.terminal.front import MCP_PATIENCE_S, operators_question, tell
from bot.terminal.session import chosen_server, load_settings


async def main(options: Namespace) -> int:
    gc.disable()  # a process this short only loses time to collections
    settings = load_settings()
    async with open_app(settings, read_variables(), Path.cwd(), options.tool) as app:
        core = app.core
        server = chosen_server(settings, core.store, options)
        if options.tool not in core.toolbox.tools(server, OPERATOR):
            await app.mcp.settled(MCP_PATIENCE_S)
        parsed = parse_arguments(options.arguments)
        call = Call("call", options.tool, options.arguments, parsed[0] if len(parsed) == 1 else None)
        caller = await core.profiles.caller(
            operators_question(core.toolbox, server), FixedFront(OPERATOR, confirms=True)
        )
        (result,) = await core.gate.run_round(caller, [call])
        tell(result.content)
    return FAILED if result.code else 0
