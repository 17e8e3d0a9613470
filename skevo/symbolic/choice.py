"""From the lanes' candidates to the front: true losses in float64, and the choice of a size."""

import math
from collections.abc import Iterable

import numpy as np

from skevo.base.protocols import TrainingRows
from skevo.formulas.formula import Formula, number, to_function
from skevo.kernels.clock import now
from skevo.symbolic.front import Entry, Front
from skevo.symbolic.inputs import centre_and_scale
from skevo.symbolic.lane import Options
from skevo.symbolic.readings import table_rules
from skevo.symbolic.rules import EXACT, misfit, size_cost, tempered

_BLOCK_ROWS = 8192
# The text of a formula predicts as the formula does, to this share of the target's spread.
_TEXT_ERROR = 2e-3
_FEWEST_DIGITS = 4
# The search tries so many formulas that the first few nodes explain some of any noise.
_ENTRY_COST = 9.0
# With many rows any small gain is significant. To be worth reading, a node must also explain
# this much of the target's variance, or this share of what is left of it.
_GAIN_PER_NODE, _SHARE_PER_NODE = 1.5e-4, 0.02


class Judge:
    """Compares formulas of the features, by their error in spreads of the target."""

    def __init__(self, rows: TrainingRows, options: Options) -> None:
        self.rows, self.options = rows, options
        self.rules = table_rules(rows, options)._replace(floor=EXACT)
        centre, self.spread = centre_and_scale(rows.y, rows.weight, options.is_robust)
        self.constant = number(centre)

    @np.errstate(all="ignore")
    def unexplained(self, formula: Formula, n_rows: int, is_tempered: bool = False) -> float:
        """The mean squared error, or the mean absolute error squared; infinite if undefined."""
        function, numbers, rows = to_function(formula), formula.numbers, self.rows
        n_rows, total = min(n_rows, len(rows.y)), 0.0
        for start in range(0, n_rows, _BLOCK_ROWS):
            block = slice(start, min(start + _BLOCK_ROWS, n_rows))
            errors = np.abs(function(rows.X[:, block], numbers) - rows.y[block]) / self.spread
            errors = tempered(errors) if is_tempered else errors
            total += np.sum(rows.weight[block] * (errors if self.options.is_robust else errors**2))
        mean = np.float64(total) / rows.weight[:n_rows].sum()
        mean = mean**2 if self.options.is_robust else mean
        return float(mean) if np.isfinite(mean) and np.isfinite(numbers).all() else math.inf

    def loss(self, unexplained: float) -> float:
        """In the user's units."""
        error = math.sqrt(unexplained) * self.spread
        return error if self.options.is_robust else error * error

    def rank(self, errors: dict[Formula, float]) -> list[Formula]:
        """The best balance of fit and size first."""
        rules, parsimony = self.rules, self.options.parsimony
        if self.options.is_robust and parsimony:
            errors = {formula: self.unexplained(formula, _BLOCK_ROWS, True) for formula in errors}
        least = max(min(errors.values()), EXACT)
        reading_cost = rules.n_observations * min(_GAIN_PER_NODE / least, _SHARE_PER_NODE)

        def score(formula: Formula) -> float:
            size = formula.size
            extra = parsimony * (reading_cost * size + _ENTRY_COST * math.log(size))
            return misfit(rules, errors[formula]) + size_cost(rules, size) + extra

        return sorted(errors, key=score)

    def admits(self, formula: Formula) -> bool:
        options = self.options
        is_small = formula.size <= options.max_size and formula.depth <= options.max_depth
        return is_small and options.can_write(formula)

    def front(self, candidates: Iterable[Formula], n_rows: int, deadline: float) -> Front:
        """Sift on `n_rows`, then measure on all rows: the best first, the rest while time lasts."""
        formulas = [formula for formula in dict.fromkeys(candidates) if self.admits(formula)]
        errors = _undominated({formula: self.unexplained(formula, n_rows) for formula in formulas})
        errors = errors or {self.constant: self.unexplained(self.constant, n_rows)}
        if len(self.rows.y) > n_rows:
            ranked = self.rank(errors)
            errors = {self.constant: self.unexplained(self.constant, len(self.rows.y))}
            for rank, formula in enumerate(ranked):
                if not rank or now() < deadline:
                    errors[formula] = self.unexplained(formula, len(self.rows.y))
            errors = _undominated(errors)
        entries = tuple(
            Entry(formula, self.loss(error), self._digits(formula))
            for formula, error in errors.items()
        )
        return Front(entries, list(errors).index(self.rank(errors)[0]))

    def _digits(self, formula: Formula) -> int:
        function, numbers, X = to_function(formula), formula.numbers, self.rows.X[:, :200]
        with np.errstate(all="ignore"):
            exact = function(X, numbers)
            for digits in range(_FEWEST_DIGITS, 17):
                rounded = np.array([float(f"{value:.{digits}g}") for value in numbers])
                if np.max(np.abs(function(X, rounded) - exact)) <= _TEXT_ERROR * self.spread:
                    return digits
        return 17


def _undominated(errors: dict[Formula, float]) -> dict[Formula, float]:
    front, least = {}, math.inf
    for formula in sorted(errors, key=lambda formula: (formula.size, errors[formula])):
        if errors[formula] < least * (1 - 1e-9) and least > 1e-12 * EXACT:
            front[formula] = least = errors[formula]
    return front
