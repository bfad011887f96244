"""After a crash: tells each asker whose reply was left unfinished."""

import logging
import zlib

import discord

from bot.agent.footnotes import despite_storage
from bot.discord.application import DISCORD_FAILURES
from bot.discord.asked import Asked
from bot.discord.outgoing.reply import UNFINISHED
from bot.discord.ui.screens import MESSAGE_LIMIT
from bot.locales import say
from bot.store.replies import OpenReply, Replies

log = logging.getLogger(__name__)


def checksum(text: str) -> int:
    return zlib.crc32(text.strip().encode())


async def note_open(replies: Replies, asked: Asked, ending: int | None = None) -> None:
    """Notes that a reply is unfinished, so that the asker is told after a crash."""
    if asked.reply and not asked.reply.outlet.ephemeral:
        with despite_storage(asked.language, []):
            await replies.open(OpenReply(asked.id, asked.channel.id, asked.language, ending))


async def mark_interrupted(
    client: discord.Client, replies: Replies, left: list[OpenReply], before_id: int
) -> None:
    """Marks the replies that were left unfinished. Messages from `before_id` on are this run's own."""
    for reply in left:
        try:
            await _mark(client, reply, before_id)
        except DISCORD_FAILURES as error:
            log.warning(
                "Could not mark a reply in channel %d as interrupted: %s", reply.conversation_id, error
            )
        await replies.close(reply.question_id)


async def _mark(client: discord.Client, reply: OpenReply, before_id: int) -> None:
    channel = client.get_partial_messageable(reply.conversation_id)
    later = channel.history(after=discord.Object(reply.question_id), limit=100)
    mine = [message async for message in later if message.author == client.user and message.id < before_id]
    parts = _parts_answering(reply.question_id, mine)
    note = f"-# {say(reply.language, 'note.interrupted')}"
    for part in parts:
        words, _, last_line = part.content.rpartition("\n")
        if last_line.startswith(f"-# {UNFINISHED}"):
            await part.edit(content=f"{words}\n{note}"[-MESSAGE_LIMIT:].strip(), view=None, suppress=True)
            return
    if not parts or (reply.ending is not None and all(checksum(m.content) != reply.ending for m in mine)):
        question = discord.MessageReference(
            message_id=reply.question_id, channel_id=channel.id, fail_if_not_exists=False
        )
        await channel.send(note, reference=question, suppress_embeds=True)


def _parts_answering(question_id: int, mine: list[discord.Message]) -> list[discord.Message]:
    """Returns the messages that may be parts of a reply. Only its first one names the question."""

    def question_of(message: discord.Message) -> int | None:
        if message.interaction_metadata:
            return message.interaction_metadata.id
        return message.reference.message_id if message.reference else None

    if not any(question_of(message) == question_id for message in mine):
        return []
    return [message for message in mine if question_of(message) in (question_id, None)]
