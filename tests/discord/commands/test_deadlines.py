"""Discord waits three seconds for a response, and takes changes to it for fifteen minutes."""

import asyncio
from contextlib import asynccontextmanager, closing

from sqlcipher3 import dbapi2 as sqlite3

from bot.discord.commands import router
from bot.discord.outgoing import outlets
from tests.office import call
from tests.rig.model import Reply

SUPPRESS_EMBEDS = 4
WAITS = '''
    import pathlib

    @tool(public=True)
    async def wait() -> str:
        """Wait for a sign."""
        while not (pathlib.Path(__file__).parent / "sign").exists():
            await asyncio.sleep(0.01)
        return "LATE " * 500
'''


@asynccontextmanager
async def locked_database(office):
    """Another process holds the lock, and a write of the bot's waits for it."""
    with closing(sqlite3.connect(office.home / "deskhand.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        write = asyncio.create_task(office.app.core.store.servers.set_install_note("test", 1))
        yield
        assert not write.done()
    await write


async def test_commands_and_clicks_are_acknowledged_while_the_database_is_locked(office, monkeypatch):
    monkeypatch.setattr(router, "DEFER_AT_LAST_S", 0.01)
    ada, bob, alice = office.ada, office.bob, office.alice
    earlier = await office.command(ada, "ask", question="hi", private=True)
    office.will(call("book", room="blue"))
    await office.mention(alice, "book it")
    form = await office.button("Confirm")
    async with locked_database(office):
        sent = public, private, refused, listed, _, follow_up = [
            await office.slash(bob, "ask", question="in public"),
            await office.slash(ada, "ask", question="SECRET", private=True),
            await office.slash(bob, "ask", question="hi", tool="SECRET"),
            await office.slash(bob, "reminders"),
            await office.click(alice, form, "Confirm"),
            await office.click(ada, earlier, "Follow up"),
        ]
        await office.until(lambda: all(one.acknowledged for one in sent), "the acknowledgements")
    await office.settle()
    assert office.ledger == ["blue"] and follow_up.answer["title"] == "Private follow-up"
    assert "in public" in public.original.text and not public.original.only_for
    assert "SECRET" in private.original.text and private.original.only_for is ada
    assert "no reminders" in listed.original.text and listed.original.only_for is bob
    assert refused.original.deleted and (await office.shown("no tool called")).only_for is bob
    assert "SECRET" not in str(office.ever_shown_to(alice))
    assert all(one.original.data["flags"] & SUPPRESS_EMBEDS for one in (public, private, listed))
    assert not any(one.filled_by_follow_up for one in sent) and not office.rest.refusals


async def test_an_answer_that_outlives_its_token_arrives_as_private_as_it_was(empty_office, monkeypatch):
    monkeypatch.setattr(outlets, "WARN_OF_EXPIRY_AFTER_S", 0.01)
    office = empty_office
    office.plugin(WAITS)
    office.model.script = lambda request: Reply(request.results[0]) if request.results else call("wait")
    await office.open()
    public = await office.slash(office.bob, "ask", question="in public")
    private = await office.slash(office.ada, "ask", question="SECRET", private=True)
    await office.until(lambda: len(office.model.requests) == 2 and public.original, "both turns")
    assert (await office.shown("will then come by DM")).only_for is office.ada
    public.lasts_s = private.lasts_s = 0
    (office.home / "plugins/sign").touch()
    await office.settle()
    in_channel = "".join(p.text for p in office.bot_posts() if p.channel is office.general and not p.only_for)
    by_dm = "".join(p.text for p in office.bot_posts() if p.channel.recipient is office.ada)
    assert in_channel.count("LATE") == by_dm.count("LATE") == 500
    assert "⏳" not in in_channel + by_dm and "SECRET" in by_dm
    assert "SECRET" not in str(office.ever_shown_to(office.bob))


async def test_a_late_private_answer_waits_behind_a_button_if_dms_are_closed(empty_office, monkeypatch):
    monkeypatch.setattr(outlets, "WARN_OF_EXPIRY_AFTER_S", 0.01)
    office, ada = empty_office, empty_office.ada
    ada.dms_open = False
    office.plugin(WAITS)
    await office.open()

    def dm_was_refused():
        return any("Cannot send messages" in refusal for refusal in office.rest.refusals)

    office.will(call("wait"), call("calculate", expression="1+1"), Reply("LATE", held_until=dm_was_refused))
    asked = await office.slash(ada, "ask", question="SECRET", private=True)
    warning = await office.button("Show answer")
    early = await office.click(ada, warning, "Show answer")
    assert await office.shown("still working") is early.original
    asked.lasts_s = 0
    (office.home / "plugins/sign").touch()
    await office.settle()
    assert "Only <@" in (await office.push(office.bob, warning, "Show answer")).text
    answer = await office.push(ada, warning, "Show answer")
    assert "LATE" in answer.text and answer.only_for is warning.only_for is ada
    assert all(post.only_for for post in office.bot_posts()) and "LATE" not in office.ever_shown_to(
        office.bob
    )


async def test_a_refusal_says_who_may(office):
    assert "`/settings audit_role`" in (await office.command(office.bob, "audit")).text
    await office.admin("settings", audit_role=office.hr)
    assert f"members of <@&{office.hr.id}>" in (await office.command(office.bob, "audit")).text
