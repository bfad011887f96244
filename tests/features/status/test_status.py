"""What an admin and the operator are told of failures, and when."""

import asyncio
import json

import pytest

from bot.features.status import alerts, on_discord
from bot.features.status.heartbeat import is_connected
from bot.health import Cause
from bot.store.files import sole_bot
from tests.rig.model import Reply
from tests.rig.world import SEND_MESSAGES

DEAD_KEY = Reply(error=(401, {"message": "Incorrect API key provided: sk-rig-secret"}))


@pytest.fixture
def watched(empty_office, monkeypatch):
    for module, name in [(alerts, "LOOK_EVERY_S"), (on_discord, "LOOK_EVERY_S"), (alerts, "STEADY_S")]:
        monkeypatch.setattr(module, name, 0.01)
    empty_office.wants_alerts = True
    return empty_office


def alerts_in(office):
    return [post for post in office.bot_posts() if post.text.startswith(("⚠️ **", "✅ **"))]


async def told(office, *headings):
    """Waits for those alerts, and a moment for any that should not come."""
    await office.until(lambda: len(alerts_in(office)) >= len(headings), f"the alerts {headings}")
    await asyncio.sleep(0.08)
    assert [post.text.split("**")[1] for post in alerts_in(office)] == list(headings)
    return alerts_in(office)


async def test_a_dead_key_is_told_once_across_a_restart_and_while_it_flaps(watched):
    office = await watched.open()
    office.will(DEAD_KEY, DEAD_KEY)
    for _ in range(2):
        await office.ask(office.bob, "MY WORDS")
    (alert,) = await told(office, "Model: failing")
    assert alert.channel.recipient is office.owner and "does not accept the key" in alert.text
    assert "MY WORDS" not in alert.text and "sk-rig" not in alert.text

    await office.open()
    assert "❌ Model: failing · rig · last failure" in (await office.admin("status")).text
    office.will(DEAD_KEY)
    await office.ask(office.bob, "still?")
    await office.ask(office.bob, "and now?")
    await told(office, "Model: failing", "Model: working again")
    assert "✅ Model: working · rig · last failure" in (await office.admin("status")).text

    for reply in [DEAD_KEY, Reply("ok")] * 3:
        office.will(reply)
        await office.ask(office.bob, "again")
        await asyncio.sleep(0.03)
    await told(office, "Model: failing", "Model: working again", "Model: failing")


async def test_a_refused_or_overlong_question_is_no_outage_until_everyone_is_refused(watched):
    office = await watched.open()
    office.model.script = lambda _: Reply(error=(400, {"message": "context_length_exceeded"}))
    await office.ask(office.ada, "long")
    office.model.script = lambda _: Reply(error=(400, {"message": "not that"}))
    for person in (office.bob, office.bob, office.bob, office.alice):
        await office.ask(person, "rude")
    await told(office)
    await office.ask(office.ada, "hi")
    await told(office, "Model: failing")


async def test_the_fallback_does_not_hide_that_the_model_fails(watched):
    office = await watched.open(FALLBACK_MODEL="spare")
    office.will(DEAD_KEY)
    await office.ask(office.bob, "hi")
    await told(office, "Model: failing")
    assert "✅ Fallback model: working · spare" in (await office.admin("status")).text


async def test_a_server_hears_only_of_its_own_failures_and_no_alert_names_them(watched):
    office, other = watched, watched.add_server("Other", watched.owner)
    ours, theirs = office.add_channel("alerts"), office.add_channel("alerts", server=other)
    office.plugin("raise ValueError('no such table')", "broken")
    await office.open(SERVER_IDS=f"{office.server.id},{other.id}")
    await told(office, "Plugin: failing")
    await office.admin("settings", alerts_channel=ours)
    await office.command(other.owner, "settings", theirs, alerts_channel=theirs)

    health = office.app.core.health
    health.failing(Cause("syncs", "layoffs", int(office.server.id)), "fault.down")
    await office.admin("settings", daily_tokens=1)
    await office.ask(office.bob, "hi")
    _, *posts = await told(office, "Plugin: failing", "Sync: failing", "Budget: failing")
    assert [post.channel for post in posts] == [ours, ours]
    assert "layoffs" not in json.dumps(
        [[post.text for post in posts], office.sql("SELECT * FROM install_notes")]
    )
    await office.until(
        lambda: "Sync: failing" in (office.home / "deskhand.db-status").read_text(), "the file"
    )
    assert b"layoffs" not in office.database_bytes

    own, foreign = await office.admin("status"), await office.command(other.owner, "status", theirs)
    assert all(words in own.text for words in ("layoffs", "plugins/broken.py", "ValueError", "❌ Budget"))
    assert "❌" not in foreign.text and "layoffs" not in foreign.text and "broken" not in foreign.text
    assert "Status" not in (await office.command(office.bob, "status")).text


async def test_the_owner_hears_when_the_channel_refuses_and_the_channel_can_be_unset(watched):
    office, room = watched, watched.add_channel("alerts")
    await office.open()
    shown = await office.admin("settings", alerts_channel=room)
    room.deny(office.server.everyone, SEND_MESSAGES)
    await office.update_channel(room)
    office.app.core.health.happened(Cause("syncs", "a", int(office.server.id)), "fault.down")
    assert (await told(office, "Sync: failing"))[0].channel.recipient is office.owner

    await office.push(office.owner, shown, "Unset: Alerts channel")
    assert "Alerts channel: none" in shown.text and not shown.buttons
    assert "I can't write in" in (await office.admin("settings", alerts_channel=room)).text


async def test_a_full_disk_is_told_while_it_is_full_and_hi_is_answered(watched, caplog):
    office = await watched.open()
    db = office.app.core.store.db
    await db.run("PRAGMA query_only = ON")
    for _ in range(2):
        question = await office.mention(office.bob, "hi")
        await office.settle()
        assert any(post.text.startswith("ok") for post in office.bot_posts(question.id))
    await told(office, "Disk: failing")
    await db.run("PRAGMA query_only = OFF")
    await told(office, "Disk: failing", "Disk: working again")
    caplog.clear()  # of the chores that could not write


async def test_the_terminal_says_whether_the_bot_runs_and_is_connected(watched, monkeypatch):
    monkeypatch.setattr(on_discord, "BEAT_EVERY_S", 0.01)
    office, database = watched, watched.home / "deskhand.db"
    status, out, _ = await office.run("status")
    assert status == 1 and "not running" in out and not list(office.home.glob("deskhand.db*"))
    with sole_bot(database):
        await office.open()
        status, out, _ = await office.run("status")
        assert status == 0 and "Model: working · rig" in out and "GB free" in out
        office.client.dispatch("shard_disconnect", 0)
        await office.until(lambda: not is_connected(database), "the loss to show")
        await office.drop_socket(resumable=True)
        await office.until(lambda: is_connected(database), "the new connection to show")
