"""A database of format 1 opens whole, as its members and admins see it."""

import json
import re
import sqlite3
import time
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

import pytest

from tests.office import PHONE, call, find_bo
from tests.store.recordings import restore_ids_and_posts

DUMP = Path(__file__).with_name("format_1.sql")
DAY_S = 86_400


def aged(dump, days):
    """Moves every id, time and date by whole days, so that the dump is `days` old whenever the test runs."""
    recorded = int(re.search(r"^-- recorded (\d+)", dump, re.M)[1])
    shift = int(time.time() - recorded) // DAY_S - days
    moves = {
        r"\b\d{19}\b": lambda found: str(int(found[0]) + (shift * DAY_S * 1000 << 22)),
        r"(?<=[,:])\d{10}\b": lambda found: str(int(found[0]) + shift * DAY_S),
        r"\d{4}-\d\d-\d\d": lambda found: str(date.fromisoformat(found[0]) + timedelta(shift)),
    }
    for pattern, move in moves.items():
        dump = re.sub(pattern, move, dump)
    return dump


def rebuild_discord(office, dump):
    """Gives the rig the people, channels and posts that the dump's comments list, under the same ids."""
    office.keepers = office.add_role("Keepers")
    office.cy = office.add_member("cy", office.keepers)
    office.people, office.quiet, office.wiped = map(office.add_channel, ("people", "quiet", "wiped"))
    office.ada_dm, office.bob_dm = map(office.rest.dm_with, (office.ada, office.bob))
    ids = dict(re.findall(r"^-- id (\w+) (\d+)", dump, re.M))
    restore_ids_and_posts(office, ids, map(json.loads, re.findall(r"^-- post (.+)", dump, re.M)))


async def open_old(office, days):
    dump = aged(DUMP.read_text("utf-8"), days)
    rebuild_discord(office, dump)
    with closing(sqlite3.connect(office.settings["DATABASE_PATH"])) as connection:
        connection.executescript(dump)
        # The rig, unlike Discord, does not have the commands of that day, so they must be sent again.
        connection.executescript("UPDATE facts SET value = 'outdated' WHERE name = 'commands'")
    office.plugin()
    return await office.open()


@pytest.fixture
async def office(empty_office):
    return await open_old(empty_office, days=1)


def old_post(office, text):
    return next(post for post in office.bot_posts() if text in post.text)


async def test_history_reaches_a_public_prompt_without_what_was_private(office):
    await office.ask(office.bob, "what did I miss?")
    for kept in ("BLUEBIRD", "128*256", "It is 32768.", "Lunch is at noon.", "Answered in private"):
        assert kept in office.prompt.text
    assert not any(private in office.prompt.text for private in (PHONE, "KESTREL", "PUFFIN"))


async def test_what_was_erased_or_said_with_history_off_is_not_fetched_again(office):
    await office.say(office.alice, "still off: PLOVER", office.quiet)
    for channel in (office.general, office.wiped, office.quiet):
        await office.ask(office.bob, "what did I miss?", channel)
        assert not any(word in office.prompt.text for word in ("MAGPIE", "HERON", "OSPREY", "PLOVER"))


async def test_deleting_an_old_reply_erases_its_answer(office):
    await office.delete(old_post(office, "32768"))
    await office.settle()
    await office.ask(office.bob, "what did I miss?")
    assert "128 times 256" in office.prompt.text and "32768" not in office.prompt.text


async def test_a_reply_that_was_left_unfinished_is_marked(office):
    await office.until(lambda: [p for p in office.bot_posts() if p.channel is office.wiped], "the note")


async def test_each_private_conversation_goes_on(office):
    await office.reply_to(await office.dm(office.bob, "my word?"))
    assert "PUFFIN" in office.prompt.text and "KESTREL" not in office.prompt.text
    await office.reply_to(await office.dm(office.ada, "again"))
    assert "KESTREL" in office.prompt.text and PHONE in office.prompt.text


async def test_an_old_show_answer_button_opens_for_the_asker_while_she_has_the_role(office):
    stub = old_post(office, "Show answer")
    assert stub.buttons[0]["custom_id"] == f"show:{stub.reply_to.id}"
    assert "who asked" in (await office.push(office.bob, stub, "Show answer")).text
    shown = await office.push(office.ada, stub, "Show answer")
    assert shown.only_for is office.ada and PHONE in shown.text and "Used: Staff search" in shown.text
    office.server.members[office.ada].clear()
    assert "no longer use" in (await office.push(office.ada, stub, "Show answer")).text


async def test_a_private_conversation_goes_with_the_role_and_a_private_reminder_stays(office):
    office.server.members[office.ada].clear()
    await office.reply_to(await office.dm(office.ada, "again"))
    assert "KESTREL" not in office.prompt.text and PHONE not in office.prompt.text
    assert PHONE in (await office.command(office.ada, "reminders")).text


async def test_results_that_were_made_public_still_need_a_click_to_leave(office):
    office.will(call("post_outside", text="harmless"))
    await office.ask(office.bob, "send it out")
    office.will(call("post_outside", text="555-0188"))
    await office.mention(office.bob, "send it out", office.people)
    await office.push(office.bob, await office.button("Cancel"), "Cancel")
    assert "555-0188" in office.prompt.text and office.ledger == ["harmless"]


async def test_rules_of_each_kind_hold(office):
    async def offered(person, channel):
        await office.ask(person, "hello", channel)
        return {"search_employee", "calculate", "book"}.intersection(office.prompt.tools)

    assert await offered(office.ada, office.general) == {"search_employee", "calculate", "book"}
    assert await offered(office.cy, office.general) == {"book"}
    assert await offered(office.bob, office.people) == {"calculate"}
    for channel, public in ((office.general, False), (office.people, True)):
        office.will(find_bo())
        assert (PHONE in (await office.ask(office.ada, "Bo?", channel)).text) is public


async def test_settings_hold(office):
    shown = (await office.admin("settings")).text
    for value in ("Asia/Tokyo", "90", "5,000,000", f"<@&{office.keepers.id}>"):
        assert value in shown
    await office.ask(office.bob, "hello")
    assert "Sign off with ACME-OUT." in office.prompt.text


async def test_the_directory_is_searched_with_no_new_import(office):
    assert "staff.csv" in (await office.command(office.cy, "directory status")).text
    for query, phone in (("lindgren", PHONE), ("张三", "555-0188"), ("zhangsan", "555-0188")):
        office.will(call("search_employee", query=query))
        await office.ask(office.ada, "look it up")
        assert phone in office.prompt.results[0]


async def test_audit_and_usage_are_listed(office):
    searches = (await office.admin("audit", tool="search_employee")).text
    assert "Bo Lindgren" in searches and f"/permissions allow <@&{office.hr.id}>" in searches
    usage = (await office.admin("usage")).text
    assert f"<@{office.ada.id}>" in usage and "4,259" in usage


async def test_reminders_are_listed_for_their_owners(office):
    of_bob, of_ada = [(await office.command(who, "reminders")).text for who in (office.bob, office.ada)]
    assert "water the fern" in of_bob and PHONE not in of_bob
    assert f"ring {PHONE}" in of_ada and "fern" not in of_ada


async def test_reminders_fire_and_the_private_one_stays_private(empty_office):
    office = await open_old(empty_office, days=8)

    async def ping_for(person):
        def found():
            return [p for p in office.bot_posts() if p.text.startswith("⏰") and person.id in p.text]

        return (await office.until(found, f"{person.name}'s reminder"))[0]

    assert "water the fern" in (await ping_for(office.bob)).text
    assert PHONE in (await office.push(office.ada, await ping_for(office.ada), "Show answer")).text
    assert PHONE not in office.ever_shown_to(office.bob)
