"""PDF, through liteparse."""

import re

from liteparse import LiteParse, ParseError

from bot.text.limits import MAX_PAGES, Unreadable, check_pages
from bot.text.passages import Page
from tools.text import HAN

PAGES_AT_ONCE = 100

_MISTAKES = re.compile(
    rf"""^```\w*\s*```$                          # all that is made of a scan
      | <sup>(?P<keep>[^\d<]*)</sup>             # words that stand a little high
      | ^\#+\ (?=.*[，。；])                      # a Chinese sentence, taken for a heading
      | (?<=[{HAN}，。、；])(?<![章节条])\ (?=[{HAN}])  # a space where a Chinese line was wrapped
    """,
    re.MULTILINE | re.VERBOSE,
)


def to_pages(data: bytes) -> list[Page]:
    try:
        check_pages(LiteParse(ocr_enabled=False, quiet=True, max_pages=1).parse(data).total_pages)
        parser = LiteParse(ocr_enabled=False, quiet=True, max_pages=MAX_PAGES, output_format="markdown")
        return [
            Page(page.page_num, _MISTAKES.sub(r"\g<keep>", page.markdown).strip())
            for batch in parser.parse_batches(data, batch_size=PAGES_AT_ONCE)
            for page in batch.result.pages
        ]
    except ParseError as error:
        locked = "password" in str(error).lower()
        raise Unreadable("unreadable.encrypted" if locked else "unreadable.damaged") from None
