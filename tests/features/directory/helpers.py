import io
from pathlib import Path
from types import SimpleNamespace

import openpyxl

from bot.access.rules import OPERATOR, Place, Rules
from bot.access.viewer import Viewer
from bot.features.directory.importing.worker import run
from bot.features.directory.tools import directory_tools

SERVER = 7
SAMPLES = Path(__file__).with_name("samples")


async def load(directory, data, server=SERVER, encoding=""):
    """Imports by the worker's own code, without the cost of starting a process."""
    import_id = await directory.begin(server, "staff.csv")
    report, links = run(data, directory.file, server, import_id, "", encoding)
    await directory.commit(import_id, report.people, links)
    return report


async def search(directory, server=SERVER, **arguments):
    tool, viewer = directory_tools(directory)[0], Viewer(OPERATOR, Place(server), Rules(), dict)
    caller = SimpleNamespace(server=SimpleNamespace(id=server), viewer=viewer)
    return await (await tool.run(tool.validate(arguments), caller)).open_for(viewer)


def on_disk(directory):
    return b"".join(file.read_bytes() for file in Path(directory.file.path).parent.iterdir())


def workbook(sheets, edit=lambda book: None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    edit(book)
    book.save(saved := io.BytesIO())
    return saved.getvalue()
