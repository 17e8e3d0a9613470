"""The fitted model: the best formula of each size, of which one is chosen."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from skevo.base.protocols import State
from skevo.formulas.formula import (
    ARITY,
    Formula,
    from_prefix,
    number,
    to_function,
    to_lines,
    variable,
)
from skevo.kernels.arrays import Doubles
from skevo.storage.state import read_array, read_integer, read_list, read_text, require

if TYPE_CHECKING:
    import sympy

# Formulas are walked by recursion, and Python's parser takes 200 nested brackets.
DEEPEST_NESTING = 150


class Entry(NamedTuple):
    formula: Formula
    loss: float
    digits: int  # enough for its text to predict nearly as it does


@dataclass(frozen=True)
class Front:
    entries: tuple[Entry, ...]  # by rising size and falling loss
    chosen: int

    @property
    def entry(self) -> Entry:
        return self.entries[self.chosen]

    @property
    def formula(self) -> Formula:
        return self.entry.formula

    @cached_property
    def features(self) -> list[int]:
        return self.formula.variables

    @property
    def complexity(self) -> int:
        return self.formula.size

    def predict(self, inputs: Doubles) -> Doubles:
        function, numbers = self._compiled
        # NumPy's scalars are several times quicker than arrays of one element.
        return function(inputs[:, 0] if inputs.shape[1] == 1 else inputs, numbers)

    def python_lines(self, inputs: Sequence[str]) -> list[str]:
        return to_lines(self.formula, dict(zip(self.features, inputs, strict=True)))

    def to_sympy(self, inputs: Sequence["sympy.Expr"]) -> "sympy.Expr":
        from skevo.exports.sympy_form import to_sympy

        return to_sympy(self.formula, dict(zip(self.features, inputs, strict=True)))

    def to_state(self) -> State:
        entries = [
            formula_to_state(formula) | {"loss": np.array([loss]), "digits": digits}
            for formula, loss, digits in self.entries
        ]
        return {"entries": entries, "chosen": self.chosen}

    @classmethod
    def from_state(cls, state: State, n_features: int) -> Self:
        entries = tuple(
            Entry(
                formula_from_state(entry, n_features),
                float(read_array(entry, "loss", float, [1])[0]),
                read_integer(entry, "digits", 1, 17),
            )
            for entry in read_list(state, "entries", dict)
        )
        return cls(entries, read_integer(state, "chosen", 0, len(entries) - 1))

    @cached_property
    def _compiled(self) -> tuple[Any, list[np.float64]]:
        places = {feature: variable(place) for place, feature in enumerate(self.features)}
        return to_function(self.formula.substitute(places)), list(self.formula.numbers)


def formula_to_state(formula: Formula) -> State:
    """Operators by name, in prefix order, so that the file outlasts a change to the functions."""
    parts = list(formula.walk())
    return {
        "operators": " ".join(part.operator for part in parts),
        "leaves": np.array([part.value for part in parts if not part.operands], float),
    }


def formula_from_state(state: State, n_variables: int) -> Formula:
    operators = read_text(state, "operators").split()
    require(operators and ARITY.keys() >= set(operators), "a formula has an unknown operator")
    open_slots = [1]
    for operator in operators:
        require(0 < len(open_slots) <= DEEPEST_NESTING, "a formula is malformed or too deep")
        open_slots[-1] -= 1
        open_slots.append(ARITY[operator])
        while open_slots and not open_slots[-1]:
            open_slots.pop()
    require(not open_slots, "a formula is cut short")
    leaves = read_array(state, "leaves", float, [sum(not ARITY[name] for name in operators)])
    require(np.isfinite(leaves).all(), "a formula has a number that is not finite")
    values = iter(leaves.tolist())

    def part(operator: str) -> Formula | str:
        if ARITY[operator]:
            return operator
        value = next(values)
        is_known = value.is_integer() and 0 <= value < n_variables
        require(operator == "number" or is_known, "a formula has an unknown variable")
        return number(value) if operator == "number" else variable(int(value))

    return from_prefix(list(map(part, operators)))
