"""A second opinion on the rig: the same bot on simcord's model of Discord."""

from types import SimpleNamespace

import discord
import pytest
import simcord

from bot.app import open_app
from bot.config.settings import parse_settings
from bot.discord.application import Application
from bot.discord.client import Bot
from bot.llm.model import open_model
from tests.office import call


@pytest.fixture
async def sim(empty_office):
    empty_office.plugin()
    empty_office.plugin(
        '@tool\ndef salary() -> str:\n    """Looks up a salary."""\n    return "SECRET"', "pay"
    )
    settings = parse_settings(empty_office.settings)
    application = Application(1, "bot", owner_id=0, public=False, reads_messages=True, has_endpoint_url=False)
    async with open_app(settings, {}, empty_office.home) as app, open_model(settings) as model:

        def new_bot():
            bot = Bot(app.core, model, app.mcp, app.on_discord, application)
            bot.chores.clear()  # simcord waits for every task of the bot to end, and these never do
            return bot

        async with simcord.run(new_bot(), shard_count=1) as env:
            guild = env.create_guild()
            hr = guild.create_role("HR")
            managers = guild.create_role("Managers", permissions=discord.Permissions(manage_guild=True))
            yield SimpleNamespace(
                env=env,
                new_bot=new_bot,
                will=empty_office.will,
                hr=hr,
                channel=guild.create_text_channel("help"),
                ada=guild.add_member(env.create_user("ada"), roles=[hr]),
                alice=guild.add_member(env.create_user("alice"), roles=[managers]),
            )


async def test_a_mention_is_answered_through_a_tool(sim):
    sim.will(call("calculate", expression="128*256"))
    await sim.ada.send(sim.channel, f"{sim.env.bot.user.mention} 128 times 256?")
    assert "32768" in sim.channel.last_message.content


async def test_a_private_answer_opens_for_its_asker_after_a_restart_and_takes_a_follow_up(sim):
    await sim.alice.slash(sim.channel, "permissions allow", tool="salary", target=sim.hr)
    sim.will(call("salary"))
    await sim.ada.send(sim.channel, f"{sim.env.bot.user.mention} what does Bo earn?")
    stub = sim.channel.last_message
    await sim.env.restart_bot(sim.new_bot())
    refused = (await sim.alice.click(stub, label="Show answer")).response
    shown = (await sim.ada.click(stub, label="Show answer")).response
    assert refused.ephemeral and "SECRET" not in refused.content + stub.content
    assert shown.ephemeral and "SECRET" in shown.content
    form = await sim.ada.click(shown, label="Follow up")
    followed = (await sim.ada.submit_modal(form, {"question": "and then?"})).response
    assert (
        followed.ephemeral
        and followed.content == "> and then?\n\nok\n-# 🔒 Private because it draws on: `salary`"
    )


async def test_the_panel_gives_a_role_a_tool(sim):
    panel = (await sim.alice.slash(sim.channel, "permissions panel")).response
    await sim.alice.select(panel, ["salary"], custom_id="panel_pick")
    await sim.alice.select(panel, [sim.hr], custom_id="panel_roles:salary")
    assert "✅ Looks up a salary" in (await sim.ada.slash(sim.channel, "tools")).response.content
    assert "🔒 Looks up a salary" in (await sim.alice.slash(sim.channel, "tools")).response.content
