"""History follows the channel, and what was erased stays erased."""

import asyncio
import json
import math
import time

import pytest

from bot import clock
from bot.clock import DAY_S
from bot.discord.incoming import fetcher
from tests.office import PHONE, call, find_bo
from tests.rig.model import Reply

FETCH = "GET /channels/{channel}/messages"


async def remembered(office, channel=None):
    await office.ask(office.alice, "what was said?", channel)
    return office.prompt.text


async def test_edits_and_deletions_are_followed(office):
    edited, single, *bulk, _ = [
        await office.say(office.ada, text) for text in ("OLD", "ONE", "TWO", "THREE", "KEPT")
    ]
    office.will(Reply("ANSWERED"), Reply("UNWANTED"), Reply("SLASHED"))
    question = await office.mention(office.bob, "ASKED")
    await office.settle()
    unwanted = await office.ask(office.bob, "STANDS")
    slashed = await office.command(office.bob, "ask", question="BY SLASH")
    await office.edit(edited, "NEW")
    await office.bulk_delete(bulk)
    for post in (single, question, unwanted, slashed):
        await office.delete(post)
    await office.settle()
    seen = await remembered(office)
    assert all(word in seen for word in ("NEW", "KEPT", "STANDS"))
    assert not any(
        word in seen for word in ("OLD", "ONE", "TWO", "THREE", "ASKED", "ANSWERED", "UNWANTED", "SLASH")
    )
    assert office.rest.calls[FETCH] == 0


async def test_a_deleted_thread_channel_or_server_takes_its_history_along(hr_office):
    office = hr_office
    room = await office.create_channel("room")
    threads = [await office.create_channel(name, under=room) for name in "ab"]
    for channel in (office.general, room, *threads):
        await office.ask(office.ada, channel.name, channel)

    async def stored():
        await office.settle()
        return sorted(text for (text,) in office.sql("SELECT text FROM messages"))

    await office.delete_channel(threads[0])
    assert await stored() == ["b", "general", "room"]
    await office.delete_channel(room)
    assert await stored() == ["general"]
    await office.remove_bot(office.server)
    assert await stored() == [] and PHONE.encode() not in office.database_bytes


async def test_the_gap_after_downtime_is_filled_once(office):
    edited, deleted = [await office.say(office.ada, text) for text in ("OLD", "DELETED")]
    office.will(Reply("KEPT ANSWER"), Reply("DROPPED ANSWER"))
    await office.ask(office.bob, "one")
    dropped = await office.ask(office.bob, "two")
    await office.close()
    await office.say(office.ada, "MISSED")
    await office.edit(edited, "NEW")
    await office.bulk_delete([deleted, dropped])
    await office.open()
    await remembered(office)
    seen = await remembered(office)
    assert "MISSED" in seen and "NEW" in seen and seen.count("KEPT ANSWER") == 1
    assert not any(word in seen for word in ("OLD", "DELETED", "DROPPED"))
    assert office.rest.calls[FETCH] == 2  # the other looked for missed questions


async def test_a_new_connection_has_a_gap_too(office):
    await remembered(office)
    async with office.offline(resumable=False):
        await office.say(office.ada, "MISSED")
    await office.settle()
    assert "MISSED" in await remembered(office)
    assert office.rest.calls["PUT /applications/{app}/commands"] == 1


@pytest.mark.parametrize(
    "way", ["clear", "clear category", "off and on", "category off and on", "moved out", "forget"]
)
async def test_what_was_erased_never_comes_back_through_the_gap_fill(empty_office, way):
    office = empty_office
    category = office.add_category("Team")
    room = office.add_channel("room", under=category)
    thread = office.add_channel("thread", under=room)
    await office.open()
    scope = category if "category" in way or way == "moved out" else room

    async def speak(text):
        for channel in (room, thread):
            await office.ask(office.ada, text, channel)

    await speak("ERASED")
    if way == "forget":
        await office.push(office.ada, await office.command(office.ada, "forget"), "Confirm")
    elif way.startswith("clear"):
        await office.admin_confirms("history clear", channel=scope)
    else:
        await office.admin_confirms("history off", channel=scope)
        await speak("ERASED too")
        assert "ERASED" not in await remembered(office, room)
        if way == "moved out":
            await office.close()
            await office.move_channel(room, None)
            await office.open()
            assert "ERASED" not in await remembered(office, room)
        await office.admin("history on", channel=room if way == "moved out" else scope)
        await asyncio.sleep(0.01)  # ids count milliseconds
    await speak("KEPT")
    await office.open()
    for channel in (room, thread):
        seen = await remembered(office, channel)
        assert "KEPT" in seen and "ERASED" not in seen
    assert b"ERASED" not in office.database_bytes


async def test_switching_on_what_is_on_loses_nothing(empty_office):
    await empty_office.say(empty_office.ada, "EARLIER")
    office = await empty_office.open()
    await office.admin("history on")
    assert "EARLIER" in await remembered(office)


async def test_forget_erases_a_person_from_the_files_and_nobody_else(hr_office):
    office = hr_office
    for number in range(600):  # enough for pages to split, which leaves stale copies of rows behind
        person, mark = (office.ada, "HERS") if number % 3 == 0 else (office.bob, "HIS")
        post = await office.say(person, f"{mark} {'x' * (number * 7 % 90)}")
        if number % 5 == 0:
            await office.edit(post, f"{mark} {'y' * (number * 13 % 700)}")
    office.will(
        Reply("HERS answer"), find_bo(), Reply("HERS private"), call("set_reminder", text="HERS", when="P1D")
    )
    for _ in range(3):
        await office.ask(office.ada, "HERS question")
    question = await office.command(office.ada, "forget")
    assert b"HERS" in office.database_bytes
    await office.push(office.ada, question, "Confirm")
    assert b"HERS" not in office.database_bytes
    assert office.sql("SELECT count(*) FROM messages") == [(400,)]
    assert all(office.sql(f"SELECT * FROM {table}") for table in ("rules", "usage", "audit", "staff_people"))


async def test_retention_erases_messages_and_private_answers_and_later_the_audit(hr_office, monkeypatch):
    office, now = hr_office, time.time()
    office.will(find_bo())
    await office.ask(office.ada, "Bo?")
    for days, left in ((29, [1, 1, 1]), (31, [0, 0, 1]), (366, [0, 0, 0])):
        monkeypatch.setattr(time, "time", lambda days=days: now + days * DAY_S)
        monkeypatch.setattr(clock, "MAX_AHEAD_S", math.inf)  # as if Discord's clock had moved too
        await office.app.core.store.expire()
        assert [
            len(office.sql(f"SELECT 1 FROM {t} LIMIT 1")) for t in ("messages", "private_turns", "audit")
        ] == left


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("预算", ["明天下午开会讨论预算"]),
        ("BUDGET q3", ["Q3 budget: 100%"]),
        ("%", ["Q3 budget: 100%"]),
        ("_", []),
        ("' OR 1 --", []),
    ],
)
async def test_search_finds_words_in_this_channel_only(office, query, found):
    other = await office.create_channel("other")
    await office.say(office.ada, "别处的预算 budget q3 100%", other)
    for text in ("明天下午开会讨论预算", "Q3 budget: 100%"):
        await office.say(office.ada, text)
    office.will(call("search_history", query=query))
    await office.ask(office.bob, f"find {query}")
    assert [match["text"] for match in json.loads(office.prompt.results[0])["matches"]] == found


async def test_search_checks_an_older_hit_with_discord(office, monkeypatch):
    monkeypatch.setattr(fetcher, "PAGE", 2)
    monkeypatch.setattr(fetcher, "MAX_PAGES_FOR_A_PROMPT", 1)
    deleted, edited, _, *_ = [
        await office.say(office.ada, t) for t in ("plan A", "plan B", "plan C", "x", "y")
    ]
    await office.settle()
    await office.close()
    await office.delete(deleted)
    await office.edit(edited, "nothing")
    await office.open()
    office.will(call("search_history", query="plan"))
    await office.ask(office.bob, "find it")
    assert [match["text"] for match in json.loads(office.prompt.results[0])["matches"]] == ["plan C"]
    assert not office.sql("SELECT * FROM messages WHERE text IN ('plan A', 'plan B')")


@pytest.mark.parametrize(
    "way", ["stub deleted", "cleared meanwhile", "forgotten meanwhile", "channel deleted offline"]
)
async def test_a_private_turn_is_erased_too(hr_office, way):
    office = hr_office
    room = await office.create_channel("room")
    forget = await office.command(office.ada, "forget")
    office.will(find_bo(), Reply("ERASED answer", first_token_s=0.3 * ("meanwhile" in way)))
    stub = (await office.slash(office.ada, "ask", room, question="ERASED question")).original
    await office.until(lambda: len(office.model.requests) == 2, "the second request")
    if way == "cleared meanwhile":
        await office.admin_confirms("history clear", room)
        assert "no longer stored" in (await office.push(office.ada, stub, "Show answer")).text
    elif way == "forgotten meanwhile":
        await office.push(office.ada, forget, "Confirm")
    await office.settle()
    if way == "stub deleted":
        await office.delete(stub)
    elif way == "channel deleted offline":
        await office.close()
        await office.delete_channel(room)
        await office.open()
    await office.settle()
    assert "ERASED" not in str(
        [office.sql(f"SELECT * FROM {table}") for table in ("messages", "private_turns")]
    )


async def test_a_question_that_is_edited_during_its_private_turn_is_kept_as_edited(hr_office):
    hr_office.will(find_bo(), Reply("found", first_token_s=0.2))
    question = await hr_office.mention(hr_office.ada, "OLD")
    await hr_office.until(lambda: hr_office.model.requests, "the request")
    await hr_office.edit(question, "NEW")
    await hr_office.settle()
    assert hr_office.sql("SELECT text FROM private_turns") == [("NEW",)]


@pytest.mark.parametrize("way", ["removal", "retention"])
async def test_a_removal_and_a_shorter_retention_erase_for_good(office, monkeypatch, way):
    await office.say(office.ada, "ERASED")
    await office.settle()
    if way == "removal":
        await office.remove_bot(office.server)
        await office.settle()
        await office.invite_bot(office.server)
        await office.settle()
    else:
        monkeypatch.setattr(time, "time", lambda now=time.time: now() + 2 * DAY_S)
        monkeypatch.setattr(clock, "MAX_AHEAD_S", math.inf)
        await office.admin_confirms("settings", retention_days=1)
        await office.admin("settings", retention_days=30)
    await office.open()
    assert "ERASED" not in await remembered(office)


async def test_a_message_that_is_deleted_during_the_gap_fill_stays_deleted(empty_office):
    doomed = await empty_office.say(empty_office.ada, "DELETED")
    office = await empty_office.open()
    office.rest.round_trip_s = 0.3
    await office.mention(office.bob, "hi")
    await office.until(lambda: office.rest.calls[FETCH], "the fetch")
    await asyncio.sleep(0.2)  # Discord has listed it, and the list is on its way
    await office.delete(doomed)
    await office.settle()
    assert not office.sql("SELECT * FROM messages WHERE text = 'DELETED'")


async def test_switching_a_category_on_spares_a_channel_that_was_switched_off_by_itself(empty_office):
    category = empty_office.add_category("People")
    room = empty_office.add_channel("hr", under=category)
    office = await empty_office.open()
    for verb, scope in (("off", room), ("off", category), ("on", category)):
        await (office.admin if verb == "on" else office.admin_confirms)(f"history {verb}", channel=scope)
    await office.say(office.ada, "UNRECORDED", room)
    assert "UNRECORDED" not in await remembered(office, room)


async def test_a_message_that_changes_before_it_is_written_is_stored_as_changed(office):
    posts = [await office.say(office.ada, text) for text in ("FIRST", "OLD", "DELETED", "half a pair \ud83d")]
    await office.until(lambda: office.sql("SELECT 1 FROM messages"), "the first write")
    posts += [await office.say(office.ada, text) for text in ("SECOND", "OLD too", "DELETED too")]
    for post in posts:
        if "OLD" in post.text:
            await office.edit(post, "NEW")
        elif "DELETED" in post.text:
            await office.delete(post)
    await office.settle()
    stored = [text for (text,) in office.sql("SELECT text FROM messages ORDER BY id")]
    assert stored == ["FIRST", "NEW", "half a pair ?", "SECOND", "NEW"]


async def test_a_private_threads_title_is_found_by_its_members_alone(office):
    ada, bob = office.ada, office.bob
    thread = await office.create_thread("Severance plan", office.general, private=True, members=[ada])
    await office.join_thread(office.bot, thread)

    async def found(person, query, tool="search_server", where=None):
        office.will(call(tool, query=query), Reply("done"))
        await office.ask(person, "look", where)
        return [match["text"] for match in json.loads(office.prompt.results[0])["matches"]]

    assert await found(ada, "severance") == ["# Severance plan"]
    assert await found(bob, "severance") == await found(bob, "severance", "search_history") == []
    assert "Severance" not in office.prompt.text + office.ever_shown_to(bob)
    assert await found(ada, "severance", "search_history", thread) == ["# Severance plan"]
    thread.name = "Bonus plan"
    await office.update_channel(thread)
    assert await found(ada, "plan") == ["# Bonus plan"]
    assert not office.rest.calls["GET /channels/{channel}"]
    await office.close()
    thread.name = "Hiring plan"
    await office.archive_thread(thread)
    await office.open()
    assert await found(ada, "bonus") == [] and await found(ada, "hiring") == ["# Hiring plan"]
    await office.push(ada, await office.command(ada, "forget"), "Confirm")
    await office.open()
    await office.ask(ada, "hi", thread)
    assert b"Hiring" not in office.database_bytes
