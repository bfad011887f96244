"""Each table of a spreadsheet or CSV file can be rebuilt from its passages."""

from datetime import date
from io import BytesIO

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook
from openpyxl.styles import Font
from openpyxl.worksheet.filters import AutoFilter
from openpyxl.worksheet.table import Table

from bot.text.formats import to_document, workbook
from bot.text.passages import MAX_SHEET_ROW_CHARACTERS, split
from bot.text.tables import from_table, to_table
from tests.text.samples import LINKS, SCHEMAS, archive, links

RATES = [["City", "Night", "Lunch"], ["Leeds", "90", "12"], ["Bath", "95", "14"]]
CARS = [["Car", "Cents"], ["Van", "60"]]


def tables(name, data):
    """Lists each table's outline and rows, and then the prose."""
    found, prose = {}, []
    for passage in split(to_document(name, data).pages):
        if passage.table:
            header, rows = from_table(passage.text)
            _, table = found.setdefault(passage.table, (passage.outline, [header]))
            assert header == table[0]
            table += rows
        else:
            prose.append(passage.text)
    assert list(found) == list(range(1, len(found) + 1))
    return [*found.values(), *prose]


def sheet_of(rows):
    sheet = Workbook().active
    sheet.title = "S"
    for row in rows:
        sheet.append(row)
    return sheet


def read(sheet):
    sheet.parent.save(file := BytesIO())
    return tables("a.xlsx", file.getvalue())


def as_csv(rows):
    return "\n".join(map(",".join, rows)).encode()


@given(st.lists(st.text("a |\\<br>\n*-`#").map(str.strip), min_size=1, max_size=4))
def test_any_cells_come_back_from_a_table(cells):
    assert from_table(to_table([cells, cells])) == (cells, [cells])


YEARS = [["Team", "2025", "2026"], ["Ops", "3", "4"]]
WORDS = [["Team", "Lead"], ["Ops", "Ann"]]
LAYOUTS = {
    "title": ([["Rates"], [], ["By:", "Ann"], *RATES], [("Rates · By: Ann", RATES)]),
    "second table": ([*RATES, [], *CARS], [("", RATES), ("", CARS)]),
    "titles": ([["Stay"], *RATES, [], ["Drive"], [], *CARS], [("Stay", RATES), ("Drive", CARS)]),
    "title and no gap": ([*RATES, ["Drive"], *CARS], [("", RATES), ("Drive", CARS)]),
    "first title only": ([["Stay"], *CARS, [], *RATES], [("Stay", CARS), ("", RATES)]),
    "years": ([*RATES, [], *YEARS], [("", RATES), ("", YEARS)]),
    "words after numbers": ([*RATES, [], *WORDS], [("", RATES), ("", WORDS)]),
    "numbers after words": ([*WORDS, [], *RATES], [("", WORDS), ("", RATES)]),
    "gap": ([*RATES[:2], [], RATES[2]], [("", RATES)]),
    "gap under the header": ([RATES[0], [], *RATES[1:]], [("", RATES)]),
    "gap before no value": ([*CARS, [], ["Bus", "n/a"], CARS[1]], [("", [*CARS, ["Bus", "n/a"], CARS[1]])]),
    "header again": ([*RATES[:2], [], RATES[0], RATES[2]], [("", RATES)]),
    "no first name": ([["", "Cents"], CARS[1]], [("", [["", "Cents"], CARS[1]])]),
    "unnamed remark": (
        [*CARS, ["Bus", "9", "old"]],
        [("", [["Car", "Cents", ""], ["Van", "60", ""], ["Bus", "9", "old"]])],
    ),
    "no header": (RATES[1:], [("", [["Column 1", "Column 2", "Column 3"], *RATES[1:]])]),
    "title to the left": ([["Drive"], *(["", *row] for row in CARS)], [("Drive", CARS)]),
    "groups": (
        [["Where", "Cost", ""], *RATES],
        [("", [["Where City", "Cost Night", "Cost Lunch"], *RATES[1:]])],
    ),
    "one column": ([["Name"], ["Ann"], [], ["Bo"]], [("", [["Name"], ["Ann"], ["Bo"]])]),
    "note": ([*RATES, [], ["# In euros"]], [("", RATES), "\\# In euros"]),
    "side by side": (
        [[*RATES[0], "", *CARS[0]], [*RATES[1], "", *CARS[1]], RATES[2]],
        [("", RATES), ("", CARS)],
    ),
}


def test_each_table_is_found_with_its_own_title_and_header():
    found = {name: tables("a.csv", as_csv(rows)) for name, (rows, _) in LAYOUTS.items()}
    assert found == {name: expected for name, (_, expected) in LAYOUTS.items()}


def headers(layout):
    """Reads rows that are parted by slashes, and gives the header of each table."""
    found = tables("a.csv", layout.replace("/", "\n").encode())
    return "/".join(",".join(table[1][0]) for table in found if not isinstance(table, str))


LEADS = "Team,Lead/Ops,Ann/Legal,Bo"
TWO_TABLES = {
    "Door,Owner/Back,Di//Van,Driver,Depot,Seats/Blue,Cy,York,3": "Door,Owner/Van,Driver,Depot,Seats",
    f"Leeds/{LEADS}//York/Team,Lead/Tax,Cy": "Team,Lead/Team,Lead",
    "Team,Lead,,Door,Holder/Ops,Ann,,Back,Di/,,,Front,Ed": "Team,Lead/Door,Holder",
    "Task,State,,Status,Meaning/Mop,O,,O,Open/Dust,O/Dry,O": "Task,State/Status,Meaning",
}
ONE_TABLE = {
    f"{LEADS}//Sales,Cy/Tax,Di": "Team,Lead",
    f"{LEADS}///Sales,Cy/Tax,Di": "Team,Lead",
    f"Teams/{LEADS}//Abroad/Sales,Cy/Tax,Di": "Team,Lead",
    f"Teams/{LEADS}//Team,Lead/Sales,Cy": "Team,Lead",
    f"{LEADS}//Site,Cy/Tax,Di": "Team,Lead",
    f"{LEADS}//Sales,Cy,new/Tax,Di": "Team,Lead,",
    "Task,Who,Done/Paint,Ann,yes//Sweep,Bo/Dust,Cy": "Task,Who,Done",
    "Name,Team,,Email,Phone/Ann,Ops,,a@x,12/Bo,Tax,,b@x,13/Cy,Tax": "Name,Team,Email,Phone",
    "Name,Team,,Desk,Badge/Ann,Ops,,East,Red/Bo,Tax,,West,Blue//A note": "Name,Team,Desk,Badge",
    "Item,Count,,Supplier,Price/Pen,2,,Acme,3/Ink,4,,Bolt,5": "Item,Count,Supplier,Price",
    "Name,Age,,Team,Pay/Ann,30,,Ops,3/Bo,40,,Ops,5": "Name,Age,Team,Pay",
    "Name,Age,,Team,Pay/Ann,30,,Ops,3/Bo,40,,Tax,5/Total,70,,,8": "Name,Age,Team,Pay",
    "Name,Age,,Team,Desk/Ann,30,,Ops,East/Bo,,,Tax,West": "Name,Age,Team,Desk",
    "Team,Plan,Real,,Plan,Real/Ops,1,2,,3,4": "Team,Plan,Real,Plan,Real",
    f"{LEADS}//Sales,Cy,new/Tax,Di,old": "Team,Lead,",
    "Staff/Name,Team,Desk/Ann,Ops,East//Remote/Cy,Legal/Di,Sales": "Name,Team,Desk",
    "System,Ann,Bo/Wiki,Editor,Viewer//Email,Owner,User/Drive,Member,Guest": "System,Ann,Bo",
    "英文,中文/Pear,梨//Name,姓名/Phone,电话": "英文,中文",
    "Product,Qty,,Bin,Least/Pens,200,,A1,50/Paper,30,,B2,10": "Product,Qty,Bin,Least",
    "Mentee,Team,,Mentor,Team/Ann,Ops,,Di,Tax/Bo,IT,,Ed,HR": "Mentee,Team,Mentor,Team",
    "Laptops,,,,In May/Name,Team,,Model,Serial/Ann,Ops,,X1,S9/Bo,Tax,,T4,S1": "Name,Team,Model,Serial",
    "Name,Ann/Team,Ops/For,Bo//City,Night,Lunch,Tea/Leeds,90,12,3": "City,Night,Lunch,Tea",
}


def test_tables_are_parted_where_a_person_sees_two_and_not_at_a_mere_gap():
    expected = TWO_TABLES | ONE_TABLE
    assert {layout: headers(layout) for layout in expected} == expected


@pytest.mark.parametrize(
    ("bold", "is_header"),
    [
        (["系统", "负责人"], True),
        (["Van", "Owner", "Site"], True),
        (["Di", "Owner"], False),
        (["Sales", "Cy", "new"], False),
    ],
)
def test_a_bold_row_after_a_gap_is_a_header_if_it_has_usual_names(bold, is_header):
    sheet = sheet_of([*WORDS, [], bold, ["Back", "Di"]])
    assert len(read(sheet)) == 1
    for cell in sheet[4]:
        cell.font = Font(bold=True)
    assert [rows[0] for _, rows in read(sheet)][1:] == ([bold] if is_header else [])


@pytest.mark.parametrize(
    "text",
    [
        'A,B\nx,"1,5"\ny,"2,5"',
        "A;B\r\nx;1,5\r\ny;2,5",
        "A\tB\rx\t1,5\ry\t2,5",
        "sep=|\nA|B\nx|1,5\ny|2,5",
        'A;B\nx;"1,5\ny;2,5',
    ],
)
def test_a_csv_file_may_have_any_usual_separator_or_a_stray_quote(text):
    assert tables("a.csv", text.encode("utf-16")) == [("", [["A", "B"], ["x", "1,5"], ["y", "2,5"]])]


def test_wide_rows_stay_whole_and_a_table_with_wider_ones_has_no_number():
    rows = [[f"{name} {n}. So" for n in range(200)] for name in ("Head", "One", "Two")]
    assert tables("a.csv", as_csv(rows)) == [("", rows)]
    too_wide = [*CARS, ["Bus", "x " * MAX_SHEET_ROW_CHARACTERS]]
    assert all(isinstance(part, str) for part in tables("a.csv", as_csv(too_wide)))


def test_cells_are_read_as_shown_in_batches_and_a_far_cell_is_a_note(monkeypatch):
    monkeypatch.setattr(workbook, "CELLS_AT_ONCE", 3)
    sheet = sheet_of(
        [["Day", "Share", "Price", "Note"], [date(2026, 3, 4), 0.5, 1200, "a|b <c> & *d*"], [1, 2, 3, "A1"]]
    )
    sheet["B2"].number_format, sheet["C2"].number_format, sheet["B3"].number_format = "0%", '"$"#,##0', ";;;"
    sheet["C3"].font, sheet["XFD1048576"] = Font(strike=True), "stray"
    rows = [["2026-03-04", "50%", "$1,200", "a|b <c> & *d*"], ["1", "", "[struck out]", "A1"]]
    assert read(sheet) == [("S", [["Day", "Share", "Price", "Note"], *rows]), "stray"]


def test_merged_cells_make_a_title_one_header_and_a_value_in_each_row():
    rows = [
        ["Rates"],
        ["Grade", "Hotel"],
        [None, "City", "Night"],
        ["Junior", "Leeds", 90],
        [None, "Bath", 95],
    ]
    sheet = sheet_of(rows)
    for area in ("A1:F1", "A2:A3", "B2:C2", "A4:A5"):
        sheet.merge_cells(area)
    table = [["Grade", "Hotel City", "Hotel Night"], ["Junior", "Leeds", "90"], ["Junior", "Bath", "95"]]
    assert read(sheet) == [("S\nRates", table)]


@pytest.mark.parametrize("filtered", ["sheet", "table", "nothing"])
def test_what_is_hidden_is_not_read_but_rows_behind_a_filter_are(filtered):
    sheet = sheet_of([*RATES, ["Withdrawn", 1, 1]])
    sheet.row_dimensions[3].hidden = sheet.row_dimensions[4].hidden = sheet.column_dimensions["B"].hidden = (
        True
    )
    secret = sheet.parent.create_sheet("Pay")
    secret["A1"], secret.sheet_state = "Secret", "veryHidden"
    view = AutoFilter("A1:C3")
    if filtered != "nothing":
        view.add_filter_column(0, ["Leeds"])
    if filtered == "sheet":
        sheet.auto_filter = view
    else:
        sheet.add_table(Table(displayName="T", ref="A1:C3", autoFilter=view))
    rows = [[city, lunch] for city, _, lunch in RATES]
    assert read(sheet) == [("S", rows[:2] if filtered == "nothing" else rows)]


def test_what_an_ods_workbook_hides_is_not_read():
    def row(how, cells):
        inside = "".join(
            f'<t:table-cell o:value-type="string"><x:p>{cell}</x:p></t:table-cell>' for cell in cells
        )
        return f'<t:table-row t:visibility="{how}">{inside}</t:table-row>'

    names = {"o": "office", "t": "table", "x": "text", "s": "style"}
    spaces = " ".join(f'xmlns:{k}="urn:oasis:names:tc:opendocument:xmlns:{v}:1.0"' for k, v in names.items())
    content = f"""<o:document-content {spaces}><o:automatic-styles>
        <s:style s:name="h"><s:table-properties t:display="false"/></s:style></o:automatic-styles>
        <o:body><o:spreadsheet><t:table t:style-name="h">{row("visible", ["Secret"])}</t:table>
        <t:table><t:table-column t:number-columns-repeated="2"/><t:table-column t:visibility="collapse"/>
        {"".join(map(row, ["visible", "filter", "collapse"], RATES))}</t:table>
        </o:spreadsheet></o:body></o:document-content>"""
    data = archive({"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "content.xml": content})
    assert tables("a.ods", data) == [("", [["City", "Night"], ["Leeds", "90"]])]


def test_a_merged_number_and_a_formula_with_no_result_are_marked():
    sheet = sheet_of([["Item", "Postage"], ["Pen", 10], ["Ink"], ["Pad", 10], ["Pin", "=B2"]])
    sheet.merge_cells("B2:B3")
    ((_, rows),) = read(sheet)
    assert [row[1] for row in rows[1:]] == [
        "10",
        "10 (merged with above)",
        "10",
        "[formula with no saved result]",
    ]


@pytest.mark.parametrize("amount", ["5 kg", "US$5", "1.5万元"])
def test_a_merged_amount_is_marked_whatever_its_unit(amount):
    sheet = sheet_of([["Item", "Postage"], ["Pen", amount], ["Ink"]])
    sheet.merge_cells("B2:B3")
    assert read(sheet)[0][1][2] == ["Ink", f"{amount} (merged with above)"]


def as_excel_saves(*boxes_by_sheet):
    """Each sheet has the same four shared strings. A box is a row and a column from 0, and its words."""
    spaces = f'xmlns="{SCHEMAS}/spreadsheetml/2006/main" xmlns:r="{LINKS}"'
    strings = ["<t>Task</t>", "<t>Days</t>", "<t>Sign</t>"]
    strings.append("<r><t>15</t></r><r><rPr><vertAlign val='superscript'/></rPr><t>1</t></r>")
    rows = "".join(f'<row><c t="s"><v>{n}</v></c><c t="s"><v>{n + 1}</v></c></row>' for n in (0, 2))
    numbers = range(len(boxes_by_sheet))
    listed = "".join(f'<sheet name="S{n}" sheetId="{n + 1}" r:id="r{n}"/>' for n in numbers)
    parts = {
        "_rels/.rels": links(("officeDocument", "xl/workbook.xml")),
        "xl/workbook.xml": f"<workbook {spaces}><sheets>{listed}</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": links(
            *(("worksheet", f"worksheets/{n}.xml") for n in numbers), ("sharedStrings", "sharedStrings.xml")
        ),
        "xl/sharedStrings.xml": f"<sst {spaces}><si>{'</si><si>'.join(strings)}</si></sst>",
    }
    for n, boxes in enumerate(boxes_by_sheet):
        shapes = "".join(
            f'<v:shape><v:textbox><div>{words}</div></v:textbox><x:ClientData ObjectType="Checkbox">'
            f"<x:Anchor>{column},0,{row},0,{column + 1},0,{row + 1},0</x:Anchor>"
            "<x:Checked>1</x:Checked></x:ClientData></v:shape>"
            for row, column, words in boxes
        )
        urn = "urn:schemas-microsoft-com"
        parts |= {
            f"xl/worksheets/{n}.xml": f"<worksheet {spaces}><sheetData>{rows}</sheetData>"
            '<legacyDrawing r:id="r0"/></worksheet>',
            f"xl/worksheets/_rels/{n}.xml.rels": links(("vmlDrawing", f"../drawings/{n}.vml")),
            f"xl/drawings/{n}.vml": f'<xml xmlns:v="{urn}:vml" xmlns:x="{urn}:office:excel">{shapes}</xml>',
        }
    return archive(parts)


def test_a_tick_box_stands_once_in_its_own_cell_of_its_own_sheet():
    file = as_excel_saves([(1, 0, "Done")], [], [(1, 1, "Paid"), (40, 0, "Agreed")])
    assert tables("a.xlsx", file) == [
        ("S0", [["Task", "Days"], ["Sign ☑ Done", "15^1"]]),
        ("S1", [["Task", "Days"], ["Sign", "15^1"]]),
        ("S2", [["Task", "Days"], ["Sign", "15^1 ☑ Paid"]]),
        "☑ Agreed",
    ]
