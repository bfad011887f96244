"""What comes with a question: its earlier lines, the message that it replies to, and their files."""

import asyncio
import base64
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from weakref import WeakValueDictionary

import discord

from bot.agent import prompt
from bot.agent.turn import Attachments
from bot.discord.application import DISCORD_FAILURES
from bot.discord.asked import Asked
from bot.discord.incoming.images import ImageBudget
from bot.discord.incoming.quotes import Quote
from bot.discord.incoming.reading import name_of, speaker, words
from bot.locales import literal, say
from bot.store.edits import EXCERPTS, UNREAD_FILE, WHOLE_FILE
from bot.store.sheets.jobs import Sheets
from bot.text import formats
from bot.text.limits import Unreadable, check_size
from bot.text.reader import FileReader, Reading

MAX_TEXT_KB = 100  # of all the documents of one question
MIN_ROOM_BYTES = 2000  # less would hold hardly a passage
MAX_IMAGE_KB = 5000
MAX_IMAGES = 4
STATUS_AFTER_S = 1.5  # most files are read sooner, and cost no message

_IMAGE = re.compile(r"image/(png|jpeg|gif|webp)")

# Each member has one reader at a time, so that slow files hold up nobody else's.
_turns: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()


async def read_attachments(
    asked: Asked, quote: Quote, me: discord.Member, budget: ImageBudget, show_status: Callable[[str], None]
) -> Attachments:
    """Reads all that comes with a question. Its images count against the budget until this task ends."""
    *earlier, message = asked.lines
    others = [*filter(None, [quote.message]), *earlier]
    images = [file for one in (message, *others) for file in _files_of(one) if _is_usable_image(file)]
    size = sum(file.size for file in images[:MAX_IMAGES])
    has_room = not size or await budget.reserve(asked.user_id, size)
    files = _Files(asked, " ".join(one.content for one in (*others, message)), has_room, show_status)
    attached = await files.read(message)
    quotes = [quote.text] if quote.text else []
    if quoted := quote.message:
        quotes.append(prompt.line(speaker(quoted.author), words(quoted, me), await files.read(quoted)))
    # An earlier line's files count as quoted: they are not the asker's words, nor kept with the last line.
    for line in earlier:
        if text := await files.read(line):
            quotes.append(prompt.line(speaker(line.author), text))
    earlier_lines = "\n".join(words(line, me) for line in earlier)
    return Attachments("\n".join(quotes), attached, files.images, files.notes, earlier_lines, files.sheets)


def _files_of(message: discord.Message) -> list[discord.Attachment]:
    return [*message.attachments, *(file for one in message.message_snapshots for file in one.attachments)]


def _is_usable_image(file: discord.Attachment) -> bool:
    return bool(_IMAGE.match(file.content_type or "")) and file.size <= MAX_IMAGE_KB * 1000


@dataclass
class _Files:
    """Reads one question's files, and notes each one that it passes over."""

    asked: Asked
    question: str
    has_room_for_images: bool
    show_status: Callable[[str], None]

    def __post_init__(self) -> None:
        self.images: list[str] = []
        self.notes: list[str] = []
        self.sheets: list[tuple[str, Sheets]] = []
        self._text_bytes_left = MAX_TEXT_KB * 1000

    async def read(self, message: discord.Message) -> str:
        """Returns what the prompt says of a message's files."""
        texts = []
        for file in _files_of(message):
            image = _IMAGE.match(file.content_type or "")
            try:
                texts.append(await (self._image(file, image[0]) if image else self._document(file)))
            except DISCORD_FAILURES:
                texts.append(self._pass_over(file, "file.unavailable"))
        return "\n".join(filter(None, texts))

    async def _image(self, file: discord.Attachment, kind: str) -> str:
        if not _is_usable_image(file) or len(self.images) >= MAX_IMAGES:
            return self._pass_over(file, "file.image_limit", most=MAX_IMAGES, mb=MAX_IMAGE_KB // 1000)
        if not self.has_room_for_images:
            return self._pass_over(file, "file.images_busy")
        data = await file.read()
        with suppress(ValueError):  # Discord's label can be wrong, and some providers check it
            kind = discord.utils._get_mime_type_for_image(data)
        self.images.append(f"data:{kind};base64,{base64.b64encode(data).decode()}")
        return ""

    async def _document(self, file: discord.Attachment) -> str:
        """Returns a file's whole text, or else the passages nearest to the question."""
        if self._text_bytes_left < MIN_ROOM_BYTES:
            return self._pass_over(file, "file.text_limit", kb=MAX_TEXT_KB)
        name, kind = name_of(file), file.content_type or "text/plain"
        try:
            if not formats.could_read(name, kind):
                raise Unreadable("unreadable.unknown_format")
            check_size(file.size)
            reading = await self._read_in_turn(file, kind)
        except Unreadable as refusal:
            return self._pass_over(file, "reading.refused", cause=refusal.sentence(self.asked.language))
        for remark in reading.remarks(self.asked.language):
            self._note(file, "reading.remark", remark=remark)
        text, chosen, sheets = (reading.added[key] for key in ("text", "chosen", "sheets"))
        if chosen != "whole":
            self._note(file, "file.table_excerpt" if sheets else f"reading.{chosen}")
        if sheets:
            self.sheets.append((name, Sheets.of(sheets)))
        heading = (WHOLE_FILE if chosen == "whole" else EXCERPTS).format(name)
        shown = f"{heading}\n{text}"
        self._text_bytes_left -= len(shown.encode())
        return shown

    async def _read_in_turn(self, file: discord.Attachment, kind: str) -> Reading:
        """Waits for a reader and reads the file. If that takes long, the asker is shown which goes on."""
        status, is_slow = "file.waiting", False

        def show(key: str) -> None:
            nonlocal status
            status = key
            if is_slow:
                self.show_status(say(self.asked.language, status))

        def start_showing() -> None:
            nonlocal is_slow
            is_slow = True
            show(status)

        timer = asyncio.get_running_loop().call_later(STATUS_AFTER_S, start_showing)
        try:
            turn = _turns.setdefault(self.asked.user_id, asyncio.Lock())
            async with turn, FileReader(f"{__package__}.excerpts:read") as reader:
                show("file.reading")
                data, room = await file.read(), self._text_bytes_left
                return await reader.read(name_of(file), data, kind, characters=room, question=self.question)
        finally:
            timer.cancel()
            show("status.thinking")

    def _pass_over(self, file: discord.Attachment, key: str, **values: object) -> str:
        self._note(file, key, **values)
        return UNREAD_FILE.format(name_of(file))

    def _note(self, file: discord.Attachment, key: str, **values: object) -> None:
        self.notes.append(say(self.asked.language, key, file=literal(name_of(file), 100), **values))
