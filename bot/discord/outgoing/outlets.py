"""Where a reply goes: into a channel, or to an interaction. Link previews are off in both."""

import io
import secrets
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol

import discord

from bot.background import spawn
from bot.discord.outgoing.pacing import Pacer
from bot.discord.places import bot_may_attach, cached_parent
from bot.discord.ui.screens import Control, Screen, view_of
from tools import File

ALREADY_ACKNOWLEDGED = 40060


class Outlet(Protocol):
    """Sends and edits the messages of one reply, which are numbered from 0."""

    ephemeral: bool
    awaits_response: bool  # the first message must go out at once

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


class ChannelOutlet:
    ephemeral = awaits_response = False

    def __init__(self, message: discord.Message, pacer: Pacer, may_reply: bool) -> None:
        self._channel = message.channel
        self._reference = message.to_reference(fail_if_not_exists=False) if may_reply else None
        self._nonce = secrets.token_hex(8)  # not the question's id, as an edit may ask it again
        self._pacer = pacer
        self._messages: list[discord.Message] = []
        self._sent = 0

    @property
    def may_attach(self) -> bool:
        return bot_may_attach(cached_parent(self._channel))

    @property
    def message_ids(self) -> list[int]:
        return [message.id for message in self._messages]

    def reserving(self) -> AbstractContextManager[None]:
        return self._pacer.reserving(self._channel.id)

    def has_room(self, spare: int) -> bool:
        return self._pacer.has_room(self._channel.id, not self._messages, spare)

    def show_typing(self) -> None:
        async def once() -> None:
            await self._channel.typing()

        spawn(once(), quiet=True)

    async def send(self, text: str, controls: Sequence[Control], files: Sequence[File] = ()) -> None:
        message = await self._channel.send(
            text,
            view=view_of(controls),
            files=uploads(files) or discord.utils.MISSING,
            reference=None if self._messages else self._reference,  # type: ignore[arg-type]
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


class InteractionOutlet:
    awaits_response = may_attach = True

    def __init__(self, interaction: discord.Interaction, ephemeral: bool, in_place: bool = False) -> None:
        """With `in_place`, the message that was clicked becomes the reply's first."""
        self._clicked = interaction.message if in_place else None
        self.ephemeral = ephemeral
        self.message_ids: list[int] = []
        self._interaction = interaction

    def reserving(self) -> AbstractContextManager[None]:
        return nullcontext()

    def has_room(self, spare: int) -> bool:
        return True  # interactions do not count towards the bot's limits

    def show_typing(self) -> None:
        """Does nothing, as the response already says that an answer is coming."""

    async def send(self, text: str, controls: Sequence[Control], files: Sequence[File] = ()) -> None:
        interaction = self._interaction
        looks: dict[str, Any] = {
            "view": view_of(controls),
            "files": uploads(files) or discord.utils.MISSING,
            "ephemeral": self.ephemeral,
            "suppress_embeds": True,
        }
        if self._clicked and not self.message_ids:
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


async def send_screen(outlet: Outlet, screen: Screen, language: str) -> None:
    """Sends a whole screen at once, with no second try. Raises one of DISCORD_FAILURES."""
    for part in screen.whole(language, outlet.may_attach):
        await outlet.send(*part)


def _replacing(text: str, controls: Sequence[Control], files: Sequence[File]) -> dict[str, Any]:
    return {"content": text, "view": view_of(controls) or None, "attachments": uploads(files)}


def uploads(files: Sequence[File]) -> list[discord.File]:
    return [discord.File(io.BytesIO(file.data), file.name) for file in files]
