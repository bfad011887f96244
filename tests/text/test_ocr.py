"""Scans, read by the real OCR models."""

from io import BytesIO

import pypdfium2
import pytest

from bot.text import limits, ocr
from bot.text.doubts import Doubt
from bot.text.limits import Unreadable
from bot.text.reader import FileReader
from tests.text.samples import pdf
from tests.text.test_pdf import PICTURE, drawn, words

pytestmark = [pytest.mark.local_model, pytest.mark.skipif(not ocr.INSTALLED, reason="needs the extra ocr")]

LINES = ["The boiler is serviced every March.", "A visit costs 240 euros.", "Call the caretaker first."]


def scan(*turns):
    with pypdfium2.PdfDocument(pdf(LINES)) as typed:
        picture = typed[0].render(scale=2).to_pil().convert("L")
    first, *others = (picture.rotate(turn, expand=True, fillcolor=255) for turn in turns)
    first.save(file := BytesIO(), "PDF", save_all=True, append_images=others)
    return file.getvalue()


async def test_scans_are_read_any_way_up_as_far_as_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_OCR_PAGES", 4)
    async with FileReader() as reader:
        reading = await reader.read("a.pdf", scan(1.5, 90, 180, 270, 0))
    assert [(each.page, each.text.splitlines()) for each in reading.passages] == [
        (page, [Doubt.OCR, *LINES]) for page in range(1, 5)
    ]
    assert reading.remarks("en") == [
        "Scanned or blank, and not read: page 5.",
        "Read from a scan by OCR, which can make mistakes: page 1–4.",
    ]


async def test_scans_that_take_too_long_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_OCR_SECONDS_IN_A_TURN", 0.01)
    async with FileReader() as reader:
        with pytest.raises(Unreadable, match="only_pictures"):
            await reader.read("a.pdf", scan(0), characters=100)


async def test_a_scanners_stamp_in_the_margin_is_not_taken_for_the_page():
    page = (
        PICTURE.format(612, 792) + words(90, 500, "Void since March", 20) + words(90, 30, "OfficeScanner", 20)
    )
    async with FileReader() as reader:
        reading = await reader.read("a.pdf", drawn(page))
    assert reading.passages[0].text.splitlines() == [Doubt.OCR, "Void since March"]
