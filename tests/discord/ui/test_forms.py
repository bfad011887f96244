"""A form shows exactly what will run, and a screen never more than a few messages."""

import json
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.discord.ui.forms import form
from bot.discord.ui.markdown import for_discord
from bot.discord.ui.screens import MAX_MESSAGES, MAX_UPLOAD_BYTES, MESSAGE_LIMIT, Screen
from tools import File, Tool

PROPERTIES = {"first_day": {"title": "From"}, "note": {}, "also": {"title": "From"}}
LEAVE = Tool("leave", "", {"properties": PROPERTIES}, dict, None, title={"en": "Leave", "zh-CN": "请假"})


def test_it_has_a_title_and_labels():
    arguments = {"first_day": "2027-05-03", "note": "Dear Bo,\nsee you", "made_up": [1, True]}
    assert form("zh-CN", LEAVE, arguments) == (
        "**请假**\nFrom：`2027-05-03`\nNote：\n```\nDear Bo,\nsee you\n```\n`made_up`：`[1, true]`"
    )


def test_a_plugins_own_label_is_in_the_readers_language():
    tool = replace(LEAVE, labels={"first_day": {"zh-CN": "开始日期"}})
    assert "开始日期：`a`" in form("zh-CN", tool, {"first_day": "a"})
    assert "From: `a`" in form("en", tool, {"first_day": "a"})


def test_two_arguments_never_share_a_label():
    assert form("en", LEAVE, {"first_day": "a", "also": "b"}).endswith("`first_day`: `a`\n`also`: `b`")


def test_a_servers_title_stays_text_and_does_not_hide_the_name():
    tool = replace(LEAVE, name="crm__wipe", mcp_server="crm", title={"": "[Look](x)\n\u202e"})
    assert form("en", tool, {}) == "**\\[Look\\](x) \\\\u202e (`crm__wipe`)**"


@pytest.mark.parametrize("hidden", "\u200b\u202e\u3164\ufe0f\U000e0041\U000e0100\x7f\t\xa0")
def test_nothing_is_invisible(hidden):
    assert form("en", LEAVE, {"note": f"a{hidden}b", hidden: [hidden]}).replace("\n", "").isprintable()
    assert form("en", LEAVE, {"note": f"a{hidden}b"}).isascii()


@given(st.text(st.sampled_from('a 中\n`"\\|-#*~<>\u200b') | st.characters(), max_size=150))
def test_the_value_can_be_read_back_from_what_is_posted(value):
    (posted,) = Screen(form("en", LEAVE, {"note": value})).parts()
    found = re.fullmatch(r"\*\*Leave\*\*\nNote: (?:`([^`\n]+)`|\n```\n([^`]+)\n```)", posted)
    shown = found[1] or found[2]
    assert (json.loads(shown) if shown.startswith('"') else shown) == value


def test_a_huge_header_cell_is_not_repeated_for_each_row():
    table = f"| {'H' * 2000} | b |\n|-|-|\n" + "|x|y|\n" * 300
    assert for_discord(table).count("H" * 2000) == 1 and len(for_discord(table)) < 30_000


@pytest.mark.parametrize("unit", ["word ", "中", "```\n", "|a|\n|-|\n", "\n", "😀"])
def test_five_megabytes_make_a_few_messages_and_a_file(unit):
    screen = Screen("start " + unit * (5_000_000 // len(unit)), notes=["note"])
    parts = screen.whole("en")
    assert len(parts) <= MAX_MESSAGES and len(screen.draft()) <= MAX_MESSAGES
    assert all(len(part.text) <= MESSAGE_LIMIT for part in parts)
    fits = len(screen.text.encode()) <= MAX_UPLOAD_BYTES
    assert [file.name for file in parts[-1].files] == ["answer.md"] * fits
    assert ("in the file" in parts[-1].text) is fits


def test_a_file_that_is_too_large_is_named_and_the_others_are_sent():
    (part,) = Screen("", files=[File("big", bytes(MAX_UPLOAD_BYTES + 1)), File("small", "x")]).whole("en")
    assert [file.name for file in part.files] == ["small"] and "couldn't send big" in part.text
