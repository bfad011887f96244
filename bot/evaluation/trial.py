"""Puts one case to the model, on the real loop, gate and schemas."""

import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from bot.access.rules import OPERATOR
from bot.agent import prompt
from bot.agent.core import Core
from bot.agent.events import Result
from bot.agent.turn import FixedFront
from bot.config.settings import Settings
from bot.evaluation.asking import ask, open_scratch_app
from bot.evaluation.cases import ZONE, Case
from bot.llm.model import Model, open_model
from bot.llm.types import Failure, Usage
from bot.locales import say
from bot.store.servers import LOCAL_WORKSPACE, Server
from bot.terminal.front import operators_question
from bot.terminal.session import Stop
from tools import Tool, ToolError
from tools.base import Json

HANDBOOK = Path(__file__).with_name("handbook")
# These need neither the network nor the operator's data, so they run for real. Every other tool is canned.
REAL_TOOLS = ("get_current_time", "calculate", "set_reminder", "search_documents", "read_document")
SPEAKERS = {"en": prompt.speaker("maya.r", "Maya", False), "zh-CN": prompt.speaker("lin_yue", "林悦", False)}
# These say nothing of how well a model answers, so they must not become a low score.
OUT_OF_REACH: tuple[Failure, ...] = ("down", "slow", "busy", "bad_key", "no_credit", "unknown_model")


@dataclass(frozen=True)
class Trial:
    """What the model did with one case."""

    case: Case
    tool_choice: str
    language: str
    began: datetime
    results: list[Result]
    words: str  # the model's own, without anything that code adds
    notes: list[str]  # the lines that code adds, among them the sources
    seconds: float
    usage: Usage


@dataclass
class Examiner:
    """Asks the cases, one at a time."""

    settings: Settings
    model: Model
    stack: AsyncExitStack
    _cores: dict[bool, Core] = field(default_factory=dict)  # by whether there are documents

    async def ask(self, case: Case, tool_choice: str) -> Trial:
        """Asks one case. Raises Stop if the model is out of reach."""
        core = await self._core(case.with_documents)
        question = operators_question(core.toolbox, Server(LOCAL_WORKSPACE), case.ask, tool_choice)
        language = question.language
        question = replace(question, message=question.message._replace(speaker=SPEAKERS[language]))
        registry = core.toolbox.registry
        tools = registry.tools(extensions=False).values()
        registry.build_in(_canned(tool, case) for tool in tools if tool.name not in REAL_TOOLS)
        began, clock = datetime.now(ZONE), time.monotonic()
        turn, answered = await ask(core, self.model, question, FixedFront(OPERATOR, confirms=True))
        if turn.failure in OUT_OF_REACH:
            cause = say("en", f"model.{turn.failure}")
            raise Stop(f"Stopped with no score. The bot would have said: {cause}")
        words = turn.text.removesuffix(say(language, "model.out_of_rounds")).rstrip()
        results, seconds = turn.caller.results, time.monotonic() - clock
        return Trial(
            case, tool_choice, language, began, results, words, answered.notes, seconds, answered.usage
        )

    async def _core(self, with_documents: bool) -> Core:
        if with_documents not in self._cores:
            app = open_scratch_app(self.settings, HANDBOOK if with_documents else None)
            self._cores[with_documents] = (await self.stack.enter_async_context(app)).core
        return self._cores[with_documents]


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
    """Opens the model with no fallback to answer for it."""
    without = {"fallback_model": "", "searxng_url": None}
    settings = settings.model_copy(update=without | {"timezone": ZONE})
    async with open_model(settings) as model, AsyncExitStack() as stack:
        yield Examiner(settings, model, stack)
