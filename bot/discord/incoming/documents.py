"""A document that comes with a question: all of its text, or else the passages nearest to the question."""

import asyncio
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import NamedTuple
from weakref import WeakValueDictionary

import discord

from bot.locales import literal, say
from bot.store.edits import EXCERPTS, UNREAD_FILE, WHOLE_FILE
from bot.store.sheets.jobs import Sheets
from bot.text import formats
from bot.text.limits import Unreadable, check_size
from bot.text.reader import FileReader, Reading

STATUS_AFTER_S = 1.5  # most files are read sooner, and cost no message

# Each member has one reader at a time, so that slow files hold up nobody else's.
_turns: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()


class Asker(NamedTuple):
    """Who has files read, and for which question."""

    id: int
    question: str
    language: str
    show_status: Callable[[str], None]


class AttachedText(NamedTuple):
    text: str  # for the prompt
    notes: list[str]  # for under the answer
    sheets: Sheets | None = None


def name_of(file: discord.Attachment) -> str:
    """Returns a file's original name. Discord takes spaces and Chinese out, and keeps that as its title."""
    extension = PurePosixPath(file.filename).suffix
    return file.title.removesuffix(extension) + extension if file.title else file.filename


async def read_attached(file: discord.Attachment, asker: Asker, room: int) -> AttachedText:
    """Reads a file into `room` bytes of text. Raises what discord.py does if it cannot be downloaded."""
    name, kind = name_of(file), file.content_type or "text/plain"
    shown, language = literal(name, 100), asker.language
    try:
        if not formats.could_read(name, kind):
            raise Unreadable("unreadable.unknown_format")
        check_size(file.size)
        reading = await _read_in_turn(file, kind, asker, room)
    except Unreadable as refusal:
        note = say(language, "reading.refused", file=shown, cause=refusal.sentence(language))
        return AttachedText(UNREAD_FILE.format(name), [note])
    notes = [
        say(language, "reading.remark", file=shown, remark=remark) for remark in reading.remarks(language)
    ]
    text, chosen, sheets = (reading.added[key] for key in ("text", "chosen", "sheets"))
    if chosen != "whole":
        notes.append(say(language, "file.table_excerpt" if sheets else f"reading.{chosen}", file=shown))
    heading = (WHOLE_FILE if chosen == "whole" else EXCERPTS).format(name)
    return AttachedText(f"{heading}\n{text}", notes, Sheets.of(sheets) if sheets else None)


async def _read_in_turn(file: discord.Attachment, kind: str, asker: Asker, room: int) -> Reading:
    """Waits for a reader and reads the file. If that takes long, the asker is shown which of both goes on."""
    status, is_slow = "file.waiting", False

    def show(key: str) -> None:
        nonlocal status
        status = key
        if is_slow:
            asker.show_status(say(asker.language, status))

    def start_showing() -> None:
        nonlocal is_slow
        is_slow = True
        show(status)

    timer = asyncio.get_running_loop().call_later(STATUS_AFTER_S, start_showing)
    try:
        async with (
            _turns.setdefault(asker.id, asyncio.Lock()),
            FileReader(f"{__package__}.excerpts:read") as reader,
        ):
            show("file.reading")
            return await reader.read(
                name_of(file), await file.read(), kind, characters=room, question=asker.question
            )
    finally:
        timer.cancel()
        show("status.thinking")
