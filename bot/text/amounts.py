"""How people write an amount in a cell: with signs, separators and a unit."""

import re
from unicodedata import normalize

_UNIT = r"""(?:[A-Z]{0,2}[$¢£¥₠-₿฿] | USD|EUR|GBP|CNY|RMB|JPY|CHF|CAD|AUD|NZD|HKD|TWD|SGD|INR|KRW
    | SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|AED | [Kk]r\.? | Rs\.? | zł | Kč
    | 人民币 | [美欧港日]?元 | 円 | % | kg|km|pcs|days?|hours?|hrs? | 小时 | 公[斤里] | [天个台件人次])"""
_AMOUNT = re.compile(
    rf"""(?P<before>[-+(\ ]* (?P<prefix>{_UNIT})? [-+(\ ]*)
         (?P<digits>[.,]?[0-9](?:[0-9.,'’\ ]*[0-9])?) (?P<exponent>[eE][-+][0-9]{{1,2}})? (?:[.,]-)?
         \ ?(?P<scale>[万亿])? (?P<after>[)\ ]* (?P<suffix>{_UNIT})? \)?-?)""",
    re.VERBOSE,
)


def match_amount(cell: str) -> re.Match[str] | None:
    return _AMOUNT.fullmatch(normalize("NFKC", cell).replace("−", "-").replace("–", "-"))
