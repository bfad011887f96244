"""Deskhand in an empty folder, for trying a model."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.access.rules import OPERATOR
from bot.app import App, open_app
from bot.config.settings import Settings
from bot.store.servers import LOCAL_WORKSPACE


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
