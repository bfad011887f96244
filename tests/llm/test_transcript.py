import itertools
import re
from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from bot.llm.types import PastCall, PastTurn
from bot.llm.wire import chat
from bot.llm.wire.transcript import ANSWER_NOW, transcribe
from tests.llm.wire import DONE, QUESTION, ask, calls, delta, fragment, play, says, with_a_tool
from tests.rig.model import violation

ROUNDS = st.lists(st.lists(st.just(PastCall("search", {"q": "x"}, "ok")), max_size=2), max_size=2)
TURNS = st.builds(PastTurn, st.text("ab中", min_size=1), ROUNDS, st.sampled_from([None, "", " ", "Yes"]))


def messages(history):
    transcript = transcribe(replace(QUESTION, history=history), [], [], "auto", None, frozenset())
    return chat.body(transcript, {}, frozenset())["messages"]


@given(st.lists(TURNS, max_size=6), TURNS)
def test_any_history_keeps_every_rule_of_order_and_is_a_prefix_of_the_next(history, newest):
    sent = messages(history)
    assert violation({"messages": sent}) is None
    neighbours = set(itertools.pairwise(message["role"] for message in sent))
    assert not neighbours & {
        ("user", "user"),
        ("tool", "user"),
        ("assistant", "assistant"),
        ("system", "assistant"),
    }
    ids = [message["tool_call_id"] for message in sent if message["role"] == "tool"]
    assert len(set(ids)) == len(ids)
    assert all(re.fullmatch("[a-zA-Z0-9]{9}", call_id) for call_id in ids)
    assert messages([*history, newest])[: len(sent) - 1] == sent[:-1]


def test_what_people_said_in_a_row_is_one_message_with_the_question_last():
    assert messages([PastTurn("Ada: hi"), PastTurn("Bo: yo")])[1:] == [
        {"role": "user", "content": "Ada: hi\nBo: yo\nWhat is new?"}
    ]


async def test_a_request_holds_little_and_its_tools_are_sorted(wire, model):
    wire.will(says("One"), says("Two"))
    await ask(model)
    await ask(model, choice="required", tools=[])
    with_tools, without = wire.bodies
    assert [tool["function"]["name"] for tool in with_tools.pop("tools")] == ["clock", "search"]
    assert set(with_tools) == set(without) == {"model", "messages", "stream", "stream_options"}


async def test_the_last_round_is_told_to_answer_and_a_call_in_it_is_still_returned(wire, model):
    wire.will(calls(), calls())
    assert (await with_a_tool(model, choice="none")).calls
    assert wire.bodies[-1]["tool_choice"] == "none"
    assert [message["role"] for message in wire.messages] == ["system", "user", "assistant", "tool"]
    assert wire.messages[1]["content"].endswith(ANSWER_NOW)


async def test_broken_calls_go_back_in_a_form_that_is_taken(wire, model):
    broken = [fragment("web.search now", "", id="", index=0), fragment("search", '{"q":"A', id="b", index=1)]
    wire.will([*broken, delta("length"), DONE], says("Sorry"))
    await with_a_tool(model)
    assert [call["function"] for call in wire.messages[2]["tool_calls"]] == [
        {"name": "web_search_now", "arguments": "{}"},
        {"name": "search", "arguments": "{}"},
    ]


async def test_an_id_is_kept_unless_an_earlier_round_had_it(wire, model):
    wire.will(calls(id="search:0"), calls(id="search:0"), says("Done"))
    exchange = model.begin(QUESTION)
    for _ in range(2):
        exchange.add_round((await play(exchange))[-1], ["half a character: \ud83d"])
    await play(exchange)
    assert [m["tool_call_id"] for m in wire.messages if m["role"] == "tool"] == ["search:0", "call00001"]
