import asyncio
import time

import psutil
import pytest

from bot.sources import programs
from bot.sources.base import FetchFailed
from bot.text import limits
from bot.text.limits import Unreadable
from tests.tools.calling import until


async def test_a_program_gets_none_of_our_secrets_and_its_words_are_not_passed_on(monkeypatch):
    monkeypatch.setenv("NOTION_TOKEN", "hunter2")
    assert b"hunter2" not in await programs.run(["env"])
    with pytest.raises(FetchFailed) as failure:
        await programs.run(["sh", "-c", "echo '2026/01/01 08:00:00 ERROR : 401 plan: hunter2' >&2"])
    assert failure.value.sentence("en").startswith("`sh` failed") and "hunter2" not in repr(
        vars(failure.value)
    )


async def test_a_program_ends_when_it_prints_too_much_or_the_run_is_cancelled(monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "MAX_MEGABYTES", 1)
    with pytest.raises(Unreadable, match="too_large"):
        await programs.run(["yes"])
    note = tmp_path / "pid"
    script = 'cat; echo $$ > "$0"; sleep 600'  # its input ends only once the start is complete
    running = asyncio.create_task(programs.run(["sh", "-c", script, str(note)]))
    await until(lambda: note.exists() and note.read_text())
    running.cancel()
    await asyncio.wait([running])
    assert not psutil.pid_exists(int(note.read_text()))


async def test_a_program_that_is_cancelled_as_it_starts_takes_its_helpers_along(tmp_path):
    note = tmp_path / "pid"
    running = asyncio.create_task(programs.run(["sh", "-c", 'sleep 600 & echo $! > "$0"; wait', str(note)]))
    for _ in range(2):
        await asyncio.sleep(0)
    while not (note.exists() and note.read_text()):
        time.sleep(0.01)
    running.cancel()
    await until(running.done)
