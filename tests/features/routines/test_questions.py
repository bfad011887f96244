"""Scheduled questions."""

import pytest

from bot import timer
from bot.discord.outgoing.notices import Notices
from bot.timer import TryLater
from tests.features.routines.helpers import confirm_in_private, confirmed, dms_to, make_due, pings
from tests.office import PHONE, call, find_bo
from tests.rig.model import Reply
from tests.rig.world import SEND_MESSAGES


def schedule(question="What is Bo's number?", **more):
    return call("schedule_question", question=question, when="PT1H", **more)


async def test_it_is_asked_as_an_ordinary_turn_and_joins_the_history(office):
    await confirmed(office, office.bob, schedule("What is 6 times 7?", repeat="0 9 * * MON"))
    assert "asks: What is 6 times 7?" in (await office.command(office.bob, "reminders")).text
    office.will(call("calculate", expression="6*7"), Reply("Forty-two."))
    await make_due(office)
    (answer,) = pings(office)
    assert "> What is 6 times 7?\n\nForty-two.\n-# Used: Calculator\n-# Next: <t:" in answer.text
    assert answer.pinged == {office.bob} and "@bob: What is 6 times 7?" in office.prompt.question
    assert office.sql("SELECT user_id FROM audit WHERE tool = 'calculate'") == [(int(office.bob.id),)]
    await office.ask(office.ada, "why?")
    assert "Forty-two." in office.prompt.text


async def test_nothing_is_scheduled_without_confirm(office):
    office.will(schedule())
    await office.mention(office.bob, "every day")
    form = await office.button("Cancel")
    assert "Question: `What is Bo's number?`" in form.text and "outside" not in form.text
    await office.push(office.bob, form, "Cancel")
    assert office.codes == ["NOT_CONFIRMED"] and not office.sql("SELECT * FROM reminders")


async def test_it_runs_with_the_rights_of_that_moment(hr_office):
    office = hr_office
    await confirmed(office, office.ada, schedule(repeat="0 9 * * *"))
    office.will(find_bo())
    await make_due(office)
    assert PHONE in (await office.push(office.ada, pings(office)[0], "Show answer")).text
    await office.set_roles(office.ada)
    office.will(find_bo())
    await make_due(office, by_s=30)
    assert office.codes == ["PERMISSION_DENIED"] and not pings(office)[1].buttons
    assert PHONE not in office.ever_shown_to(office.bob)


async def test_it_makes_no_write_and_sets_up_no_other_routine(office):
    await confirmed(office, office.bob, schedule())
    calls = [*call("book", room="A").calls, *schedule().calls, ("set_reminder", {"text": "x", "when": "P1D"})]
    office.will(Reply(calls=calls))
    await make_due(office)
    assert office.codes == ["NOT_CONFIRMED"] * 3 and not pings(office)[0].buttons
    assert not office.ledger and not office.sql("SELECT * FROM reminders")


async def test_it_stays_within_the_token_budget(office):
    await confirmed(office, office.bob, schedule())
    await office.admin("settings", daily_tokens=1)
    asked = len(office.model.requests)
    await make_due(office)
    assert "token budget" in pings(office)[0].text and len(office.model.requests) == asked


@pytest.mark.parametrize("keeps_role", [True, False])
async def test_each_run_is_as_private_as_the_turn_that_made_it_and_reaches_its_owner(hr_office, keeps_role):
    office = hr_office
    office.will(find_bo(), schedule(f"Is {PHONE} in use?"))
    await office.mention(office.ada, "check on Bo's number later")
    await confirm_in_private(office, office.ada)
    if not keeps_role:
        await office.set_roles(office.ada)
    office.will(Reply(f"{PHONE} is."))
    await make_due(office)
    (post,) = pings(office)
    assert PHONE in (await office.push(office.ada, post, "Show answer")).text
    office.will()
    await office.ask(office.bob, "what was that?")
    assert PHONE not in office.ever_shown_to(office.bob) + office.prompt.text


async def test_where_the_bot_cannot_write_the_answer_comes_by_dm(hr_office):
    office = hr_office
    await confirmed(office, office.ada, schedule())
    office.general.deny(office.bot, SEND_MESSAGES)
    office.will(find_bo())
    await make_due(office)
    assert PHONE in dms_to(office, office.ada)[0].text and PHONE not in office.ever_shown_to(office.bob)


async def test_a_run_does_not_move_its_owners_dms_to_its_server(empty_office):
    office = empty_office
    lobby = office.add_channel("lobby", office.add_server("Second", office.owner))
    await office.open()
    await confirmed(office, office.owner, schedule())
    await office.ask(office.owner, "hi", lobby)
    await make_due(office)
    assert pings(office) and "Second" in (await office.reply_to(await office.dm(office.owner, "hi"))).text


async def test_a_post_that_fails_is_tried_again_with_no_second_turn(office, monkeypatch):
    await confirmed(office, office.bob, schedule("What is 6 times 7?"))
    failures, post = [TryLater] * 5, Notices.post

    async def failing(*arguments):
        if failures:
            raise failures.pop()
        return await post(*arguments)

    monkeypatch.setattr(Notices, "post", failing)
    monkeypatch.setattr(timer, "RETRY_AFTER_S", 0)
    before = len(office.model.requests)
    office.will(Reply("Forty-two."))
    await make_due(office)
    (answer,) = pings(office)
    assert "Forty-two." in answer.text and not failures and len(office.model.requests) == before + 1


async def test_the_form_and_the_list_show_times(office):
    office.will(call("schedule_question", question="news?", when="PT3H", repeat="0 9 * * MON"))
    await office.mention(office.bob, "every Monday")
    form = await office.button("Confirm")
    shown = [form.text]
    await office.push(office.bob, form, "Confirm")
    for text in [*shown, (await office.command(office.bob, "reminders")).text]:
        assert text.count("<t:") == 3 and "PT3H" not in text and "MON" not in text
