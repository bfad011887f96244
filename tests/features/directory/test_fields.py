import json

import pytest

from bot.access.rules import Person, Place, Rule, Rules
from bot.access.viewer import Viewer
from bot.features.directory.fields import field_resources
from tests.features.directory.helpers import SERVER, load, load_into, result_for, search

HR = 5
HEADER = "ID,Name,English name,Department,Title,Email,Phone,Office,Manager,Discord,Time zone\n"
STAFF = HEADER + (
    "vmo,Mo Vance,Ziggy,Board,Chief,boss@x.io,555-01,Leeds,,mo_v,Europe/London\n"
    "E2,Bo Ray,,Sales,Buyer,ray@x.io,555-02,Denver,boss@x.io,,\n"
    "E3,Cy Fox,,Sales,Clerk,fox@x.io,555-03,Denver,vmo,,\n"
    "E4,Di Ross,,Sales,Clerk,ross@x.io,555-04,Denver,E2,,\n"
)
# For each field: its values in STAFF, and what they are in a directory that differs only there.
OTHERWISE = {
    "id": {"vmo": "zed", "E2": "E9"},
    "other_name": {"Ziggy": "Kiki"},
    "department": {"Sales": "Legal"},
    "title": {"Clerk": "Agent"},
    "email": {"boss@": "head@", "ray@": "rr@"},
    "phone": {"555-02": "555-09"},
    "location": {"Denver": "Lisbon"},
    "manager": {"Denver,boss@x.io": "Denver,Di Ross", "Denver,E2": "Denver,"},
    "discord": {"mo_v": "vance"},
    "timezone": {"Europe/London": "Asia/Tokyo"},
}
PROBES = {
    "id": ["vmo", "mo v", "E2"],
    "other_name": ["Ziggy", "Ziggy Vance", "Zigy"],
    "department": ["Sales", "Sale", "Bo Sales"],
    "title": ["Clerk", "Clerck"],
    "email": ["boss", "boss@x.io", "boss x io", "ray@x.io"],
    "phone": ["555-02"],
    "location": ["Denver", "Denvr"],
    "manager": ["Bo Ray", "E2"],
    "discord": ["mo_v"],
    "timezone": ["London"],
}


def viewer(field, *roles):
    rules = Rules([Rule(f"staff:{field}", SERVER, "role", HR, True)])
    subjects = {one.name: one for one in field_resources(rules).values()}
    return Viewer(Person(1, frozenset(roles)), Place(SERVER), rules, lambda: subjects)


async def probed(directory, field):
    filters = ("query", "department", "location", "manager")
    texts = [*PROBES[field], "Mo Vance", "Xavier"]
    return [
        await search(directory, viewer=viewer(field), **{name: text}) for name in filters for text in texts
    ]


@pytest.mark.parametrize("field", OTHERWISE)
async def test_no_search_tells_apart_two_directories_that_differ_only_in_a_closed_field(directory, field):
    other = STAFF
    for old, new in OTHERWISE[field].items():
        other = other.replace(old, new)
    seen = []
    for text in (STAFF, other):
        await load(directory, text.encode())
        allowed = [
            await search(directory, viewer=viewer(field, HR), query=name) for name in ("Mo", "Bo", "Cy")
        ]
        seen.append((await probed(directory, field), allowed))
    assert seen[0][0] == seen[1][0] and any(result["total"] for result in seen[0][0])
    assert seen[0][1] != seen[1][1]


async def test_the_search_can_be_open_to_all_with_phones_kept_for_hr(office):
    async def bos_row(person):
        return (await result_for(office, person, "search_employee", query="Bo Ray"))["matches"][0]

    await office.admin("permissions allow", tool="staff:phone", target=office.hr)
    await load_into(office, STAFF)
    await office.admin("permissions allow", tool="search_employee", target=office.server.everyone)
    await office.admin("permissions results", tool="search_employee", visibility="public")
    assert "phone" not in await bos_row(office.bob) and "ray@x.io" in office.ever_shown_to(office.alice)
    assert (await bos_row(office.ada))["phone"] == "555-02"
    assert "555-02" not in office.ever_shown_to(office.bob)

    hidden = await office.button("Show answer")
    assert "555-02" in (await office.push(office.ada, hidden, "Show answer")).text
    await office.set_roles(office.ada)
    assert "555-02" not in (await office.push(office.ada, hidden, "Show answer")).text

    await office.set_roles(office.ada, office.hr)
    await office.admin("permissions results", tool="staff:phone", visibility="public")
    await bos_row(office.ada)
    assert "555-02" in office.ever_shown_to(office.bob)
    assert "Bo Ray" in (await office.admin("audit")).text


async def test_a_deny_closes_a_field_to_some_and_makes_it_private_for_the_rest(office):
    await load_into(office, STAFF)
    await office.admin("permissions allow", tool="search_employee", target=office.server.everyone)
    await office.admin("permissions results", tool="search_employee", visibility="public")
    await office.admin("permissions deny", tool="staff:location", target=office.bob)
    assert "locations" not in await result_for(office, office.bob, "search_employee", query="Xavier")
    assert (await result_for(office, office.ada, "search_employee", query="Xavier"))["locations"] == [
        "Denver",
        "Leeds",
    ]
    assert "Denver" not in office.ever_shown_to(office.bob)


async def test_a_profile_shows_ones_own_closed_fields_and_nobody_elses(office):
    await load_into(office, STAFF)
    await office.admin("directory link", member=office.bob, employee="E2")
    await office.admin("permissions results", tool="my_profile", visibility="public")
    for field in ("title", "email", "manager"):
        await office.admin("permissions allow", tool=f"staff:{field}", target=office.hr)
    profile = await result_for(office, office.bob, "my_profile")
    assert (profile["title"], profile["manager"]) == ("Buyer", {"name": "Mo Vance"})
    assert "Di Ross" not in json.dumps(profile) and "Buyer" not in office.ever_shown_to(office.alice)


async def test_a_manager_who_is_not_in_the_file_is_not_shown_by_a_closed_email_or_number(office):
    await office.admin("permissions allow", tool="staff:email", target=office.hr)
    for cell, shown in [("gone@x.io", None), ("E77", None), ("Al Gone", {"name": "Al Gone"})]:
        await load_into(office, f"{STAFF}E5,Ed Hill,,Sales,Clerk,,,,{cell},{office.bob.id},\n")
        profile = await result_for(office, office.bob, "my_profile")
        assert (profile["name"], profile.get("manager")) == ("Ed Hill", shown)
