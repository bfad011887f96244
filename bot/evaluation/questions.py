"""The operator's own questions: their CSV file, and whether a text holds the words that one expects."""

import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from bot.errors import MISUSED
from bot.terminal.session import Stop
from bot.text.formats.sheets import csv_grid
from tools.text import decode

COLUMNS = ("question", "expected")


class OwnQuestion(NamedTuple):
    text: str
    expected: list[str]  # alternatives; none if no document answers

    def is_answered_by(self, text: str) -> bool:
        return any(re.search(_pattern(words), _plain(text)) for words in self.expected)


def read_questions(path: Path) -> list[OwnQuestion]:
    """Reads the file, or raises Stop with the cause."""

    def refusal(cause: str) -> Stop:
        return Stop(f"Cannot use {path}: {cause}", MISUSED)

    try:
        data = path.read_bytes()
    except OSError as error:
        raise refusal(f"{error.strerror}.") from None
    if (text := decode(data)) is None:
        raise refusal("it is not text. Save it as CSV.")
    rows = [(number, row) for number, row in enumerate(csv_grid(text), 1) if any(row)]
    while rows and not set(COLUMNS) <= set(map(_plain, rows[0][1])):
        del rows[0]  # such as a title
    if not rows:
        raise refusal("it needs a header row with the columns `question` and `expected`.")
    header = list(map(_plain, rows[0][1]))
    if twice := [name for name in COLUMNS if header.count(name) > 1]:
        raise refusal(f"two columns are called `{twice[0]}`.")
    asked_at, expected_at = map(header.index, COLUMNS)
    width = max(column for column, name in enumerate(header, 1) if name)
    questions = []
    for number, row in rows[1:]:
        if any(row[width:]):
            raise refusal(f"row {number} has more cells than the header. Put quotes around its question.")
        alternatives = [words.strip() for words in re.split("[|｜]", row[expected_at]) if _plain(words)]
        if row[asked_at]:
            questions.append(OwnQuestion(row[asked_at], alternatives))
        elif alternatives:
            raise refusal(f"row {number} has no question.")
    if not questions:
        raise refusal("there is no question below the header.")
    return questions


def _plain(text: str) -> str:
    """Takes away what makes no difference: case, width and Markdown's emphasis."""
    return re.sub("[*`]", "", unicodedata.normalize("NFKC", text)).casefold().replace("’", "'").strip()


def _pattern(words: str) -> str:
    """Matches the words with any white space, but not 5 in 25 or 2.5, nor "ten" in "often"."""
    letters = "".join(_plain(words).split())
    before = ""
    if letters[0].isdigit():
        before = r"(?<!\d)(?<!\d[.,])"
    elif "a" <= letters[0] <= "z":
        before = "(?<![a-z])"
    after = r"(?!\d|,\d{3}|\.\d*[1-9])" if letters[-1].isdigit() else ""
    return before + r"\s*".join(map(re.escape, letters)) + after
