"""A source and its syncs, in words."""

from collections import Counter
from collections.abc import Callable

from bot.features.documents.arguments import UNIT_SECONDS
from bot.features.documents.syncing.store import Failure, Followed
from bot.features.documents.syncing.sync import Outcome
from bot.locales import as_list, literal, say

Quote = Callable[[str], str]


def describe(
    followed: Followed,
    language: str,
    quote: Quote = literal,
    time: Callable[[float], str] = lambda at: f"<t:{at:.0f}:R>",
) -> list[str]:
    """Returns the lines on a source, its last success and its last failure. They are Markdown by default."""
    pace = "sync.every" if followed.every_s else "sync.by_hand"
    lines = [
        say(language, pace, source=quote(followed.address), duration=_duration(followed.every_s, language))
    ]
    if followed.succeeded_at:
        lines.append(say(language, "sync.last_success", time=time(followed.succeeded_at)))
    if followed.failed_at:
        cause = cause_of(followed.failure, language, quote)
        lines.append(say(language, "sync.last_failure", time=time(followed.failed_at), cause=cause))
    return lines


def cause_of(failure: Failure, language: str, quote: Quote) -> str:
    cause = failure.sentences[language]
    if not failure.pages:
        return cause
    return say(
        language, "sync.pages_failed", count=failure.pages, file=quote(failure.first_page), cause=cause
    )


def summary(counts: Counter[Outcome], language: str) -> str:
    parts = (say(language, f"sync_count.{outcome}", count=count) for outcome, count in counts.items())
    return as_list(language, parts)


def _duration(seconds: int, language: str) -> str:
    unit = next(unit for unit, size in UNIT_SECONDS.items() if seconds % size == 0)
    return say(language, f"sync_every.{unit}", count=seconds // UNIT_SECONDS[unit])
