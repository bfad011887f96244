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


def delivered(office):
    return sorted(int(re.search(r"no\. (\d+)", post.text)[1]) for post in pings(office))


async def test_a_kill_in_mid_call_may_have_happened_and_repeats_neither_it_nor_a_routine(office):
    form = await reviewed(office, "glacier")
    for asks in (False, False, True):
        overdue(office, office.ada, office.general, 1, asks)
    office.rest.round_trip_s = 0.1  # so that the kill comes before the bot hears that its post arrived
    await office.click(office.ada, form, "Approve")  # which also makes the timer look
    await office.until(lambda: office.ledger and pings(office), "the call, and the first routine")
    await office.kill()
    office.rest.round_trip_s = 0
    office.rest.nonces.clear()  # Discord forgets them after a few minutes
    await office.launch()
    assert "may have happened" in (await concluded(office)).text
    assert "may have happened" in posts(office)[0].text
    await office.click(office.ada, form, "Approve")
    await office.shown("no longer waiting")
    await office.until(lambda: not office.sql("SELECT * FROM reminders"), "the routines")
    assert len(office.ledger) == 1 and delivered(office) == [1, 2, 3]


@pytest.mark.soak
async def test_kills_at_random_moments_lose_nothing_and_repeat_nothing(office):
    kills, chance, room = 12, random.Random(5), await office.create_channel("room")
    office.rest.round_trip_s = 0.02
    for number in range(kills):
        form = await reviewed(office, f"item{number}")
        for asks in (False, False, True):
            overdue(office, office.ada, room, 1, asks)
        await office.click(office.ada, form, "Approve")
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
    assert delivered(office) == list(range(1, 3 * kills + 1))
    assert office.sql("PRAGMA integrity_check") == [("ok",)]
