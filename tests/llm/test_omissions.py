"""Recovery from refusals whose words mean nothing to Deskhand."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.llm import omissions
from bot.llm.types import PastTurn
from tests.llm.wire import QUESTION, calls, error, failure, play, says

IMAGES, HISTORY = "note.images_left_out", "note.history_left_out"
GIF, PNG = "data:image/gif;base64,AAAA", "data:image/png;base64,AAAA"

REFUSALS = {
    "400": lambda: error(400, "Content Exists Risk"),
    "403": lambda: error(403, "Flagged"),
    "422": lambda: error(422, "没有理由"),
    "in a stream": lambda: [{"error": {"code": "data_inspection_failed", "message": "No"}}],
    "empty": lambda: says(),
    "filtered": lambda: says(finish="content_filter"),
}
OVERFLOWS = {
    "known words": lambda: error(400, "Prompt exceeds max length"),
    "other words": lambda: error(400, "Too much"),
    "a rate limit": lambda: error(429, "Request too large for m on tokens per min (TPM): Limit 3000"),
    "a bare 429": lambda: error(429, "No"),
    "a bare 500": lambda: error(500, "No"),
    "empty": lambda: says(finish="length"),
}


def chat(*lines, images=()):
    return replace(QUESTION, history=[PastTurn(line) for line in lines], images=list(images))


def lines(count, name="line", size=1):
    return [f"{name} {number}." * size for number in range(count)]


def refuse(wire, word, refusal=REFUSALS["400"]):
    wire.script = lambda body: refusal() if word in json.dumps(body) else says("Hi")


async def answered(wire, model, prompt):
    """The notes, and the text of each request."""
    wire.heard.clear()
    exchange = model.begin(prompt)
    assert (await play(exchange))[-1].text == "Hi"
    return exchange.notes, [json.dumps(body["messages"]) for body in wire.bodies]


@pytest.mark.parametrize("refusal", REFUSALS.values(), ids=REFUSALS)
async def test_one_members_old_message_does_not_stop_the_others(wire, model, refusal):
    refuse(wire, "RISKY", refusal)
    notes, sent = await answered(wire, model, chat("RISKY", *lines(6)))
    assert notes == [HISTORY]
    assert "line 5" in sent[-1] and omissions.HISTORY_LEFT_OUT in sent[-1]


async def test_images_go_first_then_half_of_the_history_then_all(wire, model):
    refuse(wire, "RISKY")
    notes, sent = await answered(wire, model, chat(*lines(6), "RISKY", images=[PNG]))
    assert [(PNG in text, text.count("line")) for text in sent] == [(1, 6), (0, 6), (0, 2), (0, 0)]
    assert notes == [IMAGES, HISTORY]


async def test_a_question_that_is_refused_itself_costs_nobody_anything(wire, model):
    refuse(wire, "RISKY")
    for _ in range(3):
        exchange = model.begin(replace(chat(*lines(6)), question="RISKY"))
        assert (await failure(play(exchange))).kind == "refused"
        assert not exchange.notes
    notes, [sent] = await answered(wire, model, chat(*lines(6)))
    assert not notes and "line 0" in sent


async def test_history_that_was_refused_twice_stays_out_there_and_only_there(wire, model):
    refuse(wire, "RISKY")
    history = [*lines(6), "RISKY"]
    requests = []
    for line in lines(4, "later"):
        notes, sent = await answered(wire, model, chat(*history))
        assert notes == [HISTORY]
        requests.append(len(sent))
        history.append(line)
    assert requests == [3, 2, 1, 1]
    assert "later 0" in sent[0]

    for other in (lines(9, "elsewhere"), [line for line in history if line != "RISKY"]):
        notes, [sent] = await answered(wire, model, chat(*other))
        assert not notes and other[0] in sent


async def test_one_guess_gives_up_neither_history_nor_images(wire, model):
    prompt = chat(*lines(6), images=[PNG])
    for _ in range(2):
        wire.will(*(error(400, "Hiccup") for _ in range(3)), says("Hi"), says("Hi"))
        assert (await answered(wire, model, prompt))[0] == [IMAGES, HISTORY]
        notes, [sent] = await answered(wire, model, prompt)
        assert not notes and PNG in sent and "line 0" in sent


async def test_refused_history_is_tried_again_after_a_pause(wire, model, monkeypatch):
    refuse(wire, "RISKY")
    for _ in range(2):
        await answered(wire, model, chat("RISKY"))
    refuse(wire, "something else")
    assert (await answered(wire, model, chat("RISKY")))[0] == [HISTORY]
    monkeypatch.setattr(omissions, "FIRST_PAUSE_S", 0)
    assert not (await answered(wire, model, chat("RISKY")))[0]


@pytest.mark.parametrize("overflow", OVERFLOWS.values(), ids=OVERFLOWS)
async def test_an_overflow_is_answered_however_it_is_put(wire, model, overflow):
    wire.script = lambda body: overflow() if len(json.dumps(body)) > 8000 else says("Hi")
    for _ in range(3):
        notes, sent = await answered(wire, model, chat(*lines(20, size=80)))
        assert notes == [HISTORY] and "line 19" in sent[-1]
    assert len(sent) == 1


async def test_one_members_long_question_does_not_cost_the_others_their_history(wire, model):
    wire.script = lambda body: OVERFLOWS["known words"]() if len(json.dumps(body)) > 8000 else says("Hi")
    prompt = chat(*lines(20, size=10))
    for _ in range(3):
        assert (await answered(wire, model, replace(prompt, question="long " * 1400)))[0] == [HISTORY]
    assert not (await answered(wire, model, prompt))[0]


async def test_history_that_made_room_for_images_is_back_with_the_next_question(wire, model):
    wire.will(error(413, "No"), says("Hi"), says("Hi"))
    assert (await answered(wire, model, chat(*lines(6), images=[PNG])))[0] == [HISTORY]
    assert not (await answered(wire, model, chat(*lines(6))))[0]


async def test_images_that_are_too_large_do_not_cost_the_history(wire, model):
    refuse(wire, PNG, lambda: error(413, "No"))
    notes, sent = await answered(wire, model, chat(*lines(40), images=[PNG]))
    assert notes == [IMAGES] and len(sent) == 4 and "line 0" in sent[-1]


@pytest.mark.parametrize("status", [400, 404, 500])
async def test_a_refused_gif_does_not_cost_the_next_question_its_image(wire, model, status):
    refuse(wire, GIF, lambda: error(status, "Unsupported MIME type: image/gif"))
    for _ in range(3):
        assert (await answered(wire, model, chat("hello", images=[GIF])))[0] == [IMAGES]
    notes, [sent] = await answered(wire, model, chat("hello", images=[PNG]))
    assert not notes and PNG in sent


@pytest.mark.parametrize(
    ("status", "words", "requests"), [(401, "No", 1), (503, "No", 3), (429, "Retry in 1h", 1)]
)
async def test_nothing_is_left_out_for_a_failure_that_is_explained(wire, model, status, words, requests):
    wire.will(*(error(status, words) for _ in range(requests)))
    await failure(play(model.begin(chat(*lines(20, size=80), images=[PNG]))))


async def test_a_busy_model_gives_way_to_the_fallback_with_the_whole_prompt(wire, spare, two_models):
    wire.will(*(error(429, "No") for _ in range(3)))
    spare.will(says("Hi"))
    assert not (await answered(wire, two_models, chat(*lines(20, size=80))))[0]
    assert "line 0" in str(spare.messages)


async def test_the_note_stays_when_the_fallback_finishes_the_turn(wire, spare, two_models):
    wire.will(error(400, "No"), calls(), error(402, "No"))
    spare.will(says("Hi"))
    exchange = two_models.begin(chat("hello"))
    exchange.add_round((await play(exchange))[-1], ["found"])
    await play(exchange)
    assert (exchange.notes, exchange.usage.model) == ([HISTORY], "second")


@given(st.lists(st.text("ab", max_size=50), max_size=30), st.booleans(), st.booleans())
def test_leaving_out_keeps_the_newest_turns_and_ends_with_the_question_alone(history, images, too_long):
    left_out = omissions.Omissions(prompt := chat(*history), [], omissions.RefusedHistories())
    while left_out.widen(images and not left_out.images, too_long):
        assert left_out.applied().history == prompt.history[left_out.turns :]
    assert (left_out.applied().history, left_out.images) == ([], images)
