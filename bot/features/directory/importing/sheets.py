"""A file's bytes as rows of text. The content decides the format, never the file's name."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from bot.features.directory.importing.refusal import MAX_ROWS, ImportRefused
from tools.text import decode, encoding_of

Row = tuple[int, list[str]]  # its number as a spreadsheet shows it, and its cells

HEADER_WITHIN_ROWS = 100
_SEPARATORS = ",;\t|，；"
_HEAD_CHARS = 100_000


@dataclass
class Sheet:
    name: str  # empty for a text file
    rows: list[Row]
    guessed_encoding: str = ""


def filled_rows(rows: Iterable[list[str]]) -> list[Row]:
    numbered = ((number, cells) for number, cells in enumerate(rows, 1) if any(map(str.strip, cells)))
    kept = list(islice(numbered, MAX_ROWS + 1))
    if len(kept) > MAX_ROWS:
        raise ImportRefused("too_many_rows", limit=f"{MAX_ROWS:,}")
    return kept


def read_text(data: bytes, encoding: str, rate: Callable[[list[Row]], int]) -> Sheet:
    """Reads a text file as a sheet, with the separator under which `rate` knows the most headers."""
    if not encoding and b"\0" in data and decode(unpadded := data.replace(b"\0", b""), "utf-8"):
        data = unpadded  # databases pad cells with these
    read_as = encoding or encoding_of(data)
    try:
        text = decode(data, read_as)
    except (LookupError, ValueError):
        raise ImportRefused("no_such_encoding", encoding=encoding) from None
    if text is None and encoding:
        raise ImportRefused("wrong_encoding", encoding=encoding)
    if text is None or data.startswith(b"%PDF"):
        raise ImportRefused("not_a_table")
    head = text[:_HEAD_CHARS]
    if head.lstrip()[:1] in ("<", "{") or head.lstrip().startswith(("[{", "[\n", "[\r")):
        raise ImportRefused("not_a_table")
    separator = max(
        _SEPARATORS, key=lambda each: rate(filled_rows(islice(_split(head, each), HEADER_WITHIN_ROWS)))
    )
    try:
        rows = filled_rows(_split(text, separator, strict=True))
    except csv.Error:
        rows = filled_rows(_split_despite_quotes(text, separator))
    return Sheet("", rows, "" if encoding or read_as.lower().startswith("utf") else read_as)


def _split(text: str, separator: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(
        io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True, strict=strict
    )


def _split_despite_quotes(text: str, separator: str) -> Iterator[list[str]]:
    """Splits a file with stray quotes. Refuses one that runs past its line, into other people's rows."""
    number = 1
    try:
        for cells in _split(text, separator):
            if any("\n" in cell for cell in cells):
                raise ImportRefused("open_quote", row=number)
            yield cells
            number += 1
    except csv.Error:
        raise ImportRefused("open_quote", row=number) from None
