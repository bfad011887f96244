"""A document that comes with a question: all of its text, or else the passages nearest to the question."""

import asyncio
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

import discord

from bot.locales import literal, say
from bot.store.edits import EXCERPTS, UNREAD_FILE, WHOLE_FILE
from bot.store.scratch import ScratchIndex
from bot.text import formats
from bot.text.limits import Unreadable, check_size
from bot.text.passages import Passage
from bot.text.reader import FileReader

MAX_EXCERPT_BYTES = 16_000


class AttachedText(NamedTuple):
    text: str  # for the prompt
    notes: list[str]  # for under the answer


def name_of(file: discord.Attachment) -> str:
    """Discord takes spaces and Chinese out of a file's name, and keeps the original as its title."""
    extension = PurePosixPath(file.filename).suffix
    return file.title.removesuffix(extension) + extension if file.title else file.filename


async def read_attached(file: discord.Attachment, question: str, room: int, language: str) -> AttachedText:
    """`room` is in bytes of text. Raises what discord.py does if the file cannot be downloaded."""
    name, kind = name_of(file), file.content_type or "text/plain"
    shown = literal(name, 100)
    try:
        if not formats.could_read(name, kind):
            raise Unreadable("unreadable.unknown_format")
        check_size(file.size)
        async with FileReader() as reader:
            reading = await reader.read(name, await file.read(), kind, characters=max(room, 0))
    except Unreadable as refusal:
        note = say(language, "reading.refused", file=shown, cause=refusal.sentence(language))
        return AttachedText(UNREAD_FILE.format(name), [note])
    notes = [
        say(language, "reading.remark", file=shown, remark=remark) for remark in reading.remarks(language)
    ]
    if reading.characters <= room and len(reading.beginning.encode()) <= room:
        return AttachedText(f"{WHOLE_FILE.format(name)}\n{reading.beginning}", notes)
    ranked = await asyncio.to_thread(_ranked, reading.passages, question)
    notes.append(say(language, "reading.nearest" if ranked else "reading.beginning", file=shown))
    text = _excerpts(reading.passages, ranked or range(len(reading.passages)), min(room, MAX_EXCERPT_BYTES))
    return AttachedText(f"{EXCERPTS.format(name)}\n{text}", notes)


def _ranked(passages: list[Passage], question: str) -> list[int]:
    return ScratchIndex([f"{passage.outline}\n{passage.text}"] for passage in passages).ranked(question)


def _excerpts(passages: list[Passage], best_first: Sequence[int], room: int) -> str:
    """As many as fit, in the order of the document."""
    chosen = {}
    for position in best_first:
        passage = passages[position]
        place = ", ".join(filter(None, [f"Page {passage.page}" if passage.page else "", passage.heading]))
        excerpt = f"[{place or '…'}]\n{passage.text}\n"
        room -= len(excerpt.encode())
        if room < 0:
            break
        chosen[position] = excerpt
    return "".join(chosen[position] for position in sorted(chosen)).rstrip()
