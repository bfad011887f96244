"""How raised text, struck text and links are written, whatever the format."""

import re

STRUCK = "[struck out]"  # in place of the words, which a cut between passages could part from a mark


def seems_struck(words: str) -> str:
    """Marks words that a drawing may only happen to cross, and each sentence alone, as passages are cut."""
    return "[struck out: " + re.sub(r"(?:[.!?] |[。！？；])(?=.)", r"]\g<0>[struck out: ", words) + "]"


def raised(text: str) -> str:
    """Parts a raised number from what stands before it, as in `150^1`."""
    return re.sub(r"^(?=[-−]?\d)", "^", text)


def link(words: str, target: str) -> str:
    """Writes a link's words, with its address if that works elsewhere and says more than they do."""
    address = target.removeprefix("mailto:")
    if not re.match(r"https?://|mailto:", target) or address.rstrip("/") in words or not words.strip():
        return words
    return f"[{words}]({address})"


def as_prose(text: str) -> str:
    """Keeps plain text from being taken for a heading or for code."""
    return re.sub(r"(?m)^(?=#+\s|```|~~~)", r"\\", text)


def web_address(text: str) -> str:
    """Returns the text if it is an http or https address, and otherwise nothing."""
    return text if re.fullmatch(r"https?://[^\s<>]{1,2000}", text) else ""
