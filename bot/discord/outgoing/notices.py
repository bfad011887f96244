"""Messages that answer no question, such as reminders. They use only the calls that answers leave over."""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass, replace

import discord

from bot.access.labels import Label
from bot.access.rules import Place
from bot.clock import id_at, now
from bot.discord.application import DISCORD_FAILURES, is_transient
from bot.discord.outgoing.outlets import as_new
from bot.discord.outgoing.pacing import Pacer
from bot.discord.ui.screens import Screen
from bot.store.connection import StorageError
from bot.store.history import Answer, Message
from bot.store.store import Store
from bot.timer import TryLater, is_timed_work

log = logging.getLogger(__name__)

MAX_CALLS_AT_ONCE = 8
LOOK_AGAIN_S = 0.1
CLOCK_SKEW_S = 5


def new_id() -> int:
    """Makes an id that is shaped like Discord's, for something that has no message yet."""
    return id_at(now()) + secrets.randbits(22)


@dataclass(frozen=True)
class Notice:
    """What is to be posted once, and whom it may ping."""

    key: str  # of at most 20 characters; Discord drops a repeat of it for a few minutes
    language: str
    screen: Screen  # its first line tells it from other notices
    user_ids: Sequence[int] = ()
    role_ids: Sequence[int] = ()
    first_tried: int | None = None  # by an earlier try, which may have posted it before a crash

    def followed_by(self, more: Screen) -> "Notice":
        screen = self.screen
        text = "\n".join(filter(None, [screen.text, more.text]))
        controls, files = [*screen.controls, *more.controls], [*screen.files, *more.files]
        return replace(self, screen=Screen(text, controls, [*more.notes, *screen.notes], files))


class Notices:
    """Posts what nobody has just asked for. It raises TryLater while Discord is out of reach."""

    def __init__(self, client: discord.Client, pacer: Pacer, store: Store) -> None:
        self._client = client
        self._pacer = pacer
        self._store = store
        self._slots = asyncio.Semaphore(MAX_CALLS_AT_ONCE)

    async def post(self, channel_id: int, notice: Notice, may_attach: bool = True) -> list[int]:
        """Posts a notice once, and returns the ids of its messages: none if the channel refuses it."""
        channel = self._client.get_partial_messageable(channel_id)
        parts = notice.screen.whole(notice.language, may_attach)
        if earlier_id := await self._posted(channel, parts[0].text.partition("\n")[0], notice.first_tried):
            return [earlier_id]
        pings = discord.AllowedMentions(
            users=list(map(discord.Object, notice.user_ids)), roles=list(map(discord.Object, notice.role_ids))
        )
        message_ids: list[int] = []
        try:
            for part in parts:
                nonce = f"{notice.key}-{len(message_ids)}"
                async with self.spare_call(channel_id):
                    message = await channel.send(**as_new(part), allowed_mentions=pings, nonce=nonce)
                pings = discord.AllowedMentions.none()  # only the first message pings
                message_ids.append(message.id)
        except discord.HTTPException as error:
            log.warning("Channel %d refused a notice: %s", channel_id, error)
            return []
        return message_ids

    async def dm_channel(self, user_id: int) -> int | None:
        with suppress(discord.HTTPException):
            async with self.spare_call():
                return (await self._client.create_dm(discord.Object(user_id))).id
        return None

    async def dm(self, user_id: int, notice: Notice) -> list[int]:
        channel_id = await self.dm_channel(user_id)
        return await self.post(channel_id, replace(notice, key=f"d{notice.key}")) if channel_id else []

    async def edit(self, channel_id: int, message_id: int, text: str) -> None:
        """Replaces a notice's text and takes its buttons away, unless the message is gone."""
        message = self._client.get_partial_messageable(channel_id).get_partial_message(message_id)
        with suppress(discord.HTTPException):
            async with self.spare_call():
                await message.edit(content=text, view=None)

    async def keep_private(self, place: Place, owner_id: int, screen: Screen, label: Label) -> int:
        """Adds a screen to its owner's private conversation, and returns the id for `Show answer`."""
        occasion = "[Something that this person set up earlier has happened]"
        asked = Message(new_id(), owner_id, "", occasion, slash=True)
        answer = Answer(screen.text, list(screen.notes), [], label, files=screen.files)
        with suppress(StorageError):  # it is then kept in memory
            await self._store.private.add(place, asked, answer)
        return asked.id

    async def link(self, place: Place, answer_id: int, message_ids: list[int]) -> None:
        """Notes which messages show a stored answer, so that deleting one of them erases it."""
        with suppress(StorageError):
            await self._store.replies.link(place, answer_id, message_ids)

    async def wait_for_room(self, channel_id: int) -> None:
        async with self._slot(channel_id):
            pass

    @asynccontextmanager
    async def spare_call(self, sending_in: int = 0) -> AsyncIterator[None]:
        """Wraps one REST call. The timer's work waits until there is room; a person's click does not."""
        try:
            async with self._slot(sending_in) if is_timed_work.get() else nullcontext():
                yield
        except DISCORD_FAILURES as error:
            if not is_transient(error):
                raise
            log.warning("Discord is out of reach for a notice: %s", error)
            raise TryLater from error

    @asynccontextmanager
    async def _slot(self, sending_in: int) -> AsyncIterator[None]:
        """Waits for room. A busy channel is waited for without a slot, so that it holds up no other."""
        while True:
            async with self._slots:
                while not self._pacer.has_spare_room(0):
                    await asyncio.sleep(LOOK_AGAIN_S)
                if self._pacer.has_spare_room(sending_in):
                    yield
                    return
            await asyncio.sleep(LOOK_AGAIN_S)

    async def _posted(
        self, channel: discord.PartialMessageable, heading: str, since: int | None
    ) -> int | None:
        if since is None:
            return None
        with suppress(discord.HTTPException):
            async with self.spare_call():
                async for message in channel.history(after=discord.Object(id_at(since - CLOCK_SKEW_S))):
                    if message.author == self._client.user and message.content.startswith(heading):
                        return message.id
        return None
