import csv
import io
import random
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.features.directory.importing import sheets
from bot.features.directory.importing import workbook as workbooks
from bot.features.directory.importing.people import read_people
from bot.features.directory.importing.refusal import ImportRefused
from bot.locales import LANGUAGES
from tests.features.directory.helpers import workbook


def read(data, columns=""):
    """Each person's filled fields, in their order."""
    people, _ = read_people(data if isinstance(data, bytes) else data.encode(), columns)
    return ["|".join(filter(None, person)) for person in people]


LAYOUTS = {
    "ADP": (
        "ASSOCIATE ID,PAYROLL NAME,HOME DEPARTMENT,JOB TITLE DESCRIPTION,POSITION STATUS,REPORTS TO NAME,"
        "Work Contact: Work Email,Personal Contact: Home Phone,Annual Salary\n"
        'G3X,"Lee, Ann",Sales,Buyer,Active,"Ray, Bo",a@x.io,555,9000\n'
        'G3Y,"Fox, Cy",Sales,Buyer,Terminated,,,,',
        "G3X|Ann Lee|Sales|Buyer|a@x.io|Ray, Bo",
    ),
    "SuccessFactors": (
        "STATUS,USERID,FIRSTNAME,LASTNAME,EMAIL,MANAGER,DEPARTMENT,TITLE,BIZ_PHONE,CITY,ZIP\n"
        "STATUS,USERID,First Name,Last Name,Email,Manager,Department,Title,Business Phone,City,ZIP\n"
        "active,alee,Ann,Lee,a@x.io,NO_MANAGER,Sales,Buyer,555 0101,Hometown,80014",
        "alee|Ann Lee|Sales|Buyer|a@x.io|555 0101",
    ),
    "Okta": (
        "login,firstName,lastName,honorificPrefix,title,primaryPhone,employeeNumber,department,manager\n"
        "a@x.io,Ann,Lee,Dr,Buyer,555 0101,17,Sales,Bo Ray",
        "17|Ann Lee|Sales|Buyer|a@x.io|555 0101|Bo Ray",
    ),
    "Active Directory": (
        '#TYPE Selected.User\n"DisplayName","GivenName","sn","mail",'
        '"physicalDeliveryOfficeName","Manager","Enabled"\n'
        '"Ann Lee","","","a@x.io","Leeds","CN=Ray\\, Bo,OU=Staff,DC=x","True"\n'
        '"Cy","Cy","Fox","","","","False"',
        "Ann Lee|a@x.io|Leeds|Ray, Bo",
    ),
    "Zoho People": (
        "EmployeeID,First Name,Last Name,Email ID,Designation,Reporting To,Personal Mobile Number,"
        "Extension,Seating Location,Date of exit\nS1,Ann,Lee,a@x.io,Buyer,Bo Ray,999,204,Leeds,\n"
        "S2,Cy,Fox,c@x.io,Buyer,,998,205,Leeds,03-Feb-2020",
        "S1|Ann Lee|Buyer|a@x.io|204|Leeds|Bo Ray",
    ),
    "Personio": (
        "First name (legal);Last name (legal);Email;Position;Team;Workplace;Supervisor;Phone (private)\n"
        "Ann;Lee;a@x.io;Buyer;Sales;Leeds;Bo Ray;999",
        "Ann Lee|Sales|Buyer|a@x.io|Leeds|Bo Ray",
    ),
    "Google Contacts": (
        "Name,E-mail 1 - Type,E-mail 1 - Value,Phone 1 - Type,Phone 1 - Value,Phone 2 - Type,Phone 2 - Value,"
        "Organization 1 - Title\nAnn Lee,* Home,me@home.io,Home,999,Work,555 0101,Buyer",
        "Ann Lee|Buyer|555 0101",
    ),
    "Feishu": (
        "用户 ID,姓名（必填）,联系手机,部门,工号,直属上级,工作邮箱,职务,人员状态\n"
        "ou1,张 三,+86 123,研发部,007,李四,z@x.io,工程师,待离职\nou2,王五,,研发部,008,,,,已离职",
        "007|张三|研发部|工程师|z@x.io|+86 123|李四",
    ),
    "bilingual": ("工号 Staff No.\t姓名/Name\t部门(Dept)\n7\t张三\t研发部", "7|张三|研发部"),
    "either word": ("Teammate,Team / Department,电话/手机\nAnn Lee,Sales,555", "Ann Lee|Sales|555"),
    "traditional": ("員工編號,姓名,部門,職稱,分機\n7,張三,研發部,工程師,204", "7|張三|研發部|工程師|204"),
    "name beside surname": ("Name|Surname|Tel.\nLeena|Lee|555", "Leena Lee|555"),
    "a relative's phone": ("姓名,紧急联系人,关系,电话,工作手机\n张三,李四,配偶,999,123", "张三|123"),
    "grouped headers": (
        "Employee,,Emergency contact,\nName,Mobile,Name,Phone\nAnn Lee,555,Bo Lee,999",
        "Ann Lee|555",
    ),
    "a header over two rows": ("姓名,联系方式,\n,手机,邮箱\n张三,123,z@x.io", "张三|z@x.io|123"),
    "a separator line": ("sep=;\nName;Team\nLee, Ann;Sales", "Ann Lee|Sales"),
    "a list of names": ("Name\nAnn Lee", "Ann Lee"),
    "sections and footers": (
        "Name,Phone\nSales Team,\nAnn Lee,555\nName,Phone\nAnn Lee,555\nTotal,1\nPrinted 2026-01-05,",
        "Ann Lee|555",
    ),
    "a suffix": ('Name,Phone\n"Ann Lee, PhD",555', "Ann Lee, PhD|555"),
    "a stray quote": ('Name\tPhone\n"Ann" Lee\t555', "Ann Lee|555"),
    "numbers in dress": ('ID,Name,Phone\n="007",Ann Lee,1.2300000911E+10', "007|Ann Lee|12300000911"),
    "a rounded phone": ("Name,Phone\nAnn Lee,1.23E+10", "Ann Lee"),
    "identity numbers as ids": ("ID,Name\n000000190001010143,Ann Lee", "Ann Lee"),
    "a name that reads like nothing": ("First name,Last name,Phone\nNan,Null,NULL", "Nan Null"),
    "remarks on contacts": (
        "Name,Phone (ICE),电话(家),Phone (P),Tel (evening),Email (spare),Mobile [Mum],"
        "电话 (Phone),Email (required)\n"
        "Ann Lee,991,992,993,994,me@home.io,995,555,a@x.io",
        "Ann Lee|a@x.io|555",
    ),
    "German": (
        "Pers.-Nr.;Name;Vorname;Anrede;Funktion;Tel. (dienstl.);Handy privat;"
        "Vorgesetzte/r;Notfallkontakt;Telefon;Austritt\n"
        "7;Lee;Ann;Frau;Einkäuferin;555;998;Bo Ray;Cy;999;\n8;Fox;Cy;Herr;;;;;;;31.01.2020",
        "7|Ann Lee|Einkäuferin|555|Bo Ray",
    ),
    "French": (
        "Matricule;Nom;Prénom;Service;Fonction;Courriel;Téléphone (domicile);"
        "Téléphone professionnel;Responsable\n"
        "7;Lee;Ann;Achats;Acheteuse;a@x.io;999;555;Bo Ray",
        "7|Ann Lee|Achats|Acheteuse|a@x.io|555|Bo Ray",
    ),
    "Spanish": (
        "Nombre,Primer apellido,Segundo apellido,Cargo,Correo electrónico,Teléfono particular,Móvil,Estado\n"
        "Ana,García,López,Jefa,a@x.io,999,555,Activo\nBo,Ray,,,,,,Baja",
        "Ana García López|Jefa|a@x.io|555",
    ),
    "Japanese": (
        "社員番号,姓,名,部署,役職,メールアドレス,自宅電話,内線\n7,霧島,さくら,営業部,課長,a@x.io,999,204",
        "7|霧島さくら|営業部|課長|a@x.io|204",
    ),
    "a stray NUL": ("Name,Team\nZoë Lee\0,Sales", "Zoë Lee|Sales"),
    "initials": ("Name\nN. N. Rao", "N. N. Rao"),
    "plurals": ("Name,Job Titles,Locations\nAnn Lee,Buyer,Leeds", "Ann Lee|Buyer|Leeds"),
    "two scripts": ("Name,姓名\nDavid Wang,王伟", "David Wang|王伟"),
    "an English name": ("姓名,英文名\n王伟,David", "王伟|David"),
    "an English name alone": ("English name,Team\nDavid,Sales", "David|Sales"),
    "a preferred first name": ("Name,Preferred first name\nRobert Lee,Bob", "Robert Lee"),
    "posts with nobody": (
        "Name,Email,Phone,Manager\nAnn Lee,Not disclosed,N/D,Vacant\n"
        "VACANT POST,,1,\nTBC,,2,\nN.N.,,3,\n空缺,,4,",
        "Ann Lee",
    ),
    "a manager column of yes and no": ("Name,Manager\nAnn Lee,Yes", "Ann Lee"),
}


@pytest.mark.parametrize(("text", "person"), LAYOUTS.values(), ids=LAYOUTS)
def test_another_layout_gives_its_one_person(text, person):
    assert read(text) == [person]


def test_the_phone_is_the_work_number_else_the_mobile_and_never_the_home_one():
    text = "Name,Home Phone,Mobile,Work Phone\nAnn,1,2,3\nBo,1,2,\nCy,1,,"
    assert read(text) == ["Ann|3", "Bo|2", "Cy"]


@pytest.mark.parametrize(
    ("header", "gone", "here"),
    [
        ("Status", "Terminated - voluntary", "On leave"),
        ("Employment Status", "INACTIVE", "Full-time"),
        ("Active", "No", "Yes"),
        ("Active", "Terminated", "Active"),
        ("Disabled", "Suspended", "No"),
        ("Department", "Leavers", "Sales"),
        ("是否离职", "是", "否"),
        ("员工状态", "离职", "离职交接中"),
        ("Termination Date", "31/01/2020", "9999-12-31"),
        ("离职日期", "2020年1月31日", "2999-01-31"),
        ("Last working day", "43861", "1900-01-01"),
        ("备注", "已离职", "接替已离职同事"),
    ],
)
def test_those_who_have_left_are_skipped_and_counted(header, gone, here):
    people, report = read_people(f"Name,{header}\nAnn,{here}\nBo,{gone}\nCy (Terminated),\n".encode())
    assert [person.name for person in people] == ["Ann"]
    assert "having left: 2 (row 3, 4)" in report.render("en", markdown=True)


def test_chinese_names_under_english_headers_are_mostly_guessed_and_a_wrong_guess_shows():
    chance, read_rightly = random.Random(0), 0
    for _ in range(100):
        chinese = ["".join(chance.sample("王李张刘陈伟芳娜敏堃玥", chance.choice([2, 3]))) for _ in range(9)]
        names = chance.sample(chinese + ["Ann Lee"] * 9, chance.randrange(10, 18))
        text = "Name,Email\n" + "".join(f"{name},u{n}@example.com\n" for n, name in enumerate(names))
        people, report = read_people(text.encode("gb18030"))
        read_rightly += [person.name for person in people] == names
        first = next(person.name for person in people if not person.name.isascii())
        assert f"{report.guessed_encoding}. Check that these look right: {first}" in report.render(
            "en", False
        )
        assert [person.name for person in read_people(text.encode("gb18030"), encoding="gbk")[0]] == names
    assert read_rightly > 80


@pytest.mark.parametrize(
    ("encoding", "cause"), [("klingon", "no_such"), ("hex", "no_such"), ("utf8", "wrong")]
)
def test_an_encoding_that_cannot_be_right_is_refused(encoding, cause):
    with pytest.raises(ImportRefused, match=f"{cause}_encoding"):
        read_people("姓名\n张三".encode("gbk"), encoding=encoding)


@pytest.mark.parametrize(
    ("header", "rows", "manager"),
    [
        ("SamAccountName,Manager", ("alee,", "bray,ACME\\ALee"), "Ann Lee"),
        ("Email,Manager", ("alee@x.io,", "bray@x.io,alee"), "Ann Lee"),
        ("Staff No,Position ID,Reports to Position ID", ("20,10,", "10,20,10"), "Ann Lee"),
        ("Staff No,Position ID,Manager ID", ("20,10,", "10,20,20"), "20"),
        ("Username,Manager", ("alee,", "bray,gone"), "gone"),
    ],
)
def test_a_manager_is_found_by_account_or_post(header, rows, manager):
    people, _ = read_people(f"Name,{header}\nAnn Lee,{rows[0]}\nBo Ray,{rows[1]}".encode())
    assert people[1].manager == manager


def test_western_names_are_not_taken_for_garbled():
    names = ["Þórður Väänänen", "Zoë O’Neil", "Šárka Jääskeläinen", "Conceição Müßig"]
    assert read("\n".join(["Name", *names]).encode("cp1252")) == names


def test_somebody_who_came_back_stays():
    assert read("Name,Status,Termination Date\nAnn,Active,2020-01-31") == ["Ann"]


def test_namesakes_with_nothing_to_tell_them_apart_both_stay():
    assert read("姓名,部门\n张伟,研发部\n张伟,研发部") == ["张伟|研发部"] * 2


@pytest.mark.parametrize(
    ("columns", "person"),
    [
        ("name=Who, what; phone=desk", "Ann|a@x.io|204"),
        ("name=#1，email=", "Ann|555"),
        ("first=Who, what, last=Desk, status=", "Ann 204|a@x.io|555"),
    ],
)
def test_an_admin_names_and_drops_columns_by_hand(columns, person):
    assert read('Our staff\n"Who, what",Desk,Phone,Email\nAnn,204,555,a@x.io', columns) == [person]


@pytest.mark.parametrize(
    ("data", "columns", "cause"),
    [
        (b"", "", "empty"),
        (b"Name,Phone\n", "", "nobody"),
        (b"Name,Status\nAnn,Left\n", "", "all_left"),
        (b"Ann Lee,Employee,Manager,98000\nBo Ray,Contractor,Buyer,97000", "", "no_name"),
        (b"Ann Lee,Employee,Sales\nBo Ray,Employee,Legal", "", "no_name"),
        (b"Name,Payroll run\nEmployee ID,Email,Department\n1,a@x.io,Sales", "", "no_name"),
        (b"Name,Phone,Phone\nAnn,1,2", "", "ambiguous"),
        (b"Name,Title,Pay,Phone\nAnn,Head, Sales,9000,555", "", "long_row"),
        (b"Name,Title,Pay,Phone,Notes\nBo,,,,\nAnn,Head, Sales,9000,555,", "", "long_row"),
        (b'Name,Title,Pay\nAnn,"Head,9000\nBo,Buyer,8000\n', "", "open_quote"),
        (b"%PDF-1.7\n", "", "not_a_table"),
        (b'{"name": "Ann"}', "", "not_a_table"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "", "not_a_table"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "", "old_or_locked"),
        (b"PK\x03\x04 cut off", "", "damaged"),
        (b"Name\nAnn", "salary=Pay", "bad_choice"),
        (b"Name\nAnn", "Name", "bad_choice"),
        (b"Name\nAnn", "phone=Desk", "no_such_column"),
        (b"Name\nAnn", "name=Who", "no_such_column"),
        (b"Name\nAnn", "sheet=Staff", "no_such_sheet"),
        (b"Name,Home Phone\nAnn,1", "phone=Home Phone", "private_column"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause_and_none_of_its_cells(data, columns, cause):
    with pytest.raises(ImportRefused) as refused:
        read(data, columns)
    assert refused.value.key == cause
    assert not any("Ann" in refused.value.message(language) for language in LANGUAGES)


def test_too_many_rows_are_refused(monkeypatch):
    monkeypatch.setattr(sheets, "MAX_ROWS", 200)
    with pytest.raises(ImportRefused, match="too_many_rows"):
        read("Name\n" + "Ann\n" * 200)


def test_a_workbook_that_unpacks_too_large_is_refused(monkeypatch):
    monkeypatch.setattr(workbooks, "MAX_UNPACKED_BYTES", 100_000)
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", " " * 100_001)
    with pytest.raises(ImportRefused, match="unpacks_too_large"):
        read(packed.getvalue())


def test_numbers_read_as_their_format_shows_them():
    def dress(book):
        for cell, pattern in {"A2": '"E"0000', "C2": "(000) 000\\-0000", "A3": "000", "C3": "#,##0"}.items():
            book.active[cell].number_format = pattern

    rows = [["ID", "Name", "Phone"], ["42", "Ann", 2025550101], [12345, "Bo", 5550102]]
    assert read(workbook({"Staff": rows}, dress)) == ["E0042|Ann|(202) 555-0101", "12345|Bo|5550102"]


def test_a_row_merged_across_the_table_is_no_person():
    rows = [["Name", "Phone", "Email"], ["Engineering"], ["Ann", 555]]
    assert read(workbook({"Staff": rows}, lambda book: book.active.merge_cells("A2:C2"))) == ["Ann|555"]


def test_sheets_with_the_same_columns_are_joined_but_not_those_of_leavers_or_relatives():
    names = {"Leeds": "Ann", "离职": "Bo", "Emergency contacts": "Cy", "Denver": "Di"}
    data = workbook({sheet: [["Name", "Phone"], [name, 555]] for sheet, name in names.items()})
    assert read(data) == ["Ann|555", "Di|555"]


def test_sheets_that_share_a_person_need_a_choice():
    data = workbook({month: [["ID", "Name", "Team"], [1, "Ann", month]] for month in ("May", "June")})
    with pytest.raises(ImportRefused, match="sheets_overlap"):
        read(data)
    assert read(data, "sheet=june") == ["1|Ann|June"]


@given(
    titles=st.lists(st.text("ab ,;\t|\"\n'é张", max_size=8).map("x{}y".format), min_size=1, max_size=5),
    order=st.permutations(range(4)),
    separator=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8-sig", "utf-16"]),
    preamble=st.sampled_from(["", "Staff, by name; 2026\n\n"]),
)
def test_how_a_table_is_saved_changes_nothing(titles, order, separator, line_end, encoding, preamble):
    rows = [["ID", "Name", "Job Title", "Salary"]]
    rows += [[f"0{n}", "Ann Lee", title, "9000"] for n, title in enumerate(titles)]
    writer = csv.writer(text := io.StringIO(), delimiter=separator, lineterminator=line_end)
    writer.writerows([row[column] for column in order] for row in rows)
    people, _ = read_people((preamble + text.getvalue()).encode(encoding))
    assert [(person.id, person.title.replace(" ", "")) for person in people] == [
        (f"0{n}", "".join(title.split())) for n, title in enumerate(titles)
    ]


@given(st.text('Name,;"\n\r\t\x00张 1@=(', max_size=60))
def test_any_text_below_a_header_gives_named_people_or_a_refusal(text):
    try:
        people, _ = read_people(f"Name,Phone,Exit date\n{text}".encode())
    except ImportRefused as refusal:
        assert refusal.message("en").startswith("Nothing was imported.")
    else:
        assert all(person.name for person in people)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ("Name,ADEmail,Stelle\nAnn Lee,a@x.io,Buyer", "Ann Lee|Buyer|a@x.io"),
        ("Name,Portable,Fixe\nAnn Lee,06 11 22 33 44,01 11 22 33 44", "Ann Lee|01 11 22 33 44"),
        ("Name,Fixe,Variable\nAnn Lee,45000,5000", "Ann Lee"),
        ("Name,Adresse,Fixe\nAnn Lee,1 rue Haute,01 11 22 33 44", "Ann Lee"),
    ],
)
def test_less_usual_headers(data, expected):
    assert read(data) == [expected]


@pytest.mark.parametrize(
    ("header", "addresses", "is_kept"),
    [
        ("HRISMail", "alee@x.io bo@x.io cy.fox@x.io", True),
        ("HRISMail", "alee@gmail.com bo@gmail.com cy.fox@gmail.com", False),
        ("HRISMail", "alee@x.io bo@x.io cy@fox.family", False),
        ("HRISMail", "alee@lee.family bo@lee.family -", False),
        ("BuddyMail", "bo@x.io cy.fox@x.io alee@x.io", False),
        ("PrivateMail", "alee@x.io bo@x.io cy.fox@x.io", False),
        ("Email (H)", "alee@x.io bo@x.io cy.fox@x.io", False),
    ],
)
def test_an_unknown_header_gives_only_peoples_own_addresses_at_one_company(header, addresses, is_kept):
    rows = map(",".join, zip(["Ann Lee", "Bo Ray", "Cy Fox"], addresses.split(), strict=True))
    assert ["@" in person for person in read("\n".join([f"Name,{header}", *rows]))] == [is_kept] * 3


def test_an_identity_number_in_one_cell_is_left_out():
    text = "Name,Office\nAnn,Leeds\nBo,Bath\nCy,York\nDi,Hull 000000190001010143"
    assert read(text) == ["Ann|Leeds", "Bo|Bath", "Cy|York", "Di"]
