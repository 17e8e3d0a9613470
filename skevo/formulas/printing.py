"""Write a formula as infix text. One printer serves `formula_`, Python, C, SQL and Excel."""

import ast
import keyword
import math
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import ClassVar, TypeAlias

import numpy as np

from skevo.formulas.formula import Formula
from skevo.formulas.functions import Function
from skevo.formulas.weighted_sums import terms_of

# This gives the text of each variable, by its index.
Names: TypeAlias = Mapping[int, str] | Sequence[str]
# This is a text, and how tightly its outermost operator binds.
Code: TypeAlias = tuple[str, int]

# With so many significant digits, text gives back the very same float64.
ALL_DIGITS = 17
# A number from the first size up is written with an exponent, if it is a multiple of the second.
_LARGE, _MANY_ZEROS = 1e6, 1000

SUM, PRODUCT, SIGN, POWER, ATOM = range(5)
ARITHMETIC = {
    "add": (" + ", SUM),
    "sub": (" - ", SUM),
    "mul": ("*", PRODUCT),
    "div": ("/", PRODUCT),
}
_FIELD = re.compile(r"\{(\d+)\}")
_MARKS = tuple("+-*/^")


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

    return Printer().write(formula, names, write_number)[0]


class Printer:
    """Writes the brackets that keep the order of every operation. A language is a subclass."""

    infix: ClassVar[Mapping[str, tuple[str, int]]] = ARITHMETIC | {"pow": ("**", POWER)}
    negated: ClassVar[int] = POWER  # What follows a minus sign must bind so tightly.

    def number(self, value: float) -> str:
        return repr(value)

    def template(self, function: Function) -> str:
        """Give a call's text, with {0} and {1} for its operands, or "" to write out its body.

        The text must need no brackets around it.
        """
        return f"{function.name}({{0}}{', {1}' * (function.arity - 1)})"

    def keep(self, code: Code) -> Code:
        """Give what stands for a value that is read repeatedly: a variable, if there are any."""
        return code

    def write(
        self, formula: Formula, names: Names, write_number: Callable[[float], str] | None = None
    ) -> Code:
        """Write a formula. `write_number` is for its own numbers, not for those of a body."""
        infix, write_number = self.infix, write_number or self.number

        def write(part: Formula) -> Code:
            if part.operator == "variable":
                return names[int(part.value)], ATOM
            if part.operator in infix:
                (mark, level), (left, right) = infix[part.operator], part.operands
                first = bracketed(write(left), ATOM if level == POWER else level)
                return first + mark + bracketed(write(right), level + 1), level
            if part.function:
                return self._call(part.function, [write(operand) for operand in part.operands])
            if part.operator == "dot":
                terms = [f"{write(w)[0]}*{bracketed(write(value))}" for w, value in terms_of(part)]
                return " + ".join(terms), SUM if len(terms) > 1 else PRODUCT
            if part.operator == "neg":
                return "-" + bracketed(write(part.operands[0]), self.negated), SIGN
            text = write_number(part.value)
            return text, SIGN if text.startswith("-") else ATOM

        return write(formula)

    def fill(self, template: str, operands: Sequence[Code]) -> Code:
        """Put operands into a template, in brackets where one stands beside an operator."""
        fields, end, repeats = _read_template(template)
        if repeats:
            operands = list(map(self.keep, operands))
        filled = [before + bracketed(operands[index], level) for before, index, level in fields]
        return "".join(filled) + end, ATOM

    def _call(self, function: Function, operands: list[Code]) -> Code:
        if template := self.template(function):
            return self.fill(template, operands)
        return self.write(function.body, [bracketed(self.keep(each)) for each in operands])


def bracketed(code: Code, loosest: int = ATOM) -> str:
    text, level = code
    return f"({text})" if level < loosest else text


def template_of(value: str, spell: Callable[[str], str]) -> str:
    """Make a template of a function's `value`, given how a language spells NumPy's functions."""
    text = re.sub(r"\w+(?=\()", lambda name: spell(name[0]), value)
    text = re.sub(r"\bb\b", "{1}", re.sub(r"\ba\b", "{0}", text))
    return text if isinstance(ast.parse(value, mode="eval").body, ast.Call) else f"({text})"


@lru_cache(maxsize=512)
def _read_template(template: str) -> tuple[list[tuple[str, int, int]], str, bool]:
    """List each field's preceding text, operand and level. Give the end, and whether any repeat."""
    pieces = _FIELD.split(template)
    texts, indices = pieces[::2], list(map(int, pieces[1::2]))
    fields = []
    for before, index, after in zip(texts, indices, texts[1:], strict=False):
        is_operated_on = before.rstrip().endswith(_MARKS) or after.lstrip().startswith(_MARKS)
        fields.append((before, index, ATOM if is_operated_on else SUM))
    return fields, texts[-1], len(set(indices)) < len(indices)
