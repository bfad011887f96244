"""What happens while a request waits, and what later prompts are told of it."""

import time

from bot import clock
from bot.discord import serving
from tests.features.approvals.helpers import (
    approve,
    concluded,
    import_staff,
    order,
    posts,
    request,
    review,
)
from tests.rig.world import MENTION_EVERYONE


async def replayed(office, person, private=False):
    """What a new prompt says of each earlier call."""
    await office.command(person, "ask", question="is it ordered?", private=private)
    return [one["content"] for one in office.prompt.body["messages"] if one["role"] == "tool"]


async def test_only_its_askers_prompts_tell_a_requests_state_as_it_is_now(office):
    bob = office.bob
    await request(office, bob, order("pen"))
    assert "still waits" in (await replayed(office, bob))[0]
    await approve(office, office.ada)
    await concluded(office)
    await request(office, bob, order("ink"))
    form = await office.click(office.ada, await review(office, office.ada), "Reject")
    await office.until(lambda: form.answer, "the form")
    await office.submit(office.ada, form, "REASON")
    await concluded(office)
    await request(office, bob, order("cup"))
    await office.push(bob, await office.command(bob, "approvals"), "Withdraw 1")
    await request(office, bob, order("mug"))
    office.sql("UPDATE approvals SET expires = 1")
    await office.open()
    await concluded(office)
    for private in (False, True):
        states = await replayed(office, bob, private)
        for state, word in zip(
            states, ["approved, and done", "rejected", "withdrawn", "expired"], strict=True
        ):
            assert word in state and "REASON" not in state and "R-77" not in state
        for_another = await replayed(office, office.alice, private)
        assert len(for_another) == 4 and all("not known here" in state for state in for_another)


async def test_a_request_follows_the_manager_and_falls_back_to_the_role(office):
    ada, bob, hana, alice = office.ada, office.bob, office.hana, office.alice

    async def manager_is(member):
        await import_staff(office, ("Bob", "Boss", bob), ("Boss", "", member))

    async def check_managers():
        await next(one.work for one in office.client.chores if "manager" in one.work.__name__)()

    rule = await office.admin(
        "permissions approval", tool="order", manager=True, role=office.hr, channel=office.desk
    )
    assert "If no manager can be asked" in rule.text and "can't ping" not in rule.text
    await manager_is(ada)
    await request(office, bob)
    await manager_is(alice)
    await request(office, bob)
    old, new = posts(office)
    await office.until(lambda: "Replaced" in old.text, "the end of the first")
    assert (old.channel.recipient, new.channel.recipient) == (ada, alice)

    await check_managers()
    assert office.sql("SELECT state FROM approvals WHERE manager_id = ?", alice.id) == [("waiting",)]
    await manager_is(hana)
    await check_managers()
    assert "same manager" in (await concluded(office)).text
    await request(office, bob)
    await office.remove_member(hana)
    await check_managers()
    assert "has left the server" in (await concluded(office)).text

    for person in (bob, bob, alice):  # his manager has left, and she has none
        await request(office, person)
    assert [post.channel for post in posts(office)[3:]] == [office.desk] * 2
    await approve(office, ada)
    assert office.ledger == ["stapler for alice"]


async def test_a_clock_that_is_far_ahead_ends_no_request_and_no_reminder(office, monkeypatch):
    await request(office, office.bob)
    await office.ask(office.bob, "hi")
    due = int(time.time()) + 3600
    office.sql(
        """INSERT INTO reminders (server_id, conversation_id, channel_id, author_id, due, text, language,
               private, label) VALUES (?, ?, ?, ?, ?, 'task', 'en', 0, '')""",
        *(office.server.id, office.general.id, office.general.id, office.bob.id, due),
    )
    timer, looks = office.app.core.timer, []

    async def source(unix_time):
        looks.append(unix_time)
        return []

    timer.watch(source)
    with monkeypatch.context() as wrong:
        wrong.setattr(clock, "_discord_offset", time.time() - time.monotonic())
        wrong.setattr(serving, "note_discord_time", lambda _: None)  # the rig shares this clock
        wrong.setattr(time, "time", lambda real=time.time: real() + 8 * clock.DAY_S)
        timer.look_by(0)
        await office.until(lambda: looks, "the timer's look")
        assert max(looks) < due
        assert "stapler" in (await office.command(office.bob, "approvals")).text
    assert office.sql("SELECT state FROM approvals") == [("waiting",)]
    assert office.sql("SELECT due FROM reminders") == [(due,)]


async def test_an_admin_hears_of_a_role_that_cannot_be_pinged_and_sees_what_waits(office):
    office.desk.deny(office.bot, MENTION_EVERYONE)
    await office.update_channel(office.desk)
    rule = await office.admin("permissions approval", tool="order", role=office.hr, channel=office.desk)
    assert "can't ping that role" in rule.text
    assert "No request" in (await office.command(office.alice, "approvals", all=True)).text
    await request(office, office.bob)
    listed = await office.command(office.alice, "approvals", all=True)
    assert f"Order · <@{office.bob.id}> · waiting for" in listed.text and "stapler" not in listed.text
    assert "Only admins" in (await office.command(office.ada, "approvals", all=True)).text
