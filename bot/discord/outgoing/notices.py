"""Messages that nobody is waiting for, such as reminders. They use only the calls that answers leave over."""

import asyncio
import logging
import secrets
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

import discord

from bot.access.labels import Label
from bot.access.rules import Place
from bot.clock import id_at
from bot.discord.application import DISCORD_FAILURES, is_transient
from bot.discord.outgoing.pacing import Pacer
from bot.discord.ui.screens import Screen, show_answer, view_of
from bot.store.history import Answer, Message
from bot.store.private import PrivateHistory
from bot.timer import TryLater

log = logging.getLogger(__name__)

MAX_CALLS_AT_ONCE = 8
LOOK_AGAIN_S = 0.1
CLOCK_SKEW_S = 5


def new_id() -> int:
    """Shaped like Discord's, for something that has no message yet."""
    return id_at(time.time()) + secrets.randbits(22)


@dataclass(frozen=True)
class Notice:
    """What is to be posted once, and whom it may ping."""

    key: str  # of at most 22 characters; Discord drops a repeat of it for a few minutes
    screen: Screen  # its first line tells it from other notices
    user_ids: Sequence[int] = ()
    role_ids: Sequence[int] = ()
    first_tried: int | None = None  # by an earlier try, which may have posted it before a crash


class Notices:
    """Its methods raise TryLater while Discord is out of reach."""

    def __init__(self, client: discord.Client, pacer: Pacer, private: PrivateHistory) -> None:
        self._client = client
        self._pacer = pacer
        self._private = private
        self._slots = asyncio.Semaphore(MAX_CALLS_AT_ONCE)

    async def post(self, channel_id: int, notice: Notice) -> int | None:
        """The id of its first message, or None if the channel refuses it."""
        channel, parts = self._client.get_partial_messageable(channel_id), notice.screen.parts()
        pings = discord.AllowedMentions(
            users=list(map(discord.Object, notice.user_ids)), roles=list(map(discord.Object, notice.role_ids))
        )
        if earlier_id := await self._posted_before(channel, notice):
            return earlier_id
        message_ids = []
        try:
            for number, text in enumerate(parts, 1):
                async with self.spare_call(channel_id):
                    message = await channel.send(
                        text,
                        view=view_of(notice.screen.controls if number == len(parts) else ()),
                        allowed_mentions=discord.AllowedMentions.none() if message_ids else pings,
                        suppress_embeds=True,
                        nonce=f"{notice.key}-{number}",
                    )
                message_ids.append(message.id)
        except discord.HTTPException as error:
            log.warning("Channel %d refused a notice: %s", channel_id, error)
            return None
        return message_ids[0]

    async def dm_channel(self, user_id: int) -> int | None:
        with suppress(discord.HTTPException):
            async with self.spare_call():
                return (await self._client.create_dm(discord.Object(user_id))).id
        return None

    async def dm(self, user_id: int, notice: Notice) -> int | None:
        """None if they take no DMs."""
        channel_id = await self.dm_channel(user_id)
        return await self.post(channel_id, notice) if channel_id else None

    async def replace(self, channel_id: int, message_id: int, text: str) -> None:
        """Takes its buttons away too. A message that is gone is left at that."""
        message = self._client.get_partial_messageable(channel_id).get_partial_message(message_id)
        with suppress(discord.HTTPException):
            async with self.spare_call():
                await message.edit(content=text, view=None)

    async def behind_button(
        self, place: Place, owner_id: int, language: str, stub: str, text: str, label: Label
    ) -> Screen:
        """The stub for the channel, with `Show answer` for the text."""
        asked = Message(new_id(), owner_id, "", "[Something that this person set up earlier has happened]")
        await self._private.add(place, asked, Answer(text, [], [], label))
        return Screen(stub, [show_answer(language, asked.id)])

    @asynccontextmanager
    async def spare_call(self, sending_in: int = 0) -> AsyncIterator[None]:
        """Around one REST call. It waits for a busy channel without a slot, so that no other is held up."""
        while True:
            async with self._slots:
                while not self._pacer.has_spare_room(0):
                    await asyncio.sleep(LOOK_AGAIN_S)
                if self._pacer.has_spare_room(sending_in):
                    try:
                        yield
                    except DISCORD_FAILURES as error:
                        if not is_transient(error):
                            raise
                        log.warning("Discord is out of reach for a notice: %s", error)
                        raise TryLater from error
                    return
            await asyncio.sleep(LOOK_AGAIN_S)

    async def _posted_before(self, channel: discord.PartialMessageable, notice: Notice) -> int | None:
        if notice.first_tried is None:
            return None
        since = discord.Object(id_at(notice.first_tried - CLOCK_SKEW_S))
        heading = notice.screen.parts()[0].partition("\n")[0]
        with suppress(discord.HTTPException):
            async with self.spare_call():
                async for message in channel.history(after=since, limit=100):
                    if message.author == self._client.user and message.content.startswith(heading):
                        return message.id
        return None
