"""What the rest of Deskhand knows of a model. Importing this does not import the client."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from bot.errors import OperatorError

Json = dict[str, Any]
Failure = Literal[
    "down", "slow", "busy", "empty", "bad_key", "no_credit", "unknown_model", "too_long", "refused"
]


class ModelError(Exception):
    """No endpoint could answer. Its text is for the log alone."""

    def __init__(self, kind: Failure, detail: str) -> None:
        super().__init__(detail)
        self.kind = kind


class ModelUnavailable(OperatorError):
    """The embedded model cannot start. Its text tells the operator what to do."""


@dataclass(frozen=True)
class Call:
    id: str
    name: str
    raw_arguments: str
    arguments: Json | None  # None when they are cut off or are no JSON object


@dataclass(frozen=True)
class Said:
    """More text that may be shown."""

    text: str


@dataclass(frozen=True)
class Retracted:
    """Says that the text of this round is void, and starts again."""


@dataclass(frozen=True)
class Thoughts:
    """Reasoning as it arrived, which goes back within the turn to `source` and to no other endpoint."""

    source: object = None
    fields: Json = field(default_factory=dict)  # of the assistant message
    signatures: Json = field(default_factory=dict)  # by call id
    items: list[Json] = field(default_factory=list)  # the output of the Responses API


@dataclass(frozen=True)
class Reply:
    """One whole round of the model."""

    text: str
    calls: list[Call]
    cut_off: bool = False
    thoughts: Thoughts = field(default_factory=Thoughts, repr=False, compare=False)


@dataclass
class Usage:
    prompt_tokens: int = 0
    completion_tokens: int = 0
    model: str = field(default="", compare=False)  # the one that answered, if any did


@dataclass(frozen=True)
class PastCall:
    """A call of an earlier turn. `outcome` stands in for its result."""

    name: str
    arguments: Json
    outcome: str


@dataclass(frozen=True)
class PastTurn:
    """What someone said earlier and, if it was a question, how it was answered."""

    said: str
    rounds: list[list[PastCall]] = field(default_factory=list)
    answer: str | None = None


@dataclass(frozen=True)
class Grounded:
    """A question and its passages, for a model whose chat template takes `documents`."""

    question: str
    documents: Sequence[Json]


@dataclass(frozen=True)
class Prompt:
    system: str
    history: list[PastTurn]
    question: str
    images: list[str] = field(default_factory=list)  # data URLs
    may_stay_silent: bool = False  # an empty reply is then no failure
    grounded: Grounded | None = None  # such a model gets this alone
