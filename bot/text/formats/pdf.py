"""PDF. liteparse finds the blocks of each page, and its mistakes are mended or called doubtful."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

import pypdfium2
from liteparse import LiteParse, ParseError
from liteparse.types import LayoutBlock, LayoutCell, ParsedPage

from bot.text.doubts import Doubt
from bot.text.formats.pdf_letters import Box, Letters
from bot.text.formats.pdf_missing import put_back, with_form_lines
from bot.text.formats.pdf_tables import (
    OpenTable,
    mend_rows,
    rows_of,
    with_grids,
    with_joined_header,
    with_last_rows,
)
from bot.text.limits import MAX_PAGES, Unreadable, check_pages
from bot.text.passages import Page
from bot.text.tables import to_table
from tools.text import HAN

PAGES_AT_ONCE = 100
MAX_STAMP_CHARACTERS = 150  # a letterhead, or a scan that has been through OCR, has more
SLIDE_SHAPES = (1.33, 1.6, 1.78)  # width over height
# These are shares of a page.
MIN_SCAN = 0.65
MIN_PICTURE = 0.1
MARGIN = 0.08

_BULLETS = "-*•·◦‣▪–\uf0b7\uf0a7"
# Word saves Wingdings and Wingdings 2 under private codes.
_TICK_BOXES = str.maketrans(
    "\uf0a8\uf06f\uf071\uf0a3\uf0fe\uf052\uf0fd\uf078\uf054\uf0fc\uf0fb", "☐☐☐☐☑☑☒☒☒✓✗"
)
_SEVERAL_NUMBERS = re.compile(r"[\d,.%-]+( (?!\d{3}\b)[\d,.%-]+)+")
_RAISED = re.compile(r"<sup>\^?(\d[^<]*)</sup>")
_MISTAKES = re.compile(
    rf"""</?(?:sup|u)>                           # words that stand a little high, or over a line
      | ^\#+\ (?=.*[，。；])                      # a Chinese sentence, taken for a heading
      | (?<=[{HAN}，。、；])(?<![章节条])\ (?=[{HAN}])  # a space where a Chinese line was wrapped
    """,
    re.MULTILINE | re.VERBOSE,
)
_parser = partial(
    LiteParse,
    ocr_enabled=False,
    quiet=True,
    max_pages=MAX_PAGES,
    output_format="markdown",
    include_complexity=True,
    extract_annotations=True,
    extract_blocks=True,
    extract_form_fields=True,
    extract_vector_graphics=True,
)


def to_pages(data: bytes) -> list[Page]:
    try:
        count = _parser(max_pages=1).parse(data).total_pages
        check_pages(count)
        pages, open_table = [], None
        with pypdfium2.PdfDocument(data) as pdf:
            for parsed, turn in _upright_pages(data, count):
                source = pdf[parsed.page_num - 1]
                source.set_rotation((source.get_rotation() - turn) % 360)
                page, open_table = _read(parsed, source, open_table)
                pages.append(page)
                source.close()
        return pages
    except ParseError as error:
        locked = "password" in str(error).lower()
        raise Unreadable("unreadable.encrypted" if locked else "unreadable.damaged") from None


def _upright_pages(data: bytes, count: int) -> Iterator[tuple[ParsedPage, int]]:
    """Yields each page, and the degrees by which it was turned so that most of its text is level."""
    for first in range(1, count + 1, PAGES_AT_ONCE):
        batch = f"{first}-{min(count, first + PAGES_AT_ONCE - 1)}"
        pages = _parser(target_pages=batch).parse(data).pages
        if turns := {page.page_num: turn for page in pages if (turn := _turn_of(page))}:
            pages = (
                _parser(target_pages=batch, page_orientation_corrections=[*turns.items()]).parse(data).pages
            )
        yield from ((page, turns.get(page.page_num, 0)) for page in pages)


def _turn_of(page: ParsedPage) -> int:
    letters = Counter({0: 0})
    for item in page.text_items:
        letters[round(item.rotation / 90) % 4 * 90] += len(item.text)
    return letters.most_common(1)[0][0]


def _read(page: ParsedPage, source: Any, open_table: OpenTable | None) -> tuple[Page, OpenTable | None]:
    """Returns a page, and the table that ends it. `open_table` ended the page before."""
    seen = page.complexity
    assert seen
    picture = 1 if seen.full_page_image else seen.largest_image_coverage
    is_slide = round(page.width / page.height, 2) in SLIDE_SHAPES
    has_few_words = seen.text_length < MAX_STAMP_CHARACTERS
    if picture > MIN_SCAN and has_few_words and not is_slide and not page.form_fields:
        return Page(page.page_num, ""), None
    letters = Letters(source, page)
    blocks = _blocks(page, letters, open_table)
    parts, ran_together = [], False
    for block in blocks:
        if rows := [[_cell(cell, letters) for cell in row] for row in rows_of(block)]:
            ran_together |= any(
                sum(bool(_SEVERAL_NUMBERS.fullmatch(cell)) for cell in row) > 2 for row in rows
            )
            goes_on = open_table and block is _first(blocks, page) and open_table.goes_on_with(rows[0])
            header, *body = [open_table.header, *rows] if open_table and goes_on else with_joined_header(rows)
            parts.append(to_table([header, *body]).rstrip())
            open_table = OpenTable(header, rows[-1])
        else:
            parts.append(_markdown(block, letters))
            open_table = open_table if _is_in_margin(block, page) else None
    # Where a table's rows ran together, the plain text keeps them apart.
    text = re.sub(" {2,}", "  ", page.text) if ran_together else "\n\n".join(parts)
    text = _MISTAKES.sub("", _RAISED.sub(r"^\1", text)).translate(_TICK_BOXES).strip()
    if ran_together or seen.is_garbled or _lacks_digits(text, blocks, letters):
        doubt: str = Doubt.LAYOUT
    else:
        doubt = Doubt.PICTURE if picture > MIN_PICTURE and (has_few_words or not seen.full_page_image) else ""
    return Page(page.page_num, text, doubt=doubt if text else ""), open_table if parts else None


def _blocks(page: ParsedPage, letters: Letters, open_table: OpenTable | None) -> list[LayoutBlock]:
    """Returns a page's blocks, with their tables mended and with what liteparse left out."""
    blocks = [block for block in page.blocks or [] if block.kind not in ("figure", "rule")]
    mend_rows(blocks, page, letters)
    blocks = with_grids(blocks, page, letters, len(open_table.header) if open_table else 0)
    if open_table and (first := _first(blocks, page)) and first.bbox and not first.rows:
        blocks = with_last_rows(blocks, page, letters, open_table, first.bbox.y)
    blocks = with_form_lines(blocks, page, letters)
    put_back(blocks, page, letters)
    return blocks


def _is_in_margin(block: LayoutBlock, page: ParsedPage) -> bool:
    """Says whether a block is a page's number or a running header, which does not end a table."""
    if not block.bbox or block.kind in ("heading", "table"):
        return False
    box = Box.of(block.bbox)
    return box.bottom < MARGIN * page.height or box.top > (1 - MARGIN) * page.height


def _first(blocks: list[LayoutBlock], page: ParsedPage) -> LayoutBlock | None:
    return next((block for block in blocks if not _is_in_margin(block, page)), None)


def _cell(cell: LayoutCell, letters: Letters) -> str:
    return letters.mended(cell.text, Box.of(cell.bbox)) if cell.bbox else cell.text


def _markdown(block: LayoutBlock, letters: Letters) -> str:
    text = block.text or "\n".join(block.lines or [])
    if block.kind == "list_item":  # any marker but a bullet means something: a number, or a tick box
        marker = block.marker or "-"
        text = f"{'  ' * (block.level or 0)}{'-' if marker in _BULLETS else marker} {text}"
    if block.bbox:
        text = letters.mended(text, Box.of(block.bbox))
    if block.kind == "heading":
        return f"{'#' * (block.level or 1)} {text}"
    return f"```\n{text}\n```" if block.lines and text.strip() else text


def _lacks_digits(text: str, blocks: list[LayoutBlock], letters: Letters) -> bool:
    """Says whether the text lacks digits that are on the page, other than in its margins."""
    boxes = [Box.of(block.bbox) for block in blocks if block.bbox]
    body = Box.around(boxes) if boxes else Box(0, 0, 0, 0)
    shown = Counter(letters.text[n] for n, spot in letters.digits.items() if body.holds(*spot))
    return bool(shown - Counter(text))
