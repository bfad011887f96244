"""The loop and the gate, seen from a channel."""

import json
import re

import pytest

from tests.office import call
from tests.rig.model import Reply


async def test_calls_run_side_by_side_and_come_back_in_order(empty_office):
    empty_office.plugin('''
        everyone = asyncio.Barrier(4)

        @tool(public=True)
        async def meet(name: str) -> str:
            """Returns only when four calls wait at once."""
            await everyone.wait()
            return name
    ''')
    office = await empty_office.open()
    office.will(Reply(calls=[("meet", {"name": name}) for name in "abcd"]))
    assert (await office.ask(office.bob, "go")).text == "a b c d\n-# Used: `meet`"


async def test_a_later_round_builds_on_an_earlier_one(office):
    office.will(
        Reply("Let me see.", calls=[("calculate", {"expression": "128*256"})]),
        lambda request: call("calculate", expression=re.search(r"32768", request.results[0])[0] + "+1"),
        Reply("It is 32769."),
    )
    answer = await office.ask(office.bob, "one more than 128 times 256?")
    assert "32769" in office.prompt.results[1]
    assert answer.text == "Let me see.\n\nIt is 32769.\n-# Used: Calculator"


@pytest.mark.parametrize(
    ("name", "arguments", "code", "line"),
    [
        ("made_up_name", {}, "UNKNOWN_TOOL", "a tool that does not exist"),
        ("calculate", '{"expression": "1+', "INVALID_ARGUMENTS", "Calculator: I filled in"),
        ("calculate", {"formula": "1+1"}, "INVALID_ARGUMENTS", "Calculator: I filled in"),
        ("calculate", "[1]", "INVALID_ARGUMENTS", "Calculator: I filled in"),
        ("search_employee", {"query": "Bo"}, "PERMISSION_DENIED", "Staff search: you can't"),
        ("get_weather", {"city": "Xyzzyville"}, "CITY_NOT_FOUND", "Weather: I could not find"),
    ],
)
async def test_a_bad_call_is_told_to_model_and_person_and_spoils_nothing(
    office, caplog, name, arguments, code, line
):
    office.will(Reply(calls=[(name, arguments)]), Reply("All fine!"))
    answer = await office.ask(office.bob, "try it")
    assert office.codes == [code]
    assert line in answer.text and code not in answer.text
    assert (await office.ask(office.bob, "and now?")).text == "ok"
    assert "made_up_name" not in office.ever_shown_to(office.bob) + caplog.text + office.prompt.text
    assert b"made_up_name" not in office.database_bytes


async def test_a_failure_that_is_mended_gets_no_line_but_one_beside_a_success_does(office):
    office.will(call("get_weather", city="Xyzzyville"), call("get_weather", city="Berlin"), Reply("Clear."))
    mended = await office.ask(office.bob, "weather?")
    assert "could not find" not in mended.text and "open-meteo.com" in mended.text
    office.will(
        Reply(calls=[("get_weather", {"city": c}) for c in ("Xyzzyville", "Berlin")]), Reply("Clear.")
    )
    assert "could not find" in (await office.ask(office.bob, "both?")).text


async def test_a_tool_is_closed_after_two_invalid_rounds(office):
    office.will(call("calculate", x=1), call("calculate", x=2), call("calculate", expression="1+1"))
    await office.ask(office.bob, "sum")
    assert office.codes == ["INVALID_ARGUMENTS", "INVALID_ARGUMENTS", "RATE_LIMITED"]
    assert '{"x": 1}' in json.loads(office.prompt.results[0])["message"]


async def test_only_so_many_calls_run_in_a_round(office):
    office.will(Reply(calls=[("calculate", {"expression": f"{n}+1"}) for n in range(22)]), Reply("done"))
    await office.ask(office.bob, "sums")
    assert office.codes == [None] * 20 + ["RATE_LIMITED"] * 2


async def test_a_model_that_never_stops_calling_is_stopped(office):
    office.model.script = lambda request: call("calculate", expression="1+1")
    answer = await office.ask(office.bob, "loop")
    assert [r.body.get("tool_choice") for r in office.model.requests][:6] == [None] * 5 + ["none"]
    assert len(office.sql("SELECT * FROM audit")) == 5
    assert "used all my steps" in answer.text


async def test_a_forced_tool_is_the_only_one_offered_and_only_at_first(office):
    office.will(call("calculate", expression="2*21"))
    await office.command(office.bob, "ask", question="the answer", tool="calculate")
    first, second = office.model.requests
    assert first.tools == ["calculate"] and first.body["tool_choice"]["function"]["name"] == "calculate"
    assert len(second.tools) > 1 and second.body.get("tool_choice", "auto") == "auto"


async def test_forcing_a_tool_never_unlocks_it(empty_office):
    office = await empty_office.open(TOOL_CHOICE="search_employee")
    refusal = await office.command(office.bob, "ask", question="who?", tool="search_employee")
    assert refusal.only_for is office.bob and not office.model.requests
    await office.ask(office.bob, "who?")
    assert "search_employee" not in office.prompt.tools and "tool_choice" not in office.prompt.body


async def test_with_tool_choice_none_the_gate_runs_nothing(empty_office):
    office = await empty_office.open(TOOL_CHOICE="none")
    office.will(call("calculate", expression="1+1"), Reply("Two."))
    await office.ask(office.bob, "1+1?")
    assert office.codes == ["PERMISSION_DENIED"]


@pytest.mark.parametrize(
    ("reply", "sentence"),
    [
        (Reply(error=(401, {"message": "RAW bad key sk-rig-secret"})), "does not accept my key"),
        (Reply(error=(402, {"message": "RAW Insufficient Balance"})), "out of credit"),
        (Reply(error=(404, {"message": "RAW no", "code": "model_not_found"})), "does not know the model"),
        (Reply(error=(500, {"message": "RAW"})), "can't reach"),
        (Reply(""), "gave no answer"),
    ],
)
async def test_a_failing_model_gets_a_sentence_and_the_log_gets_the_cause(office, caplog, reply, sentence):
    office.model.script = lambda request: reply
    answer = await office.ask(office.bob, "hello?")
    assert sentence in answer.text and "RAW" not in answer.text
    assert f"[{re.search(r'ref. ([0-9a-f]+)', answer.text)[1]}]" in caplog.text
    assert "sk-rig-secret" not in caplog.text
    office.model.script = lambda request: Reply("back")
    assert (await office.ask(office.bob, "again?")).text == "back"


async def test_an_answer_that_was_cut_off_says_so_outside_its_code_block(office):
    office.will(Reply("```py\nprint(", finish="length"))
    assert (await office.ask(office.bob, "code")).text.endswith(
        "```\n-# ⚠️ This answer was cut off. Ask me to go on."
    )


async def test_earlier_calls_are_replayed_without_their_results(office):
    office.will(call("get_weather", city="Berlin"), Reply("Clear."))
    await office.ask(office.bob, "weather?")
    assert "3.1" in office.prompt.text
    await office.ask(office.bob, "thanks")
    assert [m["role"] for m in office.prompt.body["messages"]] == [
        "system",
        "user",
        "assistant",
        "tool",
        "assistant",
        "user",
    ]
    assert "Berlin" in office.prompt.text and "3.1" not in office.prompt.text
    assert b"Germany" not in office.database_bytes


async def test_misbehaving_plugins_cost_only_their_own_call(empty_office, caplog):
    empty_office.plugin('''
        @tool(public=True, timeout=0.2)
        def hang() -> str:
            """Never returns."""
            time.sleep(3600)

        @tool(public=True)
        def explode() -> str:
            """Raises."""
            raise RuntimeError("password " + "hunter" + "2")

        @tool(public=True)
        def flood() -> str:
            """Returns far too much."""
            return "sk-rig-secret " + "x" * 5_000_000

        @tool(public=True, writes=True, timeout=0.2)
        async def pay() -> str:
            """A write that hangs."""
            await asyncio.sleep(3600)
    ''')
    office = await empty_office.open()
    office.will(Reply(calls=[(name, {}) for name in ("hang", "explode", "flood", "pay")]), Reply("All done!"))
    question = await office.mention(office.bob, "go")
    await office.click(office.bob, await office.button("Confirm"), "Confirm")
    answer = await office.reply_to(question)
    assert office.codes == ["TIMEOUT", "TOOL_FAILED", None, "TIMEOUT"]
    assert len(office.prompt.results[2]) < 16_100 and "Cut here" in office.prompt.results[2]
    assert (
        "`hang` took too long" in answer.text
        and "`pay` did not answer in time, so the change may" in answer.text
    )
    assert "hunter2" in caplog.text and "hunter2" not in office.prompt.text + answer.text
    assert "sk-rig-secret" not in office.prompt.text
    assert (await office.ask(office.bob, "next")).text == "ok"


async def test_a_plugin_learns_who_asks_and_the_model_cannot_say_otherwise(empty_office):
    empty_office.plugin('''
        @tool(public=True)
        def whoami(context: ToolContext) -> str:
            """Who asks."""
            return f"{context.user_name} {context.user_id} {context.channel_id}"
    ''')
    office = await empty_office.open()
    office.will(call("whoami", context={"user_id": 1}), call("whoami"))
    await office.ask(office.bob, "who am I?")
    assert office.codes[0] == "INVALID_ARGUMENTS"
    assert office.prompt.results[1] == f"bob {office.bob.id} {office.general.id}"


async def test_the_log_has_one_line_a_turn_and_none_of_its_words(office, caplog):
    caplog.clear()
    office.will(call("calculate", expression="4711*2"), Reply("answertext"))
    await office.ask(office.bob, "questiontext")
    (line,) = caplog.messages
    assert "calculate:OK" in line and not re.search("questiontext|answertext|4711\\*", line)
