"""How often real handbooks give the passage that answers, through the real import and agent; and how fast.

    python -m bench.retrieval quality FOLDER [--keep DATABASES]
    python -m bench.retrieval speed FOLDER

FOLDER holds each handbook's files in NAME/, and its questions in NAME.jsonl. A line there has:
    question, previous   what was typed, and for a follow-up the question before it
    query, translation   what a model might send to `search_documents`
    evidence             a passage answers if it holds one of these; empty if none does
In other.jsonl, each line's `question` is an everyday message that is about no document.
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
from collections import defaultdict
from contextlib import asynccontextmanager
from pathlib import Path
from statistics import mean, median, quantiles
from tempfile import TemporaryDirectory

import numpy as np
from aiohttp import web

from bot.access.rules import OPERATOR
from bot.agent.history import SessionHistory
from bot.agent.loop import Agent
from bot.agent.turn import FixedFront
from bot.app import open_app
from bot.config.settings import parse_settings
from bot.features.documents import search as document_search
from bot.features.documents import tools as document_tools
from bot.llm.model import open_model
from bot.llm.types import Call
from bot.store.servers import LOCAL_WORKSPACE, Server
from bot.terminal.front import operators_question
from tests.rig.model import Model, Reply
from tests.standins import serve
from tests.text.samples import pdf

DIMENSIONS = 384  # as the embedded embedder has
PASSAGES_IN_A_FILE = 100
WITHOUT_DOCUMENTS = 1  # a server's id


def lines_of(file):
    return [json.loads(line) for line in file.read_text("utf-8").splitlines()]


def sync(home, source, variables):
    """Syncs a folder into the database in `home`, and returns the seconds that it took."""
    home.mkdir(parents=True, exist_ok=True)
    command = [Path(sys.executable).with_name("deskhand"), "docs", "sync", source.resolve()]
    command += ["--collection", "handbook", "--everyone", "--yes"]
    variables = os.environ | variables | {"DATABASE_PATH": "deskhand.db"}
    began = time.perf_counter()
    done = subprocess.run(command, cwd=home, env=variables, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return time.perf_counter() - began


def settings_in(home, variables):
    return parse_settings(variables | {"DATABASE_PATH": str(home / "deskhand.db")})


@asynccontextmanager
async def asking(home, embedder):
    """Yields a function that asks in a new conversation, and returns the requests that the model got."""
    stand_in = Model()
    async with serve(stand_in.app()) as url:
        variables = {"MODEL": "rig", "OPENAI_BASE_URL": f"{url}/v1", "EMBEDDING_MODEL": embedder}
        settings = settings_in(home, variables)
        async with open_app(settings, {}, home) as app, open_model(settings) as model:

            async def turn(agent, server_id, text, *replies):
                stand_in.requests, script = [], iter(replies)
                stand_in.script = lambda request: next(script, Reply("ok"))
                question = operators_question(app.core.toolbox, Server(server_id), text)
                async for _ in agent.answer(question, FixedFront(OPERATOR, confirms=True)):
                    pass
                return stand_in.requests

            async def ask(line, *replies, server_id=LOCAL_WORKSPACE):
                agent = Agent(app.core, model, SessionHistory())
                if line.get("previous"):
                    await turn(agent, server_id, line["previous"])
                return await turn(agent, server_id, line["question"], *replies)

            yield ask


def holds(text, evidence):
    def squeezed(text):  # a request may hold its passages as JSON
        return re.sub(r"\s|\\n|\\", "", text).casefold()

    return any(squeezed(span) in squeezed(text) for span in evidence)


def characters(request):
    return len(request.text) + len(json.dumps(request.body.get("tools", []), ensure_ascii=False))


async def measure(ask, questions, others):
    """Returns each column's values."""
    values = defaultdict(list)
    for line in (line for line in questions if line["evidence"]):
        search = {"query": line["query"], "translation": line["translation"]}
        first, second = await ask(line, Reply(calls=[("search_documents", search)]))
        found = json.loads(second.results[0])["passages"][:5]
        at_once = holds(first.question, line["evidence"])
        values["in first request"].append(at_once)
        values["or in search's 5"].append(at_once or any(holds(p["text"], line["evidence"]) for p in found))
        values["question's chars"].append(characters(first))
    for line in others:
        (first,), (bare,) = await ask(line), await ask(line, server_id=WITHOUT_DOCUMENTS)
        values["others given some"].append(first.question.count("\n") > bare.question.count("\n"))
        values["other's chars"].append(characters(first))
    return values


def print_row(name, values):
    cells = (f"{mean(one):.1%}" if isinstance(one[0], bool) else f"{mean(one):,.0f}" for one in values)
    print(f"{name:28}" + "".join(f"{cell:>19}" for cell in cells), flush=True)


async def quality(handbooks, others, embedders, databases):
    # On a busy machine, keywords would answer in place of a slow embedder, and spoil its score.
    document_search.MAX_START_S = document_search.MAX_WAIT_S = document_tools.MAX_START_S = 300
    for embedder in embedders:
        overall = defaultdict(list)
        for folder, questions in handbooks.items():
            home = databases / folder.name
            sync(home, folder, {"EMBEDDING_MODEL": embedder})
            async with asking(home, embedder) as ask:
                values = await measure(ask, questions, others)
            if not overall:
                print(f"EMBEDDING_MODEL={embedder:12}" + "".join(f"{column:>19}" for column in values))
            print_row(f"{folder.name}, {len(values['in first request'])} questions", values.values())
            for column, more in values.items():
                overall[column] += more
        print_row("overall", overall.values())


def sync_files(home, files, variables):
    (home / "files").mkdir()
    for name, content in files.items():
        (home / "files" / name).write_bytes(content)
    return sync(home, home / "files", variables)


@asynccontextmanager
async def searching(home, variables):
    async with open_app(settings_in(home, variables), {}, home) as app:
        asker = operators_question(app.core.toolbox, Server(LOCAL_WORKSPACE))

        async def search(**arguments):
            caller = await app.core.profiles.caller(asker, FixedFront(OPERATOR, confirms=True))
            call = Call("call", "search_documents", json.dumps(arguments), arguments)
            (result,) = await app.core.gate.run_round(caller, [call])
            return json.loads(result.content)["passages"]

        yield search


async def random_vectors(request):
    """They cost as much to search as real ones, and far less to make."""
    count = len((await request.json())["input"])
    vectors = np.random.default_rng().integers(-99, 99, (count, DIMENSIONS)).tolist()
    return web.json_response({"data": [{"index": n, "embedding": one} for n, one in enumerate(vectors)]})


def sentences_of(folder):
    text = "\n".join(file.read_text("utf-8") for file in sorted(folder.rglob("*.md")))
    return [one for one in re.split(r"(?<=[.。])\s*|\n", text) if 0 < len(one) < 200 and "#" not in one]


def shuffled_library(folder, size):
    """Makes passages of a handbook's sentences, so that each word is as common as it is there."""
    chance, sentences = random.Random(0), sentences_of(folder)

    def section(number):
        return f"## {number}\n{' '.join(chance.sample(sentences, 5))[:500]}\n"

    return {
        f"{number}.md": "".join(map(section, range(PASSAGES_IN_A_FILE))).encode()
        for number in range(size // PASSAGES_IN_A_FILE)
    }


async def speed(handbooks, sizes):
    lines = [one[:90] for folder in handbooks for one in sentences_of(folder) if one.isascii()]
    pages = [random.Random(page).choices(lines, k=45) for page in range(100)]
    with TemporaryDirectory() as home:
        seconds = sync_files(Path(home), {"long.pdf": pdf(*pages)}, {"EMBEDDING_MODEL": "none"})
        print(f"A PDF of 100 pages is searchable {seconds:.2f} s after `docs sync` starts", flush=True)
    app = web.Application()
    app.router.add_post("/embeddings", random_vectors)
    async with serve(app) as url:
        hosted = {"EMBEDDING_MODEL": "random", "EMBEDDING_BASE_URL": url}
        for folder, size in ((folder, size) for size in sizes for folder in handbooks):
            with TemporaryDirectory() as home:
                files = shuffled_library(folder, size)
                seconds = await asyncio.to_thread(sync_files, Path(home), files, hosted)
                print(f"{size:,} passages like {folder.name}'s: imported in {seconds:.0f} s", flush=True)
                for how, variables in {"keywords": {"EMBEDDING_MODEL": "none"}, "both": hosted}.items():
                    async with searching(Path(home), variables) as search:
                        print(f"  {how:8} {await timed(search, handbooks[folder])}", flush=True)


async def timed(search, questions):
    await search(query="The first search loads the vectors.")
    times, cpu = [], time.process_time()
    for question in questions:
        began = time.perf_counter()
        await search(query=question["query"], translation=question["translation"])
        times.append(1000 * (time.perf_counter() - began))
    cpu = 1000 * (time.process_time() - cpu) / len(times)
    slow = quantiles(times, n=20)[-1]
    return f"median {median(times):.0f} ms, 95th percentile {slow:.0f} ms, CPU {cpu:.0f} ms"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["quality", "speed"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--handbooks", nargs="+", metavar="NAME", help="only these")
    parser.add_argument("--embedders", nargs="+", default=["local", "none"], help="each an EMBEDDING_MODEL")
    parser.add_argument("--keep", type=Path, metavar="DATABASES", help="a folder; it saves embedding again")
    parser.add_argument("--sizes", nargs="+", type=int, default=[10_000, 100_000], help="in passages")
    options = parser.parse_args()
    names = options.handbooks or sorted(one.name for one in options.folder.iterdir() if one.is_dir())
    handbooks = {options.folder / name: lines_of(options.folder / f"{name}.jsonl") for name in names}
    if options.part == "speed":
        asyncio.run(speed(handbooks, options.sizes))
        return
    others = lines_of(options.folder / "other.jsonl")
    with TemporaryDirectory() as scratch:
        asyncio.run(quality(handbooks, others, options.embedders, options.keep or Path(scratch)))


if __name__ == "__main__":
    main()
