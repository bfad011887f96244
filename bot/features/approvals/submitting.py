"""Stores a confirmed call, and asks its approvers."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from operator import attrgetter

import discord

from bot.access.labels import Label
from bot.agent.caller import Caller
from bot.background import spawn
from bot.clock import DAY_S, now
from bot.discord.outgoing.addressees import Addressees, Gone
from bot.discord.outgoing.notices import Notice, Notices, new_id
from bot.discord.places import may_write
from bot.discord.ui.screens import Screen, button
from bot.features.approvals import wording
from bot.features.approvals.deciding import Decider
from bot.features.approvals.store import (
    ApprovalRequest,
    ApprovalRequests,
    ApprovalRule,
    Approvers,
    RequestPost,
    State,
)
from bot.locales import Refused, literal, say
from bot.store.servers import Server
from bot.timer import TryLater
from tools import Tool, ToolError
from tools.base import Json

LASTS_S = 7 * DAY_S
MAX_WAITING = 20  # for each person and server

_call_of = attrgetter("tool", "definition", "arguments")


@dataclass
class Submitter:
    client: discord.Client
    requests: ApprovalRequests
    decider: Decider
    addressees: Addressees
    notices: Notices
    _one_at_a_time: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def submit(
        self,
        caller: Caller,
        tool: Tool,
        arguments: Json,
        label: Label,
        rule: ApprovalRule,
        candidates: list[Approvers],
    ) -> ApprovalRequest:
        """Asks the first candidates who can be reached, unless an equal request waits. Raises ToolError."""
        request = ApprovalRequest(
            new_id(),
            caller.place,
            caller.person.id,
            caller.language,
            tool.name,
            wording.definition_of(tool),
            arguments,
            label,
            candidates[0],
            expires=round(now()) + LASTS_S,
            question_id=caller.question.message.id,
        )
        # A turn that is stopped now must not leave half a request.
        return await asyncio.shield(spawn(self._file(request, candidates, rule, caller.server), quiet=True))

    async def _file(
        self, request: ApprovalRequest, candidates: list[Approvers], rule: ApprovalRule, server: Server
    ) -> ApprovalRequest:
        for approvers in candidates:
            request = request._replace(approvers=approvers)
            with self.requests.in_hand(request.id):
                if earlier := await self._add_unless_waiting(request, candidates):
                    return earlier
                with suppress(TryLater):
                    if post := await self._post(request, rule, server):
                        await self.requests.add_post(request.id, post)
                        return request
                await self.requests.remove(request.id)
        if rule.role_id:
            cause, code = "The approvers could not be asked in their channel.", "REQUEST_NOT_POSTED"
        else:
            cause, code = "The asker's manager could not be reached by DM.", "MANAGER_UNREACHABLE"
        raise ToolError(f"{cause} Nothing was done, and nothing waits.", code)

    async def _add_unless_waiting(
        self, request: ApprovalRequest, candidates: list[Approvers]
    ) -> ApprovalRequest | None:
        """Returns an equal request that waits for the same people. One that waits for others is ended."""
        async with self._one_at_a_time:
            own = await self.requests.open_in(request.place.server_id, request.author_id)
            if earlier := next((one for one in own if _call_of(one) == _call_of(request)), None):
                if earlier.approvers in candidates:
                    return earlier
                own.remove(earlier)
                with suppress(Refused):
                    await self.decider.move(earlier, State.REPLACED)
            if len(own) >= MAX_WAITING:
                raise ToolError(f"A person can have {MAX_WAITING} requests waiting.", "TOO_MANY_REQUESTS")
            await self.requests.add(request)
        return None

    async def _post(self, request: ApprovalRequest, rule: ApprovalRule, server: Server) -> RequestPost | None:
        role_id = request.approvers.role_id
        language = server.settings.language if role_id else request.language  # a team shares one
        if not (channel_id := await self._channel_for(request, rule)):
            return None
        role_ids = [role_id] if role_id not in (0, server.id) else []
        lines = [
            wording.heading(language, request),
            say(language, "approval.asks_role" if role_ids else "approval.asks", role=role_id),
        ]
        review = button(
            say(language, "button.review"), "review_request", request.id, style=discord.ButtonStyle.primary
        )
        note = say(language, "approval.expires", expires=request.expires)
        if not role_id:  # a DM does not show which server it is about
            note = f"{literal(server.standing.name)} · {note}"
        screen = Screen("\n".join(lines), [review], [note])
        notice = Notice(f"a{request.id:x}", language, screen, role_ids=role_ids)
        posted = await self.notices.post(channel_id, notice)
        return RequestPost(channel_id, posted[0], language) if posted else None

    async def _channel_for(self, request: ApprovalRequest, rule: ApprovalRule) -> int | None:
        server_id, manager_id = request.place.server_id, request.approvers.manager_id
        if manager_id:
            try:
                await self.addressees.member(server_id, manager_id)
            except Gone:
                return None
            return await self.notices.dm_channel(manager_id)
        guild = self.client.get_guild(server_id)
        return rule.channel_id if guild and approvers_channel(guild, rule) else None


def approvers_channel(guild: discord.Guild, rule: ApprovalRule) -> discord.abc.GuildChannel | None:
    """Returns the rule's channel, if the bot can ask the rule's role there."""
    channel = guild.get_channel(rule.channel_id)
    can_ask = channel and guild.get_role(rule.role_id) and may_write(guild.me, channel, in_thread=False)
    return channel if can_ask else None
