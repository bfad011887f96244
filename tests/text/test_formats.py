"""Each format but PDF gives what a person sees."""

from email.message import EmailMessage
from io import BytesIO
from zipfile import ZipFile

import pytest

from bot.text.doubts import Doubt
from bot.text.formats import to_document
from bot.text.limits import Unreadable
from bot.text.passages import split
from bot.text.reader import Reading
from bot.text.reader_process import read
from tests.text.samples import LINKS, SCHEMAS, archive, docx, links, pptx, xlsx


def text_of(name, data, **options):
    document = to_document(name, data.encode() if isinstance(data, str) else data, **options)
    return "\n".join(page.text for page in document.pages).strip()


def edited(data, old, new):
    file = ZipFile(BytesIO(data))
    return archive({name: file.read(name).decode().replace(old, new) for name in file.namelist()})


def word(body):
    return text_of("a.docx", edited(docx("T"), "</w:body>", f"{body}</w:body>")).removeprefix("# T\n\n")


def run(text, style=""):
    return f"<w:r><w:rPr>{style}</w:rPr><w:t xml:space='preserve'>{text}</w:t></w:r>"


def cell(text, how=""):
    return f"<w:tc><w:tcPr>{how}</w:tcPr><w:p>{run(text)}</w:p></w:tc>"


MARKDOWN = {
    "Now<!-- 40 --> 25.\n<!--\n# Old\n-->\nEnd": "Now 25.\nEnd",
    "`<!-- a -->` and\n~~~\n**b** <!-- c -->\n~~~": None,
    "Type:\n\n    <!-- a -->": None,
    "- Item\n\n    <!-- a -->\n    more": "- Item\n\n    more",
    "A ![map](data:image/png;base64,AAAA) b ![][i]\n\n[i]: <data:image/png;base64,AAAA>": "A map b",
    "Costs ~~500~~ <del>400</del> 300, ~5 or ~6": "Costs [struck out] [struck out] 300, ~5 or ~6",
    "**Bold**, _slanted_, a_b_c, 2*3*4, 2**3, 150<sup>1</sup>": "Bold, slanted, a_b_c, 2*3*4, 2**3, 150^1",
    "[Leave](../leave.md#a), [form](https://a.example/f_(1) 't')": "Leave, [form](https://a.example/f_(1))",
    "[hr@a.example](mailto:hr@a.example), [x] [y][z], <NAME>": "hr@a.example, [x] [y][z], <NAME>",
    "[Form][f]\n\n[f]: https://a.example/?a&copy=1": "[Form](https://a.example/?a&copy=1)",
    "A<span hidden>b</span> c <div style='display: none'><div>d</div>e</div>": "A c",
    "| A   |\n|------|\n<!-- | x | -->\n| 1<br>a\\|b |": "| A |\n|---|\n| 1<br>a\\|b |",
    "<table><tr><th>A<th>B<tr><td>**1**<td>2</table>": "| A | B |\n| --- | --- |\n| 1 | 2 |",
    "[" * 20_000 + "[a](" * 9000 + " ~~a" * 9000: None,
    "<table><tr><td>" * 40 + "a</tr>": "a",
    "---\nWords.\n\n---\nMore: words": "Words.\n\nMore: words",
    "+++\r\ntitle = 'Leave'\r\n[extra]\r\na = 1\r\n+++\r\n7\\. Words": "# Leave\n\n7. Words",
}


def test_markdown_loses_what_is_unseen_or_says_nothing_but_never_in_code():
    read = {source: text_of("a.md", source).replace("\n\n\n", "\n\n") for source in MARKDOWN}
    assert read == {source: shown or source for source, shown in MARKDOWN.items()}


@pytest.mark.parametrize(
    ("name", "source", "updated", "url"),
    [
        (
            "a.md",
            "---\ndate: 2020-01-02\nupdated: '2026-3-4'\nurl: https://a.example/\n---\nA",
            "2026-03-04",
            "https://a.example/",
        ),
        ("a.md", "---\ndate: 2026-13-40\nurl: javascript:x()\n---\nA", "", ""),
        ("a.html", "<link rel=canonical href='http://a.example/b'>A", "", "http://a.example/b"),
        ("a.html", "<link rel=canonical href='file:///b'>A", "", ""),
        ("a.eml", "Date: Tue, 3 Mar 2026 23:30:00 -0800\n\nA", "2026-03-03", ""),
        ("a.eml", "Date: soon\n\nA", "", ""),
    ],
)
def test_a_file_gives_its_own_date_and_address(name, source, updated, url):
    assert to_document(name, source.encode())[2:] == (updated, url)


HTML = {
    "<title>T</title><section><h1>A</h1>b</section>": "# A\n\nb",
    "<html><body>a</body></html><p>b": "a\n\nb",
    "<p>a<b hidden>x</b> b<i style='VISIBILITY: hidden'>y</i><p hidden=until-found>c": "a b\n\nc",
    "<p>150<sup><a href='#n'>1</a></sup> <s>500</s> 1<sup>st</sup>": "150^1 [struck out] 1st",
    "<p><input type=checkbox>Yes <input type=radio checked>No": "☐ Yes ☑ No",
    "<ol type=a start=2><li>x<li>y</ol><dl><dt>k<dd>v</dl>": "b. x\nc. y\n\nk\n\nv",
    "<table><tr><th>A<th>B<tr><td rowspan=2>g<td>1<tr><td>2</table>": (
        "| A | B |\n| --- | --- |\n| g | 1 |\n| g | 2 |"
    ),
    "<table><tr><th>A<th hidden>x<th>B<tr><td>1<td hidden>y<td>2</table>": (
        "| A |  | B |\n| --- | --- | --- |\n| 1 |  | 2 |"
    ),
    "<table><tr><th>A<th>B<tr style='text-decoration: line-through'><td>1<td>2</table>": (
        "| A | B |\n| --- | --- |\n| [struck out] | [struck out] |"
    ),
    "<p>Days<input value=14><input type=hidden value=x></p><dialog>Saved</dialog>": "Days 14",
    "<table><tr><td>a<td>b</tr><p>c</p><table><tr><td>d<td>e</tr>": (
        "| a | b |\n| --- | --- |\n\nc\n\n| d | e |\n| --- | --- |"
    ),
    "<table><thead><th>A<th>B</thead><form><tr><td>1<td>2</form></table>": (
        "| A | B |\n| --- | --- |\n| 1 | 2 |"
    ),
    "<table><thead><th>A<th>B</th><tr><td>1<td>2</table>": "| A | B |\n| --- | --- |\n| 1 | 2 |",
    "<table><th>A</th><tr><td>1</tr><td>2</td></table>": "| A |\n| --- |\n| 1 |\n| 2 |",
    "<table><font><tbody><tr><td>1<td>2</tbody></font></table>": "| 1 | 2 |\n| --- | --- |",
    "<table><caption>1</caption></table>2": "1\n\n2",
    "a<div>150</div><div>1</div>b": "a\n\n150\n\n1\n\nb",
    "<table><tr><td><h1>A</h1><td><table><tr><td>a<td>b</table></table>": "# A\n\n| a | b |\n| --- | --- |",
}


def test_html_is_read_as_a_browser_shows_it():
    assert {source: text_of("a.html", source) for source in HTML} == HTML


@pytest.mark.parametrize(
    "tag",
    [
        "<div>",
        "<font size=2><p>",
        "<b><br>",
        "<ul><li>",
        "<a name=x><h4>",
        "<o:p><br>",
        "<table><tr><td>",
        "<table> ",
        "<table><tr><td>a</td></tr><p>",
    ],
)
def test_tags_that_are_never_closed_lose_no_word(tag):
    text = text_of("a.html", "".join(f"{tag}w{number}" for number in range(300)))
    assert [word for word in text.split() if word[0] == "w"] == [f"w{number}" for number in range(300)]


def test_markdown_hides_what_its_html_hides_and_nothing_else():
    for hidden in ("<div hidden><div title='a < b'>x</div>x</div>", "<my-note hidden title='<'>x</my-note>"):
        assert text_of("a.md", f"{hidden}Shown").strip() == "Shown"
    assert "tag. Kept." in text_of("a.md", "Use a <table> tag. Kept.\n\n<table><tr><td>1<td>2</tr></table>")


@pytest.mark.parametrize("tag", ["<table>", "<table><tr><td>", "<ul><li>", "<img hidden>"])
def test_thousands_of_unclosed_tags_are_read_or_refused_and_never_cut_short(tag):
    text = "".join(f"{tag} w{number} " for number in range(5000))
    assert text_of("a.md", text).count(" w") == 5000
    if tag != "<img hidden>":
        with pytest.raises(Unreadable, match="too_deep"):
            text_of("a.html", text)


@pytest.mark.parametrize(
    "page",
    [
        "<header>Site</header><main><div class='md-sidebar'>Menu</div><article>{}</article></main><footer>c",
        "<div role=navigation>Menu</div><div class=body role=main>{}</div><div class=footer>c</div>",
        "<header>Site</header><ul id=menu><li>Menu</ul>{}<footer>c</footer>",
    ],
)
def test_a_page_from_a_site_loses_its_menus_and_keeps_its_headings_and_tables(page):
    own = "<h1>A<a class=headerlink href=#a>¶</a></h1><table><tr><th>B<th>C<tr><td>1<td>2</table><h2>D</h2>"
    text = text_of("leave/", page.format(own), content_type="text/html", from_site=True)
    assert text == "# A\n\n| B | C |\n| --- | --- |\n| 1 | 2 |\n\n## D"


def test_word_text_that_is_hidden_raised_struck_or_a_tick():
    runs = [
        run("150") + run("1", "<w:vertAlign w:val='superscript'/>"),
        run(" secret", "<w:vanish/>") + run(" shown ", "<w:vanish w:val='0'/>"),
        run("500", "<w:strike/>") + run("0", "<w:dstrike/>") + run(" "),
        "<w:r><w:t>10</w:t><w:noBreakHyphen/><w:t>20</w:t></w:r>",
        "<w:del><w:r><w:delText>gone</w:delText></w:r></w:del>",
        "<w:r><w:sym w:font='Wingdings 2' w:char='F052'/></w:r>",
        run("o", "<w:rFonts w:ascii='Wingdings'/>"),
        "<w:r><w:fldChar w:fldCharType='begin'><w:ffData><w:checkBox><w:default w:val='0'/><w:checked/>"
        "</w:checkBox></w:ffData></w:fldChar></w:r><w:r><w:instrText>FORMCHECKBOX</w:instrText></w:r>"
        "<w:r><w:fldChar w:fldCharType='end'/></w:r>",
    ]
    assert word(f"<w:p>{''.join(runs)}</w:p>") == "150^1 shown [struck out] 10-20☑☐☑"


def test_the_headers_and_footers_that_word_shows_are_read_once():
    margins = [
        ("header", "default", run("Valid un") + run("til May") + run(" secret", "<w:vanish/>")),
        ("header", "default", run("Valid until May")),
        ("header", "even", run("Not switched on")),
        ("footer", "first", run("Call") + "<w:r><w:tab/></w:r>" + run("4400")),
        ("footer", "default", run("Page 1 of 12") + f"<w:moveFrom>{run('Moved')}</w:moveFrom>"),
        ("footer", "default", run("第 1 页 / 共 12 页")),
    ]
    used = "".join(
        f'<w:{kind}Reference w:type="{pages}" r:id="r{n}"/>' for n, (kind, pages, _) in enumerate(margins)
    )
    section = f'<w:sectPr xmlns:r="{LINKS}">{used}<w:titlePg/></w:sectPr></w:body>'
    file = ZipFile(BytesIO(edited(docx("T"), "</w:body>", section)))
    parts = {name: file.read(name) for name in file.namelist()}
    parts["word/_rels/document.xml.rels"] = links(*((one[0], f"m{n}.xml") for n, one in enumerate(margins)))
    for n, (_, _, runs) in enumerate(margins):
        parts[f"word/m{n}.xml"] = (
            f'<w:hdr xmlns:w="{SCHEMAS}/wordprocessingml/2006/main"><w:p>{runs}</w:p></w:hdr>'
        )
    assert (
        text_of("a.docx", archive(parts)) == "Page header: Valid until May\n\nPage footer: Call 4400\n\n# T"
    )
    body = parts["word/document.xml"]  # now only another section has a first page of its own
    parts["word/document.xml"] = body.replace(b"<w:titlePg/>", b"</w:sectPr><w:sectPr><w:titlePg/>")
    assert "4400" not in text_of("a.docx", archive(parts))


def test_a_word_table_has_one_header_and_its_merged_cells_in_each_row():
    down, on, across = "<w:vMerge w:val='restart'/>", "<w:vMerge/>", "<w:gridSpan w:val='{}'/>".format
    rows = [
        cell("Rates", across(3)),
        cell("Grade", down) + cell("Hotel", across(2)),
        cell("", on) + cell("City") + cell("Night"),
        cell("Junior", down) + cell("Leeds") + cell("90"),
        cell("", on) + cell("Bath") + cell("95"),
    ]
    assert word(f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in rows)}</w:tbl>").splitlines() == [
        *("Rates", "", "| Grade | Hotel City | Hotel Night |", "| --- | --- | --- |"),
        *("| Junior | Leeds | 90 |", "| Junior | Bath | 95 |"),
    ]


def reading_of(name, data):
    return Reading(**read(data, name, "", False, False, 1000, has_ocr=False))


def test_a_large_picture_is_named_and_a_logo_is_not():
    def picture(side):
        size = f'<p:spPr><a:xfrm><a:ext cx="{side}" cy="{side}"/></a:xfrm></p:spPr>'
        return f'<p:pic><p:nvPicPr><p:cNvPr id="9"/></p:nvPicPr>{size}</p:pic>'

    def deck(side):
        return reading_of("a.pptx", edited(pptx("Rates"), "</p:spTree>", f"{picture(side)}</p:spTree>"))

    assert deck(4_000_000).remarks("en") == ["A large picture was not read: page 1."]
    assert not deck(700_000).remarks("en")
    base = f"{SCHEMAS}/drawingml/2006"
    spaces = f'xmlns:wp="{base}/wordprocessingDrawing" xmlns:a="{base}/main" xmlns:p="{base}/picture"'
    graphic = f"<a:graphic><a:graphicData>{picture(4_000_000)}</a:graphicData></a:graphic>"
    drawing = (
        f"<w:p><w:r><w:drawing><wp:inline {spaces}><wp:docPr/>{graphic}</wp:inline></w:drawing></w:r></w:p>"
    )
    memo = reading_of("a.docx", edited(docx("T"), "</w:body>", f"{drawing}</w:body>"))
    book = ZipFile(BytesIO(xlsx(S=[["a", "b"]])))
    parts = {name: book.read(name) for name in book.namelist()}
    parts["xl/drawings/drawing1.xml"] = f"<wsDr {spaces}>{picture(4_000_000)}</wsDr>"
    for reading in (memo, reading_of("a.xlsx", archive(parts))):
        assert reading.remarks("en") == ["A large picture was not read."]
        assert reading.passages[-1].text == Doubt.PICTURE


def test_a_typed_raised_digit_stays_apart_from_its_number_in_the_index():
    assert reading_of("a.txt", "150¹ for 9 m²".encode()).beginning == "150^¹ for 9 m²"


def test_a_hidden_slide_is_not_read_and_the_others_keep_their_numbers():
    marked = '150</a:t></a:r><a:r><a:rPr baseline="30000"/><a:t>1</a:t></a:r>'
    marked += '<a:r><a:rPr strike="sngStrike"/><a:t>9'
    file = ZipFile(BytesIO(pptx("One", "Secret", marked)))
    parts = {name: file.read(name) for name in file.namelist()}
    parts["ppt/slides/slide1.xml"] = parts["ppt/slides/slide1.xml"].replace(b"<p:sld ", b'<p:sld show="0" ')
    pages = to_document("a.pptx", archive(parts)).pages
    assert [page[:2] for page in pages] == [(1, "One"), (3, "150^1[struck out]")]


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
def test_an_email_is_its_subject_people_and_body_and_names_its_attachments(line_end):
    message = EmailMessage()
    message["Subject"], message["From"] = "车库关闭", "Ann <ann@a.example>"
    message.set_content("Plain")
    message.add_alternative("<p>周五 <s>周四</s></p>", subtype="html", charset="gb2312", cte="base64")
    message.add_attachment(bytes(999), "application", "pdf", filename="map.pdf")
    assert text_of("a.eml", bytes(message).replace(b"\n", line_end)).splitlines() == [
        *("# 车库关闭", "From: Ann <ann@a.example>", "Attached, and not read: map.pdf"),
        *("", "周五 [struck out]"),
    ]


@pytest.mark.parametrize("number", ["7. ", "b. ", "IV. ", "Art. 7 ", "7.\n\n", "第七条\n"])
def test_a_clause_keeps_its_number(number):
    clause = f"{number}Staff keep the receipt for all that they buy, and hand it in by the end of the month."
    passages = list(split(to_document("a.txt", "\n".join([clause] * 30).encode()).pages))
    assert len(passages) > 3 and all(passage.text.startswith(clause) for passage in passages)


def test_words_links_and_notes_are_read_but_no_note_whose_mark_is_not_seen():
    def mark(number, style=""):
        return f'<w:r><w:rPr>{style}</w:rPr><w:footnoteReference w:id="{number}"/></w:r>'

    spaces = f'xmlns:w="{SCHEMAS}/wordprocessingml/2006/main" xmlns:r="{LINKS}"'
    body = f"{mark(1, '<w:vanish/>')}<w:del>{mark(2)}</w:del>{run('150')}{mark(3)}{run(', see ')}"
    body += f'<w:hyperlink r:id="r1">{run("the form")}</w:hyperlink>'
    notes = "".join(
        f'<w:footnote w:id="{number}"><w:p>{run(text)}</w:p></w:footnote>'
        for number, text in enumerate(["Hidden.", "Deleted.", "Net."], 1)
    )
    parts = {
        "_rels/.rels": links(("officeDocument", "word/document.xml")),
        "word/_rels/document.xml.rels": links(
            ("footnotes", "footnotes.xml"), ("hyperlink", 'https://a.example/f" TargetMode="External')
        ),
        "word/document.xml": f"<w:document {spaces}><w:body><w:p>{body}</w:p></w:body></w:document>",
        "word/footnotes.xml": f"<w:footnotes {spaces}>{notes}</w:footnotes>",
    }
    assert text_of("a.docx", archive(parts)) == "150[^1], see [the form](https://a.example/f)\n\n[^1]: Net."


def test_a_hidden_shape_is_not_read_and_a_hidden_clause_takes_no_number():
    hidden = '<p:sp><p:nvSpPr><p:cNvPr id="2" name="" hidden="1"/></p:nvSpPr><p:txBody><a:p><a:r><a:t>Old'
    assert (
        text_of("a.pptx", edited(pptx("Old", "New"), "<p:sp><p:txBody><a:p><a:r><a:t>Old", hidden)) == "New"
    )
    hidden = f"<w:rPr><w:vanish/></w:rPr></w:pPr>{run('Old', '<w:vanish/>')}"
    clauses = edited(docx("T", "Old", "New"), "</w:pPr><w:r><w:t>Old</w:t></w:r>", hidden)
    assert text_of("a.docx", clauses) == "# T\n\n第1条 New"
