"""A PDF page's single letters. liteparse has none, so they come from PDFium, and mend liteparse's text."""

import ctypes
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from math import inf
from typing import Any, NamedTuple, Self

import pypdfium2.raw as pdfium
from liteparse.types import ParsedPage
from rapidfuzz.distance import Indel

from bot.text.formats.marks import seems_struck

# All distances are in points, from the top left corner of the upright page.
NEAR = 3
MAX_LINES = 2000  # more is a drawing

_SHORT_NUMBER = re.compile(r"(?<!\S)[0-9]{1,2}(?!\S)")
_FROM, _TO = "\x02", "\x03"  # stand round each struck letter, until neighbours are joined


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def of(cls, rect: Any) -> "Box":
        return cls(rect.x, rect.y, rect.x + rect.width, rect.y + rect.height) if rect else NOWHERE

    @classmethod
    def around(cls, boxes: Iterable["Box"]) -> Self:
        lefts, tops, rights, bottoms = zip(NOWHERE, *boxes, strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    @property
    def middle(self) -> float:
        """The height half way between the top and the bottom."""
        return (self.top + self.bottom) / 2

    def holds(self, x: float, y: float) -> bool:
        return self.left <= x < self.right and self.top <= y < self.bottom

    def grown(self, by: float) -> "Box":
        return Box(self.left - by, self.top - by, self.right + by, self.bottom + by)

    def overlaps(self, other: "Box") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom


NOWHERE = Box(inf, inf, -inf, -inf)  # it holds nothing and overlaps nothing


class Ruling(NamedTuple):
    """A level line `at` a height, or an upright one `at` a distance from the left."""

    at: float
    start: float
    end: float

    def passes(self, place: float) -> bool:
        return self.start < place < self.end


def rules_of(page: ParsedPage) -> tuple[list[Ruling], list[Ruling]]:
    """Returns a page's level lines and its upright ones."""
    lines = page.vector_graphics.lines if page.vector_graphics else []
    if len(lines) > MAX_LINES:
        return [], []
    return (
        [Ruling(line.y1, *sorted((line.x1, line.x2))) for line in lines if abs(line.y1 - line.y2) < 1],
        [Ruling(line.x1, *sorted((line.y1, line.y2))) for line in lines if abs(line.x1 - line.x2) < 1],
    )


class Letters:
    """Holds the letters by their index in `text`, and what is to be written before and after some of them."""

    def __init__(self, source: Any, page: ParsedPage) -> None:
        self._source, self._page = source, page
        self._letters = source.get_textpage()
        handle = self._letters.raw
        self.text = "".join(
            [chr(pdfium.FPDFText_GetUnicode(handle, n)) for n in range(self._letters.count_chars())]
        )
        self.digits = {found.start(): self._spot(found.start()) for found in re.finditer("[0-9]", self.text)}
        self.before = defaultdict(str, dict.fromkeys(self._raised(), "^"))
        self.after: dict[int, str] = defaultdict(str)
        for n in self._struck():
            self.before[n], self.after[n] = _FROM + self.before[n], _TO

    @cached_property
    def spots(self) -> dict[int, tuple[float, float]]:
        """A point inside each letter. Finding them all is slow, and plain prose needs none."""
        return {n: self._spot(n) for n, letter in enumerate(self.text) if not letter.isspace()}

    @cached_property
    def dropped_numbers(self) -> list[tuple[str, Box]]:
        """The short numbers that liteparse left out, as it does near the middle of a page."""
        read = [Box.of(item).grown(1) for item in self._page.text_items]
        numbers = [(number[0], *self.digits[number.start()]) for number in _SHORT_NUMBER.finditer(self.text)]
        return [
            (number, Box(x, y - NEAR, x + NEAR, y + NEAR))
            for number, x, y in numbers
            if not any(box.holds(x, y) for box in read)
        ]

    def mended(self, words: str, box: Box) -> str:
        """Returns the words that were read from a box, with what belongs before and after their letters."""
        if box is NOWHERE:
            return words
        box, words = box.grown(1), words.replace("~~", "")  # liteparse strikes out whole lines
        if not any(box.holds(*self._spot(n)) for n in self.before | self.after):
            return words
        inside = [n for n, spot in self.spots.items() if box.holds(*spot)]
        pieces = list(words)
        for same in Indel.opcodes("".join(self.text[n] for n in inside), words).as_matching_blocks():
            for at, n in enumerate(inside[same.a : same.a + same.size], same.b):
                pieces[at] = self.before.get(n, "") + pieces[at] + self.after.get(n, "")
        marked = re.sub(f"{_TO}( ?){_FROM}", r"\1", "".join(pieces))
        # A line that ends within a word is part of a drawing.
        is_struck = not re.search(f"[a-z]{_FROM}|{_TO}[a-z]", marked)
        return re.sub(f"{_FROM}(.*?){_TO}", lambda run: seems_struck(run[1]) if is_struck else run[1], marked)

    def _spot(self, n: int) -> tuple[float, float]:
        """Returns the point that is 1 to the right of where a letter stands, and 2 above it."""
        x, y, across, down = ctypes.c_double(), ctypes.c_double(), ctypes.c_int(), ctypes.c_int()
        pdfium.FPDFText_GetCharOrigin(self._letters.raw, n, x, y)
        tenths = round(self._page.width * 10), round(self._page.height * 10)
        pdfium.FPDF_PageToDevice(self._source.raw, 0, 0, *tenths, 0, x, y, across, down)
        return across.value / 10 + 1, down.value / 10 - 2

    def _raised(self) -> Iterator[int]:
        """Yields each digit that stands a little above the letter before it, as a footnote's mark does."""
        for pair in re.finditer(r"(\S)\s*(?=[0-9])", self.text):
            left, low = self.digits.get(pair.start()) or self._spot(pair.start())
            right, high = self.digits[pair.end()]
            if low - high > 1.5 and right > left:
                box = Box(*self._letters.get_charbox(pair.start(), loose=True))
                size = max(box.right - box.left, box.bottom - box.top)  # whichever way the page lies
                if low - high < 0.7 * size and right - left < 1.4 * size:
                    yield pair.end()

    def _struck(self) -> set[int]:
        """Finds the letters that have a line through them, which was drawn or added by a reviewer."""
        strokes = [rule for rule in rules_of(self._page)[0] if self._begins_and_ends_in_words(rule)]
        for note in self._page.annotations or []:
            if note.subtype.lower() == "strikeout":
                boxes = map(Box.of, note.quadpoint_rects)
                strokes += [Ruling(box.middle, box.left, box.right) for box in boxes]
        return {
            n
            for stroke in strokes
            for n, (x, y) in self.spots.items()
            if stroke.start - 0.5 < x < stroke.end - 0.5 and -1 < y - stroke.at < 7
        }

    def _begins_and_ends_in_words(self, rule: Ruling) -> bool:
        crossed = [
            Box.of(item).grown(NEAR + 1)
            for item in self._page.text_items
            if 0.35 * item.height < rule.at - item.y < 0.72 * item.height
        ]
        return all(any(box.holds(x, rule.at) for box in crossed) for x in (rule.start, rule.end))
