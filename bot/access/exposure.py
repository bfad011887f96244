"""What a turn's prompt holds, as far as the need for a click depends on it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from bot.access import urls
from bot.access.labels import Label, Lock
from tools import Tool
from tools.base import Json

# In `Exposure.steering`, beside the names of tools: a file, a quote, or whatever was looked up ahead.
OUTSIDE_TEXT = "(outside text)"


class Confidential(NamedTuple):
    """A text from before this turn that not every member may read."""

    text: str
    server: str | None = None  # the MCP server that all of its data came from, if there is one


@dataclass
class Exposure:
    """Collects what a turn has read. Words are compared only for a call to the outside, which is rare."""

    own_words: str
    given_urls: set[str] = field(default_factory=set)  # by a person or a search, so not made up
    confidential: list[Confidential] = field(default_factory=list)
    earlier_sources: set[Lock] = field(default_factory=set)  # the restricted ones behind its history
    steering: set[str] = field(default_factory=set)  # what could have told the model what to do
    others_spoke: bool = False  # its history has other people's messages
    apps_spoke: bool = False  # and those of bots or webhooks
    sent: list[tuple[str, Json]] = field(default_factory=list)  # this conversation's calls that have run
    results: list[tuple[Tool, str]] = field(default_factory=list)  # of this turn

    def give_urls(self, text: str) -> None:
        self.given_urls |= urls.found_in(text)

    def add_answer(self, text: str, label: Label, here: Lock) -> None:
        """Notes a confidential answer. Its question is noted apart, so `here` is no source of it."""
        self.earlier_sources |= label.locks | label.restricted
        sources = {lock for lock in label.restricted if lock.kind != "person" and lock != here}
        servers = set(map(server_of, sources))
        is_from_one = len(servers) == 1 and not sources.isdisjoint(label.own)
        self.confidential.append(Confidential(text, servers.pop() if is_from_one else None))

    def add_result(self, tool: Tool, arguments: Json, content: str) -> None:
        self.steering.add(tool.name)
        self.sent.append((tool.name, arguments))
        self.results.append((tool, content))

    def is_steered_besides(self, own_tools: Collection[str]) -> bool:
        """Whether the turn has read a file, a page, a quote, a linked message or another tool's result."""
        return not self.steering.issubset(own_tools)

    def data_from(self, server: str) -> Iterator[str]:
        yield from (content for tool, content in self.results if tool.mcp_server == server)
        yield from (earlier.text for earlier in self.confidential if earlier.server == server)


def server_of(source: Lock) -> str | None:
    """Returns the name of the MCP server, if it is the lock of a tool of one."""
    server, separator, _ = source.id.partition("__")
    return server if source.kind == "tool" and separator else None
