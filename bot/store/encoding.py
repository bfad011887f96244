"""How calls and labels are written into a column. The usual, empty value is an empty string."""

import json
from functools import lru_cache

from bot.access.labels import PLAIN, Label, Lock
from bot.llm.types import PastCall


def dump_label(label: Label) -> str:
    if label == PLAIN:
        return ""
    parts = (label.locks, label.restricted, label.inherited)
    return json.dumps([sorted(map(str, locks)) for locks in parts])


@lru_cache(maxsize=256)
def load_label(column: str) -> Label:
    return Label(*(frozenset(map(Lock.parse, locks)) for locks in json.loads(column))) if column else PLAIN


def dump_rounds(rounds: list[list[PastCall]]) -> str:
    calls = [[[call.name, call.arguments, call.outcome] for call in calls] for calls in rounds]
    return json.dumps(calls, ensure_ascii=False) if calls else ""


def load_rounds(column: str) -> list[list[PastCall]]:
    return [[PastCall(*call) for call in calls] for calls in json.loads(column)] if column else []
