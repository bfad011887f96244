import random
import re

from hypothesis import given
from hypothesis import strategies as st

from bot.access import urls
from bot.agent import history, prompt
from bot.store.history import StoredMessage
from tests.office import call
from tests.rig.model import Reply


def entry(number, size):
    return StoredMessage(number, "@ada", "字" * size, "", "answer", "")


@given(st.lists(st.sampled_from([1, 50, 900, 6000, 20_000, 30_000]), max_size=60))
def test_trimming_keeps_the_newest_whole_turns_within_the_budget(sizes):
    entries = [entry(number, size) for number, size in enumerate(sizes)]
    kept = history.within_budget(entries)
    assert kept == entries[len(entries) - len(kept) :]
    assert sum(map(history.tokens, kept)) <= history.BUDGET_TOKENS
    if sum(map(history.tokens, entries)) <= history.BUDGET_TOKENS:
        assert kept == entries
    if entries and history.tokens(entries[-1]) <= history.BUDGET_TOKENS:
        assert kept


def test_the_start_of_the_history_moves_seldom():
    chance, entries, cuts = random.Random(1), [], 0
    for number in range(2000):
        kept = history.within_budget([*entries, entry(number, chance.randrange(150))])
        cuts, entries = cuts + (len(kept) <= len(entries)), kept
    assert 0 < cuts < 30


async def test_a_cut_never_parts_calls_from_results_nor_drops_the_question(office, monkeypatch):
    monkeypatch.setattr(history, "BUDGET_TOKENS", 500)
    monkeypatch.setattr(history, "AFTER_CUT_TOKENS", 250)
    for number in range(14):
        office.will(call("calculate", expression=f"{number}+1"), call("get_current_time"), Reply("done"))
        await office.ask(office.bob, f"question {number}.")
        roles = "".join(message["role"][0] for message in office.prompt.body["messages"])
        assert re.fullmatch("s(uatata)*uatat", roles)
    assert "question 0." not in office.prompt.text and "question 12." in office.prompt.text
    await office.ask(office.bob, "long " * 390)
    assert office.prompt.question.count("long") == 390


@given(st.text(), st.text(alphabet=st.sampled_from('ab@:[]" \n\r\x0b\x0c\x1c\x85\u2028<|>')), st.booleans())
def test_no_name_or_text_can_start_a_line_of_its_own(name, text, is_app):
    first, *rest = prompt.line(prompt.speaker("mallory", name, is_app), text).splitlines()
    assert first.startswith('app "' if is_app else "@mallory")
    assert all(line.startswith("  ") for line in rest)
    assert "<|" not in first + "\n".join(rest)


def test_urls_are_found_as_people_write_them():
    found = urls.found_in(
        "see <https://a.example/x>, (https://b.example/y_(z)). 看https://c.example/p这个，"
        "[t](https://d.example/) or e.example/page? https://f.example/维基"
    )
    assert {
        "a.example/x",
        "b.example/y_(z)",
        "c.example/p",
        "d.example",
        "e.example/page",
        "f.example/维基",
    } <= found
    assert "a.example" not in found
