"""The `deskhand` command. It only parses: each command is a module, imported when it is chosen."""

import argparse
import sys
from importlib import import_module

from bot.app import feature_modules


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="deskhand",
        description="A Discord assistant that uses tools. With no command, it runs the bot.",
        epilog="Settings come from the environment, then from .env in this folder.",
    )
    commands = top.add_subparsers(dest="command", metavar="COMMAND")
    on_server = argparse.ArgumentParser(add_help=False)
    on_server.add_argument(
        "--server", type=int, metavar="ID", default=argparse.SUPPRESS, help="if several are served"
    )

    commands.add_parser("run", help="run the bot")
    commands.add_parser("setup", help="ask for the token and the model, try them, and write .env")
    commands.add_parser("doctor", help="check everything, and say how to mend what fails")

    chat = commands.add_parser("chat", parents=[on_server], help="ask one question, or hold a conversation")
    chat.add_argument("question", nargs="?")
    chat.add_argument("--tool-choice", default="", metavar="X", help="auto, required, none or a tool's name")
    chat.add_argument("--trace", action="store_true", help="show each call and its result on stderr")

    call = commands.add_parser("call", parents=[on_server], help="call one tool, with no model")
    call.add_argument("tool")
    call.add_argument("arguments", nargs="?", default="{}", metavar="JSON")

    for feature in feature_modules("arguments"):
        feature.add_commands(commands, on_server)

    commands.add_parser("eval", help="score the model on tool choice, arguments and honesty")
    commands.add_parser("backup", help="copy the database, also while the bot runs").add_argument("file")
    return top


def main() -> None:
    options = parser().parse_args()
    from bot.terminal.session import execute

    module = getattr(options, "module", f"bot.cli.{options.command or 'run'}")
    sys.exit(execute(import_module(module).main, options))
