"""The commands that work in a DM, and `/forget` there for someone who is no member."""

import pytest

from bot.discord.commands import forget
from tests.office import call

IN_DMS = {"approvals", "reminders", "me", "tools", "forget"}


async def test_five_commands_work_in_a_dm_and_only_for_members(office):
    bob, dm = office.bob, office.rest.dm_with(office.bob)
    office.will(call("set_reminder", text="WATER the plants", when="P2D"))
    await office.reply_to(await office.dm(bob, "WATER the plants"))
    assert "WATER" in (await office.command(bob, "reminders", dm)).text
    assert "Asia/Tokyo" in (await office.command(bob, "me", dm, timezone="Asia/Tokyo")).text
    assert "Exact arithmetic" in (await office.command(bob, "tools", dm)).text
    assert (await office.command(bob, "approvals", dm)).text == (await office.command(bob, "approvals")).text
    commands = office.rest.commands
    assert {name for name in commands if 1 in commands[name]["contexts"]} == IN_DMS
    assert all(one["integration_types"] == [0] and 2 not in one["contexts"] for one in commands.values())
    await office.remove_member(bob)
    for name in IN_DMS - {"forget"}:
        assert "only members" in (await office.command(bob, name, dm)).text


@pytest.mark.parametrize("has_left", [False, True])
async def test_forget_by_dm_erases_them_from_every_server_after_confirm(empty_office, monkeypatch, has_left):
    office, bob = empty_office, empty_office.bob
    second = office.add_server("Second", office.owner)
    lobby, second.members[bob] = office.add_channel("lobby", second), []
    office.add_server("Third", office.owner)
    await office.open()
    await office.ask(bob, "TRACE here")
    await office.ask(bob, "TRACE there", lobby)
    await office.ask(office.ada, "STAYS")
    if has_left:
        await office.remove_member(bob)
        await office.remove_member(bob, second)
    dm = office.rest.dm_with(bob)
    assert "only yourself" in (await office.command(bob, "forget", dm, member=office.ada)).text
    question = await office.command(bob, "forget", dm)
    assert "**Acme, Second**" in question.text and "them: 2\n" in question.text
    await office.push(bob, question, "Cancel")
    with monkeypatch.context() as later:
        later.setattr(forget, "CONFIRM_WITHIN_S", -1)
        await office.push(bob, await office.command(bob, "forget", dm), "Confirm")
    assert b"TRACE here" in office.database_bytes and b"TRACE there" in office.database_bytes
    assert "Erased" in (await office.push(bob, await office.command(bob, "forget", dm), "Confirm")).text
    assert b"TRACE" not in office.database_bytes and b"STAYS" in office.database_bytes
    assert not office.sql("SELECT * FROM last_servers WHERE user_id = ?", int(bob.id))
    assert "no message" in (await office.command(bob, "forget", dm)).text
