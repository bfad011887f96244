"""Leave requests. Copy this file to `plugins/`; it keeps `leave.jsonl` beside `.env`.

Nothing here knows of approvals: after `/permissions approval tool:request_leave manager:true`,
`request_leave` runs only once the asker's manager has agreed. See docs/approvals.md.
"""

import json
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from tools import ToolContext, ToolError, tool

BOOKINGS = Path("leave.jsonl")
DAYS_A_YEAR = 25


@tool(
    title={"en": "Leave request", "zh-CN": "请假申请"},
    labels={
        "first_day": {"en": "First day", "zh-CN": "开始日期"},
        "last_day": {"en": "Last day", "zh-CN": "结束日期"},
        "note": {"en": "Note", "zh-CN": "备注"},
    },
    writes=True,
    max_concurrent=1,
)
def request_leave(
    first_day: date, last_day: date, context: ToolContext, note: Annotated[str, Field(max_length=200)] = ""
) -> str:
    """Book days off for the asker. Use when someone asks for leave or a holiday.

    Args:
        last_day: The last day off; for a single day, the same as first_day.
        note: Anything that the asker wants to add, in their own words.
    """
    if first_day > last_day or first_day.year != last_day.year:
        raise ToolError("The days must be in order, and within one calendar year.")
    period = (first_day + timedelta(days=n) for n in range((last_day - first_day).days + 1))
    wanted = {day.isoformat() for day in period if day.weekday() < 5}
    booked = _booked(context, first_day.year)
    if not wanted or wanted & booked:
        raise ToolError("That period has no working day, or has one that is booked already.")
    left = DAYS_A_YEAR - len(booked) - len(wanted)
    if left < 0:
        raise ToolError(f"That is {len(wanted)} working days, and only {DAYS_A_YEAR - len(booked)} are left.")
    booking = {"server": context.server_id, "user": context.user_id, "days": sorted(wanted), "note": note}
    with BOOKINGS.open("a", encoding="utf-8") as bookings:
        bookings.write(json.dumps(booking, ensure_ascii=False) + "\n")
    # After an approval the asker reads this as it is, so it is written for a person.
    if context.language == "zh-CN":
        return f"已登记 {len(wanted)} 个工作日，{first_day.year} 年还剩 {left} 天。"
    return f"Working days booked: {len(wanted)}. Left in {first_day.year}: {left}."


@tool(title={"en": "Leave balance", "zh-CN": "假期余额"})
def leave_balance(context: ToolContext) -> dict[str, Any]:
    """The days off that the asker has booked this year, and how many they have left."""
    booked = _booked(context, datetime.now(context.timezone).year)
    return {"booked": sorted(booked), "days_left": DAYS_A_YEAR - len(booked)}


def _booked(context: ToolContext, year: int) -> set[str]:
    lines = BOOKINGS.read_text("utf-8").split("\n") if BOOKINGS.exists() else []
    return {
        day
        for booking in map(json.loads, filter(None, lines))
        if (booking["server"], booking["user"]) == (context.server_id, context.user_id)
        for day in booking["days"]
        if day.startswith(str(year))
    }
