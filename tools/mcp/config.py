"""Reads `mcp.json`. What it says of a fault names the place, and never quotes a value."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from tools.base import Json
from tools.text import redact

DEFAULT_TIMEOUT = 30.0
_MAX_TIMEOUT = 3600  # more is probably milliseconds, which some other hosts use
_MAX_NAME = 40  # leaves room for the tool's part of a 64-character name
_KEYS = ["command", "args", "env", "cwd", "url", "headers", "timeout", "disabled", "type", "transport"]
_OTHER_HOSTS_KEYS = {"name", "description", "autoApprove", "alwaysAllow", "transportType"}
_VARIABLE = re.compile(r"\$\{(?:env:)?([^{}]*?)(?::-([^{}]*))?\}")
_SECRET_NAME = re.compile(r"token|secret|pass|key$|authorization", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s]+)@")


class _Fault(Exception):
    """What is wrong in the file."""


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

    def without_secrets(self, text: str) -> str:
        """For a result, which must otherwise stay whole: hides only what is plainly a credential."""
        named = [*self.variables.items(), *self.env.items(), *self.headers.items()]
        secrets = [value.removeprefix("Bearer ") for name, value in named if _SECRET_NAME.search(name)]
        secrets += _URL_PASSWORD.findall(" ".join([self.url, *self.args, *self.env.values()]))
        return redact(text, secrets, "***")

    def without_values(self, text: str) -> str:
        """For a server's words that go to the log: hides all that it was given, whole or in part."""
        values = [*self.variables.values(), *self.env.values(), *self.headers.values(), self.url]
        values += [argument for argument in self.args if len(argument) >= 16]
        parts = re.findall(r"[\w-]{8,}", " ".join(values)) + _URL_PASSWORD.findall(" ".join(values))
        return redact(text, values + parts, "***", shortest=1)


def read_config(path: Path, variables: Mapping[str, str]) -> tuple[dict[str, ServerConfig], dict[str, str]]:
    """The usable servers by name, and a cause for each server, or the whole file, that is not."""
    try:
        servers = _read_servers(path)
    except _Fault as fault:
        return {}, {path.name: str(fault)}
    entries, problems = {}, {}
    wanted = [(key, raw) for key, raw in servers.pairs if not (isinstance(raw, dict) and _disabled(raw))]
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
    return entries, problems


def server_name(key: str) -> str:
    """With no `__` inside and no `_` at the end, `server__*` cannot cover another server's tools."""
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


def _disabled(raw: Json) -> bool:
    return raw.get("disabled") is True


def _read_entry(raw: object, variables: Mapping[str, str]) -> ServerConfig:
    if not isinstance(raw, _Object):
        raise _Fault('must be an object with "command" or "url"')
    _check_keys(raw)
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
    return ServerConfig(command, args, table("env"), cwd, url, headers, timeout, used)


def _check_keys(raw: _Object) -> None:
    raw.refuse_repeats()
    for key in raw:
        if key not in _KEYS and key not in _OTHER_HOSTS_KEYS and key[:1].isalpha():  # "_note" is a comment
            hint = "".join(f'; did you mean "{near}"?' for near in get_close_matches(key.lower(), _KEYS, 1))
            raise _Fault(f'unknown key "{key}"{hint}')
    if not isinstance(raw.get("disabled", False), bool):
        raise _Fault('"disabled" must be true or false, without quotes')
    if "sse" in (raw.get("type"), raw.get("transport"), raw.get("transportType")):
        raise _Fault("the SSE transport is not supported; use the server's streamable HTTP URL")


def _seconds(text: str) -> float:
    if not re.fullmatch(r"\d+(\.\d+)?", text) or not 0 < float(text) <= _MAX_TIMEOUT:
        raise _Fault(f'"timeout" must be seconds, above 0 and at most {_MAX_TIMEOUT}')
    return float(text)
