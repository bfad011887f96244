"""Which tools stand behind a piece of text, and what follows from that."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from bot.access.rules import Person, Place, Rules, has_results_rule, may_call
from tools import Tool


@dataclass(frozen=True)
class Provenance:
    """An answer inherits the provenance of everything in its prompt."""

    locks: frozenset[str] = frozenset()  # only someone who may use all of these tools may see the text
    sources: frozenset[str] = frozenset()  # tools that are not public, even if their results were made so

    def __or__(self, other: "Provenance") -> "Provenance":
        if other is PLAIN:
            return self
        return Provenance(self.locks | other.locks, self.sources | other.sources)

    def published(self) -> "Provenance":
        """Once a channel has read the text, nothing locks it; it still may not be sent away unseen."""
        return Provenance(sources=self.sources)


PLAIN = Provenance()


def of_result(tool: Tool, public_results: bool) -> Provenance:
    name = frozenset([tool.name])
    if not tool.public:
        return Provenance(name, name)
    return PLAIN if public_results else Provenance(locks=name)


def of_copied_answer(rules: Rules, tools: Iterable[Tool], place: Place) -> Provenance:
    """A quote does not say what stood behind it: it may be any tool whose results were ever public here."""
    opened = (tool.name for tool in tools if not tool.public and has_results_rule(rules, tool, place))
    return Provenance(sources=frozenset(opened))


def may_see(held: Provenance, rules: Rules, tools: Mapping[str, Tool], person: Person, place: Place) -> bool:
    return all(name in tools and may_call(rules, tools[name], person, place).value for name in held.locks)


def needs_review(tool: Tool, held: Provenance) -> bool:
    """Whether this call could carry restricted data to somewhere new."""
    if tool.mcp_server:
        return any(not source.startswith(f"{tool.mcp_server}__") for source in held.sources)
    return tool.outbound and bool(held.sources)
