"""Rewrites a query, so that what SQLite would get wrong in silence is right or an error.

SQLite takes a misspelt name in double quotes for a text, reckons with a text as 0 and with a date as its
year, makes 3 of 7/2, and never finds a date's year equal to 2026.
"""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise

# A number that is merged over rows stands in each of them. Its column has two more, with these endings.
ONCE, EACH_ROW = " (once)", " (each row)"

_TOKEN = re.compile(
    r"""( (?:'[^']*')+ | (?:"[^"]*")+ | (?:`[^`]*`)+ | \[[^]]*]
        | \d{4}-\d\d-\d\d\b | (?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?(?!\w) | \w+ | \|\| | ->>? | . )
        ( (?:\s | --[^\n]* | /\*.*?\*/)* )""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_KEYWORD = re.compile(  # those that can stand beside a sign or a star
    "select|distinct|all|from|where|on|by|having|limit|offset|and|or|not|is|between|like|when|then|else"
)
_ARITHMETIC = ("+", "-", "*", "/", "%")
_SUMS = ("sum", "avg", "total")
_CHECK, _CHECKED, _AS_FRACTION = "`only_number`(", "/**/)", "*1.0/**/"


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def as_typed(column: str) -> str:
    """Takes the rewriting out of the name of a result's column."""
    return column.replace(_AS_FRACTION, "").replace(_CHECK, "").replace(_CHECKED, "").strip()


class StrictQuery:
    """Reads a query as terms. A term is a token, or a whole value such as `t1.a`, `max(a)` or a CASE."""

    def __init__(self, sql: str, merged: Collection[str] = ()) -> None:
        """`merged` names the columns with merged numbers that the query reads."""
        tokens = list(_tokens(sql))
        self._tokens = iter(tokens)
        self._joins_texts = "||" in sql
        adds_up = any(_word(name) in _SUMS and _word(after) == "(" for name, after in pairwise(tokens))
        self._merged = {name.lower(): name for name in merged if adds_up}
        self.sql = "".join(_with_checks(self._terms_until("")))

    def _terms_until(self, closer: str) -> list[str]:
        """Reads on to a closing bracket or an END, which is then the last term."""
        terms: list[str] = []
        follows_link = False
        for token in self._tokens:
            word, last = _word(token), terms[-1] if terms else ""
            if word == closer and (word == ")" or _is_value(last)):  # a column may be called End
                return [*terms, token]
            if word == "(":
                terms.append(self._call(terms.pop() if _is_value(last) or follows_link else ""))
            elif word == "case":
                terms.append(token + self._nested(self._terms_until("end")))
            else:
                terms.append(token)
            if word == "||" and _has_own_sign(terms[:-1]):  # in `-n || ' days'`, the sign is the number's
                terms[-3:-1] = ["".join(_with_checks(terms[-3:-1]))]
            is_link = word in (".", "||") or (word in ("over", "filter") and _word(last).endswith(")"))
            if (is_link or follows_link) and word != "(":
                terms[-2:] = ["".join(terms[-2:])]
            follows_link = is_link
        return terms

    def _call(self, function: str) -> str:
        """Reads what stands in brackets, after a function's name or after nothing."""
        name, terms = _word(function.rpartition("||")[2]), self._terms_until(")")
        if name in (*_SUMS, "abs", "round") and len(terms) > 1:
            start = 1 if _word(terms[0]) in ("distinct", "all") else 0
            end = next((n for n, term in enumerate(terms) if _word(term) == ","), len(terms) - 1)
            if name in _SUMS and end == start + 1 and (column := self._merged_column(terms[start])):
                terms[start] = "".join([*_tokens(terms[start])][:-1]) + quoted(column + ONCE)
            terms[start:end] = [_CHECK + self._nested(terms[start:end]) + _CHECKED]
        call = f"{function}({self._nested(terms)}"
        if not self._joins_texts and re.match(r"(?i)strftime\s*\('%\w'", call):
            return f"CAST({call} AS INTEGER) "  # a number equals both 3 and '03'
        return call

    def _nested(self, terms: list[str]) -> str:
        """Joins terms whose value a sum could take in. A merged number there has two meanings."""
        if column := next(filter(None, map(self._merged_column, terms)), None):
            raise ValueError(
                f'"{column}" has numbers that are merged over rows. In brackets or a CASE, write '
                f'"{column}{ONCE}" for an amount to add up, or "{column}{EACH_ROW}" for a rate or a label'
            )
        return "".join(_with_checks(terms))

    def _merged_column(self, term: str) -> str | None:
        name = [*_tokens(term)][-1].strip() if self._merged else ""
        return self._merged.get(name.strip("`[]").replace("``", "`").lower())


def _tokens(sql: str) -> Iterator[str]:
    """Yields each token, with one space for any spaces and comments after it."""
    for token, gap in _TOKEN.findall(f" {sql}"):
        if token[0] == '"' and len(token) > 1:
            token = quoted(token[1:-1].replace('""', '"'))
        elif re.fullmatch(r"\d{4}-\d\d-\d\d", token):  # a date that lacks its quotes is no subtraction
            token = f"'{token}'"
        if token != " ":
            yield f"{token} " if gap else token


def _with_checks(terms: list[str]) -> Iterator[str]:
    """Has each value that is reckoned with checked for being a number."""
    words = ["", *map(_word, terms), ""]
    for before, term, after in zip(words, terms, words[2:], strict=False):
        if _is_value(term) and (before in _ARITHMETIC or after in _ARITHMETIC):
            yield _CHECK + term + _CHECKED
        else:
            yield _AS_FRACTION + term if _word(term) == "/" else term


def _has_own_sign(terms: list[str]) -> bool:
    """Says whether the last term follows a sign that has no value before it."""
    before, sign, _ = ["", "", "", *terms][-3:]
    return _word(sign) in ("+", "-") and not _is_value(before)


def _word(term: str) -> str:
    return term.strip().lower()


def _is_value(term: str) -> bool:
    word = _word(term)
    return word != ")" and bool(re.match(r"[\w)'`\].]", word[-1:])) and not _KEYWORD.fullmatch(word)
