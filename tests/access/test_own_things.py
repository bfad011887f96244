"""What a person keeps for themselves outlasts its sources, and what they erase does not stay."""

import json

import pytest

from tests.features.approvals.helpers import TOOLS, approve, concluded, order
from tests.features.documents.helpers import HANDBOOK, add
from tests.features.routines.helpers import make_due, pings, remind
from tests.office import call, find_bo
from tests.rig.model import Reply


async def by_dm(office, person, *replies, confirms=False):
    office.will(*replies, Reply("ok"))
    question = await office.dm(person, "please")
    if confirms:
        await office.click(person, await office.button("Confirm"), "Confirm")
    return await office.reply_to(question)


@pytest.mark.parametrize("readers", ["everyone", "HR"])
async def test_a_removed_collection_takes_no_reminder_fact_or_request_along(empty_office, readers):
    office, ada = empty_office, empty_office.ada
    office.plugin(TOOLS)
    await office.open()
    await office.admin(
        "permissions approval", tool="order", role=office.server.everyone, channel=office.general
    )
    role = office.hr if readers == "HR" else office.server.everyone
    await add(office, "handbook.md", HANDBOOK, "handbook", readers=role)
    await by_dm(office, ada, call("search_documents", query="leave"))
    await by_dm(office, ada, call("set_reminder", text="water the fern", when="PT1H"))
    await by_dm(office, ada, call("remember", text="I sit in Porto"))
    await by_dm(office, ada, order(), confirms=True)
    await office.admin_confirms("docs remove", name="*", collection="handbook")
    await by_dm(office, ada)
    assert "I sit in Porto" in office.prompt.question
    await approve(office, office.bob)
    assert "stapler" in (await concluded(office)).text and office.ledger == ["stapler for ada"]
    await make_due(office)
    assert "water the fern" in pings(office)[-1].text


async def test_an_mcp_server_that_is_away_costs_no_reminder_and_no_request(empty_office):
    office, bob = empty_office, empty_office.bob
    office.mcp("wiki")
    await office.open()
    await office.admin("permissions allow", tool="wiki__*", target=bob)
    await office.admin("permissions approval", tool="wiki__write", role=office.hr, channel=office.general)
    await by_dm(office, bob, call("wiki__lookup", key="please"))
    await by_dm(office, bob, call("set_reminder", text="water the fern", when="PT1H"))
    await by_dm(office, bob, call("wiki__write", key="plan"), confirms=True)
    (office.home / "mcp.json").write_text(json.dumps({"mcpServers": {"wiki": {"command": "false"}}}))
    await make_due(office)
    assert "water the fern" in pings(office)[-1].text
    await approve(office, office.ada)
    assert office.sql("SELECT state FROM approvals") == [("waiting",)]
    office.mcp("wiki")
    await office.open()
    await approve(office, office.ada)
    await concluded(office)
    assert office.ledger == ["plan"]


async def test_the_audit_never_holds_the_values_of_a_request(empty_office):
    office = empty_office
    office.plugin(TOOLS)
    await office.open()
    await office.admin("permissions allow", tool="raise_pay", target=office.bob)
    await office.admin("permissions approval", tool="raise_pay", role=office.hr, channel=office.general)
    await by_dm(office, office.bob, call("raise_pay", amount="x4711"))
    await by_dm(office, office.bob, call("raise_pay", amount=4711), confirms=True)
    await office.admin("permissions approval", tool="raise_pay", off=True)
    await approve(office, office.ada)
    await concluded(office)
    rows = office.sql("SELECT outcome, detail FROM audit WHERE outcome NOT IN ('CHANGE', 'APPROVED')")
    assert rows == [("INVALID_ARGUMENTS", ""), ("PENDING", ""), ("OK", "")]


@pytest.mark.parametrize("how", ["deleted", "forgotten", "cleared", "expired"])
async def test_a_calls_arguments_go_with_its_question_but_not_with_retention(hr_office, how):
    office = hr_office
    office.will(find_bo())
    stub = await office.ask(office.ada, "who?")
    if how == "deleted":
        await office.delete(stub.reply_to)
    elif how == "forgotten":
        await office.push(office.ada, await office.command(office.ada, "forget"), "Confirm")
    elif how == "cleared":
        await office.admin_confirms("history clear")
    else:
        await office.app.core.store.erase.older_than(int(office.server.id), 2**62)
    await office.settle()
    ((detail, subjects),) = office.sql(
        "SELECT detail, subjects FROM audit WHERE tool = 'search_employee' AND outcome = 'OK'"
    )
    assert "Bo Lindgren" in subjects and bool(detail) is (how == "expired")


async def test_a_turn_that_runs_while_the_terminal_erases_its_asker_stores_nothing(office):
    office.will(call("book", room="zebrasecret"), call("remember", text="zebrasecret"), Reply("zebrasecret"))
    await office.dm(office.ada, "zebrasecret")
    form = await office.button("Confirm")
    assert (await office.run("forget", office.ada.id, "--yes"))[0] == 0
    await office.push(office.ada, form, "Confirm")
    assert office.codes == ["PERMISSION_DENIED"] * 2 and not office.ledger
    assert b"zebrasecret" not in office.database_bytes


@pytest.mark.parametrize("asked", ["with history off", "before a clear"])
async def test_a_fact_goes_with_a_question_that_was_deleted_during_downtime_and_is_not_stored(office, asked):
    if asked == "with history off":
        await office.admin_confirms("history off")
    office.will(call("remember", text="zebrasecret"), Reply("ok"))
    question = (await office.ask(office.ada, "keep it")).reply_to
    if asked == "before a clear":
        await office.admin_confirms("history clear")
    await office.close()
    await office.delete(question)
    await office.open()
    assert not office.sql("SELECT 1 FROM personal_facts")


async def test_a_timeout_does_not_end_a_reminder_in_a_voice_channel(empty_office):
    office, room = empty_office, empty_office.add_voice_channel("huddle")
    await office.open()
    await remind(office, office.bob, room)
    await office.time_out(office.bob)
    await make_due(office)
    assert "water the fern" in pings(office)[-1].text
