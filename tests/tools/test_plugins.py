import asyncio
import gc
import json
import os
import re
import shlex
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest

from tests.rig.world import PATIENCE_S
from tests.tools.calling import CONTEXT, call, failure
from tools import plugins, tool
from tools.plugins import load_plugins
from tools.registry import Registry
from tools.threads import SideLoop

ROOT = Path(__file__).parents[2]
HEAD = "import asyncio, sys, threading, time; from tools import ToolError, tool\n"
GOOD = "@tool\nasync def good():\n    'Good.'\n    return 'fine'\n"


@tool
def calculate():
    """A built-in."""


def load(tmp_path, **files):
    (folder := tmp_path / "plugins").mkdir()
    for name, text in files.items():
        (folder / f"{name}.py").write_text(HEAD + text, encoding="utf-8")
    registry = Registry([calculate])
    load_plugins(registry, folder)
    return registry


def test_a_missing_folder_is_no_problem(tmp_path):
    registry = Registry([])
    load_plugins(registry, tmp_path / "plugins")
    assert (registry.tools(True), registry.problems) == ({}, {})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("password = 'hunter2' (:", "line 2: SyntaxError"),
        ("raise ValueError('hunter2')", "line 2: raised ValueError on import"),
        ("sys.exit('hunter2')", "line 2: raised SystemExit on import"),
        ("import not_installed", "line 2: ModuleNotFoundError (not_installed)"),
        ("@tool\ndef f(x): 'Doc.'", "line 2: f: the parameter x needs a type"),
        ("@tool\ndef f(): pass", "line 2: f needs a docstring"),
        ("@tool\ndef f():\n 'Doc.'\n yield", "line 2: f must return its result"),
        ("@tool('name')\ndef f(): 'Doc.'", "line 2: @tool goes on a function"),
        (
            "@tool\ndef a(): 'Doc.'\n@tool\ndef calculate(): 'Doc.'",
            "the name calculate is taken by a built-in",
        ),
        ("@tool\ndef good(): 'Doc.'", "the name good is taken by plugins/a.py"),
        ("@tool\ndef wiki__read(): 'Doc.'", "wiki__read has two underscores"),
        ("def forgot(): 'Doc.'", "holds no @tool"),
    ],
)
async def test_a_broken_file_is_reported_by_name_and_costs_only_itself(tmp_path, caplog, text, cause):
    registry = load(tmp_path, a=GOOD, b=text, c=GOOD.replace("good", "later"))
    assert list(registry.tools(True)) == ["calculate", "good", "later"]
    assert list(registry.problems) == ["plugins/b.py"]
    assert registry.problems["plugins/b.py"].startswith(cause)
    assert "hunter2" not in caplog.text
    assert await call(registry.tools(True)["good"]) == "fine"


def test_a_file_that_hangs_on_import_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr(plugins, "IMPORT_SECONDS", 0.05)
    assert "still importing" in load(tmp_path, a="threading.Event().wait()").problems["plugins/a.py"]


async def test_plugins_share_code_and_hide_no_standard_module(tmp_path):
    user = "import json\nfrom . import _shared\nfrom .json import good\n@tool\nasync def both():\n"
    user += "    'Both.'\n    return json.dumps([_shared.WORD, await good()])"
    registry = load(tmp_path, _shared="WORD = 'all'", a=user, json=GOOD)
    assert registry.problems == {}
    assert await call(registry.tools(True)["both"]) == ["all", "fine"]


async def test_a_file_saved_by_notepad_with_postponed_annotations_loads(tmp_path):
    text = "from __future__ import annotations\nfrom dataclasses import dataclass\n" + HEAD
    text += (
        "@dataclass\nclass Box:\n    size: int\n@tool\ndef size(box: Box):\n    '大小'\n    return box.size"
    )
    (tmp_path / "我的 工具.v2.py").write_text(text, encoding="utf-8-sig", newline="\r\n")
    load_plugins(registry := Registry([]), tmp_path)
    assert await call(registry.tools(True)["size"], box={"size": 3}) == 3


UNRULY = """
release = threading.Event()
ran = []

@tool
async def block():
    'Blocks its loop.'
    release.wait(20)

@tool
async def write():
    'Notes that it ran.'
    ran.append(1)
    return len(ran)

@tool
def unblock():
    'Frees the loop.'
    release.set()

@tool
async def leave():
    'Exits.'
    sys.exit(3)

@tool
async def sleep():
    'Sleeps until cancelled.'
    await asyncio.sleep(3600)
"""


async def test_a_blocking_coroutine_stalls_nobody_else_and_a_call_given_up_never_runs_late(tmp_path):
    tools = load(tmp_path, a=UNRULY, b=GOOD).tools(True)
    blocked, queued = (asyncio.create_task(call(tools[name])) for name in ("block", "write"))
    assert await call(tools["good"]) == "fine"
    queued.cancel()
    await asyncio.wait([queued])
    assert not blocked.done()
    await call(tools["unblock"])
    await blocked
    assert await call(tools["write"]) == 1


async def test_a_coroutine_that_exits_or_is_cancelled_does_not_spoil_the_next_call(tmp_path):
    tools = load(tmp_path, a=UNRULY).tools(True)
    sleeping = asyncio.create_task(call(tools["sleep"]))
    await asyncio.sleep(0)
    with pytest.raises(RuntimeError, match="SystemExit"):
        await call(tools["leave"])
    sleeping.cancel()
    await asyncio.wait([sleeping], timeout=PATIENCE_S)
    assert sleeping.cancelled()
    assert await call(tools["write"]) == 1


async def test_a_coroutine_that_outlives_its_call_is_not_ended_on_the_bots_thread():
    began, ended_on = threading.Event(), []

    async def stubborn():
        try:
            with suppress(asyncio.CancelledError):
                began.set()
                await asyncio.Future()
            await asyncio.Future()
        finally:
            ended_on.append(threading.current_thread())

    loop = SideLoop(lambda _: None)
    calling = asyncio.create_task(loop.run(stubborn))
    await asyncio.to_thread(began.wait)
    while calling.cancel():
        await asyncio.sleep(0)
    del calling
    await loop.run(asyncio.sleep, 0.01)
    gc.collect()
    assert not ended_on


def test_hung_plugins_do_not_hold_up_exit(tmp_path):
    stubborn = "while True:\n        try: await asyncio.sleep(3600)\n        except BaseException: pass"
    load(
        tmp_path,
        a="@tool\ndef a():\n    'Doc.'\n    time.sleep(3600)",
        b="@tool\nasync def b():\n    'Doc.'\n    time.sleep(3600)",
        c="@tool\nasync def c():\n    'Doc.'\n    await asyncio.to_thread(time.sleep, 3600)",
        d=f"@tool\nasync def d():\n    'Doc.'\n    {stubborn}",
    )
    script = """
import asyncio, pathlib, tools.plugins as plugins
async def main():
    plugins.load_plugins(registry := plugins.Registry([]), pathlib.Path("plugins"))
    tasks = [asyncio.create_task(tool.run({}, None)) for tool in registry.tools(True).values()]
    await asyncio.sleep(0.1)
    print(sum(task.cancel() for task in tasks))
asyncio.run(main())
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, timeout=PATIENCE_S
    )
    assert (done.returncode, done.stdout.strip(), done.stderr) == (0, b"4", b"")


async def test_the_example_plugin_keeps_each_servers_decisions_apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    load_plugins(registry := Registry([]), ROOT / "examples/plugins")
    find, record = map(registry.tools(True).get, ("find_decisions", "record_decision"))
    assert (await failure(find)).code == "LOG_EMPTY"
    await call(record, decision="周五不发布 Releases")
    await call(record, decision="Use SQLite")
    await record.run({"decision": "Daily releases"}, replace(CONTEXT, server_id=99))
    found = await call(find, words="RELEASE")
    assert [(match["by"], match["decision"]) for match in found["matches"]] == [
        ("Mei", "周五不发布 Releases")
    ]


async def test_the_other_examples_in_the_docs_work(tmp_path):
    _, leave, export = re.findall(r"```python\n(.*?)```", (ROOT / "docs/tools.md").read_text("utf-8"), re.S)
    tools = load(tmp_path, leave=leave, export=export).tools(True)
    assert "not linked" in (await failure(tools["book_leave"], first_day="2027-03-01", days=2)).message
    assert (await call(tools["export_orders"]))["export"]["file"] == "orders.csv"


def test_the_first_example_in_the_docs_runs_as_printed(tmp_path):
    page = (ROOT / "docs/tools.md").read_text(encoding="utf-8")
    (tmp_path / "plugins").mkdir()
    (tmp_path / "plugins/orders.py").write_text(re.search(r"```python\n(.*?)```", page, re.S)[1])
    load_plugins(registry := Registry([]), tmp_path / "plugins")
    assert not registry.tools(True)["order_status"].public

    command, printed = re.search(r"```console\n\$ deskhand (.*)\n(.*)\n", page).groups()
    deskhand = [sys.executable, "-c", "import sys, bot.cli; sys.exit(bot.cli.main())", *shlex.split(command)]
    bare = {name: value for name, value in os.environ.items() if name in ("PATH", "SYSTEMROOT")}
    done = subprocess.run(
        deskhand, cwd=tmp_path, env=bare, capture_output=True, text=True, timeout=PATIENCE_S
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == json.loads(printed)
