import asyncio
import gc
import logging
import sys

import pytest

from tests.office import call
from tests.rig.model import Reply


@pytest.mark.parametrize("turns", [600, pytest.param(20_000, marks=pytest.mark.soak)])
async def test_memory_and_tasks_stay_flat(empty_office, monkeypatch, caplog, turns):
    office = empty_office
    monkeypatch.setattr("bot.recent.MAX_REMEMBERED", 100)
    monkeypatch.setattr("bot.access.limits.WINDOW_S", 0.01)
    monkeypatch.setattr("bot.agent.history.BUDGET_TOKENS", 600)  # the rig is slow to read long prompts
    monkeypatch.setattr("bot.agent.history.AFTER_CUT_TOKENS", 400)
    caplog.set_level(logging.WARNING, "bot")
    seats = [(office.add_member(f"m{n}"), office.add_channel(f"c{n}")) for n in range(20)]
    await office.open()
    office.model.script = lambda request: (
        Reply("word " * 30) if request.results else call("calculate", expression="1")
    )

    async def after(count):
        for _ in range(count // len(seats)):
            for person, channel in seats:
                await office.mention(person, "sum", channel)
            await office.settle()
            assert sum("word" in post.text for post in office.bot_posts()) == len(seats)
            for record in (office.rest.posts, office.rest.nonces, office.rest.typing, office.model.requests):
                record.clear()  # the rig shares this process
        await asyncio.sleep(1.1)  # the pacer gives its slots back
        gc.collect()
        return len(asyncio.all_tasks()), sys.getallocatedblocks()

    tasks, blocks = await after(turns // 3)
    later_tasks, later_blocks = await after(turns - turns // 3)
    print(f"tasks {tasks} to {later_tasks}, blocks {blocks} to {later_blocks}")
    assert later_tasks <= tasks + 2 * len(seats)  # the rig has one for each kept-alive connection
    assert later_blocks - blocks < 10_000
