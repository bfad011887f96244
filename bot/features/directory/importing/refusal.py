"""The limits on a staff file, and how one is turned down."""

from bot.locales import literal, say
from tools.text import shorten

MB = 1024 * 1024
MAX_BYTES = 50 * MB
MAX_UNPACKED_BYTES = 400 * MB
MAX_ROWS = 250_000
MAX_MEMORY_BYTES = 2048 * MB
MAX_SECONDS = 120

_MAX_QUOTED_CHARS = 60


class ImportRefused(Exception):
    """The directory stays as it was. `cause` names a sentence in [staff_refused]."""

    def __init__(self, cause: str, **values: object) -> None:
        super().__init__(cause)
        self.cause = cause
        self.values = values

    def message(self, language: str, markdown: bool = True) -> str:
        values = {name: quote(str(value), markdown) for name, value in self.values.items()}
        cause = say(language, f"staff_refused.{self.cause}", **values)
        return say(language, "staff.refused", cause=cause)


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ImportRefused("too_large", limit=MAX_BYTES // MB)


def quote(text: str, markdown: bool) -> str:
    """Text from the file or the admin, short and on one line."""
    text = shorten("".join(filter(str.isprintable, shorten(text))), _MAX_QUOTED_CHARS)
    return literal(text) if markdown else text
