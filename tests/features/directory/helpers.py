import io
from pathlib import Path
from zoneinfo import ZoneInfo

import openpyxl

from bot.features.directory.importing.worker import run
from bot.features.directory.tools import employee_tool
from tools import ToolContext

SERVER = 7
SAMPLES = Path(__file__).with_name("samples")


async def load(directory, data, server=SERVER):
    """Imports by the worker's own code, without the cost of starting a process."""
    import_id = await directory.begin(server, "staff.csv")
    report = run(data, directory.file, server, import_id, "")
    await directory.commit(import_id, report.people)
    return report


async def search(directory, server=SERVER, **arguments):
    tool = employee_tool(directory)
    return await tool.run(tool.validate(arguments), ToolContext(1, "Ann", server, 2, ZoneInfo("UTC")))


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
