"""Finds the rows that sum up other rows, which would otherwise be counted twice."""

import re
from collections.abc import Sequence
from itertools import accumulate, pairwise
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
    finder = _Finder(rows, columns)
    for position, row in enumerate(rows):
        if labels.isdisjoint(row):
            finder.judge_unlabelled(position)
        else:
            finder.judge_labelled(position, next(cell for cell in row if cell in labels))
    return finder.totals, finder.doubtful


class _Finder:
    """Judges a table's rows from the top down."""

    def __init__(self, rows: Sequence[Sequence[str]], columns: Sequence[Column]) -> None:
        self.totals: list[int] = []
        self.doubtful: list[int] = []
        self._rows = rows
        self._texts = [index for index, column in enumerate(columns) if column.kind != "number"]
        self._numbers = {index: one.values for index, one in enumerate(columns) if one.kind == "number"}
        self._names: set[str] = set()  # labels that a row of data has
        self._running_sums: dict[int, list[float]] = {}  # by column, from when it is first needed

    def judge_unlabelled(self, position: int) -> None:
        """Judges a row that has no word such as `Total`."""
        row, rows_below = self._rows[position], len(self._rows) - 1 - position
        first = next(filter(None, row), "")
        is_unnamed = self._texts and not any(row[index] for index in self._texts)
        may_be_total = is_unnamed or (not rows_below and _ALL.match(first))
        is_signature = (
            rows_below < MAX_SIGNATURE_ROWS
            and position - 1 in self.totals[-1:]
            and _SIGNATURE.match(first)
            and not any(row[index] in values for index, values in self._numbers.items())
        )
        if is_signature or (may_be_total and self._adds_up(position, fewest_rows=2)):
            self.totals.append(position)
        elif not rows_below and self._adds_up(position, fewest_rows=3):
            self.doubtful.append(position)

    def judge_labelled(self, position: int, label: str) -> None:
        """Judges a row whose cell `label` has such a word."""
        row, word = self._rows[position], label.lower().strip(_MARKS)
        is_bare = bool(_WORD.fullmatch(word))
        is_sparse = any(row[index] in ("", label) for index in self._texts if index != row.index(label))
        is_first = label == next(filter(None, row))
        leads = is_first and label not in self._names
        is_at_an_end = position in (0, len(self._rows) - 1) or position - 1 in self.totals[-1:]
        is_named_so = is_bare and (word not in _ALSO_A_NAME or (leads and (is_sparse or is_at_an_end)))
        above = [cell.lower() for cell in self._rows[position - 1] if cell]
        names_its_group = _WORD.sub("", word).strip(_MARKS) in above  # as `East total` does
        # One row above that has the same number may be chance.
        if is_named_so or self._adds_up(position, 1 if (is_bare and leads) or names_its_group else 2):
            self.totals.append(position)
        else:
            self._names.add(label)
            if is_bare or is_sparse or is_first:
                self.doubtful.append(position)

    def _adds_up(self, position: int, fewest_rows: int) -> bool:
        """Says whether a number of the row is the sum of the data since one of the last totals, or of all."""
        for index in self._numbers:
            if not (amount := self._amount(position, index)):
                continue
            if index not in self._running_sums:
                amounts = (self._amount(above, index) for above in range(len(self._rows)))
                self._running_sums[index] = list(accumulate(amounts, initial=0.0))
            running, data, count = self._running_sums[index], 0.0, 0
            for end, total in pairwise([position, *reversed(self.totals[-MAX_GROUPS:]), -1]):
                data += running[end] - running[total + 1]
                count += end - total - 1
                if count >= fewest_rows and isclose(data, amount, rel_tol=1e-9, abs_tol=0.011):
                    return True
        return False

    def _amount(self, position: int, index: int) -> float:
        return float(self._numbers[index].get(self._rows[position][index]) or 0)
