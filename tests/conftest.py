import gc
import logging
import socket

import pytest
from hypothesis import settings

from bot import clock
from bot.discord.outgoing import pacing
from bot.features.documents import first_look
from tests import clocks, reuse
from tests.office import Office
from tests.rig.world import PATIENCE_S

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Keeps the garbage collector from walking every module and test again and again."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(20_000)
        gc.enable()


@pytest.fixture(autouse=True, scope="session")
def quick_starts():
    with pytest.MonkeyPatch.context() as patch:
        reuse.remember_results(patch)
        yield


@pytest.fixture(autouse=True)
def loopback_only(request, monkeypatch):
    resolve = socket.getaddrinfo

    def guarded(host, *more, **options):
        name = host.decode() if isinstance(host, bytes) else host
        if name not in ("127.0.0.1", "::1", "localhost", None):
            raise socket.gaierror(f"tests reach loopback only, not {host!r}")
        return resolve(host, *more, **options)

    if not request.node.get_closest_marker("local_model"):
        monkeypatch.setattr(socket, "getaddrinfo", guarded)


@pytest.fixture(autouse=True)
def new_clock(monkeypatch):
    """What one test's Discord said of the time must not hold in the next."""
    monkeypatch.setattr(clock, "_discord_offset", None)


@pytest.fixture(autouse=True)
def patient_first_look(monkeypatch):
    """On a busy machine the first look at the documents would now and then be given up."""
    monkeypatch.setattr(first_look, "MAX_WAIT_S", PATIENCE_S)
    monkeypatch.setattr(first_look, "WAIT_FOR_MEANING_S", PATIENCE_S / 2)


@pytest.fixture
async def idle_clock(monkeypatch):
    clocks.count_only_idle_time(monkeypatch)


@pytest.fixture
async def empty_office(monkeypatch, caplog):
    """The bot is not started yet, so that a test can first add channels, people and plugins."""
    monkeypatch.setattr(pacing, "CALLS_PER_SECOND", 10_000)
    caplog.set_level(logging.INFO, "bot")
    async with Office() as office:
        yield office
        assert not office.model.violations
        assert not [refusal for refusal in office.rest.refusals if "Invalid Form Body" in refusal]
        # The rig's own server logs a traceback when the bot is killed in mid-request.
        assert not [r for r in caplog.get_records("call") if r.exc_info and r.name != "aiohttp.server"]


@pytest.fixture
async def office(empty_office):
    empty_office.plugin()
    return await empty_office.open()


@pytest.fixture
async def hr_office(office):
    """With a directory that HR may search."""
    await office.staff_for_hr()
    return office
