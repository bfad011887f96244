"""The import's job, which runs in a child process."""

import gc
from dataclasses import asdict
from typing import Any

from bot.features.directory.importing.comparing import compare
from bot.features.directory.importing.index import build_index
from bot.features.directory.importing.people import read_people
from bot.features.directory.links import LinkChanges
from bot.features.directory.store import read_live, write_import
from bot.store.connection import DatabaseFile


def job(
    data: bytes, file: dict[str, Any], server_id: int, import_id: int, columns: str, encoding: str
) -> tuple[dict[str, Any], LinkChanges]:
    """Writes the file's people under a staged import. Returns its report, and what it does to the links."""
    gc.disable()  # millions of objects, and no cycles among them
    database = DatabaseFile(**file)
    people, report = read_people(data, columns, encoding)
    links = compare(read_live(database, server_id), people, report)
    write_import(database, import_id, people, build_index(people))
    return asdict(report), links
