"""Dimensional analysis: find the units that a curve's constants must carry.

A unit is a vector of exponents. Sums and functions give linear equations between those of the
constants, which are solved by Gaussian elimination.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skevo.formulas.curve import Curve
from skevo.formulas.evaluation import evaluate
from skevo.formulas.formula import Formula, call
from skevo.kernels.arrays import Doubles

_ALIKE = ("add", "sub", "max", "min", "neg", "abs")
_SIGNS = {"mul": 1, "div": -1, "pdiv": -1}
_ROUNDING = 1e-9


class Analysis(NamedTuple):
    units: Doubles  # It has a row for each constant.
    mended: Formula  # This is the form, with a factor of 1 wherever no constant can carry a unit.
    faults: list[tuple[Formula, str]]  # These parts needed one, and why.


def analyse(
    curve: Curve, inputs: Doubles, target: Doubles | None, plain: Sequence[int]
) -> Analysis:
    """Find units from those of the inputs. The `plain` constants, in turn, get none if they can."""
    system = _System(curve, inputs)
    form, unit = system.visit(curve.form, None)
    if target is not None and not system.equate(unit, system.known(target)):
        form = system.mend(form, "cannot have the target's unit")
    for index in plain:
        system.equate(system.unknowns[index], system.none)
    units = [system.reduced(unknown)[len(curve.values) :] for unknown in system.unknowns]
    return Analysis(np.reshape(units, (len(units), inputs.shape[1])).round(9), form, system.faults)


class _System:
    """A part's unit is a vector: multiples of the constants' units, and then known exponents.

    A 0, which suits any unit, has None.
    """

    def __init__(self, curve: Curve, inputs: Doubles) -> None:
        self._curve, self._inputs, self._n = curve, inputs, len(curve.values)
        self.unknowns = np.eye(self._n, self._n + inputs.shape[1])
        self.none = np.zeros(self._n + inputs.shape[1])
        self._equations: list[tuple[int, Doubles]] = []
        self.faults: list[tuple[Formula, str]] = []

    def known(self, exponents: Doubles) -> Doubles:
        return np.concatenate([self.none[: self._n], exponents])

    def reduced(self, unit: Doubles) -> Doubles:
        for pivot, equation in self._equations:
            if unit[pivot]:
                unit = unit - unit[pivot] * equation
        return unit

    def equate(self, unit: Doubles | None, other: Doubles | None) -> bool:
        """Require that two units are the same, unless they cannot be."""
        if unit is None or other is None:
            return True
        difference = self.reduced(unit - other)
        places = np.flatnonzero(np.abs(difference) > _ROUNDING)
        if len(places) and places[0] < self._n:
            self._equations.append((places[0], difference / difference[places[0]]))
        return not len(places) or bool(places[0] < self._n)

    def mend(self, part: Formula, cause: str) -> Formula:
        self.faults.append((part, cause))
        return _times_one(part)

    def visit(
        self, part: Formula, arguments: Sequence[Doubles | None] | None
    ) -> tuple[Formula, Doubles | None]:
        """Give a part, mended, and its unit. In a function's body, variables are `arguments`."""
        if part.operator == "number":
            return part, self.none if part.value else None
        if part.operator == "variable":
            index = int(part.value)
            if arguments is not None:
                return part, arguments[index]
            return part, self.unknowns[~index] if index < 0 else self.known(self._inputs[index])
        visited = [self.visit(operand, arguments) for operand in part.operands]
        operands, units = [each[0] for each in visited], [each[1] for each in visited]
        unit = self._unit_of(part, operands, units)
        return part._replace(operands=tuple(operands)), unit

    def _unit_of(
        self, part: Formula, operands: list[Formula], units: list[Doubles | None]
    ) -> Doubles | None:
        """Give the unit of an operation, and mend its operands in place."""
        if part.operator in _ALIKE:
            if not self.equate(units[0], units[-1]):
                operands[-1] = self.mend(
                    operands[-1], "cannot have the unit of what it is joined to"
                )
            return units[-1] if units[0] is None else units[0]
        first, last = (self.none if unit is None else unit for unit in (units[0], units[-1]))
        if part.operator in _SIGNS:
            return first + _SIGNS[part.operator] * last
        if part.operator in ("sqrt", "step"):
            return first * (0.5 if part.operator == "sqrt" else 0.0)
        exponent = operands[-1]
        if part.operator == "pow" and max(exponent.variables, default=-1) < 0:
            self.equate(last, self.none)
            if exponent.operator == "number":
                return first * exponent.value
            fixed = Curve(exponent, self._curve.values).formula
            return first * np.nan_to_num(evaluate(fixed, np.empty((0, 1)))[0], posinf=0, neginf=0)
        if part.function and part.function.body:
            n_equations, n_faults = len(self._equations), len(self.faults)
            unit = self.visit(part.function.body, units)[1]
            if len(self.faults) == n_faults:
                return unit
            del self._equations[n_equations:], self.faults[n_faults:]
        for at, unit in enumerate(units):
            if not self.equate(unit, self.none):
                operands[at] = self.mend(
                    operands[at], f"has a unit, which {part.operator} cannot take"
                )
        return self.none


def _times_one(part: Formula) -> Formula:
    if part.operator in ("mul", "div"):
        return part._replace(operands=(_times_one(part.operands[0]), part.operands[1]))
    return call("mul", 1, part)
