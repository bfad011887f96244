"""How the model says nothing to a message that was not addressed to it."""

import re

INVITATION = (
    "[The last message did not mention you. If it asks nothing and needs no help, "
    "such as thanks, news or talk among colleagues, answer only NO_REPLY.]"
)
HELD_CHARACTERS = 80  # a shorter draft may still end in silence, also after "Let me look" and a tool

_AS_A_SENTENCE = re.compile(
    r"(?:^|[.!?。！？])[^\w\n]{0,8}NO\\?_REPLY[^\w\n]*$", re.MULTILINE | re.IGNORECASE
)


def is_silence(text: str) -> bool:
    return not text.strip() or bool(_AS_A_SENTENCE.search(text))


def may_become_silence(draft: str) -> bool:
    return len(draft) < HELD_CHARACTERS or is_silence(draft)
