import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tools.mcp.config import read_config, server_name

VARIABLES = {"KEY": "hunter2", "EMPTY": "", "TRICK": '"${KEY}\\'}


@pytest.fixture
def read(tmp_path):
    def read(content, encoding="utf-8"):
        text = content if isinstance(content, str) else json.dumps({"mcpServers": content})
        (tmp_path / "mcp.json").write_text(text, encoding=encoding)
        config = read_config(tmp_path / "mcp.json", VARIABLES)
        return config.entries, config.problems

    return read


def test_the_example_reads_cleanly():
    entries, problems, _ = read_config(Path(__file__).parents[2] / "examples/mcp.json", {})
    assert (list(entries), problems) == (["time"], {})


def test_variables_are_filled_in_once_and_numbers_become_text(read):
    args = ["-k=${KEY}", "${env:KEY}", "${EMPTY:-else}", "${TRICK}", "$KEY", 80]
    entries, _ = read({"My Wiki": {"command": "x", "args": args, "env": {"A": True}, "autoApprove": []}})
    assert entries["My_Wiki"].args == ["-k=hunter2", "hunter2", "else", '"${KEY}\\', "$KEY", "80"]
    assert entries["My_Wiki"].env == {"A": "true"}
    assert "hunter2" not in repr(entries)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_reads_the_same_however_windows_saved_it(read, encoding):
    entries, problems = read('{"mcpServers":\r\n{"a": {"command": "文档"}}}\r\n', encoding)
    assert (entries["a"].command, problems) == ("文档", {})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"mcpServers": {\n "a": {"command": "hunter2" "args": []}}}', "line 2, column 29: Expecting ','"),
        ("", "line 1, column 1: the file is empty"),
        ('{\n// ours\n"mcpServers": {}}', "line 2, column 1: JSON has no comments"),
        ("[]", "must have the form"),
        ('{"mcpservers": {}}', "must have the form"),
        ('{"mcpServers": {}, "mcpServers": {}}', '"mcpServers" is given twice'),
        ('{"mcpServers": {"文档": {}}}', "is not UTF-8"),
    ],
)
def test_a_typo_in_the_file_is_named_with_its_place(read, text, cause):
    entries, problems = read(text, "gbk")
    assert entries == {}
    assert problems["mcp.json"].startswith(cause)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"comand": "x"}, 'unknown key "comand"; did you mean "command"?'),
        ({"command": "x", "args": "hunter2"}, '"args" must have the form'),
        ({"command": ["x"]}, '"command" must be text'),
        ({"command": "x", "env": {"A": None}}, '"env.A" must be text'),
        ({"command": "x", "env": {"A": "${KEY}${EMPTY}"}}, "the variable EMPTY is not set"),
        ({"command": "x", "url": "http://localhost"}, 'needs either "command" or "url"'),
        ({"url": "${KEY}"}, '"url" must start with http'),
        ({"url": "http://a", "serverUrl": "http://b"}, '"url" is given twice, in two spellings'),
        ({"command": "x", "internal": "false"}, '"internal" must be true or false'),
        ({"command": "x", "readOnly": True}, '"readOnly" must list the names of tools'),
        ({"command": "x", "tools": "search"}, '"tools" must list the names of tools'),
        ({"command": "x", "readonly": []}, 'unknown key "readonly"; did you mean "readOnly"?'),
        ({"command": "x", "timeout": 60000}, '"timeout" must be seconds'),
        ({"command": "x", "disabled": "true"}, '"disabled" must be true or false'),
        ({"url": "http://localhost", "headers": {"A": "Bearer\xa0${KEY}"}}, '"headers.A" holds a character'),
        ("x", "must be an object"),
    ],
)
def test_a_bad_entry_costs_only_itself(read, entry, cause):
    entries, problems = read({"bad": entry, "good": {"command": "x"}})
    assert list(entries) == ["good"]
    assert problems["bad"].startswith(f'mcp.json, in "bad": {cause}')
    assert "hunter2" not in problems["bad"]


@pytest.mark.parametrize("key", ["url", "serverUrl", "httpUrl", "baseUrl"])
def test_other_clients_spellings_mean_the_same(read, key):
    ours, _ = read({"a": {"url": "http://localhost/${KEY}", "type": "sse"}})
    theirs = {key: "http://localhost/${KEY}", "transport": "SSE", "isActive": True, "tools": ["*"]}
    assert read({"a": theirs, "off": theirs | {"isActive": False}}) == (ours, {})


def test_a_trailing_comma_is_named(read):
    assert "comma" in read('{"mcpServers": {},}')[1]["mcp.json"]


def test_servers_that_would_share_a_name_or_have_none_are_refused(read):
    keys = ["a", "a_", "b", "b", "飞书", "c"]
    servers = ",".join(f'"{key}": {{"command": "x"}}' for key in keys)
    entries, problems = read(f'{{"mcpServers": {{{servers}}}}}')
    assert (list(entries), list(problems)) == (["c"], ["a", "b", "飞书"])


@given(st.text("ab_. -文", max_size=6), st.text("ab_", max_size=4))
def test_a_tools_name_tells_its_server_whatever_the_two_are_called(key, tool):
    assert f"{server_name(key)}__{tool}".partition("__")[0] == server_name(key)
