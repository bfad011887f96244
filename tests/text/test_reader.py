import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.text import limits, ocr
from bot.text.limits import Unreadable
from bot.text.passages import MAX_SENTENCE_CHARACTERS, Page, split
from bot.text.reader import FileReader, read_download
from tests.text.samples import archive, docx, encrypted_office_file, pdf, pptx, xlsx

TABLE = "| City | Rate |\n| --- | --- |\n| 北京 | 600 |"
HTML = (
    "<nav>Menu</nav><h1>Trips</h1><script>x()</script><table><tr><td>City<td>Rate<tr><td>北京<td>600</table>"
)
CHINESE = "员工每年有二十五天带薪年假，须提前两周向经理申请。"

READ = {
    "a.pdf": (pdf("First words.", [], "Third words."), [(1, "", "First words."), (3, "", "Third words.")]),
    "a.docx": (docx("年假", "二十五天。"), [(None, "年假", "第1条 二十五天。")]),
    "a.pptx": (pptx("One", "", "Three"), [(1, "", "One"), (3, "", "Three")]),
    "a.xlsx": (xlsx(Trips=[["City", "Rate"], ["北京", 600]], B=[["x"]]), None),
    "a.html": (HTML.encode(), [(None, "Trips", TABLE)]),
    "gbk.htm": (f'<meta charset="gb2312">{HTML}'.encode("gbk"), [(None, "Trips", TABLE)]),
    "a.md": (
        b"A\n===\n## B\n```\n# code\n```\n## C\n",
        [(None, "A\nB", "```\n# code\n```"), (None, "A\nC", "C")],
    ),
    "gbk.txt": (CHINESE.encode("gbk"), [(None, "", CHINESE)]),
    "WIDE.TXT": ("One\r\nTw\xado".encode("utf-16"), [(None, "", "One\nTwo")]),
    "mac.txt": (b"One\r\r\x1b[32mTwo\x1b[0m", [(None, "", "One\n\nTwo")]),
    "misnamed.txt": (pdf("Some words."), [(1, "", "Some words.")]),
}

REFUSED = {
    "empty.txt": (b"", "empty"),
    "blank.md": (b" \r\n\t", "empty"),
    "blank.html": (b"<html><script>x()</script></html>", "empty"),
    "scan.pdf": (pdf([], []), "scanned"),
    "locked.pdf": (pdf("Words.", encrypted=True), "encrypted"),
    "locked.docx": (encrypted_office_file(), "encrypted"),
    "cut.pdf": (pdf("Words.")[:60], "damaged"),
    "page.pdf": (b"<html>Sign in</html>", "damaged"),
    "cut.docx": (docx("A", "b")[:300], "damaged"),
    "a.zip": (archive({"a.txt": "Words."}), "unknown_format"),
    "key.pem": (b"-----BEGIN", "unknown_format"),
    "binary.txt": (bytes(range(256)), "not_text"),
    "long.pdf": (pdf(*["Words."] * 2001), "too_many_pages"),
    "long.pptx": (pptx(*["Words."] * 2001), "too_many_pages"),
}


async def cause(reader, name, data):
    with pytest.raises(Unreadable) as refusal:
        await reader.read(name, data)
    assert refusal.value.sentence("en") != refusal.value.sentence("zh-CN")
    return refusal.value.key.removeprefix("unreadable.")


async def test_each_format_keeps_its_pages_headings_numbers_and_tables():
    async with FileReader() as reader:
        read = {name: await reader.read(name, data) for name, (data, _) in READ.items()}
    assert read["a.xlsx"].passages[0][:3] == (None, "Trips", TABLE)
    expected = {name: passages for name, (_, passages) in READ.items() if passages}
    assert {name: [passage[:3] for passage in read[name].passages] for name in expected} == expected
    assert (read["a.pdf"].pages, read["a.pdf"].scans) == (3, [2])


async def test_each_refusal_names_its_cause_and_the_reader_goes_on(monkeypatch):
    monkeypatch.setattr(ocr, "INSTALLED", False)
    bomb = bytearray(archive({"word/document.xml": "a"}))
    size = bomb.index(b"PK\x01\x02") + 24
    bomb[size : size + 4] = (2**31).to_bytes(4, "little")
    files = REFUSED | {
        "bomb.docx": (bytes(bomb), "unpacks_too_large"),
        "big.txt": (bytes(51 * 2**20), "too_large"),
    }
    async with FileReader() as reader:
        causes = {name: await cause(reader, name, data) for name, (data, _) in files.items()}
    assert causes == {name: expected for name, (_, expected) in files.items()}


async def test_a_reader_that_is_too_slow_or_dies_is_replaced_and_none_is_left(monkeypatch):
    before = set(psutil.Process().children())
    async with FileReader() as reader:
        with monkeypatch.context() as patch:
            patch.setattr(limits, "MAX_SECONDS", 0.005)
            assert await cause(reader, "a.pdf", pdf("Words.")) == "too_slow"
        assert (await reader.read("a.txt", b"Words.")).passages
        (child,) = set(psutil.Process().children()) - before
        if hasattr(child, "rlimit"):
            assert child.rlimit(psutil.RLIMIT_AS)[0] == limits.MAX_MEMORY_MEGABYTES * limits.MEGABYTE
        child.kill()
        assert await cause(reader, "a.txt", b"Words.") == "too_complex"
        assert (await reader.read("a.txt", b"Words.")).passages
    assert set(psutil.Process().children()) <= before


async def test_a_pdf_from_the_web_has_its_pages_marked():
    _, text = await read_download(pdf("Words.", [], [], "More."), "application/pdf", 100)
    assert text == "[Scanned or blank, and not read: page 2–3.]\n[Page 1]\nWords.\n\n[Page 4]\nMore."


@pytest.mark.parametrize(
    "header",
    [
        ["| A | B |", "|--|--|"],
        ["|  | B |", "|--|--|"],
        ["| Rates |  |", "|--|--|", "| 2026 |  |", "| A | B |"],
    ],
)
def test_a_long_table_has_its_header_in_each_passage(header):
    rows = [f"| City {number} | Dr. Who. {number} |" for number in range(100)]
    texts = [passage.text.splitlines() for passage in split([Page(1, "\n".join(header + rows))])]
    assert len(texts) > 3 and all(lines[: len(header)] == header for lines in texts)
    assert [row for lines in texts for row in lines[len(header) :]] == rows


def test_passages_end_with_sentences():
    texts = [
        passage.text for passage in split([Page(None, "It costs 3.50, e.g. for tea. " * 60 + CHINESE * 60)])
    ]
    assert len(texts) > 5 and all(text.endswith(("tea.", "申请。")) and len(text) < 700 for text in texts)


@given(
    st.lists(
        st.sampled_from(["# ", "## ", "\n", "\n\n", "|", "|-|\n", "```", "===", "。", ". ", "x" * 700, "W"])
    )
)
def test_no_word_is_lost_and_no_passage_is_empty_or_huge(pieces):
    text = "".join(f" w{number}w " if piece == "W" else piece for number, piece in enumerate(pieces))
    passages = list(split([Page(None, text)]))
    kept = " ".join(f"{passage.outline} {passage.text}" for passage in passages)
    assert all(f"w{number}w" in kept for number, piece in enumerate(pieces) if piece == "W")
    assert all(0 < len(passage.text) <= 2.5 * MAX_SENTENCE_CHARACTERS for passage in passages)
