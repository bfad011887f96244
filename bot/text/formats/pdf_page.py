"""A PDF page as the blocks that liteparse found on it, which the other `pdf_` modules mend."""

from dataclasses import dataclass, field
from typing import Any

from liteparse.types import LayoutBlock, ParsedPage

from bot.text.formats.pdf_letters import NOWHERE, Box, Letters, rules_of

MARGIN = 0.08  # of a page's height

_BULLETS = "-*•·◦‣▪–\uf0b7\uf0a7"


@dataclass(eq=False)
class Cell:
    """Holds a table's cell, or a piece of a line. All places that a merged cell covers hold the same one."""

    text: str
    box: Box = NOWHERE


Row = list[Cell]


@dataclass(eq=False)
class Block:
    """Holds a paragraph, a heading, a list's item or code, or else the rows of a table."""

    text: str = ""
    box: Box = NOWHERE
    rows: list[Row] = field(default_factory=list)
    has_header: bool = False  # by liteparse's judgement
    heading_level: int = 0
    is_code: bool = False


class PdfPage:
    """Holds a page's blocks, with its letters and its level and upright rules."""

    def __init__(self, parsed: ParsedPage, source: Any) -> None:
        self.parsed = parsed
        self.letters = Letters(source, parsed)
        self.level_rules, self.upright_rules = rules_of(parsed)
        self.blocks = [_block(one) for one in parsed.blocks or [] if one.kind not in ("figure", "rule")]

    def blocks_in(self, area: Box) -> list[Block]:
        return [block for block in self.blocks if block.box.overlaps(area)]

    def replace(self, old: list[Block], new: list[Block]) -> None:
        at = self.blocks.index(old[0])
        self.blocks[at:] = [*new, *(block for block in self.blocks[at:] if block not in old)]

    def is_in_margin(self, block: Block) -> bool:
        """Says whether a block is a page's number or a running header, which does not end a table."""
        if block.box is NOWHERE or block.heading_level or block.rows:
            return False
        height = self.parsed.height
        return block.box.bottom < MARGIN * height or block.box.top > (1 - MARGIN) * height

    def first_block(self) -> Block | None:
        return next((block for block in self.blocks if not self.is_in_margin(block)), None)

    def lines_in(self, *areas: Box) -> list[Row]:
        """Returns the pieces of text in some parts of the page, line by line."""
        pieces = [Cell(item.text.strip(), Box.of(item)) for item in self.parsed.text_items]
        pieces += [Cell(number, box) for number, box in self.letters.dropped_numbers]
        lines: list[Row] = []
        for piece in sorted(pieces, key=lambda piece: piece.box.top):
            if piece.text and any(area.holds(piece.box.left, piece.box.middle) for area in areas):
                if not lines or piece.box.middle > lines[-1][0].box.bottom:
                    lines.append([])
                lines[-1].append(piece)
        return [sorted(line, key=lambda piece: piece.box.left) for line in lines]


def _block(found: LayoutBlock) -> Block:
    text = found.text or "\n".join(found.lines or [])
    if found.kind == "list_item":  # any marker but a bullet means something: a number, or a tick box
        marker = found.marker or "-"
        text = f"{'  ' * (found.level or 0)}{'-' if marker in _BULLETS else marker} {text}"
    rows = filter(None, [found.header, *(found.rows or [])])
    return Block(
        text,
        Box.of(found.bbox),
        rows=[[Cell(cell.text, Box.of(cell.bbox)) for cell in row] for row in rows],
        has_header=bool(found.header),
        heading_level=(found.level or 1) if found.kind == "heading" else 0,
        is_code=bool(found.lines),
    )
