"""Where a reply goes: into a channel, or to an interaction. Link previews are off in both."""

import asyncio
import io
import logging
import secrets
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

import discord
from discord.http import handle_message_parameters
from discord.webhook.async_ import async_context

from bot.discord.application import DISCORD_FAILURES
from bot.discord.outgoing.pacing import Pacer
from bot.discord.places import bot_may_attach, cached_parent, may_write
from bot.discord.ui.screens import Part, Screen, view_of

log = logging.getLogger(__name__)

ALREADY_ACKNOWLEDGED = 40060
EXPIRED_CODES = (50027, 10015)
WARN_OF_EXPIRY_AFTER_S = 14 * 60  # a token lasts 15 minutes
_THINKS_IN_PRIVATE = "thinks_in_private"  # in `Interaction.extras`, while a deferred response is empty


class Outlet(ABC):
    """Sends and edits the messages of one reply, which are numbered from 0. By default, it is not paced."""

    def __init__(self, ephemeral: bool) -> None:
        self.ephemeral = ephemeral
        self.message_ids: list[int] = []

    @property
    def may_attach(self) -> bool:
        return True

    def reserving(self) -> AbstractContextManager[None]:
        return nullcontext()

    def has_room(self, spare: int) -> bool:
        return True

    async def show_typing(self) -> None:  # noqa: B027
        """Does nothing, as an interaction's response has already said that an answer is coming."""

    @abstractmethod
    async def send(self, part: Part) -> None: ...

    @abstractmethod
    async def edit(self, number: int, part: Part) -> None: ...

    @abstractmethod
    async def delete_last(self) -> None: ...


class MessageOutlet(Outlet):
    """Writes ordinary messages, after those that the reply already has there."""

    def __init__(
        self, channel: Any, messages: Sequence[discord.Message] = (), ephemeral: bool = False
    ) -> None:
        super().__init__(ephemeral)
        self._channel = channel
        self._reference: discord.MessageReference | None = None
        self._nonce = secrets.token_hex(8)  # not the question's id, as an edit may ask it again
        self._messages = {message.id: message for message in messages}  # also those that it has deleted
        self.message_ids = list(self._messages)

    @property
    def may_attach(self) -> bool:
        return bot_may_attach(cached_parent(self._channel))

    async def send(self, part: Part) -> None:
        nonce = f"{self._nonce}-{len(self._messages)}"  # a retry gives back the first message
        reference = None if self.message_ids else self._reference
        message = await self._channel.send(**as_new(part), reference=reference, nonce=nonce)
        self._messages[message.id] = message
        self.message_ids.append(message.id)

    async def edit(self, number: int, part: Part) -> None:
        await self._messages[self.message_ids[number]].edit(**_as_edit(part), suppress=True)

    async def delete_last(self) -> None:
        await self._messages[self.message_ids.pop()].delete()


class ChannelOutlet(MessageOutlet):
    """Replies to a message, within the bot's rate limits."""

    def __init__(self, message: discord.Message, pacer: Pacer, may_reply: bool) -> None:
        super().__init__(message.channel)
        self._reference = message.to_reference(fail_if_not_exists=False) if may_reply else None
        self._pacer = pacer

    def reserving(self) -> AbstractContextManager[None]:
        return self._pacer.reserving(self._channel.id)

    def has_room(self, spare: int) -> bool:
        return self._pacer.has_room(self._channel.id, not self.message_ids, spare)

    async def show_typing(self) -> None:
        await self._channel.typing()


class InteractionOutlet(Outlet):
    """Writes with an interaction's token, which does not count towards the bot's rate limits."""

    def __init__(self, interaction: discord.Interaction, ephemeral: bool, in_place: bool = False) -> None:
        """With `in_place`, the message that was clicked becomes the reply's first."""
        super().__init__(ephemeral)
        self._clicked = interaction.message if in_place else None
        self._interaction = interaction

    async def successor(self) -> MessageOutlet:
        """Returns where the reply goes on once the token has expired: in its channel if public, or by DM."""
        channel: Any = self._interaction.channel
        parent = None if self.ephemeral else cached_parent(channel)
        if parent and may_write(parent.guild.me, parent, in_thread=parent.id != channel.id):
            with suppress(discord.Forbidden):
                return MessageOutlet(channel, [await channel.fetch_message(one) for one in self.message_ids])
        return MessageOutlet(await self._interaction.user.create_dm(), ephemeral=self.ephemeral)

    async def warn_of_expiry(self, warning: Part) -> None:
        """Tells the asker of a private reply in time, as nothing there can be changed afterwards."""
        await asyncio.sleep(WARN_OF_EXPIRY_AFTER_S)
        await self._interaction.followup.send(**as_new(warning), ephemeral=True)

    async def send(self, part: Part) -> None:
        interaction = self._interaction
        message: dict[str, Any] = {**as_new(part), "ephemeral": self.ephemeral}
        if interaction.extras.get(_THINKS_IN_PRIVATE) == (not self.ephemeral):  # that cannot be changed
            await interaction.delete_original_response()
            del interaction.extras[_THINKS_IN_PRIVATE]
        if _THINKS_IN_PRIVATE in interaction.extras:
            message_id = await _fill(interaction, part)
            del interaction.extras[_THINKS_IN_PRIVATE]
        elif self._clicked and not self.message_ids:
            await self.edit(0, part)
            message_id = self._clicked.id
        elif self.message_ids or interaction.response.is_done():
            message_id = (await interaction.followup.send(**message, wait=True)).id
        else:
            try:
                message_id = (await interaction.response.send_message(**message)).message_id or 0
            except discord.HTTPException as error:
                if error.code != ALREADY_ACKNOWLEDGED:  # by an earlier try, whose response was lost
                    raise
                message_id = (await interaction.original_response()).id
        self.message_ids.append(message_id)

    async def edit(self, number: int, part: Part) -> None:
        interaction = self._interaction
        if number:
            await interaction.followup.edit_message(self.message_ids[number], **_as_edit(part))
        elif self._clicked and not interaction.response.is_done():
            await interaction.response.edit_message(**_as_edit(part))
        else:
            await interaction.edit_original_response(**_as_edit(part))

    async def delete_last(self) -> None:
        message_id = self.message_ids.pop()
        if self.message_ids:
            await self._interaction.followup.delete_message(message_id)
        else:
            await self._interaction.delete_original_response()


async def acknowledge(interaction: discord.Interaction, in_place: bool, ephemeral: bool = True) -> None:
    """Tells Discord that a response is coming, unless it has been told. A failure is only logged."""
    if interaction.response.is_done():
        return
    try:
        # Without `thinking`, Discord drops `ephemeral`, and the result replaces the clicked message.
        await interaction.response.defer(ephemeral=ephemeral, thinking=not in_place)
    except DISCORD_FAILURES as error:
        log.warning("Could not acknowledge an interaction: %s", error)
    else:
        if not in_place:
            interaction.extras[_THINKS_IN_PRIVATE] = ephemeral


def has_expired(error: Exception) -> bool:
    """Says whether Discord refused a call because the interaction's token is too old."""
    return getattr(error, "code", 0) in EXPIRED_CODES


async def _fill(interaction: discord.Interaction, part: Part) -> int:
    """Edits a deferred response. `edit_original_response` cannot turn link previews off."""
    hook, flags = interaction.followup, discord.MessageFlags(suppress_embeds=True)
    with handle_message_parameters(
        **_as_edit(part), flags=flags, allowed_mentions=discord.AllowedMentions.none()
    ) as body:
        message = await async_context.get().edit_original_interaction_response(
            hook.id,
            interaction.token,
            session=hook.session,
            proxy=interaction.client.http.proxy,
            payload=body.payload,
            multipart=body.multipart,
            files=body.files,
        )
    return int(message["id"])


async def send_screen(outlet: Outlet, screen: Screen, language: str) -> None:
    """Sends a whole screen at once, with no second try. Raises one of DISCORD_FAILURES."""
    for part in screen.whole(language, outlet.may_attach):
        await outlet.send(part)


def as_new(part: Part) -> dict[str, Any]:
    """Returns discord.py's arguments for sending a message."""
    files = _uploads(part) or discord.utils.MISSING
    return {"content": part.text, "view": view_of(part.controls), "files": files, "suppress_embeds": True}


def _as_edit(part: Part) -> dict[str, Any]:
    return {"content": part.text, "view": view_of(part.controls) or None, "attachments": _uploads(part)}


def _uploads(part: Part) -> list[discord.File]:
    return [discord.File(io.BytesIO(file.data), file.name) for file in part.files]
