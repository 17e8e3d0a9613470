"""Model selection: take formulas, and give their Pareto front with one of them chosen."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from skevo.formulas.evaluation import to_function
from skevo.formulas.formula import Formula, number
from skevo.formulas.printing import ALL_DIGITS
from skevo.kernels.arrays import Doubles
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
# An exponent that is neither whole nor a half must earn this, as three standard errors do.
_EXPONENT_COST = 9.0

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
        errors = self._measure(dict.fromkeys(candidates), sample)
        ranked = self._sift(errors, sample)
        if len(self.rows.y) > len(sample.y):
            timely = chain(ranked[:1], (each for each in ranked[1:] if now() < deadline))
            errors = self._measure(timely, self.rows)
            ranked = self._sift(errors, sample)
        if self.rows.effects or not ranked:  # Effects are ranked as cross-fitted, but not shown so.
            ranked = ranked or [number(self.yardstick.centre)]
            errors = self._measure(ranked, self.rows.as_predicted())
        errors = _front_through(ranked[0], {formula: errors[formula] for formula in ranked})
        entries = [
            Entry(formula, self.yardstick.in_units(error), self._digits(formula))
            for formula, error in errors.items()
        ]
        return Front(tuple(entries), list(errors).index(ranked[0]))

    def rank(self, errors: dict[Formula, float], sample: TrainingRows) -> list[Formula]:
        """Sort formulas by their balance of fit and size, the best first."""
        parsimony, loss = self.constraints.settings.parsimony, self.yardstick.loss
        if parsimony and loss.for_search is not loss:
            tempered = replace(self.yardstick, loss=loss.for_search)
            errors = {formula: tempered.unexplained(formula, sample) for formula in errors}
        n_rows = self.rows.n_observations
        criterion = Criterion(n_rows, parsimony * bic_node_cost(self.rows), _FLOOR)
        reading = _reading_costs(errors)

        def score(formula: Formula) -> float:
            size = formula.size
            search_cost = 0.0 if formula in self.given else _SEARCH_COST * math.log(size)
            exponent_cost = _EXPONENT_COST * _count_odd_exponents(formula)
            extra = parsimony * (n_rows * reading[size] + search_cost + exponent_cost)
            return misfit(criterion, errors[formula]) + size_cost(criterion, size) + extra

        return sorted(errors, key=score)

    def _measure(self, formulas: Iterable[Formula], rows: TrainingRows) -> dict[Formula, float]:
        return {formula: self.yardstick.unexplained(formula, rows) for formula in formulas}

    def _sift(self, errors: dict[Formula, float], sample: TrainingRows) -> list[Formula]:
        """Rank the admissible formulas, but for those that a better one dominates."""
        defined = {formula: error for formula, error in errors.items() if error < math.inf}
        kept: dict[Formula, int] = {}
        for formula in self.rank(defined, sample) if defined else []:
            size, error = formula.size, errors[formula]
            is_new = all(size < other or error < errors[each] for each, other in kept.items())
            if is_new and self.constraints.admit(formula, 0.0 if formula in self.given else error):
                kept[formula] = size
        return list(kept)

    @np.errstate(all="ignore")
    def _digits(self, formula: Formula) -> int:
        function, numbers, X = to_function(formula), formula.numbers, self.rows.X[:, :_TEXT_ROWS]
        exact = function(X, numbers)
        for digits in range(_FEWEST_DIGITS, ALL_DIGITS):
            rounded = np.array([float(f"{value:.{digits}g}") for value in numbers])
            if np.max(np.abs(function(X, rounded) - exact)) <= _TEXT_ERROR * self.yardstick.spread:
                return digits
        return ALL_DIGITS


def _reading_costs(errors: dict[Formula, float]) -> Doubles:
    """Give, for each size, the log of the factor by which so many nodes must lower the error."""
    sizes = [formula.size for formula in errors]
    least = np.ones(max(sizes) + 1)
    np.minimum.at(least, sizes, list(errors.values()))
    left = np.minimum.accumulate(least) + _FLOOR
    return np.cumsum(np.minimum(_GAIN_PER_NODE / np.r_[1, left[:-1]], _SHARE_PER_NODE))


def _count_odd_exponents(formula: Formula) -> int:
    return sum(
        part.operands[1].value % 0.5 != 0 for part in formula.walk() if part.operator == "pow"
    )


def _front_through(chosen: Formula, errors: dict[Formula, float]) -> dict[Formula, float]:
    """Keep the chosen formula, and each other that beats all smaller ones but does not hide it."""
    front, least, size = {}, math.inf, chosen.size
    for formula in sorted(errors, key=lambda formula: (formula.size, errors[formula])):
        error = errors[formula]
        hides = formula.size == size or (formula.size < size and error <= errors[chosen])
        if formula == chosen or (not hides and error < least * (1 - 1e-9) - _FLOOR):
            front[formula] = least = error
    return front
