"""Delivers each reminder once, pinging its owner alone."""

import asyncio
import logging
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass

import discord

from bot.access.labelled import Locked
from bot.clock import id_at
from bot.discord.application import DISCORD_FAILURES, is_transient
from bot.discord.members import Members
from bot.discord.ui.screens import MESSAGE_LIMIT, Screen, show_answer, view_of
from bot.features.routines.store import Reminder, Reminders
from bot.locales import literal, say
from bot.store.history import Answer, Message
from bot.store.private import PrivateHistory
from bot.store.servers import Servers

log = logging.getLogger(__name__)

LOOK_EVERY_S = 30
CLOCK_SKEW_S = 5


@dataclass
class Delivery:
    client: discord.Client
    reminders: Reminders
    servers: Servers
    private: PrivateHistory
    members: Members

    async def deliver_due(self) -> None:
        """One look at the reminders, and the wait until the next."""
        reminders = self.reminders
        reminders.added.clear()
        now = time.time()
        soon = [
            one for one in await reminders.due_by(now + LOOK_EVERY_S) if one.author_id
        ]  # not the terminal's
        await asyncio.gather(*(self._deliver(one) for one in soon if one.due <= now))
        next_due = min((one.due for one in soon if one.due > now), default=now + LOOK_EVERY_S)
        with suppress(TimeoutError):
            await asyncio.wait_for(reminders.added.wait(), next_due - time.time())

    async def _deliver(self, reminder: Reminder) -> None:
        reminders = self.reminders
        if not await reminders.begin_delivery(reminder.id):
            return
        channel = self.client.get_partial_messageable(reminder.place.conversation_id)
        try:
            screen = await self._screen(reminder)
            if screen and not await self._was_sent(channel, reminder, screen.text):
                await channel.send(
                    screen.text,
                    view=view_of(screen.controls),
                    allowed_mentions=discord.AllowedMentions(users=[discord.Object(reminder.author_id)]),
                    suppress_embeds=True,
                    nonce=f"reminder-{reminder.id}",
                )
        except DISCORD_FAILURES as error:
            log.warning("Reminder %d could not be delivered: %s", reminder.id, error)
            if is_transient(error):
                return  # the next look tries again
        await reminders.remove(reminder.id, reminder.author_id)

    async def _screen(self, reminder: Reminder) -> Screen | None:
        place, language = reminder.place, reminder.language
        server = self.servers.known[place.server_id]
        if not server.served or not (member := await self.members.fetch(server.id, reminder.author_id)):
            return None
        ping = say(language, "reminder.ping", owner=reminder.author_id, time=reminder.due)
        try:
            text = literal(await reminder.text.open_for(self.members.viewer(server, member, place)))
        except Locked:
            text = say(language, "private.locked")
        if reminder.private and place.channel_id:
            answer_id = id_at(time.time()) + secrets.randbits(22)
            asked = Message(answer_id, reminder.author_id, "", "[A reminder is due]")
            await self.private.add(place, asked, Answer(text, [], [], reminder.text.label))
            return Screen(ping, [show_answer(language, answer_id)])
        return Screen(f"{ping}\n{text}"[:MESSAGE_LIMIT])

    async def _was_sent(self, channel: discord.PartialMessageable, reminder: Reminder, text: str) -> bool:
        """After a crash in mid-delivery. Discord itself spots a repeat only for a few minutes."""
        if reminder.first_tried is None:
            return False
        later = channel.history(after=discord.Object(id_at(reminder.first_tried - CLOCK_SKEW_S)), limit=100)
        return any(
            [message.author == self.client.user and message.content == text async for message in later]
        )
