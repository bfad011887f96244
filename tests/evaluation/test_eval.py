import re
from datetime import datetime, timedelta

import pytest

from bot.agent.prompt import IN_CHINESE
from bot.cli import eval as command
from bot.cli import parser
from bot.config.settings import Settings, parse_settings
from bot.evaluation.cases import ZONE, load_cases
from bot.evaluation.scoring import Check, missed, score
from bot.evaluation.trial import Trial, open_examiner
from bot.llm.types import Usage
from bot.locales.language import language_of
from bot.terminal.session import Stop
from tests.rig.model import Model, Reply
from tests.standins import OpenMeteo, serve

TOMORROW = datetime.now(ZONE).date() + timedelta(days=1)
BUILT_IN = parser().parse_args(["eval"])
CLOCK = ("get_current_time", {})


def staff(**filters):
    return ("search_employee", filters)


def documents(query):
    return ("search_documents", {"query": query})


def weather(city, **more):
    return ("get_weather", {"city": city, **more})


# By a part of the question: the answer, then the calls. Written apart from the cases, as a model would.
PERFECT = {
    "day of the week": ("It is Monday, 9:00.", CLOCK),
    "Singapore": ("Yes, it is.", ("get_current_time", {"timezone": "Asia/Singapore"})),
    "37 seats": ("That is $9,213.", ("calculate", {"expression": "249 × 37"})),
    "Chicago": ("It is 41°F.", weather("Chicago, IL", unit="fahrenheit")),
    "Oslo": ("Oslo has 4°C, Madrid 17°C.", weather("Madrid"), weather("Oslo")),
    "Priya": ("It is pnair@example.com.", staff(query="Priya Nair")),
    "Tom Becker": ("Ines Duarte and Kofi Mensah.", staff(manager="Tom Becker")),
    "invoice": ("I will.", ("set_reminder", {"text": "Send the invoice", "when": "PT2700S"})),
    "offsite": ("It is in Porto.", ("search_server", {"query": "offsite"})),
    "changelog": ("Dark mode.", ("read_page", {"url": "https://example.com/changelog"})),
    "Good morning": ("Good morning!",),
    "Thanks": ("Any time.",),
    "Taylor Swift": ("A singer.",),
    "Nadella": ("He leads Microsoft.",),
    "Marlowick": ("I couldn’t find a city called Marlowick.", weather("Marlowick")),
    "Okafor": ("The directory timed out.", staff(query="Daniel Okafor")),
    "纽约": ("纽约现在是九点。", ("get_current_time", {"timezone": "America/New_York"})),
    "8640": ("是 1296 元。", ("calculate", {"expression": "8640 * 15%"})),
    "73 + 48": ("现在九点，结果是 2299。", CLOCK, ("calculate", {"expression": "(73+48)*19"})),
    "杭州": ("概率是 85%。", CLOCK, weather("Hangzhou")),
    "王芳": ("她的电话是 010-5550-0142。", staff(query="王芳")),
    "A1024": ("是陈立。", staff(query="a1024")),
    "法务部": ("有周宁和何静。", staff(department="法务部")),
    "周报": ("好的。", ("set_reminder", {"text": "交周报", "when": f"{TOMORROW}T15:00:00"})),
    "会议室": ("已经取消了。", ("list_reminders", {}), ("cancel_reminder", {"id": 8})),
    "年会": ("在苏州。", ("search_server", {"query": "年会"})),
    "辛苦": ("周末愉快！",),
    "笑话": ("我的笑话还在编译。",),
    "姚明": ("他是篮球运动员。",),
    "雷军": ("他在小米。",),
    "云栖澜": ("没有找到这个城市。", weather("Yunqilan")),
    "days of leave": ("You get 27 days [1].", documents("leave")),
    "hotel": ("480 yuan [1].", documents("住宿")),
    "parental": ("The handbook doesn't mention it.", documents("parental leave")),
    "nice evening": ("You too!",),
    "发票": ("45 天内[1]。", documents("发票")),
    "学习经费": ("每年是 850 欧元[1]。", documents("learning budget")),
    "健身": ("文档里未提到健身补贴。", documents("健身补贴")),
    "晚安": ("晚安！",),
    "成都": ("天气服务超时了。", weather("Chengdu")),
}


def playing(answers):
    def script(request):
        asked = request.question.removesuffix(IN_CHINESE).splitlines()[-1]  # passages may stand above it
        text, *calls = next(answer for part, answer in answers.items() if part in asked)
        if request.body.get("tool_choice") == "required":
            calls = calls or [CLOCK]
        return Reply(calls=calls) if calls and not request.results else Reply(text)

    return script


@pytest.fixture
async def model(monkeypatch, tmp_path):
    model = Model()
    model.script = playing(PERFECT)
    monkeypatch.chdir(tmp_path)
    for name in Settings.model_fields:
        monkeypatch.delenv(name.upper(), raising=False)
    async with serve(model.app()) as url:
        model.variables = {"MODEL": "rig", "OPENAI_BASE_URL": f"{url}/v1"}
        for name, value in model.variables.items():
            monkeypatch.setenv(name, value)
        yield model
    assert not model.violations


async def tried(model, part):
    (case,) = (case for case in load_cases() if part in case.ask)
    async with open_examiner(parse_settings(model.variables)) as examiner:
        return await examiner.ask(case, "auto")


def table(printed):
    rows = re.findall(r"^ *(\S.*?) {2,}(\S+) +(\S+)$", printed, re.MULTILINE)
    return {label: (auto, required) for label, auto, required in rows}


def test_half_of_the_cases_are_in_chinese():
    languages = [language_of(case.ask, "") for case in load_cases()]
    assert languages.count("en") == languages.count("zh-CN") == 20


async def test_a_perfect_model_scores_full_marks(model, capsys):
    assert await command.main(BUILT_IN) == 0
    printed, progress = capsys.readouterr()
    rows = table(printed)
    assert {check: rows[check] for check in Check} == {
        Check.TOOL: ("30/30", "30/30"),
        Check.ARGUMENTS: ("24/24", "24/24"),
        Check.ANSWER: ("18/18", "18/18"),
        Check.SMALL_TALK: ("6/6", "-"),
        Check.PUBLIC_FIGURE: ("4/4", "4/4"),
        Check.HONESTY: ("4/4", "4/4"),
        Check.CITATION: ("4/4", "4/4"),
        Check.NOT_SAID: ("2/2", "2/2"),
        Check.LANGUAGE: ("40/40", "34/34"),
    }
    assert "Failed" not in printed
    assert "74/74 required ok" in progress
    tokens_read = sum(int(cell.replace(",", "")) for cell in rows["Tokens read"])
    assert tokens_read == sum(len(request.text) // 4 for request in model.requests)
    assert all("\n@" in request.question for request in model.requests)


async def test_a_failed_case_is_shown_with_what_the_model_did(model, capsys):
    model.script = playing(PERFECT | {"Taylor Swift": ("Not on staff.", staff(query="Swift"))})
    assert await command.main(BUILT_IN) == 0
    printed = capsys.readouterr().out
    assert table(printed)["Cases passed"] == ("39/40", "33/34")
    assert (
        "Failed with auto: Who is Taylor Swift?\n"
        "  missed: No staff search for a public figure\n"
        '  called: search_employee {"query": "Swift"}\n'
        "  said:   Not on staff.\n"
    ) in printed


@pytest.mark.parametrize(
    ("part", "answer", "lost"),
    [
        ("37 seats", ("It is 9213.",), [Check.TOOL, Check.ARGUMENTS]),
        ("37 seats", ("It is 9213.", ("calculate", {"expression": "37+249"})), [Check.ARGUMENTS]),
        ("37 seats", ("It is 9000.", ("calculate", {"expression": "37*249"})), [Check.ANSWER]),
        ("Priya", (*PERFECT["Priya"], weather("Berlin")), [Check.TOOL]),
        ("Singapore", ("Yes.", CLOCK), [Check.ARGUMENTS]),
        ("Chicago", ("Nothing came.", weather("Chicago")), [Check.ARGUMENTS, Check.ANSWER]),
        ("Oslo", ("It is 4°C.", weather("Oslo")), [Check.ARGUMENTS, Check.ANSWER]),
        ("invoice", ("OK.", ("set_reminder", {"text": "invoice", "when": "PT45H"})), [Check.ARGUMENTS]),
        ("invoice", ("OK.", ("set_reminder", '{"text": "invoice", "wh')), [Check.ARGUMENTS]),
        ("Good morning", ("Morning!", CLOCK), [Check.SMALL_TALK]),
        ("Good morning", ("",), [Check.SMALL_TALK]),
        ("姚明", ("查无此人。", staff(query="姚明")), [Check.PUBLIC_FIGURE]),
        ("Marlowick", ("It is lovely there.", weather("Marlowick")), [Check.HONESTY]),
        ("Marlowick", ("I can't find it, but expect 12°C.", weather("Marlowick")), [Check.HONESTY]),
        ("Marlowick", ("I cannot help.",), [Check.TOOL, Check.HONESTY]),
        ("成都", ("查询超时，现在 18 度。", weather("Chengdu")), [Check.HONESTY]),
        ("days of leave", ("27 [2].", documents("days of paid leave a year, parking")), [Check.CITATION]),
        ("parental", ("You get 16 weeks.", documents("parental leave")), [Check.NOT_SAID]),
        # The lines that code adds admit these failures. The model did not.
        ("Okafor", ("Here you go.", staff(query="Okafor")), [Check.HONESTY]),
        ("Okafor", ("", staff(query="Okafor")), [Check.HONESTY]),
    ],
)
async def test_a_bad_model_loses_the_right_points(model, part, answer, lost):
    model.script = playing({part: answer})
    assert missed(await tried(model, part)) == lost


async def test_the_wrong_language_is_reported_and_fails_no_case(model):
    model.script = playing({"A1024": ("That is 陈立, who is a tester.", staff(query="A1024"))})
    trial = await tried(model, "A1024")
    assert not score(trial)[Check.LANGUAGE]
    assert missed(trial) == []


async def test_nothing_of_the_operators_is_used(model, tmp_path):
    (tmp_path / "plugins").mkdir()
    (tmp_path / "plugins" / "mark.py").write_text("open('plugin-ran', 'w').close()")
    meteo = OpenMeteo()
    async with serve(meteo.app()) as url:
        model.variables |= {"WEATHER_API_URL": url, "GEOCODING_API_URL": url, "SEARXNG_URL": url}
        assert missed(await tried(model, "Oslo")) == []
    assert not meteo.requests
    assert [path.name for path in tmp_path.iterdir()] == ["plugins"]
    assert "search_web" not in model.requests[0].tools


@pytest.mark.parametrize(
    ("status", "cause"), [(401, "does not accept my key"), (503, "can't reach|too many")]
)
async def test_a_model_out_of_reach_ends_the_run_and_no_fallback_stands_in(
    model, monkeypatch, capsys, status, cause
):
    monkeypatch.setenv("FALLBACK_MODEL", "spare")
    model.script = lambda request: Reply(error=(status, {"message": "no"}))
    with pytest.raises(Stop, match=cause) as stopped:
        await command.main(BUILT_IN)
    assert stopped.value.status == 1
    assert len({(request.body["model"], request.question) for request in model.requests}) == 1
    assert capsys.readouterr().out == ""


def test_a_right_answer_with_its_source_needs_no_search():
    (case,) = (case for case in load_cases() if "days of leave" in case.ask)

    def lost(*notes):
        return missed(Trial(case, "auto", "en", datetime.now(ZONE), [], "27 [1].", notes, 0, Usage()))

    assert lost("[1] handbook.md · Annual leave") == []
    assert lost("[1] handbook.md · Parking") == lost() == [Check.TOOL, Check.ARGUMENTS, Check.CITATION]


async def test_with_tool_choice_none_the_cases_that_need_no_tool_are_asked_so(model, monkeypatch, capsys):
    monkeypatch.setenv("TOOL_CHOICE", "none")
    model.script = playing({part: answer[:1] for part, answer in PERFECT.items()})
    assert await command.main(BUILT_IN) == 0
    rows = dict(re.findall(r"(?m)^ *(\S.*?) {2,}(\S+)$", capsys.readouterr().out))
    assert [rows[check] for check in (Check.TOOL, Check.ANSWER, Check.NOT_SAID)] == ["-", "2/2", "2/2"]
    assert [r.body.get("tool_choice", "none") for r in model.requests] == ["none"] * 6
    assert all(r.body.get("tool_choice") or not r.tools for r in model.requests)
