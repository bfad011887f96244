"""From a question that no document answers to the report, with the bot as a process of its own."""

import pytest

from bot.locales import say
from tests.features.helpdesk.helpers import pings_of
from tests.office import call
from tests.rig.model import Reply

STORIES = [
    ("en", "Which VPN do I use from China?", "The documents do not say.", "Use vpn2."),
    pytest.param("zh-CN", "在中国出差用哪个 VPN？", "文档里没有写。", "请用 vpn2。", marks=pytest.mark.soak),
]


@pytest.mark.parametrize(("language", "question", "sorry", "advice"), STORIES)
async def test_a_person_takes_over_and_the_report_shows_it(empty_office, language, question, sorry, advice):
    office, it = empty_office, empty_office.add_role("IT", mentionable=True)
    bob, ian = office.bob, office.add_member("ian", it)
    bob.locale = ian.locale = language
    await office.launch()
    handbook = ("handbook.md", b"Lunch is at noon.")
    await office.admin("docs add", file=handbook, collection="handbook", readers=office.server.everyone)
    await office.admin("helpdesk on", team=it)

    office.will(call("search_documents", query="VPN"), Reply(sorry))
    asked = await office.say(bob, question)
    answer = await office.button(ask_person := say(language, "button.ask_person"))
    await office.push(bob, answer, ask_person)
    (ping,) = pings_of(office, it)
    await office.stop()
    await office.launch()
    await office.say(ian, advice, ping.channel)
    await office.push(bob, ping, say(language, "button.solved"))
    await office.shown(say(language, "case.solved", by=bob.id))

    shown = (await office.command(ian, "helpdesk report")).text
    counts = say(language, "report.counts", since=0, solved=1, by_team=1, handed_over=1, flagged=0, unknown=0)
    assert counts.partition("·")[2] in shown and question in shown and asked.id in shown
    assert len(office.model.requests) == 2 and len(pings_of(office, it)) == 1
