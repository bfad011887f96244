"""`/history clear`, `on` and `off`."""

import discord

from bot.discord.commands.context import CommandContext, admins
from bot.discord.commands.declaring import group, slash
from bot.discord.places import ServerChannel, cached_parent, place_of
from bot.discord.ui.screens import Screen
from bot.store.servers import Recording

history = group("history", admins)


@slash(admins, history)
async def clear(context: CommandContext, channel: ServerChannel | None = None) -> Screen:
    named, *inside = _covered(context, channel)
    count = await _erase(context, [named, *inside])
    await context.audit("CHANGE", f"/history clear <#{named}>")
    return Screen(context.say("history.cleared", channel=named, count=count))


@slash(admins, history)
async def off(context: CommandContext, channel: ServerChannel | None = None) -> Screen:
    covered = _covered(context, channel)
    await _switch(context, covered, Recording.OFF)
    await context.bot.recorder.keep_off(context.member.guild, context.member.guild.channels)
    return Screen(context.say("history.off", channel=covered[0], count=await _erase(context, covered)))


@slash(admins, history)
async def on(context: CommandContext, channel: ServerChannel | None = None) -> Screen:
    covered, server = _covered(context, channel), context.server
    # What was said while history was off must not be fetched later.
    silent = [one for one in covered if not _was_recording(context, one)]
    await context.store.servers.mark_erased(server, silent, context.interaction.id)
    await _switch(context, covered, Recording.ON)
    return Screen(context.say("history.on", channel=covered[0]))


def _covered(context: CommandContext, channel: ServerChannel | None) -> list[int]:
    """The named channel or category, then the channels and open threads in it."""
    named = channel.id if channel else context.place.conversation_id
    channels = (
        [named, *(one.id for one in channel.channels)]
        if isinstance(channel, discord.CategoryChannel)
        else [named]
    )
    return channels + [thread.id for thread in context.member.guild.threads if thread.parent_id in channels]


def _was_recording(context: CommandContext, channel_id: int) -> bool:
    channel = context.member.guild.get_channel_or_thread(channel_id)
    parent = cached_parent(channel)
    return parent is not None and context.server.records(place_of(channel, parent))


async def _switch(context: CommandContext, covered: list[int], recording: Recording) -> None:
    """A channel inside that was switched off by itself stays off."""
    named, *inside = covered
    await context.store.servers.set_recording(context.server, named, recording)
    for one in context.server.recording.keys() & inside:
        if context.server.recording[one] is not Recording.OFF:
            await context.store.servers.set_recording(context.server, one, None)
    await context.audit("CHANGE", f"/history {recording.name.lower()} <#{named}>")


async def _erase(context: CommandContext, covered: list[int]) -> int:
    await context.store.servers.mark_erased(context.server, covered, context.interaction.id)
    count = await context.store.erase.history_of(context.server.id, covered)
    await context.store.db.scrub()
    return count
