"""`/history` asks before it erases, and reaches only what the admin can view."""

import pytest

from tests.rig.world import VIEW_CHANNEL


def stored(office):
    return sorted(text for (text,) in office.sql("SELECT text FROM messages"))


@pytest.mark.parametrize("verb", ["clear", "off"])
async def test_it_says_how_much_and_waits(office, verb):
    for text in "abc":
        await office.say(office.ada, text)
    await office.settle()
    question = await office.admin(f"history {verb}")
    assert "entries: 3" in question.text
    await office.push(office.owner, question, "Cancel")
    await office.say(office.ada, "d")
    await office.settle()
    assert stored(office) == list("abcd")
    await office.admin_confirms(f"history {verb}")
    assert stored(office) == []


@pytest.mark.parametrize("verb", ["clear", "off"])
async def test_a_channel_that_the_admin_cannot_view_is_left_alone(empty_office, verb):
    office, alice = empty_office, empty_office.alice
    category = office.add_category("Team")
    board, room = (office.add_channel(name, under=category) for name in ("board", "room"))
    board.deny(alice, VIEW_CHANNEL)
    thread = office.add_thread("pay", office.general, private=True, members=[office.ada, office.bot])
    await office.open()
    for channel in (board, room, thread):
        await office.say(office.ada, channel.name, channel)
    await office.settle()
    for closed in (board, thread):
        assert "cannot view" in (await office.command(alice, f"history {verb}", channel=closed)).text
    question = await office.command(alice, f"history {verb}", channel=category)
    assert "entries: 1" in question.text and "left as they are (1)" in question.text
    await office.push(alice, question, "Confirm")
    await office.open()
    await office.ask(office.ada, "later", board)
    assert stored(office) == ["board", "later", "pay"] and "@ada: board" in office.prompt.text


@pytest.mark.parametrize("offline", [False, True])
async def test_a_move_into_a_category_with_history_off_erases(empty_office, offline):
    office = empty_office
    category, room = office.add_category("People"), office.add_channel("room")
    await office.open()
    await office.admin_confirms("history off", channel=category)
    await office.admin("history on", channel=room)
    await office.ask(office.ada, "ERASED", room)
    if offline:
        await office.close()
    await office.move_channel(room, category)
    await (office.open() if offline else office.settle())
    assert b"ERASED" not in office.database_bytes
    await office.move_channel(room, None)
    await office.ask(office.ada, "later", room)
    assert stored(office) == [] and "ERASED" not in office.prompt.text


@pytest.mark.parametrize("way", ["clear the thread", "parent off"])
async def test_an_archived_thread_is_erased_too(office, way):
    thread = await office.create_thread("old", office.general)
    await office.admin_confirms("history off")
    await office.admin("history on", thread)
    await office.say(office.ada, "ERASED", thread)
    await office.archive_thread(thread)
    await office.settle()
    assert stored(office) == ["ERASED"]
    verb, scope = ("off", office.general) if way == "parent off" else ("clear", thread)
    await office.admin_confirms(f"history {verb}", channel=scope)
    await office.ask(office.ada, "later", thread)
    assert stored(office) == ([] if way == "parent off" else ["later"]) and "ERASED" not in office.prompt.text
