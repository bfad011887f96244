"""The `deskhand` command. It only parses: each command is a module, imported when it is chosen."""

import argparse
import gc
import sys
from importlib import import_module
from typing import Any

from bot.app import feature_modules


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="deskhand",
        description="A Discord assistant that uses tools. With no command, it runs the bot.",
        epilog="Settings come from the environment, then from .env in this folder.",
    )
    top.add_argument("--version", action="store_true", help="show the version and the database format")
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

    for feature in feature_modules("arguments").values():
        feature.add_commands(commands, on_server)

    mcp = commands.add_parser("mcp", help="sign the bot in to an MCP server, or out")
    verbs = mcp.add_subparsers(dest="verb", required=True)
    for verb, about in (("login", "sign in, also with no browser here"), ("logout", "erase the login")):
        verbs.add_parser(verb, help=about).add_argument("name", help="the server's name in mcp.json")

    scoring = commands.add_parser("eval", parents=[on_server], help="score the model, or your own questions")
    scoring.add_argument("file", nargs="?", help="a CSV file with the columns question and expected")
    scoring.add_argument("--search-only", action="store_true", help="only search for them, with no model")
    _add_data_commands(commands, on_server)
    return top


def _add_data_commands(commands: Any, on_server: argparse.ArgumentParser) -> None:
    yes = argparse.ArgumentParser(add_help=False)
    yes.add_argument("--yes", action="store_true", help="do not ask")
    commands.add_parser("backup", help="copy the database, also while the bot runs").add_argument("file")
    commands.add_parser("restore", parents=[yes], help="put a backup in its place").add_argument("file")

    export = commands.add_parser("export", help="print the audit, or what is stored of a person")
    kinds = export.add_subparsers(dest="what", required=True)
    audit = kinds.add_parser("audit", parents=[on_server], help="as CSV")
    audit.add_argument("--since", metavar="DATE", help="such as 2027-01-31")
    kinds.add_parser("person", parents=[on_server], help="as JSON").add_argument("id", type=_discord_id)

    forget = commands.add_parser("forget", parents=[on_server, yes], help="erase a member, or a server")
    forget.add_argument("id", type=_discord_id)


def _discord_id(typed: str) -> int:
    """Reads an id, also as a mention or as the audit's CSV has it."""
    digits = typed.strip().strip("<@!>'")
    if not digits.isdecimal() or not 0 < int(digits) < 2**63:
        raise argparse.ArgumentTypeError("must be a Discord id, which is a number (right-click, Copy ID)")
    return int(digits)


def main() -> None:
    gc.set_threshold(50_000)  # imports make many objects and little garbage
    options = parser().parse_args()
    if options.version:
        from importlib.metadata import version

        from bot.store.files import migrations

        print(f"Deskhand {version('deskhand')}, database format {len(migrations())}")
        return
    from bot.terminal.session import execute

    module = getattr(options, "module", f"bot.cli.{options.command or 'run'}")
    status = execute(import_module(module).main, options)
    gc.freeze()  # or Python would search every module for garbage on its way out, which takes 60 ms
    sys.exit(status)
