"""A person takes over."""

import asyncio

from bot.agent.gate import Gate
from bot.features.documents import first_look
from tests.features.helpdesk.helpers import a_day_passes, asks, pings_of, report
from tests.office import call
from tests.rig.model import Reply
from tests.rig.world import CREATE_PRIVATE_THREADS, CREATE_PUBLIC_THREADS, PRIVATE_THREAD, VIEW_CHANNEL


async def ask_team(office, person, where=None, **arguments):
    """By DM, unless a place is given. Returns the form's text, and the answer."""
    office.will(call("ask_team", **arguments))
    await (office.mention(person, "a human", where) if where else office.dm(person, "SECRET"))
    form = await office.button("Confirm")
    text = form.text
    await office.push(person, form, "Confirm")
    return text, form


async def exported(office, person):
    download = await office.push(person, await office.command(person, "me"), "Download my data")
    return b"".join(download.files.values()).decode()


async def test_ask_a_person_pings_once_and_the_case_outlives_a_restart(desk, monkeypatch):
    answer = await asks(desk, desk.bob, "I need a human")
    assert [button["label"] for button in answer.buttons] == ["Solved", "Ask a person"]
    said = answer.data["content"]
    await desk.open()
    await desk.push(desk.ada, answer, "Ask a person")
    assert not pings_of(desk, desk.it)
    await asyncio.gather(*(desk.push(desk.bob, answer, "Ask a person") for _ in range(2)))
    (ping,) = pings_of(desk, desk.it)
    assert [button["label"] for button in answer.buttons] == ["Solved"] and answer.data["content"] == said
    assert ping.channel.id == answer.reply_to.id
    assert not await asks(desk, desk.bob, "hello?", ping.channel)
    assert await desk.ask(desk.bob, "hello?", ping.channel)
    assert "Only" in (await desk.push(desk.ada, ping, "Solved")).text
    reply = await desk.say(desk.ian, "No problem, use vpn2", ping.channel)
    for sign_off in ("Great, you're welcome!", "好的，不客气 👍"):
        await desk.say(desk.ian, sign_off, ping.channel)
    await desk.open()
    await desk.push(desk.ian, ping, "Solved")
    (save,) = (await desk.button("Save as answer")).buttons
    assert save["custom_id"] == f"save_answer:{desk.help.id}:{answer.reply_to.id}:{reply.id}"
    assert not ping.buttons and "would like a person" in ping.text


async def test_a_second_click_on_a_used_button_changes_nothing(desk):
    async def press_again(post, *ids):
        for custom_id in ids:
            await desk.press(desk.bob, post, custom_id)
            await desk.settle()

    await desk.admin("helpdesk on", channel=desk.forum, team=desk.it)
    post = await desk.forum_post(desk.bob, desk.forum, "VPN", "It is down")
    first = await desk.reply_to(post)
    solved = first.buttons[0]["custom_id"]
    await desk.push(desk.bob, first, "Solved")
    assert [button["label"] for button in first.buttons] == ["Ask a person"]
    second = await asks(desk, desk.bob, "Now the printer jams", post.channel)
    ask_person = second.buttons[1]["custom_id"]
    await desk.push(desk.bob, second, "Ask a person")
    await press_again(first, solved)
    assert desk.sql("SELECT solved FROM help_cases") == [(0,)]
    (ping,) = pings_of(desk, desk.it)
    case_solved = ping.buttons[0]["custom_id"]
    await desk.push(desk.bob, ping, "Solved")
    await press_again(ping, case_solved)
    await press_again(second, ask_person)
    assert pings_of(desk, desk.it) == [ping] and desk.sql("SELECT solved FROM help_cases") == [(1,)]
    assert sum("marked this as solved" in one.text for one in desk.bot_posts()) == 1
    assert not desk.rest.refusals


async def test_only_a_team_that_has_not_written_is_pinged_once_more(desk, monkeypatch):
    await desk.admin("helpdesk on", channel=desk.forum, team=desk.it)
    posts = [
        await desk.forum_post(desk.bob, desk.forum, name, "Help") for name in ("waits", "has a reply", "ends")
    ]
    await desk.settle()
    for post in posts:
        (answer,) = [one for one in desk.bot_posts() if one.reply_to is post]
        await desk.push(desk.bob, answer, "Ask a person")
    await desk.push(desk.bob, answer, "Solved")
    assert not await asks(desk, desk.bob, "anyone?", posts[0].channel)
    await desk.close()
    await desk.say(desk.ian, "Looking", posts[1].channel)
    for _ in range(2):
        await a_day_passes(desk, monkeypatch)
    assert [ping.channel.name for ping in pings_of(desk, desk.it)] == [
        "waits",
        "has a reply",
        "ends",
        "waits",
    ]


async def test_from_a_dm_the_case_is_a_private_thread_with_only_the_summary(desk):
    form, answer = await ask_team(desk, desk.bob, summary="About a colleague\n@everyone")
    (ping,) = pings_of(desk, desk.it)
    assert "IT" in form and "Moderators" in form and f"<#{ping.channel.id}>" in answer.text
    assert ping.channel.type == PRIVATE_THREAD and ping.channel.members == {desk.bob, desk.ian, desk.bot}
    assert "About a colleague" in ping.text and "SECRET" not in ping.text + ping.channel.name
    assert ping.pinged == {desk.bob, desk.it}
    assert "colleague" in await report(desk, desk.ian) and "colleague" not in await report(desk, desk.alice)
    assert "About a colleague" in await exported(desk, desk.bob)
    await desk.delete(ping)
    await desk.settle()
    assert not desk.sql("SELECT 1 FROM help_cases")


async def test_ask_team_takes_a_channel_among_several_and_never_names_a_closed_one(desk):
    closed = await desk.create_channel("layoffs")
    closed.deny(desk.server.everyone, VIEW_CHANNEL)
    for reader in (desk.hr, desk.bot):
        closed.allow(reader, VIEW_CHANNEL)
    await desk.update_channel(closed)
    await desk.admin("helpdesk on", channel=closed, team=desk.hr)
    for person, arguments in [(desk.ada, {}), (desk.bob, {"channel": closed.id})]:
        desk.will(call("ask_team", summary="Help", **arguments))
        await desk.ask(person, "a human")
        assert desk.codes == ["INVALID_ARGUMENTS"] and "layoffs" not in desk.prompt.text
    await ask_team(desk, desk.ada, desk.general, summary="From the open", channel="#it-help")
    await ask_team(desk, desk.ada, closed, summary="From the closed", channel="it-help")
    assert [ping.channel.type == PRIVATE_THREAD for ping in pings_of(desk, desk.it)] == [False, True]
    await desk.admin("helpdesk on", channel=desk.help, team=desk.server.everyone)
    answer = await asks(desk, desk.bob, "anyone?")
    assert "ask_team" not in str(desk.prompt.body) and [one["label"] for one in answer.buttons] == ["Solved"]


async def test_what_discord_would_refuse_is_said_with_what_to_allow(desk):
    answer = await asks(desk, desk.bob, "I need a human")
    desk.help.deny(desk.bot, CREATE_PUBLIC_THREADS | CREATE_PRIVATE_THREADS)
    await desk.update_channel(desk.help)
    unheard = await desk.create_role("Quiet")
    assert "Create Public Threads" in (await desk.push(desk.bob, answer, "Ask a person")).text
    desk.will(call("ask_team", summary="Private"))
    assert "Create Private Threads" in (await desk.reply_to(await desk.dm(desk.bob, "a human"))).text
    said = (await desk.admin("helpdesk on", channel=desk.help, team=unheard)).text
    assert "Create Public Threads, Create Private Threads" in said and "mentionable" in said
    desk.help.overwrites.clear()
    await desk.update_channel(desk.help)
    assert "not notified" in (await desk.push(desk.bob, answer, "Ask a person")).text
    await desk.admin("helpdesk off", channel=desk.help)
    await desk.admin("helpdesk on", channel=desk.forum, team=desk.it)
    desk.will(call("ask_team", summary="Private"))
    assert "won't post this in public" in (await desk.reply_to(await desk.dm(desk.bob, "a human"))).text
    assert not desk.rest.refusals and not pings_of(desk, desk.it)
    await ask_team(desk, desk.bob, desk.general, summary="In the open")
    assert pings_of(desk, desk.it)[0].channel.parent is desk.forum


async def test_a_refusal_is_said_once_beside_a_first_look(desk, monkeypatch):
    monkeypatch.setattr(first_look, "MAX_WAIT_S", 30)
    await desk.admin(
        "docs add", file=("a.md", b"Days of leave."), collection="a", readers=desk.server.everyone
    )
    await desk.admin("helpdesk on", channel=desk.forum, team=desk.it)
    noted = []  # the asker's notes, each time that the gate has only counted clicks
    count_clicks = Gate.count_clicks

    async def counting(gate, caller, *more):
        count = await count_clicks(gate, caller, *more)
        noted.append([*caller.notes])
        return count

    monkeypatch.setattr(Gate, "count_clicks", counting)
    desk.will(*[call("ask_team", summary="Leave", channel="it-forum")] * 2, Reply("Sorry."))
    answer = await desk.command(desk.bob, "ask", question="days of leave", private=True)
    assert "[A first guess" in desk.prompt.text and answer.text.count("cannot have private threads") == 1
    assert noted == [[]] and desk.codes == ["NO_CASE"] * 2


async def test_a_follow_up_stands_for_the_question_that_opened_its_thread(desk):
    question = await desk.say(desk.bob, "My screen flickers", desk.help)
    await desk.settle()
    thread = await desk.create_thread("screen", question, members=[desk.bob])
    await desk.push(desk.bob, await asks(desk, desk.bob, "the ThinkPad", thread), "Ask a person")
    gaps, cases = (await report(desk, desk.ian)).split("Open cases")
    assert "**2×**" in gaps and "My screen flickers" in cases
    await desk.push(desk.bob, pings_of(desk, desk.it)[0], "Solved")
    (save,) = (await desk.button("Save as answer")).buttons
    assert save["custom_id"].startswith(f"save_answer:{desk.help.id}:{question.id}:")
    await desk.push(desk.bob, await desk.ask(desk.bob, "Now the printer jams", thread), "Ask a person")
    assert "printer" in (await report(desk, desk.ian)).split("Open cases")[1]


async def test_no_private_case_is_opened_that_its_team_could_not_be_let_into(desk):
    desk.it.mentionable = False
    await desk.update_role(desk.it)
    desk.will(call("ask_team", summary="About a colleague"))
    question = await desk.dm(desk.bob, "a human")
    refusal = await desk.until(lambda: desk.bot_posts(question.id), "a refusal or a form")
    await desk.until(lambda: refusal[0].buttons or "can't ping the team" in refusal[0].text, "its text")
    assert "can't ping the team" in refusal[0].text and not desk.sql("SELECT 1 FROM help_cases")
