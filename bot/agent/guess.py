"""Text that is looked up in case it helps, and taken back rather than cost the asker a click."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.access.exposure import OUTSIDE_TEXT
from bot.access.labels import Label
from bot.agent.caller import Caller
from bot.agent.events import Result
from bot.agent.gate import Gate
from bot.agent.hooks import Guess, Hooks, Turn
from bot.agent.toolbox import FINDER
from bot.llm.types import Call


@dataclass(frozen=True)
class TakenGuess:
    """A guess that stands in the prompt, and how the turn was without it."""

    guess: Guess
    label_before: Label
    steering: frozenset[str]  # what it has added

    async def is_only_cause_of_a_click(self, gate: Gate, caller: Caller, calls: list[Call]) -> bool:
        if any(map(_may_echo, caller.results)):
            return False
        if not (clicks := await gate.count_clicks(caller, calls, caller.label)):
            return False
        caller.exposure.steering -= self.steering
        try:
            read = caller.label if caller.rounds else self.label_before
            return await gate.count_clicks(caller, calls, read) < clicks
        finally:
            caller.exposure.steering |= self.steering

    def withdraw(self, caller: Caller) -> None:
        """Undoes the reading of the guess. All that the model wrote meanwhile must leave the prompt too."""
        self.guess.on_withdrawn()
        caller.exposure.steering -= self.steering
        if not caller.rounds:
            caller.return_to(self.label_before)


def _may_echo(result: Result) -> bool:
    """Says whether it may repeat words of the model's, through which a withdrawn guess could still steer."""
    return bool(result.code or (result.call.arguments and result.call.name != FINDER))


async def take_guess(all_hooks: Sequence[Hooks], turn: Turn) -> TakenGuess | None:
    label, steering = turn.caller.label, frozenset([OUTSIDE_TEXT]) - turn.caller.exposure.steering
    for hooks in all_hooks:
        if guess := await hooks.guess(turn):
            return TakenGuess(guess, label, steering)
    return None
