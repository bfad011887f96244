"""Who is in a thread takes a call to Discord, so many texts from one thread share that call."""

import json

import pytest

from tests.office import call

TEXTS = ("FIRST", "SECOND", "THIRD")


@pytest.fixture
async def thread(empty_office):
    office = empty_office
    thread = office.add_thread("plans", office.general, private=True, members=[office.bob, office.bot])
    await office.open()
    return thread


def membership_calls(office):
    return sum(count for route, count in office.rest.calls.items() if "/thread-members/" in route)


async def test_a_private_conversation_asks_once(empty_office, thread):
    office = empty_office
    for text in TEXTS:
        await office.command(office.bob, "ask", thread, question=text, private=True)
    before = membership_calls(office)
    await office.reply_to(await office.dm(office.bob, "and?"))
    assert all(text in office.prompt.text for text in TEXTS) and membership_calls(office) == before + 1
    thread.members.remove(office.bob)
    await office.reply_to(await office.dm(office.bob, "and now?"))
    assert not any(text in office.prompt.text for text in TEXTS)


async def test_a_download_asks_once(empty_office, thread):
    office = empty_office
    for text in TEXTS:
        await office.ask(office.bob, text, thread)
    screen, before = await office.command(office.bob, "me"), membership_calls(office)
    (data,) = (await office.push(office.bob, screen, "Download my data")).files.values()
    assert tuple(row["text"] for row in json.loads(data)["messages"]) == ("# plans", *TEXTS)
    assert membership_calls(office) == before + 1


async def test_their_own_facts_need_no_call(empty_office, thread):
    office = empty_office
    for text in TEXTS:
        office.will(call("remember", text=text))
        await office.ask(office.bob, "remember this", thread)
    before = membership_calls(office)
    await office.reply_to(await office.dm(office.bob, "and?"))
    assert all(text in office.prompt.text for text in TEXTS) and membership_calls(office) == before


async def test_whoever_began_a_private_thread_and_left_it_does_not_download_its_later_title(office):
    bob = office.bob
    thread = await office.create_thread("Chat", office.general, private=True, members=[bob, office.ada])
    await office.ask(bob, "OWN WORDS", thread)
    assert office.prompt.text.count("Chat") == 1
    await office.leave_thread(bob, thread)
    thread.name = "Dismissal"
    await office.update_channel(thread)
    await office.settle()
    assert office.sql("SELECT author_id FROM messages WHERE text = '# Dismissal'") == [(int(bob.id),)]
    (data,) = (await office.push(bob, await office.command(bob, "me"), "Download my data")).files.values()
    assert b"OWN WORDS" in data and b"Dismissal" not in data
