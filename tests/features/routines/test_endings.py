"""A routine whose owner, channel or question is no longer there."""

import pytest

from tests.features.routines.helpers import dms_to, make_due, pings, remind
from tests.office import call
from tests.rig.limits import Refused
from tests.rig.world import READ_HISTORY, SEND_MESSAGES, VIEW_CHANNEL

DAILY = "0 9 * * *"


def assert_ended_in_silence(office):
    assert not pings(office) and not dms_to(office, office.bob) and not office.sql("SELECT * FROM reminders")


async def assert_ended_with_one_dm(office, cause):
    await office.until(lambda: not office.sql("SELECT * FROM reminders"), "the end")
    (dm,) = dms_to(office, office.bob)
    assert f"{cause} was deleted" in dm.text and "fern" not in dm.text and not pings(office)


async def test_it_ends_when_its_owner_has_left(office):
    await remind(office, office.bob, repeat=DAILY)
    await office.remove_member(office.bob)
    await make_due(office)
    assert_ended_in_silence(office)


@pytest.mark.parametrize("lost", [VIEW_CHANNEL, READ_HISTORY])
async def test_it_ends_when_its_owner_cannot_read_the_channel(office, lost):
    await remind(office, office.bob, repeat=DAILY)
    office.general.deny(office.bob, lost)
    await make_due(office)
    assert_ended_in_silence(office)


async def test_it_ends_for_whoever_was_removed_from_its_private_thread(office):
    thread = await office.create_thread("pay", office.general, private=True, members=[office.ada, office.bob])
    await remind(office, office.bob, thread, repeat=DAILY)
    await remind(office, office.ada, thread)
    await office.leave_thread(office.bob, thread)
    await office.archive_thread(thread)
    await make_due(office)
    assert [post.pinged for post in pings(office)] == [{office.ada}] and office.bob not in thread.members
    assert not office.sql("SELECT * FROM reminders") and not dms_to(office, office.bob)


async def test_it_ends_when_its_server_is_no_longer_listed(office):
    await remind(office, office.bob, repeat=DAILY)
    await make_due(office, SERVER_IDS="123456789012345678")
    assert_ended_in_silence(office)


async def test_a_deleted_question_takes_the_text_along_at_once(office):
    await office.delete(await remind(office, office.bob, repeat=DAILY))
    await assert_ended_with_one_dm(office, "the message that set it up")


async def test_the_reply_to_an_ask_is_its_question(office):
    office.will(call("set_reminder", text="water the fern", when="P1D"))
    await office.delete(await office.command(office.bob, "ask", question="remind me"))
    await assert_ended_with_one_dm(office, "the message that set it up")


async def test_deleting_only_the_answer_to_a_mention_ends_nothing(office):
    await office.delete(await office.reply_to(await remind(office, office.bob)))
    await office.settle()
    await make_due(office)
    assert "fern" in pings(office)[0].text


async def test_a_question_that_was_deleted_during_downtime_is_noticed_at_the_run(office):
    (await remind(office, office.bob, repeat=DAILY)).deleted = True
    await make_due(office)
    await assert_ended_with_one_dm(office, "the message that set it up")


@pytest.mark.parametrize("during_downtime", [False, True])
@pytest.mark.parametrize("kind", ["channel", "thread"])
async def test_a_deleted_channel_ends_it_with_one_dm(office, kind, during_downtime):
    doomed = await office.create_channel("doomed", under=office.general if kind == "thread" else None)
    await remind(office, office.bob, doomed, repeat=DAILY)
    if during_downtime:
        await office.close()
    await office.delete_channel(doomed)
    if during_downtime:
        await make_due(office)
    await assert_ended_with_one_dm(office, "its channel")


@pytest.mark.parametrize("private", [False, True])
@pytest.mark.parametrize("lacks", [SEND_MESSAGES, VIEW_CHANNEL])
async def test_one_that_was_set_where_the_bot_cannot_write_comes_by_dm(office, lacks, private):
    office.general.deny(office.bot, lacks)
    await office.update_channel(office.general)
    office.will(call("set_reminder", text="water the fern", when="PT1H"))
    await office.command(office.bob, "ask", question="remind me", private=private)
    await make_due(office)
    (dm,) = dms_to(office, office.bob)
    assert "water the fern" in dm.text and f"<#{office.general.id}>" in dm.text
    assert not [refusal for refusal in office.rest.refusals if " POST " in refusal]


async def test_what_automod_refuses_comes_by_dm(office):
    await remind(office, office.bob)
    blocks = [Refused(400, 200000, "blocked")]
    office.rest.fail = lambda route: blocks.pop() if blocks and route.startswith("POST /channels") else None
    await make_due(office)
    assert pings(office) == dms_to(office, office.bob) and "fern" in pings(office)[0].text


async def test_forget_and_the_bots_removal_take_routines_along(office):
    await remind(office, office.bob, repeat=DAILY)
    await remind(office, office.ada, repeat=DAILY)
    await office.push(office.bob, await office.command(office.bob, "forget"), "Confirm")
    assert office.sql("SELECT author_id FROM reminders") == [(int(office.ada.id),)]
    await office.remove_bot(office.server)
    await office.settle()
    assert_ended_in_silence(office)
