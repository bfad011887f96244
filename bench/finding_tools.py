"""How often `find_tools` has the right tool among its 8: `python -m bench.finding_tools FOLDER`.

FOLDER is `bfcl_eval/data` of the package `bfcl-eval`: the Berkeley Function Calling Leaderboard.
All functions of its `live_multiple` set form one toolbox, and each question is the query, word for word.
"""

import json
import sys
import time
from pathlib import Path

from bot.agent.finder import MAX_FOUND, ToolIndex
from tools import Tool


def lines(folder):
    return [
        json.loads(line) for line in next(folder.glob("*live_multiple.json")).read_text("utf-8").splitlines()
    ]


def main(folder):
    cases, right = (
        lines(folder),
        {one["id"]: one["ground_truth"][0] for one in lines(folder / "possible_answer")},
    )
    functions = {function["name"]: function for case in cases for function in case["function"]}
    began = time.perf_counter()
    index = ToolIndex(
        {name: Tool(name, f["description"], f["parameters"], dict, None) for name, f in functions.items()}
    )
    built, hits = time.perf_counter(), 0
    cases = [case for case in cases if case["id"] in right]
    for case in cases:
        question = " ".join(
            message["content"] for message in case["question"][0] if message["role"] == "user"
        )
        hits += any(tool.name in right[case["id"]] for tool in index.ranked(question)[:MAX_FOUND])
    each = (time.perf_counter() - built) / len(cases)
    print(
        f"{len(functions)} tools, indexed in {(built - began) * 1000:.0f} ms; {each * 1000:.1f} ms a search"
    )
    print(f"among the first {MAX_FOUND}: {hits} of {len(cases)}, {hits / len(cases):.1%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
