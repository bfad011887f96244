import asyncio
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from bot.features.routines.tools import due_time
from tests.office import PHONE, call, find_bo
from tests.rig.limits import Refused
from tests.rig.model import Reply
from tools import ToolError

EVE_OF_SUMMER_TIME = datetime(2027, 3, 27, 9, tzinfo=ZoneInfo("Europe/Berlin"))


@pytest.mark.parametrize(
    ("when", "due"),
    [
        ("PT90M", "2027-03-27T10:30:00+01:00"),
        ("pt1.5h", "2027-03-27T10:30:00+01:00"),
        ("P1D", "2027-03-28T09:00:00+02:00"),
        ("PT24H", "2027-03-28T10:00:00+02:00"),
        ("P1WT1H", "2027-04-03T10:00:00+02:00"),
        ("2027-03-28T09:00", "2027-03-28T09:00:00+02:00"),
        ("2027-03-28 02:30", "2027-03-28T03:30:00+02:00"),
        ("2027-03-28T09:00Z", "2027-03-28T11:00:00+02:00"),
    ],
)
def test_times_are_right_across_a_change_of_the_clocks(when, due):
    assert due_time(when, EVE_OF_SUMMER_TIME).isoformat() == due


@pytest.mark.parametrize(
    "when", ["2027-03-27T08:59", "PT0S", "2027-03-29", "P1M", "tomorrow", "P99999999999D", "9999-01-01T00:00"]
)
def test_a_time_that_is_past_vague_or_far_off_is_refused(when):
    with pytest.raises(ToolError):
        due_time(when, EVE_OF_SUMMER_TIME)


def pings(office):
    return [post for post in office.bot_posts() if post.text.startswith("⏰")]


async def make_due(office):
    await office.close()
    office.sql("UPDATE reminders SET due = ?", int(time.time()) - 60)
    await office.open()
    await office.until(lambda: not office.sql("SELECT * FROM reminders"), "the delivery")


async def test_a_reminder_arrives_on_time_and_pings_its_owner_alone(office):
    office.will(
        call("set_reminder", text=f"tell @everyone and <@{office.ada.id}>", when="PT1S"), Reply("Will do.")
    )
    answer = await office.ask(office.bob, "remind me")
    (ping,) = await office.until(lambda: pings(office), "the reminder")
    assert ":F> (<t:" in answer.text and "everyone" in ping.text
    assert ping.requests[0]["allowed_mentions"]["parse"] == []
    assert ping.requests[0]["allowed_mentions"]["users"] == [int(office.bob.id)]


async def test_it_arrives_once_after_downtime_and_after_a_crash_in_mid_delivery(office):
    office.will(call("set_reminder", text="stretch", when="PT1H"))
    await office.ask(office.bob, "remind me")
    office.sql("CREATE TABLE saved AS SELECT * FROM reminders")
    await make_due(office)
    (ping,) = pings(office)
    await office.close()
    office.rest.nonces.clear()  # Discord forgets them after a few minutes
    due = int(ping.text.split("<t:")[1].split(":")[0])
    office.sql("UPDATE saved SET due = ?, first_tried = ?", due, int(time.time()))
    office.sql("INSERT INTO reminders SELECT * FROM saved")
    await office.open()
    await office.until(lambda: not office.sql("SELECT * FROM reminders"), "the second look")
    assert pings(office) == [ping]


async def test_it_is_kept_while_discord_fails(office):
    office.will(call("set_reminder", text="stretch", when="PT1H"))
    await office.ask(office.bob, "remind me")
    await office.close()
    office.sql("UPDATE reminders SET due = 1")
    office.rest.fail = lambda route: Refused(503, 0, "down") if route.endswith("/messages") else None
    await office.open()
    await office.until(lambda: office.rest.refusals, "the first try")
    await asyncio.sleep(0.05)
    office.rest.fail = lambda route: None
    await make_due(office)
    assert len(pings(office)) == 1


@pytest.mark.parametrize("in_dm", [False, True])
async def test_a_private_reminder_stays_private(hr_office, in_dm):
    office = hr_office
    office.will(find_bo(), call("set_reminder", text=f"ring {PHONE}", when="PT1H"))
    await office.reply_to(await (office.dm if in_dm else office.mention)(office.ada, "remind me to ring Bo"))
    office.will(call("list_reminders"))
    await office.ask(office.ada, "my reminders?")
    assert PHONE not in office.prompt.text
    assert PHONE in (await office.command(office.ada, "reminders")).text
    await make_due(office)
    (ping,) = pings(office)
    assert PHONE in (ping if in_dm else await office.push(office.ada, ping, "Show answer")).text
    assert PHONE not in office.ever_shown_to(office.bob)


async def test_only_its_owner_lists_and_cancels_a_reminder(office):
    office.will(Reply(calls=[("set_reminder", {"text": f"task {n}", "when": f"P{n}D"}) for n in range(1, 8)]))
    await office.ask(office.bob, "remind me")
    office.will(Reply(calls=[("list_reminders", {}), ("cancel_reminder", {"id": 1})]))
    await office.ask(office.ada, "cancel it")
    assert office.prompt.results[0] == '{"reminders":[]}' and office.codes[1] == "REMINDER_NOT_FOUND"
    office.will(call("cancel_reminder", id=1))
    await office.ask(office.bob, "cancel the first")
    listed = await office.push(office.bob, await office.command(office.bob, "reminders"), "Next")
    await office.push(office.bob, listed, "Cancel 7")
    assert office.sql("SELECT text FROM reminders") == [(f"task {n}",) for n in range(2, 7)]


async def test_a_private_reminders_text_goes_with_the_role(hr_office):
    office = hr_office
    office.will(find_bo(), call("set_reminder", text=f"ring {PHONE}", when="PT1H"))
    await office.reply_to(await office.dm(office.ada, "remind me to ring Bo"))
    office.server.members[office.ada].clear()
    assert PHONE not in (await office.command(office.ada, "reminders")).text
    await make_due(office)
    assert "no longer use" in pings(office)[0].text and PHONE not in pings(office)[0].text


async def test_one_person_can_have_only_so_many(office, monkeypatch):
    monkeypatch.setattr("bot.features.routines.tools.MAX_REMINDERS", 1)
    office.will(*[call("set_reminder", text="stretch", when="P1D")] * 2)
    await office.ask(office.bob, "remind me twice")
    assert office.codes == [None, "TOO_MANY_REMINDERS"]
