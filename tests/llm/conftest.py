from contextlib import AsyncExitStack, asynccontextmanager

import pytest
from aiohttp import web

from bot.config.settings import parse_settings
from bot.llm import attempt
from bot.llm.model import open_model
from tests.llm.wire import Wire


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(attempt, "RETRY_PAUSES", (0.001,) * len(attempt.RETRY_PAUSES))


@asynccontextmanager
async def serving():
    wire, app = Wire(), web.Application(client_max_size=1 << 26)
    app.router.add_route("*", "/{path:.*}", wire.handle)
    runner = web.AppRunner(app, handler_cancellation=True, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    wire.url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
    yield wire
    await runner.cleanup()
    assert not wire.violations
    assert not wire.answers


@pytest.fixture
async def wire():
    async with serving() as wire:
        yield wire


@pytest.fixture
async def spare():
    async with serving() as wire:
        yield wire


@pytest.fixture
async def connect(wire, idle_clock):
    """Opens a model on `wire`. Keywords are further settings."""
    async with AsyncExitStack() as stack:

        async def opened(**variables):
            usual = {"MODEL": "first", "OPENAI_BASE_URL": wire.url, "OPENAI_API_KEY": "sk-first-key"}
            return await stack.enter_async_context(open_model(parse_settings(usual | variables)))

        yield opened


@pytest.fixture
async def model(connect):
    return await connect()


@pytest.fixture
async def two_models(connect, spare):
    return await connect(FALLBACK_MODEL="second", FALLBACK_BASE_URL=spare.url)
