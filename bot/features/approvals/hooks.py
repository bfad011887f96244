"""Tells the gate which calls wait, and for whom, and tells later prompts what became of them."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from bot.access.labels import PLAIN, Label, person_lock
from bot.agent.caller import Caller
from bot.agent.hooks import Approval, Hooks
from bot.features.approvals.store import (
    UNDECIDED,
    ApprovalRequests,
    ApprovalRule,
    ApprovalRules,
    Approvers,
    State,
)
from bot.features.approvals.submitting import Submitter
from bot.features.approvals.wording import role_text
from bot.locales import say
from tools import Tool, ToolError
from tools.base import Json

_NO_MANAGER = {
    None: ("The asker is not linked to a row of the staff directory.", "ASKER_UNLINKED"),
    "none": ("The staff directory names nobody else as the asker's manager.", "NO_MANAGER"),
    "unlinked": ("The asker's manager is not linked to a Discord account.", "MANAGER_UNLINKED"),
    "ambiguous": ("Several people could be the asker's manager.", "MANAGER_AMBIGUOUS"),
}
_STATES = dict.fromkeys(UNDECIDED, "It still waits for approval, and is not done.") | {
    State.RUNNING: "It was approved, and is being done now.",
    State.DONE: "It was approved, and done.",
    State.FAILED: "It was approved, but failed.",
    State.UNSURE: "It was approved, but interrupted. It may or may not have been done.",
    State.RESTORED: "It is void. It may or may not have been done.",
    State.REJECTED: "It was rejected, and not done.",
    State.WITHDRAWN: "The asker has withdrawn it, so it was not done.",
    State.EXPIRED: "It expired undecided, and was not done.",
    State.REPLACED: "A later request has taken its place.",
}


@dataclass
class ApprovalHooks(Hooks):
    rules: ApprovalRules
    requests: ApprovalRequests
    submitter: Submitter

    def approval(self, caller: Caller, tool: Tool) -> Callable[[], Awaitable[Approval]] | None:
        rule = self.rules.of(caller.server.id, tool.name, tool.mcp_server)
        return partial(self._approval, caller, tool, rule) if rule else None

    async def request_state(self, caller: Caller, request_id: int) -> str | None:
        """Tells a request's state to its asker's own prompts alone, with no result or reason."""
        state = await self.requests.state_of(request_id, caller.person.id)
        return _STATES.get(state, "It was not done, and no longer waits.") if state else None

    async def _approval(self, caller: Caller, tool: Tool, rule: ApprovalRule) -> Approval:
        candidates = await _candidates(caller, rule)

        async def request(arguments: Json, read: Label) -> tuple[int, str]:
            own = Label.of(person_lock(caller.person.id)) if caller.private else PLAIN
            made = await self.submitter.submit(caller, tool, arguments, read | own, rule, candidates)
            who = _named(caller, made.approvers, caller.private)
            caller.notes.append(say(caller.language, "approval.waiting", who=who, expires=made.expires))
            waits_for = "someone with the approving role" if made.approvers.role_id else "the asker's manager"
            return made.id, f"Not done yet: it waits for {waits_for}. The asker will be told the outcome."

        is_private = caller.private or caller.would_turn_private(caller.viewer.label_of_results(tool))
        who, *otherwise = (_named(caller, approvers, is_private) for approvers in candidates)
        if otherwise:
            who = say(caller.language, "approval.or_else", manager=who, role=otherwise[0])
        return Approval(say(caller.language, "approval.will_be_seen", who=who), request)


async def _candidates(caller: Caller, rule: ApprovalRule) -> list[Approvers]:
    """Lists who is to be asked: the manager, and then the role. Raises ToolError if there is nobody."""
    by_role = [Approvers(rule.role_id, 0)] if rule.role_id else []
    manager = await caller.profile.manager() if rule.manager and caller.profile.manager else None
    if isinstance(manager, int):
        return [Approvers(0, manager), *by_role]
    if by_role:
        return by_role
    cause, code = _NO_MANAGER[manager]
    raise ToolError(f"{cause} So nobody can be asked to approve this, and it was not done.", code)


def _named(caller: Caller, approvers: Approvers, is_private: bool) -> str:
    """Names the approvers. Who someone's manager is comes from the directory, so a channel is not told."""
    if approvers.role_id:
        return role_text(caller.language, caller.server.id, approvers.role_id)
    key = "approval.named_manager" if is_private else "approval.manager"
    return say(caller.language, key, manager=approvers.manager_id)
