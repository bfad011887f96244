"""Times as the model gives them to a tool, and as it is told them."""

import re
from datetime import UTC, datetime, timedelta

from tools import ToolError

_NUMBER = r"(\d+(?:\.\d+)?)"
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_DURATION = re.compile(rf"P(?:{_NUMBER}W)?(?:{_NUMBER}D)?(?:T(?:{_NUMBER}H)?(?:{_NUMBER}M)?(?:{_NUMBER}S)?)?")


def moment_of(when: str, now: datetime, direction: int = 1) -> datetime:
    """In UTC. Across a change of the clocks, days keep the time of day, and hours are real hours."""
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
    """A duration counts back. A date alone stands for its start, or for its end if it `ends` a period."""
    when = when.strip().removeprefix("-")
    if _DATE.fullmatch(when):
        when += "T23:59:59.999" if ends else "T00:00"
    return moment_of(when, now, direction=-1)


def written(moment: datetime) -> str:
    return f"{moment.isoformat(timespec='minutes')} ({moment:%A})"
