"""Where a reply goes: into a channel, or to an interaction. Link previews are off in both."""

import asyncio
import io
import logging
import secrets
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any, Protocol

import discord
from discord.http import handle_message_parameters
from discord.webhook.async_ import async_context

from bot.background import spawn
from bot.discord.application import DISCORD_FAILURES
from bot.discord.outgoing.pacing import Pacer
from bot.discord.places import bot_may_attach, cached_parent, may_write
from bot.discord.ui.screens import Control, Screen, view_of
from tools import File

log = logging.getLogger(__name__)

ALREADY_ACKNOWLEDGED = 40060
EXPIRED_CODES = (50027, 10015)
WARN_OF_EXPIRY_AFTER_S = 14 * 60  # a token lasts 15 minutes
_THINKS_IN_PRIVATE = "thinks_in_private"  # in `Interaction.extras`, while a deferred response is empty


class Outlet(Protocol):
    """Sends and edits the messages of one reply, which are numbered from 0."""

    ephemeral: bool

    @property
    def may_attach(self) -> bool: ...

    @property
    def message_ids(self) -> list[int]: ...

    def reserving(self) -> AbstractContextManager[None]: ...

    def has_room(self, spare: int) -> bool: ...

    def show_typing(self) -> None: ...

    async def send(self, text: str, controls: Sequence[Control], files: Sequence[File] = ()) -> None: ...

    async def edit(
        self, number: int, text: str, controls: Sequence[Control], files: Sequence[File] = ()
    ) -> None: ...

    async def delete_last(self) -> None: ...


class _Unpaced:
    def reserving(self) -> AbstractContextManager[None]:
        return nullcontext()

    def has_room(self, spare: int) -> bool:
        return True

    def show_typing(self) -> None:
        """Does nothing, as the response has already said that an answer is coming."""


class MessageOutlet(_Unpaced):
    """Writes ordinary messages, after those that the reply already has there."""

    def __init__(
        self, channel: Any, messages: Sequence[discord.Message] = (), ephemeral: bool = False
    ) -> None:
        self.ephemeral = ephemeral
        self._channel = channel
        self._reference: discord.MessageReference | None = None
        self._nonce = secrets.token_hex(8)  # not the question's id, as an edit may ask it again
        self._messages = list(messages)
        self._sent = 0

    @property
    def may_attach(self) -> bool:
        return bot_may_attach(cached_parent(self._channel))

    @property
    def message_ids(self) -> list[int]:
        return [message.id for message in self._messages]

    async def send(self, text: str, controls: Sequence[Control], files: Sequence[File] = ()) -> None:
        message = await self._channel.send(
            text,
            view=view_of(controls),
            files=uploads(files) or discord.utils.MISSING,
            reference=None if self._messages else self._reference,
            suppress_embeds=True,
            nonce=f"{self._nonce}-{self._sent}",  # a retry gives back the first message
        )
        self._messages.append(message)
        self._sent += 1

    async def edit(
        self, number: int, text: str, controls: Sequence[Control], files: Sequence[File] = ()
    ) -> None:
        await self._messages[number].edit(**_replacing(text, controls, files), suppress=True)

    async def delete_last(self) -> None:
        await self._messages.pop().delete()


class ChannelOutlet(MessageOutlet):
    """Replies to a message, within the bot's rate limits."""

    def __init__(self, message: discord.Message, pacer: Pacer, may_reply: bool) -> None:
        super().__init__(message.channel)
        self._reference = message.to_reference(fail_if_not_exists=False) if may_reply else None
        self._pacer = pacer

    def reserving(self) -> AbstractContextManager[None]:
        return self._pacer.reserving(self._channel.id)

    def has_room(self, spare: int) -> bool:
        return self._pacer.has_room(self._channel.id, not self._messages, spare)

    def show_typing(self) -> None:
        async def once() -> None:
            await self._channel.typing()

        spawn(once(), quiet=True)


class InteractionOutlet(_Unpaced):
    """Writes with an interaction's token, which does not count towards the bot's rate limits."""

    may_attach = True

    def __init__(self, interaction: discord.Interaction, ephemeral: bool, in_place: bool = False) -> None:
        """With `in_place`, the message that was clicked becomes the reply's first."""
        self._clicked = interaction.message if in_place else None
        self.ephemeral = ephemeral
        self.message_ids: list[int] = []
        self._interaction = interaction

    async def successor(self) -> MessageOutlet:
        """Returns where the reply goes on once the token has expired: in its channel if public, or by DM."""
        channel: Any = self._interaction.channel
        parent = None if self.ephemeral else cached_parent(channel)
        if parent and may_write(parent.guild.me, parent, in_thread=parent.id != channel.id):
            with suppress(discord.Forbidden):
                return MessageOutlet(channel, [await channel.fetch_message(one) for one in self.message_ids])
        return MessageOutlet(await self._interaction.user.create_dm(), ephemeral=self.ephemeral)

    async def warn_of_expiry(self, text: str) -> None:
        """Tells the asker of a private reply in time, as nothing there can be changed afterwards."""
        if self.ephemeral:
            await asyncio.sleep(WARN_OF_EXPIRY_AFTER_S)
            with suppress(*DISCORD_FAILURES):
                await self._interaction.followup.send(text, ephemeral=True)

    async def send(self, text: str, controls: Sequence[Control], files: Sequence[File] = ()) -> None:
        interaction = self._interaction
        looks: dict[str, Any] = {
            "view": view_of(controls),
            "files": uploads(files) or discord.utils.MISSING,
            "ephemeral": self.ephemeral,
            "suppress_embeds": True,
        }
        if interaction.extras.get(_THINKS_IN_PRIVATE) == (not self.ephemeral):  # that cannot be changed
            await interaction.delete_original_response()
            del interaction.extras[_THINKS_IN_PRIVATE]
        if _THINKS_IN_PRIVATE in interaction.extras:
            message_id = await _fill(interaction, text, controls, files)
            del interaction.extras[_THINKS_IN_PRIVATE]
        elif self._clicked and not self.message_ids:
            await self.edit(0, text, controls, files)
            message_id = self._clicked.id
        elif self.message_ids or interaction.response.is_done():
            message_id = (await interaction.followup.send(text, wait=True, **looks)).id
        else:
            try:
                message_id = (await interaction.response.send_message(text, **looks)).message_id or 0
            except discord.HTTPException as error:
                if error.code != ALREADY_ACKNOWLEDGED:  # by an earlier try, whose response was lost
                    raise
                message_id = (await interaction.original_response()).id
        self.message_ids.append(message_id)

    async def edit(
        self, number: int, text: str, controls: Sequence[Control], files: Sequence[File] = ()
    ) -> None:
        interaction = self._interaction
        if number:
            await interaction.followup.edit_message(
                self.message_ids[number], **_replacing(text, controls, files)
            )
        elif self._clicked and not interaction.response.is_done():
            await interaction.response.edit_message(**_replacing(text, controls, files))
        else:
            await interaction.edit_original_response(**_replacing(text, controls, files))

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


async def _fill(
    interaction: discord.Interaction, text: str, controls: Sequence[Control], files: Sequence[File]
) -> int:
    """Edits a deferred response. `edit_original_response` cannot turn link previews off."""
    hook, flags = interaction.followup, discord.MessageFlags(suppress_embeds=True)
    with handle_message_parameters(
        **_replacing(text, controls, files), flags=flags, allowed_mentions=discord.AllowedMentions.none()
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
        await outlet.send(*part)


def _replacing(text: str, controls: Sequence[Control], files: Sequence[File]) -> dict[str, Any]:
    return {"content": text, "view": view_of(controls) or None, "attachments": uploads(files)}


def uploads(files: Sequence[File]) -> list[discord.File]:
    return [discord.File(io.BytesIO(file.data), file.name) for file in files]
