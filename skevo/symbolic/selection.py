"""Model selection: take formulas, and give their Pareto front with one of them chosen."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np

from skevo.formulas.formula import Formula, number
from skevo.kernels.clock import now
from skevo.losses.noise import Noise
from skevo.symbolic.constraints import Constraints
from skevo.symbolic.front import Entry, Front
from skevo.symbolic.judge import FLOOR, Judge
from skevo.symbolic.rounding import supported_digits
from skevo.symbolic.yardstick import Yardstick
from skevo.tables.rows import TrainingRows


@dataclass(frozen=True)
class Selection:
    """Compares formulas of the features. The `given` ones are the user's."""

    rows: TrainingRows
    yardstick: Yardstick
    constraints: Constraints
    given: list[Formula]

    def judge(self, sample: TrainingRows) -> Judge:
        return Judge(self.rows, sample, self.yardstick, self.constraints.settings, self.given)

    def front(self, candidates: Iterable[Formula], sample: TrainingRows, deadline: float) -> Front:
        """Rank on the sample, then measure on all rows: the best first, the rest if time lasts."""
        judge, constant = self.judge(sample), number(self.yardstick.centre)
        errors = self._admitted(self._measure(dict.fromkeys(candidates), sample), judge)
        scores = self._scores(errors or self._measure([constant], sample), judge)
        ranked = _undominated(sorted(scores, key=scores.__getitem__), errors)
        if len(self.rows.y) > len(sample.y) or self.rows.effects or not errors:
            # Effects are ranked as cross-fitted, but the losses shown are those of `predict`.
            timely = chain(ranked[:1], (each for each in ranked[1:] if now() < deadline))
            errors = self._measure(timely, self.rows.as_predicted())
            ranked = _undominated([each for each in errors if errors[each] < math.inf], errors)
            if not ranked:
                return self.front([constant], self.rows, deadline)
        entries = {}
        for formula in sorted(ranked, key=lambda formula: formula.size):
            noise = judge.noise_and_deviance(formula)[0]
            if judge.is_exact(formula):  # What is left has no shape to speak of.
                noise = Noise(self.yardstick.spread * math.sqrt(errors[formula]))
            digits = supported_digits(formula, sample, noise)
            loss = self.yardstick.in_units(errors[formula])
            entries[formula] = Entry(formula, loss, digits, scores[formula], noise)
        return Front(tuple(entries.values()), list(entries).index(ranked[0]))

    def _scores(self, errors: dict[Formula, float], judge: Judge) -> dict[Formula, float]:
        """Give the law criterion, but put a formula behind the chosen one by any lack of fit."""
        costs = judge.predictive_costs(errors)
        predictive = {each: judge.misfit(each, errors[each]) + costs[each] for each in errors}
        predictor = min(predictive, key=predictive.__getitem__)
        scores = {formula: judge.length_score(formula) for formula in errors}
        if not self.constraints.settings.parsimony or not np.isfinite(scores[predictor]):
            return predictive
        lacks = {}
        for formula in sorted(scores, key=scores.__getitem__):
            lack = judge.lack_of_fit(formula, predictor)
            if formula == predictor or lack <= 0:
                break
            lacks[formula] = lack
        return scores | {each: scores[formula] + lack for each, lack in lacks.items()}

    def _measure(self, formulas: Iterable[Formula], rows: TrainingRows) -> dict[Formula, float]:
        return {formula: self.yardstick.unexplained(formula, rows) for formula in formulas}

    def _admitted(self, errors: dict[Formula, float], judge: Judge) -> dict[Formula, float]:
        def is_admitted(formula: Formula) -> bool:
            admit = self.constraints.admit
            if formula in self.given:
                return admit(formula)
            is_within = admit(formula, errors[formula]) or admit(
                formula, judge.unexplained(formula)
            )
            return is_within and judge.is_sound(formula)

        return {
            each: error for each, error in errors.items() if error < math.inf and is_admitted(each)
        }


def _undominated(ranked: list[Formula], errors: dict[Formula, float]) -> list[Formula]:
    """Keep each formula whose place in size and loss agrees with those of all the better ones."""
    kept: dict[Formula, tuple[int, float]] = {}
    for formula in ranked:
        size, error = formula.size, errors.get(formula, 0.0) + FLOOR
        if all(
            (error < other * (1 - 1e-9))
            if size > rival
            else size < rival and other < error * (1 - 1e-9)
            for rival, other in kept.values()
        ):
            kept[formula] = size, error
    return list(kept)
