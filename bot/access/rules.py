"""Who may use a tool, a collection or a staff field where, and whether its answers are public there."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Literal

from tools import Tool

# "role" and "member" allow or deny their target. "enabled" and "public" are switches, with no target.
Kind = Literal["role", "member", "enabled", "public"]


@dataclass(frozen=True)
class Resource:
    """What rules can name besides a tool, as `KIND:NAME`. The sentence `source.KIND` names it to people."""

    name: str
    public: bool = False  # with no rule, everyone may use it
    private_results: bool = False  # even though it is public
    results_follow_readers: bool = False  # with no rule on them, they are public where every member may read
    instance: int = 0  # tells it from an earlier one of its name, whose locks must stay shut
    secret_name: bool = False  # only admins and its readers learn of it
    listed_first: bool = False  # in the panel, with the company's own tools
    without_rules: str = ""  # the key of the sentence that the panel shows until a rule names it
    mcp_server: None = None


Subject = Tool | Resource


@dataclass(frozen=True)
class Rule:
    """One line that an admin set."""

    subject: str  # a tool's or a resource's name, or `server__*`
    scope_id: int  # a server, category or channel
    kind: Kind
    target_id: int  # @everyone is the role with the server's id
    value: bool


@dataclass(frozen=True)
class Person:
    """Someone, as rules know them."""

    id: int
    role_ids: frozenset[int] = frozenset()
    timed_out: bool = False


OPERATOR = Person(0)  # in the terminal
NOBODY_IN_PARTICULAR = Person(-1)


@dataclass(frozen=True)
class Place:
    """Where something is said. A DM and the terminal have a server, and no channel or category of it."""

    server_id: int
    conversation_id: int = 0  # the channel, thread or DM itself
    channel_id: int = 0  # a thread's parent, else the channel
    category_id: int = 0
    private_thread: bool = False

    @property
    def scopes(self) -> list[int]:
        """The ids of the channel, the category and the server, nearest first."""
        return [scope for scope in (self.channel_id, self.category_id, self.server_id) if scope]

    @property
    def in_thread(self) -> bool:
        return self.channel_id not in (0, self.conversation_id)


@dataclass(frozen=True)
class Verdict:
    """Yes or no, and the rule that decided."""

    value: bool
    rule: Rule | None = None  # None: the tool's default


class Rules:
    """One server's rules."""

    def __init__(self, rules: Iterable[Rule] = ()) -> None:
        self.removals: dict[str, int] = {}  # by subject: how many earlier ones had its name
        self.replace(rules)

    def replace(self, rules: Iterable[Rule]) -> None:
        """Replaces the rules in place, so that a turn in progress meets the new ones."""
        self._by_subject: dict[str, list[Rule]] = {}
        self._subjects_for: dict[tuple[int, int], set[str]] = {}  # by scope and target
        for rule in rules:
            self._by_subject.setdefault(rule.subject, []).append(rule)
            self._subjects_for.setdefault((rule.scope_id, rule.target_id), set()).add(rule.subject)

    def __iter__(self) -> Iterator[Rule]:
        return (rule for rules in self._by_subject.values() for rule in rules)

    def subjects_for(self, person: Person, place: Place) -> set[str]:
        """Returns the names of all subjects that have a rule for this person at this place."""
        targets = (0, place.server_id, person.id, *person.role_ids)
        return set().union(*(self._subjects_for.get(key, ()) for key in product(place.scopes, targets)))

    def about(self, subject: Subject) -> list[Rule]:
        """Returns the tool's own rules, then those of its MCP server that none of them overrides."""
        own = self._by_subject.get(subject.name, [])
        if not subject.mcp_server:
            return own
        taken = {(rule.scope_id, rule.kind, rule.target_id) for rule in own}
        shared = self._by_subject.get(f"{subject.mcp_server}__*", [])
        return own + [rule for rule in shared if (rule.scope_id, rule.kind, rule.target_id) not in taken]


def may_call(rules: Rules, subject: Subject, person: Person, place: Place) -> Verdict:
    if person is OPERATOR:
        return Verdict(True)
    here = _covering(rules, subject, place)
    if not (switch := _switch(here, "enabled", True)).value:
        return switch
    theirs = [rule for rule in here if _names(rule, person) or _is_for_everyone(rule, place)]
    denial = next((rule for rule in theirs if not rule.value and not _is_for_everyone(rule, place)), None)
    rule = denial or next(iter(theirs), None)
    return Verdict(rule.value, rule) if rule else Verdict(subject.public)


def is_open_to_every_member(rules: Rules, subject: Subject, place: Place) -> bool:
    denials = (r for r in _covering(rules, subject, place) if r.kind in ("role", "member") and not r.value)
    return may_call(rules, subject, NOBODY_IN_PARTICULAR, place).value and all(
        _is_for_everyone(rule, place) for rule in denials
    )


def is_enabled(rules: Rules, subject: Subject, place: Place) -> bool:
    return _switch(_covering(rules, subject, place), "enabled", True).value


def has_public_results(rules: Rules, subject: Subject, place: Place) -> bool:
    if follows_readers(subject):
        default = is_open_to_every_member(rules, subject, place)
    else:
        default = subject.public and not subject.private_results
    return _switch(_covering(rules, subject, place), "public", default).value


def follows_readers(subject: Subject) -> bool:
    """Whether it gives every reader the same, unlike a tool, whose result may be one person's own."""
    return isinstance(subject, Resource) and subject.results_follow_readers


def has_results_rule(rules: Rules, subject: Subject, place: Place) -> bool:
    return any(rule.kind == "public" for rule in _covering(rules, subject, place))


def _covering(rules: Rules, subject: Subject, place: Place) -> list[Rule]:
    """Returns the rules that hold there: by scope, then the subject's own, then names, then @everyone."""
    scopes = place.scopes
    covering = [rule for rule in rules.about(subject) if rule.scope_id in scopes]
    if len(covering) < 2:
        return covering
    return sorted(
        covering,
        key=lambda rule: (
            scopes.index(rule.scope_id),
            rule.subject != subject.name,
            _is_for_everyone(rule, place),
        ),
    )


def _switch(ranked: list[Rule], kind: Kind, default: bool) -> Verdict:
    return next((Verdict(rule.value, rule) for rule in ranked if rule.kind == kind), Verdict(default))


def _is_for_everyone(rule: Rule, place: Place) -> bool:
    return rule.kind == "role" and rule.target_id == place.server_id


def _names(rule: Rule, person: Person) -> bool:
    if rule.kind == "member":
        return rule.target_id == person.id
    return rule.kind == "role" and rule.target_id in person.role_ids
