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


class Employee(NamedTuple):
    id: str
    name: str
    department: str
    title: str
    email: str
    phone: str
    location: str
    manager: str


def unpad(text: str) -> str:
    """张 三 is 张三."""
    return _HAN_GAP.sub("", text)


def fold(text: str) -> str:
    """Without case, accents or width."""
    if text.isascii():
        return text.lower()
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold().translate(_PLAIN)
    return unpad(unicodedata.normalize("NFC", plain))


def words(text: str) -> list[str]:
    return _RUNS.findall(fold(text))


def squash(text: str) -> str:
    return "".join(words(text))


def code(text: str) -> str:
    """Punctuation counts in an email, and not in a staff number."""
    folded = fold(text)
    return "".join(folded.split() if "@" in folded else _RUNS.findall(folded))


def pieces(word: str) -> list[str]:
    """Chinese has no spaces between words, so it is matched by overlapping pairs of characters."""
    if len(word) > 2 and has_han(word):
        return [word[start : start + 2] for start in range(len(word) - 1)]
    return [word]
