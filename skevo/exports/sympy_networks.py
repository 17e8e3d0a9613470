"""SymPy sums for a network's nodes, which share their operands.

SymPy walks a shared operand once for each use, sorts every sum that it prints, and multiplies out
what it renames. For `lambdify` of a network, that would take a minute and lose digits.
"""

from collections.abc import Iterable, Mapping
from functools import cache
from operator import is_
from typing import Any

import sympy


class Shared:
    """An expression that finds its atoms by visiting each shared operand once."""

    def atoms(self, *types: Any) -> set[Any]:
        seen: dict[int, Any] = {}
        pending: list[Any] = [self]
        while pending:
            if id(part := pending.pop()) not in seen:
                seen[id(part)] = part
                pending += part.args
        kinds = tuple(each if isinstance(each, type) else type(each) for each in types)
        parts = seen.values()
        return {each for each in parts if (isinstance(each, kinds) if kinds else not each.args)}


class Add(Shared, sympy.Add):
    """A sum that keeps the order of its terms. Any algebra on it gives SymPy's own."""

    @property
    def func(self) -> Any:
        return sympy.Add

    def as_ordered_terms(self, order: Any = None, data: bool = False) -> Any:
        return super().as_ordered_terms(order, data) if order or data else list(self.args)

    def _xreplace(self, rule: Mapping[Any, Any]) -> tuple[sympy.Expr, bool]:
        if not all(isinstance(each, sympy.Symbol) for pair in rule.items() for each in pair):
            return super()._xreplace(rule)
        renamed = _renamed(self, rule, {})
        return renamed, renamed is not self

    def _pythoncode(self, printer: Any) -> str:
        # The printer lives as long as one expression is printed, and so do its texts.
        operand = vars(printer).setdefault("_operand_text", cache(printer._print))
        terms = (sympy.Mul.make_args(term) for term in self.args)
        return " + ".join("*".join(f"({operand(each)})" for each in term) for term in terms)

    _numpycode = _scipycode = _mpmathcode = _pythoncode


def node_sum(terms: Iterable[sympy.Expr]) -> sympy.Expr:
    return _as_given(Add, *terms)


def link(weight: sympy.Expr, value: sympy.Expr) -> sympy.Expr:
    return value if weight is sympy.S.One else _as_given(sympy.Mul, weight, value)


def _as_given(kind: Any, *operands: sympy.Expr) -> sympy.Expr:
    """Make a sum or a product without the checks and the cache of SymPy's constructor."""
    return kind._from_args(operands, is_commutative=True)


def _renamed(part: Any, names: Mapping[Any, Any], done: dict[int, Any]) -> Any:
    """Replace symbols by symbols, and evaluate nothing."""
    if not part.args:
        return names.get(part, part) if part.is_Symbol else part
    if id(part) not in done:
        operands = [_renamed(each, names, done) for each in part.args]
        if all(map(is_, operands, part.args)):
            done[id(part)] = part
        elif part.is_Add or part.is_Mul:
            done[id(part)] = _as_given(type(part), *operands)
        else:
            done[id(part)] = part.func(*operands, evaluate=False)
    return done[id(part)]
