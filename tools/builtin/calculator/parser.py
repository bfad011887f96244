"""Reads arithmetic as people type it, and refuses what could be read in two ways."""

import operator
import re
from collections.abc import Callable
from fractions import Fraction

from tools.builtin.calculator.functions import CONSTANTS, DEGREE, FUNCTIONS, OF_SEVERAL
from tools.builtin.calculator.number import MAX_DIGITS, ONE, TOO_LARGE, CalculationError, Number, spanning

MAX_LENGTH = 2000
MAX_DEPTH = 50
MAX_WORK = 1000  # adding small exact numbers costs 1, a function or a power 15

# Not NFKC, which would turn 2² into 22 and 1½ into 11/2.
_PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans("×✕∗÷−–[]【】", "***/--()()")
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?"
_GROUPED = r"(?<![0-9.])[1-9][0-9]{0,2}(?:,[0-9]{3})+(?![0-9])(?:\.[0-9]*)?(?:e[-+]?[0-9]+)?"
_TOKEN = re.compile(rf"\s*({_NUMBER}|log10\b|log2\b|[a-z]+|\*\*|//|\S)")
_GROUPED_NUMBER = re.compile(rf"\s*({_GROUPED})")
_OPERAND = re.compile(r"\s*(?:[0-9.(√π]|(?!of|x|mod)[a-z])")

_PRODUCTS: dict[str, Callable[[Number, Number], Number]] = {
    **dict.fromkeys(("*", "x", "of"), operator.mul),
    **dict.fromkeys(("%", "mod"), operator.mod),
    "/": operator.truediv,
    "//": operator.floordiv,
}
_CHEAP = (operator.add, operator.sub, operator.mul, operator.truediv)
_UNITS = {"%": spanning(Fraction(1, 100)), "°": DEGREE, "万": spanning(10**4), "亿": spanning(10**8)}


def evaluate(expression: str) -> Number:
    if len(expression) > MAX_LENGTH:
        raise CalculationError(f"The expression is over {MAX_LENGTH} characters. Work it out in parts.")
    text = expression.translate(_PLAIN).lower().replace("math.", "").strip().rstrip("=? ")
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda run: f"^({run[0].translate(_SUPERSCRIPTS)})", text)
    if re.search(r"\s%\s*-", text):
        raise CalculationError("That % is ambiguous. Write 10% for a percentage, or mod for a remainder.")
    if re.search(r"(?<![0-9.])0x", text):
        raise CalculationError("Only decimal numbers are understood.")
    reader = _Reader(text)
    result = reader.sum()
    reader.expect("")
    return result


class _Reader:
    """Parses by recursive descent, one method to a level of precedence, and works out values as it goes."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.position = self.depth = self.work = 0
        self.in_list = False  # where a comma parts arguments, not thousands

    def sum(self) -> Number:
        total = self.product()
        is_rate = total == ONE or self.after_percent()
        while sign := self.take("+", "-"):
            start = self.position
            term = self.product()
            # 200 + 10% is 220 to a shopper, and 200.1 to a mathematician.
            if not is_rate and re.fullmatch(rf"\s*\(?{_NUMBER}\s*%\)?", self.text[start : self.position]):
                raise CalculationError("Adding a percentage is ambiguous. Write it like 200 * (1 + 10%).")
            total = self.apply(operator.add if sign == "+" else operator.sub, total, term)
        return total

    def product(self) -> Number:
        value, symbol = self.signed(), ""
        while True:
            if (token := self.peek()) in _PRODUCTS:
                symbol = self.take(token)
            elif token not in ("(", "√") and token not in CONSTANTS and token not in FUNCTIONS:
                return value
            elif symbol in ("/", "//", "%", "mod"):
                raise CalculationError("A division like 6/2(1+2) is ambiguous. Add brackets or a *.")
            else:
                symbol = "*"
            value = self.apply(_PRODUCTS[symbol], value, self.signed())

    def signed(self) -> Number:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise CalculationError(f"The expression is nested over {MAX_DEPTH} deep.")
        if sign := self.take("+", "-"):
            value = self.signed() if sign == "+" else -self.signed()
        elif self.take("√"):
            value = self.apply(FUNCTIONS["sqrt"], self.signed())
        else:
            value = self.suffixed()
            if self.take("^", "**"):
                value = self.apply(operator.pow, value, self.signed())
        self.depth -= 1
        return value

    def suffixed(self) -> Number:
        value = self.atom()
        if self.take("!"):
            return self.apply(FUNCTIONS["factorial"], value)
        token = self.peek()
        is_remainder = token == "%" and _OPERAND.match(self.text, self.text.index("%", self.position) + 1)
        if token in _UNITS and not is_remainder:
            return self.apply(operator.mul, value, _UNITS[self.take(token)])
        return value

    def atom(self) -> Number:
        token = self.peek()
        if re.fullmatch(_NUMBER, token):
            return self.number()
        if token in CONSTANTS:
            return CONSTANTS[self.take(token)]
        if token not in FUNCTIONS:
            if token.isascii() and token.isalpha():
                raise CalculationError(
                    f"Unknown name {token!r}. Known: {', '.join([*FUNCTIONS, *CONSTANTS])}."
                )
            return self.bracketed()[0]
        arguments = self.bracketed(function=self.take(token))
        try:
            return self.apply(FUNCTIONS[token], *arguments)
        except TypeError:
            raise CalculationError(f"{token} does not take {len(arguments)} arguments.") from None

    def bracketed(self, function: str = "") -> list[Number]:
        is_list = function in OF_SEVERAL
        self.expect("(")
        start, outer, self.in_list = self.position, self.in_list, is_list
        values = [self.sum()]
        while is_list and self.take(","):
            values.append(self.sum())
        inside, self.in_list = self.text[start : self.position], outer
        # max(120,360) is a list; max(1,000), max(1,500, 900) and round(1,200*3) hardly are.
        doubtful = function in ("round", "log") or re.search(r",\s|,0[0-9]", inside)
        if is_list and doubtful and re.search(_GROUPED, inside):
            raise CalculationError("Those commas are ambiguous. Leave out thousands separators.")
        self.expect(")")
        return values

    def number(self) -> Number:
        if not self.in_list and (grouped := _GROUPED_NUMBER.match(self.text, self.position)):
            self.position, digits = grouped.end(), grouped[1].replace(",", "")
        else:
            digits = self.take(self.peek())
        if abs(int(digits.partition("e")[2] or 0)) > MAX_DIGITS:
            raise CalculationError(TOO_LARGE)
        return self.charged(spanning(Fraction(digits)), cost=0)

    def apply(self, function: Callable[..., Number], *arguments: Number) -> Number:
        cost = 1 if function in _CHEAP else 15 + len(arguments)
        return self.charged(function(*arguments), cost)

    def charged(self, value: Number, cost: int) -> Number:
        """Counts the work behind a value, since all of it runs on the event loop."""
        bits = value.high.numerator.bit_length() + value.high.denominator.bit_length()
        self.work += cost + bits // 150 + (0 if value.exact else 3)
        if self.work > MAX_WORK:
            raise CalculationError("That is too much work for one expression. Work it out in parts.")
        return value

    def after_percent(self) -> bool:
        return self.text.endswith("%", 0, self.position)

    def peek(self) -> str:
        match = _TOKEN.match(self.text, self.position)
        return match[1] if match else ""

    def take(self, *wanted: str) -> str:
        if (token := self.peek()) not in wanted:
            return ""
        self.position = self.text.index(token, self.position) + len(token)
        return token

    def expect(self, wanted: str) -> None:
        if (token := self.peek()) != wanted:
            raise CalculationError(f"Unexpected {token!r}." if token else "The expression is incomplete.")
        self.take(wanted)
