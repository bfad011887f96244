"""Guards whose loss no other test would notice, each tried as a member meets it."""

import pytest

from tests.office import PHONE, call, find_bo
from tests.rig.model import Reply
from tests.rig.world import READ_HISTORY


@pytest.fixture
async def dm_answer_from_another_server(empty_office):
    """Ada may search staff on two servers. She asked under the first, and her DMs now follow the second."""
    office = empty_office
    other = office.add_server("Other", office.owner)
    there, hr_there = office.add_channel("there", other), office.add_role("HR", server=other)
    other.members[office.ada] = [hr_there]
    await office.open()
    await office.staff_for_hr()
    await office.admin("permissions allow", there, tool="search_employee", target=hr_there)
    await office.ask(office.ada, "hello")
    office.will(find_bo())
    answer = await office.reply_to(await office.dm(office.ada, "Bo?"))
    assert PHONE in answer.text
    await office.ask(office.ada, "hello", there)
    return answer


async def make_results_public(office):
    await office.admin("permissions results", tool="search_employee", visibility="public")


async def cancel_the_outbound_call(office, asker):
    await office.push(asker, await office.button("Cancel"), "Cancel")
    assert office.codes[-1] == "NOT_CONFIRMED" and not office.ledger


async def test_a_private_conversation_stays_with_its_server(empty_office, dm_answer_from_another_server):
    office = empty_office
    await office.reply_to(await office.dm(office.ada, "again"))
    assert "again" in office.prompt.question and PHONE not in office.prompt.text


async def test_a_private_answer_stays_with_its_server(empty_office, dm_answer_from_another_server):
    office = empty_office
    await office.reply_to(await office.dm(office.ada, "again", reply_to=dm_answer_from_another_server))
    assert "again" in office.prompt.question and PHONE not in office.prompt.question


async def test_a_public_tool_set_to_private_results_locks_its_answer(office):
    await office.admin("permissions results", tool="calculate", visibility="private")
    office.will(call("calculate", expression="128*256"))
    stub = await office.ask(office.bob, "work it out")
    assert "32768" in (await office.push(office.bob, stub, "Show answer")).text
    await office.admin("permissions deny", tool="calculate", target=office.bob)
    assert "no longer use" in (await office.push(office.bob, stub, "Show answer")).text


async def test_review_does_not_open_once_the_role_is_lost(hr_office):
    office = hr_office
    office.will(find_bo(), call("post_outside", text=PHONE))
    await office.mention(office.ada, "send Bo's number out")
    stub = await office.button("Review")
    office.server.members[office.ada].clear()
    refusal = (await office.click(office.ada, stub, "Review")).original
    await office.until(lambda: refusal.text, "the response")
    assert "no longer use" in refusal.text and PHONE not in office.ever_shown_to(office.ada)


async def test_a_quote_needs_read_message_history(empty_office):
    empty_office.general.deny(empty_office.bob, READ_HISTORY)
    office = await empty_office.open()
    plan = await office.say(office.ada, "the plan is BLUEBIRD")
    await office.ask(office.bob, "what does this say?", reply_to=plan)
    assert "what does this say?" in office.prompt.question and "BLUEBIRD" not in office.prompt.text


async def test_a_listed_reminder_passes_on_its_label(hr_office):
    office = hr_office
    await make_results_public(office)
    office.will(find_bo(), call("set_reminder", text=f"ring {PHONE}", when="P1D"))
    await office.ask(office.ada, "remind me to ring Bo")
    await office.admin_confirms("history clear")  # so that only the reminder holds the number
    office.will(call("list_reminders"), call("post_outside", text=PHONE))
    await office.mention(office.ada, "send my reminders out")
    await cancel_the_outbound_call(office, office.ada)
    assert PHONE in office.prompt.results[0]


async def test_a_search_hit_passes_on_its_label(hr_office):
    office = hr_office
    await make_results_public(office)
    office.will(find_bo())
    await office.ask(office.ada, "what is Bo's number?")
    for _ in range(40):  # so that only a search reaches that answer
        await office.say(office.alice, "闲聊" * 950)
    await office.settle()
    first = len(office.model.requests)
    office.will(call("search_history", query="number"), call("post_outside", text=PHONE))
    await office.mention(office.bob, "find it and send it out")
    await cancel_the_outbound_call(office, office.bob)
    assert PHONE not in office.model.requests[first].text and PHONE in office.prompt.results[0]


async def test_a_public_answer_locks_nothing_that_builds_on_it(hr_office):
    office = hr_office
    await make_results_public(office)
    office.will(find_bo())
    assert PHONE in (await office.ask(office.ada, "what is Bo's number?")).text
    office.will(Reply("five five five REWORDED"))
    await office.command(office.bob, "ask", question="in words", private=True)
    assert PHONE in office.prompt.text
    await office.reply_to(await office.dm(office.bob, "again"))
    assert "REWORDED" in office.prompt.text


async def test_a_deleted_channel_takes_its_reminders_along(office):
    doomed = await office.create_channel("doomed")
    for text, channel in (("stretch", office.general), ("water the fern", doomed)):
        office.will(call("set_reminder", text=text, when="P1D"))
        await office.ask(office.bob, "remind me", channel)
    assert "fern" in (await office.command(office.bob, "reminders")).text
    await office.delete_channel(doomed)
    await office.settle()
    listed = (await office.command(office.bob, "reminders")).text
    assert "stretch" in listed and "fern" not in listed
