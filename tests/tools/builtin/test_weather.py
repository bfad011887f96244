import asyncio
import traceback
from contextlib import aclosing
from datetime import datetime

import pytest
from aiohttp import web

from tests.standins import OpenMeteo, serve
from tools.base import ToolError
from tools.builtin.service import LazySession
from tools.builtin.weather import weather_tool

KEY = "s3cret-key"


@pytest.fixture
def meteo():
    return OpenMeteo()


@pytest.fixture
async def ask(meteo):
    async with serve(meteo.app()) as url, aclosing(LazySession()) as session:
        tool = weather_tool(session, f"{url}/v1/forecast?apikey={KEY}", f"{url}/v1/search?apikey={KEY}")
        assert tool.public and "https://open-meteo.com/" in tool.credit
        yield lambda city, **more: tool.run(tool.validate({"city": city, **more}), None)


async def test_the_report_marks_today_and_tomorrow_in_words(ask):
    report = await ask("Berlin")
    assert report["place"] == "Berlin, Germany"
    assert report["local_time"] == "Saturday 2027-01-02 12:15"
    assert report["now"] == "clear, 3.1°C, feels like 0.0°C, humidity 40%, wind 12.0 km/h"
    assert list(report["days"].items())[:3] == [
        ("today 2027-01-02", "clear, -2.0 to 6.0°C, 0% chance of rain"),
        ("tomorrow 2027-01-03", "rain, -2.0 to 6.0°C, 80% chance of rain"),
        ("Monday 2027-01-04", "clear, -2.0 to 6.0°C, 0% chance of rain"),
    ]
    assert (len(report["days"]), len(report["next_24_hours"])) == (7, 8)
    assert report["source"] == "Open-Meteo.com"


async def test_a_span_of_hours_shows_its_worst_hour(ask, meteo):
    meteo.now = datetime(2027, 1, 2, 22, 30)
    assert (await ask("Berlin"))["next_24_hours"]["today from 22:00"] == "rain, 3.1°C, 80% chance of rain"


async def test_fahrenheit_comes_with_miles_an_hour(ask):
    now = (await ask("Berlin", unit="fahrenheit"))["now"]
    assert now == "clear, 37.6°F, feels like 32.0°F, humidity 40%, wind 7.5 mph"


@pytest.mark.parametrize(
    ("city", "place", "latitude"),
    [
        ("北京", "北京市, 中国", "39.91"),
        ("北京市", "北京市, 中国", "39.91"),
        ("上海市", "上海, 上海市, 中国", "31.22"),
        ("北京，四川省", "北京, 四川, 中国", "30.97"),
        (" beijing ", "Beijing, China", "39.91"),
        ("Paris", "Paris, Île-de-France, France", "48.85"),
        ("Paris, Texas, U.S.A.", "Paris, Texas, United States", "33.66"),
        ("Paris, TX", "Paris, Texas, United States", "33.66"),
        ("London, UK", "London, England, United Kingdom", "51.51"),
        ("Bath", "Bath, England, United Kingdom", "51.38"),
        ("Porto", "Porto, Portugal", "41.15"),
        ("Porto Alegre", "Porto Alegre, Rio Grande do Sul, Brazil", "-30.03"),
        ("Newport", "Newport, Wales, United Kingdom", "51.59"),
        ("Praia", "Praia, Cabo Verde", "14.93"),
        ("Frankfurt", "Frankfurt am Main, Hesse, Germany", "50.12"),
        ("Greenwich", "Greenwich, England, United Kingdom", "51.48"),
    ],
)
async def test_it_finds_the_place_that_was_meant(ask, meteo, city, place, latitude):
    assert (await ask(city))["place"] == place
    assert meteo.requests[-1].query["latitude"] == latitude


@pytest.mark.parametrize(
    "city", ["Xyzzyville", "不存在的城", "", " , ", "Berlin&count=1", "x" * 9000], ids=len
)
async def test_a_made_up_city_is_not_found(ask, city):
    with pytest.raises(ToolError) as failure:
        await ask(city)
    assert failure.value.code == "CITY_NOT_FOUND"


async def test_a_namesake_in_another_country_is_offered_but_never_assumed(ask):
    with pytest.raises(ToolError, match="Places of that name: Berlin, Germany"):
        await ask("Berlin, Japan")


async def test_a_null_is_left_out_and_never_read_as_zero(ask, meteo):
    meteo.nulls = {
        "weather_code",
        "precipitation_probability",
        "precipitation_probability_max",
        "temperature_2m",
    }
    report = await ask("Berlin")
    assert report["days"]["tomorrow 2027-01-03"] == "-2.0 to 6.0°C"
    assert set(report["next_24_hours"].values()) == {"no data"}


async def test_the_api_key_goes_with_every_request(ask, meteo):
    await ask("Berlin")
    assert [url.query["apikey"] for url in meteo.requests] == [KEY, KEY]


@pytest.mark.parametrize(
    "response",
    [
        lambda: web.json_response({"error": True, "reason": f"Bad key {KEY}"}, status=400),
        lambda: web.json_response({"error": True, "reason": "Daily API request limit exceeded."}, status=429),
        lambda: web.Response(text="<html>Sign in</html>"),
        lambda: web.json_response([]),
        lambda: web.Response(status=302, headers={"Location": f"/v1/search?apikey={KEY}"}),
    ],
)
async def test_a_failing_service_is_reported_without_the_key_or_the_city(ask, meteo, caplog, response):
    meteo.instead = response
    with pytest.raises(ToolError, match="weather service") as failure:
        await ask("Berlin")
    assert failure.value.code == "TOOL_FAILED"
    assert KEY not in "".join(traceback.format_exception(failure.value)) + caplog.text
    assert "failed" in caplog.text and "Berlin" not in caplog.text


async def test_a_call_cancelled_while_the_service_hangs_does_not_spoil_the_next(ask, meteo):
    meteo.hang = True
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(ask("北京"), 0.1)
    meteo.hang = False
    assert (await ask("北京"))["place"] == "北京市, 中国"
