"""Typeset a formula for a notebook, with names as upright text."""

import re
from collections.abc import Sequence

import sympy

from skevo.exports.sympy_expression import to_sympy
from skevo.formulas.formula import Formula
from skevo.tables.features import Feature


def to_latex(formula: Formula, features: Sequence[Feature]) -> str:
    names = {index: sympy.Symbol(_label(features[index])) for index in formula.variables}
    expression = to_sympy(formula, names)
    with sympy.evaluate(False):
        rounded = expression.xreplace(
            {n: sympy.Float(n, 15) for n in expression.atoms(sympy.Float)}
        )
    texts = {symbol: _as_text(str(symbol)) for symbol in names.values()}
    return f"$\\displaystyle {sympy.latex(rounded, symbol_names=texts, order='none')}$"


def _label(feature: Feature) -> str:
    is_test = feature.kind in ("indicator", "equals")
    return f"({feature.subject} = {feature.arguments[0]})" if is_test else feature.label


def _as_text(name: str) -> str:
    """Escape anything that LaTeX or HTML could act on, or else make it a dot."""
    escaped = re.sub(r"[^\w %&#$'().,:;/+=-]", "·", name)
    return r"\mathrm{" + re.sub(r"[_%&#$ ]", r"\\\g<0>", escaped) + "}"
