"""One cell, as people and spreadsheets leave it, made clean."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import lru_cache

from tzlocal.windows_tz import win_tz

from bot.features.directory.importing.vocabulary import says
from bot.features.directory.terms import unpad, words
from tools.text import HAN, has_han, shorten
from tools.zones import zone_of_place

MAX_CELL_CHARS = 200

_INVISIBLE = re.compile(
    "\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\xad\u200b\u200e\u200f\u202a-\u202e\ufeff]|_x000D_"
)
# A Chinese resident's number, and an American Social Security number.
_IDENTITY_NUMBER = re.compile(r"(?<!\d)(\d{6}(19|20)\d\d[01]\d[0-3]\d{4}[\dXx]|\d{3}-\d\d-\d{4})(?!\d)")
_KEPT_AS_TEXT = re.compile(r"""^="(.*)"$|^'(.*)$""")
_DRESSED_NUMBER = re.compile(r"\d+\.0+|\d{1,3}(,\d{3})+(\.0+)?")
_DRESSING = frozenset("='.,")
_COMMON_NAME = re.compile(r"CN=((?:\\.|[^,])+),")
_EXPONENT = re.compile(r"(\d[.,]\d+)[eE]\+?(\d\d?)")
_MENTION = re.compile(r"^<@!?(\d+)>$")
_DISCORD_ID = re.compile("[0-9]{17,19}")
_surname_comes_first = re.compile(f"[{HAN}\u3040-\u30ff\uac00-\ud7a3]").search  # also kana and Hangul
_DATE_FORMATS = (
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%Y%m%d", "%Y %m"),
    *("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y"),
)
_SPREADSHEET_DAY_ZERO = date(1899, 12, 30)
_PLACEHOLDER_DATES_END = date(1971, 1, 1)


@lru_cache(maxsize=4096)
def tidy(cell: str) -> str:
    """Returns a cell on one line and without padding, or nothing where it only says "n/a"."""
    text = unicodedata.normalize("NFC", shorten(_INVISIBLE.sub("", cell)))
    if len(text) > MAX_CELL_CHARS:
        return shorten(text, MAX_CELL_CHARS)
    return "" if len(text) <= 10 and says("nothing", text) else text


def is_identity_number(text: str) -> bool:
    return len(text) >= 11 and _IDENTITY_NUMBER.search(text) is not None


def number(text: str) -> str | None:
    """Returns a staff or phone number as it was typed, or None if a spreadsheet has cost it digits."""
    if text.isascii() and _DRESSING.isdisjoint(text):
        return text
    text = _KEPT_AS_TEXT.sub(r"\1\2", unicodedata.normalize("NFKC", text))
    if _DRESSED_NUMBER.fullmatch(text):
        return text.partition(".")[0].replace(",", "")
    if exponent := _EXPONENT.fullmatch(text):
        if len(exponent[1]) - 2 < int(exponent[2]):
            return None
        return str(int(Decimal(text.replace(",", "."))))
    return text


def discord_id(text: str) -> str:
    """Returns the id that a cell gives, bare or as a mention. A username gives nothing."""
    digits = _MENTION.sub(r"\1", text)
    return digits if _DISCORD_ID.fullmatch(digits) and int(digits) < 2**63 else ""


@lru_cache(maxsize=4096)
def zone(text: str) -> str | None:
    """Finds the time zone that an IANA name, a city or Windows' name for a zone stands for."""
    return zone_of_place(win_tz.get(text, text))


def person_name(text: str) -> str:
    """Turns "Lee, Ann" into Ann Lee, and "张 三" into 张三."""
    last, comma, first = map(str.strip, text.replace("，", ",").partition(","))
    if comma and "," not in first and "(" not in text and not says("name_suffix", first):
        return joined_name(first, last)
    return unpad(text)


def manager_name(text: str) -> str:
    """Takes Ann Lee out of Active Directory's "CN=Ann Lee,OU=…". Other commas may part two managers."""
    common_name = _COMMON_NAME.match(text)
    return unpad(common_name[1].replace("\\", "") if common_name else text)


def has_part(name: str, part: str) -> bool:
    """Says whether a name already includes this first name or surname."""
    return part in name if has_han(name) else set(words(part)) <= set(words(name))


def joined_name(first: str, last: str) -> str:
    return unpad(last + first) if all(map(_surname_comes_first, (first, last))) else f"{first} {last}".strip()


@lru_cache(maxsize=4096)
def has_passed(text: str) -> bool:
    """Says whether a date has passed: in both readings, where day and month could be either way round."""
    readings = []
    if re.fullmatch(r"\d{5}(\.\d+)?", text):
        readings.append(_SPREADSHEET_DAY_ZERO + timedelta(float(text)))
    spaced = " ".join(re.findall(r"\d+|[A-Za-z]{3,}", text)[:3])
    for layout in _DATE_FORMATS:
        with suppress(ValueError):
            readings.append(datetime.strptime(spaced, layout).date())
    return bool(readings) and all(_PLACEHOLDER_DATES_END < day < date.today() for day in readings)
