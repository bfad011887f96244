"""anydoc reads what an ODS workbook hides, so those cells are emptied in its XML first."""

from collections.abc import Iterable, Iterator
from typing import Any

from lxml import etree  # type: ignore[import-untyped]

from bot.text.formats.ooxml import attribute, parse

CONTENT = "content.xml"


def without_hidden(content: bytes) -> bytes:
    tree = parse(content)
    hiding_styles = {
        attribute(properties.getparent(), "name")
        for properties in tree.iter("{*}table-properties")
        if attribute(properties, "display") == "false"
    }
    for sheet in tree.findall(".//{*}spreadsheet/{*}table"):
        if attribute(sheet, "style-name") in hiding_styles:
            sheet.getparent().remove(sheet)
            continue
        columns = _with_columns(sheet.iter("{*}table-column"))
        hidden = {number for column, numbers in columns if _is_hidden(column) for number in numbers}
        for row in sheet.findall(".//{*}table-row"):
            for cell, numbers in list(_with_columns(row)):
                if _is_hidden(row) or hidden.issuperset(numbers):
                    kept = {name: value for name, value in cell.items() if "}number-" in name}
                    cell.clear()
                    cell.attrib.update(kept)
    return bytes(etree.tostring(tree, encoding="utf-8"))


def _is_hidden(row_or_column: Any) -> bool:
    return attribute(row_or_column, "visibility") == "collapse"  # a row behind a filter has "filter"


def _with_columns(elements: Iterable[Any]) -> Iterator[tuple[Any, range]]:
    """Pairs each cell or column with the columns that it stands for."""
    end = 0
    for element in elements:
        start, end = end, end + int(attribute(element, "number-columns-repeated") or 1)
        yield element, range(start, end)
