from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from tools.base import ToolContext, ToolError
from tools.builtin.clock import describe, get_current_time

CONTEXT = ToolContext(1, "Ada", 2, 3, ZoneInfo("Asia/Kathmandu"))


async def ask(**arguments):
    return await get_current_time.run(get_current_time.validate(arguments), CONTEXT)


@pytest.mark.parametrize("arguments", [{}, {"timezone": None}, {"timezone": " "}])
async def test_it_tells_the_present_moment_in_the_servers_zone(arguments):
    before = datetime.now(UTC).replace(microsecond=0)
    now = await ask(**arguments)
    assert before <= datetime.fromisoformat("{date}T{time}{utc_offset}".format(**now)) <= datetime.now(UTC)
    assert (now["timezone"], now["utc_offset"]) == ("Asia/Kathmandu", "+05:45")


@pytest.mark.parametrize(
    ("typed", "zone"),
    [
        ("Asia/Tokyo", "Asia/Tokyo"),
        (" asia/tokyo ", "Asia/Tokyo"),
        ("New York", "America/New_York"),
        ("Asia/Beijing", "Asia/Shanghai"),
        ("北京时间", "Asia/Shanghai"),
        ("utc", "UTC"),
        ("GMT+8", "UTC+08:00"),
        ("UTC -3:30", "UTC-03:30"),
        ("-0030", "UTC-00:30"),
    ],
)
async def test_a_zone_is_found_however_it_is_typed(typed, zone):
    assert (await ask(timezone=typed))["timezone"] == zone


@pytest.mark.parametrize(
    "typed", ["Mars/Olympus", "EST", "CST", "../zone.tab", "Asia", "UTC+25", "\0", "a" * 999]
)
async def test_an_unknown_or_ambiguous_zone_is_refused(typed):
    with pytest.raises(ToolError) as refusal:
        await ask(timezone=typed)
    assert refusal.value.code == "UNKNOWN_TIMEZONE"


def test_summer_time_and_the_weekday_are_right():
    assert describe(datetime(2027, 7, 4, 9, 5, tzinfo=ZoneInfo("America/New_York"))) == {
        "date": "2027-07-04",
        "time": "09:05:00",
        "weekday": "Sunday",
        "timezone": "America/New_York",
        "utc_offset": "-04:00",
    }
