"""Numbers that know how far off they may be, so that no wrong digit is ever shown."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Context, Decimal, Inexact
from fractions import Fraction

MAX_DIGITS = 3000
PRECISION = 40  # digits kept of what cannot be exact
TOO_LARGE = f"That needs a number of more than {MAX_DIGITS} digits."
IMPRECISE = "That is undefined, or cannot be worked out precisely enough."

_MAX_BITS = math.ceil(MAX_DIGITS * math.log2(10))
_MAX_DENOMINATOR = 10**200
_FLOAT_ERROR = Fraction(1, 2**51)


class CalculationError(Exception):
    """Why an expression has no answer, in words for the model."""


@dataclass(frozen=True)
class Number:
    """Stands for a true value that lies between `low` and `high`."""

    low: Fraction
    high: Fraction

    @property
    def exact(self) -> bool:
        return self.low == self.high

    def whole(self) -> int:
        if not self.exact or self.low.denominator != 1:
            raise CalculationError("That function needs whole numbers.")
        return self.low.numerator

    def __neg__(self) -> "Number":
        return Number(-self.high, -self.low)

    def __abs__(self) -> "Number":
        return Number(max(self.low, -self.high, Fraction(0)), max(self.high, -self.low))

    def __add__(self, other: "Number") -> "Number":
        return spanning(self.low + other.low, self.high + other.high)

    def __sub__(self, other: "Number") -> "Number":
        return self + -other

    def __mul__(self, other: "Number") -> "Number":
        return spanning(*(a * b for a in {self.low, self.high} for b in {other.low, other.high}))

    def __truediv__(self, other: "Number") -> "Number":
        if other.low <= 0 <= other.high:
            raise CalculationError("Division by zero is undefined." if other.exact else IMPRECISE)
        return self * Number(1 / other.high, 1 / other.low)

    def __floordiv__(self, other: "Number") -> "Number":
        return stepped(math.floor, self / other)

    def __mod__(self, other: "Number") -> "Number":
        return self - self // other * other

    def __pow__(self, exponent: "Number") -> "Number":
        power = exponent.low
        if self.exact and exponent.exact and (root := _exact_root(self.low, power.denominator)) is not None:
            size = math.log2(max(abs(root.numerator), root.denominator))
            if abs(power.numerator) * Fraction(size) <= _MAX_BITS:
                result = spanning(root ** abs(power.numerator))
                return result if power >= 0 else ONE / result
        if self.low > 0:
            return exp(ln(self) * exponent)
        if not exponent.exact or power.denominator != 1:
            raise CalculationError("A root of a negative number is not real." if self.high < 0 else IMPRECISE)
        if self.high < 0:
            return -((-self) ** exponent) if power % 2 else (-self) ** exponent
        if power <= 0:
            raise CalculationError(IMPRECISE)
        bound = (spanning(abs(self).high) ** exponent).high
        return spanning(-bound, bound)


def spanning(*values: Fraction | Decimal | int) -> Number:
    """Returns the narrowest Number that holds all the values and stays cheap to work with."""
    low, high = Fraction(min(values)), Fraction(max(values))
    for end in (low, high):
        if abs(end.numerator.bit_length() - end.denominator.bit_length()) > _MAX_BITS:
            raise CalculationError(TOO_LARGE)
    if max(low.denominator, high.denominator) > _MAX_DENOMINATOR:
        low = Fraction(to_decimal(low, PRECISION, ROUND_FLOOR))
        high = Fraction(to_decimal(high, PRECISION, ROUND_CEILING))
    return Number(low, high)


def to_decimal(value: Fraction, digits: int, rounding: str = ROUND_HALF_UP) -> Decimal:
    return Context(digits, rounding).divide(value.numerator, value.denominator)


def stepped(step: Callable[[Fraction], int], x: Number) -> Number:
    """Applies floor or the like, where a hair's doubt could change the answer by one."""
    if (result := step(x.low)) != step(x.high):
        raise CalculationError(IMPRECISE)
    return spanning(result)


def exp(x: Number) -> Number:
    if abs(x).high > MAX_DIGITS * math.log(10):
        raise CalculationError(TOO_LARGE)
    return _rising(Context.exp, x)


def ln(x: Number) -> Number:
    if x.low <= 0:
        raise CalculationError("A logarithm needs a number above zero.")
    return _rising(Context.ln, x)


def log(x: Number, base: Number) -> Number:
    result = ln(x) / ln(base)
    nearest = spanning(round(result.low))
    is_power = x.exact and result.low <= nearest.low <= result.high and base**nearest == x
    return nearest if is_power else result


def wave(function: Callable[[float], float], x: Number) -> Number:
    """Applies sine or cosine, whose error is bounded as neither moves faster than its argument."""
    if abs(x).high > 10**15:
        raise CalculationError(IMPRECISE)
    near = Fraction(float(x.low))
    value = Fraction(function(float(near)))
    error = max(x.high - near, near - x.low) + abs(value) * _FLOAT_ERROR
    return spanning(value - error, value + error)


def arc(function: Callable[[float], float], x: Number) -> Number:
    """Applies an inverse of sine, cosine or tangent. Each runs one way, so its ends bound it."""
    try:
        low, high = float(x.low), float(x.high)
        low = low if low <= x.low else math.nextafter(low, -math.inf)
        high = high if high >= x.high else math.nextafter(high, math.inf)
        ends = spanning(Fraction(function(low)), Fraction(function(high)))
    except (ValueError, OverflowError):
        raise CalculationError("That number is outside the function's range.") from None
    return ends * spanning(1 - _FLOAT_ERROR, 1 + _FLOAT_ERROR)


def _rising(function: Callable[[Context, Decimal], Decimal], x: Number) -> Number:
    """Applies a function that only rises, such as exp, to both ends, and rounds them outwards."""
    context = Context(PRECISION)
    low = function(context, to_decimal(x.low, PRECISION, ROUND_FLOOR))
    high = function(context, to_decimal(x.high, PRECISION, ROUND_CEILING))
    if context.flags[Inexact]:  # zero, as ln(1), is the one result that is never rounded
        low, high = low and context.next_minus(low), high and context.next_plus(high)
    return spanning(low, high)


def _exact_root(value: Fraction, degree: int) -> Fraction | None:
    if degree == 1 or value == 0:
        return value
    parts = value.as_integer_ratio()
    if value < 0 or degree > 100 or (degree > 2 and max(parts) > 10**300):
        return None
    top, bottom = (math.isqrt(part) if degree == 2 else round(part ** (1 / degree)) for part in parts)
    return Fraction(top, bottom) if (top**degree, bottom**degree) == parts else None


ONE = spanning(1)
PI = spanning(*(Fraction(f"3.14159265358979323846264338327950288419{last}") for last in "78"))
