"""Puts one case to the model, on the real loop, gate and schemas."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.agent import prompt
from bot.agent.core import Core
from bot.agent.events import Answered, Drafted, Result, ToolsFinished
from bot.agent.history import SessionHistory
from bot.agent.loop import Agent
from bot.app import open_app
from bot.config.settings import Settings
from bot.evaluation.cases import ZONE, Case
from bot.llm.model import Model, open_model
from bot.llm.types import Failure, ModelError, Usage
from bot.store.servers import LOCAL_WORKSPACE, Server
from bot.terminal.front import TerminalFront, operator, operators_question
from tools import Tool, ToolError
from tools.base import Json

# These need neither network nor data, so they run for real. Every other tool is canned.
REAL_TOOLS = ("get_current_time", "calculate", "set_reminder")
SPEAKERS = {"en": prompt.speaker("maya.r", "Maya", False), "zh-CN": prompt.speaker("lin_yue", "林悦", False)}
# These say nothing of how well a model answers, so they must not become a low score.
OUT_OF_REACH: tuple[Failure, ...] = ("down", "slow", "busy", "bad_key", "no_credit", "unknown_model")


@dataclass(frozen=True)
class Trial:
    """What the model did with one case."""

    case: Case
    language: str
    began: datetime
    results: list[Result]
    words: str  # the model's own, without anything that code adds
    seconds: float
    usage: Usage


@dataclass(frozen=True)
class Examiner:
    """Asks the cases, one at a time."""

    core: Core
    model: Model

    async def ask(self, case: Case, tool_choice: str) -> Trial:
        """Raises ModelError if the model is out of reach."""
        question = operators_question(
            case.ask, operator(self.core.toolbox, Server(LOCAL_WORKSPACE)), tool_choice
        )
        language = question.language
        question = replace(question, message=question.message._replace(speaker=SPEAKERS[language]))
        registry = self.core.toolbox.registry
        tools = registry.tools(extensions=False).values()
        registry.build_in(_canned(tool, case) for tool in tools if tool.name not in REAL_TOOLS)
        agent = Agent(self.core, self.model, SessionHistory())
        began, clock, words, usage = datetime.now(ZONE), time.monotonic(), "", Usage()
        results: list[Result] = []
        async for event in agent.answer(question, TerminalFront(asks=False)):
            if isinstance(event, Drafted):
                words = event.text
            elif isinstance(event, ToolsFinished):
                results += event.results
            elif isinstance(event, Answered):
                if event.failure in OUT_OF_REACH:
                    raise ModelError(event.failure, "during an evaluation")
                usage = event.usage
        return Trial(case, language, began, results, words, time.monotonic() - clock, usage)


def _canned(tool: Tool, case: Case) -> Tool:
    async def run(arguments: Json, context: object) -> Json:
        for expected in case.calls:
            if expected.tool == tool.name and expected.error:  # however the model words a second try
                raise ToolError(*expected.error)
            if expected.tool == tool.name and expected.takes(arguments):
                return expected.result
        raise ToolError("Nothing was found.", "NOT_FOUND")

    return replace(tool, run=run)


@asynccontextmanager
async def open_examiner(settings: Settings) -> AsyncIterator[Examiner]:
    """In an empty folder: no plugins, no MCP, a database of its own. No fallback answers for the model."""
    with TemporaryDirectory() as folder:
        own = {"database_path": Path(folder, "eval.db"), "timezone": ZONE}
        settings = settings.model_copy(update=own | {"fallback_model": "", "searxng_url": None})
        async with open_app(settings, {}, Path(folder)) as app, open_model(settings) as model:
            yield Examiner(app.core, model)
