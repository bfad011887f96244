"""Guards in the features whose loss no other test would notice, each tried as a member meets it."""

import pytest

from tests.features.approvals.helpers import TOOLS, approve, concluded, order, request
from tests.features.documents.helpers import add
from tests.features.routines.helpers import confirm_in_private, make_due, pings
from tests.office import PHONE, call, find_bo
from tests.rig.limits import Refused
from tests.rig.model import Reply
from tests.rig.world import VIEW_CHANNEL


@pytest.fixture
async def approval_office(empty_office):
    """Anyone may `order`, once someone in HR has approved it."""
    office = empty_office
    office.plugin(TOOLS)
    await office.open()
    await office.admin("permissions approval", tool="order", role=office.hr, channel=office.general)
    return office


@pytest.fixture
async def hr_channel(empty_office):
    """An empty channel that only HR, and the bot, can read."""
    office, channel = empty_office, empty_office.add_channel("zebraroom")
    channel.deny(office.server.everyone, VIEW_CHANNEL)
    for reader in (office.hr, office.bot):
        channel.allow(reader, VIEW_CHANNEL)
    await office.open()
    return channel


async def run_a_question_scheduled_in_private(office):
    office.will(call("schedule_question", question="zebrasecret?", when="PT1H"), Reply("ok"))
    await office.slash(office.bob, "ask", question="set it up", private=True)
    await office.push(office.bob, await office.button("Confirm"), "Confirm")
    await make_due(office)
    assert "zebrasecret" in office.prompt.question


async def test_an_asker_hears_in_private_that_they_lost_the_tool(approval_office):
    office = approval_office
    await request(office, office.bob)
    await office.admin("permissions deny", tool="order", target=office.bob)
    await approve(office, office.ada)
    news = await concluded(office)
    assert "may no longer use" in news.text and news.only_for is office.bob


async def test_an_approved_result_follows_a_rule_made_while_it_waited(approval_office):
    office = approval_office
    await request(office, office.bob)
    await office.admin("permissions results", tool="order", visibility="private")
    await approve(office, office.ada)
    assert "R-77" in (await concluded(office)).text
    assert "R-77" not in office.ever_shown_to(office.alice)


async def test_a_listed_request_stays_its_askers_own_once_the_role_is_lost(approval_office):
    office = approval_office
    await office.staff_for_hr()
    office.will(find_bo(), order(PHONE))
    await office.mention(office.ada, "order Bo's number")
    await confirm_in_private(office, office.ada)
    assert PHONE in (await office.command(office.ada, "approvals")).text
    await office.set_roles(office.ada)
    listed = (await office.command(office.ada, "approvals")).text
    assert "Order" in listed and PHONE in listed


async def test_a_private_scheduled_question_is_not_quoted_in_the_channel(office):
    await run_a_question_scheduled_in_private(office)
    assert pings(office)[0].channel is office.general
    assert "zebrasecret" not in office.ever_shown_to(office.ada)


async def test_a_private_scheduled_question_stays_out_of_the_history(office):
    await run_a_question_scheduled_in_private(office)
    await office.ask(office.ada, "hello")
    assert "hello" in office.prompt.question and "zebrasecret" not in office.prompt.text


async def test_finding_nothing_in_a_closed_collection_is_private(office):
    await add(office, "a.md", b"layoffs", "zebraroom", readers=office.hr)
    office.will(call("search_documents", query="picnic", collection="zebraroom"), Reply("Not in zebraroom"))
    stub = await office.ask(office.ada, "look it up")
    assert "zebraroom" not in office.ever_shown_to(office.bob)
    assert "Not in zebraroom" in (await office.push(office.ada, stub, "Show answer")).text


async def test_a_choice_between_closed_documents_is_private(office):
    for collection in ("zebraroom", "zebrahall"):
        await add(office, "plan.md", b"layoffs", collection, readers=office.hr)
    office.will(call("read_document", document="plan.md"))
    stub = await office.ask(office.ada, "read the plan")
    assert "zebra" not in office.ever_shown_to(office.bob)
    assert "zebraroom/plan.md" in (await office.push(office.ada, stub, "Show answer")).text


async def test_a_bare_mention_names_a_closed_collection_only_in_a_dm(office):
    await add(office, "a.md", b"layoffs", "zebraroom", readers=office.hr)
    assert "zebraroom" not in (await office.ask(office.ada, "")).text
    assert "zebraroom" in (await office.reply_to(await office.dm(office.ada, f"<@{office.bot.id}>"))).text


async def test_a_recap_of_an_empty_closed_channel_is_private(empty_office, hr_channel):
    office = empty_office
    office.will(call("read_channel", channel=hr_channel.id))
    stub = await office.ask(office.ada, "what is new there?")
    assert "zebraroom" not in office.ever_shown_to(office.bob)
    assert "zebraroom" in (await office.push(office.ada, stub, "Show answer")).text


async def test_a_recap_names_no_private_thread(office):
    public = await office.create_thread("picnic", office.general)
    private = await office.create_thread(
        "zebra", office.general, private=True, members=[office.ada, office.bot]
    )
    for thread in (public, private):
        await office.say(office.ada, "news", thread)
    office.will(call("read_channel"))
    await office.ask(office.bob, "what is new here?")
    assert "picnic" in office.prompt.results[0] and "zebra" not in office.prompt.text


async def test_old_roles_that_cannot_be_checked_open_no_channel(empty_office, hr_channel, monkeypatch):
    office = empty_office
    monkeypatch.setattr("bot.agent.caller.ROLES_TRUSTED_S", -1)
    office.will(call("read_channel", channel=hr_channel.id))
    await office.ask(office.ada, "what is new there?")
    assert office.codes == [None]
    office.rest.fail = lambda route: Refused(503, 0, "down") if "/members/" in route else None
    office.will(call("read_channel", channel=hr_channel.id))
    await office.ask(office.ada, "and now?")
    assert office.codes == ["CHANNEL_NOT_FOUND"]


async def test_a_question_from_before_forget_keeps_no_fact(office):
    question = await office.say(office.bob, "remember zebrasecret")
    await office.push(office.bob, await office.command(office.bob, "forget"), "Confirm")
    office.will(call("remember", text="zebrasecret"), Reply("ok"))
    await office.edit(question, f"<@{office.bot.id}> remember zebrasecret")
    await office.settle()
    assert "erased meanwhile" in office.prompt.results[0]
    assert not office.sql("SELECT 1 FROM personal_facts")


async def test_a_private_turn_that_outlasts_a_cleared_history_is_not_kept(office):
    office.will(call("book", room="attic"))
    await office.slash(office.bob, "ask", question="book it for zebrasecret", private=True)
    form = await office.button("Confirm")
    clearing = (await office.slash(office.owner, "history clear")).original
    await office.until(lambda: clearing.buttons, "the question")
    cleared = (await office.click(office.owner, clearing, "Confirm")).original
    await office.until(lambda: cleared.text and not cleared.buttons, "the erasure")
    await office.push(office.bob, form, "Confirm")
    assert office.ledger == ["attic"] and b"zebrasecret" not in office.database_bytes
