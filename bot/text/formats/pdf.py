"""PDF. liteparse finds the blocks of each page, and its mistakes are mended or called doubtful."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

import pypdfium2
from liteparse import LiteParse, ParseError
from liteparse.types import ParsedPage

from bot.text.doubts import Doubt
from bot.text.formats.pdf_grids import read_grids
from bot.text.formats.pdf_letters import Box
from bot.text.formats.pdf_missing import put_back
from bot.text.formats.pdf_page import Block, PdfPage
from bot.text.formats.pdf_tables import OpenTable, mend_rows, read_last_rows, with_joined_header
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
        parser = partial(_parser, target_pages=batch)
        pages = parser().parse(data).pages
        if turns := {page.page_num: turn for page in pages if (turn := _turn_of(page))}:
            pages = parser(page_orientation_corrections=[*turns.items()]).parse(data).pages
        yield from ((page, turns.get(page.page_num, 0)) for page in pages)


def _turn_of(page: ParsedPage) -> int:
    letters = Counter({0: 0})
    for item in page.text_items:
        letters[round(item.rotation / 90) % 4 * 90] += len(item.text)
    return letters.most_common(1)[0][0]


def _read(parsed: ParsedPage, source: Any, open_table: OpenTable | None) -> tuple[Page, OpenTable | None]:
    """Returns a page, and the table that ends it. `open_table` ended the page before."""
    seen = parsed.complexity
    assert seen
    picture = 1 if seen.full_page_image else seen.largest_image_coverage
    is_slide = round(parsed.width / parsed.height, 2) in SLIDE_SHAPES
    has_few_words = seen.text_length < MAX_STAMP_CHARACTERS
    if picture > MIN_SCAN and has_few_words and not is_slide and not parsed.form_fields:
        return Page(parsed.page_num, ""), None
    page = PdfPage(parsed, source)
    _mend(page, open_table)
    text, open_table = _markdown(page, open_table)
    if ran_together := _rows_ran_together(page):
        text = re.sub(" {2,}", "  ", parsed.text)  # the plain text keeps them apart
    text = _MISTAKES.sub("", _RAISED.sub(r"^\1", text)).translate(_TICK_BOXES).strip()
    doubt = ""
    if ran_together or seen.is_garbled or _lacks_digits(text, page):
        doubt = Doubt.LAYOUT
    elif picture > MIN_PICTURE and (has_few_words or not seen.full_page_image):
        doubt = Doubt.PICTURE
    return Page(parsed.page_num, text, doubt=doubt if text else ""), open_table


def _mend(page: PdfPage, open_table: OpenTable | None) -> None:
    """Mends a page's tables, and writes into its blocks what liteparse left out."""
    mend_rows(page)
    read_grids(page, len(open_table.header) if open_table else 0)
    if open_table:
        read_last_rows(page, open_table)
    put_back(page)
    cells = {cell for block in page.blocks for row in block.rows for cell in row}
    for cell in cells:
        cell.text = page.letters.mended(cell.text, cell.box)


def _markdown(page: PdfPage, open_table: OpenTable | None) -> tuple[str, OpenTable | None]:
    """Writes a page, whose first table may take the header of `open_table`. Also returns its last table."""
    parts = []
    for block in page.blocks:
        if rows := [[cell.text for cell in row] for row in block.rows]:
            if open_table and block is page.first_block() and open_table.goes_on_with(rows[0]):
                rows = [open_table.header, *rows]
            else:
                rows = with_joined_header(rows)
            parts.append(to_table(rows).rstrip())
            open_table = OpenTable(rows[0], rows[-1])
        else:
            parts.append(_prose(page, block))
            if not page.is_in_margin(block):
                open_table = None
    return "\n\n".join(parts), open_table if parts else None


def _prose(page: PdfPage, block: Block) -> str:
    text = page.letters.mended(block.text, block.box)
    if block.heading_level:
        return f"{'#' * block.heading_level} {text}"
    return f"```\n{text}\n```" if block.is_code and text.strip() else text


def _rows_ran_together(page: PdfPage) -> bool:
    """Says whether a table has a row in which several cells each hold several numbers."""
    rows = (row for block in page.blocks for row in block.rows)
    return any(sum(bool(_SEVERAL_NUMBERS.fullmatch(cell.text)) for cell in row) > 2 for row in rows)


def _lacks_digits(text: str, page: PdfPage) -> bool:
    """Says whether the text lacks digits that are on the page, other than in its margins."""
    body, letters = Box.around(block.box for block in page.blocks), page.letters
    shown = Counter(letters.text[n] for n, spot in letters.digits.items() if body.holds(*spot))
    return bool(shown - Counter(text))
