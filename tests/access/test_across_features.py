"""Privacy and erasure where two features meet."""

import asyncio

from tests.features.approvals.helpers import TOOLS, approve, concluded, order, request
from tests.features.documents.helpers import add
from tests.features.routines.helpers import confirm_in_private, confirmed, make_due, remind, restart_overdue
from tests.office import PHONE, call, find_bo
from tests.rig.model import Reply
from tests.rig.world import SEND_MESSAGES, VIEW_CHANNEL


async def test_a_run_that_began_as_a_dm_is_not_posted_in_the_channel(hr_office):
    office = hr_office
    await confirmed(office, office.ada, call("schedule_question", question="Bo's phone?", when="PT1H"))
    office.general.deny(office.bot, SEND_MESSAGES)
    asked = len(office.model.requests)
    allowed = asyncio.Event()
    office.will(find_bo(), Reply(f"It is {PHONE}", held_until=allowed.is_set))
    restart = asyncio.create_task(restart_overdue(office))  # it may wait for the run's end
    await office.until(lambda: len(office.model.requests) > asked, "the run")
    office.general.allow(office.bot, SEND_MESSAGES)
    await office.update_channel(office.general)
    allowed.set()
    await restart
    await office.shown(PHONE)
    assert PHONE not in office.ever_shown_to(office.bob)


async def test_only_the_confirmed_words_of_a_scheduled_question_leave_with_no_click(hr_office):
    office = hr_office
    office.will(find_bo(), call("schedule_question", question=f"Look up {PHONE}", when="PT1H"))
    await office.mention(office.ada, "check on Bo each day")
    await confirm_in_private(office, office.ada)
    office.will(Reply(calls=[("post_outside", {"text": PHONE}), ("post_outside", {"text": "Lindgren"})]))
    await make_due(office)
    assert office.ledger == [PHONE]


async def test_a_quoted_file_goes_with_its_message(office):
    post = await office.say(office.bob, "mine", files={"a.txt": b"zebrasecret"})
    await office.ask(office.ada, "how long is it?", reply_to=post)
    assert "zebrasecret" in office.prompt.text
    await office.delete(post)
    await office.settle()
    await office.ask(office.alice, "hello")
    assert "zebrasecret" not in office.prompt.text


async def test_a_quoted_file_goes_when_its_author_is_forgotten(office):
    post = await office.say(office.bob, "mine", files={"a.txt": b"zebrasecret"})
    await office.ask(office.ada, "how long is it?", reply_to=post)
    await office.push(office.bob, await office.command(office.bob, "forget"), "Confirm")
    await office.ask(office.alice, "hello")
    assert "zebrasecret" not in office.prompt.text


async def test_a_file_in_an_earlier_line_of_a_help_question_goes_with_it(office):
    await office.admin("helpdesk on")
    first = await office.say(office.bob, "see this", files={"a.txt": b"zebrasecret"})
    await office.say(office.bob, "what is it?")
    await office.until(lambda: office.model.requests, "the turn")
    await office.settle()
    assert "zebrasecret" in office.prompt.text
    await office.delete(first)
    await office.settle()
    await office.ask(office.alice, "hello")
    assert "zebrasecret" not in office.prompt.text


async def test_a_fact_whose_question_was_deleted_during_downtime_reaches_no_prompt(empty_office):
    office = empty_office
    team = office.add_channel("team")
    await office.open()
    office.will(call("remember", text="zebrasecret"), Reply("ok"))
    question = await office.mention(office.bob, "remember zebrasecret")
    await office.settle()
    await office.close()
    question.deleted = True
    await office.open()
    await office.ask(office.bob, "hello", team)
    assert "zebrasecret" not in office.prompt.text


async def test_a_reminder_whose_question_was_deleted_during_downtime_is_not_listed(office):
    question = await remind(office, office.bob, text="zebrasecret")
    await office.close()
    question.deleted = True
    await office.open()
    office.will(call("list_reminders"))
    await office.reply_to(await office.dm(office.bob, "what have I set?"))
    assert "zebrasecret" not in office.prompt.text


async def test_a_fact_goes_with_the_reply_to_its_slash_question(office):
    office.will(call("remember", text="zebrasecret"), Reply("ok"))
    await office.delete(await office.command(office.bob, "ask", question="remember zebrasecret"))
    await office.settle()
    await office.ask(office.bob, "hello")
    assert "zebrasecret" not in office.prompt.text


async def test_a_decision_on_a_request_from_a_private_thread_is_hidden_like_the_request(empty_office):
    office = empty_office
    thread = office.add_thread("t", office.general, private=True, members=[office.bob, office.bot])
    office.plugin(TOOLS)
    await office.open()
    await office.admin("permissions approval", tool="order", role=office.hr, channel=office.general)
    await request(office, office.bob, channel=thread)
    assert thread.id not in (await office.command(office.alice, "audit")).text
    await approve(office, office.ada)
    assert thread.id not in (await office.command(office.alice, "audit")).text


async def test_a_new_collection_does_not_open_the_audit_of_an_old_namesake(office):
    await add(office, "zebrafile.md", b"layoffs", "plans", readers=office.hr)
    asks = await office.admin("docs remove", name="*", collection="plans")
    await office.push(office.owner, asks, "Confirm")
    await add(office, "party.md", b"a party", "plans", readers=office.server.everyone)
    assert "zebrafile" not in (await office.command(office.alice, "audit")).text


async def test_a_closed_collections_name_in_a_dms_prompt_does_not_leave_unseen(office):
    await add(office, "a.md", b"layoffs", "zebraroom", readers=office.hr)
    office.will(lambda heard: call("post_outside", text="zebraroom" * ("zebraroom" in heard.text)))
    await office.dm(office.ada, "hello")
    await office.until(
        lambda: office.ledger or any(p.buttons for p in office.bot_posts()[1:] if "Confirm" in p.text),
        "the call",
    )
    assert "zebraroom" not in office.ledger


async def test_a_providers_error_that_quotes_a_private_prompt_stays_out_of_the_log(hr_office, caplog):
    office = hr_office
    office.will(find_bo(), *[Reply(error=(400, {"message": f"Invalid input: {{'content': '{PHONE}'}}"}))] * 5)
    await office.ask(office.ada, "Bo's phone?")
    assert PHONE not in caplog.text


async def test_a_bare_mention_names_no_closed_collection(office):
    await add(office, "zebrafile.md", b"layoffs", "zebraroom", readers=office.hr)
    await office.ask(office.ada, "")
    assert "zebra" not in office.ever_shown_to(office.bob)


async def test_a_reply_to_a_forgotten_message_does_not_bring_it_back_to_the_store(office):
    post = await office.say(office.bob, "zebrasecret")
    await office.push(office.bob, await office.command(office.bob, "forget"), "Confirm")
    await office.ask(office.ada, "what?", reply_to=post)
    await office.create_thread("t", post)
    await office.ask(office.ada, "what?", office.server.channels[-1])
    assert "zebrasecret" not in office.prompt.text
    assert b"zebrasecret" not in office.database_bytes


async def test_a_private_question_in_an_empty_closed_channel_hides_later_arguments(empty_office):
    office, board = empty_office, empty_office.add_channel("board")
    board.deny(office.alice, VIEW_CHANNEL)
    await office.open()
    await office.staff_for_hr()
    await office.command(office.ada, "ask", board, question="we let BLUEBIRD go", private=True)
    office.will(call("search_employee", query="BLUEBIRD"))
    await office.reply_to(await office.dm(office.ada, "look them up"))
    assert "BLUEBIRD" in (await office.admin("audit")).text
    assert "BLUEBIRD" not in (await office.command(office.alice, "audit")).text


async def with_approvals(office):
    office.plugin(TOOLS)
    await office.open()
    await office.admin("permissions approval", tool="order", role=office.hr, channel=office.general)
    return office


async def test_a_hidden_channels_name_reaches_no_public_answer(empty_office):
    office = empty_office
    hidden = office.add_channel("zebraroom")
    hidden.deny(office.server.everyone, VIEW_CHANNEL)
    for reader in (office.hr, office.bot):
        hidden.allow(reader, VIEW_CHANNEL)
    await office.open()
    await office.say(office.ada, f"let's go on in <#{hidden.id}>")
    office.will(lambda heard: Reply(heard.text[-300:]))
    await office.ask(office.ada, "sum this channel up")
    assert "zebraroom" not in office.ever_shown_to(office.bob)


async def test_a_request_whose_question_was_deleted_does_not_post_its_words_again(empty_office):
    office = await with_approvals(empty_office)
    answer = await request(office, office.bob, order("zebrasecret"))
    await office.bulk_delete([answer.reply_to, answer])
    await office.settle()
    await approve(office, office.ada)
    news = await concluded(office)
    assert news.only_for or "zebrasecret" not in news.text


async def test_forget_takes_every_features_words_out_of_the_files(empty_office):
    office, bob = await with_approvals(empty_office), empty_office.bob
    await request(office, bob, order("zebraorder"))
    await remind(office, bob, text="zebrareminder")
    await confirmed(
        office, bob, call("schedule_question", question="zebraquestion", when="PT1H", repeat="0 9 * * *")
    )
    await make_due(office)
    office.will(call("remember", text="zebrafact"))
    await office.reply_to(await office.dm(bob, "remember it"))
    await office.reply_to(await office.dm(bob, "zebradm", files={"a.txt": b"zebrafile"}))
    await office.say(bob, "zebramessage")
    office.will(call("search_server", query="zebramessage"), Reply("ok"))
    await office.ask(bob, "look")
    assert b"zebraquestion" in office.database_bytes
    await office.push(bob, await office.command(bob, "forget"), "Confirm")
    assert b"zebra" not in office.database_bytes


async def test_deleting_a_private_reminders_ping_takes_its_stored_copy(office):
    office.will(call("set_reminder", text="zebrasecret", when="PT1H", repeat="0 9 * * *"), Reply("ok"))
    await office.command(office.bob, "ask", question="remind me", private=True)
    await make_due(office)
    ping = await office.button("Show answer")
    await office.delete(ping)
    await office.settle()
    assert not office.sql("SELECT 1 FROM private_turns WHERE answer LIKE '%zebrasecret%'")


async def test_a_restricted_scheduled_question_stays_out_of_the_history(hr_office):
    office = hr_office
    await office.admin("permissions results", tool="search_employee", visibility="public")
    office.will(find_bo(), call("schedule_question", question=f"Is it {PHONE}?", when="PT1H"))
    await office.mention(office.ada, "set it up")
    await office.click(office.ada, await office.button("Confirm"), "Confirm")
    await office.settle()
    await office.admin_confirms("history clear")  # or a month passes
    office.will(call("my_profile"), Reply("ok"))
    await make_due(office)
    await office.ask(office.bob, "hello")
    assert PHONE not in office.prompt.text


async def test_two_servers_share_nothing(empty_office):
    office, ada = empty_office, empty_office.ada
    other = office.add_server("Other", office.owner)
    other.members[ada] = []
    there = office.add_channel("there", other)
    await office.open()
    await add(office, "a.md", b"zebrasecret", "handbook", readers=office.server.everyone)
    post = await office.say(ada, "zebrasecret")
    await remind(office, ada, text="zebrasecret")
    office.will(call("remember", text="zebrasecret"))
    await office.reply_to(await office.dm(ada, "zebrasecret"))
    calls = [
        ("search_server", {"query": "zebrasecret"}),
        ("read_channel", {"channel": office.general.id}),
        ("search_documents", {"query": "zebrasecret"}),
        ("read_document", {"document": "a.md"}),
        ("list_reminders", {}),
    ]
    office.will(Reply(calls=calls))
    links = [
        f"https://discord.com/channels/{s.id}/{post.channel.id}/{post.id}" for s in (office.server, other)
    ]
    await office.command(ada, "ask", there, question=" ".join(links), private=True)
    assert len(office.prompt.results) == 5
    assert "zebra" not in office.prompt.question + "".join(office.prompt.results)
    data = await office.push(ada, await office.command(ada, "me", there), "Download")
    assert 'zebrasecret",' not in data.text.replace('\\"', "")


async def test_facts_are_verified_after_a_restart_before_anyone_asks(empty_office):
    office, quiet = empty_office, empty_office.add_channel("quiet")
    await office.open()
    office.will(call("remember", text="zebrafact"))
    await office.ask(office.bob, "remember it")
    await office.open()
    calls = office.rest.calls.copy()
    await office.ask(office.bob, "hello", quiet)
    assert "zebrafact" in office.prompt.text
    assert not [route for route in office.rest.calls - calls if route.startswith("GET")]
