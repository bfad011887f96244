import asyncio
import os

import pytest

from bot.child import Child, ChildFailed
from bot.locales import Refused


def job(data, act):
    print("noise that must not be taken for the answer", flush=True)
    if act == "refuse":
        raise Refused("some.key", most=3)
    if act == "crash":
        raise ValueError(data.decode())
    return [data.decode(), os.getpid(), os.environ.get("DISCORD_TOKEN")]


def child():
    return Child(f"{__name__}:job", megabytes=1024)


async def test_one_process_answers_refuses_and_crashes_without_quoting_the_data(monkeypatch):
    monkeypatch.setenv("DISCORD_TOKEN", "secret")
    async with child() as one:
        text, pid, token = await one.run("薪水\n".encode(), {"act": "echo"}, 60)
        assert (text, token) == ("薪水\n", None)
        with pytest.raises(Refused) as refused:
            await one.run(b"", {"act": "refuse"}, 60)
        assert (refused.value.key, refused.value.values) == ("some.key", {"most": 3})
        with pytest.raises(ChildFailed, match=r"^ValueError at test_child\.py:\d+$"):
            await one.run(b"Ann earns 90000", {"act": "crash"}, 60)
        assert await one.run(b"again", {"act": "echo"}, 60) == ["again", pid, None]


async def test_the_run_after_a_cancelled_one_gets_its_own_answer():
    async with child() as one:
        await one.run(b"", {"act": "echo"}, 60)
        first = asyncio.create_task(one.run(b"first", {"act": "echo"}, 60))
        await asyncio.sleep(0)
        first.cancel()
        with pytest.raises(asyncio.CancelledError):
            await first
        assert (await one.run(b"second", {"act": "echo"}, 60))[0] == "second"
