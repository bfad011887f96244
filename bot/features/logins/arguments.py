"""The command line of `deskhand mcp`."""

from argparse import ArgumentParser
from typing import Any


def add_commands(commands: Any, on_server: ArgumentParser) -> None:
    mcp = commands.add_parser("mcp", help="sign the bot in to an MCP server, or out")
    mcp.set_defaults(module="bot.features.logins.terminal")
    verbs = mcp.add_subparsers(dest="verb", required=True)
    for verb, about in (("login", "sign in, also with no browser here"), ("logout", "erase the login")):
        verbs.add_parser(verb, help=about).add_argument("name", help="the server's name in mcp.json")
