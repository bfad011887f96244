"""How much of one text's wording stands in another, in any inflection."""

import re
import threading
from functools import cache, cached_property

from bot.store.connection import sqlite3
from bot.text.keywords import SMALL_TALK, TOKENIZER, indexable, pairs_of
from tools.text import HAN, has_han

MAX_CHARACTERS = 2000  # of a text whose wording is looked for

# Words that ask or join, which a document would not repeat.
_ASKING = re.compile(
    r"""\bhow\ (?:long|often|far|soon)\b | \b(?:do|does|did|is|are|wo)n['’]?t\b
      | \b(?:need|want|know|(?:any|some)(?:one|body)|sorry|pl[sz]|whats|wondering|supposed|going|possible
            |quick\ question|any\ ideas?|help\ me|figure\ out|(?:next|this)\ week)\b
      | 请问|请教|想?问一?下|想问|麻烦|不好意思|有人|知道|告诉|大家
      | [我咱]们(?:公司)?|一下|如果|的话|关于|(?:什么|啥)规定
      | 怎么[样办]?|如何|为?什么|多少钱?|多久|哪一?[个些里儿]?
      | 是否|能否|有没有|(\w)不\1|可以|允许|需要|应?该|行吗
      | [的了吗呢吧啊呀我你是有要能几那这和在去想把谁啥] | (?<![成首])都""",
    re.VERBOSE,
)
_WORD = re.compile(rf"[{HAN}]+|\d+|[^\W\d_{HAN}]+")


class Wording:
    """The words of a text that carry its meaning. Two Chinese characters count as one word."""

    def __init__(self, text: str) -> None:
        words = _WORD.findall(_ASKING.sub(" ", text[:MAX_CHARACTERS].casefold()))
        self._runs = {word for word in words if has_han(word)}
        self._others = set(words) - self._runs - SMALL_TALK
        self.size = len(self._others) + sum(map(len, self._runs)) / 2

    @cached_property
    def _stems(self) -> set[str]:
        return stems_of(" ".join(self._others))

    def count_in(self, stems: set[str]) -> float:
        """Counts those of its words that are among the stems of another text."""
        # A Chinese character counts as part of a pair, or by itself if it stands alone.
        neighbourhoods = (run[max(at - 1, 0) : at + 2] for run in self._runs for at in range(len(run)))
        characters = sum(not stems.isdisjoint(pairs_of(near) or [near]) for near in neighbourhoods)
        return len(self._stems & stems) + characters / 2

    def groups(self, share: float) -> list[list[str]]:
        """Deals its terms into so many groups that a text with that share of it holds all of one."""
        may_lack = int(self.size * (1 - share) * (2 if self._runs else 1))
        words = (word for word in self._others if word.isalpha() and len(word) > 1)  # not the parts of 401k
        terms = sorted({*words, *"".join(self._runs)})
        return [terms[start :: may_lack + 1] for start in range(may_lack + 1)]

    def share_in(self, stems: set[str]) -> float:
        distinct = self.size - len(self._others) + len(self._stems)  # `day` and `days` are one
        return self.count_in(stems) / distinct if distinct else 0


def stems_of(text: str) -> set[str]:
    """Returns the terms under which keyword search would find a text, with 401k as 401 and k."""
    db = _stemmer(threading.get_ident())
    db.execute("INSERT INTO texts VALUES (?)", (indexable(" ".join(_WORD.findall(text))),))
    stems = {stem for (stem,) in db.execute("SELECT term FROM terms")}
    db.rollback()
    return stems


@cache
def _stemmer(thread_id: int) -> sqlite3.Connection:
    """Returns that thread's empty index, as SQLite offers its stemmer in no other way."""
    db = sqlite3.connect(":memory:", check_same_thread=False)
    db.execute(f"CREATE VIRTUAL TABLE texts USING fts5(text, content = '', tokenize = '{TOKENIZER}')")
    db.execute("CREATE VIRTUAL TABLE terms USING fts5vocab(texts, row)")
    return db
