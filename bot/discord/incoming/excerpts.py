"""Chooses what a prompt gets of an attached file. It runs in a child, so the bot never holds the rest."""

import json
from collections.abc import Sequence
from typing import Any

from bot.store.sheets.jobs import can_be_queried
from bot.store.sheets.outline import by_table, described
from bot.text import reader_process
from bot.text.passages import Passage

MAX_EXCERPT_BYTES = 16_000


def read(data: bytes, question: str, **job: Any) -> dict[str, Any]:
    """Reads as the reader's own job does, but adds the prompt's text in place of the passages."""
    reading, room = reader_process.read(data, **job), job["characters"]
    if "passages" not in reading:  # it asks for scans to be recognised first
        return reading
    passages, text = reading["passages"], reading["beginning"]
    is_whole = reading["characters"] <= room and len(text.encode()) <= room
    tables = [] if is_whole else [table for table, _ in by_table(passages)]
    sheets = None
    if can_be_queried(job["name"], passages):
        from bot.store.sheets.loading import loaded

        sheets = loaded(passages)
        tables = sheets["tables"]
    listed = json.dumps(described((table, {}) for table in tables), ensure_ascii=False)
    top = f"[Its whole tables: {listed}]\n" if tables else ""
    chosen = "whole"
    if not is_whole:
        ranked = _ranked(passages, question)
        chosen = "nearest" if ranked else "beginning"
        room = min(room, MAX_EXCERPT_BYTES) - len(top.encode())
        text = _excerpts(passages, ranked or range(len(passages)), room)
    added = {"text": top + text, "chosen": chosen, "sheets": sheets}
    return reading | {"passages": [], "beginning": "", "added": added}


def _ranked(passages: list[Passage], question: str) -> list[int]:
    from bot.store.scratch import ScratchIndex

    return ScratchIndex([f"{passage.outline}\n{passage.text}"] for passage in passages).ranked(question)


def _excerpts(passages: list[Passage], best_first: Sequence[int], room: int) -> str:
    """Returns as many as fit, in the order of the document."""
    chosen = {}
    for position in best_first:
        passage = passages[position]
        place = ", ".join(filter(None, [f"Page {passage.page}" if passage.page else "", passage.heading]))
        excerpt = f"[{place or '…'}]\n{passage.text}\n"
        room -= len(excerpt.encode())
        if room < 0:
            break
        chosen[position] = excerpt
    return "".join(chosen[position] for position in sorted(chosen)).rstrip()
