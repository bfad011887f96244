"""Cuts Markdown into passages: whole sentences and table rows, under their heading, within one page."""

import re
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from bot.text.tables import RULE
from tools.text import shorten

PASSAGE_CHARACTERS = 512
SHORT_ENDING_CHARACTERS = 128  # stays with the passage before it
MAX_SENTENCE_CHARACTERS = 1000  # a longer sentence or table row is cut
MAX_HEADING_CHARACTERS = 150
MAX_SHEET_ROW_CHARACTERS = 6000  # with its header, a row must fit in a tool's result
MAX_HEADER_ROWS = 5

_HEADING = re.compile(r" {0,3}(#{1,6})\s+(\S.*)")
_UNDERLINE = re.compile(r" {0,3}(={3,}|-{3,})")
_FENCE = re.compile(r"\s*(```|~~~)")
_WRAP = re.compile(r"(?<=[\w,])\n(?=[a-z])")
_AFTER_A_FINAL_NUMBER = re.compile(r"(?<=\w \d\.) (?=[A-Z])|(?<=\d\d\.) (?=[A-Z])")
_UNFINISHED = re.compile(r"[\w,，、]\s*\Z")
_LEAD_IN = re.compile(r"[?？:：][*_]*\s*\Z")
_ITEM = re.compile(r"\s*(?:[-*+|]|\d+[.)]) ")
_SENTENCE_END = re.compile(r"(?<=[^\d\s][.!?] )(?![a-z])|(?<=[。！？；])(?![”’）」])")
_CLAUSE_NUMBER = re.compile(r"[\s-]*(?:\(?(?:[A-Za-z]|[IVXivx]+|[\d.]+|Art|Sec|No)[.)]|第\w{1,8}条)\s*")
_HEADING_MARKS = re.compile(r"\*\*|\\(?=\W|_)|(?<=\s)#+$")


class Page(NamedTuple):
    """Holds one page as Markdown. A format that has no pages is one page with no number."""

    number: int | None
    text: str
    goes_on: bool = True  # under the headings of the page before, which a slide does not
    doubt: str = ""  # words for the model, which stand at the head of each of its passages
    is_sheet: bool = False  # its tables are data: they have passages of their own, and whole rows


class ParsedFile(NamedTuple):
    """Holds a file's pages, and what the file says of itself."""

    pages: list[Page]
    title: str = ""
    updated: str = ""
    url: str = ""


class Passage(NamedTuple):
    page: int | None
    outline: str  # the headings that it stands under, one on each line
    text: str
    table: int = 0  # the number of the table whose rows it holds under their header, or 0 for prose

    @property
    def heading(self) -> str:
        return self.outline.rpartition("\n")[2]


def split(pages: Sequence[Page]) -> Iterator[Passage]:
    outline: dict[int, str] = {}  # by level
    bare: Passage | None = None  # a heading with nothing under it so far
    tables = count(1)
    for page in pages:
        doubt = f"{page.doubt}\n" if page.doubt else ""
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
                bare = Passage(page.number, "\n".join(outline.values()), doubt + heading)
            for text, table in _texts(lines, page.is_sheet, tables):
                bare = None
                yield Passage(page.number, "\n".join(outline.values()), doubt + text, table)
    if bare:
        yield bare


def split_plain(heading: str, text: str) -> list[Passage]:
    """Cuts a text in which nothing is markup. A short one stays whole."""
    sentences = (one for line in text.splitlines(keepends=True) for one in _SENTENCE_END.split(line))
    pieces = [piece for sentence in sentences for piece in _cut(sentence)]
    return [Passage(None, heading, part) for part in _packed(pieces, MAX_SENTENCE_CHARACTERS)]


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


def _texts(lines: list[str], is_sheet: bool, tables: Iterator[int]) -> Iterator[tuple[str, int]]:
    """Yields each passage's text and table. A short table stays with its prose, unless it is a sheet's."""
    prose: list[str] = []
    for is_table, block in _blocks(lines):
        if not is_table:
            prose += (piece for sentence in _SENTENCE_END.split(block[0]) for piece in _cut(sentence))
        elif not is_sheet and sum(map(len, block)) <= MAX_SENTENCE_CHARACTERS:
            prose.append("".join(block))
        else:
            yield from ((text, 0) for text in _packed(_with_their_sequels(prose)))
            yield from _table_texts(block, is_sheet, tables)
            prose = []
    yield from ((text, 0) for text in _packed(_with_their_sequels(prose)))


def sentences_of(text: str) -> list[str]:
    """Cuts a text at the ends of its sentences, and of lines that were not merely wrapped."""
    lines = _AFTER_A_FINAL_NUMBER.sub("\n", _WRAP.sub(" ", text)).splitlines()
    parts = (sentence.strip() for line in lines for sentence in _SENTENCE_END.split(line))
    return list(filter(None, parts))


def _with_their_sequels(pieces: list[str]) -> list[str]:
    """Joins what makes no sense alone to what follows: a clause's number, a question, a wrapped line."""
    joined: list[str] = []
    for piece in pieces:
        last = joined[-1] if joined else ""
        is_wrapped = _UNFINISHED.search(last) and not _ITEM.match(piece)
        fits = len(last) + len(piece) <= PASSAGE_CHARACTERS
        if _CLAUSE_NUMBER.fullmatch(last) or (fits and (is_wrapped or _LEAD_IN.search(last))):
            joined[-1] += piece
        else:
            joined.append(piece)
    return joined


def _blocks(lines: list[str]) -> Iterator[tuple[bool, list[str]]]:
    """Yields each table's lines together and each other line alone, and says which is a table."""
    start = 0
    while start < len(lines):
        end = start + 1
        is_table = "|" in lines[start] and end < len(lines) and bool(RULE.fullmatch(lines[end]))
        while is_table and end < len(lines) and "|" in lines[end]:
            end += 1
        yield is_table, [f"{line}\n" for line in lines[start:end]]
        start = end


def _table_texts(lines: list[str], is_sheet: bool, tables: Iterator[int]) -> Iterator[tuple[str, int]]:
    """Packs a table's rows under its header. A table whose rows must be cut gets no number."""
    top = lines[:2] if is_sheet else _header_rows(lines[: MAX_HEADER_ROWS + 1])
    header, rows = "".join(top), lines[len(top) :]
    widest = MAX_SHEET_ROW_CHARACTERS if is_sheet else MAX_SENTENCE_CHARACTERS
    if len(header) > widest or not rows:
        header, rows = "", lines
    number = next(tables) if header and max(map(len, rows)) <= widest else 0
    pieces = rows if number else [piece for row in rows for piece in _cut(row)]
    for text in _packed(pieces, max(PASSAGE_CHARACTERS, len(header))):
        yield header + text, number


def _packed(pieces: list[str], room: int = PASSAGE_CHARACTERS) -> Iterator[str]:
    text, left = "", sum(map(len, pieces))
    for piece in pieces:
        if text.strip() and len(text) + len(piece) > room and left > SHORT_ENDING_CHARACTERS:
            yield text.strip()
            text = ""
        text += piece
        left -= len(piece)
    if text.strip():
        yield text.strip()


def _header_rows(top: list[str]) -> list[str]:
    """Returns a table's rows down to the fullest: column names may stand under a title, or in two rows."""
    first, rule, *others = top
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
