"""What the reader takes, and how it refuses the rest."""

from bot.locales import Refused

MEGABYTE = 2**20
MAX_MEGABYTES = 50
MAX_UNPACKED_MEGABYTES = 500
MAX_PAGES = 2000
MAX_CHARACTERS = MAX_MEGABYTES * MEGABYTE
MAX_PASSAGES = 500_000
MAX_SECONDS = 120
MAX_MEMORY_MEGABYTES = 2048
MAX_OCR_PAGES = 100
MAX_OCR_PAGE_SECONDS = 90
MAX_OCR_SECONDS_IN_A_TURN = 60  # for an attachment or a download, which someone is waiting for


class Unreadable(Refused):
    """A file cannot be read. The sentence is a clause that names the cause, and quotes nothing of it."""


def check_size(size: int) -> None:
    if size > MAX_MEGABYTES * MEGABYTE:
        raise Unreadable("unreadable.too_large", most=MAX_MEGABYTES)


def check_pages(pages: int) -> None:
    if pages > MAX_PAGES:
        raise Unreadable("unreadable.too_many_pages", pages=pages, most=MAX_PAGES)
