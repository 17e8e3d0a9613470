"""Columns' names in a formula's text, and users' formulas read back from text."""

import ast
import keyword
import math
import unicodedata
from collections.abc import Sequence

from skevo.formulas.formula import ARITY, DEFINITIONS, Formula, call, number, variable
from skevo.tables.table import Feature

_LONGEST_TEXT = 10_000
_DEEPEST = 60
_OPERATORS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.Pow: "pow"}


def written_name(feature: Feature) -> str:
    """A name that is no plain identifier is quoted, so that it cannot pass for maths."""
    name = feature.name
    is_plain = name.isidentifier() and unicodedata.is_normalized("NFKC", name)
    if not is_plain or keyword.iskeyword(name):
        name = repr(name)
    return name if feature.category is None else f"({name} == {feature.category!r})"


def parse(text: str, features: Sequence[Feature]) -> Formula:
    """Read what `formula_` writes. The text is parsed, never run."""
    shown = repr(text[:80])
    if len(text) > _LONGEST_TEXT:
        raise ValueError(f"The formula {shown} is longer than {_LONGEST_TEXT} characters.")
    try:
        syntax = ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise ValueError(f"The formula {shown} cannot be read: {error}") from None
    indices: dict[object, int] = {
        (feature.name, feature.category): index for index, feature in enumerate(features)
    }

    def feature(node: ast.expr, category: object = None) -> Formula:
        name = node.id if isinstance(node, ast.Name) else getattr(node, "value", None)
        if name == "pi" and (name, category) not in indices:
            return number(math.pi)
        if (name, category) not in indices:
            known = ", ".join(map(written_name, features[:20]))
            raise ValueError(f"The formula {shown} uses {name!r}, which is none of: {known}.")
        return variable(indices[name, category])

    def read(node: ast.expr, depth: int) -> Formula:
        if depth > _DEEPEST:
            raise ValueError(f"The formula {shown} nests more than {_DEEPEST} operations.")
        match node:
            case ast.Constant(float(value) | int(value)) if abs(value) < 1e308:
                return number(value)
            case ast.Name() | ast.Constant(str()):
                return feature(node)
            case ast.Compare(
                ast.Name() | ast.Constant() as name, [ast.Eq()], [ast.Constant(value)]
            ):
                return feature(name, value)
            case ast.Compare(name, [ast.Eq()], [ast.UnaryOp(ast.USub(), ast.Constant(int(code)))]):
                return feature(name, -code)
            case ast.UnaryOp(ast.USub(), operand):
                inner = read(operand, depth + 1)
                return number(-inner.value) if inner.operator == "number" else call("neg", inner)
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return call(
                    _OPERATORS[type(operator)], read(left, depth + 1), read(right, depth + 1)
                )
            case ast.Call(ast.Name(name), operands, []) if (
                name in DEFINITIONS and len(operands) == ARITY[name]
            ):
                return call(name, *[read(operand, depth + 1) for operand in operands])
        part = ast.get_source_segment(text.strip(), node) or ""
        raise ValueError(
            f"The formula {shown} has {part[:80]!r}. It may hold numbers, columns, + - * / ** "
            f"and the functions {', '.join(DEFINITIONS)}."
        )

    return read(syntax, 1)
