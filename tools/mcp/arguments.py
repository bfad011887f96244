"""Checks a call's arguments against a server's own schema, and mends the slips that models make."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import deepcopy
from functools import cache
from typing import Any

import referencing
import regex
from jsonschema import Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import UnknownType
from referencing.exceptions import Unresolvable

from tools.base import Json
from tools.decorator import invalid_arguments

Keyword = Callable[..., Iterator[ValidationError]]
_Mend = tuple[tuple[str | int, ...], object]  # a place, and what should stand there; None for nothing

_PATTERN_SECONDS = 0.03  # validation runs on the event loop
_MAX_FAULTS = 10
_MAX_PASSES = 4  # a mended list may hold more slips


def checker(schema: Json) -> Callable[[Json], Json]:
    """Makes the function that checks and mends a call's arguments. Those that fit pass unchanged."""
    dialect = validators.validator_for({"$schema": str(schema.get("$schema"))}, Draft202012Validator)
    body = {key: value for key, value in schema.items() if key not in ("$schema", "$id")}
    validator = _lenient(dialect)(body, registry=referencing.Registry())  # an empty registry never fetches

    def validate(arguments: Json) -> Json:
        try:
            for _ in range(_MAX_PASSES):
                faults, mends = _examine(validator, arguments)
                if not mends:
                    break
                arguments = _mended(arguments, mends)
        except RecursionError:
            raise invalid_arguments([((), "nested too deeply for this tool's schema")]) from None
        if faults:
            raise invalid_arguments((fault.absolute_path, _cause(fault)) for fault in faults)
        return arguments

    return validate


def _examine(validator: Any, arguments: Json) -> tuple[list[ValidationError], list[_Mend]]:
    faults: list[ValidationError] = []
    mends: list[_Mend] = []
    for fault in validator.iter_errors(arguments):
        faults.append(fault)
        if mend := _mend_for(validator, fault):
            mends.append(mend)
        elif len(faults) - len(mends) >= _MAX_FAULTS:
            return faults, []
    return faults, mends


def _mend_for(validator: Any, fault: ValidationError) -> _Mend | None:
    """Drops a null that is refused. Reads "5" as 5, or 5 as "5", where only that fits."""
    place, value = tuple(fault.absolute_path), fault.instance
    if value is None:
        return (place, None) if place and isinstance(place[-1], str) else None
    if fault.context:
        return next(filter(None, (_mend_for(validator, choice) for choice in fault.context)), None)
    if (other := _other_reading(value)) is None or not place:
        return None
    fits = fault.validator in ("type", "enum", "const") and validator.evolve(
        schema={fault.validator: fault.validator_value}
    ).is_valid(other)
    return (place, other) if fits else None


def _other_reading(value: object) -> object:
    if type(value) is int:
        return str(value)
    if isinstance(value, str):
        with suppress(ValueError):
            parsed = json.loads(value)
            json.dumps(parsed, allow_nan=False)  # raises for NaN and infinity
            return None if isinstance(parsed, str) else parsed
    return None


def _mended(arguments: Json, mends: list[_Mend]) -> Json:
    """Applies the mends to a copy, as what the model wrote is still shown and audited."""
    arguments = deepcopy(arguments)
    for (*path, last), value in dict(mends).items():
        holder: Any = arguments
        for step in path:
            holder = holder[step]
        if value is None:
            del holder[last]
        else:
            holder[last] = value
    return arguments


def _cause(fault: ValidationError) -> str:
    if fault.context:  # of anyOf or oneOf, whose own message says only that nothing fits
        return ", or ".join(map(_cause, fault.context))
    value = repr(fault.instance)
    return str(fault.message.replace(value, "the value") if len(value) > 60 else fault.message)


@cache
def _lenient(dialect: Any) -> Any:
    """Makes a validator that leaves a broken keyword, or a `$ref` to elsewhere, to the server."""

    def or_skipped(keyword: Keyword) -> Keyword:
        def check(*arguments: Any) -> Iterator[ValidationError]:
            with suppress(Unresolvable, UnknownType, TypeError, AttributeError, re.error, regex.error):
                yield from keyword(*arguments) or ()

        return check

    keywords = {name: or_skipped(k) for name, k in (dialect.VALIDATORS | {"pattern": _pattern}).items()}
    return validators.extend(dialect, keywords)  # type: ignore[no-untyped-call]


def _pattern(validator: object, pattern: str, value: object, schema: Json) -> Iterator[ValidationError]:
    """Checks a pattern with `regex`, which knows JavaScript's `\\p{L}` and can give up on an endless one."""
    with suppress(TimeoutError):
        if not isinstance(value, str) or regex.search(pattern, value, timeout=_PATTERN_SECONDS):
            return
    yield ValidationError(f"{value!r} does not match {pattern!r}")
