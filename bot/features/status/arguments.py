"""The command line of `deskhand status`."""

from argparse import ArgumentParser
from typing import Any


def add_commands(commands: Any, on_server: ArgumentParser) -> None:
    status = commands.add_parser("status", help="show how the bot is; exit 0 while it runs and is connected")
    status.set_defaults(module="bot.features.status.terminal")
