import asyncio

import pytest

from bot.features.directory.roster import Roster
from tests.features.directory.helpers import SERVER, load, search
from tools import ToolError

STAFF = """Employee ID,Name,Department,Title,Email,Manager
00041,Marisol Quennell,Sales,Head of Sales,mq@example.com,
00042,Søren O'Tarrow,Sales Operations,Engineer,so@example.com,mq@example.com
00043,Tobin Ashgrove,Sales,Platform Engineer,ta1@example.com,00041
00044,Tobin Ashgrove,Legal,Counsel,ta2@example.com,"Quennell, Marisol"
00045,Tobyn Ashgrove,Legal,Counsel,ta3@example.com,张三禾
00046,张三禾,样例科技/研发部,后端工程师,u1@example.com,张三
00047,张三,样例科技/研发部,研发经理,u2@example.com,
00048,曾乐,财务,会计,u3@example.com,
00049,吕思远,财务,出纳,u4@example.com,
00050,Ana María García López,Support,Agent,u5@example.com,
"""


async def found(directory, **arguments):
    """The staff numbers in order, with ~ after a near match and + after a partial one."""
    marks = {"near": "~", "partial": "+", None: ""}
    matches = (await search(directory, **arguments))["matches"]
    return " ".join(match["id"][3:] + marks[match.get("match")] for match in matches)


QUERIES = {
    "ＳＯＲＥＮ  otarrow": "42",
    "Quennell, Marisol": "41",
    "marisolquennell": "41",
    "ana lopez": "50",
    "garcia": "50+",
    "Tobin Ashgrove": "43 44",
    "ashgrove legal": "44+ 45+",
    "张 三": "47 46+",
    "三禾": "46+",
    "张三 研发部": "46+ 47+",
    "si yuan": "49+",
    "Marisol Jane Quennell": "41~",
    "San Zhang": "47",
    "zengle": "48",
    "zeng yue": "48",
    "lvsiyuan": "49",
    "Lü Siyuan": "49",
    "00042": "42",
    "42": "42",
    "MQ@example.com": "41",
    "Marisol <mq@example.com>": "41",
    "ta2": "44",
    "engineer": "42 43+",
    "工程师": "46+",
    "Marisol Qeunnell": "41~",
    "Quenell": "41~",
    "Quenn": "41~",
    "zhangsen": "47~",
    "張三": "47~",
    "吕思园": "49~",
    "吕思近": "49~",
    **dict.fromkeys(["Marisol Ashgrove", "Tom Ashgrove", "张四", "李三", "cengyue2", "Xavier"], ""),
    **dict.fromkeys(["00051", "0042", "000420", "mq@example.org", "@example.com", "example"], ""),
    **dict.fromkeys(["%", "*", "_", ".*", "a%", "' OR 1=1 --", "\x00"], ""),
}


async def test_a_query_finds_the_right_people_best_first(directory):
    await load(directory, STAFF.encode())
    assert {query: await found(directory, query=query) for query in QUERIES} == QUERIES


async def test_any_one_typo_in_a_name_finds_the_person_as_a_near_match(directory):
    await load(directory, STAFF.encode())
    name = "marisolquennell"
    for at in range(len(name) - 1):
        head, tail = name[:at], name[at:]
        for typo in {head + tail[1:], f"{head}x{tail}", f"{head}x{tail[1:]}", head + tail[1::-1] + tail[2:]}:
            assert await found(directory, query=typo) == ("41" if typo == name else "41~")


async def test_filters_narrow_each_other(directory):
    await load(directory, STAFF.encode())
    cases = [
        ({"department": "sales"}, "41 43"),
        ({"department": "sales", "query": "engineer"}, "43+"),
        ({"department": "sales", "query": "Søren"}, "42+"),
        ({"department": "Legal team"}, "44 45"),
        ({"department": "研发部"}, "46+ 47+"),
        ({"department": "财务部"}, "48 49"),
        ({"department": "Leagl"}, "44~ 45~"),
        ({"department": "Legal", "query": "Tobin Ashgrove"}, "44"),
        ({"department": "%", "query": "Tobin"}, ""),
        ({"manager": "Marisol Quennell"}, "42 43 44"),
        ({"manager": "mq@example.com", "department": "Legal"}, "44"),
        ({"manager": "00041"}, "42 43 44"),
        ({"manager": "zhang san"}, "46"),
        ({"manager": "Xavier"}, ""),
    ]
    assert [(arguments, await found(directory, **arguments)) for arguments, _ in cases] == cases


async def test_pages_of_ten_cover_everybody_once(directory):
    rows = "".join(f"{n},Ann Lee,{'Buyer' if n % 2 else 'Senior Buyer'}\n" for n in range(1, 24))
    await load(directory, f"ID,Name,Title\n{rows}".encode())
    pages = [await search(directory, query="buyer", offset=offset) for offset in (0, 10, 20, 30)]
    assert [(len(page["matches"]), page["total"]) for page in pages] == [(10, 12), (10, 12), (3, 12), (0, 12)]
    assert pages[0]["partial_matches"] == 11
    ids = [int(match["id"]) for page in pages for match in page["matches"]]
    assert ids == [*range(1, 24, 2), *range(2, 24, 2)]


@pytest.mark.parametrize(
    ("server", "query", "code"),
    [(SERVER, "  ", "INVALID_ARGUMENTS"), (SERVER + 1, "Tobin", "DIRECTORY_EMPTY")],
)
async def test_an_empty_query_or_another_server_lists_nobody(directory, server, query, code):
    await load(directory, STAFF.encode())
    with pytest.raises(ToolError) as error:
        await search(directory, server, query=query)
    assert error.value.code == code


async def test_a_search_that_spans_a_replacement_answers_from_the_new_directory(directory, monkeypatch):
    await load(directory, STAFF.encode())
    reached, replaced, people = asyncio.Event(), asyncio.Event(), Roster.people

    async def people_after_replacement(*arguments):
        reached.set()
        await replaced.wait()
        return await people(*arguments)

    monkeypatch.setattr(Roster, "people", people_after_replacement)
    searching = asyncio.create_task(found(directory, query="Marisol Quennell"))
    await reached.wait()
    await load(directory, STAFF.replace("00041,", "00099,").encode())
    replaced.set()
    assert await searching == "99"


ABROAD = """ID,Name,英文名,Office,Manager
00061,Jürgen Müller,,München,
00062,Joerg Manuel Schroeder,,München,Jürgen Müller
00063,王伟,David,上海,
00064,李娜 (Lena),,上海,王伟
00065,赵敏,,上海,David Wang
00066,孙浩,,北京,李娜
"""


async def test_people_are_found_by_other_spellings_and_names(directory):
    await load(directory, ABROAD.encode())
    cases = [
        ({"query": "Juergen Mueller"}, "61"),
        ({"query": "Jurgen Muller"}, "61"),
        ({"query": "Jörg Manuel Schröder"}, "62"),
        ({"query": "David"}, "63"),
        ({"query": "David Wang"}, "63"),
        ({"location": "Muenchen"}, "61 62"),
        ({"location": "上海", "query": "zhao min"}, "65"),
        ({"manager": "Juergen Mueller"}, "62"),
        ({"manager": "David Wang"}, "64 65"),
        ({"manager": "王伟"}, "64 65"),
        ({"manager": "Lena Li"}, "66+"),
    ]
    assert [(arguments, await found(directory, **arguments)) for arguments, _ in cases] == cases


async def test_an_empty_result_lists_what_exists_with_the_largest_first(directory):
    await load(directory, ABROAD.encode())
    empty = {"matches": [], "total": 0, "locations": ["上海", "München", "北京"]}
    assert await search(directory, location="Shanghai") == await search(directory, query="Shanghai") == empty
    await load(directory, ("Name,Team\n" + "".join(f"Ann,T{n}\n" for n in range(60))).encode())
    result = await search(directory, department="Sales")
    assert (len(result["departments"]), result["more_departments"]) == (50, True)


async def test_a_total_counts_a_department_without_those_that_only_share_a_word(directory):
    await load(directory, ("Name,Team\n" + "Ann,Sales\n" * 27 + "Bo,Sales Operations\n" * 20).encode())
    totals = [(await search(directory, department=name))["total"] for name in ("Sales", "Operations")]
    assert totals == [27, 20]
