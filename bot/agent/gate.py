"""The one gate. It decides: known? allowed? valid? needs a click? Then it audits, and runs the call."""

import asyncio
import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from bot.access import urls
from bot.access.labels import Label
from bot.access.outbound import could_leak
from bot.agent.caller import Caller
from bot.agent.events import Result
from bot.agent.feature_tool import FeatureTool
from bot.agent.footnotes import despite_storage
from bot.agent.hooks import Approval, Hooks
from bot.agent.runner import Runner, error_content
from bot.agent.toolbox import Toolbox
from bot.agent.turn import Confirmation
from bot.llm.types import Call
from bot.logs import incident
from bot.store.audit import AuditLog
from bot.store.connection import StorageError
from tools import Tool, ToolError
from tools.base import Json

MAX_CALLS_IN_A_ROUND = 20
MAX_INVALID_ROUNDS = 2
MAX_QUOTED_CHARACTERS = 2000


@dataclass(frozen=True)
class Decision:
    """A call that the rules allow."""

    tool: Tool
    call: Call
    given: Json  # the arguments as the model wrote them
    arguments: Json  # and as the tool takes them
    read: Label  # what the model had read when it wrote them
    needs_click: bool
    approval: Approval | None  # then it does not run yet


class _Round(NamedTuple):
    read: Label
    choice: str
    requests: dict[str, asyncio.Task[Result]]  # the calls that ask for an approval


class Gate:
    def __init__(self, toolbox: Toolbox, runner: Runner, audit: AuditLog, hooks: Sequence[Hooks]) -> None:
        self._hooks = hooks
        self._toolbox = toolbox
        self._runner = runner
        self._audit = audit

    async def run_round(self, caller: Caller, calls: list[Call], choice: str = "auto") -> list[Result]:
        """Takes the calls through both steps, side by side. A failure comes back as a result."""
        this_round = _Round(caller.label, choice, {})
        async with asyncio.TaskGroup() as group:
            passes = [
                group.create_task(self._pass(caller, call, this_round, position))
                for position, call in enumerate(calls)
            ]
        results = [done.result() for done in passes]
        caller.rounds.append(results)
        return results

    async def decide(self, caller: Caller, call: Call, read: Label) -> Decision:
        """Raises ToolError. Nothing is run or recorded."""
        if not (tool := self._tool(caller, call)):
            raise ToolError("There is no such tool.", "UNKNOWN_TOOL")
        await _check_allowed(caller, tool, refresh=not tool.public and caller.roles_are_old)
        _check_tries(caller, tool)
        given, arguments = _validated(tool, call)
        approval = None
        for hooks in self._hooks:
            approval = approval or await hooks.approval(caller, tool)
        asks_by_itself = (
            isinstance(tool, FeatureTool) and tool.precheck and await tool.precheck(caller, arguments)
        )
        needs_click = (
            tool.writes
            or bool(approval or asks_by_itself)
            or could_leak(tool, given, read, caller.own_words)
            or urls.is_unknown(tool, given, caller.given_urls)
        )
        return Decision(tool, call, given, arguments, read, needs_click, approval)

    async def run(self, caller: Caller, decision: Decision) -> Result:
        """Audits first, so that nothing runs unrecorded, even if the process dies meanwhile."""
        tool, call = decision.tool, decision.call
        try:
            row_id = await self._record(caller, tool, call, decision.read, "STARTED")
        except StorageError as error:
            incident(error, trace=False)
            return _failed(
                call, tool, ToolError("It did not run, as it could not be recorded.", "NOT_RECORDED")
            )
        caller.take(caller.viewer.label_of_results(tool))
        began = time.monotonic()
        result = await self._runner.run(caller, tool, call, decision.arguments)
        ms = round((time.monotonic() - began) * 1000)
        with despite_storage(caller.language, caller.notes):
            await self._audit.amend(row_id, result.code or "OK", ms, result.returned)
        return result

    async def _pass(self, caller: Caller, call: Call, this_round: _Round, position: int) -> Result:
        read, choice, requests = this_round
        tool = self._tool(caller, call)
        try:
            if tool and choice == "none":
                raise ToolError("No tool may be called now. Answer in words.", "PERMISSION_DENIED")
            if position >= MAX_CALLS_IN_A_ROUND:
                raise ToolError(f"At most {MAX_CALLS_IN_A_ROUND} calls run in one round.", "RATE_LIMITED")
            decision = await self.decide(caller, call, read)
            if decision.approval and (task := asyncio.current_task()):
                first = requests.setdefault(json.dumps([call.name, decision.given], sort_keys=True), task)
                if first is not task:  # one form, and one request
                    return replace(await first, call=call)
            if decision.needs_click:
                await _confirm(caller, decision)
            if decision.approval:
                heard = await decision.approval.request(decision.given, read)
                with despite_storage(caller.language, caller.notes):
                    await self._record(caller, tool, call, read, "PENDING")
                return Result(
                    call, tool, json.dumps({"pending": True} | heard, ensure_ascii=False), pending=True
                )
        except ToolError as refusal:
            with despite_storage(caller.language, caller.notes):
                await self._record(caller, tool, call, read, refusal.code)
            return _failed(call, tool, refusal)
        return await self.run(caller, decision)

    def _tool(self, caller: Caller, call: Call) -> Tool | None:
        return self._toolbox.tools(caller.server, caller.person).get(call.name)

    async def _record(self, caller: Caller, tool: Tool | None, call: Call, read: Label, outcome: str) -> int:
        channels = {lock for lock in read.locks | read.restricted if lock.kind == "channel"}
        # Every admin sees a DM's rows, though its conversation may hold what only one channel was shown.
        behind = read.locks | read.restricted if caller.direct else read.locks
        arguments = ""
        if (
            tool
            and not tool.public
            and call.arguments is not None
            and not any(lock.is_ruled for lock in behind)
        ):
            arguments = json.dumps(call.arguments, ensure_ascii=False)[:MAX_QUOTED_CHARACTERS]
        name, label = tool.name if tool else "", Label.of(*channels) if arguments else Label()
        return await self._audit.record(caller.place, caller.person.id, name, outcome, arguments, label)


def _failed(call: Call, tool: Tool | None, error: ToolError) -> Result:
    return Result(call, tool, error_content(error), error.code)


async def _confirm(caller: Caller, decision: Decision) -> None:
    """A click takes time, so the rights are checked again after it."""
    if caller.unattended:
        raise ToolError("This call needs a click, and nobody is here. Do not repeat it.", "NOT_CONFIRMED")
    tool, note = decision.tool, decision.approval.note if decision.approval else ""
    if caller.would_turn_private(results := caller.viewer.label_of_results(tool)):
        caller.take(results)  # its form is private too, and so is what the model says of it
    request = Confirmation(tool, decision.given, decision.read, caller.hidden_from_channel, note)
    if not await caller.front.confirm(request):
        raise ToolError("The person did not confirm this call. Do not repeat it.", "NOT_CONFIRMED")
    await _check_allowed(caller, tool, refresh=True)
    if not await caller.viewer.may_read(decision.read):
        raise ToolError("This person may no longer use the data of this call.", "PERMISSION_DENIED")


async def _check_allowed(caller: Caller, tool: Tool, refresh: bool) -> None:
    if refresh and not await caller.refresh_roles():
        raise ToolError("This person's roles could not be checked.", "PERMISSION_DENIED")
    if not caller.viewer.may_use(tool):
        raise ToolError("This person may not use this tool here. An admin can allow it.", "PERMISSION_DENIED")


def _check_tries(caller: Caller, tool: Tool) -> None:
    invalid_rounds = sum(
        any(r.call.name == tool.name and r.code == "INVALID_ARGUMENTS" and not r.ran for r in results)
        for results in caller.rounds
    )
    if invalid_rounds >= MAX_INVALID_ROUNDS:
        raise ToolError("After two invalid tries, this tool is closed for this question.", "RATE_LIMITED")


def _validated(tool: Tool, call: Call) -> tuple[Json, Json]:
    """The arguments as the model gave them, and as the tool takes them."""
    try:
        if call.arguments is None:
            raise ToolError("The arguments are not one complete JSON object.")
        return call.arguments, tool.validate(call.arguments)
    except Exception as error:  # a plugin's own validator may raise anything
        fault = error.message if isinstance(error, ToolError) else "The arguments do not fit the schema."
        sent = call.raw_arguments[:MAX_QUOTED_CHARACTERS]
        raise ToolError(f"{fault} You sent: {sent}", "INVALID_ARGUMENTS") from None
