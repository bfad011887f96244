"""Finds the rows that sum up other rows, which would otherwise be counted twice."""

import re
from collections.abc import Sequence
from itertools import accumulate
from math import isclose

from bot.store.sheets.cells import Column

_WORD = re.compile(
    r"""\b(?:(?:grand|sub)[-\ ]?)?totals?\b | \b(?:sum|average|(?:zwischen|gesamt)?summe|gesamt)\b
        | \b(?:sous-total|totale|totaal)\b | [合总總小共累]\s*[计計] | 汇总 | 平均值?""",
    re.VERBOSE,
)
_IN_ANY_WORD = re.compile("tota|sum|average|gesamt|计|計|汇总|平均")  # quick to rule a cell out
_ALSO_A_NAME = ("total", "average", "sum")  # of a supplier, a kind of loss or a rating
_MARKS = " *_:：.()（）"
_ALL = re.compile(r"(?i)(?:all|overall)\b|全(?:部|年|国|公司)")
_SIGNATURE = re.compile(r"\D{1,20}[:：]")  # such as `Checked by: Ann`, under the last total
MAX_SIGNATURE_ROWS = 3
MAX_GROUPS = 200  # of subtotals, under one total that is known by its sum


def find_totals(rows: Sequence[Sequence[str]], columns: Sequence[Column]) -> tuple[list[int], list[int]]:
    """Returns the positions of the rows that are totals, and of those that only look like one."""
    labels = {
        cell for cell in set().union(*rows) if _IN_ANY_WORD.search(low := cell.lower()) and _WORD.search(low)
    }
    texts = [index for index, column in enumerate(columns) if column.kind != "number"]
    sums = _Sums(rows, columns)
    totals: list[int] = []
    doubtful: list[int] = []
    names: set[str] = set()  # labels that a row of data has
    for position, row in enumerate(rows):
        if labels.isdisjoint(row):
            first, rows_below = next(filter(None, row), ""), len(rows) - 1 - position
            is_unnamed = texts and not any(row[index] for index in texts)
            may_be_total = is_unnamed or (not rows_below and _ALL.match(first))
            is_signature = (
                rows_below < MAX_SIGNATURE_ROWS and position - 1 in totals[-1:] and _SIGNATURE.match(first)
            )
            if (may_be_total and sums.add_up(position, totals, 2)) or (
                is_signature and sums.lacks_numbers(row)
            ):
                totals.append(position)
            elif not rows_below and sums.add_up(position, totals, 3):
                doubtful.append(position)
            continue
        label = next(cell for cell in row if cell in labels)
        word = label.lower().strip(_MARKS)
        is_bare = bool(_WORD.fullmatch(word))
        is_sparse = any(row[index] in ("", label) for index in texts if index != row.index(label))
        leads = label == next(filter(None, row)) and label not in names
        is_at_an_end = position == 0 or position >= len(rows) - 1 or position - 1 in totals[-1:]
        is_named_so = is_bare and (word not in _ALSO_A_NAME or (leads and (is_sparse or is_at_an_end)))
        # One row above that has the same number may be chance.
        fewest_rows = 1 if (is_bare and leads) or _names_group(word, rows[position - 1]) else 2
        if is_named_so or sums.add_up(position, totals, fewest_rows):
            totals.append(position)
        else:
            names.add(label)
            if is_bare or is_sparse or label == next(filter(None, row)):
                doubtful.append(position)
    return totals, doubtful


def _names_group(label: str, row_above: Sequence[str]) -> bool:
    """Says whether a label such as `East total` names a cell of the row above."""
    group = _WORD.sub("", label).strip(_MARKS)
    return group in (cell.lower() for cell in row_above if cell)


class _Sums:
    """Keeps each column's running sum, from the first time that a row is checked."""

    def __init__(self, rows: Sequence[Sequence[str]], columns: Sequence[Column]) -> None:
        self._rows = rows
        self._numbers = {index: one.values for index, one in enumerate(columns) if one.kind == "number"}
        self._running: dict[int, list[float]] = {}

    def add_up(self, position: int, totals: list[int], fewest_rows: int) -> bool:
        """Says whether a number of the row is the sum of the data since one of the last totals, or of all."""
        for index in self._numbers:
            if not (amount := self._amount(position, index)):
                continue
            if index not in self._running:
                amounts = (self._amount(above, index) for above in range(len(self._rows)))
                self._running[index] = list(accumulate(amounts, initial=0.0))
            running, end, data, count = self._running[index], position, 0.0, 0
            for total in reversed([-1, *totals[-MAX_GROUPS:]]):
                data, count = data + running[end] - running[total + 1], count + end - total - 1
                if count >= fewest_rows and isclose(data, amount, rel_tol=1e-9, abs_tol=0.011):
                    return True
                end = total
        return False

    def lacks_numbers(self, row: Sequence[str]) -> bool:
        return not any(row[index] in values for index, values in self._numbers.items())

    def _amount(self, position: int, index: int) -> float:
        return float(self._numbers[index].get(self._rows[position][index]) or 0)
