"""A Discord message as text for the model: who said it, and its forwards, embeds, polls and stickers."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import Any

import discord

from bot.access.rules import Place
from bot.agent import prompt
from bot.discord.places import User
from bot.store.history import EMBED, FORWARDED, Message
from bot.store.servers import Server

_MENTION = re.compile(r"<(@[!&]?)(\d+)>")  # channels stay ids: not every reader may know their names


def speaker(author: User) -> str:
    return prompt.speaker(author.name, author.display_name, author.bot)


def name_of(file: discord.Attachment) -> str:
    """Returns a file's original name. Discord takes spaces and Chinese out, and keeps that as its title."""
    extension = PurePosixPath(file.filename).suffix
    return file.title.removesuffix(extension) + extension if file.title else file.filename


def is_speech(message: discord.Message) -> bool:
    """Says whether it is no notice of Discord's own. That of a new thread counts, as it holds the title."""
    kinds = discord.MessageType
    of_commands = (kinds.chat_input_command, kinds.context_menu_command)
    return message.type in (kinds.default, kinds.reply, kinds.thread_created, *of_commands)


def is_written_by_person(message: discord.Message) -> bool:
    is_written = message.type in (discord.MessageType.default, discord.MessageType.reply)
    return is_written and not (message.author.bot or message.webhook_id)


def title_here(channel: object, server: Server, place: Place) -> str:
    """Returns a thread's title, unless it was erased as its first message would be."""
    if isinstance(channel, discord.Thread) and not server.was_erased(channel.id, channel.owner_id, place):
        return channel.name
    return ""


def stored_form(message: discord.Message, me: discord.abc.Snowflake) -> Message:
    return Message(message.id, message.author.id, speaker(message.author), words(message, me))


def words(message: discord.Message, me: discord.abc.Snowflake) -> str:
    """Returns a message as text. One that begins a thread starts with its title, as a heading."""

    def named(mention: re.Match[str]) -> str:
        kind, target, guild = mention[1], int(mention[2]), message.guild
        if target == me.id or (kind == "@&" and guild and guild.self_role and target == guild.self_role.id):
            return "@Deskhand" if mention.start() else ""
        known: Any = discord.utils.get([*message.mentions, *message.role_mentions], id=target)
        return f"@{known.name}" if known else mention[0]

    text = _MENTION.sub(named, message.content).strip()
    thread = message.channel if message.channel.id == message.id else message.thread
    title = thread.name if isinstance(thread, discord.Thread) and thread.owner_id != me.id else ""
    if message.type is discord.MessageType.thread_created:
        title, text = title or text, ""
    lines = [text, *_extras(message)]
    if poll := message.poll:
        lines += [f"[Poll] {poll.question}", *(f"- {answer.text}" for answer in poll.answers)]
    for forward in message.message_snapshots:
        lines += [FORWARDED, forward.content, *_extras(forward)]
    # Without the Message Content intent, a message comes empty. It must stay so, or it would pass for edited.
    is_withheld = (
        not (any(lines) or message.content) and message.type is not discord.MessageType.thread_created
    )
    if title and not is_withheld and not text.startswith(title):
        lines.insert(0, f"# {title}")
    # Half a surrogate pair could not be stored, nor could the messages that share its write.
    return "\n".join(filter(None, lines)).encode(errors="replace").decode()


def _extras(message: discord.Message | discord.MessageSnapshot) -> Iterator[str]:
    for embed in message.embeds:
        fields = [f"{field.name}: {field.value}" for field in embed.fields]
        texts = [embed.author.name, embed.title, embed.description, *fields, embed.footer.text]
        if any(texts):
            yield f"{EMBED} " + "\n".join(filter(None, texts))
    yield from _component_texts(message.components)
    yield from (f"[Sticker: {sticker.name}]" for sticker in message.stickers)
    yield from (f"[File: {name_of(file)}]" for file in message.attachments)


def _component_texts(components: Iterable[Any]) -> Iterator[str]:
    for component in components:
        yield getattr(component, "content", "")
        yield from _component_texts(getattr(component, "children", ()))


def replied_to(message: discord.Message) -> discord.Message | None:
    resolved = message.reference and message.type is discord.MessageType.reply and message.reference.resolved
    return resolved if isinstance(resolved, discord.Message) else None
