"""The import's job, which runs in a child process."""

import gc
from dataclasses import asdict
from typing import Any

from bot.features.directory.importing.comparing import compare
from bot.features.directory.importing.index import build_index
from bot.features.directory.importing.people import read_people
from bot.features.directory.importing.report import ImportReport
from bot.features.directory.links import LinkChanges
from bot.features.directory.store import read_live, write_import
from bot.store.connection import DatabaseFile


def run(
    data: bytes, file: DatabaseFile, server_id: int, import_id: int, columns: str = "", encoding: str = ""
) -> tuple[ImportReport, LinkChanges]:
    people, report = read_people(data, columns, encoding)
    links = compare(read_live(file, server_id), people, report)
    write_import(file, import_id, people, build_index(people))
    return report, links


def job(data: bytes, file: dict[str, Any], **arguments: Any) -> dict[str, object]:
    """Calls `run`, with JSON on both sides."""
    gc.disable()  # millions of objects, and no cycles among them
    report, links = run(data, DatabaseFile(**file), **arguments)
    return {"report": asdict(report), "links": links}
