import json
import random

import pytest

from bot.features.directory.importing.comparing import compare
from bot.features.directory.importing.people import read_people
from bot.features.directory.importing.report import ImportReport
from bot.features.directory.terms import Employee
from tests.features.directory.helpers import SERVER, load, load_into, result_for, workbook
from tests.office import call

ANN, BO = 111111111111111111, 222222222222222222
TEAM = """ID,Name,Title,Email,Phone,Manager,Time zone
1,Mo Vance,Chief,mo@x.io,555-01,,
2,Ada Quill,Lead,ada@x.io,555-02,mo@x.io,Asia/Shanghai
3,Cy Young,Clerk,cy@x.io,555-03,2,
4,Cy Young,Buyer,cy2@x.io,555-04,"Quill, Ada",
5,Di Ross,Intern,di@x.io,555-05,Cy Young,
"""


async def linked(directory, *user_ids):
    rows = [await directory.links.row_of(SERVER, user_id) for user_id in user_ids]
    return [row and row.employee.name for row in rows]


async def link(directory, user_id, number):
    assert await directory.links.add((await directory.live(SERVER)).import_id, number, user_id)


async def test_a_linked_asker_gets_their_own_row_in_private(office):
    await load_into(office, TEAM)
    await office.ask(office.ada, "hello")
    assert "my_profile" not in office.prompt.text + " ".join(office.prompt.tools)

    assert "Ada Quill" in (await office.admin("directory link", member=office.ada, employee="ADA@x.io")).text
    assert await result_for(office, office.ada, "my_profile") == {
        "id": "2",
        "name": "Ada Quill",
        "title": "Lead",
        "email": "ada@x.io",
        "phone": "555-02",
        "timezone": "Asia/Shanghai",
        "manager": {"name": "Mo Vance", "title": "Chief"},
        "reports": [{"name": "Cy Young", "title": "Clerk"}, {"name": "Cy Young", "title": "Buyer"}],
    }
    assert (
        "my_profile" in office.prompt.tools
        and "Asia/Shanghai" in office.prompt.body["messages"][0]["content"]
    )
    assert "Mo Vance" not in office.ever_shown_to(office.bob)
    assert "Mo Vance" in (await office.admin("audit")).text
    assert (await result_for(office, office.bob, "my_profile"))["code"] == "NOT_LINKED"

    await office.open()
    assert "Ada Quill" in (await office.command(office.ada, "me")).text
    data = await office.push(office.ada, await office.command(office.ada, "me"), "Download my data")
    assert json.loads(data.files["my-data.json"])["staff_links"][0]["phone"] == "555-02"
    await office.admin("directory unlink", member=office.ada)
    assert (await result_for(office, office.ada, "my_profile"))["code"] == "NOT_LINKED"


async def test_a_link_needs_one_exact_employee_and_a_row_has_one_member(office):
    async def reply(member, employee):
        return (await office.admin("directory link", member=member, employee=employee)).text

    assert "no directory" in await reply(office.ada, "1")
    await load_into(office, TEAM)
    assert "2 people match" in await reply(office.ada, "Cy Young")
    assert all(["Nobody" in await reply(office.ada, text) for text in ("Ada", "Ada Quil", "cy", "%")])
    assert (
        "Only admins"
        in (await office.command(office.bob, "directory link", member=office.bob, employee="1")).text
    )
    assert "now linked to Cy Young" in await reply(office.ada, "3")
    assert f"<@{office.ada.id}> is no longer" in await reply(office.bob, "cy@x.io")
    assert (await result_for(office, office.bob, "my_profile"))["reports"] == []  # Di's could be the other Cy

    asked = await office.admin("directory clear")
    assert "5 people" in asked.text and "holds 5" in (await office.admin("directory status")).text
    await office.push(office.owner, asked, "Confirm")
    await load_into(office, TEAM)
    assert (await result_for(office, office.bob, "my_profile"))["code"] == "NOT_LINKED"


async def test_a_profile_names_the_managers_account_or_why_there_is_none(office):
    async def manager_as(employee):
        await office.admin("directory link", member=office.ada, employee=employee)
        core = office.app.core
        profile = await core.profiles.of(core.store.servers.known[int(office.server.id)], int(office.ada.id))
        return await profile.manager()

    await load_into(office, TEAM + "6,Ed Self,,,,Ed Self,\n7,Flo Far,,,,Mo,\n")
    assert await manager_as("2") == "unlinked"
    await office.admin("directory link", member=office.bob, employee="1")
    managers = [await manager_as(employee) for employee in ("2", "5", "6", "7", "1")]
    assert managers == [int(office.bob.id), "ambiguous", "none", "unlinked", "none"]


async def test_a_plugin_is_told_the_linked_row(empty_office):
    office = empty_office
    office.plugin('''
        @tool(public=True)
        def whoami(context: ToolContext) -> str:
            """Who asks."""
            return f"{context.employee and context.employee.id} {context.timezone}"
    ''')
    await office.open()
    await load_into(office, TEAM)
    await office.admin("directory link", member=office.ada, employee="Ada Quill")
    for person, expected in ((office.ada, "2 Asia/Shanghai"), (office.bob, "None UTC")):
        office.will(call("whoami"))
        await office.ask(person, "who am I?")
        assert office.prompt.results == [expected]


async def test_only_an_id_that_one_row_gives_links_anybody(directory):
    rows = f"Ann,<@{ANN}>\nBo,{BO}\nCy,{BO}\nDi,di_ross\nEd,2.22222E+17\n"
    report = (await load(directory, f"Name,Discord\n{rows}".encode())).render("en", markdown=False)
    assert await linked(directory, ANN, BO) == ["Ann", None] and (await directory.status(SERVER)).links == 1
    assert "same Discord ID: 2 (row 3, 4)" in report and "can change hands: 1 (row 5)" in report
    assert "rounded them as in 1.38E+10: 1 (row 6)" in report


def test_an_id_that_a_workbook_holds_as_a_number_has_lost_digits():
    people, report = read_people(
        workbook({"S": [["Name", "Discord ID"], ["Ann", float(ANN)], ["Bo", str(BO)]]})
    )
    assert [person.discord for person in people] == ["", str(BO)] and report.notes == {"rounded": [2]}


@pytest.mark.parametrize(
    ("before", "after", "name"),
    [
        ("7,Ann Lee,a@x.io", "7,Ann Lee,a@x.io", "Ann Lee"),
        ("007,Ann Lee,a@x.io", "7,Ann Ray,ray@x.io", "Ann Ray"),
        ("7,Ann Lee,a@x.io", "7,李安,a@x.io", "李安"),
        ("7,Ann Lee,a@x.io", "E7,Ann Lee,a@x.io", "Ann Lee"),
        (",Ann Lee,", "7,Ann Lee,a@x.io", "Ann Lee"),
        ("7,Ann Lee,a@x.io", "", None),
        ("7,Ann Lee,a@x.io", "7,Cy Fox,c@x.io", None),
        ("7,Ann Lee,desk@x.io", "8,Cy Fox,desk@x.io", None),
        ("7,Ann Lee,a@x.io", "8,Ann Lee,a2@x.io", None),
        (",Ann Lee,", "7,Ann Lee,\n8,Ann Lee,", None),
    ],
)
async def test_a_link_follows_its_person_and_passes_to_no_successor_or_namesake(
    directory, before, after, name
):
    await load(directory, f"ID,Name,Email\n{before}\n1,Bo,b@x.io".encode())
    await link(directory, ANN, 0)
    await load(directory, f"ID,Name,Email\n1,Bo,b@x.io\n{after}".encode())
    assert await linked(directory, ANN) == [name]


async def test_someone_who_left_the_file_is_not_linked_again_by_returning(directory):
    await load(directory, b"Name\nAnn\nBo")
    await link(directory, ANN, 0)
    for names in (b"Bo", b"Ann\nBo"):
        await load(directory, b"Name\n" + names)
        assert await linked(directory, ANN) == [None]


async def test_what_an_admin_decided_holds_until_the_files_id_changes(directory):
    async def after_import(ann, header="Discord ID"):
        await load(directory, f"Name,{header}\nAnn,{ann}\nBo,".encode())
        return await linked(directory, ANN, BO)

    assert await after_import(ANN) == ["Ann", None]
    await directory.links.remove(SERVER, ANN)
    assert await after_import(ANN) == [None, None]
    await link(directory, ANN, 1)
    assert await after_import(ANN) == ["Bo", None]
    assert await after_import(BO) == ["Bo", "Ann"]
    assert await after_import("") == ["Bo", None]
    assert await after_import(BO) == await after_import("", header="Shoe size") == ["Bo", "Ann"]


async def test_a_link_made_while_an_import_waits_survives_it(office):
    await load_into(office, "Name\nAda Quill\nBo Ray")
    waiting = await office.admin("directory import", file=("new.csv", b"Name\nBo Ray\nCy Fox\nAda Quill"))
    await office.admin("directory link", member=office.ada, employee="Ada Quill")
    await office.push(office.owner, waiting, "Confirm")
    assert (await result_for(office, office.ada, "my_profile"))["name"] == "Ada Quill"


def test_whatever_changes_between_files_a_row_is_followed_only_to_its_own_person():
    chance, blank = random.Random(0), Employee(*[""] * len(Employee._fields))
    for _ in range(200):
        everyone = [blank._replace(id=str(n), name=chance.choice(["Ann Lee", "Bo Lee"])) for n in range(1, 9)]
        old, new = (
            [one._replace(title=chance.choice("ab")) for one in chance.sample(everyone, 5)] for _ in range(2)
        )
        links = compare(old, new, report := ImportReport())
        new_ids = [one.id for one in new]
        assert links.moved == [new_ids.index(one.id) if one.id in new_ids else None for one in old]
        assert report.changes["changed"][0] == sum(one.id in new_ids and one not in new for one in old)
