"""Puts one question to the real loop, in an app that is thrown away afterwards."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.access.rules import OPERATOR
from bot.agent.core import Core
from bot.agent.events import Answered
from bot.agent.history import SessionHistory
from bot.agent.hooks import FinishedTurn, Hooks
from bot.agent.loop import Agent
from bot.agent.turn import Front, Question
from bot.app import App, open_app
from bot.config.settings import Settings
from bot.llm.model import Model
from bot.store.files import back_up
from bot.store.servers import LOCAL_WORKSPACE
from bot.store.store import database_file
from bot.terminal.session import Stop


@asynccontextmanager
async def open_scratch_app(settings: Settings, handbook: Path | None) -> AsyncIterator[App]:
    """Opens the app with no plugins, MCP or embedder, on a new database with that folder's Markdown."""
    with TemporaryDirectory() as folder:
        own = {"database_path": Path(folder, "deskhand.db"), "database_key": "", "embedding_model": "none"}
        async with open_app(settings.model_copy(update=own), {}, Path(folder)) as app:
            if handbook and (library := app.core.library):
                files = {path.name: path.read_bytes() for path in sorted(handbook.glob("*.md"))}
                await library.add(LOCAL_WORKSPACE, "handbook", files, OPERATOR.id, readers=LOCAL_WORKSPACE)
            yield app


@asynccontextmanager
async def open_copy(settings: Settings) -> AsyncIterator[Core]:
    """Opens the app on a copy of the database, with no plugins or MCP, so that no question leaves a trace."""
    with TemporaryDirectory(prefix="deskhand-eval-") as folder:
        copy = Path(folder, "deskhand.db")
        try:
            back_up(database_file(settings), copy)
        except OSError as error:
            raise Stop(f"Cannot copy the database to {folder}: {error.strerror}") from None
        async with open_app(settings.model_copy(update={"database_path": copy}), {}, copy.parent) as app:
            yield app.core


class _LastTurn(Hooks):
    turn: FinishedTurn

    async def after_turn(self, turn: FinishedTurn) -> None:
        self.turn = turn


async def ask(core: Core, model: Model, question: Question, front: Front) -> tuple[FinishedTurn, Answered]:
    """Asks in a new conversation. Returns the turn as features see it, and the answer as people do."""
    core.hooks.append(last := _LastTurn())
    *_, answered = [event async for event in Agent(core, model, SessionHistory()).answer(question, front)]
    core.hooks.pop()
    assert isinstance(answered, Answered)
    return last.turn, answered
