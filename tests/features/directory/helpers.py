import io
import json
from pathlib import Path
from types import SimpleNamespace

import openpyxl

from bot.access.rules import OPERATOR, Place, Rules
from bot.access.viewer import Viewer
from bot.features.directory.store import Directory
from bot.features.directory.tools import directory_tools
from bot.store.database import Database
from tests.office import call, load_staff

SERVER = 7
SAMPLES = Path(__file__).with_name("samples")


async def load(directory, data, server=SERVER, encoding=""):
    return await load_staff(directory, data, server, encoding)


async def search(directory, server=SERVER, viewer=None, **arguments):
    tool, viewer = directory_tools(directory)[0], viewer or Viewer(OPERATOR, Place(server), Rules(), dict)
    caller = SimpleNamespace(server=SimpleNamespace(id=server), viewer=viewer)
    return await (await tool.run(tool.validate(arguments), caller)).open_for(viewer)


async def load_into(office, text):
    """As the terminal would, beside the running bot."""
    async with Database.open(office.app.core.store.db.file) as db:
        await load(Directory(db), text.encode(), int(office.server.id))


async def result_for(office, person, tool, **arguments):
    office.will(call(tool, **arguments))
    await office.ask(person, "look it up")
    return json.loads(office.prompt.results[0])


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
