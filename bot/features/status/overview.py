"""The lines of the status, and which server may hear of what."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple, get_args

from bot.agent.toolbox import Toolbox
from bot.config.settings import Settings
from bot.health import Cause, Condition, Fault, Part
from bot.locales import as_list, literal, say
from bot.store.database import Database
from bot.store.servers import Server

MAX_DETAIL = 300


class _Style(NamedTuple):
    language: str
    text: Callable[[str], str]
    time: Callable[[float], str]


def sentence_of(fault: Fault, language: str) -> str:
    return say(language, fault.key, **fault.values)


@dataclass
class Overview:
    settings: Settings
    db: Database
    toolbox: Toolbox

    def concerns(self, cause: Cause, server_id: int) -> bool:
        """Says whether that server's admins may hear of it."""
        if cause.server_id:
            return cause.server_id == server_id
        return cause.part not in ("mcp", "plugins") or server_id in self.toolbox.plugin_server_ids

    def for_admins(self, server: Server, language: str) -> list[str]:
        style = _Style(language, lambda text: literal(text, MAX_DETAIL), lambda at: f"<t:{at:.0f}:R>")
        states = self.db.health.states.items()
        return self._lines([(cause, one) for cause, one in states if self.concerns(cause, server.id)], style)

    def for_operator(self) -> list[str]:
        """Returns lines for a file that is not encrypted, so a server's id stands in place of its names."""
        style = _Style("en", str, lambda at: f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M} UTC")
        states = [
            (cause._replace(name=f"server {cause.server_id}") if cause.server_id else cause, condition)
            for cause, condition in self.db.health.states.items()
        ]
        return self._lines(states, style)

    def _lines(self, states: list[tuple[Cause, Condition]], style: _Style) -> list[str]:
        lines, unused = [], []
        for part in get_args(Part):
            title = say(style.language, f"part.{part}")
            own = [self._line(title, cause, one, style) for cause, one in states if cause.part == part]
            lines += own
            unused += [] if own else [title]
        titles = as_list(style.language, unused)
        return [*lines, say(style.language, "overview.no_report", part=titles)] if unused else lines

    def _line(self, title: str, cause: Cause, condition: Condition, style: _Style) -> str:
        key = "overview.failing" if condition.is_failing else "overview.working"
        pieces = [say(style.language, key, part=title)]
        pieces += [style.text(text) for text in (cause.name, self._detail(cause, style.language)) if text]
        if fault := condition.last_failure:
            sentence = sentence_of(fault, style.language)
            pieces.append(say(style.language, "overview.last", time=style.time(fault.at), sentence=sentence))
        return " · ".join(pieces)

    def _detail(self, cause: Cause, language: str) -> str:
        if cause.part in ("mcp", "plugins"):
            return self.toolbox.registry.problems.get(cause.name, "")
        if cause.part == "disk":
            return say(language, "overview.free", gigabytes=self.db.scrubber.free_bytes() / 1e9)
        return {"model": self.settings.model, "fallback": self.settings.fallback_model}.get(cause.part, "")
