"""Nothing that the bot may have missed a change to reaches a prompt, until Discord has vouched for it."""

import re
import time
from unittest.mock import AsyncMock

import pytest

from bot.clock import DAY_S
from bot.discord.incoming import fetcher
from bot.store.connection import sqlite3
from tests.office import call, find_bo
from tests.rig.limits import Refused
from tests.rig.model import Reply
from tests.rig.world import READ_HISTORY, VIEW_CHANNEL


async def remembered(office, channel=None, person=None):
    await office.ask(person or office.alice, "what was said?", channel)
    return office.prompt.text


@pytest.mark.parametrize("following", [10, 45])
async def test_a_message_deleted_during_downtime_stays_out_however_many_follow(
    office, monkeypatch, following
):
    monkeypatch.setattr(fetcher, "PAGE", 10)
    _, deleted = [await office.say(office.ada, text) for text in ("KEPT", "DELETED")]
    await office.settle()
    await office.close()
    await office.delete(deleted)
    for _ in range(following):
        await office.say(office.ada, "chat")
    await office.open()
    seen = await remembered(office)
    assert "DELETED" not in seen
    assert ("KEPT" in seen, "Earlier messages are left out" in seen) == (following == 10, following > 10)


async def test_while_discord_fails_only_what_the_bot_heard_is_used(office):
    await office.say(office.ada, "EARLIER")
    await office.settle()
    await office.open()
    await office.say(office.ada, "HEARD")
    works, office.rest.fail = (
        office.rest.fail,
        lambda route: route.startswith("GET /ch") and Refused(503, 0, "down"),
    )
    seen = await remembered(office)
    assert "HEARD" in seen and "EARLIER" not in seen
    office.rest.fail = works
    assert "EARLIER" in await remembered(office)


@pytest.mark.parametrize("way", ["dm", "reply in a dm", "mention", "mention with history off", "edited dm"])
async def test_a_private_turn_that_went_during_downtime_is_not_replayed(hr_office, way):
    office = hr_office
    if "off" in way:
        await office.admin_confirms("history off")
    await office.reply_to(await office.dm(office.ada, "KEPT"))
    await office.command(office.ada, "ask", question="SLASHED", private=True)
    office.will(find_bo(), Reply("found"))
    post = await (office.dm if "dm" in way else office.mention)(office.ada, "DELETED")
    reply = await office.reply_to(post)
    await office.close()
    await (office.edit(post, "new") if "edited" in way else office.delete(reply if "reply" in way else post))
    await office.open()
    await office.reply_to(await office.dm(office.ada, "again"))
    assert "KEPT" in office.prompt.text and "SLASHED" in office.prompt.text
    assert "DELETED" not in office.prompt.text + str(office.sql("SELECT * FROM private_turns"))


@pytest.mark.parametrize("private_thread", [False, True])
async def test_what_changed_while_the_bot_could_not_view_a_channel_is_checked(office, private_thread):
    room = await office.create_channel("room")
    if private_thread:
        room = await office.create_thread("thread", room, private=True, members=[office.alice, office.bot])

    async def let_in(allowed):
        if private_thread:
            await (office.join_thread if allowed else office.leave_thread)(office.bot, room)
        else:
            (room.allow if allowed else room.deny)(office.bot, VIEW_CHANNEL)
            await office.update_channel(room)

    deleted = await office.say(office.alice, "DELETED", room)
    await remembered(office, room)
    await let_in(False)
    await office.delete(deleted)
    await office.say(office.alice, "MISSED", room)
    office.will(call("search_history", query="deleted"))
    await office.command(office.alice, "ask", room, question="what was said?")
    assert "DELETED" not in office.prompt.text
    await let_in(True)
    seen = await remembered(office, room)
    assert "MISSED" in seen and "DELETED" not in seen


async def test_a_private_channel_has_history_once_the_bot_is_added(empty_office):
    room = empty_office.add_channel("room")
    room.deny(empty_office.bot, VIEW_CHANNEL)
    await empty_office.say(empty_office.ada, "EARLIER", room)
    office = await empty_office.open()
    room.allow(office.bot, VIEW_CHANNEL | READ_HISTORY)
    await office.update_channel(room)
    assert "EARLIER" in await remembered(office, room)


async def test_a_deletion_that_a_full_disk_refused_is_made_good(office, monkeypatch, caplog):
    async def full(*_):
        raise sqlite3.OperationalError("database or disk is full")

    _, deleted = [await office.say(office.ada, text) for text in ("KEPT", "DELETED")]
    await remembered(office)
    with monkeypatch.context() as patch:
        patch.setattr(office.app.core.store.db, "transaction", full)
        await office.delete(deleted)
        await office.settle()
    caplog.clear()
    seen = await remembered(office)
    assert "KEPT" in seen and "DELETED" not in seen + str(office.sql("SELECT text FROM messages"))


@pytest.mark.parametrize("when", ["afterwards", "meanwhile", "during downtime"])
@pytest.mark.parametrize("direct", [False, True])
async def test_a_removed_file_and_words_edited_out_are_gone(office, when, direct):
    ask = office.dm if direct else office.mention
    office.will(
        call("calculate", expression="7351+1"), Reply("done", first_token_s=0.1 * (when == "meanwhile"))
    )
    post = await ask(office.ada, "add 7351", files={"a.txt": b"REMOVED", "b.txt": b"STAYS"})
    await office.until(lambda: len(office.model.requests) == 2, "the second request")
    if when != "meanwhile":
        await office.settle()
    if when == "during downtime":
        await office.close()
    await office.remove_attachment(post, "a.txt")
    await office.edit(post, post.data["content"].replace("7351", "it"))
    await (office.open() if when == "during downtime" else office.settle())
    await office.reply_to(await ask(office.ada, "again"))
    assert "STAYS" in office.prompt.text
    assert not re.search(r"REMOVED|\b7351", str(office.prompt.body))


async def test_a_channel_is_named_only_to_those_who_can_view_it(empty_office):
    office = empty_office
    secret = office.add_channel("layoffs")
    secret.deny(office.bob, VIEW_CHANNEL)
    await office.open()
    await office.say(office.ada, f"see <#{secret.id}>")
    await office.settle()
    office.sql("UPDATE messages SET text = 'see #layoffs'")  # as format 1 stored it
    await office.open()
    for person, is_named in ((office.bob, False), (office.alice, True)):
        calls = [
            ("search_history", {"query": "see"}),
            ("search_server", {"query": "see"}),
            ("read_channel", {}),
        ]
        office.will(Reply(calls=calls), Reply("ok"))
        await office.command(person, "ask", question=f"and <#{secret.id}>?", private=True)
        assert ("layoffs" in office.prompt.text) == is_named
    assert "and #layoffs?" in office.prompt.question and all("#layoffs" in r for r in office.prompt.results)


@pytest.mark.parametrize("offline", [False, True])
async def test_a_threads_copy_of_an_answer_goes_with_the_question(office, offline):
    office.will(Reply("COPIED"))
    question = await office.mention(office.ada, "q")
    thread = await office.create_thread("thread", await office.reply_to(question))
    assert "COPIED" in await remembered(office, thread)
    if offline:
        await office.close()
    await office.delete(question)
    await (office.open() if offline else office.settle())
    assert "COPIED" not in await remembered(office, thread)
    assert not office.sql("SELECT 1 FROM messages WHERE text = 'COPIED'")


async def test_polls_and_stickers_have_words(office):
    poll = await office.say(office.ada, "", poll=["Lunch?", "Soup", "Rice"])
    await office.say(office.ada, "", stickers=["wave"])
    await office.ask(office.bob, "which?", reply_to=poll)
    assert (
        "[Poll] Lunch?\n  - Soup\n  - Rice" in office.prompt.question
        and "[Sticker: wave]" in office.prompt.text
    )


async def test_a_huge_answer_leaves_the_history_in_place(office):
    await office.say(office.ada, "EARLIER")
    await office.ask(office.bob, "write")
    office.sql("UPDATE messages SET answer = ? WHERE text = 'write'", "字" * 100_000)
    assert "EARLIER" in await remembered(office) and len(office.prompt.text) < 10_000


async def test_the_prompt_gives_times_and_its_start_stays_the_same(empty_office):
    noon = (time.time() // DAY_S - 2.5) * DAY_S
    for minutes in (0, 1, 45):
        await empty_office.say(empty_office.ada, f"at {minutes}", at=noon + minutes * 60)
    office = await empty_office.open()
    await remembered(office)
    first = "\n".join(message["content"] for message in office.prompt.body["messages"])
    assert re.search(r"\[\w+day \S+ 12:00]\n@ada: at 0\s+@ada: at 1\s+\[12:45]\n@ada: at 45", first)
    await remembered(office)
    later = "\n".join(message["content"] for message in office.prompt.body["messages"])
    assert later.startswith(first[: first.index("[Sent on")].rstrip())


@pytest.mark.parametrize("changed", ["the bot's roles", "a role's permissions"])
async def test_what_was_deleted_while_roles_kept_the_bot_out_is_in_no_prompt(empty_office, changed):
    office, readers = empty_office, empty_office.add_role("Readers", VIEW_CHANNEL)
    office.server.everyone.permissions &= ~VIEW_CHANNEL
    for person in (office.bot, office.bob):
        office.server.members[person] = [readers]
    await office.open()
    office.gateway.dispatch_access = AsyncMock()  # Discord promises no channel update for a loss of access
    said = await office.say(office.bob, "zebrasecret")
    await office.ask(office.bob, "hi")
    assert "zebrasecret" in office.prompt.text

    async def let_in(may_view):
        if changed == "the bot's roles":
            await office.set_roles(office.bot, *[readers] * may_view)
        else:
            readers.permissions = VIEW_CHANNEL * may_view
            await office.update_role(readers)
        await office.settle()

    await let_in(False)
    await office.delete(said)
    await let_in(True)
    await office.ask(office.bob, "hi again")
    assert "zebrasecret" not in office.prompt.text
