"""The one gate: known? allowed? valid? within limits? confirmed? Then run under a timeout, and audit."""

import asyncio
import json
import time

from bot.access import urls
from bot.access.labels import Provenance, needs_review, of_result
from bot.access.rules import has_public_results, may_call
from bot.agent.events import Result
from bot.agent.runner import Runner, error_content
from bot.agent.turn import Confirmation, Turn
from bot.llm.types import Call
from bot.store.audit import AuditLog
from tools import Tool, ToolError
from tools.base import Json

ROLES_TRUSTED_S = 10
MAX_CALLS_IN_A_ROUND = 20
MAX_INVALID_ROUNDS = 2
MAX_QUOTED_CHARACTERS = 2000


class Gate:
    def __init__(self, runner: Runner, ledger: AuditLog) -> None:
        self._runner = runner
        self._ledger = ledger

    async def run_all(self, calls: list[Call], turn: Turn, choice: str = "auto") -> list[Result]:
        """Runs one round side by side. A failure comes back as a result."""
        read = turn.provenance  # what the model had read when it wrote these calls
        async with asyncio.TaskGroup() as group:
            passes = [
                group.create_task(self._pass(call, turn, read, choice, position))
                for position, call in enumerate(calls)
            ]
        results = [done.result() for done in passes]
        turn.rounds.append(results)
        return results

    async def _pass(self, call: Call, turn: Turn, read: Provenance, choice: str, position: int) -> Result:
        tool = turn.toolbox.tools(turn.question.server, turn.person).get(call.name)
        try:
            if tool is None:
                raise ToolError("There is no such tool.", "UNKNOWN_TOOL")
            if choice == "none":
                raise ToolError("No tool may be called now. Answer in words.", "PERMISSION_DENIED")
            await self._check_allowed(tool, turn, refresh=not tool.public and _roles_are_old(turn))
            _check_limits(tool, turn, position)
            given, arguments = _validated(tool, call)
            if tool.writes or needs_review(tool, read) or urls.is_unknown(tool, given, turn.given_urls):
                if not await turn.front.confirm(Confirmation(tool, given, read, turn.withheld)):
                    raise ToolError(
                        "The person did not confirm this call. Do not repeat it.", "NOT_CONFIRMED"
                    )
                await self._check_allowed(tool, turn, refresh=True)
                if not turn.may_see(read):
                    raise ToolError(
                        "This person may no longer use the data of this call.", "PERMISSION_DENIED"
                    )
        except ToolError as refusal:
            await self._audit(tool, call, turn, read, refusal.code)
            return Result(call, tool, error_content(refusal), refusal.code)
        return await self._run(tool, call, arguments, turn, read)

    async def _check_allowed(self, tool: Tool, turn: Turn, refresh: bool) -> None:
        if refresh:
            if not (person := await turn.front.fresh_person()):
                raise ToolError("This person's roles could not be checked.", "PERMISSION_DENIED")
            turn.person, turn.roles_read_at = person, time.monotonic()
        if not may_call(turn.question.server.rules, tool, turn.person, turn.question.place).value:
            raise ToolError(
                "This person may not use this tool here. An admin can allow it.", "PERMISSION_DENIED"
            )

    async def _run(self, tool: Tool, call: Call, arguments: Json, turn: Turn, read: Provenance) -> Result:
        # Audited first, so that nothing runs unrecorded, even if the process dies meanwhile.
        row_id = await self._audit(tool, call, turn, read, "STARTED")
        public_results = has_public_results(turn.question.server.rules, tool, turn.question.place)
        turn.private |= not public_results
        turn.provenance |= of_result(tool, public_results)
        began = time.monotonic()
        result = await self._runner.run(
            tool, call, arguments, turn, discreet=bool(read.locks or read.sources)
        )
        await self._ledger.amend(row_id, result.code or "OK", round((time.monotonic() - began) * 1000))
        return result

    async def _audit(self, tool: Tool | None, call: Call, turn: Turn, read: Provenance, outcome: str) -> int:
        arguments = ""
        # Every admin sees a DM's rows, though its conversation may hold what only one channel was shown.
        knew_private = read.locks or (read.sources and turn.question.direct)
        if tool and not tool.public and not knew_private and call.arguments is not None:
            arguments = json.dumps(call.arguments, ensure_ascii=False)[:MAX_QUOTED_CHARACTERS]
        name = tool.name if tool else ""
        return await self._ledger.audit(turn.question.place, turn.person.id, name, outcome, arguments)


def _roles_are_old(turn: Turn) -> bool:
    return time.monotonic() - turn.roles_read_at > ROLES_TRUSTED_S


def _check_limits(tool: Tool, turn: Turn, position: int) -> None:
    if position >= MAX_CALLS_IN_A_ROUND:
        raise ToolError(f"At most {MAX_CALLS_IN_A_ROUND} calls run in one round.", "RATE_LIMITED")
    invalid_rounds = sum(
        any(r.call.name == tool.name and r.code == "INVALID_ARGUMENTS" and not r.ran for r in results)
        for results in turn.rounds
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
