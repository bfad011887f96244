"""The names that an expression may use."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial, reduce

from tools.builtin.calculator.number import (
    MAX_DIGITS,
    ONE,
    PI,
    TOO_LARGE,
    CalculationError,
    Number,
    arc,
    exp,
    ln,
    log,
    spanning,
    stepped,
    wave,
)

ZERO, HALF, THIRD, TEN = spanning(0), spanning(Fraction(1, 2)), spanning(Fraction(1, 3)), spanning(10)
DEGREE = PI / spanning(180)


def _round(x: Number, places: Number = ZERO) -> Number:
    """Rounds halves away from zero, as on paper and in spreadsheets."""
    scale = TEN ** spanning(places.whole())
    return stepped(lambda v: int(v + (HALF.low if v > 0 else -HALF.low)), x * scale) / scale


def _log(x: Number, base: Number | None = None) -> Number:
    if base is None:
        raise CalculationError("log is ambiguous. Write ln(x), log10(x) or log(x, base).")
    return log(x, base)


def _choose(count: Callable[[int, int], int], total: Number, taken: Number) -> Number:
    n, k = total.whole(), taken.whole()
    if min(n, k) < 0:
        raise CalculationError("Factorials and combinations need numbers of zero or more.")
    factors = min(k, n - k) if count is math.comb else k
    if k <= n and factors * n.bit_length() > 5 * MAX_DIGITS:
        raise CalculationError(TOO_LARGE)
    return spanning(count(n, k))


def _fold(combine: Callable[[Number, Number], Number]) -> Callable[..., Number]:
    """Makes a function of two numbers take any number of them."""
    return lambda *numbers: reduce(combine, numbers)


CONSTANTS = {"pi": PI, "π": PI, "e": exp(ONE)}

OF_ONE: dict[str, Callable[[Number], Number]] = {
    "sqrt": lambda x: x**HALF,
    "cbrt": lambda x: -((-x) ** THIRD) if x.high < 0 else x**THIRD,
    "abs": abs,
    "floor": partial(stepped, math.floor),
    "ceil": partial(stepped, math.ceil),
    "factorial": lambda x: _choose(math.perm, x, x),
    "exp": exp,
    "ln": ln,
    "log10": lambda x: log(x, TEN),
    "log2": lambda x: log(x, spanning(2)),
    "sin": partial(wave, math.sin),
    "cos": partial(wave, math.cos),
    "tan": lambda x: wave(math.sin, x) / wave(math.cos, x),
    "asin": partial(arc, math.asin),
    "acos": partial(arc, math.acos),
    "atan": partial(arc, math.atan),
    "radians": lambda x: x * DEGREE,
    "degrees": lambda x: x / DEGREE,
}

OF_SEVERAL: dict[str, Callable[..., Number]] = {
    "round": _round,
    "log": _log,
    "pow": Number.__pow__,
    "mod": Number.__mod__,
    "comb": partial(_choose, math.comb),
    "perm": partial(_choose, math.perm),
    "min": _fold(lambda a, b: Number(min(a.low, b.low), min(a.high, b.high))),
    "max": _fold(lambda a, b: Number(max(a.low, b.low), max(a.high, b.high))),
    "gcd": _fold(lambda a, b: spanning(math.gcd(a.whole(), b.whole()))),
    "lcm": _fold(lambda a, b: spanning(math.lcm(a.whole(), b.whole()))),
    "sum": _fold(Number.__add__),
    "mean": lambda *numbers: sum(numbers, ZERO) / spanning(len(numbers)),
}

FUNCTIONS: dict[str, Callable[..., Number]] = {**OF_ONE, **OF_SEVERAL}
