"""Plain cells as a Markdown pipe table, and back."""

import re
from collections.abc import Sequence

RULE = re.compile(r"(?=.*\|)(?=.*-)[\s|:-]+")
NO_VALUE = re.compile(r"\W+|#?n/?a|tb[acd]|none|null|free|unknown|pending|无|待定", re.I)
MERGED = " (merged with above)"

_PUNCTUATION = r"[!-/:-@\[-`{-~]"
_TO_ESCAPE = re.compile(rf"\||\\(?={_PUNCTUATION}|\s)|<(?=br>)")
_LINE_BREAK = re.compile("\r\n|[\n\r\v\f\x85\u2028\u2029]")
_ESCAPED = re.compile(rf"\\({_PUNCTUATION})|<br>")
_CELL = re.compile(r"((?:[^\\|]++|\\.)*+)\|")


def to_table(rows: Sequence[Sequence[str]]) -> str:
    """Writes rows as a table, whose header is the first of them."""
    header, *body = rows
    return "".join(map(_line, [header, ["---"] * len(header), *body]))


def from_table(text: str) -> tuple[list[str], list[list[str]]]:
    """Returns the header and the rows of a table, such as the text of a passage that has a `table`."""
    header, _rule, *rows = (_cells(line) for line in text.split("\n") if line.startswith("|"))
    return header, rows


def _line(cells: Sequence[str]) -> str:
    escaped = (_LINE_BREAK.sub("<br>", _TO_ESCAPE.sub(r"\\\g<0>", cell)) for cell in cells)
    return f"| {' | '.join(escaped)} |\n"


def _cells(line: str) -> list[str]:
    return [_ESCAPED.sub(lambda mark: mark[1] or "\n", cell.strip()) for cell in _CELL.findall(line, 1)]
