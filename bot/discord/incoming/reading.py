"""A Discord message as text for the model: who said it, its forwards and embeds, its quote and files."""

import asyncio
import base64
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import discord

from bot.agent import prompt
from bot.agent.turn import Attachments
from bot.discord.application import DISCORD_FAILURES
from bot.discord.places import User
from bot.locales import literal, say
from bot.store.history import Message
from tools.text import decode

MAX_TEXT_KB = 100  # of all the text files of one question
MAX_IMAGE_KB = 5000
MAX_IMAGES = 4

_MENTION = re.compile(r"<(@[!&]?|#)(\d+)>")
_IMAGE = re.compile(r"image/(png|jpeg|gif|webp)")
_TEXT = re.compile(r"^$|^text/|charset=|[/+](x-)?(json|xml|yaml|toml|sql|sh|javascript)\b")


def speaker(author: User) -> str:
    return prompt.speaker(author.name, author.display_name, author.bot)


def is_speech(message: discord.Message) -> bool:
    """Not a notice of Discord's own, such as of a pin."""
    kinds = discord.MessageType
    return message.type in (kinds.default, kinds.reply, kinds.chat_input_command, kinds.context_menu_command)


def stored_form(message: discord.Message, me: discord.abc.Snowflake) -> Message:
    return Message(message.id, message.author.id, speaker(message.author), words(message, me))


def words(message: discord.Message, me: discord.abc.Snowflake) -> str:
    def named(mention: re.Match[str]) -> str:
        kind, target, guild = mention[1], int(mention[2]), message.guild
        if target == me.id or (kind == "@&" and guild and guild.self_role and target == guild.self_role.id):
            return "@Deskhand" if mention.start() else ""
        known: Any = discord.utils.get([*message.mentions, *message.role_mentions], id=target)
        known = known or (guild and guild.get_channel_or_thread(target))
        return f"{kind[0]}{known.name}" if known else mention[0]

    lines = [_MENTION.sub(named, message.content).strip(), *_extras(message)]
    for forward in message.message_snapshots:
        lines += ["[Forwarded; written by someone else]", forward.content, *_extras(forward)]
    return "\n".join(filter(None, lines))


def _extras(message: discord.Message | discord.MessageSnapshot) -> Iterator[str]:
    for embed in message.embeds:
        fields = [f"{field.name}: {field.value}" for field in embed.fields]
        texts = [embed.author.name, embed.title, embed.description, *fields, embed.footer.text]
        if any(texts):
            yield "[Embed] " + "\n".join(filter(None, texts))
    yield from _component_texts(message.components)
    yield from (f"[File: {file.filename}]" for file in message.attachments)


def _component_texts(components: Iterable[Any]) -> Iterator[str]:
    for component in components:
        yield getattr(component, "content", "")
        yield from _component_texts(getattr(component, "children", ()))


def replied_to(message: discord.Message) -> discord.Message | None:
    resolved = message.reference and message.type is discord.MessageType.reply and message.reference.resolved
    return resolved if isinstance(resolved, discord.Message) else None


async def attachments(
    message: discord.Message, quoted: discord.Message | None, me: discord.abc.Snowflake, language: str
) -> Attachments:
    files = _Files(language)
    attached = await files.read(message)
    quote = quoted and prompt.line(speaker(quoted.author), words(quoted, me), await files.read(quoted))
    return Attachments(quote or "", attached, files.images, files.notes)


class _Files:
    """Reads one question's attachments, and notes each one that it passes over."""

    def __init__(self, language: str) -> None:
        self.images: list[str] = []
        self.notes: list[str] = []
        self._language = language
        self._text_bytes_left = MAX_TEXT_KB * 1000

    async def read(self, message: discord.Message) -> str:
        texts = []
        for file in [*message.attachments, *(f for s in message.message_snapshots for f in s.attachments)]:
            try:
                texts.append(await self._read(file))
            except DISCORD_FAILURES:
                texts.append(self._pass_over(file, "file.unavailable"))
        return "\n".join(filter(None, texts))

    async def _read(self, file: discord.Attachment) -> str:
        kind = file.content_type or ""
        if image := _IMAGE.match(kind):
            if file.size > MAX_IMAGE_KB * 1000 or len(self.images) >= MAX_IMAGES:
                return self._pass_over(file, "file.image_limit", most=MAX_IMAGES, mb=MAX_IMAGE_KB // 1000)
            data, kind = await file.read(), image[0]
            with suppress(ValueError):  # Discord's label can be wrong, and some providers check it
                kind = discord.utils._get_mime_type_for_image(data)
            self.images.append(f"data:{kind};base64,{base64.b64encode(data).decode()}")
            return ""
        if not _TEXT.search(kind):
            return self._pass_over(file, "file.unreadable")
        if file.size > self._text_bytes_left:
            return self._pass_over(file, "file.text_limit", kb=MAX_TEXT_KB)
        text = await asyncio.to_thread(decode, await file.read())
        if text is None:
            return self._pass_over(file, "file.unreadable")
        self._text_bytes_left -= file.size
        return f"[Text of {file.filename}]\n{text}"

    def _pass_over(self, file: discord.Attachment, key: str, **values: object) -> str:
        self.notes.append(say(self._language, key, file=literal(file.filename), **values))
        return f"[{file.filename} could not be read]"
