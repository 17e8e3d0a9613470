"""The training rows as the kernels see them: one float32 array, and facts about its columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skevo.base.protocols import TrainingRows
from skevo.kernels.arrays import Doubles
from skevo.symbolic.facts import FACT
from skevo.symbolic.inputs import Input, centre_and_scale
from skevo.symbolic.rules import Rules
from skevo.symbolic.terms import ROOT_WEIGHT, TARGET
from skevo.trees.program import Columns

# The search rejects poles this far outside the training range too, as a share of its width.
_MARGIN = 0.25


@dataclass(frozen=True)
class Sample:
    """Some rows, and the rules that go with so many."""

    columns: Columns
    rules: Rules

    @property
    def inputs(self) -> Columns:
        return self.columns[:TARGET]

    @property
    def root_weight(self) -> Columns:
        """Its squares add up to 1."""
        return self.columns[ROOT_WEIGHT]

    @property
    def target(self) -> Columns:
        return self.columns[TARGET] / self.root_weight

    def with_target(self, target: Doubles) -> "Sample":
        columns = self.columns.copy()
        columns[TARGET] = target * self.root_weight
        return Sample(columns, self.rules)

    def correlations(self) -> Doubles:
        """Of each input with the target, but for a common factor."""
        centred = self.inputs - self.inputs.mean(axis=1, keepdims=True)
        products = np.sum(centred * (self.columns[TARGET] * self.root_weight), axis=1)
        return products / np.maximum(centred.std(axis=1), 1e-30)


class View:
    """Inputs made from the features, and a target with centre 0 and spread 1."""

    def __init__(self, rows: TrainingRows, inputs: list[Input], rules: Rules) -> None:
        self.rows, self.inputs, self.rules = rows, inputs, rules
        self.centre, self.scale = centre_and_scale(rows.y, rows.weight, rules.is_robust)

    def sample(self, n_rows: int) -> Sample:
        rows = self.rows.head(n_rows)
        root_weight = np.maximum(np.sqrt(rows.weight / rows.weight.sum()), 1e-12)
        target = (rows.y - self.centre) / self.scale * root_weight
        with np.errstate(over="ignore"):
            values = [each.values(rows.X) for each in self.inputs]
            columns = np.array([*values, target, root_weight], np.float32)
        return Sample(columns, self.rules._replace(n_observations=float(rows.n_observations)))

    def facts(self) -> NDArray[Any]:
        """A row for each column of a sample."""
        facts = np.zeros(len(self.inputs) + 2, FACT)
        ends = np.column_stack([self.rows.X.min(axis=1), self.rows.X.max(axis=1)])
        for index, each in enumerate(self.inputs):
            low, high = each.values(ends)
            margin = _MARGIN * (high - low)
            if self.rules.is_law and low * high >= 0:  # an input of one sign keeps it
                margin = min(margin, abs(low) / 2, abs(high) / 2)
            flags = each.scale != 1, each.centre != 0
            facts[index] = low - margin, high + margin, each.core.size, each.core.depth, *flags
        return facts
