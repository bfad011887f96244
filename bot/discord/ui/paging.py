"""Long lists, a page at a time. `action`, with a page number after it, is what shows another page."""

from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

from bot.discord.ui.screens import Control, Screen, button
from bot.locales import say

PAGE_CHARACTERS = 1500
PAGE_LINES = 25

T = TypeVar("T")


class ListPage(NamedTuple, Generic[T]):
    items: list[T]
    number: int  # from 0
    buttons: Sequence[Control] = ()  # to the previous page and the next
    notes: Sequence[str] = ()  # which page this is


def page_of(
    language: str, items: list[T], size: int, page: int | str, action: Sequence[object]
) -> ListPage[T]:
    """Returns one page of `size` items, for a list that has a button for each."""
    pages = [items[start : start + size] for start in range(0, len(items), size)]
    return _turn_to(language, pages or [[]], page, action)


def paged(
    language: str,
    title: str,
    lines: list[str],
    page: str,
    action: Sequence[object],
    notes: Sequence[str] = (),
) -> Screen:
    """Shows one page of the lines."""
    pages: list[list[str]] = [[]]
    size = 0
    for line in lines:
        if pages[-1] and (size + len(line) > PAGE_CHARACTERS or len(pages[-1]) == PAGE_LINES):
            pages.append([])
            size = 0
        pages[-1].append(line)
        size += len(line) + 1
    shown = _turn_to(language, pages, page, action)
    return Screen("\n".join([title, *shown.items]), shown.buttons, [*notes, *shown.notes])


def _turn_to(language: str, pages: list[list[T]], page: int | str, action: Sequence[object]) -> ListPage[T]:
    """Returns that page, or the last if the list has shrunk since."""
    last = len(pages) - 1
    if not last:
        return ListPage(pages[0], 0)
    number = min(int(page), last)
    name, *arguments = map(str, action)
    buttons = [
        button(say(language, "button.previous"), name, *arguments, number - 1, disabled=number == 0, row=4),
        button(say(language, "button.next"), name, *arguments, number + 1, disabled=number == last, row=4),
    ]
    position = say(language, "list.page", number=number + 1, pages=len(pages))
    return ListPage(pages[number], number, buttons, [position])
