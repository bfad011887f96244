"""Discord fails, and no answer is lost, doubled or left hanging."""

import discord
import pytest

from bot.discord.commands import tree
from bot.discord.outgoing import reply
from tests.office import PHONE
from tests.rig.limits import Refused
from tests.rig.model import Reply

SEND, EDIT = "POST /channels/{channel}/messages", "PATCH /channels/{channel}/messages/{message}"


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(reply, "RETRY_PAUSES_S", (0.01, 0.01, 0.01))
    monkeypatch.setattr(tree, "RETRY_SYNC_S", 0.01)


@pytest.mark.parametrize("route", [SEND, EDIT])
@pytest.mark.parametrize("status", [503, 403])
async def test_a_discord_failure_causes_no_duplicate_and_no_hang(office, route, status):
    faults = [Refused(status, 0, "no")] * 2
    office.rest.fail = lambda asked: faults.pop() if asked == route and faults else None
    office.will(Reply("one two three", token_s=0.03))
    await office.ask(office.bob, "count")
    if status == 503:
        assert [post.text for post in office.bot_posts()] == ["one two three"]
    else:
        assert faults.pop() and len(office.bot_posts()) <= 1
    assert (await office.ask(office.bob, "next")).text == "ok"


@pytest.mark.parametrize("part", [0, 1])
async def test_a_send_that_failed_after_it_arrived_is_not_doubled_or_left_stale(office, monkeypatch, part):
    monkeypatch.setattr(reply, "EDIT_GAP_S", 0.01)
    monkeypatch.setattr(reply, "RETRY_PAUSES_S", (0.1,))
    request, lost = office.client.http.request, []

    async def losing_one_response(route, **more):
        response = await request(route, **more)
        if route.path.endswith("/messages") and not lost and len(office.bot_posts()) > part:
            lost.append(route)
            raise ConnectionResetError
        return response

    office.client.http.request = losing_one_response
    words = [letter * 400 for letter in "abcdefg"]
    office.will(Reply(" ".join(words), token_s=0.04))
    await office.ask(office.bob, "count")
    assert lost and " ".join(post.text for post in office.bot_posts()).split() == words


async def test_a_turn_that_is_cancelled_during_a_global_429_does_not_freeze_the_bot(empty_office):
    await empty_office.say(empty_office.ada, "earlier")
    office = await empty_office.open()
    limited = Refused(429, 0, "limited")
    limited.body |= {"retry_after": 0.3, "global": True}
    faults = [limited]
    office.rest.fail = lambda route: faults.pop() if faults else None
    question = await office.dm(office.bob, "hi")
    await office.until(lambda: office.rest.refusals, "the 429")
    await office.delete(question)
    assert (await office.ask(office.bob, "next")).text == "ok" and len(office.bot_posts()) == 1


async def test_an_answer_that_automod_blocks_becomes_a_notice(office):
    faults = [Refused(400, 200000, "blocked")]
    office.rest.fail = lambda route: faults.pop() if route == SEND and faults else None
    assert "filters blocked" in (await office.ask(office.bob, "swear")).text


async def test_a_question_during_a_dropped_socket_is_answered_once(office):
    async with office.offline(resumable=True):
        question = await office.mention(office.bob, "hi")
    await office.shown("ok")
    await office.reply_to(question)
    assert len(office.bot_posts()) == 1


async def test_an_outage_while_streaming_does_not_end_the_turn(office, monkeypatch):
    monkeypatch.setattr(reply, "EDIT_GAP_S", 0.01)
    faults = [Refused(503, 0, "down")] * 8
    office.rest.fail = lambda route: faults.pop() if route == EDIT and faults else None
    office.will(Reply("word " * 30 + "END", token_s=0.02))
    assert (await office.ask(office.bob, "go")).text.endswith("END") and not faults


async def test_a_reply_that_discord_never_took_whole_is_marked_at_the_next_start(office):
    office.rest.fail = lambda route: Refused(503, 0, "down") if route == SEND and office.bot_posts() else None
    office.will(Reply(deltas=[{"content": "word " * 600}]))
    await office.ask(office.bob, "go")
    office.rest.fail = lambda route: None
    await office.open()
    assert "interrupted" in office.bot_posts()[-1].text


async def test_ask_goes_on_when_its_acknowledgement_arrived_but_seemed_to_fail(office, monkeypatch):
    send, lost = discord.InteractionResponse.send_message, []

    async def losing_one_response(self, *text, **more):
        sent = await send(self, *text, **more)
        if not lost:
            lost.append(sent)
            self._response_type = None
            raise ConnectionResetError
        return sent

    monkeypatch.setattr(discord.InteractionResponse, "send_message", losing_one_response)
    await office.command(office.bob, "ask", question="hi")
    assert lost and [post.text for post in office.bot_posts()] == ["> hi\n\nok"]


async def test_a_failed_sync_of_the_commands_is_tried_again(empty_office):
    faults = [Refused(503, 0, "down")]
    empty_office.rest.fail = lambda route: faults.pop() if route.startswith("PUT") and faults else None
    office = await empty_office.open()
    assert "✅" in (await office.command(office.bob, "tools")).text and not faults


async def test_a_failed_look_up_does_not_make_a_member_a_stranger(office, caplog):
    faults = [Refused(503, 0, "down")] * 2
    office.rest.fail = lambda route: faults.pop() if "/members/" in route and faults else None
    replies = [(await office.reply_to(await office.dm(office.bob, "hi"))).text for _ in range(3)]
    assert ["try again" in text for text in replies] == [True, True, False]
    caplog.clear()


async def test_a_server_that_is_unavailable_stays_served(empty_office):
    office = await empty_office.open()
    await office.gateway.dispatch("GUILD_DELETE", {"id": office.server.id, "unavailable": True})
    assert (await office.reply_to(await office.dm(office.bob, "hi"))).text == "ok"


@pytest.mark.parametrize("same_bot", [True, False])
async def test_a_removal_during_downtime_erases_the_server_but_another_token_does_not(hr_office, same_bot):
    office = hr_office
    await office.close()
    office.add_server("Second", office.owner)
    office.gateway.servers.remove(office.server)
    if not same_bot:
        office.sql("UPDATE servers SET application_id = 1")
    await office.open()
    await office.tidy()
    assert (PHONE.encode() in office.database_bytes) is not same_bot
