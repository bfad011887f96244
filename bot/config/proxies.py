"""The proxy variables, which libraries read from the environment and not from `.env`."""

import os
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import unquote, urlsplit

PROXIES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY")


def export_proxies(saved: Mapping[str, str]) -> None:
    """Copies the proxy variables of `.env` into the environment, unless it has them in either case."""
    in_any_case = {name.upper(): value for name, value in saved.items()}
    for name in (*PROXIES, "NO_PROXY"):
        if value := _value(name) or in_any_case.get(name):
            os.environ[name] = os.environ[name.lower()] = value


def proxy_passwords() -> list[str]:
    found = []
    for name in PROXIES:
        with suppress(ValueError):
            if password := urlsplit("//" + _value(name).rpartition("://")[2]).password:
                found += [password, unquote(password)]
    return found


def _value(name: str) -> str:
    return (os.environ.get(name.lower()) or os.environ.get(name, "")).strip()
