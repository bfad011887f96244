import re
import signal
import tempfile

import pytest

from bot.access.rules import OPERATOR
from bot.app import open_features
from bot.cli import eval as command
from bot.cli import parser
from bot.config.settings import Settings, parse_settings
from bot.evaluation.questions import OwnQuestion, read_questions
from bot.terminal.session import Stop
from tests.office import ROOT, call
from tests.rig.model import Reply

CLEAN = 'question,expected\n"Leave, how many days?",25|二十五\n出差住宿每晚最多能报多少？,600\n\nAny dogs?,\n'
READ = [
    OwnQuestion("Leave, how many days?", ["25", "二十五"]),
    OwnQuestion("出差住宿每晚最多能报多少？", ["600"]),
    OwnQuestion("Any dogs?", []),
]


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("gbk"),
        CLEAN.replace("question,expected", "Our questions\n\n Question , EXPECTED").encode("utf-16"),
        CLEAN.replace("25|", " 25 ｜ ").replace("dogs?,", "dogs?").encode(),
        "No;Expected;Question;By\n1;25|二十五|;Leave, how many days?;Bo\n2;600;出差住宿每晚最多能报多少？;\n"
        "3;;Any dogs?;\n4;;;\n".encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, data):
    (tmp_path / "q.csv").write_bytes(data)
    assert read_questions(tmp_path / "q.csv") == READ


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (None, "No such file"),
        (b"", "needs a header row"),
        (b"question,answer\nWhy?,so\n", "`question` and `expected`"),
        (b"PK\x03\x04\x00\x00", "Save it as CSV"),
        (b"question,expected\n\n", "no question below"),
        (b"question,expected,Expected\nWhy?,a,b\n", "two columns are called `expected`"),
        (b"question,expected\n\nIll, what now?,10:00\n", "row 3 has more cells"),
        (b"question,expected\n,25\n", "row 2 has no question"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_with_the_cause(tmp_path, data, cause):
    if data is not None:
        (tmp_path / "q.csv").write_bytes(data)
    with pytest.raises(Stop, match=cause):
        read_questions(tmp_path / "q.csv")


@pytest.mark.parametrize(
    ("expected", "holding", "lacking"),
    [
        (
            "25",
            ["２５天", "(25)", "25.00", "in 2027, 25.", "EUR25"],
            ["2025", "250", "1.25", "25.5", "25,000"],
        ),
        ("Two weeks", ["**two**\nWEEKS", "twoweeks"], ["two or three weeks"]),
        ("ten", ["Ten days", "有ten天"], ["often"]),
        ("3个工作日", ["提前 3 个工作日"], ["13个工作日"]),
        ("c++ (.net)", ["C++ (.NET)"], ["c anet"]),
    ],
)
def test_words_are_compared_as_a_reader_would(expected, holding, lacking):
    assert list(filter(OwnQuestion("?", [expected]).is_answered_by, holding + lacking)) == holding


@pytest.fixture
async def evaluate(empty_office, monkeypatch, capsys, tmp_path):
    """Runs the command on the example handbook, and returns the verdicts, the totals and all it printed."""
    office = empty_office
    async with open_features(parse_settings(office.settings)) as (core, _):
        files = {path.name: path.read_bytes() for path in (ROOT / "examples/handbook").iterdir()}
        await core.library.add(7, "handbook", files, OPERATOR.id, readers=7)
    monkeypatch.chdir(office.home)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    for name in Settings.model_fields:
        monkeypatch.delenv(name.upper(), raising=False)
    for name, value in (office.settings | {"SERVER_IDS": "7,8"}).items():
        monkeypatch.setenv(name, value)

    async def evaluate(rows, *flags):
        (office.home / "q.csv").write_text(f"question,expected\n{rows}")
        assert await command.main(parser().parse_args(["eval", "q.csv", "--server", "7", *flags])) == 0
        printed = capsys.readouterr().out
        totals = dict(re.findall(r"(?m)^(\S.*?) {2,}(\d+/\d+)$", printed))
        return re.findall(r"(?m)^\S.*  \[(.*)\]$", printed), totals, printed

    yield evaluate
    assert not list(tmp_path.glob("deskhand-eval-*"))


async def test_search_only_needs_no_model(empty_office, evaluate, monkeypatch):
    monkeypatch.delenv("MODEL")
    verdicts, totals, _ = await evaluate("Days of leave?,25\nDays of leave?,99\nDogs?,\n", "--search-only")
    assert (verdicts, totals) == (["found", "NOT FOUND", "not scored"], {"Found": "1/2"})
    assert not empty_office.model.requests
    with pytest.raises(Stop, match="no documents"):
        await evaluate("Dogs?,\n", "--search-only", "--server", "8")


async def test_each_question_is_scored_alone_and_nothing_is_stored(empty_office, evaluate):
    office = empty_office
    office.plugin("open('plugin-ran', 'w').close()")
    before = office.database_bytes
    search = call("search_documents", query="days of leave")
    office.will(
        *(call("remember", fact="Likes tea"), Reply("Surely 25.")),
        *(search, Reply("It is **25** [1].")),
        *(search, Reply("I can't tell [1].")),
        Reply(error=(401, {"message": "no"})),
        Reply("Nothing on dogs."),
        *(search, Reply("Cats may come [1].")),
    )
    rows = "Days of leave?,25\nUrlaubstage?,25\nZzz?,1\nNew laptop?,three years\nDogs?,\nCats?,\n"
    verdicts, totals, printed = await evaluate(rows)
    assert verdicts[:2] == ["found, in the answer"] * 2  # the second only by the model's own search
    assert verdicts[2].endswith("NOT IN THE ANSWER")  # a ref is no word of the answer
    assert verdicts[3:] == ["found, THE MODEL FAILED", "cites no source", "CITES A SOURCE"]
    assert list(totals.values())[1:] == ["2/4", "1/2", "1/6"]
    assert "does not accept my key" in printed and "Nothing on dogs." in printed
    assert not [request for request in office.model.requests[2:] if "Surely" in request.text]
    assert office.database_bytes == before
    assert not (office.home / "plugin-ran").exists()


async def test_what_a_query_on_a_table_gives_counts_as_found(empty_office, evaluate):
    office = empty_office
    async with open_features(parse_settings(office.settings)) as (core, _):
        await core.library.add(7, "handbook", {"vans.csv": b"Depot,Vans\nOslo,400\nRome,377\n"}, OPERATOR.id)
    office.will(call("query_table", document="vans.csv", sql="SELECT sum(Vans) FROM t1"), Reply("777 [1]."))
    verdicts, _, _ = await evaluate("How many vans in all?,777\n")
    assert verdicts == ["found, in the answer"]
