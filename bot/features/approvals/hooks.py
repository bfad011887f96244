"""Tells the gate which calls wait, and for whom."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from bot.access.labels import PLAIN, Label, person_lock
from bot.agent.caller import Caller, NoManager, Profile
from bot.agent.hooks import Approval, Hooks
from bot.features.approvals.store import ApprovalRule, ApprovalRules, Approvers
from bot.features.approvals.submitting import Submitter
from bot.locales import say
from tools import Tool, ToolError
from tools.base import Json

_NO_MANAGER = {
    None: ("The asker is not linked to a row of the staff directory.", "ASKER_UNLINKED"),
    "none": ("The staff directory names nobody else as the asker's manager.", "NO_MANAGER"),
    "unlinked": ("The asker's manager is not linked to a Discord account.", "MANAGER_UNLINKED"),
    "ambiguous": ("Several people could be the asker's manager.", "MANAGER_AMBIGUOUS"),
}


@dataclass
class ApprovalHooks(Hooks):
    rules: ApprovalRules
    submitter: Submitter

    def approval(self, caller: Caller, tool: Tool) -> Callable[[], Awaitable[Approval]] | None:
        rule = self.rules.of(caller.server.id, tool.name, tool.mcp_server)
        return partial(self._approval, caller, tool, rule) if rule else None

    async def _approval(self, caller: Caller, tool: Tool, rule: ApprovalRule) -> Approval:
        approvers = Approvers(rule.role_id, 0 if rule.role_id else await _checked_manager(caller))

        async def request(arguments: Json, read: Label) -> Json:
            own = Label.of(person_lock(caller.person.id)) if caller.private else PLAIN
            made = await self.submitter.submit(caller, tool, arguments, read | own, rule, approvers)
            who = _named(caller, made.approvers, caller.private)
            caller.notes.append(say(caller.language, "approval.waiting", who=who, expires=made.expires))
            waits_for = "someone with the approving role" if made.approvers.role_id else "the asker's manager"
            return {"message": f"Not done yet: it waits for {waits_for}. The asker will be told the outcome."}

        is_private = caller.private or caller.would_turn_private(caller.viewer.label_of_results(tool))
        who = _named(caller, approvers, is_private)
        return Approval(say(caller.language, "approval.will_be_seen", who=who), request)


async def manager_of(profile: Profile) -> int | NoManager | None:
    return await profile.manager() if profile.manager else None


def role_text(language: str, server_id: int, role_id: int) -> str:
    return say(language, "approval.anyone" if role_id == server_id else "approval.role", role=role_id)


async def _checked_manager(caller: Caller) -> int:
    manager = await manager_of(caller.profile)
    if not isinstance(manager, int):
        cause, code = _NO_MANAGER[manager]
        raise ToolError(f"{cause} So nobody can be asked to approve this, and it was not done.", code)
    return manager


def _named(caller: Caller, approvers: Approvers, is_private: bool) -> str:
    """Who someone's manager is comes from the directory, so a channel is not told."""
    if approvers.role_id:
        return role_text(caller.language, caller.server.id, approvers.role_id)
    key = "approval.named_manager" if is_private else "approval.manager"
    return say(caller.language, key, manager=approvers.manager_id)
