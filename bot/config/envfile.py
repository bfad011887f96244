"""The `.env` file, read as people save it and rewritten with nothing lost."""

import os
import re
import tempfile
from collections.abc import Iterable, Mapping
from io import StringIO
from pathlib import Path

from dotenv.parser import Binding, parse_stream

from bot.errors import OperatorError
from tools.text import decode

CURLY_QUOTES = "“”‘’"


class SettingsError(OperatorError):
    """The settings are wrong. Each line of the text names a variable, and none quotes a value."""


def read_env_file(path: Path, known: Iterable[str]) -> dict[str, str]:
    """Returns every variable that has a value. Those in `known` may be written in any case."""
    names = set(known)
    values: dict[str, str] = {}
    faults = []
    for entry in _entries(path):
        is_malformed = entry.key and (entry.value is None or not re.fullmatch(r"[\w.-]+", entry.key))
        if entry.error or is_malformed:
            faults.append(_fault(entry, names))
        elif entry.key and (value := (entry.value or "").strip().strip(CURLY_QUOTES)):
            name = entry.key.upper() if entry.key.upper() in names else entry.key
            values[name] = _expanded(value, values | dict(os.environ))
    if faults:
        raise SettingsError("\n".join(faults))
    return values


def update_env_file(path: Path, changes: Mapping[str, str]) -> None:
    """Writes all the changes or none, as UTF-8, for the owner alone. Comments and other lines stay."""
    pieces, unwritten = [], dict(changes)
    for entry in _entries(path):
        text, name = entry.original.string, (entry.key or "").upper()
        if name in changes:
            unwritten.pop(name, None)
            text = _with_value(text, _quoted(changes[name]))
        pieces.append(text)
    text = "".join(pieces)
    if text and not text.endswith("\n"):
        text += "\n"
    text += "".join(f"{name}={_quoted(value)}\n" for name, value in unwritten.items())
    target = path.resolve()
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        draft = Path(folder, target.name)
        draft.touch(0o600)
        draft.write_text(text, "utf-8")
        draft.replace(target)


def _entries(path: Path) -> list[Binding]:
    try:
        data = path.read_bytes() if path.is_file() else b""  # a folder of this name is a virtualenv
    except OSError as error:
        raise SettingsError(f"{path.name} cannot be read: {error.strerror}") from None
    if (text := decode(data)) is None:
        raise SettingsError(f"{path.name} is not text, or mixes encodings. Save it as UTF-8")
    return list(parse_stream(StringIO(text, newline=None)))


def _fault(entry: Binding, names: set[str]) -> str:
    """Describes a bad line. Only a known name is repeated, as any other word may be a secret."""
    text = entry.original.string
    number = entry.original.line + text.removesuffix(text.lstrip()).count("\n")
    name = next((word for word in re.findall(r"[A-Z_]+", text.upper())[:2] if word in names), None)
    cause = f"line {number} of .env must read NAME=value, with any quotes closed, or start with #"
    return f"{name}: {cause}" if name else cause


def _expanded(value: str, variables: Mapping[str, str]) -> str:
    """Fills in each `${NAME}` of a variable that is set. Any other `$` is part of the value."""
    return re.sub(r"\$\{(\w+)\}", lambda found: variables.get(found[1], found[0]), value)


def _quoted(value: str) -> str:
    """Quotes a value only if it must, as `docker --env-file` takes quotes for part of the value."""
    if re.fullmatch(r"[\w@%+=:,./-]*", value):
        return value
    return "'" + re.sub(r"['\\]", r"\\\g<0>", value) + "'"


def _with_value(line: str, value: str) -> str:
    """Replaces a line's value. dotenv's `set_key` would drop its comment and the blank lines above it."""
    old_value = r"""=(?:[^\S\n]*(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")|[^\n]*?(?=[^\S\n]+#|\n|\Z))(#?)"""
    return re.sub(
        old_value, lambda found: f"={value}{' #' if found[1] else ''}", line, count=1, flags=re.DOTALL
    )
