"""The operator's log: no message text, no secrets, and a short id for whatever went wrong."""

import logging
import traceback
from secrets import token_hex
from typing import Any

from tools.text import redact

log = logging.getLogger("bot")

MAX_CAUSES = 10


class _Redacting(logging.Formatter):
    """Leaves out secrets, and each exception's text, which may quote a message, an argument or a file."""

    def __init__(self, secrets: list[str]) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S")
        self._secrets = secrets

    def format(self, record: logging.LogRecord) -> str:
        record.exc_text = None  # as another handler may have written it
        if record.name == "asyncio":  # it adds the repr of a task or a callback, with their values
            record = logging.makeLogRecord(vars(record))
            record.msg, record.args = record.getMessage().partition("\n")[0].partition("(")[0], ()
        return redact(super().format(record), self._secrets)

    def formatException(self, exc_info: Any) -> str:
        parts: list[str] = []
        waiting = [exc_info[1]] if exc_info[1] else []
        while waiting and len(parts) < MAX_CAUSES:
            error = waiting.pop(0)
            frames = "".join(traceback.format_tb(error.__traceback__))
            parts.append(f"Traceback (most recent call last):\n{frames}{kind_of(error)}")
            waiting += error.exceptions if isinstance(error, BaseExceptionGroup) else []
            waiting += filter(None, [error.__cause__ or error.__context__])
        return "\nCaused by:\n".join(parts)


def start_logging(secrets: list[str], level: int) -> None:
    """Sets up the log. Libraries stay at warnings: below that they log URLs and message bodies."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Redacting(secrets))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    for package in ("bot", "tools"):
        logging.getLogger(package).setLevel(level)


def kind_of(error: BaseException) -> str:
    """Names an error's type and codes, such as `Forbidden status=403 code=50013`, without its text."""
    words = [type(error).__name__]
    for name in ("status", "code", "errno"):
        if isinstance(number := getattr(error, name, None), int):  # a text could quote someone
            words.append(f"{name}={number}")
    if constant := getattr(error, "sqlite_errorname", None):
        words.append(f"sqlite_errorname={constant}")
    return " ".join(words)


def incident(error: BaseException, trace: bool = True) -> str:
    """Logs a failure, and returns the id under which a reply refers to it.

    Without `trace` it is a known kind of failure, whose text says the cause and quotes nobody.
    """
    incident_id = token_hex(3)
    if trace:
        log.error("[%s] %s", incident_id, kind_of(error), exc_info=error)
    else:
        log.error("[%s] %s: %s", incident_id, type(error).__name__, error)
    return incident_id
