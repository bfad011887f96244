"""Opens a case in a thread, pings its team once more after a day, and ends it."""

import asyncio
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple
from weakref import WeakValueDictionary

import discord

from bot.access.rules import Place
from bot.agent.library import DocumentLibrary
from bot.clock import DAY_S, id_at, time_of
from bot.discord.application import DISCORD_FAILURES
from bot.discord.outgoing.notices import Notice, Notices, new_id
from bot.discord.places import bot_may_ping, bots_permissions
from bot.discord.ui.screens import Screen, button
from bot.features.helpdesk.following import Following
from bot.features.helpdesk.outcomes import HelpCase, Outcomes
from bot.features.helpdesk.store import Desk
from bot.locales import Refused, as_list, literal, say
from bot.timer import Due, TryLater

REMIND_AFTER_S = DAY_S
ALREADY_HAS_THREAD = 160004

HelpChannel = discord.TextChannel | discord.ForumChannel


class Handover(NamedTuple):
    """What someone wants a team to take over."""

    desk: Desk
    asker_id: int
    asker_name: str
    language: str
    place: Place  # where they asked
    question_id: int
    post_id: int = 0  # the message at that place that shows the question, if the team can read one
    summary: str = ""
    is_private: bool = False
    post_channel_id: int = 0  # where that message is; not needed with a summary

    @property
    def thread_here(self) -> int:
        """The id of the help channel's thread in which it was asked, if that can hold the case."""
        is_here = self.place.in_thread and self.place.channel_id == self.desk.channel_id
        return self.place.conversation_id if is_here and not self.is_private else 0


def lacking(language: str, channel: discord.abc.GuildChannel, *needed: str) -> str:
    """Names those of these permissions that the bot lacks there."""
    held = bots_permissions(channel)
    names = (say(language, f"permission.{name}") for name in needed if not getattr(held, name))
    return as_list(language, names)


@dataclass
class HelpCases:
    client: discord.Client
    notices: Notices
    outcomes: Outcomes
    following: Following
    library: DocumentLibrary

    def __post_init__(self) -> None:
        self._opening: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()

    def checked_channel(self, handover: Handover) -> HelpChannel:
        """Returns the help channel. Raises Refused, with what an admin must allow, if that is in the way."""
        channel, team_id = self.client.get_channel(handover.desk.channel_id), handover.desk.team_id
        if not isinstance(channel, HelpChannel) or not channel.guild.get_role(team_id):
            raise Refused("case.no_team")
        is_forum = isinstance(channel, discord.ForumChannel)
        if handover.is_private and (is_forum or channel.type is discord.ChannelType.news):
            raise Refused("case.no_private_threads", channel=channel.id)
        to_open = "create_private_threads" if handover.is_private else "create_public_threads"
        needed = [] if handover.thread_here else ["send_messages" if is_forum else to_open]
        if names := lacking(handover.language, channel, *needed, "send_messages_in_threads"):
            raise Refused("case.must_allow", permissions=names, channel=channel.id)
        if handover.is_private and not bot_may_ping(channel, team_id):  # only the ping lets the team in
            raise Refused("case.cannot_ping", channel=channel.id)
        return channel

    async def open(self, handover: Handover) -> str:
        """Pings the team, unless it has the case. Returns what to tell the asker, or raises Refused."""
        async with self._opening.setdefault(handover.desk.channel_id, asyncio.Lock()):
            thread_id = handover.thread_here or handover.post_id  # a thread has the id of its first message
            for case in await self.outcomes.cases_about(handover.question_id, thread_id):
                is_same = case.question_id == handover.question_id
                if case.channel_id == handover.desk.channel_id and (is_same or not case.solved):
                    return say(handover.language, "case.exists", thread=case.conversation_id)
            channel = self.checked_channel(handover)
            try:
                case = await self._post(handover, channel)
            except (*DISCORD_FAILURES, TryLater):
                raise Refused("case.discord_refused", channel=channel.id) from None
            await self.outcomes.add_case(case)
        if bot_may_ping(channel, case.team_id):
            return say(handover.language, "case.opened", thread=case.conversation_id)
        why = say(handover.language, "case.cannot_ping", channel=channel.id)
        return say(handover.language, "case.opened_unheard", thread=case.conversation_id, why=why)

    async def solve(self, case: HelpCase, by_id: int) -> None:
        if not await self.outcomes.solve_case(case.id):
            return
        answer_id = 0
        with suppress(*DISCORD_FAILURES):
            answer_id = await self._teams_last(case, answer=True)
        question = (0, 0) if case.private_thread else (case.post_channel_id, case.post_id)
        label = say(case.language, "button.save_answer")
        save = button(label, self.library.save_action, *question, answer_id)
        screen = Screen(say(case.language, "case.solved", by=by_id), [save])
        with suppress(TryLater):
            await self.notices.post(case.conversation_id, Notice(f"s{case.id}", case.language, screen))

    async def due_by(self, unix_time: float) -> list[Due]:
        cases = await self.outcomes.cases_to_remind(id_at(unix_time - REMIND_AFTER_S))
        return [
            Due(("case", one.id), _reminder_time(one), one.conversation_id, partial(self._remind, one.id))
            for one in cases
        ]

    async def _remind(self, case_id: int) -> None:
        if not (case := await self.outcomes.case(case_id)) or case.solved or case.reminded:
            return
        with suppress(discord.HTTPException):  # the thread is gone, or closed to the bot
            async with self.notices.spare_call():
                is_answered = await self._teams_last(case) > case.id
            if not is_answered:
                screen = Screen(say(case.language, "case.still_waiting", team=case.team_id))
                due = int(_reminder_time(case))
                notice = Notice(f"r{case.id}", case.language, screen, [], [case.team_id], first_tried=due)
                await self.notices.post(case.conversation_id, notice)
        await self.outcomes.note_reminded(case.id)

    async def _teams_last(self, case: HelpCase, *, answer: bool = False) -> int:
        desk = Desk(case.channel_id, case.server_id, case.team_id)
        return await self.following.teams_last(desk, case.conversation_id, case.author_id, answer=answer)

    async def _post(self, handover: Handover, channel: HelpChannel) -> HelpCase:
        """Opens the thread if there is none, and pings the team in it."""
        desk, language = handover.desk, handover.language
        thread_id = handover.thread_here or await self._new_thread(handover, channel)
        heading = say(language, "case.ping", team=desk.team_id, asker=handover.asker_id)
        quoted = [f"> {literal(line)}" for line in handover.summary.splitlines() if line.strip()]
        solved = button(say(language, "button.solved"), "case_solved", handover.question_id)
        screen = Screen("\n".join([heading, *quoted]), [solved])
        notice = Notice(f"c{new_id()}", language, screen, [handover.asker_id], [desk.team_id])
        if not (posted := await self.notices.post(thread_id, notice)):
            raise Refused("case.discord_refused", channel=channel.id)
        shows_question = handover.post_id and not handover.summary
        is_in_private_thread = bool(handover.thread_here) and handover.place.private_thread
        return HelpCase(
            id=posted[0],
            server_id=desk.server_id,
            conversation_id=thread_id,
            channel_id=desk.channel_id,
            private_thread=handover.is_private or is_in_private_thread,
            author_id=handover.asker_id,
            team_id=desk.team_id,
            language=language,
            question_id=handover.question_id,
            post_id=handover.post_id if shows_question else posted[0],
            post_channel_id=handover.post_channel_id if shows_question else thread_id,
            summary=handover.summary,
        )

    async def _new_thread(self, handover: Handover, channel: HelpChannel) -> int:
        """Opens a thread. Its title holds none of the question, as a title stays when that is erased."""
        title = say(handover.language, "case.title", name=handover.asker_name)
        if isinstance(channel, discord.ForumChannel):
            return (await channel.create_thread(name=title, content=literal(title))).thread.id
        if handover.is_private:
            thread = await channel.create_thread(name=title, invitable=False)
            await thread.add_user(discord.Object(handover.asker_id))
            return thread.id
        origin = discord.Object(handover.post_id) if handover.post_id else None
        try:
            kind = discord.ChannelType.public_thread
            return (await channel.create_thread(name=title, message=origin, type=kind)).id
        except discord.HTTPException as error:
            if error.code != ALREADY_HAS_THREAD:
                raise
            return handover.post_id


def _reminder_time(case: HelpCase) -> float:
    return time_of(case.id) + REMIND_AFTER_S
