"""Reads `mcp.json`. What it says of a fault names the place, and never quotes a value."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from tools.base import Json
from tools.text import redact

DEFAULT_TIMEOUT = 30.0
_MAX_TIMEOUT = 3600  # more is probably milliseconds, which some other hosts use
_MAX_NAME = 40  # leaves room for the tool's part of a 64-character name
_KEYS = ["command", "args", "env", "cwd", "url", "headers", "type", "timeout", "disabled"]
_KEYS += ["internal", "readOnly", "tools", "oauth"]
_OAUTH_KEYS = ["clientId", "clientSecret", "redirectUri", "scopes"]
_OTHER_SPELLINGS = {
    **dict.fromkeys(["serverUrl", "httpUrl", "baseUrl"], "url"),
    **dict.fromkeys(["transport", "transportType"], "type"),
    "includeTools": "tools",
}
_SWITCHES = {"disabled": True, "enabled": False, "isActive": False}  # and the value that skips a server
_OTHER_HOSTS_KEYS = {"name", "description", "autoApprove", "alwaysAllow"}
_VARIABLE = re.compile(r"\$\{(?:env:)?([^{}]*?)(?::-([^{}]*))?\}")
_SECRET_NAME = re.compile(r"token|secret|pass|key$|authorization", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s]+)@")


class _Fault(Exception):
    """Says what is wrong in the file."""


@dataclass(frozen=True, repr=False)
class ServerConfig:
    """One server, with its variables filled in. It has a command or a URL."""

    command: str
    args: list[str]
    env: dict[str, str]
    cwd: str
    url: str
    headers: dict[str, str]
    timeout: float
    variables: dict[str, str]  # those that it used
    transport: str  # "" unless the entry says
    internal: bool
    read_only: frozenset[str]
    tools: frozenset[str] | None  # None stands for all
    oauth: dict[str, str]  # those of its keys that have a value; scopes are joined by spaces

    @property
    def may_log_in(self) -> bool:
        """Says whether it has a URL, and no credentials of its own for the Authorization header."""
        own = "authorization" in map(str.lower, self.headers) or re.match(r"[^/]*//[^/?#]*@", self.url)
        return bool(self.url) and not own

    def without_secrets(self, text: str, tokens: Iterable[str]) -> str:
        """Hides only what is plainly a credential, for a result that must otherwise stay whole."""
        named = [*self.variables.items(), *self.env.items(), *self.headers.items(), *self.oauth.items()]
        secrets = [value.removeprefix("Bearer ") for name, value in named if _SECRET_NAME.search(name)]
        secrets += _URL_PASSWORD.findall(" ".join([self.url, *self.args, *self.env.values()]))
        return redact(text, [*secrets, *tokens], "***")

    def without_values(self, text: str, tokens: Iterable[str]) -> str:
        """Hides all that the server was given, whole or in part, for words of its own that go to the log."""
        values = [*self.variables.values(), *self.env.values(), *self.headers.values(), self.url]
        values += [self.oauth["clientSecret"]] if "clientSecret" in self.oauth else []
        values += [argument for argument in self.args if len(argument) >= 16]
        parts = re.findall(r"[\w-]{8,}", " ".join(values)) + _URL_PASSWORD.findall(" ".join(values))
        return redact(text, [*values, *parts, *tokens], "***", shortest=1)


class Config(NamedTuple):
    """What the file says of its servers, by their names."""

    entries: dict[str, ServerConfig]  # the usable ones
    problems: dict[str, str]  # a cause for each one that is not, or for the whole file
    disabled: set[str]


def read_config(path: Path, variables: Mapping[str, str]) -> Config:
    try:
        servers = _read_servers(path)
    except _Fault as fault:
        return Config({}, {path.name: str(fault)}, set())
    entries, problems = {}, {}
    wanted = [(key, raw) for key, raw in servers.pairs if not _disabled(raw)]
    uses = Counter(server_name(key) for key, _ in wanted)
    for key, raw in wanted:
        name = server_name(key)
        try:
            if not 0 < len(name) <= _MAX_NAME:
                raise _Fault(f"give the server a name of 1 to {_MAX_NAME} of A-Z, a-z, 0-9 and -")
            if uses[name] > 1:
                raise _Fault(f"more than one server is named {name}")
            entries[name] = _read_entry(raw, variables)
        except _Fault as fault:
            problems[name or key] = f'{path.name}, in "{key}": {fault}'
    return Config(entries, problems, {server_name(key) for key, raw in servers.pairs if _disabled(raw)})


def server_name(key: str) -> str:
    """Makes a name with no `__` inside or `_` at its end, so `server__*` covers no other server's tools."""
    return re.sub(r"[^A-Za-z0-9-]+", "_", key).strip("_")


class _Object(dict[str, Any]):
    """A JSON object that remembers a key given twice, where a dict would silently keep the last."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs

    def refuse_repeats(self) -> None:
        for key, count in Counter(key for key, _ in self.pairs).items():
            if count > 1:
                raise _Fault(f'"{key}" is given twice')


def _read_servers(path: Path) -> _Object:
    try:
        document = json.loads(path.read_bytes(), object_pairs_hook=_Object)
    except FileNotFoundError:
        return _Object([])
    except OSError as error:
        raise _Fault(f"cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise _Fault("is not UTF-8; save it as UTF-8") from None
    except json.JSONDecodeError as error:
        raise _Fault(f"line {error.lineno}, column {error.colno}: {_typo(error)}") from None
    if isinstance(document, _Object):
        document.refuse_repeats()
        if isinstance(servers := document.get("mcpServers", document.get("servers")), _Object):
            return servers
    raise _Fault('must have the form {"mcpServers": {"name": {…}}}')


def _typo(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if after.startswith(("//", "/*", "#", "```")):
        return "JSON has no comments or code fences; remove this"
    if before.endswith(",") and after.startswith(("}", "]")):
        return "remove the comma before this bracket"
    return error.msg.removesuffix(" at") if before or after else "the file is empty"


def _disabled(raw: object) -> bool:
    return isinstance(raw, dict) and any(raw.get(key) is off for key, off in _SWITCHES.items())


def _read_entry(written: object, variables: Mapping[str, str]) -> ServerConfig:
    if not isinstance(written, _Object):
        raise _Fault('must be an object with "command" or "url"')
    raw = _in_our_spelling(written)
    used: dict[str, str] = {}

    def fill(match: re.Match[str]) -> str:
        name, default = match.groups()
        if value := variables.get(name):
            return used.setdefault(name, value)
        if default is None:
            raise _Fault(f"the variable {name} is not set in the environment or .env")
        return str(default)

    def text(place: str, value: object) -> str:
        if not isinstance(value, str | int | float):
            raise _Fault(f'"{place}" must be text')
        return _VARIABLE.sub(fill, value) if isinstance(value, str) else json.dumps(value)

    def part(key: str, kind: type, form: str) -> Any:
        if not isinstance(value := raw.get(key) or kind(), kind):
            raise _Fault(f'"{key}" must have the form {form}')
        return value

    def table(key: str) -> dict[str, str]:
        return {name: text(f"{key}.{name}", v) for name, v in part(key, dict, '{"NAME": "value"}').items()}

    def names(key: str) -> frozenset[str]:
        if not isinstance(listed := raw.get(key, []), list) or not all(isinstance(n, str) for n in listed):
            raise _Fault(f'"{key}" must list the names of tools: ["one", "two"]')
        return frozenset(listed)

    command, cwd, url = (text(key, raw.get(key) or "").strip() for key in ("command", "cwd", "url"))
    if bool(command) == bool(url):
        raise _Fault('needs either "command" or "url"')
    if url and not url.lower().startswith(("http://", "https://")):
        raise _Fault('"url" must start with http:// or https://')
    args = [text(f"args[{i}]", value) for i, value in enumerate(part("args", list, '["one", "two"]'))]
    headers = {name: value.strip() for name, value in table("headers").items()}
    for name, value in headers.items():
        if not re.fullmatch(r"[ -~]*", name + value):
            raise _Fault(f'"headers.{name}" holds a character, perhaps an invisible one, that HTTP refuses')
    timeout = DEFAULT_TIMEOUT if raw.get("timeout") is None else _seconds(text("timeout", raw["timeout"]))
    oauth = _read_oauth(part("oauth", dict, '{"clientId": "…"}'), text)
    entry = ServerConfig(
        command=command,
        args=args,
        env=table("env"),
        cwd=cwd,
        url=url,
        headers=headers,
        timeout=timeout,
        variables=used,
        transport=str(raw.get("type", "")).lower(),
        internal=raw.get("internal", False),
        read_only=names("readOnly"),
        tools=names("tools") if "tools" in raw and "*" not in names("tools") else None,
        oauth=oauth,
    )
    if oauth and not entry.may_log_in:
        raise _Fault('"oauth" needs a "url", and no other credentials in "headers" or "url"')
    return entry


def _read_oauth(written: Json, text: Callable[[str, object], str]) -> dict[str, str]:
    oauth = {}
    for key, value in written.items():
        if key not in _OAUTH_KEYS and key[:1].isalpha():
            raise _Fault(f'unknown key "oauth.{key}"; "oauth" takes {", ".join(_OAUTH_KEYS)}')
        if isinstance(value, float):  # Slack's ids look like one
            raise _Fault(f'"oauth.{key}" must be in quotes')
        parts = value if key == "scopes" and isinstance(value, list) else [value or ""]
        if key in _OAUTH_KEYS and (filled := " ".join(text(f"oauth.{key}", one) for one in parts).strip()):
            oauth[key] = filled
    if "clientSecret" in oauth and "clientId" not in oauth:
        raise _Fault('"oauth.clientSecret" needs a "clientId"')
    if "redirectUri" in oauth and not re.fullmatch(r"https?://[^\s{}]+", oauth["redirectUri"]):
        raise _Fault('"oauth.redirectUri" must be an address that starts with http:// or https://')
    return oauth


def _in_our_spelling(written: _Object) -> Json:
    written.refuse_repeats()
    raw: Json = {}
    for key, value in written.items():
        ours = _OTHER_SPELLINGS.get(key, key)
        # A key such as "_note" is a comment.
        if ours not in (*_KEYS, *_SWITCHES, *_OTHER_HOSTS_KEYS) and key[:1].isalpha():
            hint = "".join(f'; did you mean "{near}"?' for near in get_close_matches(key.lower(), _KEYS, 1))
            raise _Fault(f'unknown key "{key}"{hint}')
        if key in (*_SWITCHES, "internal") and not isinstance(value, bool):
            raise _Fault(f'"{key}" must be true or false, without quotes')
        if value not in (None, "") and raw.setdefault(ours, value) != value and ours != "type":
            raise _Fault(f'"{ours}" is given twice, in two spellings')
    return raw


def _seconds(text: str) -> float:
    if not re.fullmatch(r"\d+(\.\d+)?", text) or not 0 < float(text) <= _MAX_TIMEOUT:
        raise _Fault(f'"timeout" must be seconds, above 0 and at most {_MAX_TIMEOUT}')
    return float(text)
