"""`/approvals`, and the buttons on a request."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial

import discord

from bot.discord.commands.context import CommandContext, UserContext, admins, anyone, unchecked
from bot.discord.commands.declaring import action, slash
from bot.discord.outgoing.addressees import Addressees, Gone
from bot.discord.places import person_of
from bot.discord.ui.paging import page_of, paged
from bot.discord.ui.screens import Control, Screen, button, control_id
from bot.features.approvals import wording
from bot.features.approvals.concluding import Concluder
from bot.features.approvals.deciding import Decider
from bot.features.approvals.store import ApprovalRequest, ApprovalRequests, State
from bot.locales import Refused, literal
from bot.timer import TryLater

REQUESTS_ON_A_PAGE = 5
MAX_REASON_CHARACTERS = 500
MAX_SUMMARY_CHARACTERS = 80


@dataclass
class ApprovalCommands:
    requests: ApprovalRequests
    decider: Decider
    concluder: Concluder
    addressees: Addressees

    @slash("approvals", anyone, in_dms=True)
    async def approvals(self, context: CommandContext, all: bool = False) -> Screen:
        if not all:
            return await self.approvals_page(context)
        admins.check(context)
        return await self.all_page(context)

    @action("all_approvals_page", admins, in_place=True)
    async def all_page(self, context: CommandContext, page: str = "0") -> Screen:
        """Lists all that waits in the server, with no values."""
        waiting = await self.requests.open_in(context.server.id)
        lines = [_line(context, one, f"<@{one.author_id}>", _waits_for(context, one)) for one in waiting]
        if not lines:
            return Screen(context.say("approval.none_at_all"))
        return paged(context.language, context.say("approval.all"), lines, page, ["all_approvals_page"])

    @action("approvals_page", anyone, in_place=True)
    async def approvals_page(self, context: CommandContext, page: str = "0") -> Screen:
        waiting, person = await self.requests.open_in(context.server.id), context.person
        listed = [one for one in waiting if one.awaits(person)]
        listed += [one for one in waiting if one.author_id == person.id]
        if not listed:
            return Screen(context.say("approval.none"))
        numbered = list(enumerate(listed, 1))
        shown = page_of(context.language, numbered, REQUESTS_ON_A_PAGE, page, ["approvals_page"])
        lines, buttons = [], []
        for position, one in shown.items:
            title = context.say("approval.own" if one.author_id == person.id else "approval.for_you")
            line, control = _entry(context, one, position, shown.number)
            lines += [line] if title in lines else [title, line]
            buttons.append(control)
        return Screen("\n".join(lines), [*buttons, *shown.buttons], shown.notes)

    @action("withdraw_request", anyone, in_place=True)
    async def withdraw(self, context: CommandContext, request_id: str, page: str) -> Screen:
        request = await self._waiting(request_id)
        context.check_is(request.author_id)
        ended = await self.decider.move(request, State.WITHDRAWN)
        screen = await self.approvals_page(context, page)
        return replace(screen, notes=[wording.status(context.language, ended), *screen.notes])

    @action("review_request", anyone)
    async def review(self, context: CommandContext, request_id: str) -> Screen:
        request = await self._waiting(request_id)
        if not await self._may_decide(context, request):
            raise Refused("approval.not_for_you")
        question = context.say("approval.question", asker=request.author_id)
        approve, reject = context.say("button.approve"), context.say("button.reject")
        return Screen(
            f"{question}\n{wording.filled_form(context.language, request)}",
            [
                button(approve, "approve_request", request.id, style=discord.ButtonStyle.success),
                button(reject, "reject_request", request.id, style=discord.ButtonStyle.danger),
            ],
        )

    @action("approve_request", anyone, in_place=True)
    async def approve(self, context: CommandContext, request_id: str) -> Screen:
        return await self._decide(context, request_id, self.decider.approve)

    @action("reject_request", unchecked, defers=False)
    async def reject(self, context: UserContext, request_id: str) -> None:
        title, label = context.say("approval.reject_title"), context.say("approval.reject_label")
        form_id = control_id("request_rejected", request_id)
        await context.ask_for_text(form_id, "reason", title, label, MAX_REASON_CHARACTERS, required=False)

    @action("request_rejected", anyone, in_place=True)
    async def rejected(self, context: CommandContext, request_id: str) -> Screen:
        reject = partial(self.decider.reject, reason=context.typed.strip())
        return await self._decide(context, request_id, reject)

    async def _decide(
        self,
        context: CommandContext,
        request_id: str,
        decide: Callable[[ApprovalRequest, int], Awaitable[ApprovalRequest]],
    ) -> Screen:
        request = await self._waiting(request_id)
        try:
            if not await self._may_decide(context, request):
                await self.concluder.tell_of_lost_right(request, context.member.id)
                return Screen(context.say("approval.no_longer_for_you"))
            ended = await decide(request, context.member.id)
        except TryLater:
            raise Refused("approval.try_again") from None
        return Screen(wording.ending(context.language, ended))

    async def _waiting(self, request_id: str) -> ApprovalRequest:
        request = await self.requests.get(int(request_id))
        if not request or not request.is_open:
            raise Refused("approval.not_waiting")
        return request

    async def _may_decide(self, context: CommandContext, request: ApprovalRequest) -> bool:
        if context.member.id == request.author_id:
            raise Refused("approval.not_your_own")
        if context.server.id == request.place.server_id:
            return request.awaits(context.person)
        try:  # a DM, which is filed under another of their servers
            _, member = await self.addressees.member(request.place.server_id, context.member.id)
        except Gone:
            return False
        except TryLater:
            raise Refused("approval.try_again") from None
        return request.awaits(person_of(member))


def _entry(
    context: CommandContext, request: ApprovalRequest, position: int, page: int
) -> tuple[str, Control]:
    """Returns a request's line and its button: `Withdraw` for their own, and else `Review`."""
    if request.author_id == context.member.id:
        values = literal(", ".join(map(str, request.arguments.values())), MAX_SUMMARY_CHARACTERS)
        label = f"{context.say('button.withdraw')} {position}"
        control = button(label, "withdraw_request", request.id, page, row=0)
        return f"`{position}` {_line(context, request, values, _waits_for(context, request))}", control
    control = button(f"{context.say('button.review')} {position}", "review_request", request.id, row=0)
    return f"`{position}` {_line(context, request, f'<@{request.author_id}>')}", control


def _line(context: CommandContext, request: ApprovalRequest, *cells: str) -> str:
    expires = context.say("approval.expires", expires=request.expires)
    return " · ".join(filter(None, [wording.title(context.language, request), *cells, expires]))


def _waits_for(context: CommandContext, request: ApprovalRequest) -> str:
    role_id, manager_id = request.approvers
    who = wording.role_text(context.language, context.server.id, role_id) if role_id else f"<@{manager_id}>"
    return context.say("approval.waits_for", who=who)
