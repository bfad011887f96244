"""The command line of `deskhand docs`."""

import re
from argparse import ArgumentParser, ArgumentTypeError
from typing import Any

UNIT_SECONDS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}


def add_commands(commands: Any, on_server: ArgumentParser) -> None:
    docs = commands.add_parser("docs", parents=[on_server], help="sync, list or remove documents")
    docs.set_defaults(module="bot.features.documents.terminal")
    verbs = docs.add_subparsers(dest="verb", required=True)

    sync = verbs.add_parser("sync", parents=[on_server], help="make a collection match a source")
    sync.add_argument("source", help="a folder, https://…, git+URL, rclone:REMOTE:PATH or notion:PAGE")
    sync.add_argument("--collection", required=True, metavar="NAME")
    sync.add_argument("--everyone", action="store_true", help="let every member read a new collection")
    sync.add_argument(
        "--yes", action="store_true", help="remove what is gone, or replace the source, without asking"
    )
    sync.add_argument(
        "--every", type=_seconds, metavar="DURATION", help="have the bot repeat it, such as 6h; or off"
    )
    sync.add_argument("--link", metavar="TEMPLATE", help="the web address of a file, with {path} in it")

    listing = verbs.add_parser("list", parents=[on_server], help="print the collections and their documents")
    listing.add_argument("--collection", default="", metavar="NAME")

    remove = verbs.add_parser("remove", parents=[on_server], help="erase a document, or a whole collection")
    remove.add_argument("name", nargs="?", help="the document; without it, all of them")
    remove.add_argument("--collection", required=True, metavar="NAME")
    remove.add_argument("--yes", action="store_true", help="erase without asking")


def _seconds(duration: str) -> int:
    if duration.lower() == "off":
        return 0
    if not (match := re.fullmatch(r"([1-9][0-9]{0,5}) ?([dhms])", duration.lower())):
        raise ArgumentTypeError("give a whole number and a unit, such as 30m, 6h or 1d; or off")
    return int(match[1]) * UNIT_SECONDS[match[2]]
