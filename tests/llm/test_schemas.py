import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from bot.llm.wire.schemas import declare, simplify
from tests.llm.wire import search

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}


def holding(**properties):
    return {"type": "object", "properties": properties}


@pytest.mark.parametrize(
    ("given_schema", "expected"),
    [
        (
            {"anyOf": [TEXT, {"type": "null"}], "default": None, "description": "d"},
            TEXT | {"description": "d"},
        ),
        ({"type": ["null", "integer"], "default": 0, "title": "T"}, NUMBER | {"default": 0}),
        ({"oneOf": [TEXT, NUMBER, TEXT]}, {"anyOf": [TEXT, NUMBER]}),
        ({"type": "array"}, {"type": "array", "items": {}}),
        ({"type": "array", "prefixItems": [NUMBER, NUMBER]}, {"type": "array", "items": NUMBER}),
        ({"enum": [1, 2]}, NUMBER | {"description": "One of [1, 2]."}),
        ({"enum": ["a", None]}, TEXT | {"enum": ["a"]}),
        ({"const": "a"}, TEXT | {"enum": ["a"]}),
        (TEXT | {"format": "date"}, TEXT | {"description": "Format: date."}),
        (TEXT | {"properties": {}, "required": ["a"]}, TEXT),
        ({"type": "object", "additionalProperties": TEXT}, {"type": "object"}),
        ({"$ref": "#/$defs/a~1b", "description": "mine"}, TEXT | {"description": "mine"}),
        ({"allOf": [{"$ref": "#/$defs/a~1b"}], "description": "mine"}, TEXT | {"description": "mine"}),
        ({"allOf": [holding(a=TEXT), {"required": ["a"]}]}, holding(a=TEXT) | {"required": ["a"]}),
        ({"$ref": "#"}, {"type": "object"}),
        ({"$ref": "#/nowhere"}, {}),
        (True, {}),
    ],
)
def test_a_property_is_cut_down_to_what_everyone_takes(given_schema, expected):
    root = holding(x=given_schema) | {"$schema": "s", "$defs": {"a/b": TEXT | {"description": "theirs"}}}
    assert simplify(root) == holding(x=expected)


class Page(BaseModel):
    title: str
    default: int = 1
    children: list["Page"] = []


def test_a_recursive_model_is_written_out_and_keeps_properties_named_like_keywords():
    children = {"type": "array", "default": [], "items": {"type": "object"}}
    expected = holding(title=TEXT, default=NUMBER | {"default": 1}, children=children) | {
        "required": ["title"]
    }
    assert simplify(Page.model_json_schema()) == expected


def test_the_root_becomes_one_plain_object():
    branches = [holding(a=TEXT) | {"required": ["a"]}, holding(b=NUMBER) | {"required": ["b"]}]
    root = holding(kind=TEXT) | {"required": ["kind"], "oneOf": branches}
    assert simplify(root) == holding(kind=TEXT, a=TEXT, b=NUMBER) | {"required": ["kind"]}
    assert simplify({}) == holding()


def test_definitions_that_all_refer_to_each_other_stay_small():
    everything = holding(**{f"p{number}": {"$ref": f"#/$defs/{number}"} for number in range(12)})
    root = everything | {"$defs": {str(number): everything for number in range(12)}}
    assert len(json.dumps(simplify(root))) < 20_000


def test_a_schema_is_simplified_once_and_again_when_the_tool_changes():
    assert declare(search)["parameters"] is declare(search)["parameters"]
    assert declare(replace(search, parameters=holding(n=NUMBER)))["parameters"] == holding(n=NUMBER)


LEAVES = [TEXT, True, {"type": "null"}, {"type": ["array", "null"]}, {"enum": [1, "a"]}, {"$ref": "#"}]
LEAVES += [{"$ref": "#/$defs/a"}, {"title": "T", "additionalProperties": False}, {"required": ["a"]}]
SCHEMAS = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: (
        st.dictionaries(st.sampled_from(["anyOf", "oneOf", "allOf", "items"]), st.lists(inner, max_size=3))
        | st.builds(holding, title=inner, a=inner)
    ),
    max_leaves=8,
)


def check_plain(schema):
    assert not {"$ref", "oneOf", "allOf", "title", "additionalProperties"} & set(schema)
    assert schema.get("type", "string") in ("string", "integer", "array", "object")
    assert ("items" in schema) == (schema.get("type") == "array")
    assert "properties" not in schema or schema["type"] == "object"
    assert set(schema.get("required", [])) <= set(schema.get("properties", []))
    assert all(isinstance(value, str) for value in schema.get("enum", []))
    items = [schema["items"]] if "items" in schema else []
    for inner in [*schema.get("properties", {}).values(), *schema.get("anyOf", []), *items]:
        check_plain(inner)


@given(SCHEMAS.filter(lambda schema: schema is not True), SCHEMAS)
def test_any_schema_comes_out_plain(root, definition):
    check_plain(simplify(root | {"$defs": {"a": definition}}))
