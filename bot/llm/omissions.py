"""What is left out of a prompt that an endpoint will not take, whatever words it gives for that."""

import itertools
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bot.llm.types import PastTurn, Prompt
from bot.llm.wire.transcript import Round
from bot.recent import Recent
from tools.text import estimate_tokens

HISTORY_LEFT_OUT = "Earlier messages of this conversation were left out."
GUESSES_TO_BE_SURE = 2  # questions that were answered only without the same turns
FIRST_PAUSE_S = 10 * 60  # until refused history is tried again; it doubles with each further guess
MAX_PAUSE_S = 24 * 60 * 60
MIN_LARGE_TOKENS = 1000  # less history than this overloads nothing


@dataclass(frozen=True)
class RefusedHistory:
    """Records that the start of a history had to be left out."""

    guesses: int
    other_tokens: int  # of the request that worked without it
    at: float

    @property
    def is_sure(self) -> bool:
        doublings = self.guesses - GUESSES_TO_BE_SURE
        return doublings >= 0 and time.monotonic() - self.at < min(FIRST_PAUSE_S * 2**doublings, MAX_PAUSE_S)


# By a hash of those very turns. So it holds no text, concerns no other conversation, and lapses as soon as
# one of the turns is edited or deleted.
RefusedHistories = Recent[RefusedHistory]


class Omissions:
    """Tracks what one turn leaves out at one endpoint. Images are left out of that turn alone."""

    def __init__(self, prompt: Prompt, rounds: list[Round], refused: RefusedHistories) -> None:
        self._prompt = prompt
        self._rounds = rounds
        self._refused = refused
        self._known = self._recall() if refused else {}
        self._at_first = max((turns for turns, known in self._known.items() if known.is_sure), default=0)
        self._guesses = 0  # what this question's refusals count for
        self._halved = False
        self.turns = self._at_first  # the oldest of the history
        self.images = False

    def applied(self) -> Prompt:
        prompt = self._prompt
        if not self.turns:
            return prompt
        system = f"{prompt.system}\n{HISTORY_LEFT_OUT}"
        return replace(prompt, system=system, history=prompt.history[self.turns :])

    def is_large(self, sent_images: bool) -> bool:
        return sent_images or sum(map(_tokens, self.applied().history)) >= MIN_LARGE_TOKENS

    def widen(self, sent_images: bool, too_long: bool) -> bool:
        """Leaves out the images, then half of the history, then all. Returns False when nothing is left."""
        history = self._prompt.history[self.turns :]
        # For a prompt that is too long, the history goes first: a question is usually about its images.
        if sent_images and not (too_long and history):
            self.images, self.turns, self._guesses = True, self._at_first, 0
            return True
        if not history:
            return False
        self._guesses = GUESSES_TO_BE_SURE if too_long else 1
        if worked_before := [turns for turns in self._known if turns > self.turns]:
            self.turns = max(worked_before)
        elif self._halved and (sent_images or not too_long):
            self.turns += len(history)
        else:
            self.turns, self._halved = self.turns + _older_half(history), True
        return True

    def remember(self, sent_images: bool) -> None:
        """Notes for later turns which history a working request lacked, and forgets what it disproved."""
        if not self._known and not self._guesses:
            return
        keys = list(_keys(self._prompt.history))
        for turns in [turns for turns in self._known if turns > self.turns]:
            del self._known[turns]
            self._refused.pop(keys[turns - 1], None)
        if self._guesses and not sent_images:  # images fill a context that their bytes say nothing of
            key, before = keys[self.turns - 1], self._known.get(self.turns)
            guesses = self._guesses + (before.guesses if before else 0)
            self._refused.put(key, RefusedHistory(guesses, self._other_tokens(self.turns), time.monotonic()))
        self._guesses = 0

    def _recall(self) -> dict[int, RefusedHistory]:
        """Finds earlier refusals of this history, by number of turns, except for far longer questions."""
        return {
            turns: known
            for turns, key in enumerate(_keys(self._prompt.history), 1)
            if (known := self._refused.get(key)) and 2 * self._other_tokens(turns) >= known.other_tokens
        }

    def _other_tokens(self, left_out: int) -> int:
        prompt = self._prompt
        texts = [prompt.system, prompt.question, *(text for done in self._rounds for text in done.results)]
        return sum(map(estimate_tokens, texts)) + sum(map(_tokens, prompt.history[left_out:]))


def _keys(history: Sequence[PastTurn]) -> Iterator[int]:
    """Yields a hash of the first turn, then one of the first two, and so on."""
    key = 0
    for turn in history:
        key = hash((key, turn.said, turn.answer))
        yield key


def _tokens(turn: PastTurn) -> int:
    return estimate_tokens(f"{turn.said}{turn.answer}{turn.rounds}")


def _older_half(history: Sequence[PastTurn]) -> int:
    """Counts the oldest turns that make up at least half of the history's size."""
    sums = list(itertools.accumulate(map(_tokens, history)))
    return next(turns for turns, size in enumerate(sums, 1) if 2 * size >= sums[-1])
