"""`/history clear`, `on` and `off`."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import discord
from discord.app_commands import AppCommandChannel, AppCommandThread

from bot.access.labels import Label, channel_lock
from bot.access.rules import Place
from bot.discord.commands.context import CommandContext, admins
from bot.discord.commands.declaring import Group, slash
from bot.discord.places import place_of
from bot.discord.ui.screens import Screen
from bot.locales import Refused
from bot.store.servers import Recording
from bot.store.store import Store

HISTORY = Group("history", admins)

# As Discord sent it, since discord.py's cache lacks archived threads.
Picked = AppCommandChannel | AppCommandThread | None


@dataclass(frozen=True)
class _Scope:
    """What a command covers."""

    named: Place
    places: list[Place]  # that one, or those channels of a category that the admin can view
    spared: list[Place]  # the category's other channels

    @property
    def ids(self) -> list[int]:
        return [place.conversation_id for place in self.places]


@dataclass
class HistoryCommands:
    store: Store

    @slash("clear", admins, HISTORY)
    @slash("off", admins, HISTORY)
    async def clear(self, context: CommandContext, channel: Picked = None) -> Screen:
        switch_off = context.command_name == "off"

        async def erase(context: CommandContext) -> Screen:
            scope = await _scope(context, channel)  # again, with their rights of this moment
            if switch_off:
                await self._switch(context, scope, Recording.OFF)
            else:
                await context.audit(f"/history clear <#{scope.named.conversation_id}>")
            count = await self.store.erase.history_of(context.server.id, scope.ids, context.interaction.id)
            done = "history.off" if switch_off else "history.cleared"
            return Screen(_said_of(context, scope, done, count=count))

        scope = await _scope(context, channel)
        count = await self.store.erase.count_history(context.server.id, scope.ids)
        question = "history.ask_off" if switch_off else "history.ask_clear"
        return context.ask_first(_said_of(context, scope, question, count=count), erase)

    @slash("on", admins, HISTORY)
    async def on(self, context: CommandContext, channel: Picked = None) -> Screen:
        scope, server = await _scope(context, channel), context.server
        # What was said while history was off must not be fetched later.
        silent = [place.conversation_id for place in scope.places if not server.records(place)]
        await self.store.servers.mark_erased(server, silent, context.interaction.id)
        await self._switch(context, scope, Recording.ON)
        return Screen(_said_of(context, scope, "history.on"))

    async def _switch(self, context: CommandContext, scope: _Scope, recording: Recording) -> None:
        """Switches history. A channel or thread inside that was switched off by itself stays off."""
        server, named = context.server, scope.named.conversation_id
        set_switch = partial(self.store.servers.set_recording, server)
        for place in scope.spared:
            if server.records(place) and recording is Recording.OFF:
                await set_switch(place.conversation_id, Recording.ON)
        for thread_id in await _threads_switched_on(context, scope.ids):
            await set_switch(thread_id, None)
        for channel_id in scope.ids:
            if channel_id != named and server.recording.get(channel_id) is not Recording.OFF:
                follows = Recording.OFF_WITH_CATEGORY if recording is Recording.OFF else None
                await set_switch(channel_id, follows)
        # A switch that is not needed would keep history on after a move into a category where it is off.
        others = {one: switch for one, switch in server.recording.items() if one != named}
        is_needed = recording is Recording.OFF or not replace(server, recording=others).records(scope.named)
        await set_switch(named, recording if is_needed else None)
        await context.audit(f"/history {recording.name.lower()} <#{named}>")


async def _scope(context: CommandContext, picked: Picked) -> _Scope:
    if not picked or picked.id == context.place.conversation_id:
        return _Scope(context.place, [context.place], [])
    guild = context.member.guild
    channel = guild.get_channel_or_thread(picked.id)
    if isinstance(channel, discord.CategoryChannel):
        places = {place_of(one, one): _can_view(context, one) for one in channel.channels}
        seen = [place for place in places if places[place]]
        return _Scope(place_of(channel, channel), seen, [place for place in places if not places[place]])
    parent = guild.get_channel(picked.parent_id if isinstance(picked, AppCommandThread) else picked.id)
    if not parent:
        raise Refused("refused.unknown_channel")
    is_private = picked.type is discord.ChannelType.private_thread
    place = Place(guild.id, picked.id, parent.id, parent.category_id or 0, is_private)
    # The permissions are the admin's, from Discord, so they hold for a channel that is hidden from the bot.
    if not picked.permissions.view_channel or (
        is_private and not await context.viewer.may_read(Label.of(channel_lock(place)))
    ):
        raise Refused("history.not_yours")
    return _Scope(place, [place], [])


def _can_view(context: CommandContext, channel: discord.abc.GuildChannel) -> bool:
    """Says whether they see it. If the bot does not, that is known only inside it or for an Administrator."""
    return channel.id == context.place.channel_id or channel.permissions_for(context.member).view_channel


async def _threads_switched_on(context: CommandContext, channel_ids: list[int]) -> list[int]:
    """Lists the threads in these channels whose history is switched on, archived ones too."""
    guild, found = context.member.guild, []
    for thread_id, switch in list(context.server.recording.items()):
        if switch is Recording.ON:
            with suppress(discord.NotFound, discord.Forbidden):
                thread = guild.get_channel_or_thread(thread_id) or await guild.fetch_channel(thread_id)
                if isinstance(thread, discord.Thread) and thread.parent_id in channel_ids:
                    found.append(thread_id)
    return found


def _said_of(context: CommandContext, scope: _Scope, key: str, **values: object) -> str:
    lines = [context.say(key, channel=scope.named.conversation_id, **values)]
    if scope.spared:
        lines.append(context.say("history.spared", count=len(scope.spared)))
    return "\n".join(lines)
