"""Keyword search with SQLite's FTS5, for documents, messages and tools alike.

English words are stemmed. Chinese has no spaces, so each character and each pair of them is a word.
"""

import re
import unicodedata
from collections.abc import Iterator

from tools.text import HAN

TOKENIZER = "porter unicode61 remove_diacritics 2"
MAX_QUERY_CHARACTERS = 2000
MAX_QUERY_TERMS = 64

HAN_RUN = re.compile(f"[{HAN}]+")
_WORD = re.compile(r"[^\W_]+")
_CODE_NAME = re.compile(r"\b(?:\d+[-(]?[a-z]{1,3}|[a-z]{1,3}-?\d+)\b")
_DIGITS_OR_LETTERS = re.compile(r"\d+|[a-z]+")
STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about am an and any are as at be been being but by can could did do does for from had has have
        he her him his how i if in into is it its me my of on or our s she should so t than that the their
        them then there these they this those to us was we were what when where which who whom whose why
        will with would you your""",
    )
)
# A search keeps those that are no stop words, but none of them tells what a text is about.
SMALL_TALK = STOP_WORDS.union(
    re.findall(
        r"\w+",
        """after again all also before both d each else get give got hello here hi just let like ll m many may
        me more most much must no not now off ok okay only other out over please re same shall some still such
        tell thank thanks today tomorrow too under until up ve very while yes yesterday""",
    )
)


def indexable(text: str) -> str:
    """Returns what an FTS5 table with TOKENIZER is given in place of the text."""
    return text if text.isascii() else HAN_RUN.sub(_singles_and_pairs, unicodedata.normalize("NFKC", text))


def pairs_of(characters: str) -> list[str]:
    """Returns each two neighbours in a run of Chinese characters."""
    return list(map(str.__add__, characters, characters[1:]))


def query_terms(query: str, most: int = MAX_QUERY_TERMS) -> list[str]:
    """Returns a query's words, without the small words of English unless it has no others."""
    text = indexable(query[:MAX_QUERY_CHARACTERS]).lower()
    terms = list(dict.fromkeys([*_WORD.findall(text), *_other_spellings(text)]))
    return ([term for term in terms if term not in STOP_WORDS] or terms)[:most]


def match_any(terms: list[str]) -> str:
    """Builds the text for MATCH. Each term is quoted, so that no word is taken for an operator."""
    return " OR ".join(f'"{term}"' for term in terms) or '""'


def _other_spellings(text: str) -> Iterator[str]:
    """Yields `401 k` for `401k`, and `401k` for `401(k)`, as the index parts words at punctuation alone."""
    for word in _CODE_NAME.findall(text):
        yield " ".join(_DIGITS_OR_LETTERS.findall(word)) if word.isalnum() else "".join(_WORD.findall(word))


def _singles_and_pairs(run: re.Match[str]) -> str:
    return f" {' '.join([*run[0], *pairs_of(run[0])])} "
