"""Tools whose schemas a provider refuses."""

import asyncio
import random
import re
from dataclasses import replace

import pytest

from bot.cli.checks import try_tool_list
from bot.errors import OperatorError
from bot.health import Cause
from bot.llm.types import Call
from bot.llm.wire.schemas import declare, with_own_names
from tests.llm.wire import DONE, ask, clock, delta, error, failure, fragment, says, search

WIKI = [replace(search, name=f"wiki__t{number:02}", mcp_server="wiki") for number in range(30)]
TOOLS = [search, *WIKI, clock]
# Each error, and the most requests that it may add.
ERRORS = [
    (400, "tools.{n}.custom.input_schema.properties: Property keys should match pattern", 3),
    (400, "* GenerateContentRequest.tools[0].function_declarations[{n}].parameters: cannot be empty", 3),
    (400, "Invalid 'tools[{n}].function.description': string too long.", 3),
    (400, "Invalid schema for function '{name}': In context=('properties', 'x')", 3),
    (400, "tools.function.parameters is not a valid moonshot flavored json schema", 9),
    (400, "tools.0: Provider returned error", 10),
    (500, "JSON schema conversion failed", 9),
]


def names(body):
    return [tool["function"]["name"] for tool in body.get("tools", [])]


def refusing(bad, status=400, words="Provider returned error"):
    def script(body):
        found = next(((n, name) for n, name in enumerate(names(body)) if name in bad), None)
        return error(status, words.format(n=found[0], name=found[1])) if found else says("Hi.")

    return script


async def test_questions_go_on_without_a_refused_tool_which_is_looked_for_once(model, wire):
    refused = model.endpoints[0].refused_tools
    for status, words, most in ERRORS:
        refused.declarations.clear()
        wire.heard.clear()
        wire.script = refusing({"wiki__t17"}, status, words)
        assert (await ask(model, tools=TOOLS)).text == "Hi."
        assert len(wire.heard) - 1 <= most, words
        assert not [body for body in wire.bodies[1:-1] if "What is new" in str(body)]
        wire.heard.clear()
        await ask(model, tools=TOOLS, choice="wiki__t17")
        (body,) = wire.bodies
        assert {tool.name for tool in TOOLS} - set(names(body)) == {"wiki__t17"} and "tool_choice" not in body
    state = refused.health.states[Cause("mcp", "wiki__t17")]
    assert state.is_failing and state.last_failure.values == {"tool": "wiki__t17"}
    with pytest.raises(OperatorError, match="wiki__t17"):
        await try_tool_list(model, TOOLS)

    wire.script = refusing(set())
    await ask(model, tools=[replace(WIKI[17], description="Mended.")])
    assert names(wire.bodies[-1]) == ["wiki__t17"] and not refused.health.states


async def test_questions_that_fail_together_find_just_the_refused_tools(model, wire):
    wire.script = refusing(bad := {"wiki__t00", "wiki__t29"})
    replies = await asyncio.gather(*(ask(model, tools=TOOLS) for _ in range(4)))
    assert [reply.text for reply in replies] == ["Hi."] * 4
    assert set(model.endpoints[0].refused_tools.declarations) == bad
    assert len([body for body in wire.bodies if "Say OK" in str(body)]) <= 16


async def test_no_tool_is_blamed_for_another_refusal(model, wire):
    for is_refused in (lambda body: "What is new" in str(body), names, lambda body: len(names(body)) > 25):
        wire.script = lambda body, no=is_refused: error(400, "Not wiki__t03.") if no(body) else says("OK")
        assert (await failure(ask(model, tools=TOOLS))).kind == "refused"
        assert not model.endpoints[0].refused_tools.declarations


async def test_a_schema_is_mended_without_loss(model, wire):
    properties = {"$filter": {"type": "string"}, "filter": {"enum": ["", "a"]}}
    odd = replace(search, parameters={"properties": properties, "required": ["$filter"]})
    wire.will(
        [fragment("search", '{"filter_2":"x","filter":""}', id="a", index=0), delta("tool_calls"), DONE]
    )
    assert (await ask(model, tools=[odd])).calls[0].arguments == {"$filter": "x", "filter": ""}
    assert wire.bodies[0]["tools"][0]["function"]["parameters"] == {
        "type": "object",
        "required": ["filter_2"],
        "properties": {
            "filter_2": {"type": "string", "description": "Stands for $filter."},
            "filter": {"type": "string", "description": 'One of ["", "a"].'},
        },
    }


def test_any_names_of_parameters_are_sent_plain_and_come_back():
    chance, pieces = random.Random(1), ["$", "a", "_2", "[", "城", " ", "value", "x" * 63]
    for _ in range(200):
        own = list({"".join(chance.choices(pieces, k=chance.randrange(4))): 0 for _ in range(8)})
        tool = replace(search, parameters={"properties": {name: {} for name in own}})
        sent = declare(tool)["parameters"]["properties"]
        assert all(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", key) for key in sent)
        assert list(with_own_names(Call("a", "search", "", sent), [tool]).arguments) == own
