import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.config.settings import Settings
from bot.locales import Refused
from bot.sources import missing_program, source_for
from tests.sources.standins import Follower

SETTINGS = Settings()
PAGE = "0123456789abcdef0123456789abcdef"


def named(text, link=""):
    return source_for(text, SETTINGS, link, public_only=False)


@pytest.mark.parametrize(
    ("text", "address"),
    [
        (" <HTTPS://Wiki.test:443/手册/?key=hunter2#top> ", "https://wiki.test/%E6%89%8B%E5%86%8C/"),
        ("https://ada:hunter2@wiki.test", "https://wiki.test/"),
        ("git+https://ada:hunter2@git.test/a.git#/docs/", "git+https://git.test/a.git#docs"),
        (f"git+https://{'hunter2' * 4}@git.test/a.git", "git+https://git.test/a.git"),
        ("git+ssh://git:hunter2@git.test:22/a.git", "git+ssh://git@git.test:22/a.git"),
        ("git+git@git.test:team/a.git#./my docs", "git+git@git.test:team/a.git#my%20docs"),
        ("rclone:my drive:HR/手册", "rclone:my drive:HR/手册"),
        (f"notion:https://www.notion.so/team/Cafe-{PAGE}?v={'f' * 32}#{'e' * 32}", f"notion:{PAGE}"),
        ("notion:01234567-89ab-cdef-0123-456789ABCDEF", f"notion:{PAGE}"),
        ("/srv/docs/", "/srv/docs"),
    ],
)
def test_an_address_holds_no_secret_and_names_the_same_source(text, address):
    assert named(text).address == named(address).address == address
    assert named(text).had_password == ("hunter2@" in text)


@pytest.mark.parametrize(
    "text",
    [
        *["", "ftp://ada:hunter2@files.test/", "https://", "https://[hunter2/", "notion:Handbook"],
        *[
            "git+--upload-pack=x",
            "git+ext::x",
            "git+ssh://-oProxyCommand=x/a",
            "git+https://a.test/a?hunter2",
        ],
        *["rclone::webdav,pass=hunter2:", "rclone:team,pass=hunter2:a", "rclone:--config=x:a", "rclone:/srv"],
    ],
)
def test_a_bad_source_is_refused_and_not_quoted(text):
    with pytest.raises(Refused) as refusal:
        named(text)
    assert "hunter2" not in refusal.value.sentence("en")


@pytest.mark.parametrize("link", ["https://a.test/", "javascript:{path}", "https://a:b@a.test/{path}"])
def test_a_link_template_is_a_web_address_with_a_path(link):
    with pytest.raises(Refused, match="bad_link"):
        named("/srv", link)


@pytest.mark.parametrize(
    "text", ["/srv", "git+file:///srv", "rclone:a:", f"notion:{PAGE}", "http://a:b@a.test"]
)
def test_only_the_operator_may_name_anything_but_a_public_website(text):
    with pytest.raises(Refused, match="not_public"):
        source_for(text, SETTINGS)


@given(
    st.sampled_from(["https://", "git+https://", "git+ssh://", "git+a@b:", "rclone:", "notion:"]),
    st.text("a1:/@#?%[]. -中\\"),
)
def test_any_text_is_refused_or_has_an_address_that_names_it_again(prefix, rest):
    address = None
    with suppress(Refused):
        address = named(prefix + rest).address
    assert address is None or named(address).address == address


@pytest.mark.parametrize(("text", "program"), [("git+file:///srv", "git"), ("rclone:team:", "rclone")])
async def test_a_missing_program_is_named(monkeypatch, tmp_path, text, program):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert missing_program(text) == program and missing_program("/srv/git") is None
    assert f"needs the program `{program}`" in await Follower(text).failure()


def test_importing_the_package_imports_no_kind():
    code = "import sys, bot.sources; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split()
    assert [name for name in modules if name.startswith(("bot.sources.", "aiohttp"))] == ["bot.sources.base"]
