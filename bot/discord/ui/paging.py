"""Long lists, a page at a time."""

from collections.abc import Sequence
from typing import TypeVar

from bot.discord.ui.screens import Control, Screen, button
from bot.locales import say

PAGE_CHARACTERS = 1500
PAGE_LINES = 25

T = TypeVar("T")


def in_pages(items: list[T], size: int) -> list[list[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def paged(
    language: str,
    title: str,
    lines: list[str],
    page: int | str,
    action: Sequence[object],
    notes: Sequence[str] = (),
) -> Screen:
    """Shows one page of the lines. `action`, with a page number after it, is what shows another."""
    pages: list[list[str]] = [[]]
    size = 0
    for line in lines:
        if pages[-1] and (size + len(line) > PAGE_CHARACTERS or len(pages[-1]) == PAGE_LINES):
            pages.append([])
            size = 0
        pages[-1].append(line)
        size += len(line) + 1
    number = min(int(page), len(pages) - 1)
    controls, position = page_controls(language, number, len(pages), action)
    return Screen("\n".join([title, *pages[number]]), controls, [*notes, *position])


def page_controls(
    language: str, number: int, pages: int, action: Sequence[object]
) -> tuple[list[Control], list[str]]:
    """Returns the buttons that turn pages, and the note that says which page this is."""
    if pages == 1:
        return [], []
    name, *arguments = map(str, action)
    controls = [
        button(say(language, "button.previous"), name, *arguments, number - 1, disabled=number == 0, row=4),
        button(
            say(language, "button.next"), name, *arguments, number + 1, disabled=number == pages - 1, row=4
        ),
    ]
    return controls, [say(language, "list.page", number=number + 1, pages=pages)]
