import shutil
import time

import pytest

from tests.features.approvals.helpers import approve, concluded, import_staff, order, posts, request, review
from tests.office import ROOT, call
from tests.rig.model import Reply
from tests.rig.world import SEND_MESSAGES


def waiting(office):
    return office.sql("SELECT count(*) FROM approvals")[0][0]


async def test_the_same_call_twice_is_one_request(office):
    await request(office, office.bob, Reply(calls=order().calls * 2))
    answer = await request(office, office.bob)
    assert len(posts(office)) == waiting(office) == 1 and "Not done yet" in answer.text


async def test_one_person_can_have_only_so_many_waiting(office, monkeypatch):
    monkeypatch.setattr("bot.features.approvals.submitting.MAX_WAITING", 1)
    await request(office, office.bob)
    await request(office, office.bob, order("pen"))
    assert office.codes == ["TOO_MANY_REQUESTS"] and len(posts(office)) == 1


@pytest.mark.parametrize("fault", ["muted", "deleted", "no role"])
async def test_a_request_that_cannot_be_posted_fails_at_once(office, fault):
    if fault == "muted":
        office.desk.deny(office.bot, SEND_MESSAGES)
        await office.update_channel(office.desk)
    else:
        await (office.delete_channel(office.desk) if fault == "deleted" else office.delete_role(office.hr))
    answer = await request(office, office.bob)
    assert "couldn't post it" in answer.text and not waiting(office) and not office.ledger
    assert "calls to this tool fail" in (await office.admin("permissions approval", tool="order")).text


@pytest.mark.parametrize(
    ("manager", "why"),
    [
        (None, "you are not linked"),
        ("", "nobody else"),
        ("Bob Ek", "nobody else"),
        ("Cy Dahl", "your manager is not linked"),
        ("Jo Lee", "several people"),
    ],
)
async def test_without_a_manager_to_ask_the_asker_is_told_at_once(office, manager, why):
    bob = ("Bob Ek", manager or "", None if manager is None else office.bob)
    await import_staff(
        office, bob, ("Cy Dahl", "", None), ("Jo Lee", "", office.ada), ("Jo Lee", "Cy Dahl", office.hana)
    )
    await office.admin("permissions approval", tool="order", manager=True)
    office.will(order())
    assert why in (await office.ask(office.bob, "please")).text and not waiting(office) and not office.ledger


@pytest.fixture
async def managed(office):
    await import_staff(office, ("Bob Ek", "Ada Quill", office.bob), ("Ada Quill", "", office.ada))
    await office.admin("permissions approval", tool="order", manager=True)
    return office


async def test_a_manager_who_takes_no_dms_leaves_nothing_waiting(managed):
    managed.ada.dms_open = False
    assert "couldn't send your manager a DM" in (await request(managed, managed.bob)).text
    assert not waiting(managed) and managed.ada.id not in managed.ever_shown_to(managed.hana)


async def test_a_former_manager_cannot_approve(managed):
    office = managed
    await request(office, office.bob)
    await import_staff(office, ("Bob Ek", "Hana Ito", office.bob), ("Hana Ito", "", office.hana))
    form = await approve(office, office.ada)
    assert "same manager" in form.text and "same manager" in (await concluded(office)).text
    assert not office.ledger


async def test_the_leave_example_from_the_question_to_the_managers_click(managed, monkeypatch):
    office = managed
    monkeypatch.chdir(office.home)
    shutil.copy(ROOT / "examples/plugins/leave.py", office.home / "plugins")
    await office.open()
    await office.admin("permissions allow", tool="request_leave", target=office.server.everyone)
    await office.admin("permissions approval", tool="request_leave", manager=True)
    office.will(call("request_leave", first_day="2027-03-08", last_day="2027-03-10"), Reply("Sent."))
    await office.dm(office.bob, "Book me off from 8 to 10 March")
    await office.push(office.bob, await office.button("Confirm"), "Confirm")
    assert posts(office)[0].only_for is office.ada and not (office.home / "leave.jsonl").exists()
    await approve(office, office.ada)
    await concluded(office)

    shown = office.ever_shown_to(office.bob) + office.ever_shown_to(office.ada)
    shown = shown.replace(f"<@{office.bob.id}>", "@Bob").replace(f"<@{office.ada.id}>", "@Ada")
    page = (ROOT / "docs/approvals.md").read_text("utf-8").splitlines()
    quoted = [line.strip("> \\") for line in page if line.startswith(">") and not line.startswith("> `")]
    assert len(quoted) > 10
    assert not [line for line in quoted if line.split(" in 7 days")[0].split(" 4 January")[0] not in shown]


async def test_approvals_lists_both_sides_and_withdraws(office):
    await request(office, office.bob)
    await request(office, office.ada, order("pen"))
    assert "Nothing is waiting" in (await office.command(office.alice, "approvals")).text
    listed = await office.command(office.ada, "approvals")
    assert [b["label"] for b in listed.buttons] == ["Review 1", "Withdraw 2"]
    assert "pen" in listed.text and "stapler" not in listed.text
    assert "stapler" in (await office.push(office.ada, listed, "Review")).text
    form = await review(office, office.hana)
    await office.push(office.ada, listed, "Withdraw")
    await office.until(lambda: "Withdrawn" in posts(office)[1].text, "the post's edit")
    await approve(office, office.hana, form)
    assert not office.ledger and "no longer waiting" in office.bot_posts()[-1].text


async def test_it_expires_after_seven_days(office):
    await request(office, office.bob)
    ((expires,),) = office.sql("SELECT expires FROM approvals")
    assert round((expires - time.time()) / 3600) == 7 * 24
    office.sql("UPDATE approvals SET expires = ?", int(time.time()))
    assert "no longer waiting" in (await review(office, office.ada)).text
    await office.open()
    assert "Expired" in (await concluded(office)).text and "Expired" in posts(office)[0].text


async def test_forget_takes_a_request_along_and_its_approvers_see_that(office):
    await request(office, office.bob)
    await office.push(office.bob, await office.command(office.bob, "forget"), "Confirm")
    assert not await concluded(office)
    (post,) = posts(office)
    assert "erased" in post.text and office.bob.id not in post.text and not post.buttons


async def test_so_does_the_bots_removal(managed):
    await request(managed, managed.bob)
    await managed.remove_bot(managed.server)
    await concluded(managed)
    assert "erased" in posts(managed)[0].text


async def test_a_restore_voids_a_request_that_has_run_since(office):
    await request(office, office.bob)
    assert (await office.run("backup", "copy.db"))[0] == 0
    spare = await review(office, office.hana)
    await approve(office, office.ada)
    await concluded(office)
    await office.close()
    assert (await office.run("restore", "copy.db", "--yes"))[0] == 0
    office.rest.nonces.clear()
    await office.open()
    await approve(office, office.hana, spare)
    assert "restored from a backup" in (await concluded(office)).text and len(office.ledger) == 1


async def test_only_off_ends_a_rule_and_a_wrong_mix_changes_nothing(office):
    hr, desk = office.hr, office.desk
    for options in ({"role": hr}, {"channel": desk}, {"off": True, "manager": True}):
        assert (
            "Nothing was changed"
            in (await office.admin("permissions approval", tool="order", **options)).text
        )
    assert (
        "Only admins"
        in (await office.command(office.ada, "permissions approval", tool="order", off=True)).text
    )
    for options in ({}, {"manager": False}, {"off": False}):
        assert f"<#{desk.id}>" in (await office.admin("permissions approval", tool="order", **options)).text
    await office.admin("permissions approval", tool="order", off=True)
    await request(office, office.bob)
    assert len(office.ledger) == 1 and "/permissions approval off" in (await office.admin("audit")).text


async def test_a_rule_can_cover_a_whole_mcp_server(office):
    office.mcp("rig")
    await office.open()
    await office.admin("permissions approval", tool="rig__*", manager=True)
    name = next(name for name in office.app.core.toolbox.registry.tools(True) if name.startswith("rig__"))
    assert "asker's manager" in (await office.admin("permissions approval", tool=name, off=True)).text


async def test_the_operator_needs_no_approval(office):
    status, _, _ = await office.run("call", "order", '{"item": "pen"}')
    assert status == 0 and office.ledger == ["pen for operator"]


async def test_a_manager_whose_dms_belong_to_another_server_can_decide(managed):
    office, other = managed, managed.add_server("Other", managed.owner, with_bot=False)
    other.members[office.ada] = []
    lobby = office.add_channel("lobby", other)
    await office.invite_bot(other)
    await office.ask(office.ada, "hello", lobby)
    assert office.sql("SELECT server_id FROM last_servers") == [(int(other.id),)]
    await request(office, office.bob)
    assert "Acme" in posts(office)[0].text
    await approve(office, office.ada)
    assert office.ledger == ["stapler for bob"]


async def test_a_request_that_a_crash_left_unposted_does_not_wait_unseen(office):
    await request(office, office.bob)
    await office.close()
    office.sql("UPDATE approvals SET state = 'posting'")
    office.sql("DELETE FROM approval_posts")
    await office.open()
    assert "Please ask again" in (await concluded(office)).text
