"""Rewrites a query, so that a sum takes a number that is merged over rows only once."""

from collections.abc import Iterator
from itertools import accumulate, pairwise

from bot.store.sheets.strict import ARITHMETIC, COMPARISONS, SUMS, quoted, tokens_of

# A merged number stands in each of its rows. Its column has two more, with these endings.
ONCE, EACH_ROW = " (once)", " (each row)"

_TESTS = frozenset({*COMPARISONS, "=", "==", "<>", "!=", "is", "in", "not", "like", "case"})


class MergedSums:
    """Finds where a query adds up one column of one table. The parts of the query are ranges of tokens."""

    def __init__(self, sql: str, table: str, column: str) -> None:
        self._table, self._column = table, column
        self._tables = {table}  # and the subqueries that pass on all its columns
        self._tokens = list(tokens_of(sql))
        self._words = [*(token.strip().lower() for token in self._tokens), ""]
        self._names = [
            word[1:-1].replace("``", "`") if word.startswith(("`", "[")) else word for word in self._words
        ]
        steps = ((before == "(") - (word == ")") for before, word in pairwise(["", *self._words]))
        self._depths = list(accumulate(steps))
        self._passed_on: set[str] = set()  # the names that subqueries give to the number of each row

    def rewritten(self) -> str:
        """Returns the query, or raises ValueError where it could mean an amount as well as a rate."""
        selects = [self._part_from(n) for n, word in enumerate(self._words) if word == "select"]
        seen: set[int] = set()
        for select in sorted(selects, key=lambda part: (part.stop, -part.start)):  # each after its subqueries
            own = [n for n in select if self._depths[n] == self._depths[select.start]]
            aliases = self._aliases(own)
            for n in select:
                if n not in seen and self._begins_sum(n):
                    self._rewrite_sum(self._part_from(n + 2), aliases)
            seen.update(select)
            if aliases and any(self._words[n] == "*" and self._words[n + 1] in (",", "from") for n in own):
                self._note_star(select)
            if not any(self._words[n] in ("distinct", "group") for n in own):
                self._note_results(own, aliases)
        return "".join(self._tokens)

    def _part_from(self, start: int) -> range:
        """Returns the tokens up to the closing bracket, or to the next SELECT of a UNION."""
        for n in range(start + 1, len(self._tokens)):
            deeper = self._depths[n] - self._depths[start]
            if deeper < 0 or (not deeper and self._words[n] == "select"):
                return range(start, n)
        return range(start, len(self._tokens))

    def _aliases(self, select: list[int]) -> set[str]:
        """Returns the names under which a SELECT reads the table, if it does."""
        places = [n + 1 for n in select if self._names[n] in self._tables]
        aliases = {self._names[n + 1 if self._words[n] == "as" else n] for n in places}
        return aliases | self._tables if places else set()

    def _rewrite_sum(self, argument: range, aliases: set[str]) -> None:
        words = {self._words[n] for n in argument}
        for n in self._amounts(argument, aliases):
            is_result = words.isdisjoint(_TESTS) or self._words[n - 1] in ("then", "else")
            if not (self._is_column(n, aliases) and is_result and words.isdisjoint(ARITHMETIC)):
                raise ValueError(
                    f'"{self._column}" has numbers that are merged over rows. Write "{self._column}{ONCE}" '
                    f'for an amount to add up, or "{self._column}{EACH_ROW}" for a rate or a label'
                )
            self._tokens[n] = self._tokens[n].replace(self._tokens[n].strip(), quoted(self._column + ONCE))

    def _note_star(self, select: range) -> None:
        """Lets a `SELECT *` stand for the table, by its name in a WITH or else by its closing bracket."""
        before = [name for name in self._names[: select.start] if name != "materialized"]
        if before[-2:] == ["as", "("] and len(before) > 2:
            self._tables.add(before[-3])
        else:
            self._names[select.stop] = self._table

    def _note_results(self, select: list[int], aliases: set[str]) -> None:
        """Notes which results of a SELECT repeat the merged numbers, as a later sum must not take them."""
        for start, end in pairwise(n for n in select if self._words[n] in ("select", ",", "from")):
            if self._words[start] == "from":
                break
            is_sum = any(map(self._begins_sum, range(start, end)))
            if not is_sum and any(self._amounts(range(start, end), aliases)):
                self._passed_on.add(self._names[end - 1])

    def _amounts(self, part: range, aliases: set[str]) -> Iterator[int]:
        """Yields each place where the merged numbers are a value, and are not just compared."""
        for n in part:
            is_merged = self._is_column(n, aliases) or self._names[n] in self._passed_on
            if is_merged and _TESTS.isdisjoint(self._words[n - 1 : n + 2]) and self._words[n + 1] != "(":
                yield n

    def _begins_sum(self, n: int) -> bool:
        return self._words[n] in SUMS and self._words[n + 1] == "("

    def _is_column(self, n: int, aliases: set[str]) -> bool:
        is_of_table = self._names[n - 2] in aliases if self._words[n - 1] == "." else bool(aliases)
        return self._names[n] == self._column.lower() and is_of_table
