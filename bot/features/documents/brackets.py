"""Finds the citations in a model's text, however it writes them, and tells them from other brackets."""

import re
from collections.abc import Callable, Mapping

from bot.features.documents.terms import StoredPassage
from bot.store.wording import Wording, stems_of
from bot.text.passages import sentences_of

MAX_REFS_IN_A_RANGE = 20
MAX_CLAIM_CHARACTERS = 120
LIKELY_REFS = range(1, 100)  # a model that makes up a ref picks one of these, and no year or extension

_NAME = r"(?:(?:ref|source|passage|doc(?:ument)?|cit(?:e|ation))s?|id|来源|引用|参考|文档)[:：#_.]?\ ?"
_PAGE = r"(?:pp?\.?|pages?|sec(?:tion|\.)?|§)\ ?\d[\d.–-]*|第\ ?\d+\ ?[页条]"
_PLACE = rf"(?:[,，:：]?\ ?(?:{_PAGE})|(?::\d+)?†[^\]】\n]{{0,80}})"
_REF = rf"(?>(?:\^|{_NAME})?\d{{1,9}}{_PLACE}?)"  # atomic, or a run of pages could take for ever
_REFS = rf"{_REF}(?:\ ?(?:[,，、;–-]|and)\ ?{_REF})*"
_BRACKETS = rf"(?:\[\[{_REFS}\]\]|[\[【［]{_REFS}[\]】］]|[(（](?=ref|source|来源){_REFS}[)）])"
_CODE_OR_BRACKETS = re.compile(
    rf"""(?P<code>```.*?(?:```|\Z) | ``[^\n]+?`` | `[^`\n]+`)
       | (?P<small>^-\#\ )
       | (?P<space>\ ?) (?P<brackets>(?:{_BRACKETS} (?:\(https?://[^\s)]*\))?)+)""",
    re.VERBOSE | re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
_NO_NUMBER_OF_A_REF = re.compile(rf"\(https?://[^\s)]*\)|{_PLACE}", re.VERBOSE | re.IGNORECASE)
_AS_AN_INDEX = re.compile(r"\[\d")
_LAST_NAME = re.compile(r"(?<![a-z_])[a-z_]\w*(?:\(\w*\)|\[\w+\])*\Z", re.ASCII | re.IGNORECASE)
_END_OF_A_CLAUSE = re.compile(r"[.,;:!?)*]+(?:\s|\Z)|[，。；！？\n]|\Z")

Passages = Mapping[int, StoredPassage]  # by ref


def refs_in(text: str, passages: Passages) -> set[int]:
    """Returns the refs of those passages that the text cites."""
    return {ref for found in _CODE_OR_BRACKETS.finditer(text) for ref in _cited(found, passages) or ()}


def rewritten(text: str, passages: Passages, written: Callable[[int], str]) -> str:
    """Writes each citation anew, and drops those of passages that the model was not given."""

    def rewrite(found: re.Match[str]) -> str:
        if found["small"]:  # small print is how code writes sources, so the model gets none
            return ""
        if (refs := _cited(found, passages)) is None:
            return found[0]
        kept = "".join(map(written, refs))  # without a link, which would pass for the source
        would_be_an_index = _name_before(found) and not _AS_AN_INDEX.match(found[0])
        return (" " if would_be_an_index else found["space"]) + kept if kept else ""

    # Dropping one ref can join its neighbours into another.
    while (edited := _CODE_OR_BRACKETS.sub(rewrite, text)) != text:
        text = edited
    return text


def _cited(found: re.Match[str], passages: Passages) -> list[int] | None:
    """Returns the refs that a match validly cites, or None if it is no citation."""
    numbers = _numbers(_NO_NUMBER_OF_A_REF.sub("", found["brackets"] or ""))
    if not numbers or not all(number in LIKELY_REFS or number in passages for number in numbers):
        return None
    refs = [number for number in numbers if number in passages]
    if _AS_AN_INDEX.match(found[0]) and (name := _name_before(found)):
        return refs if _follows_a_claim(found, name, [passages[ref] for ref in refs]) else None
    return refs


def _before(found: re.Match[str]) -> str:
    return found.string[max(found.start() - MAX_CLAIM_CHARACTERS, 0) : found.start()]


def _name_before(found: re.Match[str]) -> str:
    name = None if found["space"] else _LAST_NAME.search(_before(found))
    return name[0] if name else ""


def _follows_a_claim(found: re.Match[str], name: str, cited: list[StoredPassage]) -> bool:
    """Tells `25 days[1].` from `rows[1]`: its words come from the passage, where no index follows them."""
    text = "\n".join(passage.searched_text for passage in cited)
    if f"{name}[" in text:
        return False
    stems, sentence = stems_of(text), sentences_of(_before(found))[-1]
    if not _END_OF_A_CLAUSE.match(found.string, found.end()):
        return Wording(name).share_in(stems) == 1
    return Wording(name).share_in(stems) == 1 or Wording(sentence).share_in(stems) >= 1 / 2


def _numbers(refs: str) -> list[int]:
    spans = re.findall(r"(\d+)(?: ?[–-] ?(\d+))?", refs)
    ranges = (range(int(first), max(int(first), int(last or 0)) + 1) for first, last in spans)
    return [ref for span in ranges for ref in span[:MAX_REFS_IN_A_RANGE]]
