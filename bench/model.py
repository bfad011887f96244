"""The model client's CPU time for an answer, beside bare aiohttp's: python -m bench.model

The endpoint runs in another process. The two clients take turns, so that noise hits both alike.
"""

import asyncio
import json
import statistics
import sys
import time

import aiohttp
from aiohttp import web

from bot.config.settings import parse_settings
from bot.llm.model import open_model
from bot.llm.types import Prompt
from tests.rig.model import Model, Reply

CHUNKS = 200
# A name, the seconds between chunks, how many answers at once, and how often.
LOADS = [
    ("No pauses", "0", 1, 40),
    ("10 ms apart, one answer", "0.01", 1, 7),
    ("10 ms apart, 200 at once", "0.01", 200, 3),
]


async def cpu_ms(answer, pause, together):
    start = time.process_time()
    await asyncio.gather(*(answer(pause) for _ in range(together)))
    return 1000 * (time.process_time() - start) / together


async def measure(url):
    async def deskhand(pause):
        async for _ in model.begin(Prompt("Be brief.", [], pause)).stream([], "auto"):
            pass

    async def bare(pause):
        body = {"model": "rig", "stream": True, "messages": [{"role": "user", "content": pause}]}
        async with session.post(f"{url}/chat/completions", json=body) as response:
            partial = b""
            async for data in response.content.iter_any():
                *lines, partial = (partial + data).split(b"\n")
                for line in lines:
                    if line.startswith(b"data: {"):
                        json.loads(line[6:].decode())

    async with (
        open_model(parse_settings({"MODEL": "rig", "OPENAI_BASE_URL": url})) as model,
        aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session,
    ):
        print(f"| {CHUNKS} chunks | Deskhand | aiohttp alone | Ratio |\n|---|---|---|---|")
        for name, pause, together, times in LOADS:
            pairs = [
                (await cpu_ms(deskhand, pause, together), await cpu_ms(bare, pause, together))
                for _ in range(times)
            ]
            ours, theirs = map(statistics.median, zip(*pairs, strict=True))
            print(f"| {name} | {ours:.1f} ms | {theirs:.1f} ms | {ours / theirs:.2f} |", flush=True)


async def serve():
    model = Model()
    model.script = lambda request: Reply("word " * (CHUNKS - 1), token_s=float(request.question))
    runner = web.AppRunner(model.app(), access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=1000).start()
    url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
    client = await asyncio.create_subprocess_exec(sys.executable, "-m", __spec__.name, url)
    await client.wait()
    await runner.cleanup()


if __name__ == "__main__":
    asyncio.run(measure(sys.argv[1]) if sys.argv[1:] else serve())
