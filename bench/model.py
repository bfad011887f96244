"""CPU and memory of the model client, beside other ways to read a stream: python -m bench.model"""

import asyncio
import json
import subprocess
import sys
import time
from contextlib import AsyncExitStack

import aiohttp
import discord  # noqa: F401 (it counts towards the bot's memory)
import psutil
from aiohttp import web

from bot.config.settings import parse_settings
from bot.llm.types import Prompt
from tests.rig.model import Model, Reply

WAYS = [
    "openai-events",
    "openai-bytes",
    "openai-aiohttp-events",
    "openai-aiohttp-bytes",
    "deskhand",
    "aiohttp",
]
# A name, the pause between chunks, how often, and how many at once.
LOADS = [("unpaced", "0", 20, 1), ("alone", "0.01", 2, 1), ("200 at once", "0.01", 1, 200)]


async def decode(reads):
    partial = b""
    async for data in reads:
        *lines, partial = (partial + data).split(b"\n")
        for line in lines:
            if line.startswith(b"data: {"):
                json.loads(line[6:].decode())


def body(pause):
    return {"model": "rig", "stream": True, "messages": [{"role": "user", "content": pause}]}


async def answerer(way, url, stack):
    async def deskhand(pause):
        async for _ in client.begin(Prompt("Be brief.", [], pause)).stream([], "auto"):
            pass

    async def bare(pause):
        async with client.post(f"{url}/chat/completions", json=body(pause)) as response:
            await decode(response.content.iter_any())

    async def events(pause):
        options = {"cast_to": object, "stream": True, "stream_cls": openai.AsyncStream[object]}
        async for _ in await client.post("/chat/completions", body=body(pause), **options):
            pass

    async def raw(pause):
        response = await client.post(
            "/chat/completions", body=body(pause), cast_to=httpx2.Response, stream=True
        )
        await decode(response.aiter_bytes())

    if way == "aiohttp":
        opening, answer = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)), bare
    elif way == "deskhand":
        from bot.llm.model import open_model

        opening, answer = open_model(parse_settings({"MODEL": "rig", "OPENAI_BASE_URL": url})), deskhand
    else:
        import httpx2
        import openai

        transport = openai.DefaultAioHttpClient() if "aiohttp" in way else None
        opening = openai.AsyncOpenAI(api_key="none", base_url=url, timeout=None, http_client=transport)
        answer = events if way.endswith("events") else raw
    client = await stack.enter_async_context(opening)
    return answer


async def measure(way, url):
    async with AsyncExitStack() as stack:
        start = time.process_time()
        answer = await answerer(way, url, stack)
        figures = [f"import and open {time.process_time() - start:.2f} s"]
        for name, pause, times, together in [("first", "0", 1, 1), *LOADS]:
            start = time.process_time()
            for _ in range(times):
                await asyncio.gather(*(answer(pause) for _ in range(together)))
            figures.append(f"{name} {1000 * (time.process_time() - start) / times / together:.1f} ms")
        print(f"{way:22}", *figures, f"RSS {psutil.Process().memory_info().rss >> 20} MB", sep=" | ")


async def main():
    model = Model()
    model.script = lambda request: Reply("word " * 199, token_s=float(request.question))
    runner = web.AppRunner(model.app(), access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=1000).start()
    url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
    for way in WAYS:
        await asyncio.to_thread(subprocess.run, [sys.executable, "-m", __spec__.name, way, url], check=True)
    await runner.cleanup()


if __name__ == "__main__":
    asyncio.run(measure(*sys.argv[1:]) if sys.argv[1:] else main())
