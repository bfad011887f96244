import math
import operator
from contextlib import suppress
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tools.base import ToolError
from tools.builtin.calculator import calculate
from tools.builtin.calculator.functions import FUNCTIONS
from tools.builtin.calculator.parser import evaluate


async def ask(expression):
    return await calculate.run(calculate.validate({"expression": expression}), None)


EXACT = {
    "0.1+0.2": "0.3",
    "128 × 256 = ?": "32768",
    "（１＋２）÷４": "0.75",
    "2^100": str(2**100),
    "2**3**2": "512",
    "-2^2": "-4",
    "2^-2": "0.25",
    "1/3*3": "1",
    "10 − 2 - 3": "5",
    "1,234,567.5 * 2": "2469135",
    "1,234e+3": "1234000",
    "sqrt(1,024)": "32",
    "gcd(120,360)": "120",
    "max(1, 2.5, -3) + min(4,5)": "6.5",
    "15% of 200": "30",
    "200 * (1 + 10%)": "220",
    "5% + 3%": "0.08",
    "50% x 8": "4",
    "17 % 5": "2",
    "17 mod 5 + 17 // 5": "5",
    "2² + 10⁻¹": "4.1",
    "3x4": "12",
    "2(3+4)": "14",
    "3万 + 1.5亿": "150030000",
    "1e3 + 1E-3": "1000.001",
    "1000!": str(math.factorial(1000)),
    "comb(52, 5)": "2598960",
    "√16 + math.sqrt(0.25)": "4.5",
    "sqrt(10^100)": str(10**50),
    "8^(2/3) + cbrt(-27)": "1",
    "ceil(log2(1024)) + log(1000, 10) + log10(0.01)": "11",
    "round(2.675, 2)": "2.68",
    "round(-2.5)": "-3",
    "round(1250, -2)": "1300",
    "round(pi, 4)": "3.1416",
    "mean(1, 2, 6) + sum(1, 2)": "6",
    "(-1)^(10^100+1)": "-1",
}
ROUNDED = {
    "2/3": "0.666666666666667",
    "10^20/3": "33333333333333333333.3333",
    "sqrt(2)": "1.4142135623731",
    "sqrt(2)^2": "2",
    "2pi": "6.28318530717959",
    "sin(30°)": "0.5",
    "sin(pi)": "0",
    "cos(pi/2)^2": "0",
    "degrees(atan(1))": "45",
    "asin(sin(90°)/2)*6/pi": "1",
    "ln(e)": "1",
    "exp(100)": "2.68811714181614e+43",
    "(1+0.05/365)^(365*30)": "4.48122868852452",
    "(-sqrt(2))^3": "-2.82842712474619",
}
REFUSED = {
    "1/0": "zero",
    "0^-1": "zero",
    "5 mod 0": "zero",
    "sqrt(-4)": "not real",
    "ln(0)": "above zero",
    "asin(2)": "range",
    "2.5!": "whole",
    "tan(90°)": "undefined",
    "sqrt(10^401)-sqrt(10^401+1)": "precisely",
    "floor(sqrt(2)^2)": "precisely",
    "9**9**9": "3000 digits",
    "0.5^(10^9)": "3000 digits",
    "1e999999999": "3000 digits",
    "99999999!": "3000 digits",
    "comb(10^9, 10^8)": "3000 digits",
    "round(1, 10^9)": "3000 digits",
    "(" * 900 + "1" + ")" * 900: "nested",
    "-" * 900 + "1": "nested",
    "1+" * 5000 + "1": "2000 characters",
    "+".join(["999!"] * 300): "too much work",
    "200 + 10%": "ambiguous",
    "200 - 10%": "ambiguous",
    "10 % -3": "ambiguous",
    "6/2(1+2)": "ambiguous",
    "log(100)": "ambiguous",
    "max(1,000)": "ambiguous",
    "max(1,500, 900)": "ambiguous",
    "round(1,200*3)": "ambiguous",
    "log(1,500)": "ambiguous",
    "1,5 + 1": "Unexpected ','",
    "0,125": "Unexpected ','",
    "1.000.000": "Unexpected",
    "1 000": "Unexpected",
    "1½": "Unexpected",
    "5!!": "Unexpected",
    "0x10": "decimal",
    "pow(2)": "arguments",
    "(1+2": "incomplete",
    "": "incomplete",
    "open('notes.txt')": "Unknown name",
    "(1).real": "Unexpected",
}


def short(value):
    return value[:20]


@pytest.mark.parametrize("expression", EXACT, ids=short)
async def test_what_can_be_exact_is_exact(expression):
    assert await ask(expression) == {"expression": expression, "result": EXACT[expression]}


@pytest.mark.parametrize("expression", ROUNDED, ids=short)
async def test_a_rounded_result_says_so(expression):
    answer = await ask(expression)
    assert answer["result"] == ROUNDED[expression]
    assert answer["rounded"]


@pytest.mark.parametrize("expression", REFUSED, ids=short)
async def test_a_refusal_names_its_cause(expression):
    with pytest.raises(ToolError, match=REFUSED[expression]) as refusal:
        await ask(expression)
    assert refusal.value.code == "INVALID_EXPRESSION"


async def test_a_long_column_of_prices_adds_up():
    assert (await ask("+".join(["1234.56"] * 240)))["result"] == "296294.4"


OPERATORS = {"+": operator.add, "-": operator.sub, "×": operator.mul, "÷": operator.truediv}


def combine(left, symbol, right):
    if symbol == "÷" and right[1] == 0:
        return left
    return f"({left[0]} {symbol} {right[0]})", OPERATORS[symbol](left[1], right[1])


SUMS = st.recursive(
    st.decimals(-(10**9), 10**9, places=3).map(lambda d: (f"{d:,}", Fraction(d))),
    lambda inner: st.builds(combine, inner, st.sampled_from(list(OPERATORS)), inner),
    max_leaves=8,
)


@given(SUMS)
def test_arithmetic_agrees_with_fractions(case):
    text, value = case
    number = evaluate(text)
    assert number.low == value == number.high


@given(
    st.sampled_from(["sqrt", "cbrt", "exp", "log10", "log2", "sin", "cos", "tan", "atan"]),
    st.integers(1, 6400).map(lambda n: n / 64),
)
async def test_functions_agree_with_the_math_module(name, x):
    answer = await ask(f"{name}({x})")
    assert float(answer["result"]) == pytest.approx(getattr(math, name)(x), rel=1e-11)


PIECES = [*"0129.,+-*/^%!()°√e ", "pi", "1e2999", "1e-2999", "999", *(f"{name}(" for name in FUNCTIONS)]


@given(st.text(max_size=20) | st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
async def test_any_text_gives_a_number_or_a_refusal(text):
    with suppress(ToolError):
        assert isinstance(Fraction((await ask(text))["result"]), Fraction)
