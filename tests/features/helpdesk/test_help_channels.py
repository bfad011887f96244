"""Channels where a question needs no mention."""

import pytest

from bot.features.helpdesk import listening
from tests.features.routines.helpers import make_due, pings
from tests.office import call
from tests.rig.model import Reply
from tests.rig.world import SEND_MESSAGES


@pytest.fixture
async def office(empty_office, monkeypatch, idle_clock):
    monkeypatch.setattr(listening, "PAUSE_S", 0.1)
    office = empty_office
    office.forum, office.other, office.mute = office.add_forum("it"), *map(office.add_channel, ("a", "b"))
    office.mute.deny(office.bot, SEND_MESSAGES)
    await office.open()
    await office.admin("helpdesk on")
    await office.admin("helpdesk on", channel=office.forum)
    return office


async def answers(office):
    await office.settle()
    return [post for post in office.bot_posts() if not post.deleted and not post.only_for]


async def test_it_answers_there_alone_also_after_a_restart_until_switched_off(office):
    await office.open()
    await office.say(office.bob, "elsewhere", office.other)
    assert await office.reply_to(await office.say(office.bob, "The VPN is down"))
    assert "Only admins" in (await office.command(office.bob, "helpdesk off")).text
    await office.admin("helpdesk off")
    await office.say(office.bob, "and now?")
    assert len(await answers(office)) == 1
    assert "not a help channel" in (await office.admin("helpdesk off")).text
    assert "Send Messages" in (await office.admin("helpdesk on", channel=office.mute)).text


async def test_people_who_talk_to_each_other_and_bots_get_no_answer(office):
    first = await office.say(office.ada, f"<@{office.bob.id}> have you got the key?")
    await office.say(office.ada, "it is urgent")
    await office.say(office.bob, "yes", reply_to=first)
    await office.say(office.alice, f"<@&{office.hr.id}> lunch?")
    await office.say(office.add_member("ci", bot=True), "Build failed")
    await office.say(office.owner, "", stickers=["wave"])
    assert not await answers(office) and not office.model.requests


@pytest.mark.parametrize("history", ["on", "off"])
async def test_lines_in_a_row_are_one_question(office, history):
    if history == "off":
        await switch_history_off(office)
    await office.say(office.bob, "FIRST", files={"log.txt": b"error 809"})
    await office.delete(await office.say(office.bob, "REGRETTED"))
    await office.edit(await office.say(office.bob, "TYPO"), "SECOND")
    last = await office.say(office.bob, "THIRD")
    (answer,), (request,) = await answers(office), office.model.requests
    assert answer.reply_to is last and all(w in request.question for w in ("FIRST", "809", "SECOND", "THIRD"))
    assert "REGRETTED" not in request.text and "TYPO" not in request.text


async def test_a_line_that_comes_while_the_answer_is_written_replaces_that_answer(office):
    office.will(Reply("early " * 500, token_s=0.02), Reply("for both"))
    await office.say(office.bob, "The VPN is down")
    await office.shown("early")
    await office.say(office.bob, "on my Mac")
    assert [post.text for post in await answers(office)] == ["for both\nSolved"]


async def two_lines(office):
    return await office.say(office.bob, "FIRST"), await office.say(office.bob, "SECOND")


async def switch_history_off(office):
    if (asked := await office.admin("history off")).buttons:
        await office.push(office.owner, asked, "Confirm")


async def test_earlier_lines_are_the_askers_own_words_and_no_quote(office):
    await two_lines(office)
    await office.settle()
    assert "FIRST\n  SECOND" in office.prompt.question and "replies to" not in office.prompt.question


@pytest.mark.parametrize("history", ["on", "off"])
@pytest.mark.parametrize("when", ["live", "downtime"])
async def test_deleting_an_earlier_line_erases_what_its_question_left(office, when, history):
    if history == "off":
        await switch_history_off(office)
    calls = [("remember", {"text": "QUINCE"}), ("set_reminder", {"text": "FERN", "when": "PT1H"})]
    office.will(Reply(calls=calls[:1]), Reply("ANSWER"), Reply(calls=calls[1:]), Reply("ANSWER"))
    firsts = []
    for _ in calls:
        firsts.append((await two_lines(office))[0])
        await office.settle()
    kept = "SELECT text FROM personal_facts UNION ALL SELECT text FROM reminders"
    assert office.sql(kept) == [("QUINCE",), ("FERN",)]
    if when == "live":
        await office.bulk_delete(firsts)
    else:
        await office.close()
        for first in firsts:
            first.deleted = True
        await office.open()
    await office.settle()
    await office.ask(office.bob, "hi")
    assert not any(word in office.prompt.text for word in ("FIRST", "ANSWER", "QUINCE", "FERN"))
    assert office.prompt.text.count("SECOND") == (2 if history == "on" else 0)
    await make_due(office)
    assert not office.sql(kept) and not pings(office)
    if history == "on" or when == "live":
        assert not office.sql("SELECT 1 FROM question_lines")


async def test_deleting_an_earlier_line_erases_a_private_answer(office):
    await office.staff_for_hr()
    office.will(call("search_employee", query="Bo"))
    first = await office.say(office.ada, "FIRST")
    await office.say(office.ada, "SECOND")
    await office.settle()
    assert office.sql("SELECT 1 FROM private_turns")
    await office.delete(first)
    await office.settle()
    assert not office.sql("SELECT 1 FROM private_turns")
    assert office.sql("SELECT text, answered_privately FROM messages") == [("SECOND", 0)]


async def test_also_one_that_a_full_disk_refused(office):
    await office.staff_for_hr()
    office.sql("CREATE TRIGGER full BEFORE INSERT ON private_turns BEGIN SELECT RAISE(FAIL, 'full'); END")
    office.will(call("search_employee", query="Bo"))
    first = await office.say(office.ada, "FIRST")
    stub = await office.reply_to(await office.say(office.ada, "SECOND"))
    assert "Lindgren" in (await office.push(office.ada, stub, "Show answer")).text
    await office.delete(first)
    await office.settle()
    assert "no longer stored" in (await office.push(office.ada, stub, "Show answer")).text


async def test_deleting_an_earlier_line_withdraws_the_answer_that_is_being_written(office):
    office.will(Reply("early " * 500, token_s=0.02))
    first, _ = await two_lines(office)
    await office.shown("early")
    await office.delete(first)
    assert not await answers(office)
    assert office.sql("SELECT text, answer FROM messages") == [("SECOND", None)]


@pytest.mark.parametrize("how", ["retry", "edit"])
async def test_a_question_that_failed_is_asked_again_with_all_its_lines(office, how):
    office.will(Reply(error=(401, {"message": "bad key"})))
    _, last = await two_lines(office)
    failed = await office.reply_to(last)
    await (office.click(office.bob, failed, "Retry") if how == "retry" else office.edit(last, "SECOND!"))
    await office.settle()
    assert len(office.model.requests) == 2 and "FIRST\n  SECOND" in office.prompt.question


async def test_a_mention_there_is_answered_once(office):
    await office.say(office.bob, "hello")
    await office.mention(office.bob, "is the VPN down?")
    assert len(await answers(office)) == len(office.model.requests) == 1


async def test_in_a_thread_only_its_asker_is_answered(office):
    post = await office.forum_post(office.bob, office.forum, "VPN", "It is down")
    thread = await office.create_thread("printer", office.general)
    opener = await office.say(office.ada, "It jams", thread)
    assert {answer.reply_to for answer in await answers(office)} == {post, opener}
    grown = await office.create_thread("more", await office.say(office.ada, f"<@{office.bob.id}> a word?"))
    for channel in (post.channel, thread, grown):
        await office.say(office.alice, "me too", channel)
    assert len(await answers(office)) == 2


async def test_editing_a_question_that_failed_asks_it_and_one_that_was_answered_does_not(office):
    office.model.script = lambda request: Reply(error=(401, {"message": "bad key"}))
    question = await office.say(office.bob, "VPN?")
    await office.settle()
    office.model.script = lambda request: Reply("Restart it")
    for text in ("the VPN?", "the VPN!"):
        await office.edit(question, text)
        await office.settle()
    assert [post.text for post in await answers(office)][1:] == ["Restart it\nSolved"]


async def test_a_deleted_channel_is_forgotten(office):
    await office.delete_channel(office.forum)
    await office.settle()
    assert office.sql("SELECT channel_id FROM help_channels") == [(int(office.general.id),)]
