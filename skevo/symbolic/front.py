"""The fitted model: the best formula of each size, of which one is chosen."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from skevo.formulas.evaluation import to_function
from skevo.formulas.formula import Formula, variable
from skevo.formulas.parsing import Parser
from skevo.formulas.printing import ALL_DIGITS, to_text
from skevo.kernels.arrays import Doubles
from skevo.storage.state import State, read, read_integer, read_list, read_text


class Entry(NamedTuple):
    formula: Formula
    loss: float
    digits: int  # With so many digits, its text predicts nearly as it does.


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

    def predict(self, inputs: Doubles) -> Doubles:
        function, numbers = self._compiled
        # NumPy's scalars are several times quicker than arrays of one element.
        return function(inputs[:, 0] if inputs.shape[1] == 1 else inputs, numbers)

    def to_state(self, texts: Sequence[str]) -> State:
        front = [
            {"formula": to_text(formula, texts), "loss": loss, "digits": digits}
            for formula, loss, digits in self.entries
        ]
        return {"front": front, "chosen": self.chosen}

    @classmethod
    def from_state(cls, state: State, texts: Sequence[str]) -> Self:
        parser = Parser(texts)
        entries = tuple(
            Entry(
                parser.parse(read_text(entry, "formula")),
                float(read(entry, "loss", float, int)),
                read_integer(entry, "digits", 1, ALL_DIGITS),
            )
            for entry in read_list(state, "front", dict)
        )
        return cls(entries, read_integer(state, "chosen", 0, len(entries) - 1))

    @cached_property
    def _compiled(self) -> tuple[Any, list[np.float64]]:
        return to_function(self.steps[0]), list(self.entry.formula.numbers)
