"""When the bot says nothing in a help channel, whom it follows, and what its prompt holds."""

import json

import pytest

from bot.agent.silence import is_silence
from bot.features.helpdesk.phrases import corrects_for_everyone, is_only_courtesy
from tests.features.helpdesk.helpers import asks
from tests.office import call
from tests.rig.model import Reply


@pytest.mark.parametrize(
    ("decide", "yes", "no"),
    [
        (
            is_only_courtesy,
            ["thanks Ian", "Thanks, Ian!", "👍", "<:ok:1> 🙏", "ok thx", "谢谢Ian", "好的，谢谢你！"],
            [
                "thanks, still broken",
                "thanks, nope",
                "yes",
                "?",
                "tyre",
                "thanks Ian?",
                "谢谢，还是不行",
                "404",
            ],
        ),
        (
            is_silence,
            ["NO_REPLY", " `NO_REPLY`.\n", "It is news. NO_REPLY", "NO_REPLY\n(news)", ""],
            ["NO", "No reply came.", "It is sent by NO_REPLY.", "NO_REPLY@example.com sends it"],
        ),
        (
            corrects_for_everyone,
            ["Wrong, it is vpn2. Remember that for everyone", "不对，是 vpn2，帮大家记住"],
            ["Remember that I sit in Leeds", "Is everyone off on Friday?", "记住我在上海"],
        ),
    ],
)
def test_what_code_tells_from_the_words(decide, yes, no):
    assert [text for text in yes + no if decide(text)] == yes


async def test_the_team_and_thanks_cost_no_request_and_silence_shows_nothing(desk):
    for person, text in [(desk.ian, "Restart it"), (desk.bob, "thanks Ian"), (desk.ada, "👍")]:
        await asks(desk, person, text)
    assert not desk.model.requests
    posts = len(desk.bot_posts())
    slowly = Reply("NO_REPLY", token_s=0.15)
    desk.will(slowly, Reply(""), Reply("Let me look.", [("calculate", {"expression": "1+1"})]), slowly)
    for text in ("The printer is back", "Cake at three", "We are 1+1 now"):
        await asks(desk, desk.bob, text)
    assert len(desk.model.requests) == 4 and "NO_REPLY" in desk.prompt.question
    assert len(desk.bot_posts()) == posts and not desk.rest.typing
    assert not desk.sql("SELECT 1 FROM messages WHERE answer NOT NULL UNION SELECT 1 FROM help_questions")
    assert await desk.ask(desk.ian, "is the VPN up?", desk.help) and "NO_REPLY" not in desk.prompt.text


async def test_the_asker_is_followed_until_the_team_writes_also_during_downtime(desk):
    await desk.admin("helpdesk on", channel=desk.forum, team=desk.it)
    post = await desk.forum_post(desk.bob, desk.forum, "Laptop", "It is slow")
    await desk.settle()
    made = await desk.create_thread("Printer", desk.help, members=[desk.bob])
    grown = await desk.create_thread("More", await asks(desk, desk.bob, "No sound"), members=[desk.bob])
    await desk.open()
    for thread in (post.channel, made, grown):
        assert await asks(desk, desk.bob, "a ThinkPad", thread)
        assert not await asks(desk, desk.ada, "mine too", thread)
    await asks(desk, desk.ian, "On my way", made)
    await desk.close()
    await desk.say(desk.ian, "On my way", post.channel)
    await desk.open()
    for thread in (post.channel, made):
        assert not await asks(desk, desk.bob, "room 4", thread)
        assert await desk.ask(desk.bob, "and you?", thread)


async def test_a_title_is_read_and_found_like_a_first_message(desk):
    post = await desk.forum_post(desk.ada, desk.forum, "Parental leave for adoption?", "Anyone know?")
    await desk.create_thread("Adoption forms", desk.general, members=[desk.ada])

    async def found(query):
        desk.will(call("search_server", query=query))
        await desk.ask(desk.bob, "look")
        return {hit["text"] for hit in json.loads(desk.prompt.results[0])["matches"]}

    await desk.settle()
    await desk.archive_thread(post.channel)
    await desk.open()  # so that it is verified, with its thread not cached
    assert await found("adoption") == {"# Parental leave for adoption?\nAnyone know?", "# Adoption forms"}
    await desk.ask(desk.bob, "well?", post.channel)
    assert "Parental leave for adoption?" in desk.prompt.question and "#it-forum" in desk.prompt.text
    post.channel.name = "Fostering"
    await desk.update_channel(post.channel)
    await desk.settle()
    assert await found("fostering") == {"# Fostering\nAnyone know?"}
    await desk.push(desk.ada, await desk.command(desk.ada, "forget"), "Confirm")
    await desk.ask(desk.bob, "and now?", post.channel)
    assert "Fostering" not in desk.prompt.text


async def test_the_prompt_is_short_in_a_busy_channel_and_whole_in_its_thread(desk):
    thread = await desk.create_thread("long", desk.help, members=[desk.ada])
    await asks(desk, desk.bob, "MY EARLIER LINE")
    for number in range(400):
        await desk.say(desk.ian, f"line {number}. " + "很长的一句话。" * 40, desk.help)
    for number in range(20):
        await desk.say(desk.ian, f"step {number}.", thread)
    await asks(desk, desk.bob, "And now?")
    prompt = desk.prompt
    assert len(json.dumps(prompt.body, ensure_ascii=False).encode()) < 15_000
    assert all(text in prompt.text for text in ("MY EARLIER", "line 399.", "#it-help", "Ask for the model."))
    await desk.ask(desk.ada, "where are we?", thread)
    assert "step 0." in desk.prompt.text
    await desk.ask(desk.ada, "hello")
    assert "Ask for the model." not in desk.prompt.text


async def test_a_correction_for_everyone_is_pointed_to_save_as_answer_whatever_the_model_says(desk):
    for replies in ([call("remember", text="It is vpn2"), Reply("Remembered")], [Reply("NO_REPLY")]):
        desk.will(*replies)
        answer = await asks(desk, desk.bob, "Wrong, it is vpn2. Remember that for everyone")
        assert "Save as answer" in answer.text and "for you alone" in answer.text
        assert "NO_REPLY" not in answer.text
