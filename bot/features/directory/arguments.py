"""The command line of `deskhand directory`."""

from argparse import ArgumentParser
from typing import Any


def add_commands(commands: Any, on_server: ArgumentParser) -> None:
    directory = commands.add_parser(
        "directory", parents=[on_server], help="import or list the staff directory"
    )
    directory.set_defaults(module="bot.features.directory.terminal")
    verbs = directory.add_subparsers(dest="verb", required=True)
    importing = verbs.add_parser("import", parents=[on_server], help="import a CSV, TSV or XLSX file")
    importing.add_argument("file")
    importing.add_argument("--columns", default="", help='name columns by hand: "name=Full Name, phone=Desk"')
    importing.add_argument("--encoding", default="", help="overrule the guess: gbk, big5, windows-1250, …")
    importing.add_argument("--yes", action="store_true", help="replace the directory without asking")
    listing = verbs.add_parser("list", parents=[on_server], help="print everyone")
    listing.add_argument("--json", action="store_true")
    verbs.add_parser("status", parents=[on_server], help="say what the directory holds")
    clearing = verbs.add_parser("clear", parents=[on_server], help="erase the directory")
    clearing.add_argument("--yes", action="store_true", help="erase it without asking")
