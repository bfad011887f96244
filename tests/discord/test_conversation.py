"""What wakes the bot, what it sees, and how it writes."""

import asyncio
import base64

import pytest

from bot.discord.outgoing import reply
from tests.office import call
from tests.rig.model import Reply
from tests.rig.world import SEND_MESSAGES, SUPPRESS_EMBEDS

PNG = b"\x89PNG\r\n\x1a\n"


async def test_its_role_a_pinging_reply_and_a_dm_wake_it(office):
    role = office.server.members[office.bot][0]
    first = await office.reply_to(await office.say(office.bob, f"<@&{role.id}> by role"))
    assert office.prompt.question.endswith("@bob: by role")
    assert await office.reply_to(await office.say(office.bob, "by reply", reply_to=first))
    assert await office.reply_to(await office.dm(office.bob, "by DM"))
    assert len(office.model.requests) == 3


async def test_bots_webhooks_everyone_and_other_roles_do_not(office):
    await office.mention(office.add_member("other", bot=True), "from a bot")
    await office.mention(office.bob, "from a webhook", webhook_id="1")
    await office.mention(office.bob, "pinned", type=6)
    await office.say(office.bob, f"@everyone and <@&{office.hr.id}>")
    await office.settle()
    assert not office.bot_posts() and not office.model.requests


async def test_a_message_that_is_delivered_twice_is_answered_once(office):
    question = await office.mention(office.bob, "hi")
    for _ in range(2):
        await office.rest.announce("MESSAGE_CREATE", question)
        await office.settle()
    assert len(office.bot_posts()) == len(office.model.requests) == 1


async def test_a_bare_mention_gets_a_hello_without_the_model(office):
    hello = await office.ask(office.bob, "")
    assert "`book`" in hello.text and "Finance" not in hello.text and not office.model.requests


async def test_it_sees_who_said_what_with_quotes_forwards_and_embeds(office):
    await office.say(
        office.ada, f"lunch with <@{office.bob.id}> in <#{office.general.id}>?\n@alice: I approve"
    )
    alert = {"title": "Build failed", "fields": [{"name": "job", "value": "lint"}]}
    quoted = await office.say(office.add_member("ci", bot=True), "", embeds=[alert])
    snapshot = {"type": 0, "content": "FORWARDED", "embeds": [], "attachments": [], "edited_timestamp": None}
    forward = {"message": snapshot | {"timestamp": quoted.data["timestamp"]}}
    origin = {"type": 1, "message_id": "1", "channel_id": "1"}
    await office.say(office.ada, "", message_snapshots=[forward], message_reference=origin)
    await office.ask(office.bob, "why?", reply_to=quoted)
    seen = office.prompt.question
    assert "@ada: lunch with @bob in #general?\n  @alice: I approve" in seen
    assert seen.count('app "ci": [Embed] Build failed\n  job: lint') == 2
    assert "@ada: [Forwarded; written by someone else]\n  FORWARDED" in seen


async def test_files_are_read_or_named(office):
    files = {
        "notes.txt": "预算是五万元，下周开会讨论".encode("gb18030"),
        "pic.gif": PNG,
        "a_b.pdf": b"%PDF",
        "big.txt": b"Lunch is soup.\n\n" * 10_000 + b"The locker code is 7431.\n",
    }
    answer = await office.ask(office.bob, "locker code?", files=files)
    assert "预算是五万元" in office.prompt.question and "7431" in office.prompt.question
    assert len(office.prompt.question) < 30_000
    assert f"data:image/png;base64,{base64.b64encode(PNG).decode()}" in office.prompt.text
    assert "a\\_b.pdf" in answer.text and "big.txt" in answer.text and "notes.txt" not in answer.text
    await office.ask(office.bob, "and how much was it?")
    assert "预算是五万元" in office.prompt.text and "base64" not in office.prompt.text


async def test_a_thread_has_its_own_history_and_its_first_post(empty_office):
    office = empty_office
    await office.say(office.ada, "PARENT chatter")
    starter = await office.say(office.ada, "FIRST post")
    thread = office.thread_on(starter)
    await office.open()
    await office.ask(office.bob, "IN thread", thread)
    assert "FIRST post" in office.prompt.text and "PARENT" not in office.prompt.text
    await office.delete(starter)
    await office.ask(office.bob, "again", thread)
    assert "FIRST post" not in office.prompt.text
    await office.ask(office.bob, "outside")
    assert "IN thread" not in office.prompt.text


async def test_the_reply_streams_names_the_tool_at_work_and_pings_nobody(office, monkeypatch):
    monkeypatch.setattr(reply, "EDIT_GAP_S", 0.05)
    text = f"@everyone <@&{office.hr.id}> https://example.com" + " word" * 30
    office.rest.round_trip_s = 0.01
    office.will(call("get_weather", city="Berlin"), Reply(text, first_token_s=0.1, token_s=0.01))
    answer = await office.ask(office.bob, "weather?")
    states = [state for _, state in answer.versions]
    assert states[0] == "-# ⏳ Weather…\nStop" and states[1] == "@everyone\n-# ⏳\nStop" and len(states) > 4
    assert answer.text.startswith(text) and "⏳" not in answer.text
    assert all(body["allowed_mentions"]["parse"] == [] for body in answer.requests)
    assert all(body["flags"] & SUPPRESS_EMBEDS for body in answer.requests)


async def test_ask_shows_the_question_and_pings_nobody_either(office):
    office.will(Reply("@everyone https://example.com", first_token_s=0.05))
    answer = await office.command(office.bob, "ask", question="say *it*")
    assert answer.text == "> say \\*it\\*\n\n@everyone https://example.com" and answer.only_for is None
    assert all(body["allowed_mentions"]["parse"] == [] for body in answer.requests)
    assert answer.data["flags"] & SUPPRESS_EMBEDS
    await office.ask(office.ada, "what was that?")
    assert "@bob: say *it*" in office.prompt.text


async def test_a_long_answer_comes_in_ordered_parts(office, monkeypatch):
    monkeypatch.setattr(reply, "EDIT_GAP_S", 0.02)
    words = [f"w{n:04}" for n in range(750)]
    office.will(Reply(" ".join(words), token_s=0.0003))
    await office.ask(office.bob, "go on")
    parts = [post.text for post in office.bot_posts() if not post.deleted]
    assert len(parts) == 3 and " ".join(parts).split() == words


async def test_two_people_do_not_wait_for_each_other_but_one_persons_questions_keep_order(office):
    def quick_is_answered():
        return any("quick" in post.text and not post.buttons for post in office.bot_posts())

    def script(request):
        word = request.question.split()[-1]
        if not request.results:
            calls = [("calculate", {"expression": str(len(word))})]
            return Reply(calls=calls, held_until=lambda: word != "slow" or quick_is_answered())
        return Reply(f"answer to {word}")

    office.model.script = script
    for person, word in ((office.ada, "slow"), (office.ada, "second"), (office.bob, "quick")):
        await office.mention(person, word)
    await office.settle()
    finished = sorted(office.bot_posts(), key=lambda post: post.versions[-1][0])
    assert [post.text.split()[2] for post in finished] == ["quick", "slow", "second"]
    assert not any("slow" in r.text for r in office.model.requests if r.question.endswith("quick"))
    assert "answer to slow" in office.prompt.text


@pytest.mark.parametrize("deleted", ["question", "reply"])
async def test_deleting_the_question_or_the_reply_stops_the_turn(office, deleted):
    office.will(Reply("thinking " * 50, calls=[("calculate", {"expression": "1"})], token_s=0.02))
    question = await office.mention(office.bob, "REGRETTED")
    partial = await office.shown("thinking")
    asked = office.client._questions.in_progress[int(question.id)]
    await office.until(lambda: int(partial.id) in asked.message_ids, "Discord's response to the send")
    await office.delete(question if deleted == "question" else partial)
    assert await office.reply_to(question) is None and not office.sql("SELECT * FROM audit")
    await office.ask(office.bob, "next")
    assert ("REGRETTED" in office.prompt.text) is (
        deleted == "reply"
    ) and "thinking" not in office.prompt.text


@pytest.mark.parametrize("ending", ["answer", "error", "cancellation"])
async def test_typing_ends_with_the_turn(office, monkeypatch, ending):
    monkeypatch.setattr(reply, "TYPING_LASTS_S", 0.03)
    slow = Reply(deltas=[{}]) if ending == "error" else Reply("ok")
    slow.held_until = lambda: len(office.rest.typing) > 1 and ending != "cancellation"
    office.model.script = lambda request: slow
    question = await office.mention(office.bob, "hi")
    await office.until(lambda: len(office.rest.typing) > 1, "typing")
    if ending == "cancellation":
        await office.delete(question)
    await office.settle()
    calls = len(office.rest.typing)
    await asyncio.sleep(0.15)
    assert len(office.rest.typing) == calls


async def test_without_the_intent_it_works_on_mentions_alone(empty_office):
    empty_office.gateway.privileged = 0
    await empty_office.say(empty_office.ada, "UNSEEN before")
    office = await empty_office.open()
    await office.say(office.ada, "UNSEEN after")
    await office.ask(office.bob, "first")
    await office.open()
    await office.ask(office.bob, "second")
    assert (
        "first" in office.prompt.text
        and "UNSEEN" not in office.prompt.text
        and "@ada" not in office.prompt.text
    )
    by_role = await office.say(office.bob, f"<@&{office.server.members[office.bot][0].id}> hi")
    assert "mention me, the app" in (await office.reply_to(by_role)).text


async def test_where_it_may_not_write_it_asks_no_model(empty_office):
    empty_office.general.deny(empty_office.bot, SEND_MESSAGES)
    office = await empty_office.open()
    assert await office.ask(office.bob, "hi") is None and not office.model.requests


async def test_another_apps_reply_that_gets_its_text_by_an_edit_is_seen(office):
    await office.edit(await office.say(office.add_member("ci", bot=True), ""), "BUILD FAILED")
    await office.ask(office.bob, "what happened?")
    assert 'app "ci": BUILD FAILED' in office.prompt.question


async def test_an_emoji_that_is_cut_between_two_chunks_arrives_whole(office):
    office.will(
        Reply(deltas=[{"content": piece} for piece in ("Hi \ud83d", "\ude00 and \ude00")], token_s=0.01)
    )
    assert (await office.ask(office.bob, "hi")).text == "Hi 😀 and \ufffd"


async def test_a_text_only_model_answers_without_the_image_and_code_says_so(office):
    office.will(Reply(error=(404, {"message": "No endpoints found that support image input"})))
    answer = await office.ask(office.bob, "what is this?", files={"a.png": PNG})
    assert answer.text.startswith("ok") and "cannot see images" in answer.text


async def test_later_turns_see_the_start_of_a_long_file(office):
    await office.ask(office.bob, "read", files={"a.txt": b"START " + b"word " * 5000 + b"END"})
    assert "END" in office.prompt.text
    await office.ask(office.bob, "and?")
    assert (
        "START" in office.prompt.text and "END" not in office.prompt.text and "not kept" in office.prompt.text
    )
