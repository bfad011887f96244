"""The rig as a bare discord.py client meets it, where a fault would let a bot's tests pass wrongly."""

import asyncio
import io
import time

import discord
import openai
import pytest
from yarl import URL

from tests.rig.gateway import MEMBERS
from tests.rig.stage import Stage
from tests.rig.world import (
    ATTACH_FILES,
    CONNECT,
    HIDDEN_FLAG,
    HIDDEN_NAME,
    MANAGE_THREADS,
    MENTION_EVERYONE,
    READ_HISTORY,
    SEND_MESSAGES,
    VIEW_CHANNEL,
)


class Bare(Stage):
    client = None

    async def connect(self):
        self.gateway.privileged |= MEMBERS
        intents = discord.Intents.default() | discord.Intents(message_content=True, members=True)
        self.client = discord.Client(intents=intents, guild_ready_timeout=0.02)
        await self.client.login("token")
        self.connection = asyncio.create_task(self.client.connect())
        await self.client.wait_until_ready()
        return self.client.guilds[0]

    async def seen(self, channel):
        """The client's cached copy, once it has heard everything."""
        await self.until(lambda: self.client.ws.sequence == self.gateway.sequence, "the events")
        return self.client.get_channel(int(channel.id))

    @property
    def heard(self):
        return [message.content for message in self.client.cached_messages]


@pytest.fixture
async def stage(monkeypatch):
    async with Bare() as stage:
        stage.rest.rate_limited = False
        stage.ada, stage.bob = stage.add_member("ada"), stage.add_member("bob")
        monkeypatch.setattr(discord.http.Route, "BASE", f"http://{stage.discord_host}/api/v10")
        gateway = URL(f"ws://{stage.discord_host}/gateway")
        monkeypatch.setattr(discord.gateway.DiscordWebSocket, "DEFAULT_GATEWAY", gateway)
        yield stage
        if stage.client:
            await stage.client.close()
            await stage.connection


async def refused(request):
    with pytest.raises(discord.HTTPException) as caught:
        await request
    return caught.value.code


def file(name):
    return discord.File(io.BytesIO(name.encode()), name)


async def test_a_hidden_channel_is_disguised_and_silent_until_the_bot_gains_access(stage):
    board, directors = stage.add_forum("board"), stage.add_role("Directors")
    board.deny(stage.server.everyone, VIEW_CHANNEL)
    board.allow(directors, VIEW_CHANNEL)
    guild = await stage.connect()
    first = await stage.forum_post(stage.owner, board, "merger", "unheard")
    hidden = await stage.seen(board)
    assert (hidden.name, hidden.flags.value) == (HIDDEN_NAME, HIDDEN_FLAG) and not guild.threads
    assert await refused(guild.fetch_channel(int(first.id))) == 50001
    await stage.set_roles(stage.bot, directors)
    await stage.say(stage.owner, "heard", first.channel)
    thread = await stage.seen(first.channel)
    assert thread.parent.name == "board" and stage.heard == ["heard"]
    assert (await thread.fetch_message(thread.id)).content == "unheard"
    await stage.delete_role(directors)
    assert (await stage.seen(board)).name == HIDDEN_NAME and not guild.get_role(int(directors.id))


async def test_the_bot_is_held_to_its_permissions(stage):
    await stage.connect()
    post = await stage.say(stage.ada, "hello")
    general = await stage.seen(stage.general)
    stage.general.deny(stage.bot, READ_HISTORY | ATTACH_FILES)
    assert [message async for message in general.history()] == []
    assert await refused(general.fetch_message(int(post.id))) == 50001
    assert await refused(general.get_partial_message(int(post.id)).reply("hi")) == 160002
    assert await refused(general.send(file=file("a.txt"))) == 50013
    await general.send("plain")
    stage.general.deny(stage.bot, SEND_MESSAGES)
    assert await refused(general.send("plain")) == 50013


async def test_a_post_pings_only_whom_it_may(stage):
    loud, quiet = stage.add_role("Loud", mentionable=True), stage.add_role("Quiet")
    await stage.connect()
    general, text = await stage.seen(stage.general), f"@here <@&{loud.id}> <@&{quiet.id}> <@{stage.ada.id}>"
    await general.send(text)
    await general.send(text, allowed_mentions=discord.AllowedMentions.none())
    stage.general.deny(stage.bot, MENTION_EVERYONE)
    await general.send(text)
    everyone = {stage.server.everyone, loud, quiet, stage.ada}
    assert [post.pinged for post in stage.bot_posts()] == [everyone, set(), {loud, stage.ada}]


async def test_a_private_thread_is_for_its_members(stage):
    guild = await stage.connect()
    pay = await stage.create_thread("pay", stage.general, private=True, members=[stage.ada])
    await stage.say(stage.ada, "unheard", pay)
    assert not await stage.seen(pay) and not stage.heard
    await stage.mention(stage.ada, "join us", pay)
    thread, bob = await stage.seen(pay), discord.Object(stage.bob.id)
    sent = await thread.send("first")
    await sent.edit(content="second")
    assert (
        await thread.fetch_member(int(stage.ada.id)) and await refused(thread.fetch_member(bob.id)) == 10007
    )
    assert not stage.ever_readable_by(stage.bob)
    await thread.add_user(bob)
    assert stage.ever_readable_by(stage.bob) == "second"
    await stage.remove_member(stage.ada)
    await stage.seen(pay)
    assert stage.ever_readable_by(stage.ada) == "first\nsecond" and not guild.get_member(int(stage.ada.id))


async def test_archived_threads_are_listed_and_reopened(stage):
    old = [stage.add_thread(f"t{n}", stage.general, archived=True, at=1.7e9 + n) for n in range(120)]
    guild = await stage.connect()
    listed = [thread async for thread in (await stage.seen(stage.general)).archived_threads(limit=None)]
    assert not guild.threads and [thread.name for thread in listed] == [t.name for t in old[::-1]]
    sent = await listed[-1].send("again")
    assert not (await stage.seen(old[0])).archived
    await stage.archive_thread(old[0], locked=True)
    assert not await stage.seen(old[0])
    assert [await refused(sent.edit(content="x")), await refused(listed[-1].send("x"))] == [50083, 160005]


async def test_the_bot_starts_threads(stage):
    forum = stage.add_forum("help")
    await stage.connect()
    origin = await (await stage.seen(stage.general)).send("origin")
    thread = await origin.create_thread(name="grown")
    (pointer,) = [message async for message in thread.history()]
    assert thread.id == origin.id == pointer.reference.message_id
    assert (await thread.edit(archived=True)).archived
    post, first = await (await stage.seen(forum)).create_thread(
        name="VPN", content="down", file=file("a.txt")
    )
    assert post.id == first.id and await first.attachments[0].read() == b"a.txt"


async def test_old_messages_page_in_order_of_time(stage):
    for n in reversed(range(250)):
        await stage.say(stage.ada, str(n), at=time.time() - 86_400 * (300 - n))
    await stage.connect()
    general = await stage.seen(stage.general)
    messages = [message async for message in general.history(limit=None, oldest_first=True)]
    assert [int(m.content) for m in messages] == list(range(250)) and general.last_message_id == messages[
        -1
    ].id
    assert [m async for m in general.history(limit=150, before=messages[200])] == messages[199:49:-1]
    assert [m async for m in general.history(limit=3, around=messages[9])] == messages[10:7:-1]


async def test_files_links_polls_and_stickers(stage):
    await stage.connect()
    said = await stage.say(
        stage.ada, "", poll=["Lunch?", "Soup"], stickers=["wave"], files={"a": b"", "b": b""}
    )
    await stage.remove_attachment(said, "a")
    general = await stage.seen(stage.general)
    (heard,) = stage.client.cached_messages
    assert (heard.poll.question, heard.stickers[0].name) == ("Lunch?", "wave")
    assert [one.filename for one in heard.attachments] == ["b"]
    view = discord.ui.View().add_item(discord.ui.Button(label="Source", url="https://example.com/"))
    view.add_item(discord.ui.Button(label="More", custom_id="more"))
    sent = await general.send(files=[file("a.txt"), file("表.txt")], view=view)
    await sent.edit(attachments=[sent.attachments[1], file("c.txt")])
    (post,) = stage.bot_posts()
    assert list(post.files) == ["表.txt", "c.txt"] and post.links == {"Source": "https://example.com/"}

    @stage.client.event
    async def on_interaction(interaction):
        await interaction.response.send_message(file=file("d.txt"), ephemeral=True)
        await interaction.followup.send(file=file("e.txt"))

    clicked = await stage.click(stage.ada, post, "More")
    assert clicked.original.files == {"d.txt": b"d.txt"} and list((await stage.shown("e.txt")).files) == [
        "e.txt"
    ]


async def test_embeddings_put_texts_that_share_words_near_each_other(stage):
    texts = ["annual leave 年假", "Leave: 年假几天", "printer jam"]
    async with openai.AsyncOpenAI(base_url=stage.model_url, api_key="rig", max_retries=0) as client:
        packed = (await client.embeddings.create(model="rig", input=texts)).data  # it asks for base64
        (plain,) = (await client.embeddings.create(model="rig", input=texts[0], encoding_format="float")).data
        stage.model.embeddings.error = (503, {"message": "down"})
        with pytest.raises(openai.InternalServerError):
            await client.embeddings.create(model="rig", input="x")
    same, near, far = (
        sum(a * b for a, b in zip(plain.embedding, one.embedding, strict=True)) for one in packed
    )
    assert same == pytest.approx(1) and near > 0.5 > far and stage.model.embeddings.texts[:3] == texts


@pytest.mark.parametrize("kind", [discord.VoiceChannel, discord.StageChannel])
async def test_the_chat_of_a_voice_or_stage_channel_takes_connect(stage, kind):
    voice, bob = stage.add_voice_channel("call", stage=kind is discord.StageChannel), stage.add_member("bob")
    voice.deny(bob, CONNECT)
    await stage.connect()
    await stage.say(stage.ada, "hello", voice)
    seen = await stage.seen(voice)
    await seen.send("the minutes")
    assert type(seen) is kind and [m.content async for m in seen.history()] == ["the minutes", "hello"]
    assert stage.ever_readable_by(stage.ada) == "the minutes" and not stage.ever_readable_by(bob)

    voice.deny(stage.bot, CONNECT)
    await stage.update_channel(voice)
    seen = await stage.seen(voice)
    assert seen.name == "call"
    with pytest.raises(discord.Forbidden):
        await anext(seen.history())


async def test_a_member_who_is_timed_out_can_only_read(stage):
    mod = stage.add_member("mod", stage.add_role("Mod", MANAGE_THREADS))
    thread = stage.add_thread("pay", stage.general, private=True, members=[stage.ada])
    guild = await stage.connect()
    for seconds, timed_out in [(3600, True), (0, False)]:
        await stage.time_out(mod, seconds)
        member = await guild.fetch_member(int(mod.id))
        assert member.is_timed_out() == timed_out
        assert thread.permits(mod) == member.guild_permissions.manage_threads == (not timed_out)
        assert stage.general.permits(mod, READ_HISTORY)
