import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.discord.ui.splitting import split

FAMILY = "👨‍👩‍👧‍👦"
TOKENS = [
    FAMILY,
    "🇨🇳",
    "👍🏽",
    "1️⃣",
    "e\u0301",
    "<@123456789012345678>",
    "<a:party:123456789012345678>",
    "<t:1700000000:R>",
    "</history clear:123456789012345678>",
    "https://example.com/a?b=c.d",
    "[the plan. 计划](https://example.com/a_(b))",
    "`git commit -m x`",
    "||the end. Really||",
]
PIECES = [
    *TOKENS,
    "word",
    " ",
    "\n",
    "\n\n",
    "\r\n",
    "    ",
    "。",
    "预算",
    ". ",
    "`",
    "```",
    "```py\n",
    "x" * 70,
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=5), min_size=15, max_size=90).map("".join)
limits = st.integers(50, 200)


def units(text):
    return len(text.encode("utf-16-le")) // 2


def substance(text):
    return re.sub(r"\s|`", "", text).replace("py", "")


def checked(text, limit=1900):
    parts = split(text, limit)
    for part in parts:
        assert part.strip()
        assert units(part) <= limit
        assert part.count("```") % 2 == 0
    assert substance("".join(parts)) == substance(text)
    return parts


@pytest.mark.parametrize("text", ["", " \n\t", "\n" * 5000])
def test_blank_text_gives_no_parts(text):
    assert split(text) == []


def test_text_that_just_fits_is_one_part():
    assert split("a" * 1900) == ["a" * 1900]
    assert split("😀" * 951) == ["😀" * 950, "😀"]


def test_a_4500_character_answer_is_cut_at_its_paragraphs():
    text = "\n\n".join(f"{n:02} " + "Some words here. " * 14 + "The end" for n in range(18)) + ".."
    parts = checked(text)
    assert (len(text), len(parts)) == (4500, 3)
    assert "\n\n".join(parts) == text


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("one two three\n\nfour\nfive. six seven eight", "one two three"),
        ("one two three\nfour. five six seven eight", "one two three"),
        ("one two three. four five six seven eight", "one two three."),
        ("one two three four five six seven eight", "one two three four five six"),
        ("他说：“明天下午开会讨论预算。”然后，" + "大家" * 10, "他说：“明天下午开会讨论预算。”"),
        ("汉" * 27 + "Deskhand", "汉" * 27),
        ("Hi\n\none two three four five six seven", "Hi\n\none two three four five"),
    ],
)
def test_the_best_kind_of_break_is_taken(text, first):
    assert checked(text, 30)[0] == first


@pytest.mark.parametrize("token", TOKENS)
@pytest.mark.parametrize("filler", ["汉", "😀", "a "])
def test_a_token_at_the_limit_stays_whole(token, filler):
    for before in range(65):
        assert any(token in part for part in checked(filler * before + token + filler * 3, 60)), before


@pytest.mark.parametrize("emoji", [FAMILY, "🇨🇳", "👍🏽"])
def test_a_wall_of_emoji_is_cut_between_them(emoji):
    assert {part.replace(emoji, "") for part in checked(emoji * 1000, 1901)} == {""}


@pytest.mark.parametrize("limit", [1900, 2000])
@pytest.mark.parametrize("length", [*range(1890, 1902), *range(1990, 2002)])
@pytest.mark.parametrize("intro", ["", "Here it is:\n"])
@pytest.mark.parametrize("outro", ["", "\nThat is all. " * 3])
def test_a_code_block_that_ends_near_the_limit(limit, length, intro, outro):
    block = ("```python\n" + "    total += 1\n" * 120).ljust(length - len(intro) - 4, "#") + "\n```"
    parts = split(intro + block + outro, limit)
    assert all(len(part) <= limit and part.count("```") % 2 == 0 for part in parts)
    assert any(block in part for part in parts) == (len(block) <= limit)
    assert "".join("".join(parts).replace("``````python", "").split()) == "".join(
        (intro + block + outro).split()
    )


def test_a_long_block_is_reopened_with_its_language_and_indentation():
    code = "\n".join(f"    print({n})\n" for n in range(500)).rstrip()
    words = "Look at this. " * 20
    intro, *blocks, outro = checked(f"{words}\n```py\n{code}\n```\nDone.")
    assert (intro, outro) == (words.strip(), "Done.")
    assert "\n".join(block.removeprefix("```py\n").removesuffix("\n```") for block in blocks) == code


def test_a_block_that_is_still_streaming_is_closed():
    assert split("Look:\n```py\nx = 1") == ["Look:\n```py\nx = 1\n```"]


def test_finished_parts_stay_the_same_while_an_answer_streams():
    text = "Some words here. " * 20 + "\n\n```py\n" + "x = 1\n" * 90 + "```\n" + "明天开会。" * 90
    final = split(text, 200)
    for end in range(1, len(text)):
        finished = split(text[:end], 200)[:-1]
        assert finished == final[: len(finished)], end


@pytest.mark.parametrize("piece", ["a", "`", "[", "<@", "[a](", "\u0301", "**", "```a", ". ", "http://"])
def test_100_kb_of_one_thing_loses_nothing(piece):
    assert len(checked(piece * (100_000 // len(piece)))) < 120


@given(texts, limits)
def test_any_text_gives_parts_that_fit_with_balanced_fences_and_nothing_lost(text, limit):
    checked(text, limit)


@given(st.lists(st.sampled_from([*TOKENS, "word", "预算。", "\n"]), min_size=10, max_size=60), limits)
def test_no_token_is_ever_broken(tokens, limit):
    parts = checked(" ".join(tokens), limit)
    for token in TOKENS:
        assert sum(part.count(token) for part in parts) == tokens.count(token)


def test_a_few_words_share_a_message_with_the_long_block_that_they_introduce():
    first, second = checked("Here:\n```py\n" + "x = 1\n" * 500 + "```")
    assert first.startswith("Here:\n```py\nx = 1\n") and second.startswith("```py\nx = 1\n")
