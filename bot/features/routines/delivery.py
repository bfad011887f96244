"""Delivers each reminder once, pinging its owner alone."""

import asyncio
import logging
import secrets
import time
from contextlib import suppress
from typing import TYPE_CHECKING

import discord

from bot.clock import id_at
from bot.discord.application import DISCORD_FAILURES, is_transient
from bot.discord.places import fetch_member, person_of
from bot.discord.ui.screens import MESSAGE_LIMIT, Screen, show_answer, view_of
from bot.features.routines.store import Reminder
from bot.locales import literal, say
from bot.store.history import Answer, Message

if TYPE_CHECKING:
    from bot.discord.client import Bot

log = logging.getLogger(__name__)

LOOK_EVERY_S = 30
CLOCK_SKEW_S = 5


async def deliver_due(bot: "Bot") -> None:
    """One look at the reminders, and the wait until the next."""
    reminders = bot.app.store.reminders
    reminders.added.clear()
    now = time.time()
    soon = [one for one in await reminders.due_by(now + LOOK_EVERY_S) if one.author_id]  # not the terminal's
    await asyncio.gather(*(_deliver(bot, one) for one in soon if one.due <= now))
    next_due = min((one.due for one in soon if one.due > now), default=now + LOOK_EVERY_S)
    with suppress(TimeoutError):
        await asyncio.wait_for(reminders.added.wait(), next_due - time.time())


async def _deliver(bot: "Bot", reminder: Reminder) -> None:
    reminders = bot.app.store.reminders
    if not await reminders.begin_delivery(reminder.id):
        return
    channel = bot.get_partial_messageable(reminder.place.conversation_id)
    try:
        screen = await _screen(bot, reminder)
        if screen and not await _was_sent(bot, channel, reminder, screen.text):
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


async def _screen(bot: "Bot", reminder: Reminder) -> Screen | None:
    place, language = reminder.place, reminder.language
    server, guild = bot.app.store.servers.known[place.server_id], bot.get_guild(place.server_id)
    if not server.served:
        return None
    ping = say(language, "reminder.ping", owner=reminder.author_id, time=reminder.due)
    text = literal(reminder.text)
    if reminder.private and place.channel_id:
        answer_id = id_at(time.time()) + secrets.randbits(22)
        answer = Answer(text, [], [], reminder.provenance)
        asked = Message(answer_id, reminder.author_id, "", "[A reminder is due]")
        await bot.app.store.history.answer_privately(place, asked, answer)
        return Screen(ping, [show_answer(language, answer_id)])
    if reminder.provenance.locks:
        member = guild and await fetch_member(guild, reminder.author_id)
        if not member or not bot.app.toolbox.may_see(reminder.provenance, server, person_of(member), place):
            text = say(language, "private.locked")
    return Screen(f"{ping}\n{text}"[:MESSAGE_LIMIT])


async def _was_sent(bot: "Bot", channel: discord.PartialMessageable, reminder: Reminder, text: str) -> bool:
    """After a crash in mid-delivery. Discord itself spots a repeat only for a few minutes."""
    if reminder.first_tried is None:
        return False
    later = channel.history(after=discord.Object(id_at(reminder.first_tried - CLOCK_SKEW_S)), limit=100)
    return any([message.author == bot.user and message.content == text async for message in later])
