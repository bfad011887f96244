import pytest

from tools.text import clipped, decode, with_newlines
from tools.zones import zone_named, zone_of_place

NAMES = {
    "utf-8": "Zoë 张三",
    "utf-8-sig": "Zoë 张三",
    "utf-16": "Zoë 张三",
    "cp1252": "Jürgen Müßig, Zoë O’Neil, Conceição",
    "cp1250": "Łukasz Wiśniewski, Jiří Dvořák",
    "cp1251": "Анна Соколова, Пётр Волков",
    "cp1254": "Ayşe Yılmaz, Çağrı Doğan, İpek Şahin",
    "cp949": "김민준, 이서연, 박지훈, 똠방",
    "cp932": "髙橋さくら, 山﨑太郎, 営業部①",
    "big5": "陳硯秋, 林若嵐, 黃靖堯",
    "gb18030": "张三, 王堃, 李玥, 刘䶮, 研发部",
}


@pytest.mark.parametrize(("encoding", "names"), NAMES.items(), ids=list(NAMES))
def test_text_is_read_however_it_was_saved(encoding, names):
    assert decode(f"Name\n{names}\n".encode(encoding)) == f"Name\n{names}\n"


def test_what_is_no_text_is_none():
    assert decode(b"\x89PNG\r\n\x1a\n" + bytes(range(256))) is None
    assert decode("张三".encode("gbk"), "utf-8") is None


def test_a_zone_is_found_by_its_city():
    found = [zone_named(typed) for typed in ("Berlin", " new  york ", "europe/paris", "上海", "utc", "Mars")]
    assert found == ["Europe/Berlin", "America/New_York", "Europe/Paris", "Asia/Shanghai", "UTC", None]
    assert zone_of_place("EST") is None


def test_clipping_counts_bytes_and_never_halves_a_character():
    assert [clipped("ab年", most, "…") for most in (2, 4, 5)] == ["ab…", "ab…", "ab年"]


def test_each_kind_of_line_end_is_one_newline():
    assert with_newlines("a\r\nb\rc\r\r\nd\n\r\re") == "a\nb\nc\nd\n\n\ne"
