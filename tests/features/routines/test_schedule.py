from datetime import datetime
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.features.routines.schedule import checked_cron, due_time, times_after
from tools import ToolError

BERLIN = ZoneInfo("Europe/Berlin")
EVE_OF_SUMMER_TIME = datetime(2027, 3, 27, 9, tzinfo=BERLIN)


@pytest.mark.parametrize(
    ("when", "due"),
    [
        ("PT90M", "2027-03-27T10:30:00+01:00"),
        ("pt1.5h", "2027-03-27T10:30:00+01:00"),
        ("P1D", "2027-03-28T09:00:00+02:00"),
        ("PT24H", "2027-03-28T10:00:00+02:00"),
        ("P1WT1H", "2027-04-03T10:00:00+02:00"),
        ("2027-03-28T09:00", "2027-03-28T09:00:00+02:00"),
        ("2027-03-28 02:30", "2027-03-28T03:30:00+02:00"),
        ("2027-03-28T09:00Z", "2027-03-28T11:00:00+02:00"),
    ],
)
def test_times_are_right_across_a_change_of_the_clocks(when, due):
    assert due_time(when, EVE_OF_SUMMER_TIME).isoformat() == due


@pytest.mark.parametrize(
    "when", ["2027-03-27T08:59", "PT0S", "2027-03-29", "P1M", "tomorrow", "P99999999999D", "9999-01-01T00:00"]
)
def test_a_time_that_is_past_vague_or_far_off_is_refused(when):
    with pytest.raises(ToolError):
        due_time(when, EVE_OF_SUMMER_TIME)


@pytest.mark.parametrize(
    ("cron", "after", "times"),
    [
        ("0 9 * * MON", "2027-03-21T00:00+01:00", ["03-22T09:00+01:00", "03-29T09:00+02:00"]),
        ("0 9 * * 1", "2027-10-24T00:00+02:00", ["10-25T09:00+02:00", "11-01T09:00+01:00"]),
        ("30 2 * * *", "2027-03-27T09:00+01:00", ["03-28T03:00+02:00", "03-29T02:30+02:00"]),
        ("0 2,3 * * *", "2027-03-27T09:00+01:00", ["03-28T03:00+02:00", "03-29T02:00+02:00"]),
        ("30 2 * * *", "2027-10-30T09:00+02:00", ["10-31T02:30+02:00", "11-01T02:30+01:00"]),
        ("30 2 * * *", "2027-10-31T02:10+01:00", ["11-01T02:30+01:00"]),  # a late run, in the repeated hour
        ("0 9 31 * *", "2027-01-01T00:00+01:00", ["01-31T09:00+01:00", "03-31T09:00+02:00"]),
        ("0 9 L * *", "2027-02-01T00:00+01:00", ["02-28T09:00+01:00", "03-31T09:00+02:00"]),
    ],
)
def test_a_cron_line_gives_the_right_times_once_each(cron, after, times):
    found = islice(times_after(cron, datetime.fromisoformat(after).timestamp(), BERLIN), len(times))
    assert [datetime.fromtimestamp(t, BERLIN).isoformat(timespec="minutes")[5:] for t in found] == times


@settings(max_examples=60)
@given(
    st.sampled_from(["Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "UTC"]).map(ZoneInfo),
    st.integers(0, 59),
    st.integers(0, 3),
)
def test_a_daily_routine_runs_once_on_each_day_of_a_year(zone, minute, hour):
    due, days = datetime(2027, 1, 1, 12, tzinfo=zone).timestamp(), []
    for _ in range(365):  # each from the run before it, as the bot does
        due = next(times_after(f"{minute} {hour} * * *", due + 1.5, zone))
        days.append(datetime.fromtimestamp(due, zone).date())
    assert all((later - earlier).days == 1 for earlier, later in pairwise(days))


@pytest.mark.parametrize(
    ("cron", "code"),
    [
        ("*/14 * * * *", "REPEATS_TOO_OFTEN"),
        ("*/25 * * * *", "REPEATS_TOO_OFTEN"),  # from :50 to :00
        ("0,5 9 1 1 *", "REPEATS_TOO_OFTEN"),
        ("5,55 0,23 * * *", "REPEATS_TOO_OFTEN"),  # across midnight
        ("0 0 9 * * MON", "INVALID_ARGUMENTS"),
        ("0 9 30 2 *", "INVALID_ARGUMENTS"),
        ("0 9 */15 2 1#2", "INVALID_ARGUMENTS"),  # never
        ("weekly", "INVALID_ARGUMENTS"),
    ],
)
def test_a_line_that_is_wrong_or_too_frequent_is_refused(cron, code):
    with pytest.raises(ToolError) as refusal:
        checked_cron(cron, EVE_OF_SUMMER_TIME)
    assert refusal.value.code == code


@given(st.lists(st.text("0125*/,-#LWMON", min_size=1, max_size=4) | st.just("*"), min_size=5, max_size=5))
def test_any_line_is_refused_or_has_a_next_time(fields):
    try:
        cron = checked_cron("  ".join(fields), EVE_OF_SUMMER_TIME)
    except ToolError:
        return
    assert next(times_after(cron, EVE_OF_SUMMER_TIME.timestamp(), BERLIN)) > EVE_OF_SUMMER_TIME.timestamp()
