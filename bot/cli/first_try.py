"""`make run`: the bot where a token is set, and otherwise a first look in the terminal."""

import os
import sys
from argparse import Namespace
from pathlib import Path

from bot.cli import run
from bot.cli.chat import Chat, open_chat
from bot.config.settings import read_variables
from bot.errors import FAILED
from bot.evaluation.asking import open_scratch_app
from bot.store.servers import LOCAL_WORKSPACE, Server
from bot.terminal.front import tell
from bot.terminal.session import execute, load_settings

QUESTION = "What time is it? Also, what is 128 times 256?"
HANDBOOK_QUESTION = "How many days of leave do I get?"
HANDBOOK = Path("examples/handbook")


async def main(options: Namespace) -> int:
    variables = read_variables()
    if "DISCORD_TOKEN" in variables:
        return await run.main(options)
    if "MODEL" not in variables:
        tell("No MODEL is set, so this uses the embedded one: a small model, for a first try only.")
        os.environ["MODEL"] = "local"
    async with open_chat(load_settings("MODEL"), options) as chat:
        tell(f"\n> {QUESTION}")
        answered = await chat.ask(QUESTION)
        answered &= await _ask_the_handbook(chat)
        tell("\nTo get to Discord, run `.venv/bin/deskhand setup`, then `make run` again.")
        if sys.stdin.isatty():
            print("Ask something else, or press Ctrl-D to leave.")
            await chat.converse()
    return 0 if answered else FAILED


async def _ask_the_handbook(chat: Chat) -> bool:
    """Asks from a database of its own, so that the invented company stays out of the real one."""
    tell(f"\nNow from {HANDBOOK}, in a database that is thrown away:\n> {HANDBOOK_QUESTION}")
    async with open_scratch_app(chat.app.core.settings, HANDBOOK) as app:
        scratch = Chat(app, chat.model, Server(LOCAL_WORKSPACE), chat.tool_choice, chat.trace)
        return await scratch.ask(HANDBOOK_QUESTION)


if __name__ == "__main__":
    sys.exit(execute(main, Namespace(tool_choice="", trace=True)))
