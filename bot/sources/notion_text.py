"""Notion's pages as plain Markdown. Its own has tags, and addresses that expire."""

import re
from typing import Any

from tools.text import shorten

_CHILD = re.compile(r'(?<!\\)<(page|database) url="([^"]*)"')
_TAGS = (
    "page|database|callout|details|summary|columns?|synced_block(_reference)?|unknown|empty-block|span|"
    "mention-[a-z-]+|file|pdf|audio|video|embed|table_of_contents|meeting-notes|notes|transcript"
)
_TAG = re.compile(rf"(?<!\\)</?({_TAGS})(\s[^<>]*)?/?>")
_CODE = re.compile(r"(?ms)(^[ \t]*```.*?^[ \t]*```)")


def id_in(text: str) -> str:
    """Returns the 32 digits that end an id or a page's address, or ""."""
    found = re.search(r"([0-9a-f]{32})[/}]*$", text.partition("?")[0].strip().replace("-", "").lower())
    return found[1] if found else ""


def children_in(markup: str) -> list[list[str]]:
    return [[kind, id_in(url)] for kind, url in _CHILD.findall(markup) if id_in(url)]


def title_of(page: dict[str, Any]) -> str:
    return shorten(
        "".join(_plain(field) for field in page["properties"].values() if field["type"] == "title")
    )


def as_markdown(page: dict[str, Any], markup: str) -> str:
    """Returns a page's title, its fields if it is a row, and its text."""
    fields = {name: _plain(field) for name, field in page["properties"].items() if field["type"] != "title"}
    lines = "\n".join(f"- {name}: {value}" for name, value in sorted(fields.items()) if value)
    parts = _CODE.split(markup)
    parts[::2] = map(_without_tags, parts[::2])
    return "\n\n".join(filter(None, [f"# {title_of(page)}", lines, "".join(parts).strip()]))


def _without_tags(text: str) -> str:
    text = re.sub(r"(https://[^\s?)\"]+)\?[^\s)\"]*(?i:signature)=[^\s)\"]*", r"\1", text)
    text = re.sub(r"<mention-date ([^<>]*)>", _dates, text)
    text = re.sub(r' \{(color|toggle)="[^{}]*\}', "", _TAG.sub("", text))
    text = re.sub(r"(?m)^\t+", "", text)  # what is nested would pass for code
    return re.sub(r"(?s)<table[ >].*?</table>", _table, text)


def _dates(mention: re.Match[str]) -> str:
    return " ".join(re.findall(r'"([^"]*)"', mention[1].replace(" end=", ' "–" end=')))


def _table(table: re.Match[str]) -> str:
    rows = [re.findall(r"(?s)<td[^>]*>(.*?)</td>", row) for row in table[0].split("</tr>")[:-1]]
    rows[1:1] = [["---"] * len(first) for first in rows[:1]]
    cells = (
        [re.sub(r"(?<!\\)\|", r"\\|", shorten(cell.replace("<br>", " "))) for cell in row] for row in rows
    )
    return "\n" + "".join(f"| {' | '.join(row)} |\n" for row in cells)


def _plain(value: Any) -> str:
    """Writes out the value of a field of any type. What has only an id, such as a relation, is left out."""
    if isinstance(value, list):
        is_text = all(isinstance(item, dict) and "plain_text" in item for item in value)
        return ("" if is_text else ", ").join(filter(None, map(_plain, value)))
    if not isinstance(value, dict):
        return "" if value is None else str(value)
    if "start" in value:
        return " – ".join(filter(None, [value["start"], value.get("end")]))
    if "prefix" in value:
        return "-".join(filter(None, [value["prefix"], _plain(value["number"])]))
    return _plain(value.get("plain_text") or value.get("name") or value.get(value.get("type")))
