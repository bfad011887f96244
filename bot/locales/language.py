"""Which language a question is written in."""

import re

from tools.text import has_han

_NOT_PROSE = re.compile(r"```.*?```|`[^`]*`|https?://\S+|[@#]\S+|<[^<>\s]+>", re.S)
_LATIN = re.compile(r"[A-Za-z]")
# Names and terms cross between the languages; these small words do not.
_ENGLISH_GRAMMAR = re.compile(
    r"\b(the|a|is|are|was|who|what|where|when|how|which|does|do|can|please|me|my|you|in|to|of|for|find|s)\b",
    re.I | re.A,
)
_CHINESE_GRAMMAR = re.compile("[的了吗呢吧是在我你请帮查么几哪谁把这那]")


def language_of(question: str, otherwise: str) -> str:
    prose = _NOT_PROSE.sub(" ", question)
    if has_han(prose):
        english = len(_ENGLISH_GRAMMAR.findall(prose)) > 2 * len(_CHINESE_GRAMMAR.findall(prose))
        return "en" if english else "zh-CN"
    return "en" if _LATIN.search(prose) else otherwise
