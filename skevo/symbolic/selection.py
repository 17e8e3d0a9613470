"""Model selection: take formulas, and give their Pareto front with one of them chosen."""

import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from skevo.formulas.evaluation import to_function
from skevo.formulas.formula import Formula, number
from skevo.formulas.printing import ALL_DIGITS
from skevo.kernels.clock import now
from skevo.symbolic.constraints import Constraints
from skevo.symbolic.fitting.criterion import Criterion, bic_node_cost, misfit, size_cost
from skevo.symbolic.front import Entry, Front
from skevo.symbolic.residuals import Yardstick
from skevo.tables.rows import TrainingRows

# These were chosen on the development tables.
# The search tries so many formulas that the first few nodes explain some of any noise. They are
# charged this much deviance times the logarithm of the size.
_SEARCH_COST = 9.0
# With many rows any small gain is significant. To be worth reading, a node must also explain
# this much of the target's variance, or this share of what is left of it.
_GAIN_PER_NODE, _SHARE_PER_NODE = 1.5e-4, 0.02

# Below this share of the target's variance, what is left is float64's rounding error.
_FLOOR = 1e-22
# On so many rows, the rounded text predicts as the formula does, to this share of the spread.
_TEXT_ROWS, _TEXT_ERROR, _FEWEST_DIGITS = 200, 2e-3, 4


@dataclass(frozen=True)
class Selection:
    """Compares formulas of the features. The `given` ones are the user's, and not found by luck."""

    rows: TrainingRows
    yardstick: Yardstick
    constraints: Constraints
    given: Collection[Formula] = ()

    def front(self, candidates: Iterable[Formula], sample: TrainingRows, deadline: float) -> Front:
        """Sift on the sample, then measure on all rows: the best first, the rest if time lasts."""
        constant = number(self.yardstick.centre)
        errors = self._measure(dict.fromkeys(candidates), sample)
        errors = _undominated(errors, self._admits) or self._measure([constant], sample)
        if len(self.rows.y) > len(sample.y):
            first, *others = self.rank(errors, sample)
            timely = chain([constant, first], (each for each in others if now() < deadline))
            errors = _undominated(self._measure(timely, self.rows), self._admits)
        ranked = self.rank(errors, sample)
        if self.rows.effects:  # They are ranked as cross-fitted, but shown as `predict` has them.
            errors = _undominated(self._measure(ranked, self.rows.as_predicted()), lambda *_: True)
        entries = [
            Entry(formula, self.yardstick.in_units(error), self._digits(formula))
            for formula, error in errors.items()
        ]
        return Front(tuple(entries), list(errors).index(next(f for f in ranked if f in errors)))

    def rank(self, errors: dict[Formula, float], sample: TrainingRows) -> list[Formula]:
        """Sort formulas by their balance of fit and size, the best first."""
        parsimony, loss = self.constraints.settings.parsimony, self.yardstick.loss
        if parsimony and loss.for_search is not loss:
            tempered = replace(self.yardstick, loss=loss.for_search)
            errors = {formula: tempered.unexplained(formula, sample) for formula in errors}
        n_rows, least = self.rows.n_observations, max(min(errors.values()), _FLOOR)
        criterion = Criterion(n_rows, parsimony * bic_node_cost(self.rows), _FLOOR)
        reading_cost = n_rows * min(_GAIN_PER_NODE / least, _SHARE_PER_NODE)

        def score(formula: Formula) -> float:
            size = formula.size
            search_cost = 0.0 if formula in self.given else _SEARCH_COST * math.log(size)
            extra = parsimony * (reading_cost * size + search_cost)
            return misfit(criterion, errors[formula]) + size_cost(criterion, size) + extra

        return sorted(errors, key=score)

    def _measure(self, formulas: Iterable[Formula], rows: TrainingRows) -> dict[Formula, float]:
        return {formula: self.yardstick.unexplained(formula, rows) for formula in formulas}

    def _admits(self, formula: Formula, unexplained: float) -> bool:
        return self.constraints.admit(formula, 0.0 if formula in self.given else unexplained)

    @np.errstate(all="ignore")
    def _digits(self, formula: Formula) -> int:
        function, numbers, X = to_function(formula), formula.numbers, self.rows.X[:, :_TEXT_ROWS]
        exact = function(X, numbers)
        for digits in range(_FEWEST_DIGITS, ALL_DIGITS):
            rounded = np.array([float(f"{value:.{digits}g}") for value in numbers])
            if np.max(np.abs(function(X, rounded) - exact)) <= _TEXT_ERROR * self.yardstick.spread:
                return digits
        return ALL_DIGITS


def _undominated(
    errors: dict[Formula, float], admits: Callable[[Formula, float], bool]
) -> dict[Formula, float]:
    """Keep each admitted formula that beats all smaller ones by more than rounding."""
    front, least = {}, math.inf
    for formula in sorted(errors, key=lambda formula: (formula.size, errors[formula])):
        if errors[formula] < least * (1 - 1e-9) - _FLOOR / 100 and admits(formula, errors[formula]):
            front[formula] = least = errors[formula]
    return front
