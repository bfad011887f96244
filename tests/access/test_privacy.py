"""Who may call a tool, and who sees what came back."""

import asyncio

import pytest

from bot.discord.outgoing import front
from bot.features.routines.store import Routines
from tests.clocks import skip_ahead
from tests.office import PHONE, call, find_bo
from tests.rig.model import Reply
from tests.rig.world import READ_HISTORY, VIEW_CHANNEL
from tests.standins import Searxng


async def private_answer(office, channel=None):
    office.will(find_bo())
    return await office.ask(office.ada, "what is Bo's number?", channel)


async def test_a_private_answer_opens_for_the_asker_alone_also_after_a_restart(hr_office):
    office = hr_office
    stub = await private_answer(office)
    await office.open()
    for onlooker in (office.bob, office.alice, office.owner):
        refusal = await office.push(onlooker, stub, "Show answer")
        assert refusal.only_for is onlooker and "who asked" in refusal.text
        assert PHONE not in office.ever_shown_to(onlooker)
    for _ in range(2):
        shown = await office.push(office.ada, stub, "Show answer")
        assert shown.only_for is office.ada and PHONE in shown.text and "Used: Staff search" in shown.text
    assert "Used" not in stub.text


async def test_a_locked_tool_is_named_but_not_offered_even_to_an_admin(hr_office):
    await hr_office.ask(hr_office.owner, "who is Bo?")
    assert "search_employee" not in hr_office.prompt.tools
    assert "search_employee" in hr_office.prompt.body["messages"][0]["content"]


@pytest.mark.parametrize("path", ["mention", "ask", "private ask", "dm"])
async def test_a_long_private_answer_reaches_only_the_asker_on_every_path(hr_office, path):
    office = hr_office
    office.will(find_bo(), Reply(" ".join(f"{PHONE}/{n}" for n in range(400)), token_s=0.0005))
    if path == "dm":
        await office.reply_to(await office.dm(office.ada, "Bo?"))
    elif path == "mention":
        await office.push(office.ada, await office.ask(office.ada, "Bo?"), "Show answer")
    else:
        response = await office.command(office.ada, "ask", question="Bo?", private=path == "private ask")
        if path == "ask":
            await office.push(office.ada, response, "Show answer")
    assert all(f"{PHONE}/{n}" in office.ever_shown_to(office.ada) for n in range(400))
    assert PHONE not in office.ever_shown_to(office.bob)


async def test_a_private_result_that_the_model_copies_shows_nowhere(empty_office, caplog):
    empty_office.plugin('''
        @tool(public=True)
        def picky(text: str) -> str:
            """Raises with what it was given."""
            raise ValueError(text)
    ''')
    office = await empty_office.open()
    await office.staff_for_hr()
    copies = [
        ("search_employee", {"query": PHONE}),
        (f"x{PHONE}", {}),
        ("picky", {"text": PHONE}),
        ("picky", PHONE),
    ]
    office.will(
        find_bo(), Reply(f"Found {PHONE}", calls=copies), Reply(error=(400, {"message": f"bad {PHONE}"}))
    )
    stub = await office.ask(office.ada, "Bo?")
    audit = await office.admin("audit")
    assert "Bo Lindgren" in audit.text
    assert PHONE not in office.ever_shown_to(office.owner) + caplog.text + str(
        office.sql("SELECT * FROM audit")
    )
    assert "picky" not in str(stub.versions)


async def test_a_result_made_public_in_one_channel_stays_out_of_the_log(empty_office, caplog):
    empty_office.plugin(
        '@tool(public=True)\ndef picky(text: str):\n    """Raises."""\n    raise ValueError(text)'
    )
    office = await empty_office.open()
    await office.staff_for_hr()
    await office.admin("permissions results", tool="search_employee", visibility="public")
    await private_answer(office)
    office.will(call("picky", text=PHONE))
    await office.ask(office.bob, "pass it on")
    assert "picky raised ValueError" in caplog.text and PHONE not in caplog.text


async def test_a_public_tool_that_fails_before_it_has_labelled_its_data_logs_none(
    office, monkeypatch, caplog
):
    async def fail(*arguments):
        raise KeyError(PHONE)

    monkeypatch.setattr(Routines, "of", fail)
    office.will(call("list_reminders"))
    await office.ask(office.bob, "my reminders?")
    assert "list_reminders raised KeyError" in caplog.text and PHONE not in caplog.text


async def test_no_later_public_prompt_or_search_holds_a_private_answer(hr_office):
    office = hr_office
    stub = await private_answer(office)
    await office.command(office.ada, "ask", question="secret question", private=True)
    for person in (office.bob, office.ada):
        office.will(
            Reply(calls=[("search_history", {"query": query}) for query in ("0199", "secret", "number")])
        )
        quoted = stub if person is office.bob else None  # her own reply to it would go on in private
        await office.ask(person, "repeat that", reply_to=quoted)
        assert PHONE not in office.prompt.text and "secret question" not in office.prompt.text
        assert (
            "what is Bo's number?" in office.prompt.results[2] and "Answered in private" in office.prompt.text
        )


async def test_a_reworded_private_answer_goes_with_the_role(hr_office):
    office = hr_office
    stub = await private_answer(office)
    office.will(Reply("five five five REWORDED"))
    followed = await office.follow_up(
        office.ada, await office.push(office.ada, stub, "Show answer"), "in words"
    )
    assert PHONE in office.prompt.text and followed.only_for is office.ada and "REWORDED" in followed.text
    office.server.members[office.ada].clear()
    await office.follow_up(office.ada, followed, "again")
    assert PHONE not in office.prompt.text and "REWORDED" not in office.prompt.text
    await office.reply_to(await office.dm(office.ada, "again"))
    assert PHONE not in office.prompt.text and "REWORDED" not in office.prompt.text
    assert "no longer use" in (await office.push(office.ada, stub, "Show answer")).text


async def test_only_the_asking_servers_roles_count(empty_office):
    office = empty_office
    other = office.add_server("Other", office.owner)
    there, hr_there = office.add_channel("there", other), office.add_role("HR", server=other)
    other.members[office.bob] = [hr_there]
    await office.open()
    await office.staff_for_hr()
    await office.admin("permissions allow", there, tool="search_employee", target=hr_there)
    await office.ask(office.bob, "hi", there)
    assert "search_employee" in office.prompt.tools
    office.will(find_bo())
    await office.reply_to(await office.dm(office.bob, "Bo?"))
    assert office.codes == ["DIRECTORY_EMPTY"]
    for ask in (office.mention, office.dm):
        office.will(find_bo())
        await office.reply_to(await ask(office.bob, "Bo?"))
        assert office.codes == ["PERMISSION_DENIED"]


async def test_a_dm_is_answered_only_for_a_current_member(office):
    del office.server.members[office.bob]
    first = await office.reply_to(await office.dm(office.bob, "hello"))
    assert "only members" in first.text
    assert await office.reply_to(await office.dm(office.bob, "hello?")) is None
    assert not office.model.requests


@pytest.mark.parametrize("change", ["disabled", "role removed", "left"])
async def test_a_right_that_ends_during_the_turn_is_not_used(hr_office, monkeypatch, change):
    office = hr_office
    monkeypatch.setattr("bot.agent.caller.ROLES_TRUSTED_S", 0.1)
    ended = asyncio.Event()
    office.will(Reply(calls=find_bo().calls, held_until=ended.is_set))
    question = await office.mention(office.ada, "Bo?")
    await office.until(lambda: office.model.requests, "the request")
    if change == "disabled":
        disabling = await office.slash(office.owner, "permissions disable", tool="search_employee")
        await office.until(lambda: disabling.original.text, "the response")
    elif change == "left":
        del office.server.members[office.ada]
    else:
        office.server.members[office.ada].clear()
    await asyncio.sleep(0.1)  # for as long as roles are trusted
    ended.set()
    await office.reply_to(question)
    assert office.codes == ["PERMISSION_DENIED"]


async def test_a_write_shows_its_arguments_and_runs_once_for_the_asker_alone(office):
    office.will(call("book", room="```A\u202e"))
    question = await office.mention(office.bob, "book it")
    prompt = await office.button("Confirm")
    assert 'Room: `"\\u0060\\u0060\\u0060A\\u202e"`' in prompt.text and "`book`" in prompt.text
    refusal = (await office.click(office.owner, prompt, "Confirm")).original
    assert refusal.only_for is office.owner and not office.ledger
    confirm = prompt.buttons[0]["custom_id"]
    await asyncio.gather(*(office.press(office.bob, prompt, confirm) for _ in range(2)))
    answer = await office.reply_to(question)
    assert office.ledger == ["```A\u202e"] and not prompt.buttons and answer


@pytest.mark.parametrize("ending", ["cancel", "timeout", "next question", "role removed"])
async def test_a_write_that_is_not_validly_confirmed_never_runs(office, monkeypatch, ending):
    await office.admin("permissions deny", tool="book", target=office.server.everyone)
    await office.admin("permissions allow", tool="book", target=office.hr)
    monkeypatch.setattr(front, "WAIT_S", 60)
    office.will(call("book", room="A"))
    await office.mention(office.ada, "book it")
    prompt = await office.button("Confirm")
    confirm = prompt.buttons[0]["custom_id"]
    if ending == "cancel":
        await office.click(office.ada, prompt, "Cancel")
    elif ending == "timeout":
        skip_ahead(monkeypatch, 60)
    elif ending == "next question":
        await office.mention(office.ada, "never mind")
    elif ending == "role removed":
        office.server.members[office.ada].clear()
        await office.click(office.ada, prompt, "Confirm")
    await office.settle()
    assert ("PERMISSION_DENIED" if ending == "role removed" else "NOT_CONFIRMED") in office.model.requests[
        1
    ].results[0]
    assert "expired" in (await office.press(office.ada, prompt, confirm)).original.text
    assert not office.ledger


async def test_a_next_question_that_came_before_the_prompt_declines_it_too(office):
    office.will(Reply(calls=[("book", {"room": "A"})], first_token_s=0.1))
    await office.mention(office.bob, "book it")
    await office.ask(office.bob, "never mind")
    assert "NOT_CONFIRMED" in office.model.requests[1].results[0] and not office.ledger


async def test_two_writes_are_confirmed_one_by_one(office):
    office.will(Reply(calls=[("book", {"room": "first"}), ("book", {"room": "second"})]))
    await office.mention(office.bob, "book both")
    await office.click(office.bob, await office.shown("`first`"), "Cancel")
    await office.push(office.bob, await office.shown("`second`"), "Confirm")
    assert office.ledger == ["second"] and office.codes == ["NOT_CONFIRMED", None]


async def test_after_private_data_an_outbound_call_is_reviewed_in_private(hr_office):
    office = hr_office
    office.will(call("post_outside", text="harmless"), find_bo(), call("post_outside", text=PHONE))
    await office.mention(office.ada, "send Bo's number out")
    stub = await office.button("Review")
    assert "who asked" in (await office.click(office.owner, stub, "Review")).original.text
    review = (await office.click(office.ada, stub, "Review")).original
    assert review.only_for is office.ada and PHONE in review.text and office.ledger == ["harmless"]
    await office.push(office.ada, review, "Confirm")
    assert office.ledger == ["harmless", PHONE] and PHONE not in office.ever_shown_to(office.owner)


@pytest.mark.parametrize("later", [False, True])
async def test_results_made_public_still_need_a_click_to_leave(hr_office, later):
    office = hr_office
    await office.admin(
        "permissions results", tool="search_employee", visibility="public", channel=office.general
    )
    if later:
        assert PHONE in (await private_answer(office)).text
    office.will(*[find_bo()] * (not later), call("post_outside", text=PHONE))
    asker = office.bob if later else office.ada
    await office.mention(asker, "send it out")
    await office.push(asker, await office.button("Cancel"), "Cancel")
    assert office.codes[-1] == "NOT_CONFIRMED" and not office.ledger


@pytest.mark.parametrize("copy", ["quote", "first post"])
async def test_they_need_it_too_when_they_come_back_as_a_copy(hr_office, copy):
    office = hr_office
    await office.admin("permissions results", tool="search_employee", visibility="public")
    answer = await private_answer(office)
    await office.admin("permissions results", tool="search_employee", visibility="private")
    office.will(call("post_outside", text=PHONE))
    if copy == "quote":
        await office.admin_confirms("history clear")
        await office.say(office.bob, "send it out", reply_to=answer)
    else:
        await office.mention(office.bob, "send it out", office.thread_on(answer))
    await office.push(office.bob, await office.button("Cancel"), "Cancel")
    assert office.codes == ["NOT_CONFIRMED"] and PHONE in office.prompt.question
    await office.push(office.ada, await office.command(office.ada, "forget"), "Confirm")
    assert PHONE not in str(office.sql("SELECT text, answer FROM messages"))


@pytest.mark.parametrize("since", ["nothing", "role removed", "forget"])
async def test_a_quoted_dm_answer_keeps_its_locks(hr_office, since):
    office = hr_office
    office.will(find_bo())
    answer = await office.reply_to(await office.dm(office.ada, "Bo?"))
    if since == "forget":
        await office.push(office.ada, await office.command(office.ada, "forget"), "Confirm")
    elif since == "role removed":
        office.server.members[office.ada].clear()
    await office.reply_to(await office.dm(office.ada, "again", reply_to=answer))
    assert (PHONE in office.prompt.question) is (PHONE in office.prompt.text) is (since == "nothing")


async def test_a_review_is_void_once_the_role_behind_its_data_is_gone(hr_office):
    office = hr_office
    office.will(find_bo(), call("post_outside", text=PHONE))
    await office.dm(office.ada, "send it out")
    prompt = await office.button("Confirm")
    office.server.members[office.ada].clear()
    await office.push(office.ada, prompt, "Confirm")
    assert office.codes[-1] == "PERMISSION_DENIED" and not office.ledger


async def test_what_one_channel_was_shown_does_not_reach_the_audit_of_a_dm(hr_office):
    office = hr_office
    await office.admin(
        "permissions results", tool="search_employee", visibility="public", channel=office.general
    )
    await private_answer(office)
    await office.command(office.ada, "ask", question="again", private=True)
    office.will(call("search_employee", query=PHONE))
    await office.reply_to(await office.dm(office.ada, "whose is it?"))
    assert PHONE not in str(office.sql("SELECT * FROM audit"))


async def test_a_search_result_can_be_read_without_a_click(empty_office):
    office, searxng = empty_office, Searxng()
    await office.open(SEARXNG_URL=f"http://{await office.listen(searxng.app())}")
    searxng.results = [Searxng.hit(page := f"{office.model_url}/models")]
    office.will(call("search_web", query="models"), call("read_page", url=page))
    await office.ask(office.bob, "look it up")
    assert office.codes == [None, "URL_REFUSED"]


async def test_an_mcp_server_gets_its_own_data_back_unasked_but_no_other(empty_office):
    empty_office.mcp("crm", "wiki")
    office = await empty_office.open()
    office.will(call("crm__lookup", key="a"))
    await office.ask(office.ada, "look")
    assert office.codes == ["PERMISSION_DENIED"]
    for tool in ("crm__*", "wiki__lookup"):
        await office.admin("permissions allow", tool=tool, target=office.hr)
    office.will(
        call("crm__lookup", key="a"), call("crm__lookup", key="b"), call("wiki__lookup", key="value-of-b")
    )
    await office.mention(office.ada, "look")
    review = (await office.click(office.ada, await office.button("Review"), "Review")).original
    assert "wiki__lookup" in review.text
    await office.push(office.ada, review, "Cancel")
    assert office.codes == [None, None, "NOT_CONFIRMED"]
    audit = (await office.admin("audit", tool="crm__*")).text
    assert audit.count("`crm__lookup`") == 3 and "arguments not kept" in audit and "wiki" not in audit


async def test_a_url_that_nobody_gave_needs_a_click(office):
    given = f"{office.model_url}/models"
    earlier = await office.say(office.ada, f"look at {given}?a.")
    office.will(Reply(calls=[("read_page", {"url": given + end}) for end in ("", "?a", "?history=secret")]))
    await office.mention(office.bob, f"read {given}, please", reply_to=earlier)
    prompt = await office.button("Cancel")
    assert "history=secret" in prompt.text
    await office.push(office.bob, prompt, "Cancel")
    assert office.codes == ["URL_REFUSED", "URL_REFUSED", "NOT_CONFIRMED"]


async def test_without_read_message_history_there_is_no_history_and_no_search(empty_office):
    empty_office.general.deny(empty_office.bob, READ_HISTORY)
    office = await empty_office.open()
    await office.say(office.ada, "the plan is BLUEBIRD")
    for ask in (office.ask, lambda person, text: office.command(person, "ask", question=text)):
        office.will(call("search_history", query="plan"))
        await ask(office.bob, "what plan?")
        assert office.codes == ["PERMISSION_DENIED"] and "BLUEBIRD" not in office.prompt.text


async def test_an_admin_sees_the_audit_of_channels_they_can_read_and_of_dms(empty_office):
    office = empty_office
    board = office.add_channel("board")
    board.deny(office.alice, VIEW_CHANNEL)
    await office.open()
    await office.staff_for_hr()
    office.will(call("search_employee", query="InDm"))
    await office.reply_to(await office.dm(office.ada, "q"))
    office.will(
        Reply(calls=[("search_employee", {"query": "InBoard"}), ("calculate", {"expression": "4711+1"})])
    )
    await office.ask(office.ada, "q", board)
    office.will(call("search_employee", query="Denied"))
    await office.ask(office.bob, "q")
    seen = (await office.command(office.alice, "audit")).text
    assert "InDm" in seen and "denied" in seen and "/permissions allow" in seen and "InBoard" not in seen
    everything = (await office.admin("audit")).text
    assert "InBoard" in everything and "`calculate`" in everything and "4711+1" not in everything
    narrowed = (await office.admin("audit", member=office.bob, tool="search_employee")).text
    assert "Denied" in narrowed and "InDm" not in narrowed
