"""Which servers are served, and how much."""

import time
from types import SimpleNamespace

from bot import clock
from bot.clock import DAY_S
from bot.discord import serving
from bot.discord.incoming import questions
from tests.office import STAFF, call
from tests.rig.model import Reply
from tests.rig.world import MANAGE_SERVER, Person


def strangers_server(office, **more):
    stranger = Person("stranger")
    server = office.add_server("Elsewhere", stranger, **more)
    return stranger, server, office.add_channel("lobby", server)


async def test_a_strangers_server_gets_one_notice_and_nothing_else(empty_office):
    stranger, server, lobby = strangers_server(empty_office, with_bot=False)
    office = await empty_office.open()
    await office.invite_bot(server)
    await office.say(stranger, "STRANGE chatter", lobby)
    assert "not set up" in (await office.ask(stranger, "STRANGE question", lobby)).text
    assert await office.ask(stranger, "STRANGE again", lobby) is None
    assert "not set up" in (await office.command(stranger, "ask", lobby, question="STRANGE")).text
    assert (
        "not set up" in (await office.command(stranger, "permissions enable", lobby, tool="calculate")).text
    )
    assert await office.autocomplete(stranger, "permissions enable", "tool", "", lobby) == []
    assert "only members" in (await office.reply_to(await office.dm(stranger, "STRANGE"))).text
    assert not office.model.requests and b"STRANGE" not in office.database_bytes
    assert office.sql("SELECT id FROM servers") == [(int(office.server.id),)]


async def test_the_owner_vouches_for_a_server_only_as_an_admin_and_it_gets_no_plugins(empty_office):
    office = empty_office
    stranger, server, lobby = strangers_server(office)
    boss = office.add_role("Boss", MANAGE_SERVER, server)
    server.members[office.owner] = []
    office.plugin()
    await office.open()
    assert "not set up" in (await office.ask(office.owner, "hi", lobby)).text
    server.members[office.owner] = [boss]
    await office.ask(office.owner, "hi", lobby)
    await office.open()
    assert (await office.ask(stranger, "hi", lobby)).text == "ok"
    assert "book" not in office.prompt.tools and "book" not in office.prompt.text
    await office.ask(office.bob, "hi")
    assert "book" in office.prompt.tools
    await office.open(PLUGIN_SERVER_IDS=server.id)
    await office.ask(stranger, "hi", lobby)
    assert "book" in office.prompt.tools


async def test_server_ids_alone_decide_once_they_are_set(empty_office):
    stranger, server, lobby = strangers_server(empty_office)
    office = await empty_office.open(SERVER_IDS=server.id)
    assert (await office.ask(stranger, "hi", lobby)).text == "ok"
    assert "not set up" in (await office.ask(office.owner, "hi")).text


async def test_a_private_application_greets_a_new_server_but_not_once_it_has_turned_public(
    empty_office, monkeypatch
):
    office = empty_office
    monkeypatch.setattr(serving, "APPLICATION_TRUSTED_S", 0)
    office.rest.public = False
    (_, first, first_lobby), (stranger, second, lobby) = (
        strangers_server(office, with_bot=False) for _ in "ab"
    )
    await office.open()
    for _ in range(2):
        await office.invite_bot(first)
        await office.settle()
    assert [(post.channel, "/tools" in post.text) for post in office.bot_posts()] == [(first_lobby, True)]
    office.rest.public = True
    await office.invite_bot(second)
    assert "not set up" in (await office.ask(stranger, "hi", lobby)).text


async def test_a_flood_gets_one_notice_and_spares_other_people(empty_office):
    office = await empty_office.open(QUESTIONS_PER_MINUTE="3")
    for number in range(10):
        await office.mention(office.bob, f"question {number}")
    await office.settle()
    assert sorted(post.text[:6] for post in office.bot_posts()) == ["That's", "ok", "ok", "ok"]
    assert "a lot of questions" in (await office.command(office.bob, "ask", question="and so?")).text
    assert (await office.ask(office.ada, "and me?")).text == "ok"


async def test_past_what_it_can_hold_it_says_that_it_is_busy(office, monkeypatch):
    monkeypatch.setattr(questions, "MAX_IN_PROGRESS", 2)
    office.model.script = lambda request: Reply("ok", first_token_s=0.2)
    for person in (office.ada, office.bob, office.alice):
        await office.mention(person, "hi")
    await office.settle()
    assert sorted(post.text[:12] for post in office.bot_posts()) == ["I'm too busy", "ok", "ok"]
    assert (await office.ask(office.alice, "now?")).text == "ok"


async def test_the_daily_budget_stops_questions_and_usage_says_who_spent_it(office):
    await office.admin("settings", daily_tokens=10)
    await office.ask(office.bob, "hi")
    assert "token budget" in (await office.ask(office.ada, "hi")).text and len(office.model.requests) == 1
    spent = len(office.prompt.text) // 4
    assert f"<@{office.bob.id}> · questions: 1 · {spent:,} in, 1 out" in (await office.admin("usage")).text
    await office.admin("settings", daily_tokens=0)
    assert (await office.ask(office.ada, "hi")).text == "ok"


async def test_with_two_candidates_neither_gets_the_plugins_or_the_terminals_directory(empty_office, caplog):
    office = empty_office
    second = office.add_server("Second", office.owner)
    rooms = [office.general, office.add_channel("lobby", second)]
    office.plugin()
    (office.home / "staff.csv").write_bytes(STAFF)
    assert (await office.run("directory", "import", "staff.csv"))[0] == 0

    async def who_has_them():
        found = []
        for room in rooms:
            await office.ask(office.owner, "hi", room)
            status = await office.admin("directory status", room)
            found.append(("book" in office.prompt.tools, "2 people" in status.text))
        return found

    await office.open()
    assert await who_has_them() == [(False, False)] * 2
    assert caplog.text.count("Set PLUGIN_SERVER_IDS") == 1 and second.id in caplog.text
    await office.open(PLUGIN_SERVER_IDS=second.id)
    assert await who_has_them() == [(False, False), (True, True)]


async def test_a_first_dm_asks_few_of_many_servers(empty_office):
    office = empty_office
    for number in range(30):
        office.add_server(f"Other {number}", office.owner)
    await office.open()
    await office.say(office.bob, "morning")
    await office.settle()
    assert (await office.reply_to(await office.dm(office.bob, "hi"))).text.startswith("ok")
    assert "which is yours" in (await office.reply_to(await office.dm(office.ada, "hi"))).text
    assert sum(count for route, count in office.rest.calls.items() if "/members/" in route) <= 2


async def test_a_clock_that_is_a_year_ahead_loses_nothing(office, monkeypatch):
    office.will(call("calculate", expression="1+1"))
    await office.ask(office.bob, "BEFORE")
    year_ahead = SimpleNamespace(time=lambda: time.time() + 366 * DAY_S, monotonic=time.monotonic)
    with monkeypatch.context() as wrong:
        wrong.setattr(clock, "time", year_ahead)
        wrong.setattr(clock, "_discord_offset", None)  # as in a new process
        await office.open()
        await office.tidy()
        await office.ask(office.bob, "DURING")
    await office.open()
    await office.ask(office.bob, "and now?")
    assert "BEFORE" in office.prompt.text and "DURING" in office.prompt.text
    assert office.sql("SELECT tool FROM audit") == [("calculate",)]


async def test_a_mark_that_a_wrong_clock_left_in_the_future_is_pulled_back(office):
    await office.tidy()
    office.sql("UPDATE history_marks SET since_id = ?", clock.id_at(time.time() + 300 * DAY_S))
    await office.open()
    await office.tidy()
    await office.say(office.bob, "STORED AGAIN")
    await office.ask(office.bob, "and?")
    assert "STORED AGAIN" in office.prompt.text
