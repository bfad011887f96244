import os
import re
import string
from pathlib import Path

import pytest
import tzlocal
from hypothesis import given
from hypothesis import strategies as st

from bot.config.envfile import read_env_file, update_env_file
from bot.config.settings import NAMES, SettingsError, parse_settings, read_variables, sift_settings

ROOT = Path(__file__).parents[2]
TOKEN, KEY = "MTIzNDU2.GaBcDe.xY_z-09", "sk-Ab$cd${ef}9"
CLEAN = f"""DISCORD_TOKEN={TOKEN}
OPENAI_BASE_URL=http://localhost:9/v1
OPENAI_API_KEY={KEY}
MODEL=small
SERVER_IDS=11,22
TIMEZONE=America/New_York
"""


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in NAMES:
        monkeypatch.delenv(name, raising=False)


def load(saved):
    Path(".env").write_bytes(saved if isinstance(saved, bytes) else saved.encode())
    return parse_settings(read_variables(), needs=("DISCORD_TOKEN", "MODEL"))


def each_line(template):
    return re.sub(r"(?m)^(\w+)=(.*)$", template, CLEAN)


SAVED = {
    "clean": CLEAN,
    "a BOM": CLEAN.encode("utf-8-sig"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "PowerShell": f"# 设置\n{CLEAN}".replace("\n", "\r\n").encode("utf-16"),
    "GBK comments": each_line(r"\1=\2 # 机器人的设置").encode("gbk"),
    "double quotes": each_line(r'\1="\2"'),
    "single quotes": each_line(r"\1='\2'"),
    "curly quotes": each_line(r"\1=“\2”"),
    "export": each_line(r"export \1=\2"),
    "spaces": each_line(r"  \1 = \2  "),
    "comments": each_line(r"\1=\2  # it's here"),
    "small letters": CLEAN.replace("MODEL", "model"),
    "Bot": CLEAN.replace(TOKEN, f"Bot {TOKEN}"),
    "Bearer": CLEAN.replace(KEY, f"bearer  {KEY}"),
    "the whole URL": CLEAN.replace("/v1", "/v1/chat/completions/"),
    "Chinese commas": CLEAN.replace("11,22", "11，22、11"),
    "a list": CLEAN.replace("11,22", '["11", "22"]'),
    "a loose zone": CLEAN.replace("America/New_York", "america/new york"),
    "a reference": "SIZE=small\n" + CLEAN.replace("=small", "=${SIZE}"),
    "an empty line of the example": CLEAN + "MODEL=\n",
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_people_save_it_gives_the_same_settings(how):
    got = load(SAVED[how])
    assert (got.discord_token, got.openai_api_key, got.model) == (TOKEN, KEY, "small")
    assert (got.openai_base_url, got.server_ids) == ("http://localhost:9/v1", (11, 22))
    assert got.timezone.key == "America/New_York"


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ('MODEL="hunter2', "MODEL: line 8 of .env"),
        ("MODEL: hunter2", "MODEL: line 8 of .env"),
        ("MODEL＝hunter2", "MODEL: line 8 of .env"),
        ('$env:MODEL="hunter2"', "MODEL: line 8 of .env"),
        ("set MODEL=hunter2", "MODEL: line 8 of .env"),
        ("hunter2", "line 8 of .env"),
        ("OPENAI_BASE_URL=hunter2.example/v1", "OPENAI_BASE_URL: must be a URL"),
        ("OPENAI_BASE_URL=http://localhost:hunter2/", "OPENAI_BASE_URL: must be a URL"),
        ("SEARXNG_URL=http://[hunter2]/", "SEARXNG_URL: must be a URL"),
        ("OPENAI_API_KEY=hunter2…", "OPENAI_API_KEY: holds a character"),
        ("SERVER_IDS=hunter2, hunter3", "SERVER_IDS: must be server ids"),
        ("SERVER_IDS=9999999999999999999", "SERVER_IDS: must be server ids"),
        ("MAX_ROUNDS=hunter2", "MAX_ROUNDS: "),
        ("MODEL_EXTRA_BODY={hunter2}", "MODEL_EXTRA_BODY: "),
        (r'DATABASE_PATH="C:\hunter2\bot.db"', "DATABASE_PATH: holds a line break"),
        ("TIMEZONE=Europe/Berlinn", "TIMEZONE: must be an IANA time zone, such as Europe/Berlin"),
        ("TIMEZONE=../hunter2", "TIMEZONE: must be an IANA time zone"),
    ],
)
def test_a_fault_is_one_line_that_names_its_variable_and_no_value(line, told):
    with pytest.raises(SettingsError) as caught:
        load(f"{CLEAN}\n{line}\n")
    (said,) = str(caught.value).splitlines()
    assert said.startswith(told)
    assert "hunter" not in said.lower()


def test_an_invisible_character_in_a_models_name_is_named():
    with pytest.raises(SettingsError, match="MODEL: holds a character"):
        load(CLEAN + "\nMODEL=some\u200bmodel\n")


def test_all_faults_are_told_at_once():
    with pytest.raises(SettingsError) as caught:
        load("MAX_ROUNDS=0\nTOOL_TIMEOUT=soon\n")
    named = [re.match(r"\w+", line)[0] for line in str(caught.value).splitlines()]
    assert named == ["DISCORD_TOKEN", "MODEL", "MAX_ROUNDS", "TOOL_TIMEOUT", "OPENAI_API_KEY"]


def test_the_environment_comes_first_and_may_hold_what_was_pasted_along(monkeypatch):
    monkeypatch.setenv("MODEL", '"Local"\u200b')
    monkeypatch.setenv("DISCORD_TOKEN", "")
    settings = load(CLEAN)
    assert (settings.model, settings.discord_token) == ("local", TOKEN)
    assert "OPENAI_API_KEY" not in os.environ


def test_a_machine_whose_zone_has_no_name_is_asked_for_one(monkeypatch):
    monkeypatch.setenv("TZ", "CST-8")
    monkeypatch.setattr(tzlocal.unix, "_cache_tz", None)
    assert load(CLEAN).timezone.key == "America/New_York"
    with pytest.raises(SettingsError, match=r"^TIMEZONE: must be set"):
        load(CLEAN.replace("America/New_York", ""))


def test_a_key_does_not_follow_a_bad_url_to_the_default_one():
    settings, faults = sift_settings({"OPENAI_BASE_URL": "localhost/v1", "OPENAI_API_KEY": KEY})
    assert (list(faults), settings.openai_api_key) == (["OPENAI_BASE_URL"], "")


@given(st.sampled_from(NAMES), st.text())
def test_any_value_is_taken_or_gives_one_fault(name, value):
    assert set(sift_settings({name: value})[1]) <= {name}


@given(
    st.text(string.ascii_letters + string.digits + string.punctuation + " 模型", min_size=1).map(str.strip)
)
def test_a_written_value_is_read_back_and_the_rest_stays(value):
    before = "# 机器人的设置\n\nexport MODEL = 'a # b'  # why\nOTHER=\"x\ny\"\n\nmodel=old # too"
    Path(".env").write_text(before, "utf-16")
    update_env_file(Path(".env"), {"MODEL": value, "NEW": value})
    written = {"MODEL": value, "NEW": value} if value else {}
    assert read_env_file(Path(".env"), NAMES) == {"OTHER": "x\ny"} | written
    after = Path(".env").read_text("utf-8")
    assert after.startswith("# 机器人的设置\n\nexport MODEL =")
    assert '  # why\nOTHER="x\ny"\n\nmodel=' in after
    assert " # too\nNEW=" in after


def test_each_setting_stands_once_in_the_manual_and_in_the_example():
    manual = (ROOT / "docs/setup.md").read_text("utf-8")
    assert sorted(re.findall(r"(?m)^\| `([A-Z_]+)` \|", manual)) == sorted(NAMES)
    example = (ROOT / ".env.example").read_text("utf-8")
    assert sorted(re.findall(r"(?m)^(?:# )?([A-Z_]+)=", example)) == sorted(NAMES)
    Path(".env").write_text(re.sub(r"(?m)^# (?=[A-Z_]+=)", "", example))
    assert parse_settings(read_variables()).model_extra_body == {"temperature": 0.3}
