"""Settings: the environment first, then `.env` in the working directory."""

import os
import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import parse_qsl, urlsplit
from zoneinfo import ZoneInfo

import tzlocal
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, Json, ValidationError

from bot.config.envfile import CURLY_QUOTES, read_env_file
from bot.config.envfile import SettingsError as SettingsError
from bot.config.proxies import proxy_passwords
from tools.zones import zone_named, zone_names

OPENAI_URL = "https://api.openai.com/v1"
ENV_FILE = Path(".env")
# What comes along when a value is pasted, or passes through a program that keeps quotes.
_WRAPPING = " \t\r\n\xa0\u200b\u3000\ufeff\"'`" + CURLY_QUOTES


def same_server(url: str, other: str) -> bool:
    return urlsplit(url)[:2] == urlsplit(other)[:2]


def runs_here(model: str) -> bool:
    return model == "local" or model.endswith(".gguf")


def _one_line(text: str) -> str:
    if re.search(r"[\x00-\x1f]", text):
        raise ValueError("holds a line break or the like. Close its quotes, and use single ones round a \\")
    return text


def _secret(text: str) -> str:
    text = re.sub(r"(?i)^(bot|bearer)\s+", "", text).strip(_WRAPPING)
    if not text.isascii():
        raise ValueError("holds a character that no token or key has. Copy it again")
    return text


def _database_key(text: str) -> str:
    if not re.fullmatch(r"[0-9a-fA-F]{64}", text):
        raise ValueError("must be 64 hex digits (0-9, a-f), as `deskhand setup` makes them. Copy it again")
    return text


def _web_address(url: str) -> str:
    with suppress(ValueError):  # its text would quote the URL
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and " " not in url:
            return url
    raise ValueError("must be a URL that starts with http:// or https://, with no spaces and a valid port")


def _base_url(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(path=re.sub(r"(/chat/completions)?/*$", "", parts.path), fragment="").geturl()


def _ids(text: str) -> list[int]:
    words = re.findall(r"""[^\s,，、;；\[\]"']+""", text)
    if not words or not all(re.fullmatch(r"\d{1,19}", word) and 0 < int(word) < 2**63 for word in words):
        raise ValueError("must be server ids, which are numbers, with commas between them")
    return list(dict.fromkeys(map(int, words)))


def _name(text: str) -> str:
    if not text.isascii() and not text.endswith(".gguf"):
        raise ValueError("holds a character that no such name has, perhaps an invisible one. Type it again")
    return text.lower() if text.lower() in ("auto", "required", "none", "local") else text


def _path(text: str) -> str:
    return os.path.expanduser(_one_line(text))  # noqa: PTH111 - Path's raises for an unknown user


def _zone(name: str) -> ZoneInfo:
    if not name:
        # A machine with no zone at all runs on UTC, which tzlocal returns with a warning.
        with suppress(LookupError, ValueError, OSError), warnings.catch_warnings(action="ignore"):
            return tzlocal.get_localzone()
        raise ValueError("must be set, as this machine's zone has no name. Give one such as Europe/Paris")
    if re.fullmatch(r"[A-Z][a-z]+/[A-Z]\w+|UTC", name):  # spares reading the name of every zone
        with suppress(LookupError, ValueError, OSError):
            return ZoneInfo(name)
    if zone := zone_named(name):
        return ZoneInfo(zone)
    places = {key.rpartition("/")[2]: zone for key, zone in zone_names().items() if "Etc/" not in zone}
    close = get_close_matches(name.lower().rpartition("/")[2], places, 1, 0.8)
    raise ValueError(f"must be an IANA time zone, such as {places[close[0]] if close else 'Asia/Shanghai'}")


Line = Annotated[str, AfterValidator(_one_line)]
Name = Annotated[Line, AfterValidator(_name)]
Secret = Annotated[Line, AfterValidator(_secret)]
Url = Annotated[Line, AfterValidator(_web_address)]
BaseUrl = Annotated[Url, AfterValidator(_base_url)]
Ids = Annotated[tuple[int, ...], BeforeValidator(_ids)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Settings(BaseModel):
    """Holds the settings. Each field is the variable of the same name in capitals."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    discord_token: Secret = Field("", repr=False)
    openai_base_url: BaseUrl = OPENAI_URL
    openai_api_key: Secret = Field("", repr=False)
    model: Name = ""
    model_extra_body: Json[dict[str, Any]] = {}
    fallback_model: Name = ""
    fallback_base_url: BaseUrl | None = None
    fallback_api_key: Secret = Field("", repr=False)
    fallback_extra_body: Json[dict[str, Any]] = {}
    embedding_model: Name = ""
    embedding_base_url: BaseUrl | None = None
    embedding_api_key: Secret = Field("", repr=False)
    tool_choice: Name = "auto"
    max_rounds: int = Field(5, ge=1)
    tool_timeout: Seconds = 5
    model_timeout: Seconds = 60
    database_path: Annotated[Path, BeforeValidator(_path)] = Path("deskhand.db")
    database_key: Annotated[str, AfterValidator(_database_key)] = Field("", repr=False)
    server_ids: Ids = ()
    plugin_server_ids: Ids = ()
    questions_per_minute: int = Field(12, ge=1)
    timezone: Annotated[ZoneInfo, BeforeValidator(_zone)] = Field("", validate_default=True)
    weather_api_url: Url = Field("https://api.open-meteo.com/v1/forecast", repr=False)
    geocoding_api_url: Url = Field("https://geocoding-api.open-meteo.com/v1/search", repr=False)
    searxng_url: Url | None = Field(None, repr=False)
    git_token: Secret = Field("", repr=False)
    notion_token: Secret = Field("", repr=False)
    notion_api_url: Url = Field("https://api.notion.com/v1", repr=False)

    @property
    def embedded(self) -> bool:
        return runs_here(self.model)

    def key_for(self, url: str | None, own_key: str) -> str:
        """Returns the key for a further endpoint. The main endpoint's key goes to no other server."""
        shares_server = same_server(url or self.openai_base_url, self.openai_base_url)
        return own_key or (self.openai_api_key if shares_server else "")

    @property
    def secrets(self) -> list[str]:
        """Lists the values that must never reach a log."""
        found = [self.discord_token, self.openai_api_key, self.fallback_api_key, self.embedding_api_key]
        found += [self.database_key, self.git_token, self.notion_token, *proxy_passwords()]
        urls = (self.openai_base_url, self.fallback_base_url, self.embedding_base_url, self.searxng_url)
        for url in filter(None, (*urls, self.weather_api_url, self.geocoding_api_url, self.notion_api_url)):
            parts = urlsplit(url)
            found += [parts.password or "", *(v for k, v in parse_qsl(parts.query) if "key" in k.lower())]
        return [secret for secret in found if secret]


NAMES = [field.upper() for field in Settings.model_fields]


def saved_variables() -> dict[str, str]:
    return read_env_file(ENV_FILE, NAMES)


def read_variables() -> dict[str, str]:
    """Reads `.env` and the environment. `.env` is not put into the environment, which children inherit."""
    return saved_variables() | {name: value.strip() for name, value in os.environ.items() if value.strip()}


def parse_settings(variables: Mapping[str, str], *, needs: tuple[str, ...] = ()) -> Settings:
    """Returns the settings, or raises SettingsError. `needs` names the variables that must be set."""
    settings, faults = sift_settings(variables, needs=needs)
    if faults:
        raise SettingsError("\n".join(faults.values()))
    return settings


def sift_settings(
    variables: Mapping[str, str], *, needs: tuple[str, ...] = ()
) -> tuple[Settings, dict[str, str]]:
    """Returns the settings, with a default in place of each bad one, and the faults by variable."""
    given = {name.lower(): value for name in NAMES if (value := variables.get(name, "").strip(_WRAPPING))}
    faults = {name: f"{name} is not set" for name in needs if name.lower() not in given}
    try:
        settings = Settings.model_validate(given)
    except ValidationError as error:
        for fault in error.errors():
            name = str(fault["loc"][0]).upper()
            faults[name] = f"{name}: {fault['msg'].removeprefix('Value error, ')}"
        sound = {field: value for field, value in given.items() if field.upper() not in faults}
        if "OPENAI_BASE_URL" in faults:  # the key is not for the default's host
            sound.pop("openai_api_key", None)
        settings = Settings.model_validate(sound | ({"timezone": "UTC"} if "TIMEZONE" in faults else {}))
    hosted = settings.openai_base_url == OPENAI_URL and "OPENAI_BASE_URL" not in faults
    if "MODEL" in needs and hosted and not settings.embedded and "openai_api_key" not in given:
        faults["OPENAI_API_KEY"] = (
            "OPENAI_API_KEY is not set (or set OPENAI_BASE_URL to a server that needs no key)"
        )
    return settings, faults
