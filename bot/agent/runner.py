"""Runs a call that has passed the gate: bounded per tool, in time and in the size of its result."""

import asyncio
import json
import logging
import traceback
from collections.abc import Iterable, Sequence

from bot.access import urls
from bot.access.labelled import Labelled, Locked, Returned
from bot.agent.caller import Caller
from bot.agent.events import Result
from bot.agent.feature_tool import FeatureTool
from bot.config.settings import Settings
from bot.llm.types import Call
from tools import File, Tool, ToolContext, ToolError
from tools.base import Json
from tools.output import MAX_RESULT_CHARACTERS, as_output
from tools.text import redact

log = logging.getLogger(__name__)

MAX_FILES = 9  # a message takes ten, and a long answer is one
MAX_FILE_BYTES = 10 * 2**20
UNSURE_CODES = ("TIMEOUT", "CONNECTION_LOST")  # a write that ends so may have happened


def error_content(error: ToolError) -> str:
    message = str(error.message)[: MAX_RESULT_CHARACTERS // 2]
    return json.dumps({"error": True, "code": error.code, "message": message}, ensure_ascii=False)


class Runner:
    def __init__(self, settings: Settings) -> None:
        self._timeout = settings.tool_timeout
        self._secrets = settings.secrets
        self._slots: dict[str, asyncio.Semaphore] = {}
        self._running: set[asyncio.Task[object]] = set()

    def abandon(self) -> None:
        """Cancels all calls, at exit. One on a thread outlives one cancel, and asyncio adds the second."""
        for task in self._running:
            task.cancel()

    async def run(self, caller: Caller, tool: Tool, call: Call, arguments: Json) -> Result:
        try:
            value = await self._bounded(
                tool, arguments, caller if isinstance(tool, FeatureTool) else _context(caller)
            )
            returned: Sequence[Returned] = ()
            if isinstance(value, Labelled):
                returned, value = value.returned, await caller.read(value)
            if tool.finds_urls:
                caller.exposure.given_urls |= urls.in_results(value)
            output = as_output(value)
            _attach(caller.files, output.files)
            return Result(call, tool, _content(output.text, self._secrets), ran=True, returned=returned)
        except ToolError as error:
            failure = error
        except Locked:
            failure = ToolError("This person may not read that.", "PERMISSION_DENIED")
        except Exception as error:
            # Its text could quote the arguments, or the tool's own data: a feature labels that on return.
            is_closed = caller.private or caller.confidential or isinstance(tool, FeatureTool)
            cause = type(error).__name__ if is_closed else repr(error)[:1000]
            trace = "".join(traceback.format_tb(error.__traceback__)[-3:]).rstrip()
            log.error("%s raised %s\n%s", tool.name, cause, trace)
            failure = ToolError("The tool failed.")
        content = redact(error_content(failure), self._secrets)
        return Result(call, tool, content, failure.code, ran=failure.code != "RATE_LIMITED")

    async def _bounded(self, tool: Tool, arguments: Json, context: object) -> object:
        seconds = tool.timeout or self._timeout
        slots = self._slots.setdefault(tool.name, asyncio.Semaphore(tool.max_concurrent))
        try:
            async with asyncio.timeout(seconds):
                await slots.acquire()
        except TimeoutError:
            raise ToolError("The tool is busy with other calls.", "RATE_LIMITED") from None

        def ended(task: asyncio.Task[object]) -> None:
            self._running.discard(task)
            slots.release()
            if not task.cancelled():
                task.exception()  # or asyncio would log the text of a failure that came too late

        async def work() -> object:
            return await tool.run(arguments, context)

        task = asyncio.create_task(work())
        self._running.add(task)
        task.add_done_callback(ended)
        try:
            # Not wait_for, which would wait for a tool that ignores its cancellation.
            done, _ = await asyncio.wait([task], timeout=seconds)
        finally:
            task.cancel()
        if not done:
            unsure = " It may still have happened. Do not repeat it." if tool.writes else ""
            raise ToolError(f"No answer within {seconds:g} s.{unsure}", "TIMEOUT")
        if task.cancelled():
            raise ToolError("The tool failed.")
        return task.result()


def _context(caller: Caller) -> ToolContext:
    """Returns what a plugin is told."""
    person, place, profile = caller.person, caller.place, caller.profile
    return ToolContext(
        user_id=person.id,
        user_name=caller.question.name,
        server_id=place.server_id,
        channel_id=place.conversation_id,
        timezone=profile.timezone,
        role_ids=person.role_ids,
        language=caller.language,
        employee=profile.employee,
    )


def _attach(files: list[File], more: list[File]) -> None:
    """Adds all or none, so that the model never hears of a file that is not sent."""
    together = files + more
    if len(together) > MAX_FILES or sum(len(file.data) for file in together) > MAX_FILE_BYTES:
        limit = f"{MAX_FILES} files and {MAX_FILE_BYTES // 2**20} MB in all"
        raise ToolError(
            f"The tool ran, but its files are not sent: an answer takes {limit}.", "FILES_TOO_LARGE"
        )
    files += more


def _content(text: str, secrets: Iterable[str]) -> str:
    shown = redact(text, secrets)[:MAX_RESULT_CHARACTERS]
    if len(text) <= MAX_RESULT_CHARACTERS:
        return shown
    return f"{shown}\n[Cut here: only the first {MAX_RESULT_CHARACTERS} characters are shown.]"
