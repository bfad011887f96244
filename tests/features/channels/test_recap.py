"""`read_channel` and links to messages."""

import json
import re
import time
from datetime import UTC, datetime

import pytest

from bot.clock import DAY_S
from bot.text.times import past_moment_of
from tests.office import call
from tests.rig.model import Reply
from tests.rig.world import READ_HISTORY


def numbers(*results):
    return [int(n) for result in results for n in re.findall(r"note (\d+)", " ".join(result["messages"]))]


async def backdate(office, count, padding=""):
    """Over the four days before the bot was installed."""
    began = time.time() - 4 * DAY_S
    return [
        await office.say(
            office.ada, f"note {n} {padding}", office.launch_room, at=began + n * 3 * DAY_S / count
        )
        for n in range(count)
    ]


async def test_messages_from_before_the_install_all_come(company):
    await backdate(company, 250)
    office = await company.open()
    result = await office.use(office.bob, "read_channel", channel="#Launch", since="P5D")
    assert numbers(result) == list(range(250)) and "more" not in result
    assert not any("⚠️" in post.text for post in office.bot_posts())


async def test_a_long_period_comes_in_pages_and_the_answer_says_what_was_read(company):
    posts = await backdate(company, 450, "字" * 40)
    office = await company.open()
    office.will(call("read_channel", channel="launch", since="P5D"), Reply("Half."))
    answer = await office.ask(office.bob, "recap")
    read = numbers(json.loads(office.prompt.results[0]))
    assert read == list(range(len(read))) and 100 < len(read) < 450
    end = int(
        re.search(rf"I read <#{office.launch_room.id}> only from <t:\d+:f> to <t:(\d+):f>", answer.text)[1]
    )
    assert end == int(datetime.fromisoformat(posts[len(read)].data["timestamp"]).timestamp())

    def read_on(request):
        more = json.loads(request.results[-1]).get("more")
        return call("read_channel", channel="launch", since=more.split("=")[1]) if more else Reply("All.")

    office.will(call("read_channel", channel="launch", since="P5D"), *[read_on] * 4)
    answer = await office.ask(office.bob, "recap")
    assert numbers(*map(json.loads, office.prompt.results)) == list(range(450))
    assert answer.text.startswith("All.") and "⚠️" not in answer.text


async def test_a_period_has_two_ends_and_stops_at_retention_and_at_an_erasure(company):
    for days in (40, 5, 3, 1):
        await company.say(company.ada, f"note {days}", company.launch_room, at=time.time() - days * DAY_S)
    office = await company.open()
    assert numbers(
        await office.use(office.bob, "read_channel", channel="launch", since="P4D", until="P2D")
    ) == [3]
    assert "⚠️" not in office.answer.text
    assert numbers(await office.use(office.bob, "read_channel", channel="launch", since="P60D")) == [5, 3, 1]
    assert "only from" in office.answer.text
    await office.admin_confirms("history clear", channel=office.launch_room)
    await office.open()
    assert numbers(await office.use(office.bob, "read_channel", channel="launch", since="P60D")) == []
    backwards = await office.use(office.bob, "read_channel", since="P1D", until="P2D")
    assert backwards["code"] == "INVALID_ARGUMENTS"


async def test_where_the_bot_may_not_fetch_it_reads_what_it_heard_and_says_so(company):
    await backdate(company, 3)
    company.launch_room.deny(company.bot, READ_HISTORY)
    office = await company.open()
    await office.say(office.ada, "note 9", office.launch_room)
    assert numbers(await office.use(office.bob, "read_channel", office.launch_room, since="P5D")) == [9]
    assert "only from" in office.answer.text


async def test_of_two_channels_with_one_name_the_mentioned_one_is_read(company):
    twin = company.add_channel("launch")
    office = await company.open()
    await office.say(office.ada, "note 2", twin)
    assert twin.id in (await office.use(office.bob, "read_channel", channel="launch"))["message"]
    office.will(call("read_channel", channel="launch"))
    assert "note 2" in (await office.ask(office.bob, f"recap <#{twin.id}>")).text


async def test_a_link_opens_within_retention_and_under_the_rule_of_read_channel(company):
    office = company
    old, recent = [
        await office.say(office.ada, f"DAYS{days}", office.launch_room, at=time.time() - days * DAY_S)
        for days in (40, 3)
    ]
    await office.open()
    office.will(Reply("ANSWERED"))
    reply = await office.ask(office.ada, "question", office.launch_room)
    links = " ".join(
        f"<https://ptb.discord.com/channels/{office.server.id}/{post.channel.id}/{post.id}>"
        for post in (old, recent, reply)
    )
    answer = await office.ask(office.bob, links)
    assert "DAYS3" in office.prompt.text and "ANSWERED" in office.prompt.text
    assert "DAYS40" not in office.prompt.text and "could not open" in answer.text
    await office.admin("permissions disable", tool="read_channel")
    await office.ask(office.bob, links)
    assert "DAYS3" not in office.prompt.text


@pytest.mark.parametrize(
    ("when", "ends", "moment"),
    [
        ("P2D", False, "2030-01-08T12:00"),
        ("-PT90M", False, "2030-01-10T10:30"),
        ("2030-01-07", False, "2030-01-07T00:00"),
        ("2030-01-07", True, "2030-01-07T23:59"),
        ("2030-01-07T09:00+08:00", False, "2030-01-07T01:00"),
    ],
)
def test_times_count_back(when, ends, moment):
    assert past_moment_of(when, datetime(2030, 1, 10, 12, tzinfo=UTC), ends).isoformat().startswith(moment)
