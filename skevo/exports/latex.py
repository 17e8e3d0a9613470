"""Write a formula in LaTeX that needs no package, with names as upright text."""

import math
import re
import unicodedata
from collections.abc import Sequence

from skevo.formulas.formula import Formula
from skevo.formulas.printing import ALL_DIGITS, number_text
from skevo.tables.features import Feature

_SUM, _PRODUCT, _POWER, _ATOM = range(4)
_OPERATORS = {name: f"\\{name}" for name in ("exp", "log", "sin", "cos", "tanh", "max", "min")}
_OPERATORS |= {"atan": r"\arctan", "asin": r"\arcsin"}
_ESCAPES = {mark: f"\\{mark}" for mark in "_%&#${} "} | {
    **{"\\": r"\backslash{}", "^": r"\hat{\ }", "~": r"{\sim}", "'": "{'}", "°": r"{}^{\circ}"},
    **{"-": r"\mbox{-}", "µ": r"{\mu}", "λ": r"{\lambda}", "Λ": r"{\Lambda}"},
    **{mark: f"{{{mark}}}" for mark in "<>+*=:,;"},
}
_GREEK = re.compile(r"GREEK (SMALL|CAPITAL) LETTER (?!OMICRON)(\w+)")
# The other capitals look like Latin letters, so LaTeX has no name for them.
_CAPITALS = "ΓΔΘΞΠΣΥΦΨΩ"


def to_latex(formula: Formula, features: Sequence[Feature]) -> str:
    def write(part: Formula, loosest: int = _SUM) -> str:
        text, level = typeset(part)
        is_bracketed = level < loosest or (loosest > _SUM and text.startswith("-"))
        return _bracketed(text) if is_bracketed else text

    def typeset(part: Formula) -> tuple[str, int]:
        match part:
            case Formula("variable", _, index):
                return _feature(features[int(index)]), _ATOM
            case Formula("number", _, value):
                return _number(value)
            case Formula("add" | "sub" as operator, (left, right)):
                sign = "+" if operator == "add" else "-"
                return f"{write(left)} {sign} {write(right, _PRODUCT)}", _SUM
            case Formula("neg", (operand,)):
                return f"-{write(operand, _PRODUCT)}", _PRODUCT
            case Formula("mul", (left, right)):
                first, level = typeset(left)
                first = _bracketed(first) if level == _SUM else first
                second = write(right, _PRODUCT)
                mark = r" \cdot " if re.match(r"\{*\d|\\frac", second) else r"\,"
                return first + mark + second, _PRODUCT
            case Formula("div", (left, right)):
                return rf"\frac{{{write(left)}}}{{{write(right)}}}", _POWER
            case Formula("pow", (base, exponent)):
                text = _bracketed(write(base)) if base.operands else write(base, _ATOM)
                return f"{{{text}}}^{{{write(exponent)}}}", _POWER
            case Formula("sqrt", (operand,)):
                return rf"\sqrt{{{write(operand)}}}", _POWER
            case Formula("abs", (operand,)):
                return rf"\left|{write(operand)}\right|", _ATOM
        name = _OPERATORS.get(part.operator) or _upright(part.operator)
        return name + _bracketed(", ".join(map(write, part.operands))), _ATOM

    return write(formula)


def _bracketed(text: str) -> str:
    return rf"\left({text}\right)"


def _number(value: float) -> tuple[str, int]:
    if abs(value) == math.pi:
        return r"\pi" if value > 0 else r"-\pi", _ATOM
    mantissa, _, exponent = number_text(value, ALL_DIGITS).partition("e")
    if exponent:
        return rf"{mantissa} \cdot 10^{{{int(exponent)}}}", _PRODUCT
    return mantissa, _ATOM


def _feature(feature: Feature) -> str:
    if feature.is_indicator:
        value = feature.arguments[0]
        category = value if isinstance(value, str) else str(value).removesuffix(".0")
        return rf"\left[{_upright(feature.subject)} = {_upright(category)}\right]"
    return _upright(feature.label)


def _upright(name: str) -> str:
    return rf"\mathrm{{{''.join(map(_escaped, unicodedata.normalize('NFC', name)))}}}"


def _escaped(character: str) -> str:
    if character in _ESCAPES or not character.isprintable():
        return _ESCAPES.get(character, _ESCAPES[" "])
    greek = _GREEK.fullmatch(unicodedata.name(character, ""))
    if greek and (greek[1] == "SMALL" or character in _CAPITALS):
        return f"{{\\{greek[2].lower() if greek[1] == 'SMALL' else greek[2].title()}}}"
    return character if character.isascii() else rf"\textrm{{{character}}}"
