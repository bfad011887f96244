"""Every fixed sentence, from the folder of its language and from each feature's `locales/`."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

from tools.text import shorten

LANGUAGES = {"en": "English", "zh-CN": "简体中文"}

_MARKDOWN = re.compile(r"([\\*_~`|<>\[\]#@])")


@cache
def catalogue(language: str) -> dict[str, str]:
    """Returns a language's sentences, by `table.key`."""
    of_features = (
        feature / "locales" / f"{language}.toml" for feature in (files("bot") / "features").iterdir()
    )
    return {
        f"{table}.{key}": sentence
        for file in [*(files(__package__) / language).iterdir(), *of_features]
        if file.is_file()
        for table, sentences in tomllib.loads(file.read_text("utf-8")).items()
        for key, sentence in sentences.items()
    }


def say(language: str, key: str, /, **values: object) -> str:
    return catalogue(language)[key].format(**values)


def as_list(language: str, items: Iterable[str]) -> str:
    return say(language, "list.separator").join(items)


def literal(text: str, limit: int | None = None) -> str:
    """Puts people's text on one line of at most `limit` characters, which Markdown shows as it was typed."""
    return _MARKDOWN.sub(r"\\\1", shorten(text, limit))


class Refused(Exception):
    """Ends a question or a command with a fixed sentence."""

    def __init__(self, key: str, **values: object) -> None:
        self.key = key
        self.values = values

    def sentence(self, language: str) -> str:
        """Writes the sentence. A value that is a refusal too, such as a cause, gives its own."""
        inner = {
            name: one.sentence(language) for name, one in self.values.items() if isinstance(one, Refused)
        }
        return say(language, self.key, **self.values | inner)
