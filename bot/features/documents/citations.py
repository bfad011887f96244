"""The model cites `[ref]`; code says what each one is, from what was really retrieved."""

import re
import zlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

from bot.access.labelled import Returned
from bot.access.rules import OPERATOR
from bot.agent.hooks import FinishedTurn
from bot.features.documents.terms import POSITION_BITS, StoredPassage
from bot.locales import literal, say
from bot.store.history import Button
from tools.text import shorten

MAX_ARGUMENT_CHARACTERS = 90  # Discord takes 100 for a button's id
MAX_BUTTONS = 4
MAX_REFS_IN_A_RANGE = 20
YEARS = range(1900, 2100)  # as in a court's or a ministry's [2020]

_REF = r"(?:\^|ref[:：]?\ ?)?\d{1,9}"
_CODE_OR_CITATION = re.compile(
    rf"""(?P<code>```.*?(?:```|\Z) | ``[^\n]+?`` | `[^`\n]+`)
       | (?P<small>^-\#\ )
       | (?P<space>\ ?) [\[【［] (?P<refs>{_REF} (?:\ ?[,，、;–-]\ ?{_REF})*) [\]】］]
         (?P<link>\(https?://[^\s)]*\))?""",
    re.VERBOSE | re.DOTALL | re.MULTILINE | re.IGNORECASE,
)


class Cited(NamedTuple):
    """What a button holds of one source."""

    ref: int
    passage_id: int  # 0 for an attached file
    question_id: int = 0  # for a query: its SQL is stored with that question's answer, and goes with it
    checksum: int = 0  # of the SQL


class Citations:
    """The passages of one turn. It edits the answer."""

    def __init__(self) -> None:
        self._refs: dict[tuple[int, str, str], int] = {}  # by the passage's id, document and query
        self._passages: dict[int, StoredPassage] = {}  # by ref

    @property
    def is_in_use(self) -> bool:
        return bool(self._passages)

    def ref_for(self, passage: StoredPassage) -> int:
        ref = self._refs.setdefault((passage.id, passage.document, passage.query), len(self._refs) + 1)
        self._passages[ref] = passage
        return ref

    def shown(self, text: str) -> str:
        return _rewritten(text, lambda refs: "".join(f"[{ref}]" for ref in refs if ref in self._passages))

    def replayed(self, text: str) -> str:
        """A later turn numbers its own passages."""
        return _rewritten(text, lambda refs: "")

    def cited(self, shown: str) -> list[Returned]:
        return [Returned(passage.document, str(passage.lock)) for passage in self._cited(shown).values()]

    def add_sources(self, turn: FinishedTurn) -> None:
        """Adds a line for each place that the answer cites, and the buttons that show the passages."""
        caller, cited = turn.caller, self._cited(turn.text)
        lines: dict[str, str] = {}  # the refs, by the place that they share
        for ref, passage in cited.items():
            place = source_of(passage, caller.language, shorten if caller.person is OPERATOR else literal)
            lines[place] = f"{lines.get(place, '')}[{ref}]"
        turn.notes.extend(f"{refs} {place}" for place, refs in lines.items())
        for number, argument in zip(
            range(MAX_BUTTONS), _arguments(cited, turn.question.message.id), strict=False
        ):
            label = say(caller.language, "button.more_sources" if number else "button.sources")
            turn.buttons.append(Button(label, "sources", argument))

    def _cited(self, text: str) -> dict[int, StoredPassage]:
        refs = {ref for found in _CODE_OR_CITATION.finditer(text) for ref in _numbers(found["refs"] or "")}
        return {ref: self._passages[ref] for ref in sorted(refs & self._passages.keys())}


def source_of(passage: StoredPassage, language: str, quoted: Callable[[str, int], str] = literal) -> str:
    """The terminal shows no Markdown, so nothing is escaped there."""
    page = say(language, "docs.page", page=passage.page) if passage.page else ""
    return " · ".join(filter(None, [quoted(passage.document, 100), page, quoted(passage.heading, 80)]))


def cited_in(argument: str) -> list[Cited]:
    """Reads a button's argument."""
    sources = (map(int, cited.split(".")) for cited in argument.split(","))
    return [
        Cited(ref, document << POSITION_BITS | position, *query)
        for ref, document, position, *query in sources
    ]


def checksum_of(sql: str) -> int:
    return zlib.crc32(sql.encode(errors="replace"))


def _arguments(cited: dict[int, StoredPassage], question_id: int) -> Iterator[str]:
    """A button holds the numbers of its passages, so it needs no row, and lasts as long as they do."""
    argument = ""
    for ref, passage in cited.items():
        source = "{}.{}.{}".format(ref, *divmod(passage.id, 1 << POSITION_BITS))
        if passage.query:
            source += f".{question_id}.{checksum_of(passage.query)}"
        if len(argument) + len(source) >= MAX_ARGUMENT_CHARACTERS:
            yield argument
            argument = ""
        argument = f"{argument},{source}" if argument else source
    if argument:
        yield argument


def _rewritten(text: str, written: Callable[[list[int]], str]) -> str:
    def rewrite(found: re.Match[str]) -> str:
        if found["small"]:  # small print is how code writes sources, so the model gets none
            return ""
        refs = _numbers(found["refs"] or "")
        if found["code"] or all(ref in YEARS for ref in refs):
            return found[0]
        kept = written(refs)  # without a link, which would pass for the source
        return found["space"] + kept if kept else ""

    # Dropping one ref can join its neighbours into another.
    while (edited := _CODE_OR_CITATION.sub(rewrite, text)) != text:
        text = edited
    return text


def _numbers(refs: str) -> list[int]:
    spans = re.findall(r"(\d+)(?: ?[–-] ?(\d+))?", refs)
    ranges = (range(int(first), max(int(first), int(last or 0)) + 1) for first, last in spans)
    return [ref for span in ranges for ref in span[:MAX_REFS_IN_A_RANGE]]
