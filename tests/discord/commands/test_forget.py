"""Erasing and exporting a person, in Discord and in the terminal, and saying how much first."""

import json
import time

from bot.clock import DAY_S
from tests.office import call


async def leave_traces(office, person):
    await office.say(person, "TRACE said")
    office.will(call("set_reminder", text="TRACE reminder", when="P2D"))
    await office.reply_to(await office.dm(person, "TRACE asked"))
    assert b"TRACE" in office.database_bytes


async def test_an_admin_erases_a_former_member_after_hearing_how_much(office):
    await leave_traces(office, office.bob)
    await office.say(office.ada, "STAYS")
    await office.remove_member(office.bob)
    assert "Only admins" in (await office.command(office.ada, "forget", member=office.bob)).text
    question = await office.command(office.alice, "forget", member=office.bob)
    assert question.text.count(": 1\n") == 3 and b"TRACE" in office.database_bytes
    await office.push(office.alice, question, "Confirm")
    assert b"TRACE" not in office.database_bytes and b"STAYS" in office.database_bytes
    assert f"/forget <@{office.bob.id}>" in (await office.admin("audit")).text


async def test_an_admin_who_lost_the_right_meanwhile_erases_nobody(office):
    await leave_traces(office, office.bob)
    question = await office.command(office.alice, "forget", member=office.bob)
    await office.set_roles(office.alice)
    assert "Only admins" in (await office.push(office.alice, question, "Confirm")).text
    assert b"TRACE" in office.database_bytes


async def test_a_dm_names_its_server_and_forget_in_the_other_says_what_it_left(empty_office):
    office, bob = empty_office, empty_office.bob
    second = office.add_server("Second", office.owner)
    lobby, second.members[bob] = office.add_channel("lobby", second), []
    await office.open()
    await office.ask(bob, "hi")
    assert "Acme" in (await office.reply_to(await office.dm(bob, "TRACE"))).text
    done = await office.push(bob, await office.command(bob, "forget", lobby), "Confirm")
    assert "still have data of yours" in done.text and "Acme" in done.text
    done = await office.push(bob, await office.command(bob, "forget"), "Confirm")
    assert "still have" not in done.text and b"TRACE" not in office.database_bytes


async def test_the_operator_exports_and_erases_a_person_beside_the_running_bot(office):
    await leave_traces(office, office.bob)
    await office.say(office.ada, "NOT HIS")
    await office.settle()
    _, out, _ = await office.run("export", "person", office.bob.id)
    data = json.loads(out)
    assert {
        "messages",
        "private_turns",
        "reminders",
        "audit",
        "usage",
    } <= data.keys() and "NOT HIS" not in out
    assert (data["messages"][0]["text"], data["messages"][0]["author_id"]) == ("TRACE said", office.bob.id)
    status, out, _ = await office.run("forget", office.bob.id)
    assert status == 1 and "messages: 1" in out and b"TRACE" in office.database_bytes
    assert (await office.run("forget", f"<@{office.bob.id}>", "--yes"))[0] == 0
    await office.drop_socket(resumable=False)
    await office.ask(office.ada, "anything?")
    assert "NOT HIS" in office.prompt.text and b"TRACE" not in office.database_bytes


async def test_the_operator_erases_a_server_that_is_no_longer_served(office):
    await leave_traces(office, office.bob)
    await office.open(SERVER_IDS="12345")
    assert (await office.run("forget", office.server.id, "--yes", SERVER_IDS="12345"))[0] == 0
    assert b"TRACE" not in office.database_bytes


async def test_a_shorter_retention_says_how_much_and_waits_for_confirm(empty_office):
    office = empty_office
    await office.say(office.bob, "OLDER", at=time.time() - 5 * DAY_S)
    await (await office.open()).ask(office.bob, "NEWER")
    assert "Saved" in (await office.admin("settings", retention_days=20)).text
    for label, days in (("Cancel", 20), ("Confirm", 3)):
        question = await office.admin("settings", retention_days=3)
        assert "3 days instead of 20" in question.text and "**1**" in question.text
        assert b"OLDER" in office.database_bytes
        await office.push(office.owner, question, label)
        assert f"kept: {days}\n" in (await office.admin("settings")).text
    assert b"OLDER" not in office.database_bytes and b"NEWER" in office.database_bytes
