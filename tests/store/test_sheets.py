import random
from decimal import Decimal

import pytest

from bot.store.sheets.jobs import Sheets
from bot.store.sheets.loading import loaded
from bot.store.sheets.outline import by_table
from bot.store.sheets.querying import MAX_ROWS, query
from bot.text.passages import Page, split
from bot.text.tables import to_table


def sheet(*rows):
    return Sheets.of(loaded(list(split([Page(None, to_table(rows), is_sheet=True)]))))


def column(*cells):
    return sheet(["Item", "Value"], *([f"item {number}", cell] for number, cell in enumerate(cells)))


def values(sheets, sql="SELECT Value FROM t1"):
    return [row[0] for row in query(sheets.image, sql)["rows"]]


def notes(sheets):
    return " ".join(sheets.tables[0].notes)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["$1,200.50", "$300", "-$40", "($1,000)", "$ -"], [1200.5, 300, -40, -1000, None]),
        (["1.200,50 €", "1.200 €", "7,5 €", "12,- €", "3-"], [1200.5, 1200, 7.5, 12, -3]),
        (["1 234,5", "1'234", "−2", "-"], [1234.5, 1234, -2, None]),
        (["¥1,20,000", "￥１２", "1.5万元"], [120000, 12, 15000]),
        (["0.125", "1.250", "1.5E-3"], [0.125, 1.25, 0.0015]),
        (["15%", "7.5 %", "(2%)"], [15, 7.5, -2]),
        (["5 kg", "100kg"], [5, 100]),
        (["007", "120", "12345678901234567"], ["007", "120", "12345678901234567"]),
        (["13/02/2026", "01/03/26"], ["2026-02-13", "2026-03-01"]),
        (["2/13/2026", "1/3/2026 1:05 PM"], ["2026-02-13", "2026-01-03 13:05:00"]),
        (["2026年1月5日", "5 Jan 2026", "January 5, 2026", "05.01.2026", "5-Jan-26"], ["2026-01-05"] * 5),
    ],
)
def test_cells_are_read_as_a_person_reads_them(cells, expected):
    sheets = column(*cells)
    assert values(sheets) == expected
    assert not notes(sheets)


@pytest.mark.parametrize(
    ("cells", "said"),
    [
        (["1,200", "300"], "'1,200' were read as 1200.0, but could be 1.2"),
        (["1.200", "2.5", "2,5"], "ambiguous"),
        (["3/4/2026"], "read as 2026-03-04, but could be 2026-04-03"),
        (["10", "20", "about 5", "1,2,3"], "2 cell(s) that are no number and count as empty ('about 5'"),
        (["n/a", "TBD", "N/A", "900"], "3 cell(s) that are no number"),
        (["5%", "0.2"], "mixes units (%, no unit)"),
        (["$5", "€5"], "mixes units ($, €)"),
    ],
)
def test_what_is_in_doubt_is_said_and_stays_readable(cells, said):
    sheets = column(*cells)
    assert said in notes(sheets)
    assert values(sheets, "SELECT Value_text FROM t1") == cells


@pytest.mark.parametrize(
    ("rows", "total", "said"),
    [
        ("a,x,1 b,x,2 Total,,3", 3, "left out"),
        ("a,x,1 b,x,2 Total:,,99", 3, "left out"),  # some of its rows are hidden
        ("Total,,3 a,x,1 b,x,2", 3, "left out"),
        ("a,x,1 a,y,2 a,小计,3 b,x,4 b,小计,4 合_计,,7", 7, "3 row(s) of totals"),
        ("a,x,1 a,y,2 a_Total,,3 b,x,4 b_Total,,4 Total_2026,,7", 7, "3 row(s) of totals"),
        ("a,x,1 b,x,2 ,,3", 3, "left out"),
        ("a,x,1 b,x,2 All_teams,,3", 3, "left out"),
        ("a,x,1 b,x,2 合计,,3 制表：张三,,审核：李四", 3, "2 row(s) of totals"),
        ("a,x,1 b,x,2 c,x,4 Company,,7", 14, "may be totals"),
        ("a,x,1 ,y,2 b,x,4", 7, "may belong to the name above"),
        ("Shell,x,1 Total_Energies,x,1 BP,x,5", 7, "may be totals"),
        ("Shell,x,1 Total,x,2 BP,x,5 Total,x,9", 17, "may be totals"),
        ("a,Partial,1 b,Total,5", 6, "may be totals"),
    ],
)
def test_a_row_of_totals_is_not_counted_twice(rows, total, said):
    sheets = sheet(["A", "B", "C"], *(row.replace("_", " ").split(",") for row in rows.split()))
    assert values(sheets, "SELECT sum(C) FROM t1") == [total]
    assert said in notes(sheets)


def test_an_ambiguous_column_follows_its_neighbours():
    sheets = sheet(["Price", "Count", "Day"], ["3,50", "1.200", "3/4/2026"])
    assert query(sheets.image, "SELECT Count, Day FROM t1")["rows"] == [[1200, "2026-04-03"]]
    assert notes(sheets).count("ambiguous") == 2


def test_every_column_has_a_name():
    sheets = sheet(["Item", "", "item", 'A `b` "c"'], ["a|b", "1", "2", "3"])
    assert sheets.tables[0].columns == ["Item", "column_2", "item_2", 'A `b` "c"']
    assert query(sheets.image, 'SELECT item, "A `b` ""c""" FROM t1')["rows"] == [["a|b", 3]]


def test_random_ledgers_add_up_in_every_style():
    chance = random.Random(1)
    for marks in (",.", ".,", " ,", "'.") * 3:
        amounts = [Decimal(chance.randint(-(10**9), 10**9)) / 100 for _ in range(chance.randint(2, 200))]
        style = chance.choice(["{}", "€{}", "{} USD"])

        def written(amount, style=style, marks=marks):
            text = style.format(f"{abs(amount):,.2f}".translate(str.maketrans(",.", marks)))
            return text if amount >= 0 else chance.choice(["-{}", "({})"]).format(text)

        rows = [["x", written(amount)] for amount in amounts]
        sheets = sheet(["Item", "Value"], *rows, ["Total", written(sum(amounts))])
        assert values(sheets, "SELECT round(sum(Value), 2) FROM t1") == [float(sum(amounts))]
        assert sheets.tables[0].rows == len(amounts)


def test_sqlite_gives_no_wrong_number_in_silence():
    sheets = column("0.1", "0.2")
    sql = (
        """SELECT 7/2, count(*)/4, sum(DISTINCT ("Value")), '1/2 "a"' /* " */ FROM t1 WHERE item LIKE 'I%'"""
    )
    answer = query(sheets.image, sql)
    assert answer["rows"] == [[3.5, 0.5, 0.3, '1/2 "a"']]
    assert answer["columns"][:3] == ["7/2", "count(*)/4", "sum(DISTINCT (`Value`))"]
    assert "no such column" in query(sheets.image, 'SELECT sum("Valeu") FROM t1')["error"]
    assert "Text cannot be added up" in query(sheets.image, "SELECT SUM (Item) FROM t1")["error"]


TRIPS = (["Who", "Start", "End", "Cost"], ["Ann", "2026-03-04", "2026-03-14", "8"])


def test_reckoning_with_a_date_or_a_text_is_an_error_that_names_the_remedy():
    image = sheet(*TRIPS).image
    for wrong in (
        *("End - Start", '"End"-"Start"', "t1.Start - 7.", "30 + [Start] -- a month", "-Start", "Who * 2"),
        *("max(End) - min(Start)", "julianday('now') - Start", "date('now') - 7", "'2026-03-09' - 1"),
        *("(SELECT d + 1 FROM (SELECT Start AS d))", "1 + max(Start) FILTER (WHERE 1) OVER (ORDER BY Who)"),
        *("CASE WHEN Cost THEN End END - 1", "CASE WHEN End - 1 THEN 1 END", "round(Start, 1)", "Start / 7"),
        *("'17:30' - '09:00'", "'$' || sum(Who)", "max(Start) OVER () - 1"),
        *("Start > julianday('now') - 7", "Start<=20260101", "Start BETWEEN 20260101 AND 20261231"),
    ):
        assert "julianday(a) - julianday(b)" in query(image, f"SELECT {wrong}\nFROM t1")["error"], wrong


def test_reckoning_with_numbers_gives_what_it_should():
    sheets = sheet(*TRIPS)
    for sql, value in {
        "julianday(End) - julianday(t1.Start)": 10,
        "date(Start, '-' || (Cost - 1) || ' days')": "2026-02-25",
        "date(Start, -Cost || ' days')": "2026-02-24",
        "substr(Start, 1, 4) + 1 AS next": 2027,
        "Start > 2026-03-05": 0,
        "DISTINCT -Cost * -1e-1 + .2 - 1.": 0,
        "CASE WHEN Cost BETWEEN -1 AND +9 THEN -Cost ELSE -1 END % 5": -3,
        "100 * Cost / sum(Cost) OVER () - round(abs(-Cost) / 3, 1)": 97.3,
        "count(*) * (SELECT count(*) FROM (SELECT *, t1.* FROM t1 LIMIT -1)) - (Cost IN (8, -8))": 0,
        "Cost + NULL": None,
        "Cost * 100 / 32 || '%'": "25.0%",
        "'Q' || (strftime('%m', End) + 2) / 3": "Q1",
        "(count(*) + 2) / 2 + (Cost + 1) / 2 + (1 + 2) / 2": 7,
        "julianday(End) > julianday(Start) AND Cost < 20260101": 1,
        "'[4]' ->> 0 * 2": 8,
    }.items():
        assert values(sheets, f"/* a */ SELECT {sql} FROM t1;") == [value], sql
    columns = ["Cost - 1", "2*Cost", "strftime('%m', End)"]
    assert query(sheets.image, f"SELECT {' , '.join(columns)} FROM t1")["columns"] == columns


@pytest.mark.parametrize("name", ["补贴（元）", "水、电费", "比例％", "Cost$", "Price€", "第1季度"])
def test_a_name_that_sqlite_takes_without_quotes_can_be_reckoned_with(name):
    assert values(sheet(["Who", name], ["Ann", "4"]), f"SELECT sum(1 + {name} * t1.{name}) FROM t1") == [17]


def test_random_arithmetic_keeps_its_value():
    chance, sheets = random.Random(1), sheet(*TRIPS)

    def expression(depth):
        if not depth:
            return chance.choice(["Cost", "3", "2.5", "- 7"])
        both = chance.choice([" + ", " - ", "*", "/"]).join([expression(depth - 1), expression(0)])
        return chance.choice(["{}", "({})", "abs({})", "2*({})"]).format(both)

    for sql in map(expression, [1, 2, 3, 4] * 25):
        assert values(sheets, f"SELECT {sql} FROM t1") == [pytest.approx(eval(sql, {"Cost": 8}))], sql


def test_a_merged_number_stands_in_each_row_and_is_added_up_once():
    rows = [
        ["Year", "Item", "Count", "Fee"],
        ["2025", "Pen", "1", "10"],
        ["2025 (merged with above)", "Ink", "2", "10 (merged with above)"],
        ["2026", "Pad", "4", "5"],
        ["", "", "", "15"],
    ]
    text = f"{to_table(rows)}\n{to_table([['Fee'], ['3']])}"
    sheets = Sheets.of(loaded(list(split([Page(None, text, is_sheet=True)]))))
    for sql, expected in {
        'SELECT sum(fee), avg(t1."Fee") FROM t1': [[15, 7.5]],
        "SELECT Year, sum(Count), total([Fee]) FROM t1 GROUP BY Year": [[2025, 3, 10], [2026, 4, 5]],
        "SELECT max(Fee) FROM t1 WHERE Item = 'Ink'": [[10]],
        'SELECT sum(Count * "Fee (each row)"), sum(2 * "Fee (once)") FROM t1': [[50, 30]],
        "SELECT sum(Fee) FROM t2": [[3]],
        "SELECT sum(Fee) + (SELECT sum(Fee) FROM t2) FROM t1": [[18]],
        "SELECT sum(a.Fee), sum(t2.Fee) FROM t1 AS a, t2": [[15, 9]],
        "SELECT sum(coalesce(Fee, 0)), max(Fee), count(DISTINCT Year) FROM t1": [[15, 10, 2]],
        "SELECT sum(CASE WHEN Year = 2025 THEN Fee END), sum(iif(Year = 2025, Count, 0)) FROM t1": [[10, 3]],
        "SELECT sum(Count) FROM t1 WHERE Year = (SELECT min(Year) FROM t1)": [[3]],
        "SELECT sum(Fee) FROM (SELECT DISTINCT Year, Fee FROM t1)": [[15]],
        "SELECT sum(x.Fee) FROM (SELECT * FROM t1 WHERE Year = 2025) x": [[10]],
        "WITH a AS (SELECT * FROM t1) SELECT avg(Fee) FROM (SELECT sum(Fee) Fee FROM a GROUP BY Year)": [
            [7.5]
        ],
    }.items():
        assert query(sheets.image, sql)["rows"] == expected, sql
    for unclear in (
        "sum(Count * ifnull(Fee, 0)) FROM t1",
        "sum(Count * Fee) FROM t1",
        "sum(f) FROM (SELECT Fee AS f FROM t1)",
    ):
        assert '"Fee (once)" for an amount' in query(sheets.image, f"SELECT {unclear}")["error"]
    assert "repeats a merged number in 1 cell(s)" in notes(sheets)


def test_a_part_of_a_date_equals_its_number_and_its_text():
    for test in (
        "strftime('%m', Value) = 3",
        "STRFTIME('%m', Value) = '03'",
        "'-' || strftime('%m', Value) = '-03'",
    ):
        assert values(column("2026-03-04"), f"SELECT count(*) FROM t1 WHERE {test}") == [1]


def test_only_one_select_runs(tmp_path):
    image, file = column("1").image, tmp_path / "other.db"
    for sql in (
        "DELETE FROM t1 RETURNING 1",
        "SELECT 1; SELECT 2",
        f"ATTACH '{file}' AS other",
        f"VACUUM INTO '{file}'",
        "PRAGMA database_list",
        "SELECT zeroblob(1e9)",
        "SELECT " + "(" * 2000,
        "SELECT '\0'",
        "",
    ):
        assert "error" in query(image, sql), sql
    assert not file.exists()


def test_rows_are_cut_by_number_and_by_size():
    image = column(*map(str, range(MAX_ROWS + 1))).image
    assert not query(image, f"SELECT Value FROM t1 LIMIT {MAX_ROWS}")["cut"]
    assert query(image, "SELECT Value FROM t1")["cut"]
    assert query(image, "SELECT hex(zeroblob(900)) FROM t1 LIMIT 10")["cut"]


def test_a_long_table_in_prose_knows_its_size():
    text = to_table(
        [["Rates", "", ""], ["City", "Hotel", "Meals"], *([f"c{n}", "1", "2"] for n in range(200))]
    )
    ((table, _),) = by_table(list(split([Page(None, text)])))
    assert table.rows == 200
