"""Rules in plain words, worked out by the same code that decides."""

from bot.access.rules import (
    NOBODY_IN_PARTICULAR,
    Person,
    Place,
    Rule,
    Subject,
    Verdict,
    has_public_results,
    is_enabled,
    may_call,
)
from bot.discord.commands.context import CommandContext
from bot.locales import as_list

MAX_NAMED = 12


def member_text(context: CommandContext, user_id: int) -> str:
    return f"<@{user_id}>" if user_id else context.say("audit.terminal")


def target_text(context: CommandContext, rule: Rule) -> str:
    if rule.kind == "member":
        return f"<@{rule.target_id}>"
    return context.say("rule.everyone") if rule.target_id == context.server.id else f"<@&{rule.target_id}>"


def scope_text(context: CommandContext, scope_id: int) -> str:
    return context.say("rule.in_server" if scope_id == context.server.id else "rule.in_channel", id=scope_id)


def verdict_line(context: CommandContext, tool: Subject, person: Person, place: Place) -> str:
    verdict = may_call(context.server.rules, tool, person, place)
    return context.say(
        "rule.yes" if verdict.value else "rule.no", tool=tool.name, reason=_reason(context, tool, verdict)
    )


def _reason(context: CommandContext, tool: Subject, verdict: Verdict) -> str:
    rule = verdict.rule
    if not rule:
        return context.say("rule.default_open" if verdict.value else "rule.default_locked")
    where = scope_text(context, rule.scope_id)
    if rule.kind == "enabled":
        text = context.say("rule.switched_off", where=where)
    elif rule.target_id == context.server.id and not rule.value:
        text = context.say("rule.closed", where=where)
    else:
        text = context.say(
            "rule.allowed" if rule.value else "rule.denied", who=target_text(context, rule), where=where
        )
    return text if rule.subject == tool.name else f"{text} (`{rule.subject}`)"


def is_open_to_all(context: CommandContext, tool: Subject, place: Place) -> bool:
    return may_call(context.server.rules, tool, NOBODY_IN_PARTICULAR, place).value


def who_may(context: CommandContext, tool: Subject, place: Place, most: int = MAX_NAMED) -> str:
    """Names those who can use a tool at a place, and the exceptions: at most `most` of each."""
    rules = context.server.rules
    if not is_enabled(rules, tool, place):
        return context.say("rule.nobody_off")
    named: dict[bool, list[str]] = {True: [], False: []}  # by whether they may
    for rule in rules.about(tool):
        if (target_id := rule.target_id) not in (0, place.server_id):
            person = Person(target_id) if rule.kind == "member" else Person(-1, frozenset([target_id]))
            verdict = may_call(rules, tool, person, place)
            if verdict.rule and verdict.rule.target_id == target_id:
                named[verdict.value].append(target_text(context, rule))
    allowed, denied = _listed(context, named[True], most), _listed(context, named[False], most)
    if is_open_to_all(context, tool, place):
        allowed = context.say("rule.everyone")
    if allowed and denied:
        return context.say("rule.except", allowed=allowed, denied=denied)
    return allowed or context.say("rule.nobody")


def state(context: CommandContext, tool: Subject, place: Place) -> str:
    """Says who can use a tool at a place, who sees its answers, and where other rules hold."""
    rules, where = context.server.rules, scope_text(context, place.scopes[0])
    results = "rule.results_public" if has_public_results(rules, tool, place) else "rule.results_private"
    who = context.say("rule.state", tool=tool.name, where=where, who=who_may(context, tool, place))
    lines = [who, context.say(results)]
    if elsewhere := [f"<#{one.scope_id}>" for one in rules.about(tool) if one.scope_id not in place.scopes]:
        lines.append(context.say("rule.elsewhere", places=_listed(context, elsewhere, MAX_NAMED)))
    return "\n".join(lines)


def _listed(context: CommandContext, names: list[str], most: int) -> str:
    """Lists each name once, and counts those past the first `most`."""
    names = list(dict.fromkeys(names))
    more = [f"+{len(names) - most}"] if len(names) > most else []
    return as_list(context.language, names[:most] + more)
