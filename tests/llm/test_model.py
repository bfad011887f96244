"""A round as the loop sees it."""

import asyncio
import json

import pytest
from aiohttp import web

from bot.llm.types import Reply, Retracted, Said, Usage
from tests.llm.wire import (
    BREAK,
    DONE,
    HANG,
    QUESTION,
    ask,
    calls,
    delta,
    error,
    ever_shown,
    failure,
    play,
    says,
)
from tests.rig.world import PATIENCE_S


async def test_the_first_words_go_out_before_the_stream_ends_and_leaving_hangs_up(wire, model):
    wire.will([delta(content="Hello"), HANG])
    stream = model.begin(QUESTION).stream([], "auto")
    assert await anext(stream) == Said("Hello")
    await stream.aclose()
    await asyncio.wait_for(wire.hung_up.wait(), PATIENCE_S)


async def test_cancelling_a_turn_hangs_up(wire, model):
    wire.will([delta(content="Hello"), HANG])
    stream = model.begin(QUESTION).stream([], "auto")
    await anext(stream)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(anext(stream), 0.01)
    await asyncio.wait_for(wire.hung_up.wait(), PATIENCE_S)


async def test_opening_makes_no_request_and_streams_share_a_connection(wire, model):
    assert not wire.heard
    wire.will(error(503, "busy"), says("One"), says("Two"))
    assert [(await ask(model)).text, (await ask(model)).text] == ["One", "Two"]
    assert len({heard.port for heard in wire.heard}) == 1


@pytest.mark.parametrize("ending", [[DONE, HANG], [0.02, BREAK], [b'data: {"usa'], []])
async def test_a_finished_reply_stands_however_its_stream_ends(wire, model, ending):
    wire.will([b"data:\n\n", b": OPENROUTER PROCESSING\n\n", delta(content="Hi"), delta("stop"), *ending])
    assert await ask(model) == Reply("Hi", [])


async def test_a_server_that_does_not_stream_is_understood(wire, model):
    whole = {"choices": [{"message": {"role": "assistant", "content": "Hi"}, "finish_reason": "stop"}]}
    wire.will(web.Response(text=json.dumps(whole, indent=1), content_type="application/json"))
    assert await ask(model) == Reply("Hi", [])


async def test_usage_is_summed_over_the_turn_and_estimated_where_none_is_given(wire, model):
    usage = {"choices": [], "usage": {"prompt_tokens": 1000, "completion_tokens": 7}}
    wire.will([*calls()[:-1], usage, DONE], says("word " * 20))
    exchange = model.begin(QUESTION)
    exchange.add_round((await play(exchange))[-1], ["found"])
    assert exchange.usage == Usage(1000, 7)
    await play(exchange)
    assert 1050 < exchange.usage.prompt_tokens < 1300
    assert 27 <= exchange.usage.completion_tokens < 40


@pytest.mark.parametrize(
    "ending",
    [
        [BREAK],
        [{"error": {"code": 502, "message": "Provider disconnected"}}],
        [delta("error")],
        [{"choices": [{"delta": {"tool_calls": ["nonsense"]}}]}],
        [delta(content='<tool_call>{"name":"search"}</tool_call>'), delta("stop"), DONE],
    ],
)
async def test_a_round_that_goes_wrong_after_some_text_starts_again(wire, model, ending):
    wire.will([delta(content="Let me"), 0.03, *ending], says("Hello"))
    items = await play(model.begin(QUESTION))
    assert items == [Said("Let me"), Retracted(), Said("Hello"), Reply("Hello", [])]


async def test_an_answer_that_always_breaks_is_given_as_cut_off(wire, model):
    wire.will(*[[delta(content="Half"), 0.03, BREAK]] * 3)
    assert await ask(model) == Reply("Half", [], cut_off=True)


async def test_markup_beside_a_real_call_is_only_hidden(wire, model):
    wire.will(calls(delta(content="<｜DSML｜function_calls")))
    reply = await ask(model)
    assert (reply.text, len(reply.calls)) == ("", 1)


@pytest.mark.parametrize(
    "empty",
    [
        lambda: says(" \n"),
        lambda: says(finish="function_call_filter: MALFORMED_FUNCTION_CALL"),
        lambda: says("<tool_call>{}"),
        lambda: error(400, "Failed to call a function.", code="tool_use_failed", failed_generation="<f>"),
    ],
)
async def test_an_empty_reply_is_asked_for_once_more(wire, model, empty):
    wire.will(empty(), says("Hi"), empty(), empty())
    assert (await ask(model)).text == "Hi"
    assert (await failure(ask(model))).kind == "empty"


async def test_after_one_lone_closing_tag_text_is_held_back_until_an_answer_has_none(wire, model):
    thinking = [delta(content="secret"), 0.03, *says("</think>", "Hi")]
    wire.will(thinking, thinking, says("Plain"), [delta(content="Quick"), HANG])
    assert (await play(model.begin(QUESTION)))[:2] == [Said("secret"), Retracted()]
    assert ever_shown(await play(model.begin(QUESTION))) == "Hi"
    assert (await ask(model)).text == "Plain"
    stream = model.begin(QUESTION).stream([], "auto")
    assert await anext(stream) == Said("Quick")
    await stream.aclose()
