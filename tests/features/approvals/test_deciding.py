import asyncio
import json

import pytest

from tests.features.approvals.helpers import TOOLS, approve, concluded, news, order, posts, request, review
from tests.features.routines.helpers import confirm_in_private
from tests.office import PHONE, call, find_bo
from tests.rig.limits import Refused
from tests.rig.model import Reply
from tests.rig.world import VIEW_CHANNEL


def audited(office):
    rows = office.sql("SELECT outcome, user_id FROM audit WHERE outcome != 'CHANGE' ORDER BY id")
    return [(outcome, office.rest.people[str(user_id)].name) for outcome, user_id in rows]


async def test_a_call_waits_for_its_approval_and_then_runs_as_the_asker(office):
    answer = await request(office, office.bob, order(), Reply("Approved!"))
    assert f"will be shown to anyone in <@&{office.hr.id}>" in office.ever_shown_to(office.bob)
    assert json.loads(office.prompt.results[0])["pending"] and office.prompt.body["tool_choice"] == "none"
    assert "Not done yet" in answer.text and f"<@&{office.hr.id}>" in answer.text and not office.ledger
    (post,) = posts(office)
    assert post.channel is office.desk and post.pinged == {office.hr}

    form = await review(office, office.ada)
    assert form.only_for is office.ada and "**Order**\nItem: `stapler`" in form.text
    await approve(office, office.ada, form)
    outcome = await concluded(office)
    assert office.ledger == ["stapler for bob"]
    assert outcome.channel is office.general and outcome.pinged == {office.bob}
    assert "> receipt: R-77" in outcome.text and outcome.files == {"receipt.txt": b"paid"}
    assert all(f"Approved by <@{office.ada.id}>" in one.text for one in (form, post, outcome))
    assert not post.buttons and not any("stapler" in text or "R-77" in text for _, text in post.versions)
    assert audited(office) == [("PENDING", "bob"), ("APPROVED", "ada"), ("OK", "bob")]


async def test_of_two_approvers_at_once_one_wins(office):
    await request(office, office.bob)
    forms = {person: await review(office, person) for person in (office.ada, office.hana)}
    await asyncio.gather(*(office.click(person, form, "Approve") for person, form in forms.items()))
    await concluded(office)
    await office.shown("no longer waiting")
    assert len(office.ledger) == len(news(office)) == 1


async def test_its_buttons_work_after_a_restart_and_after_the_rule_is_removed(office):
    await request(office, office.bob)
    form = await review(office, office.ada)
    await office.admin("permissions approval", tool="order", off=True)
    await office.open()
    assert not office.ledger and "stapler" in (await review(office, office.hana)).text
    await approve(office, office.ada, form)
    assert "carried out" in (await concluded(office)).text and len(office.ledger) == 1


async def test_only_another_holder_of_the_role_may_review(office):
    await request(office, office.ada)
    for person in (office.bob, office.alice, office.owner, office.ada):
        refusal = await review(office, person)
        assert refusal.only_for is person and "stapler" not in refusal.text and not refusal.buttons
    assert "your own request" in refusal.text
    await approve(office, office.hana)
    assert office.ledger == ["stapler for ada"]


async def test_a_rejections_reason_is_for_the_asker_alone(office):
    await request(office, office.bob)
    form = await review(office, office.ada)
    await office.submit(office.ada, await office.click(office.ada, form, "Reject"), "You have **nine**")
    outcome = await concluded(office)
    assert outcome.only_for is office.bob and r"> You have \*\*nine\*\*" in outcome.text
    assert "Rejected by" in posts(office)[0].text and "nine" not in office.ever_shown_to(office.hana)
    assert not office.ledger and audited(office)[-1] == ("REJECTED", "ada")


async def lose_the_tool(office):
    await office.admin("permissions deny", tool="order", target=office.bob)


async def leave(office):
    await office.remove_member(office.bob)


async def lose_the_channel(office):
    office.general.deny(office.bob, VIEW_CHANNEL)
    await office.update_channel(office.general)


async def remove_the_tool(office):
    office.plugin()
    await office.open()


async def change_its_schema(office):
    office.plugin(
        TOOLS.replace("context: ToolContext) -> object", "context: ToolContext, n: int = 9) -> object")
    )
    await office.open()


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lose_the_tool, "may no longer use this tool"),
        (leave, "has left the server"),
        (lose_the_channel, "can no longer read the channel"),
        (remove_the_tool, "no longer available"),
        (change_its_schema, "tool has changed"),
    ],
)
async def test_after_a_change_it_does_not_run_and_both_are_told_why(office, change, why):
    await request(office, office.bob)
    await change(office)
    form = await approve(office, office.ada)
    outcome = await concluded(office)
    assert why in form.text and why in outcome.text and why in posts(office)[0].text
    assert not office.ledger and audited(office)[-1] == ("VOIDED", "bob")


async def test_an_approver_who_lost_the_role_decides_nothing_and_another_still_can(office):
    await request(office, office.bob)
    form = await review(office, office.ada)
    await office.set_roles(office.ada)
    await approve(office, office.ada, form)
    assert "no longer have the role" in form.text and "no longer has the right" in news(office)[0].text
    assert not office.ledger
    await approve(office, office.hana)
    assert len(office.ledger) == 1


async def test_while_rights_cannot_be_checked_it_waits_on(office):
    await request(office, office.bob)
    form = await review(office, office.ada)
    office.rest.fail = lambda route: Refused(503, 0, "down") if "/members/" in route else None
    await approve(office, office.ada, form)
    assert "try again" in office.bot_posts()[-1].text and not office.ledger
    office.rest.fail = lambda route: None
    await approve(office, office.ada, form)
    assert len(office.ledger) == 1


async def test_a_tools_own_failure_reaches_the_asker(office):
    await request(office, office.bob, order("unicorn"))
    form = await approve(office, office.ada)
    assert "Out of stock." in (await concluded(office)).text
    assert "did not go through" in form.text and "stock" not in form.text


@pytest.mark.parametrize("takes_dms", [True, False])
async def test_a_private_result_reaches_only_the_asker(office, takes_dms):
    office.bob.dms_open = takes_dms
    await office.admin("permissions allow", tool="raise_pay", target=office.bob)
    await office.admin("permissions approval", tool="raise_pay", role=office.hr, channel=office.desk)
    office.will(call("raise_pay", amount=4321))
    await office.mention(office.bob, "more, please")
    await confirm_in_private(office, office.bob)
    assert "4321" in (await review(office, office.ada)).text
    await approve(office, office.ada)
    outcome = await concluded(office)
    assert "98765" in (outcome if takes_dms else await office.push(office.bob, outcome, "Show answer")).text
    assert "98765" not in office.ever_shown_to(office.ada) and "4321" not in office.ever_shown_to(office.hana)
    await office.command(office.bob, "ask", question="what became of it?", private=True)
    assert "98765" in office.prompt.text
    if not takes_dms:  # the result goes with its `Show answer`, as any private answer does
        await office.delete(outcome)
        await office.settle()
        assert not office.sql("SELECT 1 FROM private_turns WHERE answer LIKE '%98765%'")


async def test_a_request_stays_its_askers_own_when_they_lose_the_source_of_its_values(office):
    await office.staff_for_hr()
    office.will(find_bo(), order(f"a phone for {PHONE}"))
    await office.mention(office.ada, "order one for Bo")
    await confirm_in_private(office, office.ada)
    await office.set_roles(office.ada)
    await approve(office, office.hana)
    outcome = await concluded(office)
    assert PHONE in outcome.text and outcome.only_for is office.ada and len(office.ledger) == 1


async def test_a_call_that_times_out_may_have_happened(office):
    office.plugin(TOOLS.replace("timeout=30", "timeout=0.05").replace("sleep(20", "sleep(0.3"))
    await office.open()
    await request(office, office.bob, order("glacier"))
    form = await approve(office, office.ada)
    assert "may have happened" in form.text and "may have happened" in (await concluded(office)).text


async def test_a_click_does_not_wait_for_room_as_routines_do(office, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("bot.discord.outgoing.pacing.Pacer.has_spare_room", lambda self, channel_id: False)
        await request(office, office.bob)
        await approve(office, office.ada)
        assert office.ledger and not news(office)
    assert "carried out" in (await concluded(office)).text
