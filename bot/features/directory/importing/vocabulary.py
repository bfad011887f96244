"""What vocabulary.toml says about a header or a cell."""

import re
import tomllib
from functools import cache, lru_cache
from importlib.resources import files
from itertools import product
from typing import NamedTuple

from bot.features.directory.terms import fold, squash, words
from tools.text import HAN

VOCABULARY = tomllib.loads((files(__package__) / "vocabulary.toml").read_text("utf-8"))
NAMES = ("name", "first", "last")
CONTACTS = ("phone", "email")

_PATTERNS = {name: re.compile(pattern) for name, pattern in VOCABULARY["patterns"].items()}
_BRACKETS = re.compile(r"[(\[【].*?[)\]】]|\n.*", re.DOTALL)
_OTHER_THAN_HAN, _HAN = re.compile(f"[^{HAN}]"), re.compile(f"[{HAN}]")
_LONGEST_HEADER = 200


class Meaning(NamedTuple):
    vague: bool
    rank: int
    purpose: str


def _spellings(pattern: str) -> list[str]:
    """Expands a pattern such as `{staff,employee} id` into all its spellings."""
    return [squash("".join(parts)) for parts in product(*(p.split(",") for p in re.split("[{}]", pattern)))]


def _meanings() -> dict[str, Meaning]:
    meanings: dict[str, Meaning] = {}
    for table in ("headers", "vague_headers"):
        for purpose, patterns in VOCABULARY[table].items():
            for spelling in (each for pattern in patterns for each in _spellings(pattern)):
                meanings.setdefault(spelling, Meaning(table != "headers", len(meanings), purpose))
    return meanings


_MEANINGS = _meanings()


@lru_cache(maxsize=4096)
def says(pattern: str, text: str) -> bool:
    return _PATTERNS[pattern].search(fold(text)) is not None


def header_key(header: str) -> str:
    return squash(header.replace("#", " no "))


def is_name_header(text: str) -> bool:
    known = _MEANINGS.get(header_key(text))
    return known is not None and known.purpose in NAMES and len(text) > 1  # 名 is also a name


def is_private(header: str) -> bool:
    spaced = " ".join(words(re.sub("(?<=[a-z])(?=[A-Z])", " ", header)))
    return header_key(header) not in _MEANINGS and says("private", spaced)


@cache
def meaning(header: str) -> Meaning | None:
    """Looks a header up as it is, then without remarks, then as halves that agree: Team/Dept, 姓名 Name."""
    if len(header) > _LONGEST_HEADER:
        return None
    if known := _known(header):
        return known
    if is_private(header):
        return None
    text = _PATTERNS["form_hint"].sub("", fold(header).strip())
    remarks, found = _BRACKETS.findall(text), _of_bare_header(_BRACKETS.sub("", text))
    if not found or says("other_meaning", " ".join(remarks)):
        return None
    # "Phone (H)" is somebody's home, and there is no end to the ways of saying so.
    if found.purpose in CONTACTS and not all(_means_work(remark, found.purpose) for remark in remarks):
        return None
    return found


def _known(header: str) -> Meaning | None:
    key = header_key(header)
    singular = _MEANINGS.get(key.removesuffix("s"))
    return _MEANINGS.get(key) or (singular if singular and not singular.vague else None)


def _means_work(remark: str, purpose: str) -> bool:
    """Says whether a remark means the work contact, or only repeats the header, as in 电话 (Phone)."""
    repeated = _known(remark)
    if repeated and repeated.purpose == purpose:
        return True
    return all(says("work_remark", word) for word in words(remark))


def _of_bare_header(bare: str) -> Meaning | None:
    if known := _known(bare):
        return known
    for halves in (re.split("[/&+、]| or ", bare), [_OTHER_THAN_HAN.sub("", bare), _HAN.sub("", bare)]):
        found = [known for half in halves if (known := _MEANINGS.get(header_key(half)))]
        if len(found) == len(halves) and len({known.purpose for known in found}) == 1:
            return min(found)
    return None
