import asyncio
import json
import re
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from bot.clock import DAY_S
from tests.features.routines.helpers import confirmed, make_due, pings, remind
from tests.office import PHONE, call, find_bo
from tests.rig.limits import Refused
from tests.rig.model import Reply
from tests.rig.world import MENTION_EVERYONE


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


async def test_a_private_reminder_reaches_its_owner_who_has_lost_the_role(hr_office):
    office = hr_office
    office.will(find_bo(), call("set_reminder", text=f"ring {PHONE}", when="PT1H"))
    await office.reply_to(await office.dm(office.ada, "remind me to ring Bo"))
    office.server.members[office.ada].clear()
    assert PHONE in (await office.command(office.ada, "reminders")).text
    await make_due(office)
    assert PHONE in pings(office)[0].text and PHONE not in office.ever_shown_to(office.bob)


async def test_the_limit_holds_for_twenty_set_in_one_round(office):
    for _ in range(3):
        office.will(Reply(calls=[("set_reminder", {"text": f"task {n}", "when": "P1D"}) for n in range(20)]))
        answer = await office.ask(office.bob, "remind me of everything")
    assert office.codes.count("TOO_MANY_REMINDERS") == 10 and "already have 50" in answer.text
    assert office.sql("SELECT count(*) FROM reminders") == [(50,)]


async def test_a_dm_lists_and_cancels_all_of_theirs(office):
    other = await office.create_channel("other")
    await remind(office, office.bob, text="one")
    await remind(office, office.bob, other, text="two", repeat="0 9 * * MON")
    await remind(office, office.ada, text="hers")
    office.will(call("list_reminders"), call("cancel_reminder", id=2))
    await office.reply_to(await office.dm(office.bob, "What reminders do I have?"))
    one, two = json.loads(office.prompt.results[0])["reminders"]
    assert (one["text"], two["text"], two["repeat"]) == ("one", "two", "0 9 * * MON")
    assert two["channel"] == f"<#{other.id}>"
    assert office.sql("SELECT text FROM reminders") == [("one",), ("hers",)]


async def test_after_three_weeks_down_it_runs_once_and_then_on_schedule_in_the_owners_zone(office):
    await office.command(office.bob, "me", timezone="Asia/Shanghai")
    question = await remind(office, office.bob, repeat="0 9 * * *")
    shown = re.findall(r"<t:(\d+):F>", (await office.reply_to(question)).text)
    await make_due(office, by_s=21 * DAY_S)
    ((due,),) = office.sql("SELECT due FROM reminders")
    assert len(pings(office)) == 1 and f"Next: <t:{due}:F>" in pings(office)[0].text
    assert len(shown) == 3 and 0 < due - time.time() <= DAY_S
    local = {f"{datetime.fromtimestamp(int(t), ZoneInfo('Asia/Shanghai')):%H:%M}" for t in [*shown[1:], due]}
    assert local == {"09:00"}


async def test_retention_and_clearing_the_history_end_no_reminder(office):
    await remind(office, office.bob)
    erase = office.app.core.store.erase
    await erase.older_than(int(office.server.id), 1 << 62)
    await erase.history_of(int(office.server.id), [int(office.general.id)])
    await make_due(office)
    assert "fern" in pings(office)[0].text


@pytest.mark.parametrize("written", ["HR", "@hr", "<@&{id}>", "{id}"])
async def test_a_role_is_pinged_after_confirm(office, written):
    role = written.format(id=office.hr.id)
    await confirmed(office, office.bob, call("set_reminder", text="@everyone lunch", when="PT1H", role=role))
    await make_due(office)
    assert pings(office)[0].pinged == {office.bob, office.hr}


@pytest.mark.parametrize(
    ("role", "muted", "code"),
    [
        ("HR", "bob", "ROLE_NOT_PINGABLE"),
        ("HR", "bot", "ROLE_NOT_PINGABLE"),
        ("@everyone", "ada", "ROLE_NOT_PINGABLE"),
        ("Legal", "ada", "ROLE_NOT_FOUND"),
    ],
)
async def test_a_role_that_either_may_not_ping_is_refused_before_any_click(office, role, muted, code):
    office.general.deny(getattr(office, muted), MENTION_EVERYONE)
    await office.update_channel(office.general)
    await remind(office, office.bob, role=role)
    assert office.codes == [code] and not office.sql("SELECT * FROM reminders")


async def test_a_private_conversation_pings_no_role(office):
    office.will(call("set_reminder", text="lunch", when="PT1H", role="HR"))
    await office.command(office.bob, "ask", question="remind HR", private=True)
    assert office.codes == ["ROLE_NEEDS_CHANNEL"]


async def test_a_role_is_pinged_only_while_its_owner_may(office):
    await confirmed(office, office.bob, call("set_reminder", text="lunch", when="PT1H", role="HR"))
    office.general.deny(office.bob, MENTION_EVERYONE)
    await make_due(office)
    (ping,) = pings(office)
    assert ping.pinged == {office.bob} and "lunch" in ping.text and "not pinged" in ping.text


async def test_the_terminal_sets_reminders_but_schedules_no_question(empty_office):
    async def called(tool, **arguments):
        return json.loads((await empty_office.run("call", tool, json.dumps(arguments)))[1])

    assert len((await called("set_reminder", text="x", when="PT1H", repeat="0 9 * * *"))["then"]) == 2
    assert "only in Discord" in (await called("schedule_question", question="x", when="PT1H"))["message"]


async def test_retry_does_not_set_it_twice(office):
    twice_a_day = Reply(calls=[("set_reminder", {"text": "pill", "when": when}) for when in ("PT1H", "PT9H")])
    office.will(twice_a_day, Reply(error=(401, {"message": "no"})))
    failed = await office.ask(office.bob, "remind me")
    office.will(twice_a_day)
    await office.push(office.bob, failed, "Retry")
    assert office.sql("SELECT id FROM reminders") == [(3,), (4,)]


async def test_a_run_with_the_clock_a_year_ahead_does_not_stall_it(office):
    await remind(office, office.bob, repeat="0 9 * * *")
    await make_due(office)
    office.sql("UPDATE reminders SET due = due + ?, last_run = last_run + ?", 365 * DAY_S, 365 * DAY_S)
    await office.open()
    soon = "SELECT 1 FROM reminders WHERE last_run AND due <= ?"
    await office.until(lambda: office.sql(soon, time.time() + DAY_S), "its schedule")
