"""How Chinese names are read."""

import unicodedata
from collections import defaultdict
from functools import cache
from itertools import islice, product

from pypinyin.pinyin_dict import pinyin_dict

from bot.features.directory.importing.vocabulary import VOCABULARY
from bot.features.directory.terms import fold

_SURNAMES: dict[str, str] = VOCABULARY["pinyin"]["surnames"]
_GIVEN_NAMES: dict[str, str] = VOCABULARY["pinyin"]["given_names"]
_MAX_READINGS = 6


def readings(name: str) -> list[tuple[str, str]]:
    """Returns the ways to read a name in pinyin, each as surname and given name."""
    cut = 2 if name[:2] in _SURNAMES else 1
    surnames = _SURNAMES.get(name[:cut], "").split() or _syllables(name[0])
    given_names = map("".join, islice(product(*map(_syllables, name[cut:])), _MAX_READINGS))
    return list(product(surnames, given_names))


def sounds() -> str:
    """Lists each syllable with the characters that are read so, which lets the bot do without pypinyin."""
    characters = defaultdict(list)
    for character in map(chr, range(0x4E00, 0xA000)):
        for syllable in {*_syllables(character), *_SURNAMES.get(character, "").split()}:
            characters[syllable].append(character)
    return "\n".join(f"{syllable} {''.join(alike)}" for syllable, alike in sorted(characters.items()))


@cache
def _syllables(character: str) -> list[str]:
    if character in _GIVEN_NAMES:
        return _GIVEN_NAMES[character].split()
    usual = unicodedata.normalize("NFD", pinyin_dict.get(ord(character), character).split(",")[0])
    # ü is typed as v or u, and passports have yu.
    return list(dict.fromkeys(fold(usual.replace("u\u0308", spelt)) for spelt in ("v", "u", "yu")))
