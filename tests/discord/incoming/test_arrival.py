"""Questions that come in a gap, with many images, or with no words."""

import asyncio

import discord
import pytest

from bot.discord.incoming import images
from bot.discord.incoming.images import ImageBudget
from bot.discord.incoming.missed import MissedMessages
from tests.rig.model import Reply

PNG = b"\x89PNG\r\n\x1a\n" + bytes(92)


@pytest.mark.parametrize("resumable", [False, True])
async def test_a_mention_during_a_reconnect_is_answered_once(office, monkeypatch, resumable):
    async def at_once(*_, **__):
        pass

    monkeypatch.setattr(discord.Client, "before_identify_hook", at_once)
    monkeypatch.setattr(discord.backoff.ExponentialBackoff, "delay", lambda self: 0)
    await office.ask(office.bob, "BEFORE")
    await office.reply_to(await office.dm(office.ada, "BEFORE"))
    async with office.offline(resumable):
        await office.say(office.ada, "chatter")
        missed = [await office.mention(office.bob, "MISSED"), await office.dm(office.ada, "MISSED")]
    await office.until(lambda: len(office.bot_posts()) == 4, "the answers")
    await office.settle()
    assert {post.reply_to for post in office.bot_posts()[2:]} == set(missed)
    assert len(office.model.requests) == 4


async def test_images_wait_for_the_budget_and_words_do_not(empty_office, monkeypatch):
    monkeypatch.setattr(images, "MAX_BYTES_EACH", 100)
    channels = [empty_office.add_channel(name) for name in "ab"]
    office = await empty_office.open()
    office.will(Reply("slow " * 2000, token_s=0.02))
    for channel in channels:
        await office.mention(office.bob, "look", channel, files={"a.png": PNG})
    slow = await office.button("Stop")
    await office.mention(office.ada, "look too", files={"a.png": PNG})
    await office.shown("ok")
    assert len(office.model.requests) == 2
    await office.push(office.bob, slow, "Stop")
    assert ["base64" in request.text for request in office.model.requests] == [True] * 3


async def test_the_budget_is_never_passed_and_people_take_turns():
    budget, held, order = ImageBudget(), [], []

    async def question(user_id):
        assert await budget.reserve(user_id, images.MAX_BYTES_EACH)
        held.append(user_id)
        order.append(user_id)
        await asyncio.sleep(0)
        assert len(held) * images.MAX_BYTES_EACH <= images.MAX_BYTES
        held.remove(user_id)

    await asyncio.gather(*map(question, [1] * 6 + [2]))
    assert order.index(2) <= 2 and len(order) == 7


async def test_an_image_that_finds_no_room_in_time_is_named(office, monkeypatch):
    monkeypatch.setattr(images, "MAX_BYTES", 1)
    monkeypatch.setattr(images, "PATIENCE_S", 0.01)
    assert "didn't look at a.png" in (await office.ask(office.bob, "look", files={"a.png": PNG})).text


async def test_the_examples_are_those_that_this_person_can_ask(empty_office):
    empty_office.plugin('''
        @tool(title="Leave balance")
        def balance() -> int:
            """Your days of leave. Of this year."""
    ''')
    office = await empty_office.open()
    await office.staff_for_hr()
    await office.admin("permissions allow", tool="balance", target=office.hr)
    for_hr, for_others = [
        (await office.ask(one, "")).text.split("\n- ")[1:] for one in (office.ada, office.bob)
    ]
    assert for_hr[:2] == [
        "Can you help me with Leave balance? *(Your days of leave)*",
        "Who works in Finance?",
    ]
    assert len(for_others) == 3 and not set(for_others) & set(for_hr[:2])
    panel = (await office.admin("permissions panel")).text
    assert panel.split("\n")[1].startswith("🔒 `balance`") and "`staff:phone` · no rule of its own" in panel


async def test_an_example_in_a_channel_names_only_a_collection_that_all_may_read(empty_office):
    office = await empty_office.open()
    for name, readers in (("handbook", office.server.everyone), ("layoffs", office.hr)):
        await office.admin(
            "docs add", file=("a.md", b"# Leave\nTwenty days."), collection=name, readers=readers
        )
    in_channel = (await office.ask(office.ada, "")).text
    assert "handbook" in in_channel and "layoffs" not in in_channel
    assert "layoffs" in (await office.reply_to(await office.dm(office.ada, f"<@{office.bot.id}>"))).text
    assert "layoffs" not in (await office.reply_to(await office.dm(office.bob, f"<@{office.bot.id}>"))).text
    assert "`docs:" in (await office.admin("permissions panel")).text.split("\n")[1]


async def test_a_dm_names_its_server_only_where_there_are_several(empty_office):
    second = empty_office.add_server("Second", empty_office.owner)
    office = await empty_office.open(SERVER_IDS=f"{empty_office.server.id},{second.id}")
    answer = await office.reply_to(await office.dm(office.bob, "hi"))
    assert f"Answered for {office.server.name}" in answer.text
    await office.open(SERVER_IDS=office.server.id)
    assert (await office.reply_to(await office.dm(office.bob, "hi"))).text == "ok"


async def test_the_excerpts_of_a_file_go_when_it_is_removed(office):
    files = {"a.txt": b"KEPT", "b.txt": b"Lunch is soup.\n\n" * 10_000 + b"The locker code is 7431.\n"}
    question = await office.mention(office.bob, "locker code?", files=files)
    await office.settle()
    assert "7431" in office.prompt.text
    await office.remove_attachment(question, "b.txt")
    await office.settle()
    await office.ask(office.ada, "and?")
    assert "KEPT" in office.prompt.text and not any(word in office.prompt.text for word in ("7431", "soup"))


@pytest.mark.parametrize("ending", ["stop", "crash", "restore"])
async def test_a_question_during_a_restart_is_answered_once(office, monkeypatch, ending):
    async def nothing(self):
        pass

    if ending != "stop":
        monkeypatch.setattr(MissedMessages, "save", nothing)
    await office.reply_to(await office.dm(office.ada, "BEFORE"))
    answer = await office.ask(office.bob, "BEFORE")
    if ending != "restore":
        await office.delete(answer)
    await office.close()
    if ending == "restore":
        office.sql("UPDATE install_notes SET value = 1 WHERE name = 'heard_until'")
    missed = [await office.mention(office.bob, "MISSED"), await office.dm(office.ada, "MISSED")]
    await office.open()
    await office.open()
    assert {post.reply_to for post in office.bot_posts(missed[0].id)} == set(missed)
    assert len(office.model.requests) == 4


@pytest.mark.parametrize("restarts", [False, True])
async def test_a_server_that_comes_back_late_has_its_questions_answered_once(office, restarts):
    await office.ask(office.bob, "BEFORE")
    await office.gateway.begin_outage(office.server)
    missed = await office.mention(office.bob, "MISSED")
    if restarts:
        await office.open()
    for _ in range(2):
        await office.gateway.end_outage(office.server)
        await office.settle()
        await office.gateway.begin_outage(office.server)
    assert [post.reply_to for post in office.bot_posts(missed.id)] == [missed]
    assert len(office.model.requests) == 2
