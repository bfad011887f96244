"""`/history clear`, `on` and `off`."""

from dataclasses import dataclass

import discord

from bot.discord.commands.context import CommandContext, admins
from bot.discord.commands.declaring import Group, slash
from bot.discord.incoming.recorder import Recorder
from bot.discord.places import ServerChannel, cached_parent, place_of
from bot.discord.ui.screens import Screen
from bot.store.servers import Recording
from bot.store.store import Store

HISTORY = Group("history", admins)


@dataclass
class HistoryCommands:
    store: Store
    recorder: Recorder

    @slash("clear", admins, HISTORY)
    async def clear(self, context: CommandContext, channel: ServerChannel | None = None) -> Screen:
        named, *inside = _covered(context, channel)
        count = await self._erase(context, [named, *inside])
        await context.audit(f"/history clear <#{named}>")
        return Screen(context.say("history.cleared", channel=named, count=count))

    @slash("off", admins, HISTORY)
    async def off(self, context: CommandContext, channel: ServerChannel | None = None) -> Screen:
        covered = _covered(context, channel)
        await self._switch(context, covered, Recording.OFF)
        await self.recorder.keep_off(context.member.guild, context.member.guild.channels)
        return Screen(
            context.say("history.off", channel=covered[0], count=await self._erase(context, covered))
        )

    @slash("on", admins, HISTORY)
    async def on(self, context: CommandContext, channel: ServerChannel | None = None) -> Screen:
        covered, server = _covered(context, channel), context.server
        # What was said while history was off must not be fetched later.
        silent = [one for one in covered if not _was_recording(context, one)]
        await self.store.servers.mark_erased(server, silent, context.interaction.id)
        await self._switch(context, covered, Recording.ON)
        return Screen(context.say("history.on", channel=covered[0]))

    async def _switch(self, context: CommandContext, covered: list[int], recording: Recording) -> None:
        """A channel inside that was switched off by itself stays off."""
        named, *inside = covered
        await self.store.servers.set_recording(context.server, named, recording)
        for one in context.server.recording.keys() & inside:
            if context.server.recording[one] is not Recording.OFF:
                await self.store.servers.set_recording(context.server, one, None)
        await context.audit(f"/history {recording.name.lower()} <#{named}>")

    async def _erase(self, context: CommandContext, covered: list[int]) -> int:
        await self.store.servers.mark_erased(context.server, covered, context.interaction.id)
        count = await self.store.erase.history_of(context.server.id, covered)
        await self.store.db.scrub()
        return count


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
