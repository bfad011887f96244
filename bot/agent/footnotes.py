"""What code, not the model, tells the asker about a turn, so that no failure can be hidden."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from bot.access.labels import Lock
from bot.access.rules import Subject
from bot.agent.events import Result
from bot.agent.runner import UNSURE_CODES
from bot.agent.titles import tool_title
from bot.llm.types import ModelError
from bot.locales import as_list, catalogue, literal, say
from bot.logs import incident
from bot.store.connection import StorageError
from tools import Tool

MAX_SOURCES_NAMED = 10


def titles(language: str, tools: Iterable[Tool]) -> str:
    return as_list(language, dict.fromkeys(tool_title(language, tool) for tool in tools))


def about_tools(language: str, rounds: list[list[Result]], used_ahead: list[Tool]) -> list[str]:
    lines = [_failure(language, result) for result in _unmended(rounds)]
    results = [result for results in rounds for result in results]
    if ran := [*used_ahead, *(result.tool for result in results if result.tool and result.ran)]:
        credits = [r.tool.credit for r in results if r.tool and r.tool.credit and not r.code]
        used = say(language, "note.used", tools=titles(language, ran))
        lines.append(" · ".join([used, *dict.fromkeys(credits)]))
    return list(dict.fromkeys(lines))


def about_privacy(language: str, locks: list[Lock], subjects: Mapping[str, Subject]) -> list[str]:
    """Returns the note that says which sources made an answer private."""

    def source(lock: Lock) -> str:
        if lock.kind == "channel":
            channel_id, thread_id = lock.channel_and_thread
            return f"<#{thread_id or channel_id}>"
        if lock.kind == "tool":
            tool = subjects.get(lock.id)
            return tool_title(language, tool) if isinstance(tool, Tool) else f"`{lock.id}`"
        return say(language, f"source.{lock.kind}", name=literal(lock.id))

    sources = as_list(language, map(source, locks[:MAX_SOURCES_NAMED]))
    return [say(language, "note.private_because", sources=sources)] if locks else []


@contextmanager
def despite_storage(language: str, notes: list[str]) -> Iterator[None]:
    """Turns a failure of bookkeeping into a note, as "try again" would invite a second write."""
    try:
        yield
    except StorageError as error:
        incident(error, trace=False)
        if (note := say(language, "note.not_saved")) not in notes:
            notes.append(note)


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
    """Lists the failures that no later round made good."""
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
    return say(language, known, tool=tool_title(language, result.tool))
