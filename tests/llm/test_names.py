"""Tool names on the wire."""

import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.llm.types import PastCall, PastTurn
from bot.llm.wire.names import own_name, wire_name
from bot.llm.wire.schemas import declare
from tests.llm.wire import DONE, QUESTION, delta, fragment, play, says, search

NAMES = st.lists(st.sampled_from(["tool-", "1", "_", "-", "a", "x" * 28]), min_size=1).map("".join)


@given(st.sets(NAMES.map(lambda name: name[:64])))
def test_every_name_is_sent_in_a_form_that_is_taken_and_comes_back_as_it_was(names):
    for name in names:
        assert re.fullmatch(r"[A-Za-z][\w-]{0,63}", wire_name(name))
        assert own_name(wire_name(name), names) == name


@pytest.mark.parametrize("name", ["12306-mcp__tickets", "_" + "x" * 63])
async def test_one_name_is_sent_in_the_list_the_choice_the_history_and_the_round(wire, model, name):
    wire.script = lambda body: [fragment(body["tools"][0]["function"]["name"], "{}"), delta("stop"), DONE]
    exchange = model.begin(replace(QUESTION, history=[PastTurn("Hi", [[PastCall(name, {}, "ok")]], "Hello")]))
    tools = [replace(search, name=name)]
    reply = (await play(exchange, name, tools))[-1]
    assert [call.name for call in reply.calls] == [name]
    exchange.add_round(reply, ["found"])
    await play(exchange, name, tools)
    sent = re.findall(r"'name': '(.*?)'", str(wire.bodies[-1]))
    assert sent == [wire_name(name)] * 4 and name not in sent


async def test_a_call_that_was_written_as_json_is_never_shown_and_is_asked_for_again(wire, model):
    wire.will(says('{"name": "sea', 'rch", "arguments"', ': {"q": "A"}}'), says("Hi"))
    assert [item.text for item in await play(model.begin(QUESTION))] == ["Hi", "Hi"]


def test_a_tool_is_declared_once_until_it_changes():
    assert declare(search) is declare(replace(search))
    assert declare(replace(search, description="New."))["description"] == "New."
