"""Stop, Retry, edits, and the conversation behind `Show answer`."""

import asyncio
import time

import pytest

from bot.access import limits
from tests.office import PHONE, call, find_bo
from tests.rig.model import Reply

SLOW = Reply("so far " * 2000, token_s=0.02)
FAILS = Reply(error=(401, {"message": "bad key"}))
LEAVE = '''
    @tool(writes=True, title="Request leave")
    def request_leave(first_day: str) -> str:
        """Ask for days off."""
        return f"filed for {first_day}"
'''


def labels(post):
    return [button["label"] for button in post.buttons]


async def ask_by(office, way, text):
    if way == "mention":
        await office.mention(office.bob, text)
    elif way == "dm":
        await office.dm(office.bob, text)
    else:
        await office.slash(office.bob, "ask", question=text, private=way == "private ask")


@pytest.mark.parametrize("way", ["mention", "dm", "ask", "private ask"])
async def test_stop_keeps_the_words_and_retry_answers_in_their_place(office, way):
    office.will(SLOW, Reply("whole"))
    await ask_by(office, way, "QUESTION")
    reply = await office.shown("so far")
    await office.push(office.bob, reply, "Stop")
    assert "so far" in reply.text and "Stopped." in reply.text and labels(reply) == ["Retry"]
    retry = reply.buttons[0]["custom_id"]
    await asyncio.gather(*(office.press(office.bob, reply, retry) for _ in range(2)))
    await office.settle()
    await office.press(office.bob, reply, retry)
    await office.settle()
    assert "whole" in reply.text and "Retry" not in labels(reply) and len(office.model.requests) == 2
    assert office.prompt.question.endswith("QUESTION") and "so far" not in office.prompt.text
    assert ("whole" in office.ever_shown_to(office.ada)) is (way in ("mention", "ask"))


async def test_an_onlooker_is_refused_in_private(office):
    office.will(SLOW)
    await office.mention(office.bob, "go")
    reply = await office.button("Stop")
    refusals = [(await office.click(office.owner, reply, "Stop")).original]
    assert labels(reply) == ["Stop"]
    await office.push(office.bob, reply, "Stop")
    refusals.append(await office.push(office.owner, reply, "Retry"))
    assert all(one.only_for is office.owner and "who asked" in one.text for one in refusals)
    assert len(office.model.requests) == 1


async def test_retry_after_a_write_asks_again_and_warns(office):
    office.will(call("book", room="A"), FAILS, call("book", room="A"))
    await office.mention(office.bob, "book it")
    reply = await office.button("Confirm")
    await office.push(office.bob, reply, "Confirm")
    assert "may have been made" in reply.text
    await office.open()
    await office.click(office.bob, reply, "Retry")
    assert await office.button("Confirm") is reply and "in the first try" in reply.text
    await office.push(office.bob, reply, "Cancel")
    assert office.ledger == ["A"]


async def test_retry_has_the_rights_of_its_own_moment(hr_office):
    office = hr_office
    office.will(find_bo(), FAILS, find_bo())
    question = await office.mention(office.ada, "Bo?")
    stub = await office.reply_to(question)
    assert labels(stub) == ["Show answer", "Retry"]
    office.server.members[office.ada].clear()
    await office.push(office.ada, stub, "Retry")
    assert office.codes == ["PERMISSION_DENIED"] and PHONE not in office.ever_shown_to(office.ada)


async def test_a_forgotten_command_and_a_deleted_question_are_not_retried(office):
    office.will(FAILS, FAILS)
    question = await office.mention(office.bob, "REGRETTED")
    replies = [await office.reply_to(question), await office.command(office.bob, "ask", question="SECRET")]
    await office.delete(question)
    await office.push(office.bob, await office.command(office.bob, "forget"), "Confirm")
    for reply in replies:
        await office.push(office.bob, reply, "Retry")
        assert "can't find that question" in office.bot_posts()[-1].text
    assert len(office.model.requests) == 2


@pytest.mark.parametrize("first", ["no mention", "bare mention", "failed"])
async def test_an_edit_asks_a_question_that_has_no_answer_once(office, first):
    mention = f"<@{office.bot.id}>"
    office.will(*[FAILS] * (first == "failed"), Reply("ANSWER"))
    text = {"no mention": "hi", "bare mention": mention, "failed": f"{mention} hi"}[first]
    question = await office.say(office.bob, text)
    for edit in ("what now?", "what now??"):
        await office.settle()
        await office.edit(question, f"{mention} {edit}")
    await office.settle()
    await office.open()
    await office.edit(question, f"{mention} after a restart")
    assert (await office.reply_to(question)).text == "ANSWER" and office.prompt.question.endswith("what now?")


async def test_an_update_that_is_no_edit_and_an_edit_past_retention_ask_nothing(office):
    pinned = await office.mention(office.bob, "old", at=time.time() - 3600)
    await office.rest.announce("MESSAGE_UPDATE", pinned)
    ancient = await office.mention(office.bob, "older", at=time.time() - 400 * 86_400)
    await office.edit(ancient, ancient.data["content"] + "!")
    await office.settle()
    assert not office.model.requests


@pytest.mark.parametrize("since", ["nothing", "role removed", "forget"])
async def test_a_reply_to_ones_own_private_answer_goes_on_in_private(hr_office, since):
    office = hr_office
    office.will(find_bo())
    stub = await office.ask(office.ada, "Bo?")
    if since == "forget":
        await office.push(office.ada, await office.command(office.ada, "forget"), "Confirm")
    elif since == "role removed":
        office.server.members[office.ada].clear()
    office.will(Reply("FOLLOWED"))
    second = await office.reply_to(await office.say(office.ada, "again?", reply_to=stub))
    assert (PHONE in office.prompt.text) is (since == "nothing")
    assert "FOLLOWED" in (await office.push(office.ada, second, "Show answer")).text
    other = await office.reply_to(await office.say(office.bob, "and me?", reply_to=stub))
    assert other.text == "ok" and PHONE not in office.prompt.text
    assert "FOLLOWED" not in office.ever_shown_to(office.bob)


@pytest.fixture
async def leave_office(empty_office):
    empty_office.plugin(LEAVE)
    office = await empty_office.open()
    await office.admin("permissions allow", tool="request_leave", target=office.server.everyone)
    return office


async def review(office, stub):
    form = (await office.click(office.bob, stub, "Review")).original
    return await office.until(lambda: form.buttons and form, "the form")


async def test_a_private_form_becomes_the_answer_with_no_further_click(leave_office):
    office = leave_office
    office.will(call("request_leave", first_day="May 3"), call("request_leave", first_day="June 7"))
    await office.mention(office.bob, "book me off")
    first = await review(office, await office.button("Review"))
    assert "**Request leave**\nFirst Day: `May 3`" in first.text and first.only_for is office.bob
    await office.click(office.bob, first, "Confirm")
    await office.until(lambda: labels(first) == ["Review"], "the next step")
    second = await review(office, first)
    await office.push(office.bob, second, "Confirm")
    assert "filed for June 7" in second.text and labels(second) == ["Follow up"]
    assert not any(word in office.ever_shown_to(office.ada) for word in ("May", "June"))


async def test_a_private_answer_that_a_full_disk_refused_still_opens_until_it_is_erased(leave_office):
    office = leave_office
    office.sql("CREATE TRIGGER full BEFORE INSERT ON private_turns BEGIN SELECT RAISE(FAIL, 'full'); END")
    office.will(call("request_leave", first_day="May 3"))
    await office.mention(office.bob, "book me off")
    stub = await office.button("Review")
    answer = await office.push(office.bob, await review(office, stub), "Confirm")
    assert "filed for May 3" in answer.text and "could not save" in answer.text
    assert "who asked" in (await office.push(office.ada, stub, "Show answer")).text
    await office.push(office.bob, await office.command(office.bob, "forget"), "Confirm")
    assert "no longer stored" in (await office.push(office.bob, stub, "Show answer")).text


async def test_one_members_queue_leaves_room_for_the_others(office, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SHARED_FREELY", 3)
    office.will(SLOW)
    for number in range(9):
        await office.mention(office.bob, f"flood {number}")
        slow = await office.button("Stop")
    await office.mention(office.ada, "hi")
    await office.shown("ok")
    await office.push(office.bob, slow, "Stop")
    assert len(office.model.requests) == 4
    assert sum("a lot of questions" in post.text for post in office.bot_posts()) == 1


async def test_deleting_a_failed_reply_leaves_the_answer_that_an_edit_got(office):
    office.will(FAILS, Reply("ANSWER"))
    question = await office.mention(office.bob, "hi")
    failed = await office.reply_to(question)
    await office.edit(question, question.data["content"] + "!")
    await office.settle()
    await office.delete(failed)
    await office.ask(office.bob, "and?")
    assert "ANSWER" in office.prompt.text
