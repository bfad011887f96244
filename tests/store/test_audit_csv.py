import csv
import io
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.store.audit import AuditRow
from bot.store.audit_csv import COLUMNS, csv_line
from bot.text.times import start_of_day

SHANGHAI = ZoneInfo("Asia/Shanghai")


@given(st.text(" \t\r\n=+-@;,\"'a1张＝"))
def test_no_cell_is_a_formula_or_a_number_however_the_file_is_split(text):
    line = csv_line(AuditRow(2**60, 0, 0, 2**61, 0, "t", "OK", 7, text, [text], 0), SHANGHAI)
    (cells,) = csv.reader(io.StringIO(line, newline=""))
    assert len(cells) == len(COLUMNS) and cells[6].replace("'", "") == text.replace("'", "")
    assert cells[:4] == ["1970-01-01T08:00:00+08:00", f"'{2**60}", "", f"'{2**61}"]
    for delimiter in ",;\t":
        for row in csv.reader(io.StringIO(line, newline=""), delimiter=delimiter):
            assert not [cell for cell in row if cell.lstrip().startswith(tuple("=+-@"))]


@pytest.mark.parametrize("typed", ["2027-01-02", " 2027/1/2", "2027年1月2日", "２０２７.０１.０２"])
def test_a_day_starts_in_the_servers_zone(typed):
    assert start_of_day(typed, SHANGHAI) == 1798819200


@pytest.mark.parametrize("typed", ["01/02/2027", "2027-02-30", "0000-01-01", "yesterday", ""])
def test_an_ambiguous_or_impossible_date_is_refused(typed):
    assert start_of_day(typed, SHANGHAI) is None
