"""Which proxy a request takes, and the login in a URL.

aiohttp's `trust_env` would also send passwords from ~/.netrc.
"""

import re
from base64 import b64encode
from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import quote, urlsplit
from urllib.request import getproxies, proxy_bypass


def proxy_for(url: str) -> str | None:
    """Picks a URL's proxy by HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY. Loopback never takes one."""
    parts, proxies = urlsplit(url), getproxies()
    if proxies.get("all", "").startswith("socks"):  # often set for other programs; our clients lack SOCKS
        del proxies["all"]
    proxy, host = proxies.get(parts.scheme) or proxies.get("all"), parts.hostname or ""
    direct = ["127.0.0.0/8", "::1", *proxies.get("no", "").split(",")]
    if not proxy or host == "localhost" or any(_covers(entry.strip(), host) for entry in direct):
        return None
    if proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    return with_login_encoded(proxy if "://" in proxy else f"http://{proxy}")


def with_login_encoded(url: str) -> str:
    """Encodes a URL's user and password, as aiohttp refuses a backslash or a bracket there."""
    return re.sub(r"^\w+://[^/?#]*@", lambda start: quote(start[0], safe="%:/@"), url)


def basic_authorization(user: str | None, password: str | None) -> str:
    """Returns the value of the Authorization header for a URL's login."""
    login = f"{user or ''}:{password or ''}"
    return f"Basic {b64encode(login.encode()).decode()}"


def _covers(entry: str, host: str) -> bool:
    """Matches the NO_PROXY forms that urllib does not know: `10.0.0.0/8` and `*.example.com`."""
    with suppress(ValueError):
        return ip_address(host) in ip_network(entry, strict=False)
    return entry.startswith("*") and host.endswith(entry[1:].lower())
