"""What a person sees on a PDF's page is what the reader gives. The pages are drawn here."""

import re

import pytest

from bot.text.doubts import Doubt
from bot.text.formats.pdf import to_pages
from bot.text.passages import split
from bot.text.reader import Reading
from bot.text.reader_process import read
from bot.text.tables import from_table

PICTURE = "q {} 0 0 {} 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q "
COLUMNS = (90, 306, 426)


def drawn(*pages, notes=(), size="612 792"):
    """Each page is its drawing commands. PDFium does without a table of offsets."""
    fonts = "".join(
        f"/{name} << /Type /Font /Subtype /Type1 /BaseFont /{name} >>"
        for name in ("Helvetica", "Times-Roman")
    )
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    listed = " ".join(f"{3 + 2 * len(pages) + number} 0 R" for number in range(len(notes)))
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R /AcroForm << /Fields [{listed}] >> >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
    ]
    for page in pages:
        objects += [
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 {size}] /Resources << /Font << {fonts} >> >> "
            f"/Annots [{listed}] /Contents {len(objects) + 2} 0 R >>",
            f"<< /Length {len(page)} >>\nstream\n{page}\nendstream",
        ]
    objects += notes
    body = "".join(f"{number} 0 obj\n{content}\nendobj\n" for number, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R >>\n%%EOF".encode()


def words(x, y, text, size=10, font="Helvetica"):
    return f"BT /{font} {size} Tf {x} {y} Td ({text}) Tj ET "


def line(x, y, to_x, to_y):
    return f"{x} {y} m {to_x} {to_y} l S "


def table(*rows, top=700, numbers_in="Helvetica"):
    return "".join(
        words(x, top - 18 * number, cell, *((12, numbers_in) if cell.isdigit() else ()))
        for number, row in enumerate(rows)
        for x, cell in zip(COLUMNS, row.split(","), strict=True)
    )


def texts(*pages, **options):
    return [page.text for page in to_pages(drawn(*pages, **options))]


def rows(text):
    return [
        row[2:-2].replace(" | ", ",") for row in text.splitlines() if row[:2] == "| " and "---" not in row
    ]


@pytest.mark.parametrize("size", [8, 11, 24])
def test_a_raised_mark_is_kept_apart_from_its_number(size):
    mark = f"/Helvetica {size * 0.6} Tf {size * 0.4} Ts (12) Tj"
    page = f"BT /Helvetica {size} Tf 90 700 Td (Up to 150) Tj {mark} ET "
    assert "Up to 150^12" in texts(page + words(90, 600, "Or 15012 a year.", size))[0]


def test_a_raised_mark_in_a_table_is_kept_apart_or_its_loss_makes_the_page_doubtful():
    page = table("City,Rate,Meals", "Leeds,150,400", "Bath,1501,450")
    marked = page.replace("(150) Tj", "(150) Tj /Helvetica 8 Tf 3 Ts (1) Tj 0 Ts")
    assert rows(texts(marked)[0])[1:] == ["Leeds,150^1,400", "Bath,1501,450"]
    (lost,) = to_pages(drawn(page + words(323, 686, "1", 8)))  # drawn last, and liteparse drops it
    assert lost.doubt == Doubt.LAYOUT


def test_struck_words_are_marked_and_underlined_ones_are_not():
    page = words(90, 700, "Pay 500 300 euros.") + line(110, 703, 127, 703) + line(129, 698, 146, 698)
    assert texts(page) == ["Pay [struck out: 500] 300 euros."]
    note = "<< /Subtype /StrikeOut /Rect [109 697 127 709] /QuadPoints [109 709 127 709 109 697 127 697] >>"
    assert texts(words(90, 700, "Pay 500 300 euros."), notes=[note]) == ["Pay [struck out: 500] 300 euros."]


def test_no_cut_between_passages_parts_struck_words_from_their_mark():
    page = "".join(
        words(90, y, "Fly first class. Ask nobody") + line(90, y + 3, 209, y + 3)
        for y in range(700, 340, -12)
    )
    passages = list(split(to_pages(drawn(page))))
    assert len(passages) > 1
    assert {re.sub(r"\[struck out: [^][]+]|[\s.]", "", passage.text) for passage in passages} == {""}


def test_short_numbers_in_the_middle_of_a_page_are_kept():
    cells = ["Grade,Days,Note", "Junior,20,Paid", "Senior,25,Paid", "Head,8,Unpaid"]
    sentence = words(200, 500, "Notice is given at least") + words(306, 500, "14", 12, "Times-Roman")
    (text,) = texts(table(*cells, numbers_in="Times-Roman") + sentence + words(322, 500, "days ahead."))
    assert rows(text) == cells and "at least 14 days" in text


def test_a_cell_reads_back_as_it_was_printed():
    (text,) = texts(table("Share,Path,Size", r"Sales,\\\\nas\\$sales,100", "Legal,a|b,200", "Staff,none,300"))
    assert [row[1] for row in from_table(text)[1]] == [r"\\nas\$sales", "a|b", "none"]


@pytest.mark.parametrize("left_over", [1, 2, 4])
def test_a_table_that_goes_on_has_its_header_again_and_another_table_has_not(left_over):
    header, other = "Depot,Vans,Bikes", ["Tool,Price,Stock", "Saw,300,100", "Axe,400,200", "Awl,500,300"]
    body = [f"Depot {letter},{100 + n},{200 + n}" for n, letter in enumerate("ABCDEFGH")]
    pages = [table(header, *body[:4], top=150), table(*body[4 : 4 + left_over]), table(*other)]
    assert list(map(rows, texts(*pages))) == [[header, *body[:4]], [header, *body[4 : 4 + left_over]], other]


@pytest.mark.parametrize("walls", [(84, 300, 420, 520), (300, 420)])
def test_a_merged_cell_stands_in_each_row_that_it_covers(walls):
    page = table("Grade,City,Rate", ",Oslo,600", "Head,Rome,450", "Staff,Oslo,400", ",Rome,300")
    page += "".join(line(x, 713, x, 623) for x in walls)
    page += "".join(line(300 if n in (2, 4) else 84, 713 - 18 * n, 520, 713 - 18 * n) for n in range(6))
    assert rows(texts(page)[0])[1:] == ["Head,Oslo,600", "Head,Rome,450", "Staff,Oslo,400", "Staff,Rome,300"]


def test_a_ruled_table_goes_on_though_a_column_is_empty_on_the_next_page():
    rules = "".join(line(x, 713, x, 659) for x in (84, 300, 420, 520))
    rules += "".join(line(84, y, 520, y) for y in range(713, 658, -18))
    first, second = (
        ["City,Rate,Note", "Oslo,600,Cold", "Rome,450,Hot"],
        ["Bern,100,", "Pisa,200,", "Faro,300,"],
    )
    assert rows(texts(table(*first) + rules, table(*second) + rules)[1]) == [first[0], *second]


def test_a_form_has_its_values_and_ticks_beside_their_words():
    def field(x, y, kind, width=11):
        return f"<< /Subtype /Widget /T (f{x}{y}) /Rect [{x} {y - 2} {x + width} {y + 9}] {kind} >>"

    on, off = (f"/FT /Btn /V /{state} /AS /{state} /AP << /N << /Yes 4 0 R >> >>" for state in ("Yes", "Off"))
    fields = [field(160, 700, "/FT /Tx /V (Lyon)", 90), field(160, 650, off), field(230, 650, on)]
    fields += [field(125, 600, on), field(200, 600, off)]
    page = (
        words(90, 700, "Office:") + words(90, 650, "By car?") + words(175, 650, "Yes") + words(245, 650, "No")
    )
    page += words(90, 600, "Urgent") + words(160, 600, "Routine")
    (text,) = texts(page, notes=fields)
    assert text.split("\n\n") == ["Office: Lyon", "By car? ☐ Yes ☒ No", "Urgent: ☒; Routine: ☐;"]


@pytest.mark.parametrize("turn", ["0 1 -1 0 792 0", "0 -1 1 0 -200 700", "-1 0 0 -1 612 792"])
def test_a_page_that_lies_sideways_or_upside_down_is_turned(turn):
    cells = ["Venue,Hall,Food", "Ghent,100,300", "Namur,110,350", "Faro,120,400"]
    assert rows(texts(f"{turn} cm {table(*cells, top=500)}")[0]) == cells


def test_scans_pictures_and_doubtful_pages_are_named_and_the_model_is_told():
    stamp = PICTURE.format(612, 792) + words(90, 30, "Scanned with OfficeScanner")
    pages = [words(90, 700, "Plain."), stamp, PICTURE.format(400, 300) + words(90, 700, "See below.")]
    pages.append(table("Low,Middle,High", *["10 11,20 21,30 31"] * 3))
    reading = Reading(**read(drawn(*pages), "a.pdf", "", False, False, 1000, has_ocr=False))
    assert [passage.text.partition("\n")[0] for passage in reading.passages] == [
        "Plain.",
        Doubt.PICTURE,
        Doubt.LAYOUT,
    ]
    assert Doubt.LAYOUT in reading.beginning
    assert reading.remarks("en") == [
        "Scanned or blank, and not read: page 2.",
        "Doubtful, as words or numbers may be missing or out of place: page 4.",
        "A large picture was not read: page 3.",
    ]
    assert len(reading.remarks("zh-CN")) == 3


def test_a_slide_with_a_picture_behind_it_is_no_scan():
    assert texts(PICTURE.format(960, 540) + words(90, 300, "Our plan"), size="960 540") == ["Our plan"]
