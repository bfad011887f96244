"""The importing process: a line with the job and then the file on stdin, a report or a refusal on stdout."""

import gc
import json
import sys
import traceback
from dataclasses import asdict
from pathlib import Path

from bot.features.directory.importing.comparing import compare
from bot.features.directory.importing.index import build_index
from bot.features.directory.importing.people import read_people
from bot.features.directory.importing.refusal import MAX_MEMORY_BYTES, ImportRefused
from bot.features.directory.importing.report import ImportReport
from bot.features.directory.links import LinkChanges
from bot.features.directory.store import read_live, write_import
from bot.store.connection import DatabaseFile
from tools.child import limit_memory


def run(
    data: bytes, file: DatabaseFile, server_id: int, import_id: int, columns: str = "", encoding: str = ""
) -> tuple[ImportReport, LinkChanges]:
    people, report = read_people(data, columns, encoding)
    links = compare(read_live(file, server_id), people, report)
    write_import(file, import_id, people, build_index(people))
    return report, links


def main() -> None:
    gc.disable()  # millions of objects, and no cycles among them
    limit_memory(MAX_MEMORY_BYTES)
    try:
        job = json.loads(sys.stdin.buffer.readline())
        report, links = run(sys.stdin.buffer.read(), DatabaseFile(**job.pop("file")), **job)
        answer: dict[str, object] = {"report": asdict(report), "links": links}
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
