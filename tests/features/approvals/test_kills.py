"""The bot as a real process, killed while requests and routines are under way."""

import asyncio
import random
import re

import pytest

from tests.features.approvals.helpers import TOOLS, concluded, news, order, posts, review
from tests.features.routines.helpers import overdue, pings
from tests.rig.model import Reply


@pytest.fixture
async def office(empty_office):
    office = empty_office
    office.plugin(TOOLS)

    def script(request):
        item = request.question.split()[-1]
        return Reply("ok") if request.results or item.isdigit() else order(item)

    office.model.script = script
    await office.launch()
    await office.admin("permissions approval", tool="order", role=office.hr, channel=office.general)
    return office


async def reviewed(office, item):
    """Returns the approver's form."""
    before = len(posts(office))
    await office.mention(office.bob, item)
    await office.click(office.bob, await office.shown(f"Item: `{item}`"), "Confirm")
    await office.until(lambda: len(posts(office)) > before, "the request")
    return await review(office, office.ada)


async def test_a_kill_in_mid_call_may_have_happened_and_is_never_repeated(office):
    form = await reviewed(office, "glacier")
    await office.click(office.ada, form, "Approve")
    await office.until(lambda: office.ledger, "the call")
    await office.kill()
    await office.launch()
    assert "may have happened" in (await concluded(office)).text
    assert "may have happened" in posts(office)[0].text
    await office.click(office.ada, form, "Approve")
    await office.shown("no longer waiting")
    assert len(office.ledger) == 1


@pytest.mark.parametrize("kills", [2, pytest.param(30, marks=pytest.mark.soak)])
async def test_kills_at_random_moments_lose_nothing_and_repeat_nothing(office, kills):
    chance, room = random.Random(5), await office.create_channel("room")
    office.rest.round_trip_s = 0.02
    for number in range(kills):
        form = await reviewed(office, f"item{number}")
        for asks in (False, False, True):
            overdue(office, office.ada, room, 1, asks)
        await office.click(office.ada, form, "Approve")  # which also makes the timer look
        await asyncio.sleep(chance.uniform(0, 0.15))
        await office.kill()
        office.rest.nonces.clear()
        await office.launch()
        if office.sql("SELECT 1 FROM approvals WHERE state = 'waiting'"):  # the kill came first
            await office.click(office.ada, form, "Approve")
        await concluded(office)
        await office.until(lambda: not office.sql("SELECT * FROM reminders"), "the routines")

    assert len(news(office)) == kills and len(set(office.ledger)) == len(office.ledger)
    for number, told in enumerate(news(office)):
        ran = f"item{number} for bob" in office.ledger
        assert "may have happened" in told.text or (ran and "and carried out" in told.text)
    delivered = sorted(int(re.search(r"no\. (\d+)", post.text)[1]) for post in pings(office))
    assert delivered == list(range(1, 3 * kills + 1)) and office.sql("PRAGMA integrity_check") == [("ok",)]
