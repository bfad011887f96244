"""Telling words: those that give away what a text is about."""

import re
import unicodedata
from urllib.parse import unquote

from bot.text.keywords import HAN_RUN, SMALL_TALK, pairs_of
from tools.text import HAN, is_year

MIN_DIGITS = 4

_PART = re.compile(rf"[^\W_{HAN}]+")
_COMPOUND = re.compile(rf"[^\W_{HAN}]+(?:_[^\W_{HAN}]+)+")  # such as a login or a key
_AMOUNT = re.compile(r"\d+(?:[,.']\d{3})+")  # such as 85,000
_PHONE = re.compile(r"\d+(?:(?:[ .-]|\) ?| \()\d+)+")  # such as 1 (202) 555-0110
_DATE = re.compile(r"(?<!\d)(?:19|20)\d\d-\d\d-\d\d(?:t\d\d)?(?!\d)")


def telling_words(text: str) -> set[str]:
    """Returns a text's words, long numbers and Chinese pairs, without stop words and years."""
    text = _DATE.sub(" ", unicodedata.normalize("NFKC", unquote(text)).casefold())
    words = {*_PART.findall(text), *_COMPOUND.findall(text)}
    words.update(re.sub(r"\D", "", number) for number in (*_AMOUNT.findall(text), *_PHONE.findall(text)))
    pairs = {pair for run in HAN_RUN.findall(text) for pair in pairs_of(run)}
    return pairs | set(filter(_is_telling, words))


def _is_telling(word: str) -> bool:
    if word.isdecimal():
        return len(word) >= MIN_DIGITS and not is_year(word)
    return word not in SMALL_TALK
