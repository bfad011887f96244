"""The importing process: a line with the job and then the file on stdin, a report or a refusal on stdout."""

import gc
import json
import sys
import traceback
from collections import Counter
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from bot.features.directory.importing.index import build_index
from bot.features.directory.importing.people import read_people
from bot.features.directory.importing.refusal import MAX_MEMORY_BYTES, ImportRefused
from bot.features.directory.importing.report import ImportReport
from bot.features.directory.store import read_live, write_import
from bot.features.directory.terms import Employee
from bot.store.connection import DatabaseFile


def run(data: bytes, file: DatabaseFile, server_id: int, import_id: int, columns: str) -> ImportReport:
    people, report = read_people(data, columns)
    _compare(read_live(file, server_id), people, report)
    write_import(file, import_id, people, build_index(people))
    return report


def _compare(old: list[Employee], new: list[Employee], report: ImportReport) -> None:
    """People are told apart by the best field that both directories have."""
    shared = (f for f in ("id", "email") if all(any(getattr(p, f) for p in side) for side in (old, new)))
    field = next(shared, "name")
    before, after = (Counter((getattr(p, field) or p.name).casefold() for p in side) for side in (old, new))
    report.replaced, report.added, report.removed = (
        len(old),
        (after - before).total(),
        (before - after).total(),
    )


def main() -> None:
    gc.disable()  # millions of objects, and no cycles among them
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # a lower limit is already set
            resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    try:
        job = json.loads(sys.stdin.buffer.readline())
        answer = asdict(run(sys.stdin.buffer.read(), DatabaseFile(**job.pop("file")), **job))
    except ImportRefused as refusal:
        answer = {"cause": refusal.cause, "values": refusal.values}
    except MemoryError:
        raise
    except Exception as error:  # its text may quote the file, so only its type and place are passed on
        place = traceback.extract_tb(error.__traceback__)[-1]
        kind = getattr(error, "sqlite_errorname", type(error).__name__)
        answer = {"crash": f"{kind} at {Path(place.filename).name}:{place.lineno}"}
    print(json.dumps(answer))


if __name__ == "__main__":
    main()
