from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.access.limits import QuestionLimit
from bot.access.rules import Person, Place, Rule, Rules, has_public_results, may_call
from bot.access.viewer import Viewer
from tools.builtin.calculator import calculate

SERVER, CATEGORY, CHANNEL, THREAD, ELSEWHERE, HR, TEMPS, ADA = 1, 2, 3, 4, 5, 10, 11, 20
HERE = Place(SERVER, THREAD, CHANNEL, CATEGORY)
PERSON = Person(ADA, frozenset([HR, TEMPS]))
LOCKED = replace(calculate, name="crm__find", public=False, mcp_server="crm")


def rule(value, target, scope=SERVER, tool="crm__find"):
    kind = target if isinstance(target, str) else "member" if target == ADA else "role"
    return Rule(tool, scope, kind, 0 if isinstance(target, str) else target, value)


@pytest.mark.parametrize(
    ("rules", "allowed"),
    [
        ([], False),
        ([rule(True, HR)], True),
        ([rule(True, ADA)], True),
        ([rule(True, 99)], False),
        ([rule(True, HR, ELSEWHERE)], False),
        ([rule(True, HR), rule(False, "enabled")], False),
        ([rule(True, HR), rule(False, "enabled"), rule(True, "enabled", CATEGORY)], True),
        ([rule(True, HR), rule(True, "enabled", CATEGORY), rule(False, "enabled", CHANNEL)], False),
        ([rule(True, ADA, CHANNEL), rule(False, TEMPS)], False),
        ([rule(True, HR), rule(False, SERVER)], True),
        ([rule(True, HR), rule(False, SERVER, CHANNEL)], False),
        ([rule(False, SERVER), rule(True, SERVER, CATEGORY)], True),
        ([rule(True, HR, tool="crm__*")], True),
        ([rule(True, HR, tool="other__*")], False),
        ([rule(True, HR, tool="crm__*"), rule(False, SERVER)], False),
        ([rule(True, HR, CHANNEL, "crm__*"), rule(False, SERVER)], True),
        ([rule(False, HR, tool="crm__*"), rule(True, HR)], True),
        ([rule(False, TEMPS, tool="crm__*"), rule(True, HR)], False),
        ([rule(True, HR), rule(False, "enabled", tool="crm__*"), rule(True, "enabled")], True),
    ],
)
def test_rules_apply_in_the_stated_order(rules, allowed):
    assert may_call(Rules(rules), LOCKED, PERSON, HERE).value is allowed


def test_the_nearest_scope_says_who_sees_results():
    rules = Rules([rule(True, "public", CATEGORY), rule(False, "public")])
    assert has_public_results(rules, LOCKED, HERE)
    assert not has_public_results(rules, LOCKED, Place(SERVER))


some_rules = st.lists(
    st.builds(
        rule,
        st.booleans(),
        st.sampled_from([SERVER, HR, TEMPS, ADA, 99, "enabled", "public"]),
        st.sampled_from([SERVER, CATEGORY, CHANNEL, ELSEWHERE]),
    ),
    unique_by=lambda one: (one.scope_id, one.kind, one.target_id),
)


@given(some_rules, st.booleans())
def test_any_rules_decide_as_the_four_steps_say(rules, public):
    def by_the_book():
        at = [
            {r.target_id or r.kind: r.value for r in rules if r.scope_id == s}
            for s in (CHANNEL, CATEGORY, SERVER)
        ]
        if not next((scope["enabled"] for scope in at if "enabled" in scope), True):
            return False
        if any(scope.get(name) is False for scope in at for name in (ADA, HR, TEMPS)):
            return False
        for scope in at:
            if scope.keys() & {ADA, HR, TEMPS}:
                return True
            if SERVER in scope:
                return scope[SERVER]
        return public

    verdict = may_call(Rules(rules), replace(LOCKED, public=public), PERSON, HERE)
    assert verdict.value == by_the_book()
    assert verdict.rule is None or verdict.rule.value == verdict.value


@given(st.lists(st.tuples(st.integers(1, 3), st.integers(0, 25))))
def test_no_minute_holds_too_many_questions_or_two_notices(steps):
    limit, now, seen = QuestionLimit(3), 100, []
    for person, pause in steps:
        now += pause
        recent = [verdict for who, when, verdict in seen if who == person and when > now - 60]
        expected = "yes" if recent.count("yes") < 3 else "ignore" if "tell" in recent else "tell"
        seen.append((person, now, limit.admit(person, now)))
        assert seen[-1][2] == expected


@given(some_rules, some_rules, st.booleans())
def test_many_subjects_at_once_are_decided_as_each_is_alone(own, of_server, public):
    rules = Rules([*own, *(replace(one, subject="crm__*") for one in of_server)])
    viewer = Viewer(PERSON, HERE, rules, dict)
    found = replace(LOCKED, public=public)
    tools = [replace(found, name="crm__other"), found, replace(found, mcp_server=None), calculate]
    assert viewer.usable(tools) == [tool for tool in tools if may_call(rules, tool, PERSON, HERE).value]
