"""The one gate. It decides: known? allowed? valid? needs a click? Then it audits, and runs the call."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from bot.access import urls
from bot.access.exposure import OUTSIDE_TEXT
from bot.access.labelled import Locked, Returned
from bot.access.labels import PLAIN, Label, person_lock
from bot.access.outbound import could_leak
from bot.agent.caller import Caller
from bot.agent.events import Result
from bot.agent.feature_tool import ExplainedError, FeatureTool
from bot.agent.footnotes import despite_storage
from bot.agent.hooks import Approval, Lookup
from bot.agent.runner import Runner, error_content
from bot.agent.toolbox import FINDER, Toolbox
from bot.agent.turn import Confirmation
from bot.llm.types import Call
from bot.logs import incident
from bot.store.connection import StorageError
from bot.store.store import Store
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
    note: str  # for the form
    approval: Approval | None  # then it does not run yet
    approved: bool  # it has had its approval


class _Round(NamedTuple):
    read: Label
    choice: str
    requests: dict[str, asyncio.Task[Result]]  # the calls that ask for an approval


@dataclass
class Gate:
    toolbox: Toolbox
    runner: Runner
    store: Store

    async def run_round(self, caller: Caller, calls: list[Call], choice: str = "auto") -> list[Result]:
        """Takes the calls through both steps, side by side. A failure comes back as a result."""
        await self.store.refresh()  # the terminal may have erased the asker meanwhile
        this_round = _Round(caller.label, choice, {})
        async with asyncio.TaskGroup() as group:
            passes = [
                group.create_task(self._pass(caller, call, this_round, position))
                for position, call in enumerate(calls)
            ]
        results = [done.result() for done in passes]
        caller.rounds.append(results)
        for result in results:
            # The finder's result only describes tools, as every prompt does.
            if result.tool and result.ran and result.tool.name != FINDER:
                caller.exposure.add_result(result.tool, result.call.arguments or {}, result.content)
        return results

    async def look_up(self, caller: Caller, tool_name: str, arguments: Json, lookup: Lookup) -> str | None:
        """Reads for a turn before its first round. What is not used leaves no trace."""
        tool, read = self._tool(caller, tool_name), caller.label
        if not tool or tool.writes or self._approval(caller, tool):
            return None
        try:
            await _check_allowed(caller, tool)
            began = time.monotonic()
            if could_leak(tool, arguments, read, caller.exposure) or not (found := await lookup()):
                return None
            text = await found.open_for(caller.viewer)
            await self._record(caller, tool, arguments, read, "OK", _ms_since(began), found.returned)
        except (ToolError, Locked):
            return None
        except StorageError as error:
            incident(error, trace=False)
            return None
        caller.take(found.label | caller.viewer.label_of_results(tool))
        caller.exposure.steering.add(OUTSIDE_TEXT)
        return text

    async def decide(self, caller: Caller, call: Call, read: Label, *, approved: bool = False) -> Decision:
        """Decides what a call needs, or raises ToolError if it may not run. Nothing is run or recorded."""
        if not (tool := self._tool(caller, call.name)):
            raise ToolError("There is no such tool.", "UNKNOWN_TOOL")
        await _check_allowed(caller, tool)
        _check_tries(caller, tool)
        given, arguments = _validated(tool, call)
        find_approvers = None if approved else self._approval(caller, tool)
        approval = await find_approvers() if find_approvers else None
        precheck = tool.precheck if isinstance(tool, FeatureTool) else None
        asks = await precheck(caller, arguments) if precheck else False
        needs_click = (
            tool.writes
            or bool(approval or asks)
            or could_leak(tool, given, read, caller.exposure)
            or urls.is_unknown(tool, given, caller.exposure.given_urls)
        )
        notes = [asks if isinstance(asks, str) else "", approval.note if approval else ""]
        note = "\n".join(filter(None, notes))
        return Decision(tool, call, given, arguments, read, needs_click, note, approval, approved)

    async def count_clicks(self, caller: Caller, calls: list[Call], read: Label) -> int:
        """Counts the calls that would need a click."""
        count = 0
        for call in calls[:MAX_CALLS_IN_A_ROUND]:
            with suppress(ToolError):
                count += (await self.decide(caller, call, read)).needs_click
        return count

    async def run(self, caller: Caller, decision: Decision) -> Result:
        """Audits first, so that nothing runs unrecorded, even if the process dies meanwhile."""
        tool, call = decision.tool, decision.call
        try:
            given = None if decision.approved else decision.given
            row_id = await self._record(caller, tool, given, decision.read, "STARTED")
        except StorageError as error:
            incident(error, trace=False)
            return _failed(
                call, tool, ToolError("It did not run, as it could not be recorded.", "NOT_RECORDED")
            )
        caller.take(caller.viewer.label_of_results(tool))
        # A rewrite would use up the time of a tool that needs the store.
        async with self.store.db.scrubber.postponed() if isinstance(tool, FeatureTool) else nullcontext():
            began = time.monotonic()
            result = await self.runner.run(caller, tool, call, decision.arguments)
        with despite_storage(caller.language, caller.notes):
            await self.store.audit.amend(row_id, result.code or "OK", _ms_since(began), result.returned)
        return result

    async def _pass(self, caller: Caller, call: Call, this_round: _Round, position: int) -> Result:
        read, choice, requests = this_round
        tool = self._tool(caller, call.name)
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
                await self._confirm(caller, decision)
            if decision.approval:
                request_id, heard = await decision.approval.request(decision.given, read)
                with despite_storage(caller.language, caller.notes):
                    await self._record(caller, tool, None, read, "PENDING")
                content = json.dumps({"pending": True, "message": heard})
                return Result(call, tool, content, request_id=request_id)
        except ToolError as refusal:
            if isinstance(refusal, ExplainedError):
                caller.notes.append(refusal.note)
            with despite_storage(caller.language, caller.notes):
                await self._record(caller, tool, call.arguments, read, refusal.code)
            return _failed(call, tool, refusal)
        return await self.run(caller, decision)

    async def _confirm(self, caller: Caller, decision: Decision) -> None:
        """Waits for the asker's click. That takes time, so the rights are checked again after it."""
        if caller.question.unattended:
            raise ToolError("This call needs a click, and nobody is here. Do not repeat it.", "NOT_CONFIRMED")
        tool = decision.tool
        if caller.would_turn_private(results := caller.viewer.label_of_results(tool)):
            caller.take(results)  # its form is private too, and so is what the model says of it
        worded = (
            tool.worded(caller, decision.arguments) if isinstance(tool, FeatureTool) and tool.worded else {}
        )
        request = Confirmation(
            tool, decision.given, decision.read, caller.hidden_from_channel, decision.note, worded
        )
        confirmed = await caller.front.confirm(request)
        await self.store.refresh()
        if not confirmed:
            raise ToolError("The person did not confirm this call. Do not repeat it.", "NOT_CONFIRMED")
        await _check_allowed(caller, tool, anew=True)
        if not await caller.viewer.may_read(decision.read):
            raise ToolError("This person may no longer use the data of this call.", "PERMISSION_DENIED")

    def _tool(self, caller: Caller, name: str) -> Tool | None:
        return self.toolbox.tools(caller.server, caller.person).get(name)

    def _approval(self, caller: Caller, tool: Tool) -> Callable[[], Awaitable[Approval]] | None:
        return next(filter(None, (hooks.approval(caller, tool) for hooks in self.toolbox.hooks)), None)

    async def _record(
        self,
        caller: Caller,
        tool: Tool | None,
        arguments: Json | None,
        read: Label,
        outcome: str,
        ms: int = 0,
        returned: Sequence[Returned] = (),
    ) -> int:
        """Writes the call's row, with its arguments only where the audit may hold them."""
        question, sources = caller.question, read.locks | read.restricted | caller.exposure.earlier_sources
        # Every admin sees a DM's rows, though its conversation may hold what only one channel was shown.
        in_private = person_lock(caller.person.id) in read.restricted
        has_private_data = any(lock.is_ruled for lock in (sources if in_private else read.locks))
        detail, label = "", PLAIN
        if (
            tool
            and not tool.public
            and arguments is not None
            and not (has_private_data or question.was_erased or self._approval(caller, tool))
        ):
            detail = json.dumps(arguments, ensure_ascii=False)[:MAX_QUOTED_CHARACTERS]
            label = Label.of(*(lock for lock in sources if lock.kind == "channel"))
        name = tool.name if tool else ""
        return await self.store.audit.record(
            caller.place, caller.person.id, name, outcome, detail, label, question.origin, ms, returned
        )


def _failed(call: Call, tool: Tool | None, error: ToolError) -> Result:
    return Result(call, tool, error_content(error), error.code)


def _ms_since(began: float) -> int:
    return round((time.monotonic() - began) * 1000)


async def _check_allowed(caller: Caller, tool: Tool, *, anew: bool = False) -> None:
    if caller.question.author_was_erased:
        raise ToolError("The asker's data was erased meanwhile, so nothing is done.", "PERMISSION_DENIED")
    if (anew or not tool.public) and not await caller.check_roles(anew=anew):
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
    """Returns the arguments as the model gave them, and as the tool takes them."""
    try:
        if call.arguments is None:
            raise ToolError("The arguments are not one complete JSON object.")
        return call.arguments, tool.validate(call.arguments)
    except Exception as error:  # a plugin's own validator may raise anything
        fault = error.message if isinstance(error, ToolError) else "The arguments do not fit the schema."
        sent = call.raw_arguments[:MAX_QUOTED_CHARACTERS]
        raise ToolError(f"{fault} You sent: {sent}", "INVALID_ARGUMENTS") from None
