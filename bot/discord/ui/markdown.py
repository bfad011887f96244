"""Rewrites the Markdown that models write and Discord does not render."""

import re
from collections.abc import Iterator
from itertools import zip_longest

from bot.discord.ui.splitting import FENCE
from tools.text import shorten

MAX_TABLE_WIDTH = 56  # columns; a wider code block wraps in a narrow window
MAX_COLUMN_NAME = 60  # characters that a list repeats for each row; a longer name is given whole once
_GAP = "  "
_CODE = r"(?P<ticks>`{1,3})(?P<code>[^\n]+?)(?P=ticks)"
_BREAK = r"<br ?/?>"
# An opening fence that its own line does not close.
_OPENING = re.compile(r"^\s*(~{3,})[^~]*$|(?<!`)(`{3,})(?!`)(?!.*```)")
_ONE_LINE_BLOCK = re.compile(r"```[^`].*?```")
_DELIMITER_ROW = re.compile(r"[\s|:>-]+")
_PIPE = re.compile(r"\\.|(?P<pipe>\|)")
_PIPE_OUTSIDE_CODE = re.compile(rf"{_CODE}|{_PIPE.pattern}")
# What would stop working, or end the block, inside a code block.
_LIVE = re.compile(r"https?://|\]\(|<(?:[@#/]|a?:|t:)|```|~~")
_STYLED = re.compile(
    rf"{_CODE}|(?<![\w*])(?P<stars>\*{{1,3}})(?P<text>[^\s*][^*]*)(?<! )(?P=stars)(?![\w*])", re.A
)
_ESCAPE = re.compile(r"\\([*_`~#<>\[\]$])")
_HEADING = re.compile(r" {0,3}#{4,}[ \t]+(\S.*)")
_RULE = re.compile(r" {0,3}([-*_])(?: *\1){2,}\s*")
_TASK = re.compile(r"^(\s*(?:[-*+]|\d+\.) )\[([ xX])\](?= )")
_INLINE = re.compile(rf"{_CODE}|(?P<br>{_BREAK})|!\[(?P<alt>[^\[\]]*)\](?=\(http)")


def for_discord(text: str) -> str:
    """Rewrites tables, deep headings, rules, task lists and images in forms that Discord shows."""
    return "\n".join(_rewritten(text.split("\n")))


def _rewritten(lines: list[str]) -> Iterator[str]:
    at, fence = 0, ""
    while at < len(lines):
        line, end = lines[at], at + 1
        if fence:
            fence = "" if fence in line else fence
            yield line
        elif fence := _opened_fence(line):
            yield line
        elif "|" in line and end < len(lines) and _is_delimiter(lines[end], end == len(lines) - 1):
            while end < len(lines) and "|" in lines[end] and not _opened_fence(lines[end]):
                end += 1
            yield _table(lines[at:end])
        else:
            yield _prose(line)
        at = end


def _opened_fence(line: str) -> str:
    found = _OPENING.search(_ONE_LINE_BLOCK.sub("", line))
    return (found[1] or found[2]) if found else ""


def _is_delimiter(line: str, still_streaming: bool) -> bool:
    return "|" in line and ("-" in line or still_streaming) and bool(_DELIMITER_ROW.fullmatch(line))


def _prose(line: str) -> str:
    if heading := _HEADING.fullmatch(line):
        title = heading[1].rstrip()
        unclosed = title.rstrip("#")
        line = _bold(unclosed.rstrip() if unclosed.endswith(" ") else title)
    elif _RULE.fullmatch(line):
        return "─" * 12
    return _inline(_TASK.sub(lambda task: task[1] + ("☐" if task[2] == " " else "☑"), line), "\n")


def _inline(text: str, line_break: str) -> str:
    def rewrite(found: re.Match[str]) -> str:
        if found["code"]:
            return found[0]
        return line_break if found["br"] else f"[{found['alt'] or '🖼'}]"

    return _INLINE.sub(rewrite, text)


def _bold(text: str) -> str:
    return text if "**" in text or not text else f"**{text}**"


def _table(lines: list[str]) -> str:
    header, alignments = _cells(lines[0], _PIPE_OUTSIDE_CODE), _cells(lines[1], _PIPE)
    rows = []
    for line in lines[2:]:
        cells = _cells(line, _PIPE)
        # Models often leave a pipe in inline code unescaped.
        rows.append(cells if len(cells) <= len(header) else _cells(line, _PIPE_OUTSIDE_CODE))
    rows = [row for row in rows if any(row)]
    return _as_grid([header, *rows], alignments) or _as_list(header, rows)


def _cells(line: str, pipes: re.Pattern[str]) -> list[str]:
    line = line.lstrip("> \t").rstrip()
    cuts = [found.start() for found in pipes.finditer(line) if found["pipe"]]
    cells = [line[start + 1 : end] for start, end in zip([-1, *cuts], [*cuts, len(line)], strict=True)]
    if not cells[0]:  # the row starts with a pipe
        del cells[0]
    if cells and not cells[-1]:  # it ends with one
        del cells[-1]
    return [_inline(cell.strip(), " / ").replace("\\|", "|").replace("\t", " ") for cell in cells]


def _as_grid(rows: list[list[str]], alignments: list[str]) -> str | None:
    """Writes a table as an aligned code block, or returns None if that is too wide or would break a link."""
    rows = [[_unstyled(cell) for cell in row] for row in rows]
    if max(map(len, rows)) * len(_GAP) > MAX_TABLE_WIDTH or any(_LIVE.search(" ".join(row)) for row in rows):
        return None
    columns = list(zip_longest(*rows, fillvalue=""))
    widths = [max(map(_width, column)) for column in columns]
    if not any(widths) or sum(widths) + len(_GAP) * (len(widths) - 1) > MAX_TABLE_WIDTH:
        return None
    right = {at for at, mark in enumerate(alignments) if mark.endswith(":") and not mark.startswith(":")}

    def padded(at: int, cell: str) -> str:
        padding = " " * (widths[at] - _width(cell))
        return padding + cell if at in right else cell + padding

    rows.insert(1, ["-" * width for width in widths])
    lines = [_GAP.join(padded(at, cell) for at, cell in enumerate(row)).rstrip() for row in rows]
    return "\n".join([FENCE, *lines, FENCE])


def _as_list(header: list[str], rows: list[list[str]]) -> str:
    """Writes a table as a list: an item for each row, and its further cells below it, named by column."""
    names = [_bold(shorten(name, MAX_COLUMN_NAME)) for name in header]
    filled = {at for row in rows for at, cell in enumerate(row) if cell}
    lines = []
    for row in rows:
        fields = [
            f"{names[at]}: {cell}" if at < len(names) and names[at] else cell
            for at, cell in enumerate(row)
            if cell
        ]
        lines.append("- " + "\n  - ".join(fields))
    unsaid = [name for at, name in enumerate(header) if at not in filled or len(name) > MAX_COLUMN_NAME]
    if any(unsaid):
        lines.append(" · ".join(map(_bold, filter(None, unsaid))))
    return "\n".join(lines)


def _unstyled(cell: str) -> str:
    """Removes the marks that a code block would show literally."""
    if not _STYLED.search(cell):
        return _ESCAPE.sub(r"\1", cell)
    return _STYLED.sub(lambda found: found["code"] or _unstyled(found["text"]), cell)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from wcwidth import width

    return width(text)
