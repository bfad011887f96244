"""Who matches, best first. Near matches are tried only where nothing else is found."""

import asyncio
import re
from collections.abc import Collection, Iterable, Mapping
from functools import reduce
from itertools import islice, product

from bot.features.directory.roster import Roster
from bot.features.directory.terms import SOUNDS, code, codes, numbers_in, pieces, spelt_out, turns, words
from tools.text import has_han

EXACT, PARTIAL, NEAR = QUALITIES = "exact", "partial", "near"
Tier = tuple[str, set[int]]  # how well, and who

NAMES = ["name", "other_name"]
QUERIED = [*NAMES, "title", "department", "location"]

# One letter off in anything shorter is mostly another name.
_MIN_TYPO_LETTERS, _MIN_TYPO_HAN, _MIN_START_LETTERS = 4, 3, 3
_MAX_WORDS, _MAX_READINGS, _MAX_MANAGERS = 12, 200, 20
_EMAIL = re.compile(r"[^\s<>(),:;]+@[^\s<>(),:;]*\w")
_UNIT = re.compile(r"(?<=\w)(\s+(department|dept|team|office)\.?|部门|团队|部|办公室)$", re.IGNORECASE)


class Search:
    """One search, for someone to whom the `closed` fields neither show nor match."""

    def __init__(self, roster: Roster, closed: Collection[str]) -> None:
        self._roster = roster
        self._closed = closed
        self._read: dict[str, bytes] = {}  # by term

    async def find(self, query: str, filters: Mapping[str, str]) -> list[Tier]:
        """Finds those who match the query and pass every filter, each in one tier."""
        passing = [await self._filter(field, text) for field, text in filters.items()]
        within = reduce(set.intersection, map(_everyone, passing)) if passing else None
        if passing and not within:
            return []
        found = await self._match(query, QUERIED, within) if query else [(EXACT, within or set())]
        for tiers in passing:
            found = _through_best(found, tiers)
        return found

    async def _filter(self, field: str, text: str) -> list[Tier]:
        """Matches a filter, if need be without a word such as "team" at its end."""
        if field in self._closed:
            return []
        if field == "manager":
            return await self._team_of(text)
        tiers = await self._match(text, [field])
        if not tiers or tiers[0][0] == NEAR:
            tiers = await self._match(_UNIT.sub("", text), [field]) or tiers
        return tiers

    async def _team_of(self, text: str) -> list[Tier]:
        """Finds a manager's team, by the best kind of match alone: 张三's team is not 张三禾's."""
        teams = (await self._by_managers_cell(text))[:1]
        for quality, numbers in (await self._match(text, NAMES))[:1]:
            managers = await self._roster.people(sorted(numbers)[:_MAX_MANAGERS])
            reports = [await self._roster.reports_of(*one) for one in managers.items()]
            teams.append((quality, set().union(*reports)))
        best = min((quality for quality, _ in teams), key=QUALITIES.index, default=EXACT)
        return _narrow([tier for tier in teams if tier[0] == best])

    async def _by_managers_cell(self, text: str) -> list[Tier]:
        """Matches the managers' cells, but not by an email or a staff number that is closed."""
        if "email" in self._closed and "@" in text:
            return []
        if "id" not in self._closed:
            return await self._match(text, ["manager"])
        if any(map(str.isdigit, text)):
            return []
        return _narrow([(PARTIAL, await self._with_all(["manager word"], _needed(text)))])

    async def _match(self, text: str, fields: list[str], within: set[int] | None = None) -> list[Tier]:
        """Matches a text in the open fields. Müller also finds Mueller; the index does the reverse."""
        fields = [field for field in fields if field not in self._closed]
        found = await self._match_as_spelt(text, fields, within)
        if spelt_out(text) != text:
            found += await self._match_as_spelt(spelt_out(text), fields, within)
            found.sort(key=lambda tier: QUALITIES.index(tier[0]))
            found = _narrow([tier for tier in found if tier[0] != NEAR] or found)
        return found

    async def _match_as_spelt(self, text: str, fields: list[str], within: set[int] | None) -> list[Tier]:
        """Matches a text in tiers. Names, or else the only field, come first and match in any order."""
        main = [field for field in fields if field in NAMES] or fields
        rest = fields[len(main) :]
        kinds = [f"{field} word" for field in fields]
        email = _EMAIL.search(text)
        as_code = code(email[0] if email else text)
        parts, needed = words(text), _needed(text)
        orders = turns(parts)
        if not 0 < len(parts) <= _MAX_WORDS:
            return []
        is_like_code = email or any(map(str.isdigit, text))
        if not is_like_code:  # what the exact and partial tiers need, in one query
            await self._load(
                [f"code:{as_code}", *_terms(fields, orders), *_terms(kinds, [*needed, orders[0]])]
            )
        by_code = await (self._by_code(as_code) if "name" in main else self._under(main, [as_code]))
        if email or (by_code and "name" in main and is_like_code):
            return _narrow([(EXACT, by_code)], within)
        main_kinds = kinds[: len(main)]
        tiers = [
            (EXACT, by_code | await self._under(main, orders[:1])),
            (EXACT, await self._under(main, orders[1:])),
            (EXACT, await self._under(rest, orders[:1])),
            (PARTIAL, await self._with_all(main_kinds, needed) | await self._under(main_kinds, orders[:1])),
        ]
        if rest:
            tiers.append((PARTIAL, await self._with_all(kinds, needed)))
        if found := _narrow(tiers, within):
            return found
        without_middle_names = [parts[0] + parts[-1]] if len(parts) > 2 else []
        tiers = [
            (NEAR, await self._under(main, await self._same_sound(orders[0]))),
            (NEAR, await self._under(fields, await self._one_typo_from(orders))),
            (NEAR, await self._under(main, without_middle_names)),
        ]
        return _narrow(tiers, within) or _narrow([(NEAR, await self._one_word_off(kinds, needed))], within)

    async def _by_code(self, text: str) -> set[int]:
        """Finds people by a staff number or email that is open. Only the rows tell which one matched."""
        found = await self._under(["code"], [text])
        if not found or not {"id", "email"}.intersection(self._closed):
            return found
        blanks = dict.fromkeys(self._closed, "")
        people = await self._roster.people(list(found))
        return {number for number, one in people.items() if text in codes(one._replace(**blanks))}

    async def _load(self, terms: Iterable[str]) -> None:
        """Reads the entries of many terms in one query, which is much quicker than one for each."""
        if unread := dict.fromkeys((term for term in terms if term not in self._read), b""):
            self._read |= unread | await self._roster.entries(list(unread))

    async def _entries(self, kinds: list[str], texts: Iterable[str]) -> list[bytes]:
        await self._load(terms := _terms(kinds, texts))
        return [self._read[term] for term in terms if self._read[term]]

    async def _under(self, kinds: list[str], texts: Iterable[str]) -> set[int]:
        """Finds those who are filed under any of the texts, in any of these kinds of term."""
        return set(numbers_in(await self._entries(kinds, texts)))

    async def _with_all(self, kinds: list[str], needed: list[str]) -> set[int]:
        return _common([await self._entries(kinds, [word]) for word in needed]) if needed else set()

    async def _one_word_off(self, kinds: list[str], needed: list[str]) -> set[int]:
        """Finds those with all of the words, if one may be cut short or mistyped."""
        as_typed = {word: await self._entries(kinds, [word]) for word in needed}
        found: set[int] = set()
        for word in filter(str.isalpha, needed):
            others = [entries for other, entries in as_typed.items() if other != word]
            if all(others):
                loose = await self._entries(kinds, await self._one_typo_from([word]))
                if len(word) >= _MIN_START_LETTERS:
                    loose += await self._roster.entries_starting(_terms(kinds, [word]))
                found |= _common([loose, *others])
        return found

    async def _one_typo_from(self, texts: list[str]) -> list[str]:
        """Finds the directory's spellings that are one edit from any of these equally long texts."""
        size, least = len(texts[0]), _MIN_TYPO_HAN if has_han(texts[0]) else _MIN_TYPO_LETTERS
        if size < least or not texts[0].isalpha():
            return []
        sizes = map(str, range(max(size - 1, _MIN_TYPO_HAN), size + 2))
        return await asyncio.to_thread(_one_edit_from, texts, await self._entries(["length"], sizes))

    async def _same_sound(self, text: str) -> list[str]:
        """Spells a Chinese name in pinyin, as a slip in typing gives a character that sounds alike."""
        if len(text) < 2 or not all(map(has_han, text)):
            return []
        await self._load([SOUNDS])
        lines = self._read[SOUNDS].decode().splitlines()
        readings = [[line.split()[0] for line in lines if character in line] for character in text]
        return ["".join(reading) for reading in islice(product(*readings), _MAX_READINGS)]


def _terms(kinds: list[str], texts: Iterable[str]) -> list[str]:
    return [f"{kind}:{text}" for text in texts for kind in kinds]


def _needed(text: str) -> list[str]:
    """Returns the words, or in Chinese the pairs of characters, that a partial match must have."""
    typed = [word for chunk in text.split() for word in words(chunk)]  # 张三 研发部 is two words
    return list(dict.fromkeys(piece for word in typed for piece in pieces(word)))


def _everyone(tiers: list[Tier]) -> set[int]:
    return tiers[0][1] if len(tiers) == 1 else set().union(*(people for _, people in tiers))


def _through_best(found: list[Tier], passing: list[Tier]) -> list[Tier]:
    """Applies a filter in its best kind of match alone, so Sales is not also Sales Operations."""
    for quality in QUALITIES:
        passed = _everyone([tier for tier in passing if tier[0] == quality])
        if kept := _narrow([(max(own, quality, key=QUALITIES.index), who) for own, who in found], passed):
            return kept
    return []


def _common(groups: list[list[bytes]]) -> set[int]:
    """Returns those who stand in some entry of every group."""
    fewest, *others = sorted(map(numbers_in, groups), key=len)
    return set(fewest).intersection(*others) if fewest else set()


def _narrow(tiers: list[Tier], within: set[int] | None = None) -> list[Tier]:
    """Keeps in each tier those who are `within` and in no better tier, and drops the empty tiers."""
    kept: list[Tier] = []
    for quality, people in tiers:
        fresh = people if within is None or within is people else people & within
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
