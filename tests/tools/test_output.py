import itertools
import json
from dataclasses import dataclass
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field
from pydantic_core import to_json

from tests.office import call
from tests.rig.model import Reply
from tests.tools.calling import until
from tools import File
from tools.output import MAX_READ_CHARACTERS, as_output

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.dates() | st.text() | st.just("文" * 9000),
    lambda inner: (
        st.lists(inner, max_size=4) | st.tuples(inner) | st.dictionaries(st.text(), inner, max_size=3)
    ),
    max_leaves=10,
)


@given(st.lists(VALUES, max_size=4))
def test_what_is_read_is_the_beginning_of_the_whole(value):
    assert as_output(value).text == to_json(value).decode()[:MAX_READ_CHARACTERS]


@dataclass
class Page:
    rows: object


def test_models_keep_their_own_form():
    class Person(BaseModel):
        born: date = Field(serialization_alias="birthday")
        salary: int = Field(exclude=True)

    value = Page({1: Person(born=date(1990, 1, 2), salary=5), "text": "文".encode()})
    assert json.loads(as_output(value).text) == {"rows": {"1": {"birthday": "1990-01-02"}, "text": "文"}}


@pytest.mark.parametrize(
    "make",
    [
        itertools.count,
        lambda: itertools.repeat(""),
        lambda: range(10**30),
        lambda: [["x" * 10**4] * 10**4] * 10**4,
    ],
)
def test_an_endless_or_huge_part_is_cut_and_a_file_after_it_is_still_sent(make):
    output = as_output({"table": Page(make()), "files": [file := File("all.csv", "a,b")]})
    assert (len(output.text), output.files) == (MAX_READ_CHARACTERS, [file])


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("季度 报告.xlsx", "季度 报告.xlsx"),
        ("../../reports/a.csv", "a.csv"),
        ("C:\\reports\\a:1.csv", "a_1.csv"),
        ("photo\u202egnp.exe\r\n", "photognp.exe"),
        ("..", "file"),
        ("x" * 300 + ".csv", "x" * 96 + ".csv"),
    ],
)
def test_a_files_name_is_made_safe(given, kept):
    assert File(given, b"").name == kept


PLUGIN = '''
    import itertools, pathlib, sqlite3
    from tools import File

    @tool(public=True)
    def rows():
        """A cursor works only on the thread that made it."""
        return {"rows": sqlite3.connect(":memory:").execute("SELECT 1 UNION SELECT 2")}

    @tool(public=True)
    async def endless():
        """Count."""
        async def count():
            for number in itertools.count():
                yield number
        return count()

    @tool(public=True, timeout=0.1)
    def slow():
        """Never end."""
        def trickle():
            try:
                while True:
                    yield time.sleep(0.05)
            finally:
                pathlib.Path(__file__).with_name("stopped").touch()
        return trickle()

    @tool(public=True)
    def export(count: int, size: int):
        """Export."""
        return [File("a.csv", b"x" * size)] * count
'''


async def test_a_plugins_iterators_and_files_are_bounded_in_a_turn(empty_office):
    empty_office.plugin(PLUGIN)
    office = await empty_office.open()
    office.will(Reply(calls=[(name, {}) for name in ("rows", "endless", "slow")]), Reply("Done."))
    await office.ask(office.bob, "go")
    rows, endless, _ = office.prompt.results
    assert (rows, office.codes[2]) == ('{"rows":[[1],[2]]}', "TIMEOUT")
    assert endless.startswith("[0,1,2,") and "Cut here" in endless
    await until((office.home / "plugins/stopped").exists)

    exports = [(1, 11 * 2**20), (8, 1), (2, 1), (1, 1)]
    office.will(*(call("export", count=count, size=size) for count, size in exports), Reply("Done."))
    await office.ask(office.bob, "export")
    assert office.codes[-4:] == ["FILES_TOO_LARGE", None, "FILES_TOO_LARGE", None]
