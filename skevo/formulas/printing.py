"""Write a formula as infix text, for people to read or for another language to build on."""

import keyword
import math
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from skevo.formulas.formula import Formula
from skevo.formulas.functions import Function

# This gives the text of each variable, by its index.
Names: TypeAlias = Mapping[int, str] | Sequence[str]

# With so many significant digits, text gives back the very same float64.
ALL_DIGITS = 17
# A number from the first size up is written with an exponent, if it is a multiple of the second.
_LARGE, _MANY_ZEROS = 1e6, 1000

_SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(5)
_INFIX = {
    "add": (" + ", _SUM),
    "sub": (" - ", _SUM),
    "mul": ("*", _PRODUCT),
    "div": ("/", _PRODUCT),
    "pow": ("**", _POWER),
}


def quoted(name: str) -> str:
    """Quote a name that is no plain identifier, so that it cannot pass for maths."""
    is_plain = name.isidentifier() and unicodedata.is_normalized("NFKC", name)
    return name if is_plain and not keyword.iskeyword(name) else repr(name)


def round_number(value: float, digits: int) -> float:
    rounded = float(f"{value:.{digits}g}")
    if abs(rounded) == 1 and value != rounded:  # 1.00003*x must not read as 1*x.
        rounded += float(f"{value - rounded:.1g}")
    return float(f"{rounded:.{max(digits, 15)}g}")


def number_text(value: float, digits: int) -> str:
    rounded = round_number(value, digits)
    if rounded and rounded % _MANY_ZEROS == 0 and abs(rounded) >= _LARGE:
        return np.format_float_scientific(rounded, trim="-")
    return repr(rounded).removesuffix(".0")


def to_text(formula: Formula, names: Names, digits: int = ALL_DIGITS) -> str:
    """Write the text that `formula_` shows and that `parse` reads."""
    texts = names.values() if isinstance(names, Mapping) else names

    def write_number(value: float) -> str:
        if abs(value) == math.pi and digits == ALL_DIGITS and "pi" not in texts:
            return "pi" if value > 0 else "-pi"
        return number_text(value, digits)

    def write_call(function: Function, operands: list[str]) -> str:
        return f"{function.name}({', '.join(operands)})"

    return render(formula, names, write_number, write_call)


def render(
    formula: Formula,
    names: Names,
    write_number: Callable[[float], str],
    write_call: Callable[[Function, list[str]], str],
) -> str:
    """Write in Python's syntax, with the brackets that keep the order of every operation."""

    def write(part: Formula, loosest: int) -> str:
        if part.operator == "variable":
            return names[int(part.value)]
        if part.operator in _INFIX:
            (mark, level), (left, right) = _INFIX[part.operator], part.operands
            text = write(left, _ATOM if level == _POWER else level) + mark + write(right, level + 1)
        elif part.function:
            return write_call(part.function, [write(operand, _SUM) for operand in part.operands])
        elif part.operator == "neg":
            text, level = "-" + write(part.operands[0], _POWER), _SIGN
        else:
            text = write_number(part.value)
            level = _SIGN if text.startswith("-") else _ATOM
        return f"({text})" if level < loosest else text

    return write(formula, _SUM)
