"""The operator's log: no message text, no secrets, and a short id for whatever went wrong."""

import logging
import secrets as random

from tools.text import redact

log = logging.getLogger("bot")


class _Redacting(logging.Formatter):
    def __init__(self, secrets: list[str]) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S")
        self._secrets = secrets

    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record), self._secrets)


def start_logging(secrets: list[str], level: int) -> None:
    """Libraries stay at warnings: below that they log URLs and message bodies."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Redacting(secrets))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    for package in ("bot", "tools"):
        logging.getLogger(package).setLevel(level)


def incident(error: BaseException, trace: bool = True) -> str:
    """Logs a failure, and returns the id under which a reply refers to it."""
    incident_id = random.token_hex(3)
    log.error("[%s] %s: %s", incident_id, type(error).__name__, error, exc_info=error if trace else None)
    return incident_id
