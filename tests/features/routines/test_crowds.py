"""Many routines at once, under Discord's rate limits. The soak has the full sizes and the real limits."""

import pytest

from bot.discord.outgoing import pacing
from tests.features.routines.helpers import overdue, pings
from tests.rig.model import Reply
from tests.rig.world import PATIENCE_S

REAL_CALLS_PER_SECOND = pacing.CALLS_PER_SECOND


async def open_limited(office, monkeypatch):
    monkeypatch.setattr(pacing, "CALLS_PER_SECOND", REAL_CALLS_PER_SECOND)
    office.rest.rate_limited = True
    await office.open()


async def answered(office, person, channel):
    question = await office.mention(person, "hello", channel)
    await office.until(lambda: any(post.reply_to is question for post in office.bot_posts()), "the answer")


@pytest.mark.parametrize(
    ("rooms", "asks"),
    [
        (20, False),
        pytest.param(125, True, marks=pytest.mark.soak),
        pytest.param(500, False, marks=pytest.mark.soak),
    ],
)
async def test_answers_come_first_and_all_arrive_with_no_429(empty_office, monkeypatch, rooms, asks):
    office = empty_office
    seats = [(office.add_member(f"m{n}"), office.add_channel(f"room{n}")) for n in range(rooms)]
    await (await office.open()).close()
    for owner, room in seats:
        overdue(office, owner, room, 4, asks)
    office.model.script = lambda request: Reply("ok")
    await open_limited(office, monkeypatch)
    await answered(office, office.bob, office.general)
    assert len(pings(office)) < rooms * 4
    await office.until(
        lambda: not office.sql("SELECT 1 FROM reminders"), "all", seconds=PATIENCE_S + rooms / 2
    )
    assert len({post.text for post in pings(office)}) == len(pings(office)) == rooms * 4
    assert not office.rest.refusals


async def test_sixty_in_one_channel_hold_up_neither_another_channel_nor_an_answer(empty_office, monkeypatch):
    office, quiet = empty_office, empty_office.add_channel("quiet")
    await (await office.open()).close()
    overdue(office, office.ada, office.general, 60)
    overdue(office, office.bob, quiet, 1)
    monkeypatch.setattr("tests.rig.rest.CHANNEL_WINDOW_S", 1)
    await open_limited(office, monkeypatch)
    await office.until(lambda: len(pings(office)) >= 5, "as many as the channel's limit allows")
    await answered(office, office.bob, office.general)
    assert [post.channel for post in pings(office)].count(quiet) == 1
    assert len(pings(office)) < 20 and not office.rest.refusals
