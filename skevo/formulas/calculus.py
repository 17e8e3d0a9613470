"""Differentiate a formula: as another formula, or numerically by all its constants at once."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from skevo.formulas.evaluation import to_function
from skevo.formulas.formula import Formula, call, number, variable
from skevo.formulas.functions import Function
from skevo.formulas.parsing import Parser

ZERO, ONE = number(0), number(1)


@lru_cache
def slopes_of(function: Function) -> tuple[Formula, ...]:
    """Give the derivative by each argument, as a formula of `a`, `b` and the result."""
    if function.body:
        return tuple(derivative(function.body, index) for index in range(function.arity))
    return tuple(map(Parser(["a", "b", "out"]).parse, function.slopes))


def derivative(formula: Formula, index: int) -> Formula:
    return directional_derivative(formula, {index: ONE})


def directional_derivative(formula: Formula, speeds: Mapping[int, Formula]) -> Formula:
    """Give the rate of change as variables move. It shares its parts, so walking it is slow."""
    done: dict[int, Formula] = {}

    def differentiate(part: Formula) -> Formula:
        if not part.operands:
            return speeds.get(int(part.value), ZERO) if part.operator == "variable" else ZERO
        if id(part) not in done:
            terms = [
                _product(_slope(part, at), inner)
                for at, operand in enumerate(part.operands)
                if (inner := differentiate(operand)) != ZERO
            ]
            terms = [term for term in terms if term != ZERO] or [ZERO]
            done[id(part)] = call("add", *terms) if len(terms) == 2 else terms[0]
        return done[id(part)]

    return differentiate(formula)


def _slope(part: Formula, at: int) -> Formula:
    if part.function is None:
        return number(-1)
    first, last = part.operands[0], part.operands[-1]
    if part.operator == "pow" and last.operator == "number":  # This form holds at 0 too.
        lower = {1.0: ONE, 2.0: first}.get(last.value, call("pow", first, last.value - 1))
        return _product(last, lower)
    return slopes_of(part.function)[at].substitute([first, last, part])


def _product(left: Formula, right: Formula) -> Formula:
    if ZERO in (left, right):
        return ZERO
    return left if right == ONE else right if left == ONE else call("mul", left, right)


class _Operation(NamedTuple):
    result: int
    left: int
    right: int
    value: Any
    slopes: list[tuple[int, Any]]  # These go with the operands that depend on a constant.


class Tape:
    """The form of a `Curve` as a list of operations, for reverse-mode differentiation."""

    def __init__(self, form: Formula) -> None:
        self._form, parts = form, list(form.walk())
        self._numbers = [np.float64(part.value) for part in parts]
        leaves = [
            (at, int(part.value)) for at, part in enumerate(parts) if part.operator == "variable"
        ]
        self._inputs = [(at, index) for at, index in leaves if index >= 0]
        self._constants = [(at, ~index) for at, index in leaves if index < 0]
        self._operations: list[_Operation] = []
        varying, stack = {at for at, _ in self._constants}, list[int]()
        for at, part in reversed(list(enumerate(parts))):
            if operands := [stack.pop() for _ in part.operands]:
                value, *slopes = _compiled(part.function)
                wanted = [pair for pair in zip(operands, slopes, strict=True) if pair[0] in varying]
                self._operations.append(_Operation(at, operands[0], operands[-1], value, wanted))
                varying.update([at] if wanted else [])
            stack.append(at)

    def __reduce__(self) -> tuple[type, tuple[Formula]]:
        return Tape, (self._form,)

    def forward(self, X: Any, constants: Any) -> list[Any]:
        """Give the value of every part, and first that of the whole. All of them broadcast."""
        values: list[Any] = self._numbers.copy()
        for at, index in self._inputs:
            values[at] = X[index]
        for at, index in self._constants:
            values[at] = constants[index]
        for result, left, right, function, _ in self._operations:
            values[result] = function(values[left], values[right], None)
        return values

    def backward(self, values: list[Any], weight: Any, out: Any) -> None:
        """Add the weighted slope by each constant to that entry of `out`."""
        slopes: list[Any] = [weight] * len(values)
        for result, left, right, _, wanted in reversed(self._operations):
            for operand, function in wanted:
                slopes[operand] = slopes[result]
                if function:
                    local = function(values[left], values[right], values[result])
                    slopes[operand] = slopes[result] * local
        for at, index in self._constants:
            out[index] += slopes[at]


@lru_cache
def _compiled(function: Function | None) -> list[Any]:
    """Compile a function, or the minus sign, and its slopes. A slope of 1 is None."""

    def compile_(formula: Formula) -> Any:
        run, numbers = to_function(formula), list(formula.numbers)
        return lambda *operands: run(operands, numbers)

    whole = call(function or "neg", *map(variable, range(function.arity if function else 1)))
    slopes = slopes_of(function) if function else [number(-1)]
    return [compile_(whole), *(None if slope == ONE else compile_(slope) for slope in slopes)]
