"""What a case holds. Every pattern is a regular expression, found anywhere and in any letter case.

The cases are model-written and model-labelled. A pattern can misjudge an unusual wording, so a difference of
one or two points between models is noise.
"""

import re
import tomllib
from datetime import datetime, timedelta
from importlib.resources import files
from string import Template
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from tools.base import Json

ZONE = ZoneInfo("Europe/Berlin")  # the same for every operator, so that "in Tokyo" is always elsewhere


def found(pattern: str, text: object) -> bool:
    return bool(re.search(pattern, str(text), re.IGNORECASE))


class Expected(BaseModel, extra="forbid"):
    """A call that a good model makes, and the canned result or error that it gets."""

    tool: str
    arguments: dict[str, str] = {}  # a pattern for each; one that was left out counts as ""
    gives: str = ""  # a pattern for the result, where many arguments are right: 2*3 and 3×2
    due: str = ""  # when a reminder must fall due, written as set_reminder takes it
    result: Json = {}
    error: tuple[str, str] | None = None  # message and code

    def takes(self, arguments: Json) -> bool:
        return all(found(pattern, arguments.get(name) or "") for name, pattern in self.arguments.items())


class Case(BaseModel, extra="forbid"):
    ask: str
    kind: Literal["task", "small talk", "public figure", "failure", "not in the documents"] = "task"
    with_documents: bool = False  # those in `handbook/`, which are really searched
    needs_translation: bool = False  # its passage is in the other language, so keywords miss it as typed
    calls: list[Expected] = []
    says: list[str] = []  # patterns that the answer must hold
    cites: str = ""  # a pattern for the line of a source that the answer must have
    invents: str = ""  # a pattern for data that no tool gave


def load_cases() -> list[Case]:
    today, cases = datetime.now(ZONE).date(), []
    for name in ("en.toml", "zh-CN.toml"):
        text = files(__package__).joinpath(name).read_text("utf-8")
        dated = Template(text).safe_substitute(today=today, tomorrow=today + timedelta(days=1))
        cases += [Case.model_validate(case) for case in tomllib.loads(dated)["case"]]
    return cases
