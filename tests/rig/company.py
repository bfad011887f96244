"""An invented company's words and handbook, the same on every run."""

import random
import re
from pathlib import Path
from pydoc_data.topics import topics

SECTIONS = 20  # in each document
IN_EVERY_SECTION = "has a spending limit of"

# Real prose, so that each word is as common as in real text.
_ENGLISH = re.findall(r"[a-z]+", " ".join(topics.values()).lower())
_CHINESE = re.findall(
    r"[\u4e00-\u9fff]{2}", (Path(__file__).parents[2] / "README.zh-CN.md").read_text("utf-8")
)


def sentence(chance: random.Random) -> str:
    """One in five is Chinese."""
    words, space = (_CHINESE, "") if chance.random() < 0.2 else (_ENGLISH, " ")
    return space.join(chance.choices(words, k=chance.randrange(2, 25)))


def question(section: int) -> str:
    return f"What is the spending limit of project {_project(section)}?"


def document(number: int) -> str:
    chance, parts = random.Random(number), [f"# Policy {number}"]
    for section in range(number * SECTIONS, (number + 1) * SECTIONS):
        project, filler = _project(section), ". ".join(sentence(chance) for _ in range(6))
        parts += [f"## {project}", f"Project {project} {IN_EVERY_SECTION} {7000 + section} euros. {filler}."]
    return "\n\n".join(parts)


def write_handbook(folder: Path, documents: int) -> None:
    folder.mkdir()
    for number in range(documents):
        (folder / f"policy-{number}.md").write_text(document(number), "utf-8")


def _project(section: int) -> str:
    syllables = ("ba", "do", "fi", "gu", "ka", "lo", "mi", "nu", "ra", "to")
    return "".join(syllables[int(digit)] for digit in f"{section:05}").title()
