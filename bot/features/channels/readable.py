"""The channels and threads that a caller may read. Any other looks as if it did not exist."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import discord

from bot.access.labels import Label, channel_lock
from bot.access.rules import Place
from bot.agent.caller import Caller
from bot.discord.members import UNKNOWN_CHANNEL
from bot.discord.places import ServerChannel, cached_parent, is_hidden, place_of
from bot.locales import say
from bot.store.erasing import Eraser
from tools import ToolError

# A mention, an id or a link.
_CHANNEL_ID = re.compile(r"<#(\d{1,19})>|(\d{15,19})|\S*/channels/\d+/(\d{1,19})\S*")
_NOT_A_LETTER = re.compile(r"[\W_]+")


class Source(NamedTuple):
    """A channel or thread that the caller may read."""

    place: Place
    channel: ServerChannel

    @property
    def name(self) -> str:
        parent = cached_parent(self.channel)
        if not parent or is_hidden(parent):
            return f"<#{self.channel.id}>"
        return f"#{parent.name} › {self.channel.name}" if self.place.in_thread else f"#{parent.name}"

    @property
    def label(self) -> Label:
        return Label.of(channel_lock(self.place))

    @property
    def is_in_forum(self) -> bool:
        """Whether it is a forum, or a post in one."""
        return isinstance(cached_parent(self.channel), discord.ForumChannel)


def label_of_reading(caller: Caller, place: Place) -> Label:
    """Returns the label of older messages from there, with a note if that alone makes the answer private."""
    label = caller.viewer.label_of_history(place)
    note = say(caller.language, "channels.history_closed")
    if label.owner_id and not caller.question.direct and note not in caller.notes:
        caller.notes.append(note)
    return label


@dataclass
class ReadableChannels:
    client: discord.Client
    erase: Eraser

    @property
    def hears_everything(self) -> bool:
        """Whether the bot has the Message Content intent, without which only its mentions have any text."""
        return self.client.intents.message_content

    async def channels(self, caller: Caller) -> list[Source]:
        guild = await self._guild(caller)
        return await _readable(caller, guild.channels if guild else ())

    async def by_id(self, caller: Caller, channel_id: int, is_stored: bool = False) -> Source | None:
        if not (guild := await self._guild(caller)):
            return None
        try:
            channel = guild.get_channel_or_thread(channel_id) or await guild.fetch_channel(channel_id)
        except (discord.NotFound, discord.Forbidden, discord.InvalidData) as error:
            if is_stored and getattr(error, "code", 0) == UNKNOWN_CHANNEL:  # deleted while the bot was away
                await self.erase.channels(guild.id, [channel_id])
            return None
        return next(iter(await _readable(caller, [channel])), None)

    async def named(self, caller: Caller, name: str) -> Source:
        """Finds the channel of that name, or with no name this one. Raises ToolError."""
        name = name.strip()
        if not name and not caller.place.channel_id:
            raise ToolError("Name a channel of the server.", "INVALID_ARGUMENTS")
        if given := _CHANNEL_ID.fullmatch(name or f"<#{caller.place.conversation_id}>"):
            found = list(filter(None, [await self.by_id(caller, int(given[given.lastindex or 0]))]))
        else:
            found = await self._with_name(caller, name)
        if not found:
            raise ToolError("There is no such channel that this person can read.", "CHANNEL_NOT_FOUND")
        if len(found) > 1:
            choices = ", ".join(f"<#{source.channel.id}>" for source in found)
            raise ToolError(f"Several have that name. Ask which is meant: {choices}", "INVALID_ARGUMENTS")
        return found[0]

    async def _with_name(self, caller: Caller, name: str) -> list[Source]:
        """Finds #🚀-launch by `launch`. Of several, it prefers one mentioned, spelled so, or no thread."""
        guild, name = await self._guild(caller), name.rpartition(" › ")[2].removeprefix("#")
        everything: list[ServerChannel] = [*guild.channels, *guild.threads] if guild else []
        alike = [channel for channel in everything if _letters(channel.name) == _letters(name)]
        found = await _readable(caller, alike)
        asked = caller.question.words
        found = [one for one in found if f"<#{one.channel.id}>" in asked] or found
        found = [one for one in found if one.channel.name == name] or found
        return [one for one in found if not one.place.in_thread] or found

    async def _guild(self, caller: Caller) -> discord.Guild | None:
        """Returns the caller's server, or None if their roles are old and cannot be had anew."""
        return self.client.get_guild(caller.server.id) if await caller.check_roles() else None


async def _readable(caller: Caller, channels: Iterable[ServerChannel]) -> list[Source]:
    """Returns the channels that the caller may read, and whose history is on."""
    found = []
    for channel in channels:
        if (parent := cached_parent(channel)) and not isinstance(parent, discord.CategoryChannel):
            source = Source(place_of(channel, parent), channel)
            if caller.server.records(source.place) and await caller.viewer.may_read(source.label):
                found.append(source)
    return found


def _letters(name: str) -> str:
    return _NOT_A_LETTER.sub("", name.casefold()) or name
