"""The bot as a real process: its main job, and what it does when things break."""

import asyncio
import random
import signal
import sqlite3
import sys
from contextlib import closing

import psutil
import pytest

from tests.office import PHONE, call, find_bo
from tests.rig.model import Reply

posix_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and limits")


async def final(office, question):
    def found():
        replies = [
            p for p in office.bot_posts(question.id) if p.channel is question.channel and not p.only_for
        ]
        return next((post for post in replies if "⏳" not in post.text), None)

    return await office.until(found, "a final reply")


async def ask(office, person, text, channel=None):
    return await final(office, await office.mention(person, text, channel))


async def test_the_main_job_and_what_survives_a_kill(empty_office):
    office, other = empty_office, empty_office.add_channel("other")
    await office.launch()
    office.will(Reply(calls=[("get_current_time", {}), ("calculate", {"expression": "128×256"})]))
    answer = await ask(office, office.bob, "现在几点了？另外帮我算一下 128 乘以 256 等于多少")
    assert (
        "32768" in answer.text and "已使用：时钟、计算器" in answer.text and len(office.model.requests) == 2
    )
    office.will(call("get_weather", city="北京"), call("get_weather", city="乌有之城"), Reply("要带伞。"))
    answer = await ask(office, office.bob, "北京明天要带伞吗？")
    assert "北京市" in office.prompt.results[0] and office.codes == [None, "CITY_NOT_FOUND"]

    office.weather.hang = True
    office.will(call("get_weather", city="Berlin"), Reply("Sunny."))
    answer = await ask(office, office.bob, "Weather in Berlin?")
    assert office.codes == ["TIMEOUT"] and "within 5 s" in office.prompt.results[0]
    assert answer.text.startswith("Sunny.\n-# ⚠️ Weather took too long to answer.")

    refusal = await office.command(office.bob, "permissions allow", tool="search_employee", target=office.bob)
    assert "Only admins" in refusal.text
    await office.staff_for_hr()
    office.will(find_bo())
    stub = await ask(office, office.ada, "Bo's number?")
    await office.kill()
    await office.launch()
    office.will(find_bo())
    await ask(office, office.bob, "Bo's number?")
    assert "search_employee" not in office.prompt.tools and office.codes == ["PERMISSION_DENIED"]
    assert "北京明天要带伞吗" in office.prompt.text and "要带伞。" in office.prompt.text
    await ask(office, office.ada, "anything?", other)
    assert "search_employee" in office.prompt.tools and "北京" not in office.prompt.text
    assert PHONE in (await office.push(office.ada, stub, "Show answer")).text
    assert PHONE not in office.ever_shown_to(office.bob) + office.ever_shown_to(office.owner) + office.log
    assert "Traceback" not in office.log and not office.rest.refusals


@pytest.mark.parametrize("kills", [6, pytest.param(60, marks=pytest.mark.soak)])
async def test_kills_at_random_moments_lose_no_shown_answer_and_repeat_no_write(empty_office, kills):
    office, chance = empty_office, random.Random(3)
    rooms = [office.add_channel(f"room{n}") for n in range(4)]
    office.plugin()
    office.rest.round_trip_s = 0.02

    def script(request):
        kind, number = request.question.split()[-2:]
        if kind == "book" and not request.results:
            return call("book", room=number)
        words = " word" * (900 if kind == "long" else 20)
        return Reply(f"BEGIN{words} END{number}.", token_s=0.0002 if kind == "long" else 0.008)

    office.model.script, questions = script, []
    for kill in range(kills):
        await office.launch()
        for room, kind in zip(rooms, ("short", "short", "long", "book"), strict=True):
            questions.append(await office.mention(office.bob, f"{kind} {len(questions)}", room))
        await office.click(office.bob, await office.shown(f"Room: `{len(questions) - 1}`"), "Confirm")
        if kill == 0:  # so that one answer ends, however slow the machine is
            await final(office, questions[0])
        await asyncio.sleep(chance.uniform(0, 0.25))
        await office.kill()
    await office.launch()
    await office.until(lambda: not office.sql("SELECT * FROM open_replies"), "the marks")

    assert office.sql("PRAGMA integrity_check") == [("ok",)] and len(set(office.ledger)) == len(office.ledger)
    stored = str(office.sql("SELECT answer FROM messages"))
    shown, answering = dict.fromkeys((question.id for question in questions), ""), {}
    for post in office.bot_posts():
        if reference := post.data.get("message_reference"):
            answering[post.channel] = str(reference["message_id"])
        shown[answering[post.channel]] += post.text
    for number, text in enumerate(shown.values()):
        assert "⏳" not in text
        assert "interrupted" in text or (f"END{number}." in text and f"END{number}." in stored)
    assert 0 < sum("interrupted" in text for text in shown.values()) < len(shown)


@posix_only
@pytest.mark.parametrize(("number", "slow"), [(signal.SIGTERM, True), (signal.SIGINT, False)])
async def test_a_signal_lets_answers_finish_ends_children_and_exits_0(empty_office, number, slow):
    office = empty_office
    office.mcp("rig")
    office.plugin('''
        @tool(public=True, timeout=600)
        def hang() -> str:
            """Never returns."""
            time.sleep(3600)
    ''')
    await office.launch()
    children = await office.until(psutil.Process(office.process.pid).children, "the MCP server")
    office.will(Reply("one two three four", token_s=0.2), call("hang"))
    quick = await office.mention(office.bob, "count")
    await office.shown("one")
    if slow:
        await office.mention(office.ada, "hang")
        stuck = await office.shown("`hang`…")
    assert await office.stop(number) == 0
    assert (await final(office, quick)).text == "one two three four"
    assert not slow or "interrupted" in stuck.text
    assert not any(child.is_running() for child in children) and "Traceback" not in office.log


async def test_it_waits_for_a_database_that_another_process_holds(empty_office):
    office = empty_office
    await office.launch()
    with closing(sqlite3.connect(office.home / "deskhand.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        question = await office.mention(office.bob, "hi")
        await asyncio.sleep(0.5)  # the question's write now waits, and commands queue behind it
        command = await office.slash(office.ada, "tools")
        assert command.acknowledged
    assert (await final(office, question)).text == "ok"
    await office.until(lambda: "✅" in command.original.text, "the list of tools")


@posix_only
async def test_it_says_so_when_the_disk_is_full_and_recovers(empty_office):
    office = empty_office
    await office.launch()
    await ask(office, office.bob, "BEFORE")
    process = psutil.Process(office.process.pid)
    usual = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, ((office.home / "deskhand.db-wal").stat().st_size, usual[1]))
    answer = await ask(office, office.bob, "no room")
    await office.until(lambda: answer.text.startswith("ok") and "disk is full" in answer.text, "its note")
    process.rlimit(psutil.RLIMIT_FSIZE, usual)
    assert (await ask(office, office.bob, "again")).text == "ok" and "BEFORE" in office.prompt.text
    assert office.sql("PRAGMA integrity_check") == [("ok",)]


async def test_a_second_bot_and_a_newer_database_are_refused_with_the_reason(empty_office):
    office = empty_office
    office.gateway.privileged = 0
    await office.launch()
    assert "Message Content Intent" in office.log
    status, _, error = await office.run()
    assert status == 1 and "already running" in error
    await office.kill()
    office.sql("PRAGMA user_version = 99")
    status, _, error = await office.run()
    assert status == 1 and "newer Deskhand" in error and office.sql("PRAGMA user_version") == [(99,)]


async def test_a_backup_of_the_running_bot_restores(empty_office):
    office, copy = empty_office, empty_office.home / "copy.db"
    await office.launch()
    await office.staff_for_hr()
    office.will(find_bo())
    stub = await ask(office, office.ada, "BACKED UP")
    assert (await office.run("backup", copy))[0] == 0
    assert (await office.run("backup", copy))[0] == 1
    assert sys.platform == "win32" or {f.stat().st_mode & 0o777 for f in office.home.glob("*.db")} == {0o600}
    await office.kill()
    for file in office.home.glob("deskhand.db*"):
        file.unlink()
    copy.rename(office.home / "deskhand.db")
    await office.launch()
    assert PHONE in (await office.push(office.ada, stub, "Show answer")).text
    await ask(office, office.ada, "still there?")
    assert "BACKED UP" in office.prompt.text and "search_employee" in office.prompt.tools


async def test_thirty_people_in_one_channel_are_all_answered_with_no_429(empty_office, monkeypatch):
    office = empty_office
    monkeypatch.setattr("tests.rig.rest.CHANNEL_WINDOW_S", 0.5)
    crowd = [office.add_member(f"m{n}") for n in range(30)]
    office.rest.rate_limited, office.rest.round_trip_s = True, 0.02
    office.model.script = lambda request: Reply(f"for {request.question.split()[-1]} .", token_s=0.03)
    await office.launch()
    for person in crowd:
        await office.mention(person, person.name)
    for person in crowd:
        await office.shown(f"for {person.name} .")
    assert len(office.bot_posts()) == 30 and not office.rest.refusals
    await office.until(lambda: office.log.count("answered in") == 30, "a line in the log for each")
