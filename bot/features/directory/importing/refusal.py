"""The limits on a staff file, and how one is turned down."""

from bot.locales import Refused, literal, say
from tools.text import shorten

MB = 1024 * 1024
MAX_BYTES = 50 * MB
MAX_UNPACKED_BYTES = 400 * MB
MAX_ROWS = 250_000

_MAX_QUOTED_CHARS = 60


class ImportRefused(Refused):
    """The directory stays as it was. Its key names a sentence in [staff_refused]."""

    def sentence(self, language: str, markdown: bool = True) -> str:
        values = {name: quote(str(value), markdown) for name, value in self.values.items()}
        return say(language, f"staff_refused.{self.key}", **values)

    def message(self, language: str, markdown: bool = True) -> str:
        """Says that nothing was imported, and why."""
        return say(language, "staff.refused", cause=self.sentence(language, markdown))


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ImportRefused("too_large", limit=MAX_BYTES // MB)


def quote(text: str, markdown: bool) -> str:
    """Makes text from the file or the admin short, and puts it on one line."""
    text = shorten("".join(filter(str.isprintable, shorten(text))), _MAX_QUOTED_CHARS)
    return literal(text) if markdown else text
