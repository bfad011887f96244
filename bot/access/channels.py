"""Who can read a channel, by Discord's own arithmetic of roles and overwrites."""

from collections.abc import Mapping
from operator import or_
from typing import NamedTuple

from bot.access.rules import NOBODY_IN_PARTICULAR, Person, Place

ADMINISTRATOR, VIEW, HISTORY, CONNECT, MANAGE_THREADS = 1 << 3, 1 << 10, 1 << 16, 1 << 20, 1 << 34
READ = VIEW | HISTORY

Overwrite = tuple[int, int]  # the bits allowed, and those denied
_NONE: Overwrite = (0, 0)


class ChannelRights(NamedTuple):
    """All that decides who may do what in one channel."""

    server_id: int  # also the id of @everyone
    owner_id: int
    roles: Mapping[int, int]  # the bits of every role in the server
    overwrites: Mapping[int, Overwrite]  # by role or member
    to_view: int = VIEW  # the bits that it takes to see new messages; in a voice channel, CONNECT too

    @property
    def to_read(self) -> int:
        return self.to_view | HISTORY

    def lets_manage_threads(self, person: Person) -> bool:
        return self.grant(person, MANAGE_THREADS)

    def grant(self, person: Person, wanted: int) -> bool:
        if person.timed_out and wanted & ~READ:  # a timeout leaves them nothing else
            return False
        bits = allowed = denied = 0
        for role_id in person.role_ids - {self.server_id}:
            allow, deny = self.overwrites.get(role_id, _NONE)
            bits, allowed, denied = bits | self.roles.get(role_id, 0), allowed | allow, denied | deny
        return person.id == self.owner_id or self.grant_with(bits, (allowed, denied), person.id, wanted)

    def grant_with(self, role_bits: int, of_roles: Overwrite, member_id: int, wanted: int) -> bool:
        """Whether a member whose roles add up to these bits and this overwrite has all that is wanted."""
        bits = self.roles.get(self.server_id, 0) | role_bits
        if bits & ADMINISTRATOR:
            return True
        of_everyone, own = self.overwrites.get(self.server_id, _NONE), self.overwrites.get(member_id, _NONE)
        for allow, deny in (of_everyone, of_roles, own):
            bits = bits & ~deny | allow
        return bits & wanted == wanted


class Channels:
    """What Discord says of one server's channels. Away from Discord, nothing is known or proved."""

    def rights(self, channel_id: int) -> ChannelRights | None:
        """Returns who may do what in a channel, or None if it is unknown or hidden from the bot."""
        return None

    def find(self, channel_id: int) -> tuple[str, Place] | None:
        """Returns the name and place of a channel or thread, if it is known."""
        return None

    async def is_in_thread(self, thread_id: int, person_id: int) -> bool:
        return False


def all_can_read(channel: ChannelRights, viewers_of: ChannelRights | None = None) -> bool:
    """Whether everyone who can view one channel, or else every member, can read another.

    Nobody knows who holds which roles, so every mix is tried. Mixes differ in a few bits only.
    """
    if channel.grant(NOBODY_IN_PARTICULAR, channel.to_read) and not any(
        denied & channel.to_read for _, denied in channel.overwrites.values()
    ):
        return True  # the usual case, which needs no count
    here = viewers_of or channel
    effects = {
        tuple(
            bits & (READ | CONNECT | ADMINISTRATOR)
            for bits in (own, *here.overwrites.get(role, _NONE), *channel.overwrites.get(role, _NONE))
        )
        for role, own in channel.roles.items()
        if role != channel.server_id
    }
    mixes: set[tuple[int, ...]] = {(0, 0, 0, 0, 0)}
    for effect in effects:
        mixes |= {tuple(map(or_, mix, effect)) for mix in mixes}
    named = {*here.overwrites, *channel.overwrites} - {*channel.roles, channel.owner_id}
    return all(
        channel.grant_with(bits, (allowed, denied), member_id, channel.to_read)
        for bits, allowed_here, denied_here, allowed, denied in mixes
        for member_id in (0, *named)
        if not viewers_of or here.grant_with(bits, (allowed_here, denied_here), member_id, here.to_view)
    )
