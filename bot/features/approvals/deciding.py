"""Approves, rejects or withdraws a request. An approved call runs at most once, with its asker's rights."""

import json
from contextlib import suppress
from dataclasses import dataclass, field

from bot.agent.caller import Caller
from bot.agent.events import Result
from bot.agent.gate import Gate
from bot.agent.profiles import Profiles
from bot.agent.runner import UNSURE_CODES
from bot.agent.toolbox import Toolbox
from bot.agent.turn import FixedFront
from bot.clock import now
from bot.discord.outgoing.addressees import Addressee, Addressees, Gone
from bot.discord.ui.screens import Screen
from bot.features.approvals import wording
from bot.features.approvals.store import ApprovalRequest, ApprovalRequests, State
from bot.llm.types import Call
from bot.locales import Refused
from bot.store.store import Store
from bot.timer import TryLater
from tools import ToolError
from tools.mcp import McpServers

_REFUSALS = {"UNKNOWN_TOOL": State.TOOL_GONE, "PERMISSION_DENIED": State.DENIED}
_AUDITED_AS = {
    State.RUNNING: "APPROVED",
    State.REJECTED: "REJECTED",
    State.WITHDRAWN: "WITHDRAWN",
    State.REPLACED: "WITHDRAWN",
    State.EXPIRED: "EXPIRED",
}


@dataclass
class Decider:
    """Decides requests. It raises Refused if someone was first, and TryLater if Discord is out of reach."""

    requests: ApprovalRequests
    gate: Gate
    profiles: Profiles
    toolbox: Toolbox
    mcp: McpServers
    store: Store
    addressees: Addressees
    extras: dict[int, Screen] = field(default_factory=dict)  # the notes and files of a result, by request

    async def approve(self, request: ApprovalRequest, approver_id: int) -> ApprovalRequest:
        """Runs the call, and returns the request as it has ended."""
        if self.mcp.is_away(request.definition["mcp_server"]):
            raise Refused("approval.tool_away")
        try:
            asker = await self.addressees.find(request.place, request.author_id)
        except Gone as gone:
            return await self.move(request, State(gone.cause))
        if not await self._is_still_manager(request):
            return await self.move(request, State.MANAGER_CHANGED)
        with self.requests.in_hand(request.id):
            running = await self.move(request, State.RUNNING, approver_id)
            return await self._run(running, await self._caller(request, asker))

    async def reject(self, request: ApprovalRequest, approver_id: int, reason: str) -> ApprovalRequest:
        """Ends the request. A reason is for the asker alone."""
        if not await self._is_still_manager(request):
            return await self.move(request, State.MANAGER_CHANGED)
        if reason:
            request = request._replace(detail=reason, label=request.label.for_only(request.author_id))
        return await self.move(request, State.REJECTED, approver_id)

    async def end_those_without_manager(self) -> None:
        """Ends each request whose manager has been replaced, or has left the server."""
        began = now()
        for request in await self.requests.with_managers():
            with suppress(Refused, TryLater):
                try:
                    await self.addressees.member(request.place.server_id, request.approvers.manager_id, began)
                except Gone as gone:
                    state = State.MANAGER_LEFT if gone.cause == "left" else State(gone.cause)
                    await self.move(request, state)
                    continue
                if not await self._is_still_manager(request):
                    await self.move(request, State.MANAGER_CHANGED)

    async def move(self, request: ApprovalRequest, state: State, decider_id: int = 0) -> ApprovalRequest:
        moved = request._replace(state=state, decider_id=decider_id or request.decider_id)
        if not await self.requests.advance(request, moved):
            raise Refused("approval.not_waiting")
        outcome, whose = _AUDITED_AS.get(state, "VOIDED"), f"<@{request.author_id}>" if decider_id else ""
        await self.store.audit.record(
            request.place, decider_id or request.author_id, request.tool, outcome, whose
        )
        return moved

    async def _is_still_manager(self, request: ApprovalRequest) -> bool:
        if not request.approvers.manager_id:
            return True
        profile = await self.profiles.of(self.store.servers.known[request.place.server_id], request.author_id)
        return bool(profile.manager and await profile.manager() == request.approvers.manager_id)

    async def _caller(self, request: ApprovalRequest, asker: Addressee) -> Caller:
        label = asker.viewer.label_of_own(request.label)
        question = asker.unattended_question("", request.language, label, request.label.owner_id is not None)
        return await self.profiles.caller(question, FixedFront(question.person, confirms=False))

    async def _run(self, request: ApprovalRequest, caller: Caller) -> ApprovalRequest:
        tool = self.toolbox.tools(caller.server).get(request.tool)
        if tool and wording.definition_of(tool)["parameters"] != request.definition["parameters"]:
            return await self.move(request, State.TOOL_CHANGED)
        call = Call("approved", request.tool, json.dumps(request.arguments), request.arguments)
        try:
            decision = await self.gate.decide(caller, call, caller.label, approved=True)
        except ToolError as refusal:
            return await self.move(request, _REFUSALS.get(refusal.code, State.FAILED))
        result = await self.gate.run(caller, decision)
        state, detail = _outcome(result)
        ended = request._replace(state=state, detail=detail, label=caller.label)
        if await self.requests.advance(request, ended):
            self.extras[request.id] = Screen("", notes=caller.notes, files=caller.files)
        return ended


def _outcome(result: Result) -> tuple[State, str]:
    if not result.code:
        return State.DONE, result.content
    if result.code in UNSURE_CODES:
        return State.UNSURE, ""
    return State.FAILED, json.loads(result.content)["message"]
