"""What `/settings` sets for a server."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, NamedTuple


class Setting(NamedTuple):
    """An option of `/settings` that names a role or a channel.

    The sentence `option.NAME` describes it, and `setting.NAME` stands before its value.
    """

    name: str
    kind: Literal["role", "channel"]

    @property
    def key(self) -> str:
        """Gives the name under which it is stored."""
        return f"{self.name}_id"


@dataclass(frozen=True)
class ServerSettings:
    timezone: str = ""
    language: str = "en"
    instructions: str = ""
    retention_days: int = 30
    daily_tokens: int = 0
    ids: Mapping[str, int] = field(default_factory=dict)  # by the key of each Setting

    def id_of(self, setting: Setting) -> int:
        """Returns the id of its role or channel, or 0 if it is not set."""
        return self.ids.get(setting.key, 0)

    def changed(self, changes: Mapping[str, Any]) -> "ServerSettings":
        own = {one.name: changes[one.name] for one in fields(self) if one.name in changes}
        ids = {key: value for key, value in changes.items() if key not in own}
        return replace(self, **own, ids={**self.ids, **ids})
