"""What comes with a question: its earlier lines, the message that it replies to, and their files."""

import base64
import re
from collections.abc import Callable, Sequence
from contextlib import suppress

import discord

from bot.agent import prompt
from bot.agent.turn import Attachments
from bot.discord.application import DISCORD_FAILURES
from bot.discord.incoming.documents import Asker, name_of, read_attached
from bot.discord.incoming.images import ImageBudget
from bot.discord.incoming.reading import speaker, words
from bot.locales import literal, say
from bot.store.edits import UNREAD_FILE
from bot.store.sheets.jobs import Sheets

MAX_TEXT_KB = 100  # of all the documents of one question
MIN_ROOM_BYTES = 2000  # less would hold hardly a passage
MAX_IMAGE_KB = 5000
MAX_IMAGES = 4

_IMAGE = re.compile(r"image/(png|jpeg|gif|webp)")


async def read_attachments(
    lines: Sequence[discord.Message],
    replied_to: discord.Message | None,
    me: discord.abc.Snowflake,
    language: str,
    budget: ImageBudget,
    show_status: Callable[[str], None],
) -> Attachments:
    """Reads all that comes with a question. Its images count against the budget until this task ends."""
    *earlier, message = lines
    others = [*filter(None, [replied_to]), *earlier]
    images = [file for one in (message, *others) for file in _files_of(one) if _is_usable_image(file)]
    size = sum(file.size for file in images[:MAX_IMAGES])
    has_room = not size or await budget.reserve(message.author.id, size)
    question = " ".join(one.content for one in (*others, message))
    files = _Files(Asker(message.author.id, question, language, show_status), has_room)
    attached = await files.read(message)
    quotes = []
    if replied_to:
        text = await files.read(replied_to)
        quotes.append(prompt.line(speaker(replied_to.author), words(replied_to, me), text))
    # An earlier line's files count as quoted: they are not the asker's words, nor kept with the last line.
    for line in earlier:
        if text := await files.read(line):
            quotes.append(prompt.line(speaker(line.author), text))
    earlier_lines = "\n".join(words(line, me) for line in earlier)
    return Attachments(
        "\n".join(quotes), attached, files.images, files.notes, earlier_lines, sheets=files.sheets
    )


def _files_of(message: discord.Message) -> list[discord.Attachment]:
    return [*message.attachments, *(file for one in message.message_snapshots for file in one.attachments)]


def _is_usable_image(file: discord.Attachment) -> bool:
    return bool(_IMAGE.match(file.content_type or "")) and file.size <= MAX_IMAGE_KB * 1000


class _Files:
    """Reads one question's attachments, and notes each one that it passes over."""

    def __init__(self, asker: Asker, has_room: bool) -> None:
        self._asker = asker
        self._has_room = has_room  # for images
        self.images: list[str] = []
        self.notes: list[str] = []
        self.sheets: list[tuple[str, Sheets]] = []
        self._text_bytes_left = MAX_TEXT_KB * 1000

    async def read(self, message: discord.Message) -> str:
        texts = []
        for file in _files_of(message):
            try:
                texts.append(await self._read(file))
            except DISCORD_FAILURES:
                texts.append(self._pass_over(file, "file.unavailable"))
        return "\n".join(filter(None, texts))

    async def _read(self, file: discord.Attachment) -> str:
        kind = file.content_type or ""
        if image := _IMAGE.match(kind):
            if not _is_usable_image(file) or len(self.images) >= MAX_IMAGES:
                return self._pass_over(file, "file.image_limit", most=MAX_IMAGES, mb=MAX_IMAGE_KB // 1000)
            if not self._has_room:
                return self._pass_over(file, "file.images_busy")
            data, kind = await file.read(), image[0]
            with suppress(ValueError):  # Discord's label can be wrong, and some providers check it
                kind = discord.utils._get_mime_type_for_image(data)
            self.images.append(f"data:{kind};base64,{base64.b64encode(data).decode()}")
            return ""
        if self._text_bytes_left < MIN_ROOM_BYTES:
            return self._pass_over(file, "file.text_limit", kb=MAX_TEXT_KB)
        text, notes, sheets = await read_attached(file, self._asker, self._text_bytes_left)
        if sheets:
            self.sheets.append((name_of(file), sheets))
        self._text_bytes_left -= len(text.encode())
        self.notes += notes
        return text

    def _pass_over(self, file: discord.Attachment, key: str, **values: object) -> str:
        self.notes.append(say(self._asker.language, key, file=literal(name_of(file), 100), **values))
        return UNREAD_FILE.format(name_of(file))
