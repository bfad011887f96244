"""Questions to the operator, at a terminal or from a pipe."""

import getpass
import signal
import sys
from collections.abc import Sequence

from bot.terminal.front import tell, warn
from bot.terminal.session import Stop, typed


async def ask(question: str, default: str = "", *, shown: str = "", secret: bool = False) -> str:
    """Asks the operator. `shown` stands in the prompt for a default that must not be printed."""
    prompt = f"{question} [{shown or default}]: " if default else f"{question}: "
    at_terminal = sys.stdin.isatty()
    answer = _typed_unseen(prompt) if secret and at_terminal else await typed(prompt)
    if answer is None or not at_terminal:
        warn("")
    if answer is None:
        raise Stop("The input ended. Nothing was changed.")
    return answer.strip().removeprefix("\ufeff") or default


def _typed_unseen(prompt: str) -> str | None:
    """Reads a secret on the main thread, with the usual Ctrl-C, or an interrupt would leave the echo off."""
    asyncios_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return getpass.getpass(prompt)
    except EOFError:
        return None
    finally:
        signal.signal(signal.SIGINT, asyncios_handler)


def show_numbered(choices: Sequence[str]) -> None:
    for number, choice in enumerate(choices, 1):
        tell(f"{number:4}  {choice}")


def picked(answer: str, choices: Sequence[str]) -> str:
    """Returns the choice with this number or name, or else the answer itself."""
    numbered = {str(number): choice for number, choice in enumerate(choices, 1)}
    return (numbered | {choice.lower(): choice for choice in choices}).get(answer.lower(), answer)


async def keep_anyway() -> bool:
    while (answer := (await ask("Try again, or keep it anyway? (try/keep)", "try")).lower()[0]) not in "tk":
        pass
    return answer == "k"
