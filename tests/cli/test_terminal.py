import json

import pytest

from bot.features.directory.store import Directory
from tests.office import PHONE, ROOT, STAFF, call, find_bo
from tests.rig.model import Reply


async def test_missing_and_bad_settings_are_exit_2_with_a_line_each(empty_office):
    status, _, error = await empty_office.run(DISCORD_TOKEN="", MODEL="", MAX_ROUNDS="many")
    assert status == 2 and "deskhand setup" in error
    assert [line.split()[0].rstrip(":") for line in error.splitlines()[:3]] == [
        "DISCORD_TOKEN",
        "MODEL",
        "MAX_ROUNDS",
    ]


async def test_a_tool_choice_that_names_no_tool_stops_the_bot(empty_office):
    status, _, error = await empty_office.run(TOOL_CHOICE="requird")
    assert status == 2 and "TOOL_CHOICE" in error


async def test_chat_prints_the_answer_alone_on_stdout(empty_office):
    empty_office.will(call("calculate", expression="128*256"), Reply("It is \x1b[2J32768."))
    status, out, trace = await empty_office.run("chat", "128*256?", "--trace", "--tool-choice", "required")
    assert (status, out) == (0, "It is [2J32768.\n") and "→ calculate" in trace
    assert empty_office.model.requests[0].body["tool_choice"] == "required"


async def test_chat_exits_1_with_a_sentence_when_the_model_fails_and_2_for_an_unknown_choice(empty_office):
    empty_office.will(Reply(error=(401, {"message": "no"})))
    status, out, error = await empty_office.run("chat", "hi")
    assert status == 1 and "does not accept my key" in out and "Traceback" not in error
    assert (await empty_office.run("chat", "hi", "--tool-choice", "nope"))[0] == 2


async def test_a_conversation_remembers_and_confirms_writes_at_the_prompt(empty_office):
    office = empty_office
    office.plugin()
    office.will(call("book", room="A"), Reply("Not booked."), call("book", room="B"), Reply("Booked."))
    status, out, prompts = await office.run("chat", typed="book A\nn\nbook B\ny\n")
    assert (status, out, office.ledger) == (0, "Not booked.\nBooked.\n", ["B"])
    assert 'Run book with {"room": "A"}?' in prompts and "book A" in office.prompt.text


@pytest.mark.parametrize(
    ("arguments", "status", "printed"),
    [
        (["calculate", '{"expression": "0.1+0.2"}'], 0, '"0.3"'),
        (["calculate", "{nope"], 1, "INVALID_ARGUMENTS"),
        (["nope"], 1, "UNKNOWN_TOOL"),
        (["book", '{"room": "A"}'], 0, "booked"),
        (["search_employee", '{"query": "Bo"}'], 1, "DIRECTORY_EMPTY"),
    ],
)
async def test_call_passes_the_gate_with_no_model(empty_office, arguments, status, printed):
    empty_office.plugin()
    result = await empty_office.run("call", *arguments, MODEL="", DISCORD_TOKEN="")
    assert result[0] == status and printed in result[1]
    assert len(empty_office.sql("SELECT * FROM audit")) == 1


async def test_a_plugin_finds_its_own_key_from_the_env_file(empty_office):
    (empty_office.home / ".env").write_text("CRM_KEY=abc\n")
    empty_office.plugin(
        'import os\n@tool\ndef key() -> str:\n    """Its key."""\n    return os.environ["CRM_KEY"]'
    )
    assert (await empty_office.run("call", "key"))[:2] == (0, "abc\n")


async def test_a_local_directory_goes_to_the_first_server_and_a_running_bot_sees_changes(empty_office):
    office, file = empty_office, empty_office.home / "staff.csv"
    file.write_bytes(STAFF)
    assert (await office.run("directory", "import", ROOT / "examples/staff.csv"))[0] == 0
    await office.open()
    assert "from staff.csv" in (await office.admin("directory status")).text
    status, _, error = await office.run("directory", "import", file)
    assert status == 1 and "--yes" in error
    assert (await office.run("directory", "import", file, "--yes"))[0] == 0
    await office.admin("permissions allow", tool="search_employee", target=office.hr)
    office.will(find_bo())
    await office.ask(office.ada, "Bo?")
    assert PHONE in office.prompt.text


async def test_chinese_is_printed_whatever_the_locale(empty_office):
    await empty_office.run("directory", "import", ROOT / "examples/staff.csv", PYTHONIOENCODING="ascii")
    assert "张三" in (await empty_office.run("directory", "list", PYTHONIOENCODING="ascii"))[1]


async def test_with_several_servers_one_must_be_picked(empty_office):
    office = empty_office
    second = office.add_server("Second", office.owner)
    await office.open()
    status, _, error = await office.run("directory", "list")
    assert status == 2 and f"{second.id} Second" in error
    assert (await office.run("directory", "list", "--json", "--server", second.id))[:2] == (0, "[]\n")


EXPECTED = json.loads((ROOT / "tests/features/directory/samples/expected.json").read_text("utf-8"))


@pytest.mark.parametrize("name", EXPECTED)
async def test_each_sample_imports_alike_by_slash_command_and_in_the_terminal(office, name):
    file, expected = ROOT / "tests/features/directory/samples" / name, EXPECTED[name]
    await office.admin("permissions allow", tool="search_employee", target=office.hr)
    report = await office.admin("directory import", file=(name, file.read_bytes()))
    directory, server_id = Directory(office.app.core.store.db), int(office.server.id)
    by_slash = await directory.everyone(server_id)
    status, out, error = await office.run("directory", "import", file, "--yes")
    if "people" not in expected:
        assert status == 1 and "name" in error and "name" in report.text and not by_slash
        return
    assert (
        status == 0
        and len(by_slash) == expected["people"]
        and await directory.everyone(server_id) == by_slash
    )
    office.will(Reply(calls=[("search_employee", {"query": case["query"]}) for case in expected["find"]]))
    await office.ask(office.ada, "find them")
    for case, result in zip(expected["find"], office.prompt.results, strict=True):
        best = json.dumps(json.loads(result)["matches"][0], ensure_ascii=False)
        assert all(text in best for text in case["expect"]), case
    for secret in expected.get("never", []):
        assert secret not in out + report.text + office.prompt.text
    stored = office.database_bytes
    assert not [secret for secret in expected.get("never", []) if secret.encode() in stored]
