"""Time zones by their IANA names or their cities, in any case."""

from functools import cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

_CHINA = ("beijing", "asia/beijing", "china", "北京", "北京时间", "上海", "中国")
_ALIASES = dict.fromkeys(_CHINA, "Asia/Shanghai") | {"香港": "Asia/Hong_Kong", "台北": "Asia/Taipei"}
_REGIONS = ("Africa/", "America/", "Asia/", "Atlantic/", "Australia/", "Europe/", "Indian/", "Pacific/")


@cache
def zone_names() -> dict[str, str]:
    """Maps each zone's name in lower case to its real name. Reads hundreds of files the first time."""
    return {name.lower(): name for name in sorted(available_timezones())} | _ALIASES


def stored_zone(name: str, otherwise: ZoneInfo) -> ZoneInfo:
    """Returns the zone of a stored name. It may be empty, or come in a backup from a machine with more."""
    try:
        return ZoneInfo(name) if name else otherwise
    except ZoneInfoNotFoundError:
        return otherwise


def zone_named(typed: str) -> str | None:
    return zone_names().get(zone_key(typed)) or zone_of_place(typed)


def zone_of_place(typed: str) -> str | None:
    """Finds the zone of a place. It takes no abbreviation but UTC: EST is an hour off New York in summer."""
    return _places().get(zone_key(typed))


@cache
def _places() -> dict[str, str]:
    names = [name for name in zone_names().values() if "/" in name or name.istitle() or name == "UTC"]
    cities = {name.rpartition("/")[2].lower(): name for name in names if name.startswith(_REGIONS)}
    return cities | {name.lower(): name for name in names} | _ALIASES


def zone_key(typed: str) -> str:
    return "_".join(typed.lower().split())
