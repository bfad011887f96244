"""From a question that no document answers to a saved answer and the report, on a real process."""

import pytest

from bot.locales import say
from tests.features.helpdesk.helpers import pings_of
from tests.office import call
from tests.rig.model import Reply

ENGLISH = (
    "Which VPN do I use from China?",
    "The documents do not say.",
    "Use vpn2.",
    "In China, what VPN should we be using?",
)
CHINESE = ("在中国出差用哪个 VPN？", "文档里没有写。", "请用 vpn2。", "去中国出差，VPN 怎么选？")


@pytest.mark.parametrize(
    ("language", "lines"), [("en", ENGLISH), pytest.param("zh-CN", CHINESE, marks=pytest.mark.soak)]
)
async def test_a_person_takes_over_and_the_next_asker_gets_their_answer(empty_office, language, lines):
    question, sorry, advice, in_other_words = lines
    office, it = empty_office, empty_office.add_role("IT", mentionable=True)
    bob, ian = office.bob, office.add_member("ian", it)
    bob.locale = ian.locale = language
    await office.launch()
    handbook = ("handbook.md", b"Lunch is at noon.")
    await office.admin("docs add", file=handbook, collection="handbook", readers=office.server.everyone)
    await office.admin("docs editors", collection="handbook", role=it)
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
    solved = await office.button(save := say(language, "button.save_answer"))
    saved = await office.submit(ian, await office.click(ian, solved, save), {})
    await office.until(lambda: question in saved.original.text, "the answer to be saved")

    office.will(lambda request: Reply(f"{advice} [1]" if advice in request.text else sorry))
    await office.say(office.ada, in_other_words)
    answer = await office.button(say(language, "button.sources"))
    source = say(language, "saved.source", question=question, editor=f"<@{ian.id}>", date="")
    assert answer.text.startswith(advice) and f"[1] {source}" in answer.text

    shown = (await office.command(ian, "helpdesk report")).text
    counts = say(language, "report.counts", since=0, solved=1, by_team=1, handed_over=1, flagged=0, unknown=1)
    assert counts.partition("·")[2] in shown and question in shown and asked.id in shown
    assert len(office.model.requests) == 3 and len(pings_of(office, it)) == 1
