"""Someone who asked for something earlier, and the place where they asked, as both are now."""

from collections import OrderedDict
from dataclasses import dataclass
from typing import Literal, cast

import discord

from bot import clock
from bot.access.labels import Label
from bot.access.rules import Place
from bot.access.viewer import Viewer
from bot.agent import prompt
from bot.agent.turn import Question
from bot.discord.members import UNKNOWN_CHANNEL, Members
from bot.discord.outgoing.notices import Notice, Notices, new_id
from bot.discord.places import bot_may_attach, can_view, is_hidden, may_write, place_of
from bot.discord.serving import Serving
from bot.discord.ui.screens import Screen
from bot.locales import say
from bot.store.history import Message
from bot.store.servers import Server, Servers
from bot.timer import TryLater

MEMBER_TRUSTED_S = 10


class Gone(Exception):
    """What was asked for can no longer be done for this person at this place."""

    def __init__(self, cause: Literal["not_served", "left", "shut_out", "channel_deleted"]) -> None:
        self.cause = cause


@dataclass(frozen=True)
class Addressee:
    """A viewer with the member and channel that it takes to write to them."""

    server: Server
    member: discord.Member
    viewer: Viewer
    parent: discord.abc.GuildChannel | None = None  # whose permissions hold; None in a DM, or if hidden

    @property
    def place(self) -> Place:
        return self.viewer.place

    @property
    def bot_may_write(self) -> bool:
        """Whether the bot may write there. Discord bans an address that is refused too often."""
        if not self.parent:
            return not self.place.channel_id
        return may_write(self.member.guild.me, self.parent, self.place.in_thread)

    def needs_privacy(self, label: Label) -> bool:
        """Whether others read this place, and might not pass the label."""
        return bool(self.place.channel_id) and any(map(self.viewer.needs_privacy, label.locks))

    def unattended_question(self, text: str, language: str, label: Label, direct: bool) -> Question:
        """Returns a question in their name, with their rights of this moment and nobody there to click."""
        speaker = prompt.speaker(self.member.name, self.member.display_name, is_app=False)
        return Question(
            server=self.server,
            viewer=self.viewer,
            name=self.member.display_name,
            language=language,
            message=Message(new_id(), self.member.id, speaker, text, slash=True),
            direct=direct,
            unattended=True,
            label=label,
        )


@dataclass
class Addressees:
    """Finds people as they are now. It raises Gone, or TryLater if Discord cannot tell right now."""

    client: discord.Client
    servers: Servers
    serving: Serving
    members: Members
    notices: Notices

    def __post_init__(self) -> None:
        self._fetched: OrderedDict[tuple[int, int], tuple[float, discord.Member]] = OrderedDict()

    async def member(
        self, server_id: int, user_id: int, as_of: float | None = None
    ) -> tuple[Server, discord.Member]:
        """Finds a member. Roles that were fetched a moment ago will do, if after the Unix time `as_of`."""
        guild, known = self.client.get_guild(server_id), self.servers.known.get(server_id)
        if (not guild or guild.unavailable) and known and known.served:
            raise TryLater
        if not guild or not (server := await self.serving.server(guild)):
            raise Gone("not_served")
        fetched, key, now = self._fetched, (server_id, user_id), clock.now()
        while fetched and next(iter(fetched.values()))[0] < now - MEMBER_TRUSTED_S:
            fetched.popitem(last=False)
        if as_of is not None and key in fetched and fetched[key][0] >= as_of:
            return server, fetched[key][1]
        async with self.notices.spare_call():
            member = await self.members.fetch(server_id, user_id)
        fetched.pop(key, None)
        if not member:
            raise Gone("left")
        fetched[key] = (clock.now(), member)
        return server, member

    async def find(self, place: Place, user_id: int, as_of: float | None = None) -> Addressee:
        """Finds a person at a place. They read nothing from a place that is hidden from the bot."""
        server, member = await self.member(place.server_id, user_id, as_of)
        if not place.channel_id:
            return Addressee(server, member, self.members.viewer(server, member, place))
        if not (parent := member.guild.get_channel(place.channel_id)):
            raise Gone("channel_deleted")
        rights, thread = parent.permissions_for(member), None
        if not is_hidden(parent):
            # A timeout takes Connect away only for a while.
            if not (rights.view_channel if member.is_timed_out() else can_view(parent, rights)):
                raise Gone("shut_out")
            if place.in_thread:
                thread = await self._thread(member, place.conversation_id, rights.manage_threads)
        if is_hidden(parent) or (place.in_thread and not thread):
            place = Place(
                server.id, place.conversation_id, parent.id, parent.category_id or 0, place.in_thread
            )
            return Addressee(server, member, self.members.viewer(server, member, place, reads_here=False))
        place = place_of(thread or parent, parent)
        viewer = self.members.viewer(server, member, place, rights.read_message_history)
        return Addressee(server, member, viewer, parent)

    async def tell(self, addressee: Addressee, notice: Notice, in_dm: Notice | None = None) -> list[int]:
        """Posts a notice at their place, and returns its ids there. What a channel refuses goes by DM."""
        place = addressee.place
        if addressee.bot_may_write:
            may_attach = bot_may_attach(addressee.parent)
            if message_ids := await self.notices.post(place.conversation_id, notice, may_attach):
                return message_ids
        if place.channel_id:
            why = say(notice.language, "notice.rerouted", channel=place.conversation_id)
            await self.notices.dm(addressee.member.id, (in_dm or notice).followed_by(Screen("", notes=[why])))
        return []

    async def _thread(self, member: discord.Member, thread_id: int, sees_all: bool) -> discord.Thread | None:
        """Finds a thread that the member can see. Returns None for a private one that the bot is not in."""
        try:
            if not (thread := member.guild.get_thread(thread_id)):
                async with self.notices.spare_call():
                    thread = cast(discord.Thread, await member.guild.fetch_channel(thread_id))
            if thread.is_private() and not sees_all:
                async with self.notices.spare_call():
                    await thread.fetch_member(member.id)
        except discord.NotFound as error:
            raise Gone("channel_deleted" if error.code == UNKNOWN_CHANNEL else "shut_out") from None
        except discord.Forbidden:
            return None
        return thread
