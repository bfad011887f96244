import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from wcwidth import width

from bot.discord.ui.markdown import MAX_TABLE_WIDTH, for_discord

TABLE = "| Name | Days |\n|:--|--:|\n| **Ada** | 3 |\n| 张伟明 | `12` |"
GRID = "```\nName    Days\n------  ----\nAda        3\n张伟明    12\n```"


def test_a_narrow_table_becomes_an_aligned_code_block():
    assert for_discord(f"Leave:\n{TABLE}\nThat is all.") == f"Leave:\n{GRID}\nThat is all."


@pytest.mark.parametrize(
    "table",
    [
        TABLE.replace("\n", "\r\n"),
        "\n".join(line.strip("|") for line in TABLE.split("\n")),
        "\n".join("   " + line for line in TABLE.split("\n")),
        "\n".join("> " + line for line in TABLE.split("\n")),
    ],
)
def test_other_ways_to_write_a_table_give_the_same(table):
    assert for_discord(table) == GRID


@pytest.mark.parametrize(
    "cell", ["很长" * 15, "[plan](https://example.com)", "https://example.com", "<@1>", "<t:1:R>", "~~x~~"]
)
def test_a_wide_table_or_one_with_links_becomes_a_list(cell):
    shown = for_discord(f"| Who | What |\n|-|-|\n| Ada | {cell} |\n| Bo | |")
    assert shown == f"- **Who**: Ada\n  - **What**: {cell}\n- **Who**: Bo"


@pytest.mark.parametrize(
    ("cell", "shown"),
    [
        (r"a \| b", "a | b"),
        ("`a | b`", "a | b"),
        ("```x```", "x"),
        ("2**3**4", "2**3**4"),
        ("2 * 3 * 4", "2 * 3 * 4"),
        ("`**kwargs**`", "**kwargs**"),
        (r"a\_b", "a_b"),
        ("a<br>b", "a / b"),
    ],
)
def test_a_cell_keeps_its_meaning(cell, shown):
    assert for_discord(f"| x | y |\n|-|-|\n| 1 | {cell} |").split("\n")[3] == f"1  {shown}"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("#### 预算", "**预算**"),
        ("###### C# ##", "**C#**"),
        ("#### **Plan**", "**Plan**"),
        ("a\n\n---\nb", "a\n\n────────────\nb"),
        ("- [ ] buy\n- [x] sell", "- ☐ buy\n- ☑ sell"),
        ("![map](https://example.com/a.png)", "[map](https://example.com/a.png)"),
        ("a<br>b", "a\nb"),
        ("```x```\n#### a", "```x```\n**a**"),
    ],
)
def test_what_discord_does_not_render_is_rewritten(text, shown):
    assert for_discord(text) == shown


@pytest.mark.parametrize(
    "text",
    [
        f"```md\n{TABLE}\n#### a\n---\n```",
        f"Still streaming: ```\n{TABLE}",
        f"~~~\n{TABLE}\n~~~",
        f"````\n```\n{TABLE}\n```\n````",
        "### Title\n-# small\n- item\n||spoiler||",
        "|x| is a size, and `<br>` or `![a](https://b)` is code",
        "a | b\nc | d",
    ],
)
def test_code_and_what_discord_renders_are_untouched(text):
    assert for_discord(text) == text


cells = st.text("ab1 预算é😀", max_size=14).map(str.strip) | st.just("https://example.com")
tables = st.lists(st.lists(cells, min_size=1, max_size=5), min_size=1, max_size=5)


def written(rows):
    lines = ["| " + " | ".join(row) + " |" for row in rows]
    return "\n".join([lines[0], "|" + "---|" * len(rows[0]), *lines[1:]])


@given(tables, st.integers(0, 60))
@example([["1  1"], ["https://example.com"]], 0)
def test_no_cell_is_lost_from_a_ragged_or_half_written_table(rows, missing):
    text = written(rows)[: -missing or None]
    shown = for_discord(text)
    assert shown.count("```") in (0, 2)
    for cell in text.replace("\n", "|").split("|"):
        words = cell.strip(" -")
        assert words in shown or " ".join(words.split()) in shown  # as a column's name


@given(st.lists(st.text("ab预算😀", min_size=1, max_size=12), min_size=1, max_size=6))
def test_columns_line_up_in_any_script(names):
    lines = for_discord(written([[name, "x"] for name in names])).split("\n")[1:-1]
    assert len(lines) == len(names) + 1
    assert len({width(line) for line in lines}) == 1
    assert width(lines[0]) <= MAX_TABLE_WIDTH


@given(st.text("|-:`*\\ \n#a[]>~", max_size=60))
def test_no_letter_is_lost_from_any_jumble_of_marks(text):
    assert for_discord(text).count("a") >= text.count("a")
