"""`search_server` finds what the asker can read, and nothing else."""

import time

import pytest

from bot.clock import DAY_S, id_at
from bot.features.channels import index
from bot.store.connection import DatabaseFile
from tests.office import PHONE, call, find_bo
from tests.rig.model import Reply
from tests.rig.world import READ_HISTORY, VIEW_CHANNEL
from tests.store.test_upgrade import open_old

FETCHES = ("GET /channels/{channel}/messages", "GET /channels/{channel}/messages/{message}")


async def texts(office, person, query, **more):
    result = await office.use(person, "search_server", query=query, **more)
    return [match["text"] for match in result["matches"]]


async def test_a_hit_has_its_channel_author_time_and_link_and_an_open_channel_keeps_it_public(company):
    office = await company.open()
    post = await office.say(office.ada, "We decided to ship on Friday", office.launch_room)
    result = await office.use(office.bob, "search_server", query="decide shipping")
    (hit,) = result["matches"]
    assert (hit["channel"], hit["from"], result["may_be_more"]) == ("#launch", "@ada", False)
    assert hit["link"] == f"https://discord.com/channels/{office.server.id}/{post.channel.id}/{post.id}"
    assert hit["time"].startswith(time.strftime("%Y-", time.gmtime())) and "Friday" in office.answer.text


@pytest.mark.parametrize("way", ["no view", "no history", "private thread", "other server", "history off"])
async def test_a_closed_channel_looks_like_none(company, way):
    office = company
    if way == "private thread":
        closed = office.add_thread(
            "vault", office.launch_room, private=True, members=[office.ada, office.bot]
        )
    else:
        closed = office.add_channel(
            "vault", office.add_server("B", office.owner) if way == "other server" else None
        )
    if way.startswith("no "):
        closed.deny(office.bob, VIEW_CHANNEL if way == "no view" else READ_HISTORY)
    await office.open()
    if way == "history off":
        await office.admin_confirms("history off", channel=closed)
    for _ in range(12):
        post = await office.say(
            office.owner if way == "other server" else office.ada, "merger KESTREL", closed
        )
    await office.say(office.ada, "the merger of two lists", office.launch_room)
    result = await office.use(office.bob, "search_server", query="merger kestrel")
    assert [hit["channel"] for hit in result["matches"]] == ["#launch"] and not result["may_be_more"]
    missing = await office.use(office.bob, "read_channel", channel="nowhere")
    assert missing["code"] == "CHANNEL_NOT_FOUND"
    for name in ("vault", closed.id, f"<#{closed.id}>"):
        assert await office.use(office.bob, "read_channel", channel=name) == missing
    answer = await office.ask(
        office.bob, f"https://discord.com/channels/{office.server.id}/{closed.id}/{post.id}"
    )
    assert "could not open" in answer.text
    assert not any("KESTREL" in request.text for request in office.model.requests)


@pytest.mark.parametrize("how", ["search", "recap", "link"])
async def test_one_overwrite_makes_it_private_and_losing_the_channel_locks_it(company, how):
    company.launch_room.deny(company.alice, VIEW_CHANNEL)
    office = await company.open()
    post = await office.say(office.ada, "codename KESTREL", office.launch_room)
    calls = {
        "search": [call("search_server", query="codename")],
        "recap": [call("read_channel", channel="launch")],
    }
    office.will(*calls.get(how, []), lambda request: Reply("It is KESTREL" * ("KESTREL" in request.text)))
    link = f"https://discord.com/channels/{office.server.id}/{post.channel.id}/{post.id}"
    stub = await office.ask(office.bob, link if how == "link" else "codename?")
    assert "KESTREL" in (await office.push(office.bob, stub, "Show answer")).text
    assert "KESTREL" not in office.ever_shown_to(office.alice)
    office.launch_room.deny(office.bob, VIEW_CHANNEL)
    await office.update_channel(office.launch_room)
    assert "KESTREL" not in (await office.push(office.bob, stub, "Show answer")).text
    await office.reply_to(await office.dm(office.bob, "again"))
    assert "KESTREL" not in office.prompt.text


async def test_a_public_answer_brings_its_label_along(company):
    company.plugin()
    office = await company.open()
    await office.staff_for_hr()
    await office.admin("permissions results", tool="search_employee", visibility="public")
    office.will(find_bo())
    await office.ask(office.ada, "what is Bo's number?", office.launch_room)
    office.will(call("search_server", query="number"), call("post_outside", text=PHONE))
    await office.mention(office.bob, "find it and send it out")
    await office.push(office.bob, await office.button("Cancel"), "Cancel")
    assert PHONE in office.prompt.results[0] and not office.ledger


async def test_what_went_during_downtime_or_was_forgotten_is_never_returned_nor_fetched_again(company):
    office = await company.open()
    room, thread = office.launch_room, await office.create_thread("side", office.launch_room)
    deleted, edited, _ = [await office.say(office.alice, f"plan {n}", room) for n in ("GONE", "OLD", "KEPT")]
    await office.say(office.ada, "plan HERS", room)
    await office.say(office.alice, "plan THREAD", thread)
    office.will(Reply("UNSAID"))
    reply = await office.ask(office.alice, "plan asked", room)
    await office.push(office.ada, await office.command(office.ada, "forget"), "Confirm")
    await office.close()
    await office.bulk_delete([deleted, reply])
    await office.edit(edited, "nothing")
    await office.delete_channel(thread)
    await office.open()
    start = len(office.model.requests)
    assert sorted(await texts(office, office.bob, "plan")) == ["plan KEPT", "plan asked"]
    await office.use(office.bob, "read_channel", channel="launch")
    seen = "".join(r.text for r in office.model.requests[start:]) + str(office.sql("SELECT * FROM messages"))
    assert not any(word in seen for word in ("GONE", "OLD", "HERS", "THREAD", "UNSAID"))


async def test_only_the_hits_are_verified_and_only_once(company):
    office = await company.open()
    await office.say(office.ada, "the plan", office.launch_room)
    await office.say(office.ada, "something else", office.people)
    await office.settle()
    await office.open()
    for _ in range(2):
        assert "the plan" in await texts(office, office.ada, "plan")
    assert [office.rest.calls[route] for route in FETCHES] == [0, 1]


async def test_threads_and_forum_posts_are_found_also_when_archived(company):
    forum = company.add_forum("help")
    office = await company.open()
    origin = await office.say(office.ada, "vpn origin", office.launch_room)
    public = await office.create_thread("side", origin)
    private = await office.create_thread(
        "pay", office.launch_room, private=True, members=[office.bob, office.bot]
    )
    await office.forum_post(office.ada, forum, "Network", "vpn post")
    await office.ask(office.ada, "vpn public", public)
    await office.say(office.bob, "vpn private", private)
    for thread in (public, private):
        await office.archive_thread(thread)
    result = await office.use(office.bob, "search_server", query="vpn")
    assert {hit["text"]: hit["channel"] for hit in result["matches"]} == {
        "# side\nvpn origin": "#launch",
        "vpn public": "#launch › side",
        "vpn private": "#launch › pay",
        "# Network\nvpn post": "#help › Network",
    }
    assert "Show answer" in office.answer.text


async def test_the_best_hit_comes_first_however_many_are_newer(company):
    office, date = await company.open(), "The launch date is 3 May"
    for text in (date, "发布日期定在五月三日", "Budget", "含税"):
        await office.say(office.ada, text, office.launch_room)
    await office.settle()
    insert_chatter(office, 700, "launch chatter 今天 发布")
    for arguments, first in [
        ({"query": "what is the launch date"}, [date]),
        ({"query": "launch date decision"}, [date]),
        ({"query": "launch budgets"}, ["Budget"]),
        ({"query": "发布日期是哪天"}, ["发布日期定在五月三日"]),
        ({"query": "税"}, ["含税"]),
        ({"query": 'date" OR NEAR( *'}, [date]),
        ({"query": "launch", "author": "ada"}, [date]),
        ({"query": "launch", "author": f"<@{office.ada.id}>"}, [date]),
        ({"query": "launch", "author": "nobody"}, []),
        ({"query": "date", "since": "PT0S"}, []),
    ]:
        assert (await texts(office, office.bob, **arguments))[:1] == first, arguments
        await office.admin_confirms("history clear")  # or the next search would find this answer


async def test_what_the_index_has_yet_to_take_in_is_found_all_the_same(company, monkeypatch):
    monkeypatch.setattr(index, "MAX_BATCHES_BEFORE_A_SEARCH", 0)
    office = await company.open()
    for channel in (office.launch_room, office.people):
        await office.say(office.ada, f"The launch date, says {channel.name}", channel)
    await office.settle()
    insert_chatter(office, 400, "launch chatter")
    found = await texts(office, office.bob, "launch date")
    assert found[0] == "The launch date, says launch" and "people" not in str(found)


def insert_chatter(office, count, text):
    """As another program would. They count as commands, of which Discord has no message."""
    server, channel = int(office.server.id), int(office.launch_room.id)
    office.sql(
        """INSERT INTO messages (server_id, conversation_id, channel_id, id, author_id, slash, speaker, text)
           WITH RECURSIVE n (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM n WHERE n < ?)
           SELECT ?, ?, ?, ? + n, 7, 1, '@eve "ada"', ? || ' ' || n FROM n""",
        *(count, server, channel, channel, id_at(time.time()), text),
    )


@pytest.mark.parametrize("way", ["delete", "edit", "forget", "clear", "clear many"])
async def test_the_index_forgets_in_the_files_too(company, monkeypatch, way):
    monkeypatch.setattr(index, "MAX_SECURE_BACKLOG", 10 if way == "clear many" else 2000)
    office = await company.open()
    post = await office.say(office.ada, "Zanzibar 麒麟", office.launch_room)
    insert_chatter(office, 60, "chatter")
    await office.say(office.bob, "chatter stays")
    assert await texts(office, office.bob, "ZANZIBAR", author="nobody") == []
    assert office.sql("SELECT count(*) FROM message_words WHERE words MATCH 'zanzibar'") == [(1,)]
    if way == "forget":
        await office.push(office.ada, await office.command(office.ada, "forget"), "Confirm")
    elif way.startswith("clear"):
        await office.admin_confirms("history clear", channel=office.launch_room)
    else:
        await (office.delete(post) if way == "delete" else office.edit(post, "other"))
        await office.settle()
        await next(chore for chore in office.client.chores if "MessageIndex" in repr(chore)).work()
        office.sql("PRAGMA wal_checkpoint(TRUNCATE)")
    files = office.database_bytes
    assert b"anzibar" not in files and "麒麟".encode() not in files
    assert await texts(office, office.bob, "stays") == ["chatter stays"]
    office.sql("INSERT INTO message_words (message_words) VALUES ('integrity-check')")


@pytest.mark.parametrize("tool", ["search_history", "search_server"])
async def test_a_search_says_so_when_the_store_lacks_older_messages(company, tool):
    for number in range(120):
        await company.say(
            company.ada, "chat" if number else "we decided", at=time.time() - 3 * DAY_S + number
        )
    office = await company.open()
    result = await office.use(office.bob, tool, query="decided")
    assert result["may_be_more"] and not result["matches"] and "may have missed" in office.answer.text
    await office.use(office.bob, "read_channel", since="P30D")
    assert "⚠️" not in office.answer.text
    result = await office.use(office.bob, tool, query="decided")
    assert "we decided" in [hit["text"] for hit in result["matches"]] and not result["may_be_more"]


async def test_a_deleted_thread_is_erased_with_no_scan(company, monkeypatch):
    steps, connect = [], DatabaseFile.connect

    def counting(file, **options):
        connection = connect(file, **options)
        connection.set_progress_handler(lambda: steps.append(100), 100)
        return connection

    monkeypatch.setattr(DatabaseFile, "connect", counting)
    office = await company.open()
    office.sql("DROP TRIGGER message_added")  # so that no indexing is counted
    insert_chatter(office, 20_000, "chatter")
    thread = await office.create_thread("side", office.launch_room, private=True, members=[office.bot])
    await office.say(office.ada, "ERASED", thread)
    await office.settle()
    steps.clear()
    await office.delete_channel(thread)
    await office.settle()
    assert sum(steps) < 10_000 and office.sql("SELECT count(*) FROM messages") == [(20_000,)]


async def test_messages_of_format_1_are_indexed(empty_office):
    office = await open_old(empty_office, days=1)
    office.will(call("search_server", query="bluebirds"))
    assert "BLUEBIRD" in (await office.reply_to(await office.dm(office.bob, "find it"))).text


async def test_a_search_of_more_channels_than_are_tagged_finds_only_what_its_asker_reads(
    company, monkeypatch
):
    monkeypatch.setattr("bot.features.channels.ranking.MAX_TAGGED_CHANNELS", 1)
    office = await company.open()
    await office.say(office.ada, "zebra in the open", office.launch_room)
    await office.say(office.ada, "zebra behind doors", office.people)
    await office.settle()
    await office.tidy()
    found = await office.use(office.bob, "search_server", query="zebra")
    assert [match["text"] for match in found["matches"]] == ["zebra in the open"]
