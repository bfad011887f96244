"""Each command and table is documented as it is, examples use real options, and no link is broken."""

import re

import pytest

from bot.cli import parser
from tests.office import ROOT

SUBCOMMAND = 1
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def documented(prefix):
    page = (ROOT / "docs/commands.md").read_text("utf-8")
    return re.findall(rf"^\| `({prefix}[^`]+)` \|", page, re.M)


async def test_each_slash_command_has_one_row_with_its_options(office):
    def usages(path, command):
        options = command.get("options", [])
        if below := [option for option in options if option["type"] == SUBCOMMAND]:
            return [usage for one in below for usage in usages(f"{path} {one['name']}", one)]
        return [" ".join([path, *(o["name"] if o.get("required") else f"[{o['name']}]" for o in options)])]

    synced = [
        usage for name, command in office.rest.commands.items() for usage in usages(f"/{name}", command)
    ]
    assert sorted(documented("/")) == sorted(synced)


def test_each_terminal_command_has_one_row_with_its_flags(capsys):
    def leaves(*words):
        with pytest.raises(SystemExit):
            parser().parse_args([*words, "--help"])
        text = capsys.readouterr().out
        below = re.findall(r"^    (\w+)(?:  |$)", text, re.M)
        flags = set(re.findall(r"--[\w-]+", text.split("\n\n")[0])) - {"--server"}
        return [leaf for word in below for leaf in leaves(*words, word)] or [(" ".join(words), flags)]

    rows, commands = documented("deskhand (?!--)"), leaves()
    assert len(rows) == len(commands)
    for command, flags in commands:
        (row,) = [row for row in rows if f"{row} ".startswith(f"deskhand {command} ")]
        assert set(re.findall(r"--[\w-]+", row)) == flags


def test_examples_of_slash_commands_use_their_real_options():
    options = {}
    for usage in documented("/"):
        words = usage.replace("[", "").replace("]", "").split()
        options[words[0]] = options.get(words[0], set()) | set(words[1:])
    examples = [
        (page.name, command, rest)
        for page in PAGES
        for command, rest in re.findall(r"(?:^|`)(/[a-z]+) ([^`\n]*)", page.read_text("utf-8"), re.M)
    ]
    assert len(examples) > 100
    for page, command, rest in examples:
        used = set(re.findall(r"(?:^| )([a-z_]+):", rest))
        assert command in options and used <= options[command], f"{page}: {command} {rest}"


async def test_the_privacy_page_names_every_table(office):
    stored = {name for _, name, kind, *_ in office.sql("PRAGMA main.table_list") if kind != "shadow"}
    page = (ROOT / "docs/privacy.md").read_text("utf-8")
    named = re.findall(r"`(\w+)`", "".join(re.findall(r"\| (`\w+`[^|]*) \|$", page, re.M)))
    assert sorted(named) == sorted(name for name in stored if not name.startswith("sqlite_"))


def test_links_between_pages_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
                slugs = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
                assert anchor in slugs, f"{page.name}: {path}#{anchor}"
