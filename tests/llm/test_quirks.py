"""Each error that changes the request, in the provider's own words."""

from dataclasses import replace

import pytest
from aiohttp import web

from bot.llm.types import ModelError, PastCall, PastTurn, Reply
from bot.llm.wire.transcript import CALL_A_TOOL, IMAGES_LEFT_OUT
from tests.llm.wire import QUESTION, ask, calls, delta, error, ever_shown, play, says, search, with_a_tool

AFTER_A_CALL = replace(QUESTION, history=[PastTurn("Hi", [[PastCall("search", {"q": "x"}, "ok")]], "Hello")])
WITH_IMAGE = replace(QUESTION, images=["data:image/png;base64,AAAA"])
NO_TOOLS_HERE = (
    "Function tools with reasoning_effort are not supported for gpt-6-astra in /v1/chat/completions. "
    "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
)


def forbidden(*place):
    detail = [{"type": "extra_forbidden", "loc": ["body", *place], "msg": "Extra inputs are not permitted"}]
    return web.json_response({"object": "error", "message": {"detail": detail}}, status=422)


@pytest.mark.parametrize(
    ("extra", "words", "expected"),
    [
        ("{}", None, {"stream_options": None}),
        ("{}", NO_TOOLS_HERE, {"reasoning_effort": "none"}),
        ('{"max_completion_tokens": 9}', None, {"max_completion_tokens": None, "max_tokens": 9}),
        (
            '{"max_tokens": 9}',
            "Unsupported parameter: 'max_tokens' is not supported with this model. "
            "Use 'max_completion_tokens' instead.",
            {"max_tokens": None, "max_completion_tokens": 9},
        ),
        (
            '{"temperature": 0}',
            "invalid temperature: only 1 is allowed for this model",
            {"temperature": None},
        ),
        (
            '{"parallel_tool_calls": true}',
            "Unsupported parameter: 'parallel_tool_calls' is not supported with this model.",
            {"parallel_tool_calls": None},
        ),
        (
            '{"reasoning_effort": "low"}',
            "Unsupported parameter: 'reasoning_effort'",
            {"reasoning_effort": None},
        ),
    ],
)
async def test_a_refused_field_is_changed_and_that_is_remembered(wire, connect, extra, words, expected):
    model = await connect(MODEL_EXTRA_BODY=extra)
    wire.will(error(400, words) if words else forbidden(next(iter(expected))), says("One"), says("Two"))
    await ask(model)
    await ask(model)
    refused, changed, next_turn = wire.bodies
    assert changed == next_turn == {k: v for k, v in (refused | expected).items() if v is not None} != refused


async def test_a_change_that_did_not_help_is_forgotten(wire, model):
    wire.will(forbidden("stream_options"), forbidden("stream_options"), says("Hi"))
    with pytest.raises(ModelError):
        await ask(model)
    await ask(model)
    assert ["stream_options" in body for body in wire.bodies] == [True, False, True]


async def test_turns_that_began_before_a_change_adapt_too(wire, model):
    wire.will(forbidden("stream_options"), says("One"), forbidden("stream_options"), says("Two"))
    exchanges = [model.begin(QUESTION), model.begin(QUESTION)]
    assert [(await play(exchange))[-1].text for exchange in exchanges] == ["One", "Two"]


@pytest.mark.parametrize(
    ("choice", "sent", "words"),
    [
        ("required", "required", "Thinking mode does not support this tool_choice"),
        (
            "search",
            {"type": "function", "function": {"name": "search"}},
            "The tool_choice parameter does not support being set to required or object in thinking mode",
        ),
    ],
)
async def test_a_refused_choice_is_asked_for_in_words(wire, model, choice, sent, words):
    wire.will(error(400, words), calls())
    assert (await ask(model, choice=choice, tools=[search])).calls
    assert [body.get("tool_choice") for body in wire.bodies] == [sent, None]
    assert wire.messages[-1]["content"].endswith(CALL_A_TOOL)


@pytest.mark.parametrize(
    "answer",
    [
        lambda: says("<tool_call>\n{}\n</tool_call>"),
        lambda: error(400, "Tool choice is none, but model called a tool", code="tool_use_failed"),
    ],
)
async def test_tools_are_left_out_where_none_is_not_obeyed(wire, model, answer):
    wire.will(calls(), answer(), says("Done"))
    assert await with_a_tool(model, choice="none") == Reply("Done", [])
    assert [(body.get("tool_choice"), "tools" in body) for body in wire.bodies[1:]] == [
        ("none", True),
        (None, False),
    ]


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (400, "messages[1]: unknown variant `image_url`, expected `text`"),
        (400, "Invalid content type. image_url is only supported by certain models."),
        (400, "qwen3-8b is not a multimodal model"),
        (404, "No endpoints found that support image input"),
        (500, "image input is not supported - hint: provide the mmproj"),
    ],
)
async def test_a_text_only_model_gets_a_note_in_place_of_images(wire, model, status, words):
    wire.will(error(status, words), says("One"), says("Two"))
    for exchange in (model.begin(WITH_IMAGE) for _ in range(2)):
        await play(exchange)
        assert exchange.notes == ["note.no_images"]
        assert wire.messages[-1]["content"] == f"{QUESTION.question}\n\n{IMAGES_LEFT_OUT}"
    assert wire.bodies[0]["messages"][-1]["content"][1]["image_url"] == {"url": WITH_IMAGE.images[0]}
    wire.will(says("Three"))
    await play(exchange := model.begin(QUESTION))
    assert not exchange.notes


@pytest.mark.parametrize(
    "words",
    [
        "This model's maximum context length is 8192 tokens",
        "Your input exceeds the context window",
        "prompt is too long",
        "The input token count exceeds the maximum number of tokens allowed",
        "Please reduce the length of the messages",
        "the request exceeds the available context size",
        "tokens to keep is greater than the context length",
        "too large for model with 32768 maximum context length",
        "Range of input length should be [1, 30720]",
        "Your request exceeded model token limit",
        "prompt too long; exceeded max context length",
        "The input is longer than the model's context length",
    ],
)
async def test_a_full_context_drops_old_turns_and_that_is_remembered(wire, model, words):
    history = [PastTurn(f"Question {number}", [], "Answer") for number in range(40)]
    wire.will(error(400, words), says("One"), says("Two"))
    await ask(model, replace(QUESTION, history=history))
    await ask(model, replace(QUESTION, history=history))
    refused, shorter, next_turn = (body["messages"] for body in wire.bodies)
    assert 25 < len(shorter) <= 42
    assert shorter[1:] == refused[1 - len(shorter) :]
    assert next_turn == shorter


@pytest.mark.parametrize("key", ["reasoning_content", "reasoning"])
async def test_reasoning_is_hidden_and_goes_back_under_its_own_key(wire, model, key):
    wire.will(calls(delta(**{key: "Let "}), delta(**{key: "me"})), says("Done"))
    exchange = model.begin(AFTER_A_CALL)
    items = await play(exchange)
    exchange.add_round(items[-1], ["found"])
    await play(exchange)
    assert not ever_shown(items)
    assert "Let me" not in repr(items)
    assert [message[key] for message in wire.messages if key in message] == ["Let me"]


@pytest.mark.parametrize(
    "words",
    [
        "The `reasoning_content` in the thinking mode must be passed back to the API.",
        "thinking is enabled but reasoning_content is missing in assistant tool call message at index 2",
    ],
)
async def test_a_placeholder_stands_in_where_reasoning_is_demanded(wire, model, words):
    wire.will(error(400, words), calls(delta(reasoning_content="Mine")), says("Done"))
    await with_a_tool(model, AFTER_A_CALL)
    assert [m["reasoning_content"] for m in wire.messages if m["role"] == "assistant"] == [".", ".", "Mine"]


@pytest.mark.parametrize(
    "refusal",
    [
        lambda: error(400, "[('messages.1' : property 'reasoning_content' is unsupported)]"),
        lambda: forbidden("messages", 1, "assistant", "reasoning_content"),
    ],
)
async def test_reasoning_stays_out_where_it_is_refused(wire, model, refusal):
    wire.will(calls(delta(reasoning_content="Mine")), refusal(), says("Done"))
    await with_a_tool(model)
    assert "Mine" not in str(wire.messages)


async def test_reasoning_details_go_back_merged(wire, model):
    text = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
    sealed = [{"type": "reasoning.encrypted", "id": name, "data": name, "index": 0} for name in "ab"]
    pieces = [text | {"text": "Let"}, text | {"text": " me"}, text | {"signature": "sig"}, *sealed]
    wire.will(calls(*(delta(reasoning_details=[piece]) for piece in pieces)), says("Done"))
    await with_a_tool(model)
    assert wire.messages[2]["reasoning_details"] == [text | {"text": "Let me", "signature": "sig"}, *sealed]


SIGNATURE = {"vertex": {"thought_signature": "sig"}}
OWN_DELTA = delta(tool_calls=[{"extra_content": SIGNATURE}])


@pytest.mark.parametrize(
    "stream",
    [
        calls(extra_content=SIGNATURE),
        calls(delta(extra_content=SIGNATURE)),
        calls(OWN_DELTA),
        [calls()[0], OWN_DELTA, *calls()[1:]],
    ],
)
async def test_a_signature_goes_back_on_its_call(wire, model, stream):
    wire.will(stream, says("Done"))
    await with_a_tool(model)
    assert [call["extra_content"] for call in wire.messages[2]["tool_calls"]] == [SIGNATURE]


async def test_another_models_call_is_marked_where_signatures_are_demanded(wire, spare, two_models):
    missing = {
        "error": {
            "code": 400,
            "message": "Function call is missing a thought_signature in functionCall parts.",
        }
    }
    wire.will(calls(), error(401, "No"))
    spare.will(web.json_response([missing], status=400), says("Done"))
    await with_a_tool(two_models)
    mark = {"google": {"thought_signature": "skip_thought_signature_validator"}}
    assert spare.messages[2]["tool_calls"][0]["extra_content"] == mark
