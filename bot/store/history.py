"""A message and its answer, as a channel's history and a private conversation both keep them."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bot.access.labels import PLAIN, Label
from bot.access.rules import Place
from bot.llm.types import PastCall
from bot.store.encoding import dump_label, dump_rounds
from tools import File

MAX_MESSAGES = 600  # in one prompt

# In a message's text, each starts words that its author did not write.
FORWARDED, EMBED = "[Forwarded; written by someone else]", "[Embed]"
_NOT_OWN = re.compile(f"^(?:{re.escape(FORWARDED)}|{re.escape(EMBED)})", re.MULTILINE)

HERE = "server_id = :server AND conversation_id = :conversation"


class Message(NamedTuple):
    """What someone said."""

    id: int
    author_id: int
    speaker: str
    text: str
    slash: bool = False


class Origin(NamedTuple):
    """The question with which a row was made, and with whose deletion it goes."""

    place: Place
    question_id: int
    slash: bool  # a command asked it, so Discord has only the reply

    def columns(self) -> dict[str, int]:
        return place_columns(self.place) | {"question_id": self.question_id, "slash": self.slash}


class Button(NamedTuple):
    """A button that a feature puts under an answer."""

    label: str
    action: str
    argument: str


@dataclass(frozen=True)
class Answer:
    """What is kept of a turn."""

    text: str
    notes: list[str]
    rounds: list[list[PastCall]]
    label: Label
    attached: str = ""  # the text of the question's files
    shown: str | None = None  # what people see, where that is not the text that later prompts get
    buttons: Sequence[Button] = ()
    files: Sequence[File] = ()
    saved: bool = True  # False while a full disk leaves it only in memory

    @property
    def for_people(self) -> str:
        return self.text if self.shown is None else self.shown

    def columns(self) -> dict[str, str]:
        return {
            "answer": self.text,
            "attached": self.attached,
            "notes": json.dumps(self.notes),
            "rounds": dump_rounds(self.rounds),
            "label": dump_label(self.label),
        }


class StoredMessage(NamedTuple):
    """A message and its answer. `rounds` is as `encoding` wrote it."""

    id: int
    speaker: str
    text: str
    attached: str
    answer: str | None
    rounds: str
    answered_privately: bool = False
    slash: bool = False
    author_id: int = 0
    label: Label = PLAIN  # of the answer


def own_part(text: str) -> str:
    """Returns a message's text without what it forwards or embeds."""
    return _NOT_OWN.split(text, maxsplit=1)[0]


def where(place: Place) -> dict[str, int]:
    return {"server": place.server_id, "conversation": place.conversation_id, "channel": place.channel_id}


def place_columns(place: Place) -> dict[str, int]:
    """Gives the columns in which a row says where it was made."""
    return {name: getattr(place, name) for name in ("server_id", "conversation_id", "channel_id")}
