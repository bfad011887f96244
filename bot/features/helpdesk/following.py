"""Whom the bot follows in a thread. It asks Discord who has written there, so downtime hides nobody."""

import logging
from dataclasses import dataclass

import discord

from bot.discord.application import DISCORD_FAILURES
from bot.discord.incoming import reading
from bot.discord.members import Members
from bot.features.helpdesk.outcomes import Outcomes
from bot.features.helpdesk.phrases import is_sign_off
from bot.features.helpdesk.store import Desk
from bot.recent import Recent

log = logging.getLogger(__name__)

MAX_READ_BACK = 300  # messages


@dataclass
class Following:
    client: discord.Client
    members: Members
    outcomes: Outcomes

    def __post_init__(self) -> None:
        self.first_writers: Recent[int] = Recent()  # by thread, of new ones; 0 until someone writes
        self.taken_over: Recent[None] = Recent()  # threads in which the team is known to have written

    async def is_followed(self, message: discord.Message, thread: discord.Thread, desk: Desk) -> bool:
        """Whether this is its author's own thread, which no person has taken over."""
        asker_id = message.author.id
        if asker_id not in (thread.owner_id, self.first_writers.get(thread.id)):
            return False
        if thread.id in self.taken_over or await self.outcomes.cases_about(thread_id=thread.id):
            return False
        try:
            if not await self._is_about_own_question(thread, asker_id):
                return False
            if desk.team_id and message.id != thread.id and await self.teams_last(desk, thread.id, asker_id):
                self.taken_over.put(thread.id, None)
        except DISCORD_FAILURES as error:
            log.warning("Could not tell whose thread %d is: %s", thread.id, error)
            return False
        return thread.id not in self.taken_over

    async def teams_last(self, desk: Desk, thread_id: int, asker_id: int, *, answer: bool = False) -> int:
        """Returns the id of the team's newest message, or answer, there; or 0. Raises DISCORD_FAILURES."""
        others = {asker_id}
        async for message in self.client.get_partial_messageable(thread_id).history(limit=MAX_READ_BACK):
            if answer and is_sign_off(message.content):
                continue
            if message.author.id not in others and reading.is_written_by_person(message):
                member = await self.members.fetch(desk.server_id, message.author.id)
                if member and member.get_role(desk.team_id):
                    return message.id
                others.add(message.author.id)
        return 0

    async def _is_about_own_question(self, thread: discord.Thread, asker_id: int) -> bool:
        """Says whether the thread grew from their own question, and not from a talk among people."""
        if thread.is_private() or not isinstance(thread.parent, discord.TextChannel):
            return True
        try:
            origin: discord.Message | None = await thread.parent.fetch_message(thread.id)
        except discord.NotFound:
            return True
        if origin and origin.author == self.client.user:
            origin = reading.replied_to(origin)
        if not origin:
            return False
        is_notice = origin.type is discord.MessageType.thread_created
        return is_notice or (origin.author.id == asker_id and not is_for_another(origin))


def is_for_another(message: discord.Message) -> bool:
    """Whether it mentions, or replies to, anyone but its author and the bot."""
    own = (message.author.id, message.guild and message.guild.me.id)
    if message.type is discord.MessageType.reply:
        replied_to = reading.replied_to(message)
        if not replied_to or replied_to.author.id not in own:
            return True
    named = [*message.mentions, *(role for role in message.role_mentions if not role.is_bot_managed())]
    return message.mention_everyone or any(one.id not in own for one in named)
