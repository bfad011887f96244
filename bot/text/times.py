"""Times as people and the model give them, and as the model is told them."""

import re
import unicodedata
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from tools import ToolError

_NUMBER = r"(\d+(?:\.\d+)?)"
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_DURATION = re.compile(rf"P(?:{_NUMBER}W)?(?:{_NUMBER}D)?(?:T(?:{_NUMBER}H)?(?:{_NUMBER}M)?(?:{_NUMBER}S)?)?")


def moment_of(when: str, now: datetime, direction: int = 1) -> datetime:
    """Reads a time or a duration as a moment in UTC. Days keep the time of day; hours are real hours."""
    when = when.strip().upper()
    try:
        if duration := _DURATION.fullmatch(when):
            weeks, days, hours, minutes, seconds = (
                direction * float(number or 0) for number in duration.groups()
            )
            day = now + timedelta(weeks=weeks, days=days) if weeks or days else now
            return day.astimezone(UTC) + timedelta(hours=hours, minutes=minutes, seconds=seconds)
        if re.search(r"\d[T ]\d", when):
            given = datetime.fromisoformat(when)
            return (given if given.tzinfo else given.replace(tzinfo=now.tzinfo)).astimezone(UTC)
    except (ValueError, OverflowError):
        pass
    fault = "Give a date with a time, such as 2030-01-31T09:00, or a duration, such as PT90M or P2D."
    raise ToolError(fault, "INVALID_ARGUMENTS")


def past_moment_of(when: str, now: datetime, ends: bool = False) -> datetime:
    """Reads a past moment. A duration counts back; a bare date is its start, or its end if it `ends`."""
    when = when.strip().removeprefix("-")
    if _DATE.fullmatch(when):
        when += "T23:59:59.999" if ends else "T00:00"
    return moment_of(when, now, direction=-1)


def start_of_day(typed: str, zone: ZoneInfo) -> float | None:
    """Reads a date as the timestamp of its start. The year must come first, as 03/04/2027 is ambiguous."""
    text = unicodedata.normalize("NFKC", typed).strip()
    if not (parts := re.fullmatch(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?", text)):
        return None
    year, month, day = map(int, parts.groups())
    try:
        return datetime(year, month, day, tzinfo=zone).timestamp()
    except ValueError:
        return None


def written(moment: datetime) -> str:
    return f"{moment.isoformat(timespec='minutes')} ({moment:%A})"
