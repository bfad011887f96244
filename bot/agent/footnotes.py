"""What code, not the model, tells the asker about a turn, so that no failure can be hidden."""

from collections.abc import Iterable

from bot.agent.events import Result
from bot.agent.runner import UNSURE_CODES
from bot.llm.types import ModelError
from bot.locales import catalogue, say
from bot.logs import incident
from bot.store.connection import StorageError


def titles(language: str, names: Iterable[str]) -> str:
    """Built-in tools go by a friendly name."""
    known = catalogue(language)
    named = (known.get(f"title.{name}", f"`{name}`") for name in dict.fromkeys(names))
    return say(language, "list.separator").join(named)


def about_tools(language: str, rounds: list[list[Result]]) -> list[str]:
    lines = [_failure(language, result) for result in _unmended(rounds)]
    results = [result for results in rounds for result in results]
    if ran := [result.tool.name for result in results if result.tool and result.ran]:
        credits = [r.tool.credit for r in results if r.tool and r.tool.credit and not r.code]
        used = say(language, "note.used", tools=titles(language, ran))
        lines.append(" · ".join([used, *dict.fromkeys(credits)]))
    return list(dict.fromkeys(lines))


def apology(language: str, error: BaseException) -> str:
    """Logs the error, and says in plain words what to do next."""
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, ModelError):
        key = f"model.{error.kind}"
    else:
        key = "error.storage" if isinstance(error, StorageError) else "error.unexpected"
    reference = incident(error, trace=key == "error.unexpected")
    return say(language, "error.with_reference", sentence=say(language, key), id=reference)


def _unmended(rounds: list[list[Result]]) -> list[Result]:
    """Failures that no later round made good."""
    failures: list[Result] = []
    for results in rounds:
        if worked := {result.call.name for result in results if not result.code}:
            failures = [f for f in failures if _is_unsure(f) or (f.tool and f.call.name not in worked)]
        failures += [result for result in results if result.code]
    return failures


def _is_unsure(result: Result) -> bool:
    return bool(result.tool and result.tool.writes and result.code in UNSURE_CODES)


def _failure(language: str, result: Result) -> str:
    if not result.tool:
        return say(language, "failed.UNKNOWN_TOOL")
    key = "failed.unsure" if _is_unsure(result) else f"failed.{result.code}"
    known = key if key in catalogue(language) else "failed.TOOL_FAILED"
    return say(language, known, tool=titles(language, [result.tool.name]))
