import json
import re
from contextlib import suppress

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp.types import CallToolResult

from tools import ToolError
from tools.mcp.arguments import checker
from tools.mcp.convert import result_text, tool_name


@given(st.sampled_from(["", "x" * 70]), st.sets(st.text("a._/文", max_size=4), min_size=2))
def test_names_are_legal_distinct_and_under_their_server(start, ends):
    names = {tool_name("s" * 40, start + end) for end in ends}
    assert len(names) == len(ends)
    assert all(re.fullmatch(r"s{40}__[A-Za-z0-9_-]{0,22}", name) for name in names)


def test_a_ref_to_elsewhere_is_never_fetched(tmp_path):
    (elsewhere := tmp_path / "never.json").write_text("false")  # would refuse everything, if read
    validate = checker({"properties": {"a": {"$ref": elsewhere.as_uri()}, "b": {"type": "integer"}}})
    assert validate({"a": 1}) == {"a": 1}
    with pytest.raises(ToolError, match="b: 'x' is not of type 'integer'"):
        validate({"a": 1, "b": "x"})


@pytest.mark.parametrize(
    ("part", "good", "bad"),
    [
        ({"type": "string", "pattern": r"^\p{L}+$"}, "文档", "1"),
        ({"pattern": "^(a|aa)+$"}, "aa", "a" * 80 + "b"),
        ({"type": "object", "required": True}, {}, 1),
        ({"type": "any", "minimum": 1}, 1, 0),
        ({"$ref": "#"}, {"a": {"a": {}}}, {"a": {"a": 1}}),
        ({"type": "array", "items": [{"type": "integer"}]}, [1], ["x"]),
        ({"type": "integer"}, 1, "x" * 100_000),
    ],
    ids=["unicode class", "endless pattern", "draft 3 habit", "odd type", "recursive", "tuple", "long value"],
)
def test_schemas_as_servers_write_them_still_check_arguments(part, good, bad):
    draft_7 = "http://json-schema.org/draft-07/schema#"
    validate = checker({"$schema": draft_7, "type": "object", "properties": {"a": part}})
    assert validate({"a": good}) == {"a": good}
    with pytest.raises(ToolError) as raised:
        validate({"a": bad})
    assert raised.value.code == "INVALID_ARGUMENTS"
    assert len(raised.value.message) < 100


def test_a_value_that_fits_no_choice_is_told_each_reason():
    validate = checker({"properties": {"a": {"anyOf": [{"enum": ["x"]}, {"type": "null"}]}}})
    with pytest.raises(ToolError) as raised:
        validate({"a": 1})
    assert raised.value.message == "a: 1 is not one of ['x'], or 1 is not of type 'null'"


def test_a_schema_that_is_its_own_ref_refuses_instead_of_crashing():
    with pytest.raises(ToolError, match="too deeply"):
        checker({"$ref": "#"})({})


def test_every_kind_of_content_becomes_text():
    content = [
        {"type": "text", "text": "你好"},
        {"type": "image", "data": "AAAA", "mimeType": "image/png"},
        {"type": "audio", "data": "AAAA", "mimeType": "audio/wav"},
        {"type": "resource_link", "name": "Plan", "uri": "wiki://plan"},
        {"type": "resource", "resource": {"uri": "wiki://a", "text": "Body"}},
        {"type": "resource", "resource": {"uri": "wiki://b", "blob": "AAAA"}},
    ]
    result = CallToolResult.model_validate({"content": content, "structuredContent": {"repeat": "你好"}})
    assert result_text(result).splitlines() == [
        "你好",
        "[image: image/png, cannot be shown]",
        "[audio: audio/wav, cannot be shown]",
        "[link: Plan] wiki://plan",
        "[resource: wiki://a]",
        "Body",
        "[resource: wiki://b, binary, cannot be shown]",
    ]


def test_structured_content_stands_in_for_missing_text():
    assert result_text(CallToolResult(content=[], structured_content={"城市": 0})) == '{"城市": 0}'
    assert result_text(CallToolResult(content=[])) == "[no content]"


@pytest.mark.parametrize(
    ("texts", "structured", "passed_on"),
    [
        (["Found 2 rows."], {"rows": [1, 2]}, True),
        (["2"], {"count": 2, "rows": [1, 2]}, True),
        ([], {"rows": []}, True),
        (['{ "b": 2,\n"a": 1}'], {"a": 1, "b": 2}, False),
        (["3"], {"result": 3}, False),
        (["3"], {"result": "3"}, False),
        (['{"a": 1}', '{"a": 2}'], {"result": [{"a": 1}, {"a": 2}]}, False),
    ],
)
def test_structured_content_is_passed_on_unless_it_only_repeats_the_text(texts, structured, passed_on):
    content = [{"type": "text", "text": text} for text in texts]
    result = CallToolResult.model_validate({"content": content, "structuredContent": structured})
    assert result_text(result) == "\n".join(texts + [json.dumps(structured)] * passed_on)


SLIPS = {
    "type": "object",
    "required": ["count"],
    "properties": {
        "count": {"type": "integer", "minimum": 1},
        "ratio": {"anyOf": [{"type": "number"}, {"type": "null"}]},
        "level": {"enum": [1, 2]},
        "open": {"type": "boolean"},
        "code": {"type": "string"},
        "either": {"type": ["string", "number"]},
        "rows": {"type": "array", "items": {"$ref": "#"}},
    },
}


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ({"ratio": "0.5", "level": "2", "open": "false"}, {"ratio": 0.5, "level": 2, "open": False}),
        ({"code": None, "level": None, "ratio": None}, {"ratio": None}),
        ({"code": 1001, "either": "007"}, {"code": "1001", "either": "007"}),
        ({"code": "5", "either": "5"}, {"code": "5", "either": "5"}),
        ({"rows": '[{"count": "2", "open": null}]'}, {"rows": [{"count": 2}]}),
        ({"rows": [{"count": "2"}] * 50}, {"rows": [{"count": 2}] * 50}),
    ],
)
def test_a_models_slips_are_mended_on_a_copy(written, sent):
    given = json.loads(text := json.dumps({"count": "5"} | written))
    assert checker(SLIPS)(given) == {"count": 5} | sent
    assert json.dumps(given) == text


@pytest.mark.parametrize(
    "written",
    [{"count": slip} for slip in (None, "0", "5.5", "true", "five", "1,000", "")]
    + [{"count": 1, "ratio": "NaN"}, {"count": 1, "ratio": "1e999"}, {"count": 1, "code": 1.10}],
)
def test_what_has_no_sure_reading_is_still_refused(written):
    with pytest.raises(ToolError):
        checker(SLIPS)(written)


VALUES = st.recursive(
    st.sampled_from([None, 1, 2, "1", "true", "x", "[]", '[{"count": "1"}]', 0.5]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from([*SLIPS["properties"]]), inner, max_size=3)
    ),
    max_leaves=6,
)


@given(st.dictionaries(st.sampled_from([*SLIPS["properties"]]), VALUES, max_size=2))
def test_whatever_passes_fits_the_schema(written):
    with suppress(ToolError):
        jsonschema.validate(checker(SLIPS)({"count": "1"} | written), SLIPS)
