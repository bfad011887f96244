"""`calculate`: arithmetic that is exact, or says that it was rounded."""

from decimal import Context, Decimal
from fractions import Fraction

from tools.base import Json, ToolError
from tools.builtin.calculator.number import IMPRECISE, CalculationError, Number, to_decimal
from tools.builtin.calculator.parser import evaluate
from tools.decorator import tool

MOST_SHOWN, FEWEST_SHOWN = 15, 6  # digits of a rounded result
NEAR_ZERO = Fraction(1, 10**12)


@tool(public=True)
async def calculate(expression: str) -> Json:
    """Evaluate arithmetic exactly. Use for any calculation, such as a total, a share or a percentage;
    not for dates or equations.
    Has + - * / ^ ! mod, 15%, sqrt, ln, log10, round, sin (radians, or 30°) and the like."""
    try:
        return {"expression": expression, **_show(evaluate(expression))}
    except CalculationError as refusal:
        raise ToolError(str(refusal), "INVALID_EXPRESSION") from None


def _show(number: Number) -> Json:
    """Writes the result as text, because a JSON number loses digits in most readers."""
    low, high = number.low, number.high
    if number.exact:
        if low.denominator == 1:
            return {"result": str(low)}
        whole_digits = len(str(abs(int(low))))
        decimal = to_decimal(low, whole_digits + 60)
        if decimal == low:
            return {"result": _text(decimal)}
        return {"result": _text(to_decimal(low, max(MOST_SHOWN, whole_digits + 4))), "rounded": True}
    for digits in range(MOST_SHOWN, FEWEST_SHOWN - 1, -1):
        if (decimal := to_decimal(low, digits)) == to_decimal(high, digits):
            return {"result": _text(decimal.normalize(Context()), digits), "rounded": True}
    if -NEAR_ZERO < low <= high < NEAR_ZERO:
        return {"result": "0", "rounded": "to 12 decimal places"}
    raise CalculationError(IMPRECISE)


def _text(decimal: Decimal, known_digits: float = float("inf")) -> str:
    """Writes plain digits, unless that takes a long run of zeros, or zeros in place of unknown digits."""
    return format(decimal, "f" if -12 < decimal.adjusted() < known_digits else "e")
