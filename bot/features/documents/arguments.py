"""The command line of `deskhand docs`."""

from argparse import ArgumentParser
from typing import Any


def add_commands(commands: Any, on_server: ArgumentParser) -> None:
    docs = commands.add_parser("docs", parents=[on_server], help="sync, list or remove documents")
    docs.set_defaults(module="bot.features.documents.terminal")
    verbs = docs.add_subparsers(dest="verb", required=True)

    sync = verbs.add_parser("sync", parents=[on_server], help="make a collection match a folder")
    sync.add_argument("folder")
    sync.add_argument("--collection", required=True, metavar="NAME")
    sync.add_argument("--everyone", action="store_true", help="let every member read a new collection")
    sync.add_argument("--yes", action="store_true", help="remove what is not in the folder without asking")

    listing = verbs.add_parser("list", parents=[on_server], help="print the collections and their documents")
    listing.add_argument("--collection", default="", metavar="NAME")

    remove = verbs.add_parser("remove", parents=[on_server], help="erase a document, or a whole collection")
    remove.add_argument("name", nargs="?", help="the document; without it, all of them")
    remove.add_argument("--collection", required=True, metavar="NAME")
    remove.add_argument("--yes", action="store_true", help="erase without asking")
