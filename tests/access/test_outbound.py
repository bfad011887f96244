"""What may leave for an outside service with no click, once a turn holds something confidential."""

import json
from dataclasses import replace
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.access.exposure import Confidential, Exposure
from bot.access.labels import Label, Lock
from bot.access.outbound import could_leak
from bot.text.telling import telling_words
from tests.office import PHONE, call, find_bo
from tests.rig.model import Reply
from tools import tool

STAFF_SEARCH = Label(restricted=frozenset([Lock("tool", "search_employee")]))


@tool(outbound=True)
def send(
    text: str = "", unit: Literal["celsius", "kelvin"] = "celsius", limit: int = 10, more: dict | None = None
):
    """Sends."""


def steered(question):
    return Exposure(question, steering={"search_employee"})


@pytest.mark.parametrize(
    ("text", "leaks"),
    [
        ("DIABETES clinics", True),
        ("%E7%B3%96%E5%B0%BF", True),
        ("治疗糖尿病", True),
        ("ｄｉａｂｅｔｅｓ", True),
        ("85000", True),
        ("+1 (202) 555-0110", True),
        ("ada_lovelace", True),
        ("Berlin clinics", False),  # it stands in this question
        ("the best of 2026, for 30, please", False),
        ("2026-03-08", False),
        ("尿 Beijing", False),
    ],
)
def test_with_nothing_to_steer_the_model_only_a_telling_word_needs_a_click(text, leaks):
    said = "Please, the 30 of 2026-03-08 in Berlin: diabetes 糖尿病. I earn 85,000. 202-555-0110, ada_x"
    exposure = Exposure("doctors in Berlin?", confidential=[Confidential(said)])
    assert could_leak(send, {"text": text}, Label(), exposure) is leaks
    exposure.sent.append(("another_tool", {"text": text}))
    assert could_leak(send, {"text": text}, Label(), exposure) is leaks
    exposure.sent.append(("send", {"text": text}))
    assert not could_leak(send, {"text": text}, Label(), exposure)


@given(
    st.text(), st.from_regex(r"[b-df-hj-np-tv-z]{6}|[3-9][0-9]{3,8}|[一-龥]{2}", fullmatch=True), st.text()
)
def test_a_telling_word_is_found_between_any_others(before, word, after):
    assert word in telling_words(f"{before} ; {word} ; {after}")


@pytest.mark.parametrize(
    ("arguments", "leaks"),
    [
        ({"text": "new  YORK", "unit": "kelvin", "limit": 10}, False),
        ({"text": "北京", "limit": 30, "more": {"York": [True, None, ""]}}, False),
        ({"text": "New York 555"}, True),
        ({"text": "ork"}, True),
        ({"limit": 3}, True),
        ({"limit": 30.5}, True),
        ({"more": {"555": True}}, True),
        ({"more": {"text": [["555"]]}}, True),
    ],
)
def test_only_the_askers_own_words_and_the_schemas_pass(arguments, leaks):
    question = "Weather in New York, 和北京的, for 30 days?"
    assert could_leak(send, arguments, STAFF_SEARCH, steered(question)) is leaks
    assert not could_leak(send, arguments, Label(), steered(question))
    assert not could_leak(replace(send, internal=True), arguments, STAFF_SEARCH, steered(question))


@given(st.text(), st.text("0123456789", min_size=3))
def test_a_number_that_the_asker_never_wrote_does_not_pass(question, secret):
    for arguments in ({"text": question + secret}, {"more": {secret: 10}}):
        assert secret in question or could_leak(send, arguments, STAFF_SEARCH, steered(question))


async def test_the_weather_takes_a_city_from_the_question_but_not_a_phone_number(hr_office):
    office = hr_office
    office.will(find_bo(), call("get_weather", city="Berlin"), call("get_weather", city=PHONE))
    await office.dm(office.ada, "Bo's number, and the weather in Berlin?")
    await office.push(office.ada, await office.button("Cancel"), "Cancel")
    assert office.codes == [None, None, "NOT_CONFIRMED"] and PHONE not in str(office.weather.requests)


@pytest.mark.parametrize("rule", ["private results", "not for everyone"])
async def test_a_public_tool_that_an_admin_narrowed_is_restricted_too(office, rule):
    if rule == "private results":
        await office.admin("permissions results", tool="calculate", visibility="private")
    else:
        await office.admin("permissions deny", tool="calculate", target=office.bob)
    office.will(call("calculate", expression="6*7"), call("post_outside", text="42"))
    await office.dm(office.ada, "work it out and send it")
    await office.push(office.ada, await office.button("Cancel"), "Cancel")
    assert office.codes == [None, "NOT_CONFIRMED"] and not office.ledger


async def test_a_dm_alone_causes_no_click(office):
    office.will(call("post_outside", text="made up"))
    await office.reply_to(await office.dm(office.ada, "send something"))
    assert office.ledger == ["made up"]


@pytest.mark.parametrize("internal", [True, False])
async def test_the_companys_own_server_needs_no_click(empty_office, internal):
    office = empty_office
    office.mcp("wiki")
    config = json.loads((office.home / "mcp.json").read_text())
    config["mcpServers"]["wiki"]["internal"] = internal
    (office.home / "mcp.json").write_text(json.dumps(config))
    await office.open()
    await office.staff_for_hr()
    await office.admin("permissions allow", tool="wiki__*", target=office.hr)
    office.will(find_bo(), call("wiki__lookup", key=PHONE))
    await office.dm(office.ada, "look Bo up everywhere")
    if not internal:
        await office.click(office.ada, await office.button("Cancel"), "Cancel")
    await office.settle()
    assert office.codes == [None, None if internal else "NOT_CONFIRMED"]


@pytest.mark.parametrize("link", ["({})", "(<{}>)", '( {} "title")', "(https://given.example/a(b){})"])
async def test_a_made_up_link_is_never_masked_in_a_restricted_turn(hr_office, link):
    office = hr_office
    text = f"[yours](https://given.example/a) and [here]{link.format(f'https://made.example/{PHONE}')}"
    office.will(Reply(text), find_bo(), Reply(text, token_s=0.001))
    assert "[here](" in (await office.ask(office.ada, "hello")).text
    answer = await office.reply_to(await office.dm(office.ada, "Bo? See https://given.example/a"))
    assert "[yours](https" in answer.text and "[here] (" in answer.text
    assert not any("[here](" in shown and PHONE in shown for _, shown in answer.versions)


async def test_a_private_answer_says_inside_what_made_it_private(hr_office):
    hr_office.will(find_bo())
    stub = await hr_office.ask(hr_office.ada, "Bo?")
    assert "draws on: Staff search" in (await hr_office.push(hr_office.ada, stub, "Show answer")).text
    assert "Staff search" not in stub.text
