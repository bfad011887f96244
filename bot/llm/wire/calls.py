"""Tool calls: put together from a stream's fragments, parsed, and given ids that are valid everywhere."""

import itertools
import json
import math
import re
from dataclasses import dataclass

from bot.llm.types import Call, Json

_FENCE = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)
# Strings are matched too, so that a comma inside one is left alone.
_TRAILING_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+"?)|,(?=\s*[}\]])', re.DOTALL)


def _finite(number: str) -> float:
    if not math.isfinite(value := float(number)):
        raise ValueError("JSON has no such number")
    return value


_DECODER = json.JSONDecoder(strict=False, parse_float=_finite, parse_constant=_finite)


@dataclass
class Draft:
    """A call as far as it has arrived."""

    id: str = ""
    index: int | None = None
    name: str = ""
    arguments: str = ""
    signature: Json | None = None


def add_fragment(drafts: list[Draft], fragment: Json) -> None:
    function = fragment.get("function") or {}
    call_id, index, name = fragment.get("id") or "", fragment.get("index"), function.get("name") or ""
    arguments = function.get("arguments")
    if not isinstance(arguments, str):
        arguments = "" if arguments is None else json.dumps(arguments, ensure_ascii=False)
    draft = _continued(drafts, call_id, index, name)
    if draft is None:
        drafts.append(draft := Draft(index=index))
    draft.id = draft.id or call_id
    if name != draft.name:
        draft.name += name
    draft.arguments += arguments
    draft.signature = fragment.get("extra_content") or draft.signature


def _continued(drafts: list[Draft], call_id: str, index: int | None, name: str) -> Draft | None:
    """The call that a fragment belongs to, or None if it opens one."""
    for draft in reversed(drafts):
        other_index = index is not None and draft.index not in (None, index)
        other_id = call_id and draft.id not in ("", call_id)
        if not other_index and not other_id:
            # A name comes before its arguments, so a different one after them starts the next call.
            return None if name and draft.arguments and draft.name not in ("", name) else draft
    return None


def parse_arguments(raw: str) -> list[Json]:
    """The distinct objects in `raw`, which are several where calls ran together. Empty if any is broken."""
    text = raw.strip()
    if fenced := _FENCE.fullmatch(text):
        text = fenced[1].strip()
    if text in ("", "null"):
        return [{}]
    text = _TRAILING_COMMA.sub(lambda match: match[1] or "", text)
    found: list[Json] = []
    while text:
        try:
            value, end = _DECODER.raw_decode(text)
        except (ValueError, RecursionError):
            return []
        if not isinstance(value, dict):
            return []
        if value not in found:
            found.append(value)
        text = text[end:].lstrip()
    return found


def mint_id(taken: set[str]) -> str:
    """Nine letters and digits, which is all that Mistral takes. The same `taken` gives the same id."""
    fresh = next(new for n in itertools.count(len(taken)) if (new := f"call{n:05}") not in taken)
    taken.add(fresh)
    return fresh


def finish_calls(drafts: list[Draft], cut_off: bool, taken: set[str]) -> tuple[list[Call], Json]:
    """The calls, each with an id that is not in `taken`, and their signatures by id."""
    calls, signatures = [], {}
    for draft in drafts:
        if not draft.name:
            continue
        unstarted = cut_off and draft is drafts[-1] and not draft.arguments.strip()
        parsed: list[Json | None] = [] if unstarted else [*parse_arguments(draft.arguments)]
        for position, arguments in enumerate(parsed or [None]):
            call_id = draft.id if draft.id and draft.id not in taken else mint_id(taken)
            taken.add(call_id)
            raw = draft.arguments if len(parsed) < 2 else json.dumps(arguments, ensure_ascii=False)
            calls.append(Call(call_id, draft.name, raw, arguments))
            if draft.signature and position == 0:
                signatures[call_id] = draft.signature
    return calls, signatures
