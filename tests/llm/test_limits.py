"""How much of a reply is read and kept, and how images are sent."""

import asyncio
import itertools
import json
from dataclasses import replace

import pytest

from bot.llm.failures import Failed
from bot.llm.stream import MAX_EVENT_BYTES, EventDecoder
from bot.llm.types import Reply
from bot.llm.wire.calls import MAX_CALLS
from bot.llm.wire.reader import MAX_TEXT_CHARACTERS
from tests.llm.test_chat import read
from tests.llm.wire import BREAK, HANG, QUESTION, ask, delta, error, failure, fragment, play, says
from tests.rig.world import PATIENCE_S

WORDS = "word " * 1000


def endless(*start, repeated):
    """With pauses, in which the endpoint can notice that the client has gone."""
    return itertools.chain(start, itertools.cycle([repeated, 0.0]))


@pytest.mark.parametrize(
    "stream", [lambda: endless(repeated=delta(content=WORDS)), lambda: says(WORDS * 1000)]
)
async def test_a_huge_answer_is_cut_off_at_the_limit(wire, model, stream):
    wire.will(stream())
    reply = await ask(model)
    assert reply.cut_off and reply.text == (WORDS * 1000)[:MAX_TEXT_CHARACTERS]


async def test_an_answer_of_exactly_the_limit_is_whole_whatever_was_thought_before(wire, model):
    text = "a" * MAX_TEXT_CHARACTERS
    wire.will(says(f"<think>{text}{text}</think>{text}"))
    assert await ask(model) == Reply(text, [])


@pytest.mark.parametrize(
    "repeated",
    [
        delta(reasoning_content=WORDS),
        delta(reasoning_details=[{"type": "reasoning.text", "text": WORDS}]),
        delta(content=WORDS),
    ],
)
async def test_endless_reasoning_is_hung_up_on_and_not_asked_for_again(wire, model, repeated):
    wire.will(endless(delta(content="<think>"), repeated=repeated))
    assert "on and on" in str(await failure(ask(model)))
    await asyncio.wait_for(wire.hung_up.wait(), PATIENCE_S)


async def test_endless_arguments_make_a_call_that_cannot_run(wire, model):
    wire.will(endless(fragment("search", '{"q":"', id="a"), repeated=fragment(None, WORDS)))
    assert [call.arguments for call in (await ask(model)).calls] == [None]


def test_a_line_with_no_end_is_refused():
    decoder = EventDecoder()
    with pytest.raises(Failed):
        for _ in range(MAX_EVENT_BYTES // 1024 + 1):
            decoder.feed(b"x" * 1024)


ARGUMENTS = [json.dumps({"n": n}) for n in range(5000)]
HEADS = [fragment("f", "", id=f"id{n}", index=n) for n in range(5000)]
MANY_CALLS = {
    "in turn": [fragment("f", raw, id=f"id{n}", index=n) for n, raw in enumerate(ARGUMENTS)],
    "heads first": HEADS + [fragment(None, raw, index=n) for n, raw in enumerate(ARGUMENTS)],
    "no index": [
        part for n, raw in enumerate(ARGUMENTS) for part in (fragment("f", id=f"id{n}"), fragment(None, raw))
    ],
    "run together": [fragment("f", "".join(ARGUMENTS), id="a")],
}


@pytest.mark.parametrize("shape", MANY_CALLS)
def test_only_the_first_of_thousands_of_calls_are_handed_on(shape):
    assert [call.arguments for call in read(MANY_CALLS[shape]).calls] == [{"n": n} for n in range(MAX_CALLS)]


@pytest.mark.parametrize("text", [WORDS, "Half"])
async def test_what_was_said_before_a_silence_is_kept(wire, connect, text):
    wire.will([delta(content=text), HANG])
    assert await ask(await connect(MODEL_TIMEOUT="0.3")) == Reply(text, [], cut_off=True)


async def test_the_longest_start_is_kept_when_every_later_try_fails_sooner(wire, spare, two_models):
    failing = {"error": {"code": 502, "message": "Gone"}}
    wire.will([delta(content=WORDS), failing], [delta(content="Other"), 0.02, BREAK], error(503, "No"))
    spare.will([delta(content="Brief"), 0.02, {"error": {"code": 402, "message": "No"}}])
    exchange = two_models.begin(QUESTION)
    assert (await play(exchange))[-1] == Reply(WORDS, [], cut_off=True)
    assert exchange.usage.model == "first"


async def test_an_answer_that_the_provider_takes_back_is_not_kept(wire, model):
    wire.will([delta(content=WORDS), {"error": {"code": "content_filter", "message": "No"}}])
    assert (await failure(ask(model))).kind == "refused"


async def test_words_before_a_pause_are_not_held_back_by_it(wire, model):
    wire.will([delta(content="One"), 0.02, delta(content=" two"), HANG])
    stream = model.begin(QUESTION).stream([], "auto")
    said = ""
    while said != "One two":
        said += (await asyncio.wait_for(anext(stream), PATIENCE_S)).text
    await stream.aclose()


async def test_a_connection_that_stays_open_after_the_end_does_not_hold_up_the_reply(wire, model):
    wire.will([*says("Hi"), HANG])
    assert await asyncio.wait_for(ask(model), PATIENCE_S) == Reply("Hi", [])


async def test_images_arrive_whole_and_in_order_with_their_length_stated(wire, model):
    images = [f'data:image/"{name}";base64,' + name * 300_000 for name in "AB"]
    wire.will(error(503, "No"), says("Hi"))
    await ask(model, replace(QUESTION, images=images))
    assert [part["image_url"]["url"] for part in wire.messages[-1]["content"][1:]] == images
    assert "Transfer-Encoding" not in wire.heard[-1].headers


async def test_images_do_not_count_as_text_where_tokens_are_estimated(wire, model):
    wire.will(says("Hi"))
    exchange = model.begin(replace(QUESTION, images=["data:image/png;base64," + "A" * 2_000_000]))
    await play(exchange)
    assert 0 < exchange.usage.prompt_tokens < 1000
