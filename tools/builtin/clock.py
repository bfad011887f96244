"""`get_current_time`: the date and time, here or in another zone."""

import asyncio
import re
from datetime import UTC, datetime, timedelta, tzinfo
from datetime import timezone as fixed_offset
from zoneinfo import ZoneInfo

from tools.base import ToolContext, ToolError
from tools.decorator import tool
from tools.zones import zone_key, zone_of_place

_OFFSET = re.compile(r"(?:utc|gmt)?_?([+-])(0?\d|1[0-4])(?::?([0-5]\d))?")


@tool(public=True)
async def get_current_time(context: ToolContext, timezone: str | None = None) -> dict[str, str]:
    """Get the current date, time and weekday. Use whenever they matter; never guess them.
    Give timezone (IANA) only if asked about another place."""
    name = zone_key(timezone or "")
    zone = await asyncio.to_thread(_find_zone, name) if name else context.timezone
    return describe(datetime.now(zone))


def describe(moment: datetime) -> dict[str, str]:
    offset = f"{moment:%z}"
    return {
        "date": f"{moment:%Y-%m-%d}",
        "time": f"{moment:%H:%M:%S}",
        "weekday": f"{moment:%A}",
        "timezone": str(moment.tzinfo),
        "utc_offset": f"{offset[:3]}:{offset[3:]}",
    }


def _find_zone(name: str) -> tzinfo:
    if name in ("utc", "gmt"):
        return UTC
    if match := _OFFSET.fullmatch(name):
        sign, hours, minutes = match.groups("0")
        return fixed_offset(timedelta(hours=int(sign + hours), minutes=int(sign + minutes)))
    if key := zone_of_place(name):
        return ZoneInfo(key)
    raise ToolError("No such time zone. Give an IANA name, such as America/New_York.", "UNKNOWN_TIMEZONE")
