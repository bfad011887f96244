"""`get_weather`: find the place that was meant, then its forecast, on Open-Meteo."""

import asyncio
import re
import unicodedata
from dataclasses import replace
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import Field

from tools.base import Json, Tool, ToolError
from tools.builtin.service import LazySession, Service
from tools.decorator import tool
from tools.text import has_han

CREDIT = "[Weather data by Open-Meteo.com](https://open-meteo.com/)"
HOURS_PER_ROW = 3
# A longer name wins only with this many times the people, as Frankfurt am Main does over a village.
LONGER_NAME_FACTOR = 100

_HOURLY = ["weather_code", "temperature_2m", "precipitation_probability"]
_DAILY = ["weather_code", "temperature_2m_min", "temperature_2m_max", "precipitation_probability_max"]
_ADVICE = {400: "Its URL or API key may be wrong.", 429: "Its request limit is used up; try later."}
_COUNTRY_CODES = {"uk": "gb", "usa": "us", "uae": "ae"}
_CONDITIONS = {  # by WMO code
    0: "clear", 1: "mainly clear", 2: "partly cloudy", 3: "overcast", 45: "fog", 48: "rime fog",
    51: "light drizzle", 53: "drizzle", 55: "heavy drizzle",
    56: "light freezing drizzle", 57: "heavy freezing drizzle",
    61: "light rain", 63: "rain", 65: "heavy rain", 66: "light freezing rain", 67: "heavy freezing rain",
    71: "light snow", 73: "snow", 75: "heavy snow", 77: "snow grains",
    80: "light rain showers", 81: "rain showers", 82: "heavy rain showers",
    85: "light snow showers", 86: "heavy snow showers",
    95: "thunderstorm", 96: "thunderstorm with hail", 99: "thunderstorm with heavy hail",
}  # fmt: skip


def weather_tool(session: LazySession, forecast_url: str, geocoding_url: str) -> Tool:
    forecasts = Service("The weather service", session, forecast_url, _ADVICE)
    geocoder = Service("The weather service's place search", session, geocoding_url, _ADVICE)

    @tool(public=True, outbound=True)
    async def get_weather(
        city: Annotated[str, Field(description="In English, like Beijing or Paris, Texas")],
        unit: Literal["celsius", "fahrenheit"] = "celsius",
    ) -> Json:
        """Get a city's weather now and for 7 days, with the chance of rain.
        Use for any forecast or umbrella question; not for past weather."""
        place = await _find_place(geocoder, city)
        forecast = await forecasts.get(
            latitude=place.get("latitude", 0),  # a field that is zero is left out
            longitude=place.get("longitude", 0),
            timezone="auto",
            current="temperature_2m,apparent_temperature,relative_humidity_2m,weather_code,wind_speed_10m",
            hourly=",".join(_HOURLY),
            daily=",".join(_DAILY),
            forecast_hours=24,
            forecast_days=7,
            temperature_unit=unit,
            wind_speed_unit="kmh" if unit == "celsius" else "mph",
        )
        return {"place": _label(place), **_report(forecast, unit), "source": "Open-Meteo.com"}

    return replace(get_weather, credit=CREDIT)


async def _find_place(geocoder: Service, city: str) -> Json:
    parts = [part.strip() for part in unicodedata.normalize("NFKC", city).split(",") if part.strip()]
    if not parts or len(city) > 200:
        raise ToolError("Give the name of a city.", "CITY_NOT_FOUND")
    name, *regions = parts
    namesakes = await _search(geocoder, name)
    places = [place for place in namesakes if all(_lies_in(place, region) for region in regions)]
    if regions and not places:  # the service knows abbreviations, such as CA, that its replies lack
        places = await _search(geocoder, ", ".join(parts))
    if places:
        return places[0]
    known = "; ".join(dict.fromkeys(map(_label, namesakes[:5])))
    hint = f"Places of that name: {known}." if known else "Check the spelling, or try its English name."
    raise ToolError(f"No city called {city!r} was found. {hint}", "CITY_NOT_FOUND")


async def _search(geocoder: Service, name: str) -> list[Json]:
    """Finds the places of that name, the likeliest first."""
    language = "zh" if has_han(name) else "en"
    # Two characters only match exactly, so 北京 finds villages and misses 北京市.
    stem = name.removesuffix("市")
    spellings = [stem, f"{stem}市"] if language == "zh" else [name]
    replies = await asyncio.gather(*(geocoder.get(name=s, count=100, language=language) for s in spellings))
    places = (place for reply in replies for place in reply.get("results", []))
    return sorted(places, key=lambda place: _likelihood(place, _fold(name)), reverse=True)


def _likelihood(place: Json, asked: str) -> tuple[bool, float]:
    """Ranks a place that matched by prefix, so that Bath is never Bathinda, nor Porto Porto Alegre."""
    name, people = _fold(place["name"]).removesuffix(" city"), place.get("population", 0)
    if not name.startswith(asked) or name == asked:  # the first was found by another name, as Bombay is
        return True, people
    return not re.match("[a-z]", name[len(asked) :]), people / LONGER_NAME_FACTOR


def _lies_in(place: Json, region: str) -> bool:
    names = {_fold(place.get(key, "")) for key in ("country", "country_code", "admin1", "admin2")}
    return _COUNTRY_CODES.get(_fold(region), _fold(region)) in names


def _fold(name: str) -> str:
    """Strips a name of case, accents, dots, and the suffix of a Chinese city or province."""
    return re.sub("[\u0300-\u036f.]|[市省]$", "", unicodedata.normalize("NFKD", name.casefold()))


def _label(place: Json) -> str:
    return ", ".join(dict.fromkeys(place[key] for key in ("name", "admin1", "country") if key in place))


def _report(forecast: Json, unit: str) -> Json:
    degrees, speed = ("°C", "km/h") if unit == "celsius" else ("°F", "mph")
    now = forecast["current"]
    today = date.fromisoformat(now["time"][:10])

    def day(time: str) -> str:
        when = date.fromisoformat(time[:10])
        return {0: "today", 1: "tomorrow"}.get((when - today).days, f"{when:%A}")

    def outlook(codes: list[Any], temperatures: list[Any], chances: list[Any]) -> str:
        known = _known(temperatures)
        ends = dict.fromkeys(map(str, (min(known), max(known))) if known else ())
        return _sentence(
            ("{}", _CONDITIONS.get(max(_known(codes), default=-1))),
            ("{}" + degrees, " to ".join(ends) or None),
            ("{}% chance of rain", max(_known(chances), default=None)),
        )

    days = {
        f"{day(time)} {time}": outlook([code], [low, high], [chance])
        for time, code, low, high, chance in _rows(forecast.get("daily", {}), _DAILY)
    }
    hours = _rows(forecast.get("hourly", {}), _HOURLY)
    spans = {}
    for start in range(0, min(len(hours), 24), HOURS_PER_ROW):
        times, *columns = map(list, zip(*hours[start : start + HOURS_PER_ROW], strict=True))
        spans[f"{day(times[0])} from {times[0][11:]}"] = outlook(*columns)
    return {
        "local_time": f"{today:%A} {now['time'].replace('T', ' ')}",
        "now": _sentence(
            ("{}", _CONDITIONS.get(now.get("weather_code"))),
            ("{}" + degrees, now.get("temperature_2m")),
            ("feels like {}" + degrees, now.get("apparent_temperature")),
            ("humidity {}%", now.get("relative_humidity_2m")),
            ("wind {} " + speed, now.get("wind_speed_10m")),
        ),
        "days": days,
        "next_24_hours": spans,
    }


def _rows(table: Json, columns: list[str]) -> list[tuple[Any, ...]]:
    """Turns the service's columns into rows that begin with the time. A missing column gives None."""
    times = table.get("time", [])
    return list(zip(times, *(table.get(column, [None] * len(times)) for column in columns), strict=True))


def _known(values: list[Any]) -> list[Any]:
    return [value for value in values if value is not None]


def _sentence(*parts: tuple[str, object]) -> str:
    """Joins the parts that have a value. A null is left out, never shown as zero."""
    return ", ".join(words.format(value) for words, value in parts if value is not None) or "no data"
