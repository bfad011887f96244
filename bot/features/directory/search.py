"""Who matches, best first. Near matches are tried only where nothing else is found."""

import asyncio
import re
from array import array
from collections.abc import Iterable, Sequence
from itertools import islice, product

from bot.features.directory.store import Directory
from bot.features.directory.terms import NUMBERS, SOUNDS, code, pieces, words
from tools.text import has_han

EXACT, PARTIAL, NEAR = "exact", "partial", "near"
Tier = tuple[str, set[int]]  # how well, and who

# One letter off in anything shorter is mostly another name.
_MIN_TYPO_LETTERS, _MIN_TYPO_HAN, _MIN_START_LETTERS = 4, 3, 3
_MAX_WORDS, _MAX_READINGS = 12, 200
_EMAIL = re.compile(r"[^\s<>(),:;]+@[^\s<>(),:;]*\w")
_UNIT = re.compile(r"(?<=\w)(\s+(department|dept|team)\.?|部门|团队|部)$", re.IGNORECASE)


class Search:
    def __init__(self, staff: Directory, import_id: int) -> None:
        self._staff = staff
        self._import_id = import_id

    async def find(self, query: str, department: str, manager: str) -> list[Tier]:
        """Those who pass every filter given, each in one tier."""
        filters = []
        if department:
            tiers = await self._match(department, ["department"])
            if not tiers or tiers[0][0] == NEAR:
                tiers = await self._match(_UNIT.sub("", department), ["department"]) or tiers
            filters.append(tiers)
        if manager:  # the best tier alone: 张三's team is not 张三禾's
            filters.append((await self._match(manager, ["manager"]))[:1])
        if not all(filters):
            return []
        within: set[int] | None = None
        for tiers in filters:
            passed = set().union(*(people for _, people in tiers))
            within = passed if within is None else within & passed
        if query:
            found = await self._match(query, ["name", "title", "department", "location"], within)
        else:
            found = _narrow(filters[0], within)
        if any(tiers[0][0] == NEAR for tiers in filters):
            return [(NEAR, people) for _, people in found]
        return found

    async def _match(self, text: str, fields: list[str], within: set[int] | None = None) -> list[Tier]:
        """The first field matters most, and it alone is matched in any word order."""
        main, email = fields[0], _EMAIL.search(text)
        kind = "code" if main == "name" else main
        by_code = await self._under([kind], [code(email[0] if email else text)])
        parts = words(text)
        if email or (by_code and main == "name" and any(map(str.isdigit, text))):
            return _narrow([(EXACT, by_code)], within)
        if not 0 < len(parts) <= _MAX_WORDS:
            return []
        orders = ["".join(parts[turn:] + parts[:turn]) for turn in range(len(parts))]
        kinds = [f"{field} word" for field in fields]
        typed = [word for chunk in text.split() for word in words(chunk)]  # 张三 研发部 is two words
        needed = list(dict.fromkeys(piece for word in typed for piece in pieces(word)))
        tiers = [
            (EXACT, by_code | await self._under([main], orders[:1])),
            (EXACT, await self._under([main], orders[1:])),
            (EXACT, await self._under(fields[1:], orders[:1])),
            (PARTIAL, await self._with_all(kinds[:1], needed) | await self._under(kinds[:1], orders[:1])),
        ]
        if fields[1:]:
            tiers.append((PARTIAL, await self._with_all(kinds, needed)))
        if found := _narrow(tiers, within):
            return found
        tiers = [
            (NEAR, await self._under([main], await self._same_sound(orders[0]))),
            (NEAR, await self._under(fields, await self._one_typo_from(orders))),
            (NEAR, await self._under([main], [parts[0] + parts[-1]] if parts[2:] else [])),  # a middle name
        ]
        return _narrow(tiers, within) or _narrow([(NEAR, await self._one_word_off(kinds, needed))], within)

    async def _entries(self, kinds: list[str], texts: Iterable[str]) -> list[bytes]:
        terms = [f"{kind}:{text}" for text in texts for kind in kinds]
        return await self._staff.entries(self._import_id, terms) if terms else []

    async def _under(self, kinds: list[str], texts: Iterable[str]) -> set[int]:
        return set(_numbers(await self._entries(kinds, texts)))

    async def _with_all(self, kinds: list[str], needed: list[str]) -> set[int]:
        return _common([await self._entries(kinds, [word]) for word in needed])

    async def _one_word_off(self, kinds: list[str], needed: list[str]) -> set[int]:
        """Those with all of the words, if one may be cut short or mistyped."""
        as_typed = {word: await self._entries(kinds, [word]) for word in needed}
        found: set[int] = set()
        for word in filter(str.isalpha, needed):
            others = [entries for other, entries in as_typed.items() if other != word]
            if all(others):
                loose = await self._entries(kinds, await self._one_typo_from([word]))
                for kind in kinds if len(word) >= _MIN_START_LETTERS else ():
                    loose += await self._staff.entries_starting(self._import_id, f"{kind}:{word}")
                found |= _common([loose, *others])
        return found

    async def _one_typo_from(self, texts: list[str]) -> list[str]:
        """Spellings in the directory that are one edit from any of these, which are equally long."""
        size, least = len(texts[0]), _MIN_TYPO_HAN if has_han(texts[0]) else _MIN_TYPO_LETTERS
        if size < least or not texts[0].isalpha():
            return []
        sizes = map(str, range(max(size - 1, _MIN_TYPO_HAN), size + 2))
        return await asyncio.to_thread(_one_edit_from, texts, await self._entries(["length"], sizes))

    async def _same_sound(self, text: str) -> list[str]:
        """The pinyin of a Chinese name, since a slip in typing one gives a character that sounds alike."""
        if len(text) < 2 or not all(map(has_han, text)):
            return []
        lines = b"".join(await self._staff.entries(self._import_id, [SOUNDS])).decode().splitlines()
        readings = [[line.split()[0] for line in lines if character in line] for character in text]
        return ["".join(reading) for reading in islice(product(*readings), _MAX_READINGS)]


def _numbers(entries: list[bytes]) -> Sequence[int]:
    return array(NUMBERS, b"".join(entries))


def _common(groups: list[list[bytes]]) -> set[int]:
    """Those who stand in some entry of every group."""
    fewest, *others = sorted(map(_numbers, groups), key=len)
    return set(fewest).intersection(*others) if fewest else set()


def _narrow(tiers: list[Tier], within: set[int] | None) -> list[Tier]:
    """The tiers that hold somebody who is within the filters, and in no better tier."""
    kept: list[Tier] = []
    for quality, people in tiers:
        fresh = people if within is None else people & within
        for _, better in kept:
            fresh = fresh - better
        if fresh:
            kept.append((quality, fresh))
    return kept


def _one_edit_from(texts: list[str], entries: list[bytes]) -> list[str]:
    from rapidfuzz.distance import OSA
    from rapidfuzz.process import extract

    spellings = b"\n".join(entries).decode().split()
    return [
        spelling
        for text in texts
        for spelling, _, _ in extract(text, spellings, scorer=OSA.distance, score_cutoff=1, limit=None)
    ]
