"""Streams, from bytes to a reply."""

import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.llm.stream import EventDecoder
from bot.llm.wire.calls import parse_arguments
from bot.llm.wire.chat import ChatReader
from bot.llm.wire.visible import VisibleText
from tests.llm.wire import DONE, delta, encoded, fragment

A, B = '{"q":"A"}', '{"q":"B"}'
BOTH = [("f", {"q": "A"}), ("f", {"q": "B"})]
ONE = BOTH[:1]


def new_reader():
    return ChatReader(VisibleText(tool_names={"f"}))


def read(events, finish="stop"):
    reader = new_reader()
    reader.read_all([*events, delta(finish)])
    return reader.reply(None, set())


def cut(whole, places):
    edges = sorted({0, len(whole), *(place % (len(whole) + 1) for place in places)})
    return [whole[start:end] for start, end in itertools.pairwise(edges)]


CALL_SHAPES = {
    "regular": ([fragment("f", "", id="a", index=0), fragment(None, A, index=0)], ONE),
    "interleaved": (
        [
            fragment("f", "", id="a", index=0),
            fragment("f", B[:4], id="b", index=1),
            fragment(None, A, index=0),
            fragment(None, B[4:], index=1),
        ],
        BOTH,
    ),
    "no index": ([fragment("f", A, id="a"), fragment("f", B[:3], id="b"), fragment(None, B[3:])], BOTH),
    "index always 0": ([fragment("f", A, id="a", index=0), fragment("f", B, id="b", index=0)], BOTH),
    "two objects under one index": ([fragment("f", A + B, id="a", index=0)], BOTH),
    "arguments sent twice": ([fragment("f", A, id="a", index=0), fragment(None, A, index=0)], ONE),
    "empty ids": ([fragment("f", "{}", id=""), fragment("f", A, id="")], [("f", {}), *ONE]),
    "empty ids, two tools": ([fragment("f", A, id=""), fragment("g", "{}", id="")], [*ONE, ("g", {})]),
    "one id twice": ([fragment("f", A, id="a", index=0), fragment("f", B, id="a", index=1)], BOTH),
    "name in every delta": ([fragment("f", A[:3], id="a", index=0), fragment("f", A[3:], index=0)], ONE),
    "name in pieces": ([fragment("ge", id="a", index=0), fragment("t", "{}", index=0)], [("get", {})]),
    "arguments as an object": ([fragment("f", {"q": "A"}, id="a", index=0)], ONE),
    "no arguments": ([fragment("f", "", id="a", index=0)], [("f", {})]),
    "the arguments so far in each chunk": (
        [fragment("f", A[:end], id="a", index=0) for end in range(len(A) + 1)],
        ONE,
    ),
    "half, then all": ([fragment("f", A[:4], id="a", index=0), fragment(None, A, index=0)], ONE),
    "pieces, then all": ([fragment("f", piece, id="a", index=0) for piece in (A[:2], A[2:4], A)], ONE),
    "{} first": ([fragment("f", "{}", id="a", index=0), fragment(None, A, index=0)], ONE),
    "{} last": ([fragment("f", A, id="a", index=0), fragment(None, "{}", index=0)], ONE),
    "{} in the same chunk": ([fragment("f", "{}" + A, id="a", index=0)], ONE),
    "{}, then so far": ([fragment("f", piece, id="a") for piece in ("{}", A[:2], A[:4], A)], ONE),
    "an object that grows": (
        [fragment("f", one, id="a") for one in ({}, {"q": "A"}, {"q": "A", "n": 2})],
        [("f", {"q": "A", "n": 2})],
    ),
    "nested, not repeated": (
        [fragment("f", piece, id="a") for piece in ('{"q":', '{"q":1}', "}")],
        [("f", {"q": {"q": 1}})],
    ),
    "no choices": ([{"choices": []}, fragment("f", A, id="a", index=0), {"choices": None}], ONE),
}


@pytest.mark.parametrize(("events", "expected"), CALL_SHAPES.values(), ids=CALL_SHAPES)
def test_calls_are_put_together_whatever_the_finish_reason(events, expected):
    calls = read(events).calls
    assert [(call.name, call.arguments) for call in calls] == expected
    assert len({call.id for call in calls} - {""}) == len(expected)


@pytest.mark.parametrize(
    ("raw", "finish"), [('{"q":"A', "length"), ('{"q":"A"', "tool_calls"), ("", "length"), ("", None)]
)
def test_a_call_that_was_cut_off_has_no_arguments(raw, finish):
    reply = read([fragment("f", A, id="a", index=0), fragment("f", raw, id="b", index=1)], finish)
    assert [call.arguments for call in reply.calls] == [{"q": "A"}, None]
    assert reply.calls[1].raw_arguments == raw


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        (" ", [{}]),
        ('```json\n{"a": 1}\n```', [{"a": 1}]),
        ('{"a": [1, 2,],\n}', [{"a": [1, 2]}]),
        ('{"a": "x,}", "b": "\\",]",}', [{"a": "x,}", "b": '",]'}]),
        ('{"a": "two\nlines"}', [{"a": "two\nlines"}]),
        ("[1]", []),
        ("Paris", []),
        ('{"a": NaN}', []),
        ('{"a": 1e999}', []),
        ('{"a": 1}{"a": ', []),
        pytest.param('{"a":' * 5000, [], id="deep"),
    ],
)
def test_arguments_are_parsed_tolerantly_but_never_guessed(raw, expected):
    assert parse_arguments(raw) == expected


ARGUMENTS = st.dictionaries(st.text(max_size=3), st.text('",}]\\`中 a') | st.integers(), max_size=3)
PLACES = st.lists(st.integers(0, 3000), max_size=30)


@given(ARGUMENTS, st.integers(0))
def test_arguments_come_through_whole_or_not_at_all(arguments, place):
    raw = json.dumps(arguments)
    assert parse_arguments(raw) == [arguments]
    assert parse_arguments(raw[: 1 + place % (len(raw) - 1)]) == []


@pytest.mark.parametrize(
    ("sent", "visible"),
    [
        ("<think>hm</think>\n\nHello", "Hello"),
        ("<think>never closed", ""),
        ("hm, so</think>你好", "你好"),
        ("try <tool_call>x</think>Hello", "Hello"),
        ('Wait.<tool_call>{"name":"f"}</tool_call>', "Wait."),
        ('<｜DSML｜tool_calls><｜DSML｜invoke name="f">', ""),
        ("Wait.<｜DSML｜function_calls", "Wait."),
        ("<｜｜DSML｜｜tool_calls>x", ""),
        ("<thought>hm</thought>Hello", "Hello"),
        ("<|channel>thought\nhm<channel|>Hello", "Hello"),
        ("hm<channel|>Hello", "Hello"),
        ("<|channel|>analysis<|message|>hm<|end|><|start|>assistant<|channel|>final<|message|>Hi", "Hi"),
        ("[THINK]hm[/THINK]Hello [1]", "Hello [1]"),
        ('Wait.<minimax:tool_call><invoke name="f"></invoke></minimax:tool_call>', "Wait."),
        ("<function=f><parameter=q>A</parameter></function></tool_call>", ""),
        ("<tool_call><function=f></function>x</tool_call>", ""),
        ("<|tool_call>call:f{q:1}<tool_call|>", ""),
        ("[TOOL_CALLS]f{}", ""),
        ("It ends in </function>.", "It ends in </function>."),
        ("<think>a ` tick</think>Hi<think>hm</think>", "Hi"),
        ('{"name": "f", "arguments": {"q": "A"}}', ""),
        ('[\n  {\n    "name": "f",\n    "parameters": {"q": ', ""),
        ('{"arguments": {"q": "A"}, "name": "f"}', ""),
        ('{"type": "function", "function": {"name": "f", "arguments": "{}"}}', ""),
        ('```json\n{"name": "f", "arguments": {}}\n```', ""),
        ('Wait.{"name": "f", "arguments": {}} Done.', "Wait."),
        *(
            (text, text)
            for text in [
                '{"name": "Ada", "arguments": []}',
                '{"name": "f", "age": 3} and more',
                'Like this: `{"name": "f", "arguments": {}}`',
                'Like this:\n```json\n{"name": "f", "arguments": {}}\n```',
                '```json\n{"name": "f", "arguments": {}}\n```\nThat is its shape.',
                "a {set} [of] {",
            ]
        ),
        ("1 < 2, <t:1:R>, <thing> and <", "1 < 2, <t:1:R>, <thing> and <"),
        ("Strip `<think>` and `</think>`.", "Strip `<think>` and `</think>`."),
        ("```\n<think>x</think>\n```", "```\n<think>x</think>\n```"),
    ],
)
def test_reasoning_and_markup_are_hidden_and_other_text_is_not(sent, visible):
    assert read([delta(content=sent)]).text == visible
    assert read([delta(content=character) for character in sent]).text == visible


def test_thinking_parts_in_a_list_are_hidden():
    thinking = [{"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}]
    events = [delta(content=thinking), delta(content=[{"type": "text", "text": "Hi"}]), delta(content="!")]
    assert read(events).text == "Hi!"


@pytest.mark.parametrize(
    ("text", "finish", "cut_off"),
    [("Hi", "stop", False), ("Hi", "length", True), ("Hi", None, True), ("Hi <think> there", "stop", True)],
)
def test_an_answer_that_lacks_its_end_is_cut_off(text, finish, cut_off):
    assert read([delta(content=text)], finish).cut_off is cut_off


WORDS = [
    "<think>",
    "</think>",
    "<tool_call>",
    "</tool_call>",
    "<｜DSML｜",
    "<",
    "<th",
    "<function=",
    "[",
    '{"name": "f", "arguments": {}}',
    "`",
    "```",
    "\n",
    " ",
    "好",
]


@given(
    st.lists(st.sampled_from(WORDS)).map("".join),
    st.lists(ARGUMENTS, max_size=3),
    PLACES,
    PLACES,
    st.booleans(),
)
def test_no_way_of_cutting_a_stream_changes_the_calls_or_the_text(text, arguments, deltas, reads, indexed):
    events = [delta(content=piece) for piece in cut(text, deltas)]
    for number, value in enumerate(arguments):
        index = {"index": number} if indexed else {}
        events.append(fragment("f", "", id=f"id{number}", **index))
        events += [fragment(None, piece, **index) for piece in cut(json.dumps(value), deltas)]
    stream = b": ping\r\n\r\n".join(map(encoded, [*events, delta("stop"), DONE]))
    decoder, reader = EventDecoder(), new_reader()
    for data in cut(stream, reads):
        reader.read_all(decoder.feed(data))
    reply = reader.reply(None, set())

    whole = [fragment("f", json.dumps(value), id=f"id{number}") for number, value in enumerate(arguments)]
    assert reply == read([delta(content=text), *whole])
    assert [call.arguments for call in reply.calls] == arguments


HIDDEN = [
    "<think>X</think>",
    "<tool_call>X</tool_call>",
    "<｜DSML｜X",
    "<think>X",
    '{"name":"f","arguments":X',
]


@given(st.sampled_from(HIDDEN), PLACES)
def test_hidden_text_is_not_visible_after_any_chunk(hidden, places):
    reader = new_reader()
    for piece in cut(f"Hi {hidden} there", places):
        reader.read(delta(content=piece))
        assert "Hi  there".startswith(reader.visible.ready_after(0))


@given(ARGUMENTS, PLACES)
def test_arguments_that_are_resent_as_they_grow_make_one_call(arguments, places):
    so_far = itertools.accumulate(cut(json.dumps(arguments), places))
    calls = read([fragment("f", piece, id="a", index=0) for piece in so_far]).calls
    assert [call.arguments for call in calls] == [arguments]


def test_the_inside_of_a_nested_object_that_was_cut_off_is_not_taken_for_the_arguments():
    reply = read([fragment("f", '{"q":', id="a"), fragment(None, '{"q":1}')], "length")
    assert [call.arguments for call in reply.calls] == [None]
