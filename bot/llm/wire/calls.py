"""Tool calls: put together from a stream's fragments, parsed, and given ids that are valid everywhere."""

import itertools
import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from bot.llm.types import Call, Json
from bot.llm.wire.names import MAX_NAME

MAX_CALLS = 25  # of one reply; a few more than the gate runs, so that the model hears of its limit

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
    pieces: list[str] = field(default_factory=list)  # of its arguments
    signature: Json | None = None

    @property
    def is_identified(self) -> bool:
        """Says whether it has an id or an index, which tells two calls of a tool from one sent twice."""
        return bool(self.id) or self.index is not None

    def add(self, piece: str) -> str:
        """Adds a piece of the arguments, and returns what is new: some endpoints repeat all so far."""
        if not piece:
            return ""
        pieces = self.pieces
        if pieces == ["{}"] and self.is_identified:  # it stood in for the real ones
            pieces.clear()
        # One such repeat could be a nested object, so `readings` settles that.
        if len(pieces) == 2 and piece.startswith(pieces[1]) and pieces[1].startswith(pieces[0]):
            new, pieces[1] = piece[len(pieces[1]) :], piece
            return new
        pieces.append(piece)
        return piece

    def readings(self, cut_off: bool) -> list[str]:
        """Lists the texts that its arguments may be, the likeliest first."""
        *earlier, last = self.pieces or [""]
        before = "".join(earlier)
        return [before + last, last] if not cut_off and last.startswith(before) else [before + last]


def add_fragment(drafts: list[Draft], fragment: Json) -> str:
    """Adds a fragment of the stream to its call, and returns the text that was new."""
    function = fragment.get("function") or {}
    call_id, index, name = fragment.get("id") or "", fragment.get("index"), function.get("name") or ""
    arguments = function.get("arguments")
    if not isinstance(arguments, str):
        arguments = "" if arguments is None else json.dumps(arguments, ensure_ascii=False)
    draft = _continued(drafts, call_id, index, name)
    if draft is None:
        open_draft(drafts, draft := Draft(index=index))
    draft.id = draft.id or call_id
    draft.signature = fragment.get("extra_content") or draft.signature
    name = "" if name == draft.name or len(draft.name) > MAX_NAME else name
    draft.name += name
    return name + draft.add(arguments)


def open_draft(drafts: list[Draft], draft: Draft) -> None:
    """Appends a call. Those past the limit take turns in one further place, and are dropped in the end."""
    drafts[MAX_CALLS:] = [draft]


def _continued(drafts: list[Draft], call_id: str, index: int | None, name: str) -> Draft | None:
    """Finds the call that a fragment belongs to, or None if the fragment opens one."""
    for draft in reversed(drafts):
        other_index = index is not None and draft.index not in (None, index)
        other_id = call_id and draft.id not in ("", call_id)
        if not other_index and not other_id:
            # A name comes before its arguments, so a different one after them starts the next call.
            return None if name and draft.pieces and draft.name not in ("", name) else draft
    return None


def parse_arguments(raw: str) -> list[Json]:
    """Parses the distinct objects in `raw`, several where calls ran together. Gives none if any is broken."""
    text = raw.strip()
    if fenced := _FENCE.fullmatch(text):
        text = fenced[1].strip()
    if text in ("", "null"):
        return [{}]
    text = _TRAILING_COMMA.sub(lambda match: match[1] or "", text)
    found: list[Json] = []
    for _ in range(2 * MAX_CALLS):  # each may have been sent twice
        if not text:
            break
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
    """Makes a new id of nine letters and digits, as Mistral demands. The same `taken` gives the same id."""
    fresh = next(new for n in itertools.count(len(taken)) if (new := f"call{n:05}") not in taken)
    taken.add(fresh)
    return fresh


def finish_calls(drafts: list[Draft], cut_off: bool, taken: set[str]) -> tuple[list[Call], Json]:
    """Returns the calls, each with an id that is not in `taken`, and their signatures by id."""
    calls: list[Call] = []
    signatures = {}
    for draft in drafts[:MAX_CALLS]:
        if not draft.name:
            continue
        whole, parsed = _arguments(draft, cut_off and draft is drafts[-1])
        for position, arguments in enumerate(parsed[: MAX_CALLS - len(calls)]):
            call_id = draft.id if draft.id and draft.id not in taken else mint_id(taken)
            taken.add(call_id)
            raw = whole if len(parsed) < 2 else json.dumps(arguments, ensure_ascii=False)
            calls.append(Call(call_id, draft.name, raw, arguments))
            if draft.signature and position == 0:
                signatures[call_id] = draft.signature
    return calls, signatures


def _arguments(draft: Draft, cut_off: bool) -> tuple[str, Sequence[Json | None]]:
    """Returns a draft's text, and the arguments of each call in that text."""
    readings = draft.readings(cut_off)
    for text in readings:
        if (text.strip() or not cut_off) and (parsed := parse_arguments(text)):
            return text, _without_earlier_states(parsed) if draft.is_identified else parsed
    return readings[0], [None]


def _without_earlier_states(objects: list[Json]) -> list[Json]:
    """Drops each object that another one extends: some endpoints resend the object as it grows."""
    return [one for one in objects if not any(one.items() < other.items() for other in objects)]
