"""What code can tell from a message's words alone, in English and Chinese."""

import re

_CUSTOM_EMOJI = re.compile(r"<a?:\w+:\d+>")
# After a comma, only a word with a capital is taken for a name: "thanks, nope" is more than thanks.
_THANKS = re.compile(
    r"""(?i:(?:(?:ok|okay|great|perfect|cool|many|好的?)\ ?,?\ ?)?
            (?:thanks|thank\ you|thx|ty|cheers|谢谢|多谢|感谢|谢啦|谢了|辛苦了)
            (?:\ ?(?:so\ much|very\ much|a\ lot|again|你|您|大家|各位|啦|了))*)
        (?:\ ?,\ ?[A-Z][a-z]+|\ [A-Za-z]+|(?<![A-Za-z])[A-Za-z]+)?""",
    re.VERBOSE,
)
_SIGN_OFF = re.compile(
    r"""\b(?:you(?:['’]?re|\ are)\ welcome|no\ (?:problem|worries)|np|any\ ?time|my\ pleasure
            |great|cool|ok(?:ay)?
            |(?:glad|happy|good)\ (?:to\ (?:help|hear)(?:\ it|\ that)?|(?:it|that)\ (?:work|help)(?:s|ed)))\b
      | 不客气|不用谢|没事|好的|那就好|应该的|<@\d+>|[,，]""",
    re.IGNORECASE | re.VERBOSE,
)
_KEEP = re.compile(
    r"\b(?:remember|memori[sz]e|keep in mind|(?:save|note) (?:it|this|that))\b|记住|记下|记一下|记着", re.I
)
_FOR_OTHERS = re.compile(
    r"\b(?:every(?:one|body)|anyone|others|people|all of us|for all|team|next person|wrong|incorrect)\b"
    r"|大家|所有人|每个人|全员|全公司|别人|其他人|不对|错了",
    re.IGNORECASE,
)


def is_only_courtesy(text: str) -> bool:
    """Whether it is nothing but thanks or emoji."""
    words = " ".join(
        re.findall(r"\w+|[,?]", _CUSTOM_EMOJI.sub("", text).replace("，", ",").replace("？", "?"))
    )
    return not words or bool(_THANKS.fullmatch(words))


def is_sign_off(text: str) -> bool:
    """Whether it only ends a talk, as "great, you're welcome!" does."""
    return is_only_courtesy(_SIGN_OFF.sub(" ", text))


def corrects_for_everyone(text: str) -> bool:
    return bool(_KEEP.search(text) and _FOR_OTHERS.search(text))
