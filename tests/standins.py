"""Loopback stand-ins for Open-Meteo and SearXNG, with their reply shapes and their traps.

meteo = OpenMeteo()
async with serve(meteo.app()) as url: ...  # f"{url}/v1/forecast", f"{url}/v1/search"
"""

import asyncio
import unicodedata
from contextlib import asynccontextmanager
from datetime import datetime, timedelta

from aiohttp import web


@asynccontextmanager
async def serve(app):
    """Run an app on a free loopback port, and yield its URL."""
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


class StandIn:
    def __init__(self):
        self.hang = False  # take requests, and never answer
        self.instead = None  # a function that makes the response to every request
        self.requests = []  # their URLs

    def app(self):
        @web.middleware
        async def switches(request, handler):
            self.requests.append(request.rel_url)
            while self.hang:
                await asyncio.sleep(0.05)
            return self.instead() if self.instead else await handler(request)

        app = web.Application(middlewares=[switches])
        app.add_routes(self.routes())
        return app


COUNTRIES = {
    "CN": ("China", "中国"),
    "US": ("United States", "美国"),
    "FR": ("France", "法国"),
    "DE": ("Germany", "德国"),
    "GB": ("United Kingdom", "英国"),
    "IN": ("India", "印度"),
    "JP": ("Japan", "日本"),
    "PT": ("Portugal", "葡萄牙"),
    "BR": ("Brazil", "巴西"),
    "CV": ("Cabo Verde", "佛得角"),
}
# (name in English, in Chinese), (region likewise, its abbreviation), country, latitude, longitude, population
PLACES = [
    (("Beijing", "北京"), ("Chongqing", "重庆市", ""), "CN", 30.73, 108.67, 0),
    (("Beijing", "北京"), ("Sichuan", "四川", ""), "CN", 30.97, 103.94, 0),
    (("Beijing", "北京市"), ("Beijing", "北京市", ""), "CN", 39.91, 116.40, 18_960_744),
    (("Shanghai", "上海"), ("Shanghai", "上海市", ""), "CN", 31.22, 121.46, 22_315_474),
    (("Tokyo", "东京"), ("Tokyo", "东京都", ""), "JP", 35.69, 139.69, 8_336_599),
    (("Berlin", "柏林"), ("Berlin", "柏林", ""), "DE", 52.52, 13.41, 3_426_354),
    (("Paris", "巴黎"), ("Texas", "得克萨斯州", "TX"), "US", 33.66, -95.56, 24_782),
    (("Paris", "巴黎"), ("Île-de-France", "法兰西岛", ""), "FR", 48.85, 2.35, 2_138_551),
    (("London", "伦敦"), ("England", "英格兰", ""), "GB", 51.51, -0.13, 7_556_900),
    (("Greenwich", "格林尼治"), ("England", "英格兰", ""), "GB", 51.48, 0, 30_578),
    (("Bathinda", "珀丁达"), ("Punjab", "旁遮普邦", ""), "IN", 30.21, 74.94, 285_788),
    (("Bath", "巴斯"), ("England", "英格兰", ""), "GB", 51.38, -2.36, 94_782),
    (
        ("Porto Alegre", "阿雷格里港"),
        ("Rio Grande do Sul", "南里奥格兰德州", ""),
        "BR",
        -30.03,
        -51.23,
        1_372_741,
    ),
    (("Porto", "波尔图"), ("Porto", "波尔图", ""), "PT", 41.15, -8.61, 249_633),
    (("Newport News", "纽波特纽斯"), ("Virginia", "弗吉尼亚州", "VA"), "US", 36.98, -76.43, 186_247),
    (("Newport", "纽波特"), ("Wales", "威尔士", ""), "GB", 51.59, -3.0, 161_506),
    (("Praia Grande", "大普拉亚"), ("São Paulo", "圣保罗州", ""), "BR", -24.01, -46.4, 250_027),
    (("Praia", "普拉亚"), ("Praia", "普拉亚", ""), "CV", 14.93, -23.51, 113_364),
    (("Frankfurt", "法兰克福"), ("Bavaria", "巴伐利亚", ""), "DE", 49.68, 10.53, 150),
    (("Frankfurt am Main", "美因河畔法兰克福"), ("Hesse", "黑森", ""), "DE", 50.12, 8.68, 650_000),
]


def _fold(text):
    return "".join(
        c for c in unicodedata.normalize("NFKD", text.strip().lower()) if not unicodedata.combining(c)
    )


class OpenMeteo(StandIn):
    """Everywhere it is clear and 3.1 °C now; tomorrow it rains, with a chance of 80%."""

    def __init__(self):
        super().__init__()
        self.now = datetime(2027, 1, 2, 12, 15)
        self.nulls = set()  # variables that come back as null

    def routes(self):
        return [web.get("/v1/search", self.search), web.get("/v1/forecast", self.forecast)]

    async def search(self, request):
        name, _, qualifier = map(_fold, request.query["name"].partition(","))
        language = int(request.query.get("language") == "zh")
        results = []
        for names, region, code, latitude, longitude, population in PLACES:
            # The language picks the names searched. Two characters match exactly, more match a prefix.
            searched = {_fold(names[0]), _fold(names[language])}
            found = name in searched or (len(name) > 2 and any(n.startswith(name) for n in searched))
            if found and (not qualifier or qualifier in map(_fold, (*region, code, *COUNTRIES[code]))):
                place = {
                    "id": len(results) + 1,
                    "name": names[language],
                    "latitude": latitude,
                    "longitude": longitude,
                    "country_code": code,
                    "country": COUNTRIES[code][language],
                    "admin1": region[language],
                    "population": population,
                }
                results.append({key: value for key, value in place.items() if value})
        reply = {"results": results[: int(request.query.get("count", 10))]} if results else {}
        return web.json_response({**reply, "generationtime_ms": 0.6})

    async def forecast(self, request):
        query = request.query
        midnight = self.now.replace(hour=0, minute=0)
        first_hour = self.now.replace(minute=0) if "forecast_hours" in query else midnight
        hours = [first_hour + timedelta(hours=n) for n in range(int(query.get("forecast_hours", 168)))]
        days = [midnight + timedelta(days=n) for n in range(int(query.get("forecast_days", 7)))]

        def value(variable, time):
            rains = (time - midnight).days == 1
            if variable in self.nulls:
                return None
            if "temperature" in variable:
                celsius = {"temperature_2m_max": 6.0, "temperature_2m_min": -2.0, "apparent_temperature": 0.0}
                degrees = celsius.get(variable, 3.1)
                return (
                    round(degrees * 1.8 + 32, 1) if query.get("temperature_unit") == "fahrenheit" else degrees
                )
            return {
                "weather_code": 63 if rains else 0,
                "precipitation_probability": 80 if rains else 0,
                "precipitation_probability_max": 80 if rains else 0,
                "relative_humidity_2m": 40,
                "wind_speed_10m": 7.5 if query.get("wind_speed_unit") == "mph" else 12.0,
            }[variable]

        def table(name, times, layout):
            columns = {v: [value(v, time) for time in times] for v in query[name].split(",")}
            return {"time": [time.strftime(layout) for time in times], **columns}

        current = {key: column[0] for key, column in table("current", [self.now], "%Y-%m-%dT%H:%M").items()}
        return web.json_response(
            {
                "latitude": float(query["latitude"]),
                "longitude": float(query["longitude"]),
                "timezone": "Asia/Shanghai",
                "utc_offset_seconds": 28800,
                "current": {**current, "interval": 900},
                "hourly": table("hourly", hours, "%Y-%m-%dT%H:%M"),
                "daily": table("daily", days, "%Y-%m-%d"),
            }
        )


class Searxng(StandIn):
    def __init__(self):
        super().__init__()
        self.json_enabled = True
        self.unresponsive_engines = []
        self.results = [self.hit("https://example.com/tea", "Tea", "Steep green tea for two minutes.")]

    @staticmethod
    def hit(url, title="", content="", published=None):
        found = {"url": url, "title": title, "content": content, "publishedDate": published}
        return {**found, "engine": "duckduckgo", "engines": ["duckduckgo"], "score": 1.0}

    def routes(self):
        return [web.get("/search", self.search)]

    async def search(self, request):
        query = request.query.get("q", "")
        if not self.json_enabled or request.query.get("format") != "json":
            return web.Response(status=403, text="<h1>Forbidden</h1>", content_type="text/html")
        if not query:
            return web.json_response({"error": "No query"}, status=400)
        if any(word.startswith("!!") for word in query.split()):
            raise web.HTTPFound("/outside")
        empty = {key: [] for key in ("answers", "corrections", "infoboxes", "suggestions")}
        return web.json_response(
            {
                "query": query,
                "results": self.results,
                **empty,
                "unresponsive_engines": self.unresponsive_engines,
            }
        )
