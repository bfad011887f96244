"""Who can read a source, and what becomes of an answer's lock when that changes."""

import pytest

from tests.features.documents.helpers import HANDBOOK, add, answer
from tests.office import PHONE, call, find_bo
from tests.rig.model import Reply
from tests.rig.world import CONNECT, MANAGE_THREADS, READ_HISTORY, VIEW_CHANNEL


def only_for_hr(office, channel, bits=VIEW_CHANNEL):
    channel.deny(office.server.everyone, bits)
    for reader in (office.hr, office.bot):
        channel.allow(reader, bits)
    return channel


async def opens(office, person, stub, text):
    return text in (await office.push(person, stub, "Show answer")).text


@pytest.mark.parametrize("stage", [False, True])
async def test_a_voice_channels_chat_takes_connect(empty_office, stage):
    office = empty_office
    room = only_for_hr(office, office.add_voice_channel("huddle", stage), CONNECT)
    await office.open()
    await office.say(office.ada, "the merger is zebrasecret", room)
    office.will(call("search_server", query="merger"))
    await office.ask(office.bob, "look")
    assert '"matches":[]' in office.prompt.results[0]
    office.will(call("search_server", query="merger"))
    assert await opens(office, office.ada, await office.ask(office.ada, "look"), "zebrasecret")
    assert "zebrasecret" not in office.ever_shown_to(office.bob)
    await office.time_out(office.ada, 3600)  # which takes Connect away
    office.will(call("search_server", query="merger"))
    await office.reply_to(await office.dm(office.ada, "look"))
    assert '"matches":[]' in office.prompt.results[0]


async def test_a_member_who_is_timed_out_reads_no_private_thread_as_a_moderator(empty_office):
    office = empty_office
    cy = office.add_member("cy", office.add_role("Mods", MANAGE_THREADS))
    await office.open()
    thread = await office.create_thread("pay", office.general, private=True, members=[office.ada, office.bot])
    await office.say(office.ada, "the merger is zebrasecret", thread)
    for seconds in (3600, 0):
        await office.time_out(cy, seconds)
        office.will(call("search_server", query="merger"))
        await office.reply_to(await office.dm(cy, "look"))
        assert ("zebrasecret" in office.prompt.results[0]) is not bool(seconds)


async def test_a_collections_answers_are_as_public_as_it_is_open(office):
    added = await add(office, "handbook.md", HANDBOOK, "handbook", readers=office.server.everyone)
    assert "visibility:public" not in added.text and not office.sql(
        "SELECT 1 FROM rules WHERE kind = 'public'"
    )
    assert "25 days" in (await answer(office, office.ada, "leave", "25 days [1]")).text
    await office.admin("permissions allow", tool="docs:handbook", target=office.hr)
    await office.admin("permissions deny", tool="docs:handbook", target=office.server.everyone)
    assert "private" in (await answer(office, office.ada, "laptop", "three years [1]")).text
    assert "three years" not in office.ever_shown_to(office.bob)
    assert "visibility:public" in (await add(office, "more.md", b"More.", "handbook")).text


async def test_a_new_collection_of_the_same_name_opens_no_old_answer(office):
    await add(office, "pay.md", b"Pay is zebrasecret.", "pay", readers=office.hr)
    stub = await answer(office, office.ada, "pay", "zebrasecret")
    assert await opens(office, office.ada, stub, "zebrasecret")
    await office.admin_confirms("docs remove", name="*", collection="pay")
    await add(office, "dates.md", b"Pay day is the 28th.", "pay", readers=office.server.everyone)
    assert not await opens(office, office.ada, stub, "zebrasecret")
    await office.reply_to(await office.dm(office.ada, "again?"))
    assert "zebrasecret" not in office.prompt.text


async def test_a_deleted_channels_lock_stays_shut(empty_office):
    office = empty_office
    closed = only_for_hr(office, office.add_channel("people"))
    await office.open()
    await office.say(office.ada, "the merger is zebrasecret", closed)
    office.will(call("search_server", query="merger"))
    stub = await office.ask(office.ada, "look")
    assert await opens(office, office.ada, stub, "zebrasecret")
    await office.set_roles(office.ada)
    await office.delete_channel(closed)
    assert not await opens(office, office.ada, stub, "zebrasecret")


@pytest.mark.parametrize("shut_out", ["everyone", "one member"])
async def test_where_some_view_a_channel_but_not_its_history_no_old_message_is_shown(empty_office, shut_out):
    office, concerns = empty_office, empty_office.add_channel("concerns")
    if shut_out == "everyone":
        only_for_hr(office, concerns, READ_HISTORY)
    else:
        concerns.deny(office.bob, READ_HISTORY)
    await office.open()
    old = await office.say(office.alice, "the merger is zebrasecret", concerns)
    for reads in (
        call("read_channel"),
        call("search_history", query="merger"),
        call("search_server", query="merger"),
    ):
        office.will(reads)
        stub = await office.ask(office.ada, "look", concerns)
        assert "zebrasecret" not in stub.text and await opens(office, office.ada, stub, "older messages")
    link = f"https://discord.com/channels/{office.server.id}/{concerns.id}/{old.id}"
    assert "private" in (await office.ask(office.ada, f"see {link}", concerns)).text
    assert (await office.ask(office.ada, "hello", concerns)).text == "ok"
    assert ("zebrasecret" in office.prompt.text) is (shut_out == "one member")
    quoting = await office.ask(office.ada, "and this?", concerns, reply_to=old)
    assert ("private" in quoting.text) is (shut_out == "everyone")


async def test_a_lock_passes_to_the_next_answers_and_no_further(hr_office):
    office = hr_office
    office.will(find_bo(), Reply(PHONE), Reply("SECOND"), Reply("THIRD"))
    lookup = await office.dm(office.ada, "Bo?")
    await office.settle()
    await office.reply_to(await office.dm(office.ada, "and?"))
    await office.delete(lookup)
    await office.reply_to(await office.dm(office.ada, "and then?"))
    await office.set_roles(office.ada)
    await office.reply_to(await office.dm(office.ada, "again"))
    assert "SECOND" not in office.prompt.text and "THIRD" in office.prompt.text


async def test_a_public_turn_is_never_told_a_closed_channels_name(empty_office):
    office, news = empty_office, empty_office.add_channel("news")
    closed = only_for_hr(office, office.add_channel("layoffs"))
    await office.open()
    await office.ask(office.ada, f"<#{closed.id}> or <#{news.id}>?")
    assert f"<#{closed.id}> or #news?" in office.prompt.question and "layoffs" not in office.prompt.text
    await office.command(office.ada, "ask", question="which?", private=True)
    assert "#layoffs or #news" in office.prompt.text


async def test_a_linked_message_passes_the_gate(office):
    post = await office.say(office.alice, "zebrasecret", await office.create_channel("news"))
    question = f"see https://discord.com/channels/{office.server.id}/{post.channel.id}/{post.id}"
    await office.ask(office.bob, question)
    assert "zebrasecret" in office.prompt.question
    assert office.sql("SELECT outcome FROM audit WHERE tool = 'read_channel'") == [("OK",)]
    await office.admin("permissions approval", tool="read_channel", role=office.hr, channel=office.general)
    assert "could not open" in (await office.ask(office.bob, question)).text
    assert "zebrasecret" not in office.prompt.text
