"""The terms under which an import files people, and a search looks them up.

A term is `kind:text`, and its entry is an array of people's numbers. The kinds:

    code                          a staff number or an email
    name, title, department, …    the whole field without spaces; a name also in pinyin
    name word, title word, …      one word of it; in Chinese, one character or two in a row

Two kinds hold lines of text, for near matches: `length:N` has every spelling of that length, and
`sounds:` has each pinyin syllable with the characters that are read so.
"""

import re
import unicodedata
from array import array
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tools.text import HAN, has_han

NUMBERS = "I"  # the array type of an entry
SOUNDS = "sounds:"

_RUNS = re.compile(f"[{HAN}]+|[^\\W_{HAN}]+")
_HAN_GAP = re.compile(f"(?<=[{HAN}])\\s+(?=[{HAN}])")
_ACCENTS = re.compile("[\u0300-\u036f]")
# Letters that Unicode does not take apart into a plain letter and an accent.
_PLAIN = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th", "ʼ": "'"}
)
_SPELT_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})


class Employee(NamedTuple):
    """A row of the directory. A field that the file lacks is empty."""

    id: str
    name: str
    department: str
    title: str
    email: str
    phone: str
    location: str
    manager: str
    other_name: str
    discord: str  # as the file gives it: an id or a username
    timezone: str


FIELDS_SQL = ", ".join(Employee._fields)


def numbers_in(entries: Iterable[bytes]) -> Sequence[int]:
    return array(NUMBERS, b"".join(entries))


def unpad(text: str) -> str:
    """Takes out the spaces between Chinese characters: 张 三 is 张三."""
    return _HAN_GAP.sub("", text)


def fold(text: str) -> str:
    """Returns the text without case, accents or width."""
    if text.isascii():
        return text.lower()
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold().translate(_PLAIN)
    return unpad(unicodedata.normalize("NFC", plain))


def spelt_out(text: str) -> str:
    """Spells Müller as it is typed without umlauts: mueller. Any other text stays as it is."""
    if text.isascii():
        return text
    lower = unicodedata.normalize("NFC", text).lower()
    return text if (spelt := lower.translate(_SPELT_OUT)) == lower else spelt


def words(text: str) -> list[str]:
    return _RUNS.findall(fold(text))


def squash(text: str) -> str:
    return "".join(words(text))


def turns(parts: list[str]) -> list[str]:
    """Joins the words without spaces, beginning at each in turn: annlee and leeann."""
    return ["".join(parts[turn:] + parts[:turn]) for turn in range(len(parts))]


def code(text: str) -> str:
    """Returns an email or a staff number as it is compared. Punctuation counts only in an email."""
    folded = fold(text)
    return "".join(folded.split() if "@" in folded else _RUNS.findall(folded))


def codes(person: Employee) -> set[str]:
    """Returns the codes that find a person: 00042 also as 42, and ann.lee@example.com as ann.lee."""
    number, account = code(person.id), code(person.email.partition("@")[0])
    return {number, number.lstrip("0"), code(person.email), account} - {""}


def pieces(word: str) -> list[str]:
    """Cuts Chinese, which has no spaces between words, into overlapping pairs of characters."""
    if len(word) > 2 and has_han(word):
        return [word[start : start + 2] for start in range(len(word) - 1)]
    return [word]
