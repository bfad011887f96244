"""Cuts Markdown into passages: whole sentences and table rows, under their heading, within one page."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from tools.text import shorten

PASSAGE_CHARACTERS = 512
SHORT_ENDING_CHARACTERS = 128  # stays with the passage before it
MAX_SENTENCE_CHARACTERS = 1000  # a longer sentence or table row is cut
MAX_HEADING_CHARACTERS = 150
MAX_TABLE_HEADER_CHARACTERS = 800
MAX_HEADER_ROWS = 5

_HEADING = re.compile(r" {0,3}(#{1,6})\s+(\S.*)")
_UNDERLINE = re.compile(r" {0,3}(={3,}|-{3,})")
_FENCE = re.compile(r"\s*(```|~~~)")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[\s|:-]+")
_SENTENCE_END = re.compile(r"(?<=[^\d\s][.!?] )(?![a-z])|(?<=[。！？；])(?![”’）」])")
_HEADING_MARKS = re.compile(r"\*\*|\\(?=\W|_)|(?<=\s)#+$")


class Page(NamedTuple):
    """Holds one page as Markdown. A format that has no pages is one page with no number."""

    number: int | None
    text: str
    goes_on: bool = True  # under the headings of the page before, which a slide does not


class Passage(NamedTuple):
    page: int | None
    outline: str  # the headings that it stands under, one on each line
    text: str

    @property
    def heading(self) -> str:
        return self.outline.rpartition("\n")[2]


def split(pages: Sequence[Page]) -> Iterator[Passage]:
    outline: dict[int, str] = {}  # by level
    bare: Passage | None = None  # a heading with nothing under it so far
    for page in pages:
        if not page.goes_on:
            if bare:
                yield bare
            outline, bare = {}, None
        for level, heading, lines in _sections(page.text):
            if heading:
                if bare and level <= max(outline):
                    yield bare
                outline = {above: title for above, title in outline.items() if above < level}
                outline[level] = heading
                bare = Passage(page.number, "\n".join(outline.values()), heading)
            for text in _packed(lines):
                bare = None
                yield Passage(page.number, "\n".join(outline.values()), text)
    if bare:
        yield bare


def _sections(text: str) -> Iterator[tuple[int, str, list[str]]]:
    """Yields each heading's level and words, and the lines under it. The first section has no heading."""
    level, heading, in_code = 0, "", False
    lines: list[str] = []
    for line in map(str.rstrip, text.splitlines()):
        if _FENCE.match(line) and line.count("```") < 2:
            in_code = not in_code
        found = None if in_code else _heading(line, lines)
        if found:
            yield level, heading, lines if _HEADING.match(line) else lines[:-1]
            (level, heading), lines = found, []
        elif line or (lines and lines[-1]):
            lines.append(line)
    yield level, heading, lines


def _heading(line: str, before: list[str]) -> tuple[int, str] | None:
    if marked := _HEADING.match(line):
        level, words = len(marked[1]), marked[2]
    elif _UNDERLINE.fullmatch(line) and before and (len(before) == 1 or not before[-2]):  # under a lone line
        level, words = 1 if "=" in line else 2, before[-1]
    else:
        return None
    words = shorten(_HEADING_MARKS.sub("", words))
    return (level, words) if 0 < len(words) <= MAX_HEADING_CHARACTERS else None


def _packed(lines: list[str]) -> Iterator[str]:
    """Packs lines into passages. A table that goes on in another passage has its header there again."""
    pieces = list(_pieces(lines))
    left = sum(len(piece) for _, piece in pieces)
    text, own = "", 0  # `own` is the length without a repeated header
    for header, piece in pieces:
        if own and own + len(piece) > PASSAGE_CHARACTERS and left > SHORT_ENDING_CHARACTERS:
            if text.strip():
                yield text.strip()
            text, own = header, 0
        text += piece
        own += len(piece)
        left -= len(piece)
    if text.strip():
        yield text.strip()


def _pieces(lines: list[str]) -> Iterator[tuple[str, str]]:
    """Yields each sentence or row, paired with the header of its table if it has one."""
    header, body_from = "", 0
    for number, line in enumerate(lines):
        next_line = lines[number + 1] if number + 1 < len(lines) else ""
        if "|" not in line:
            header, body_from = "", 0
        elif not body_from and _TABLE_RULE.fullmatch(next_line):
            rows = _header_rows(lines[number : number + MAX_HEADER_ROWS + 1])
            header, body_from = "".join(f"{row}\n" for row in rows), number + len(rows)
            if len(header) > MAX_TABLE_HEADER_CHARACTERS:
                header = ""
        for sentence in [f"{line}\n"] if body_from else _SENTENCE_END.split(f"{line}\n"):
            for piece in _cut(sentence):
                yield header if number >= body_from else "", piece


def _header_rows(top: list[str]) -> list[str]:
    """Returns a table's rows down to the fullest: column names may stand under a title, or in two rows."""
    first, rule, *others = takewhile(lambda line: "|" in line, top)
    filled = [_filled_cells(row) for row in [first, *others]]
    return [first, rule, *others[: filled.index(max(filled))]]


def _filled_cells(row: str) -> int:
    """Counts the cells that hold text, apart from the first, which a header often leaves empty."""
    _, *cells = row.strip().removeprefix("|").split("|")
    return sum(1 for cell in cells if cell.strip())


def _cut(sentence: str) -> Iterator[str]:
    start = 0
    while len(sentence) - start > MAX_SENTENCE_CHARACTERS:
        end = start + PASSAGE_CHARACTERS
        end = sentence.rfind(" ", start + PASSAGE_CHARACTERS // 2, end) + 1 or end
        yield sentence[start:end]
        start = end
    yield sentence[start:]
