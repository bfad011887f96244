"""Document search, through the real import and `search_documents`.

    python -m bench.retrieval quality FOLDER [--embedder local]
    python -m bench.retrieval speed FOLDER

FOLDER holds a JSON file for each set: `passages`, each with a `title` and a `text`, and `questions`, each
with a `text`, the positions of its `relevant` passages and perhaps a `translation`.
"""

import argparse
import asyncio
import json
import os
import random
import re
import subprocess
import sys
import time
from contextlib import asynccontextmanager
from pathlib import Path
from statistics import mean, median, quantiles
from tempfile import TemporaryDirectory

import numpy as np
from aiohttp import web

from bot.app import open_app
from bot.config.settings import parse_settings
from bot.features.documents import search as document_search
from bot.features.documents import tools as document_tools
from bot.llm.types import Call
from bot.store.servers import LOCAL_WORKSPACE, Server
from bot.terminal.front import TerminalFront, operators_question
from tests.standins import serve
from tests.text.samples import pdf

DIMENSIONS = 384  # as the embedded embedder has
PASSAGES_IN_A_FILE = 100


def sync(home, files, variables):
    """Returns the seconds that it took."""
    (home / "files").mkdir()
    for name, content in files.items():
        (home / "files" / name).write_bytes(content)
    command = [Path(sys.executable).with_name("deskhand"), "docs", "sync", "files", "--collection", "bench"]
    began = time.perf_counter()
    subprocess.run(command, cwd=home, env=os.environ | variables, check=True, capture_output=True)
    return time.perf_counter() - began


@asynccontextmanager
async def searching(home, variables):
    settings = parse_settings(variables | {"DATABASE_PATH": str(home / "deskhand.db")})
    async with open_app(settings, {}, home) as app:
        asker = operators_question(app.core.toolbox, Server(LOCAL_WORKSPACE))

        async def search(**arguments):
            caller = await app.core.profiles.caller(asker, TerminalFront(asks=False))
            call = Call("call", "search_documents", json.dumps(arguments), arguments)
            (result,) = await app.core.gate.run_round(caller, [call])
            return json.loads(result.content)["passages"]

        yield search


async def hits_at_five(search, questions, translated):
    hits = []
    for question in questions:
        found = await search(
            query=question["text"], translation=question["translation"] if translated else ""
        )
        hits.append(any(int(Path(one["document"]).stem) in question["relevant"] for one in found[:5]))
    return 100 * mean(hits)


async def quality(sets, embedder):
    # On a busy machine, keywords would answer in place of a slow embedder, and spoil its score.
    document_search.MAX_START_S = document_search.MAX_WAIT_S = document_tools.MAX_START_S = 300
    for name, data in sets.items():
        files = {
            f"{number}.md": (f"# {one['title']}\n\n" * bool(one["title"]) + one["text"]).encode()
            for number, one in enumerate(data["passages"])
        }
        with TemporaryDirectory() as folder:
            seconds = sync(Path(folder), files, {"EMBEDDING_MODEL": embedder})
            print(f"{name}: {len(files):,} files imported in {seconds:.0f} s", flush=True)
            for model in dict.fromkeys(["none", embedder]):
                async with searching(Path(folder), dict(os.environ) | {"EMBEDDING_MODEL": model}) as search:
                    for translated in {False, "translation" in data["questions"][0]}:
                        score = await hits_at_five(search, data["questions"], translated)
                        how = f"EMBEDDING_MODEL={model}" + ", with translation" * translated
                        print(f"  hit@5 {score:5.1f}  {how}", flush=True)


async def random_vectors(request):
    """They cost as much to search as real ones, and far less to make."""
    count = len((await request.json())["input"])
    vectors = np.random.default_rng().integers(-99, 99, (count, DIMENSIONS)).tolist()
    return web.json_response({"data": [{"index": n, "embedding": one} for n, one in enumerate(vectors)]})


def shuffled_library(data, size):
    """Passages made of the set's sentences, so that each word is as common as it is there."""
    chance = random.Random(0)
    sentences = [s for one in data["passages"] for s in re.split(r"(?<=[.。])\s*|\n", one["text"]) if s]
    sentences = [sentence for sentence in sentences if len(sentence) < 200 and "#" not in sentence]

    def section(number):
        return f"## {number}\n{' '.join(chance.sample(sentences, 5))[:500]}\n"

    return {
        f"{number}.md": "".join(map(section, range(PASSAGES_IN_A_FILE))).encode()
        for number in range(size // PASSAGES_IN_A_FILE)
    }


async def speed(sets, sizes):
    lines = [one["text"][:90] for data in sets.values() for one in data["passages"] if one["text"].isascii()]
    pages = [random.Random(page).choices(lines, k=45) for page in range(100)]
    with TemporaryDirectory() as folder:
        seconds = sync(Path(folder), {"long.pdf": pdf(*pages)}, {"EMBEDDING_MODEL": "none"})
        print(f"A PDF of 100 pages is searchable {seconds:.2f} s after `docs sync` starts", flush=True)
    app = web.Application()
    app.router.add_post("/embeddings", random_vectors)
    async with serve(app) as url:
        hosted = {"EMBEDDING_MODEL": "random", "EMBEDDING_BASE_URL": url}
        for name, size in ((name, size) for size in sizes for name in sets):
            with TemporaryDirectory() as folder:
                seconds = await asyncio.to_thread(
                    sync, Path(folder), shuffled_library(sets[name], size), hosted
                )
                print(f"{size:,} passages like {name}'s: imported in {seconds:.0f} s", flush=True)
                for how, variables in {"keywords": {"EMBEDDING_MODEL": "none"}, "both": hosted}.items():
                    async with searching(Path(folder), variables) as search:
                        print(f"  {how:8} {await timed(search, sets[name]['questions'][:100])}", flush=True)


async def timed(search, questions):
    await search(query="The first search loads the vectors.")
    times, cpu = [], time.process_time()
    for question in questions:
        began = time.perf_counter()
        await search(query=question["text"], translation=question.get("translation", ""))
        times.append(1000 * (time.perf_counter() - began))
    cpu = 1000 * (time.process_time() - cpu) / len(times)
    slow = quantiles(times, n=20)[-1]
    return f"median {median(times):.0f} ms, 95th percentile {slow:.0f} ms, CPU {cpu:.0f} ms"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["quality", "speed"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--embedder", default="none", help="as EMBEDDING_MODEL takes it")
    parser.add_argument("--sets", nargs="+", help="only these")
    parser.add_argument("--sizes", nargs="+", type=int, default=[10_000, 100_000], help="in passages")
    options = parser.parse_args()
    files = [
        file for file in sorted(options.folder.glob("*.json")) if file.stem in (options.sets or [file.stem])
    ]
    sets = {file.stem: json.loads(file.read_bytes()) for file in files}
    asyncio.run(quality(sets, options.embedder) if options.part == "quality" else speed(sets, options.sizes))


if __name__ == "__main__":
    main()
