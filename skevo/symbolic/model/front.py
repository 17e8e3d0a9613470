"""The fitted model: the best formula of each size, of which one is chosen."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import cycle, islice
from types import NoneType
from typing import Any, NamedTuple, Self

import numpy as np

from skevo.formulas.definitions import define, definition_of
from skevo.formulas.evaluation import to_function
from skevo.formulas.formula import Formula, variable
from skevo.formulas.parsing import Parser
from skevo.formulas.printing import ALL_DIGITS, round_number, to_text
from skevo.intervals import Calibration, read_calibration
from skevo.kernels.arrays import Doubles
from skevo.losses.noise import Noise
from skevo.storage.state import (
    State,
    read,
    read_integer,
    read_list,
    read_real,
    read_state,
    read_text,
    require,
)
from skevo.symbolic.model.constants import Constant, fitted_curve, list_constants


class Entry(NamedTuple):
    formula: Formula
    loss: float
    digits: tuple[int, ...]  # These are the significant digits that each number needs.
    criterion: float
    noise: Noise
    constants: tuple[Constant, ...]
    calibration: Calibration | None

    @property
    def rounded(self) -> Formula:
        """The formula as it is shown."""
        numbers = map(round_number, self.formula.numbers, self.digits)
        return self.formula.with_numbers(np.array(list(numbers)))


@dataclass(frozen=True)
class Front:
    entries: tuple[Entry, ...]  # Their sizes rise, and their losses fall.
    chosen: int

    @property
    def entry(self) -> Entry:
        return self.entries[self.chosen]

    @cached_property
    def features(self) -> list[int]:
        return self.entry.formula.variables

    @property
    def complexity(self) -> int:
        return self.entry.formula.size

    @property
    def steps(self) -> list[Formula]:
        places = {feature: variable(place) for place, feature in enumerate(self.features)}
        return [self.entry.formula.substitute(places)]

    @property
    def calibration(self) -> Calibration | None:
        return self.entry.calibration

    def predict(self, inputs: Doubles) -> Doubles:
        function, numbers = self._compiled
        # NumPy's scalars are several times quicker than arrays of one element.
        return function(inputs[:, 0] if inputs.shape[1] == 1 else inputs, numbers)

    def to_state(self, texts: Sequence[str]) -> State:
        front = [
            {
                "formula": to_text(entry.formula, texts),
                "loss": entry.loss,
                "digits": list(entry.digits),
                "criterion": entry.criterion,
                "noise": dict(vars(entry.noise)),
                "constants": [constant._asdict() for constant in entry.constants],
                "calibration": entry.calibration and entry.calibration.to_state(texts),
            }
            for entry in self.entries
        ]
        called = (part.function for entry in self.entries for part in entry.formula.walk())
        functions = sorted({definition_of(each) for each in called if each and each.body})
        return {"front": front, "chosen": self.chosen, "functions": functions}

    @classmethod
    def from_state(cls, state: State, texts: Sequence[str]) -> Self:
        parser = Parser(texts, define(read_list(state, "functions", str)))
        entries = tuple(
            _read_entry(each, parser, texts) for each in read_list(state, "front", dict)
        )
        return cls(entries, read_integer(state, "chosen", 0, len(entries) - 1))

    @cached_property
    def _compiled(self) -> tuple[Any, list[np.float64]]:
        return to_function(self.steps[0]), list(self.entry.formula.numbers)


def _read_entry(state: State, parser: Parser, texts: Sequence[str]) -> Entry:
    formula, digits = parser.parse(read_text(state, "formula")), read_list(state, "digits", int)
    require(0 < min(digits, default=1) <= max(digits, default=1) <= ALL_DIGITS, "digits are wrong")
    digits = list(islice(cycle(digits or [ALL_DIGITS]), len(formula.numbers)))  # One may serve all.
    stored = read_state(state, "noise")
    noise = Noise(*(_read_float(stored, field.name) for field in fields(Noise)))
    loss, criterion = _read_float(state, "loss"), _read_float(state, "criterion")
    constants, calibration = _read_constants(state, formula), read_calibration(state, texts)
    return Entry(formula, loss, tuple(digits), criterion, noise, constants, calibration)


def _read_constants(state: State, formula: Formula) -> tuple[Constant, ...]:
    if read(state, "constants", list, NoneType) is None:  # Earlier formats kept no errors.
        curve = fitted_curve(formula)
        return list_constants(curve, np.full(len(curve.values), np.nan), None)
    return tuple(
        Constant(
            read_text(each, "name"),
            read_real(each, "value"),
            _read_float(each, "std_error"),
            read_text(each, "unit"),
        )
        for each in read_list(state, "constants", dict)
    )


def _read_float(state: State, key: str) -> float:
    """Read a number that need not be finite."""
    return read_real(state, key) if isinstance(read(state, key, float, int), int) else state[key]
