"""How calls and provenance are written into a column. The usual, empty value is an empty string."""

import json
from functools import lru_cache

from bot.access.labels import PLAIN, Provenance
from bot.llm.types import PastCall


def dump_provenance(held: Provenance) -> str:
    return "" if held == PLAIN else json.dumps([sorted(held.locks), sorted(held.sources)])


@lru_cache(maxsize=256)
def load_provenance(column: str) -> Provenance:
    return Provenance(*map(frozenset, json.loads(column))) if column else PLAIN


def dump_rounds(rounds: list[list[PastCall]]) -> str:
    calls = [[[call.name, call.arguments, call.outcome] for call in calls] for calls in rounds]
    return json.dumps(calls, ensure_ascii=False) if calls else ""


def load_rounds(column: str) -> list[list[PastCall]]:
    return [[PastCall(*call) for call in calls] for calls in json.loads(column)] if column else []
