"""Which candidates may compete for the front: the constraints, and what only rows can show."""

import math
from collections.abc import Iterable

from skevo.formulas.formula import Formula
from skevo.symbolic.constraints.admissibility import Constraints
from skevo.symbolic.constraints.laws import CONVINCING
from skevo.symbolic.criteria.description_length import has_alias
from skevo.symbolic.selection.pareto import Selection

# With the effects of all rows a formula should fit better than with cross-fitted ones. It is
# dropped if it errs by this factor more. Both numbers are rules of thumb.
_UNFAITHFUL = 1.2
# It is also dropped if it errs by this much more deviance.
_UNFAITHFUL_DEVIANCE = 16.0


class Admission:
    """The user's own formulas need only be defined, and keep to the parameters."""

    def __init__(self, constraints: Constraints, selection: Selection) -> None:
        self._constraints, self._selection = constraints, selection
        self._judge, self._as_predicted = selection.judge, selection.sample.as_predicted()

    def __call__(self, candidates: Iterable[Formula]) -> list[Formula]:
        """Give the distinct candidates that are admitted, with any numbers that units need."""
        return list(filter(self._admits, dict.fromkeys(map(self._constraints.mended, candidates))))

    def _admits(self, formula: Formula) -> bool:
        if self._judge.error(formula) == math.inf or self._constraints.fault(formula):
            return False
        if formula in self._selection.given:
            return True
        return self._is_sound(formula) and self._is_faithful(formula)

    def _is_sound(self, formula: Formula) -> bool:
        """Tell whether it does without a doubtful pole, a division by 0 and an aliased wave."""
        if not self._constraints.settings.least_squares:
            return True
        judge = self._judge
        # A close fit vouches for a pole, whether or not the rows are weighted by their noise.
        is_doubted = judge.error(formula) >= CONVINCING and self._constraints.has_pole(formula)
        if is_doubted and judge.unexplained(formula) >= CONVINCING:
            return False
        divisors = [part.operands[1] for part in formula.walk() if part.operator == "div"]
        is_defined = all(judge.predictions(divisor).all() for divisor in divisors)
        return is_defined and not has_alias(formula, self._selection.sample.X)

    def _is_faithful(self, formula: Formula) -> bool:
        """Tell whether it also fits with the effects that `predict` will use."""
        if self._selection.rows.effects.keys().isdisjoint(formula.variables):
            return True
        most = min(_UNFAITHFUL, 1 + _UNFAITHFUL_DEVIANCE / self._as_predicted.n_observations)
        error = self._selection.yardstick.unexplained(formula, self._as_predicted)
        return error < most * self._judge.error(formula) + 1e-12
