"""Rewrites a query, so that what SQLite would get wrong in silence is right or an error.

SQLite takes a misspelt name in double quotes for a text, reckons with a text as 0 and with a date as its
year, makes 3 of 7/2, and never finds a date's year equal to 2026.
"""

import re
from collections.abc import Iterator

ARITHMETIC = ("+", "-", "*", "/", "%")
COMPARISONS = ("<", "<=", ">", ">=", "between")
SUMS = ("sum", "avg", "total")

_LETTER = r"(?:[\w$]|[^\s\x00-\x7f])"  # SQLite also takes signs such as € and 、 as part of a name
_TOKEN = re.compile(
    rf"""( (?:'[^']*')+ | (?:"[^"]*")+ | (?:`[^`]*`)+ | \[[^]]*]
        | \d{{4}}-\d\d-\d\d\b | (?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?(?!{_LETTER}) | {_LETTER}+
        | \|\| | ->>? | [<>=!]+ | . )
        ( (?:\s | --[^\n]* | /\*.*?\*/)* )""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_KEYWORD = re.compile(  # those that can stand beside a sign or a star
    "select|distinct|all|from|where|on|by|having|limit|offset|and|or|not|is|between|like|when|then|else"
)
_END_OF_VALUE = re.compile(rf"{_LETTER}|[)'`\].]")
_DAY_AS_NUMBER = re.compile(r"julianday\s*\(.*|(?:19|20)\d\d[01]\d[0-3]\d")
# Models write (month + 2) / 3 for a quarter, and (count + 1) / 2 for the middle row.
_MEANT_AS_WHOLE = re.compile(r"\(.*[^\d\s] ?[-+] ?[12] ?\)/[23]")

# What is added has an empty comment, by which it is told from what was typed.
_CHECK, _CHECKED, _AS_FRACTION = "`only_number`(", "/**/)", "*1.0/**/"
_CAST, _AS_INTEGER = "CAST(/**/", "/**/AS INTEGER)"


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def as_typed(column: str) -> str:
    """Takes the rewriting out of the name of a result's column."""
    for added in (_CAST, _AS_INTEGER, _AS_FRACTION, _CHECK, _CHECKED):
        column = column.replace(added, "")
    return column.strip()


class StrictQuery:
    """Reads a query as terms. A term is a token, or a whole value such as `t1.a`, `max(a)` or a CASE."""

    def __init__(self, sql: str) -> None:
        self._tokens = tokens_of(sql)
        self._joins_texts = "||" in sql
        self.sql = _with_checks(self._terms_until(""))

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
                terms.append(token + _with_checks(self._terms_until("end")))
            else:
                terms.append(token)
            is_link = word in (".", "->", "->>") or (word in ("over", "filter") and _word(last).endswith(")"))
            if (is_link or follows_link) and word != "(":
                terms[-2:] = ["".join(terms[-2:])]
            follows_link = is_link
        return terms

    def _call(self, function: str) -> str:
        """Reads what stands in brackets, after a function's name or after nothing."""
        terms = self._terms_until(")")
        if _word(function) in (*SUMS, "abs", "round") and len(terms) > 1:
            start = 1 if _word(terms[0]) in ("distinct", "all") else 0
            end = next((n for n, term in enumerate(terms) if _word(term) == ","), len(terms) - 1)
            terms[start:end] = [_CHECK + _with_checks(terms[start:end]) + _CHECKED]
        call = f"{function}({_with_checks(terms)}"
        if not self._joins_texts and re.match(r"(?i)strftime\s*\(\s*'%\w'", call):
            return _CAST + call + _AS_INTEGER  # a number equals both 3 and '03'
        return call


def tokens_of(sql: str) -> Iterator[str]:
    """Yields each token, with one space for any spaces and comments after it."""
    for token, gap in _TOKEN.findall(f" {sql}"):
        if token[0] == '"' and len(token) > 1:
            token = quoted(token[1:-1].replace('""', '"'))
        elif re.fullmatch(r"\d{4}-\d\d-\d\d", token):  # a date that lacks its quotes is no subtraction
            token = f"'{token}'"
        if token != " ":
            yield f"{token} " if gap else token


def _with_checks(terms: list[str]) -> str:
    """Joins terms, and has each value that is reckoned with checked for being a number."""
    words, checked = [*map(_word, terms), "", ""], []
    for n, term in enumerate(terms):
        before, after = words[n - 1], words[n + 1]
        meets_day = after in COMPARISONS and _DAY_AS_NUMBER.fullmatch(words[n + 2])
        if _is_value(term) and (before in ARITHMETIC or after in ARITHMETIC or meets_day):
            term = _CHECK + term + _CHECKED
        elif words[n] == "/" and not _MEANT_AS_WHOLE.fullmatch(f"{as_typed(terms[n - 1])}/{after}"):
            term = _AS_FRACTION + term
        checked.append(term)
    # SQLite joins texts before it reckons, and would take `n * 100 || '%'` for n times the text '100%'.
    kinds = "".join("+" if _word(term) in ARITHMETIC else "v" if _is_value(term) else " " for term in terms)
    for start, end in (found.span() for found in re.finditer(r"v?(?:\++v)+", kinds)):
        if "||" in (words[start - 1], words[end]):
            checked[start] = _CHECK + checked[start]
            checked[end - 1] += _CHECKED
    return "".join(checked)


def _word(term: str) -> str:
    return term.strip().lower()


def _is_value(term: str) -> bool:
    word = _word(term)
    return word != ")" and bool(_END_OF_VALUE.match(word[-1:])) and not _KEYWORD.fullmatch(word)
