"""From a search's candidates to its front: polish them, admit them, refit them and guard them."""

import math
from functools import partial
from itertools import islice

import numpy as np

from skevo.formulas.algebra import simplify
from skevo.formulas.formula import Formula
from skevo.kernels.clock import now
from skevo.symbolic.constraints.admissibility import Constraints
from skevo.symbolic.constraints.laws import MOST_NUMBERS
from skevo.symbolic.criteria.description_length import is_simple
from skevo.symbolic.criteria.node_costs import Makeup
from skevo.symbolic.model.constants import fitted_curve
from skevo.symbolic.model.front import Front
from skevo.symbolic.polishing.polisher import Polisher
from skevo.symbolic.polishing.straightening import straightened
from skevo.symbolic.selection.admission import Admission
from skevo.symbolic.selection.guards import Guards
from skevo.symbolic.selection.judge import Judge
from skevo.symbolic.selection.pareto import Selection
from skevo.tables.rows import TrainingRows
from skevo.tables.sampling import stratified_sample
from skevo.trees.flat import Indices

# These are rules of thumb.
# The final formulas are refitted and sifted on so many rows.
_FINAL_ROWS = 32_768
# With less than `SHORT_TIME` seconds left, so many must do.
HURRIED_ROWS, SHORT_TIME = 4096, 2.0
# However late it is, polishing gets so many seconds.
GRACE_SECONDS = 0.1
# At most so many shapes of formula are polished.
_MOST_POLISHED = 10
# They must score this near the best.
_WITHIN_REACH = 45.0
# A logarithm in the place of a line must gain this much deviance, as two standard errors would.
_CLEAR_GAIN = 4.0
# A linear formula of up to so many terms is tried with logarithms, even if it is not the best.
_FEW_TERMS = 3


class Finish:
    """The last step of a run, in so many seconds. The `given` formulas are the user's."""

    def __init__(
        self,
        polisher: Polisher,
        constraints: Constraints,
        given: list[Formula],
        hard: Indices,
        seconds: float,
    ) -> None:
        self._polisher, self._constraints = polisher, constraints
        self._given, self._hard = given, hard
        self._rows, self._settings = polisher.rows, constraints.settings
        self._deadline = now() + max(seconds, GRACE_SECONDS)
        self._constant = constraints.mended(polisher.yardstick.constant)
        n_rows = HURRIED_ROWS if seconds < SHORT_TIME else _FINAL_ROWS
        self._selection = self._selection_on(stratified_sample(self._rows, n_rows, hard))
        self._admitted = Admission(constraints, self._selection)
        self._polished: list[Formula] = []

    @property
    def sample(self) -> TrainingRows:
        """The rows to which the candidates should be fitted."""
        return self._selection.sample

    def ranked(self, candidates: list[Formula]) -> list[Formula]:
        """List the best formulas as they are, for a template or another island to go on with."""
        return list(self._selection.ranked(candidates))

    def front(self, candidates: list[Formula], has_searched: bool) -> Front:
        """Refit and guard some candidates that were admitted, and select among them."""
        if self._settings.least_squares:
            candidates = candidates + self._admitted(self._settled(candidates))
        if self._settings.least_squares and has_searched and self._settings.loss.is_for_labels:
            ranked = self.ranked(candidates)
            # A curve that only imitates a logarithm may hide it, where a line would show it.
            for each in dict.fromkeys([ranked[0], *islice(filter(_is_short_line, ranked), 1)]):
                candidates = candidates + self._straightened(each)
        if has_searched and self._settings.allows_guards:
            candidates = self._guarded(candidates)
        return self._selection.front(candidates, self._deadline)

    def shortlist(self, found: list[Formula], has_searched: bool) -> list[Formula]:
        """Polish the promising formulas, and give all that are admitted."""
        is_fitted, selection = self._settings.least_squares or not has_searched, self._selection
        candidates = [self._constant] * is_fitted + self._given + found
        if is_fitted:
            sample = self._polisher.sample(self._hard)
            judge = (selection if sample is self._rows else self._selection_on(sample)).judge
            self._polished = self._polish_promising(candidates, judge)
        return self._admitted(candidates + self._polished)

    def _polish_promising(self, formulas: list[Formula], judge: Judge) -> list[Formula]:
        """Polish the short formulas that might then be chosen, while time lasts."""
        short = {
            each: judge.length_score(each)
            for each in formulas
            if len(each.numbers) <= MOST_NUMBERS and judge.error(each) < math.inf
        }
        polished: list[Formula] = []
        best = min(short.values(), default=math.inf)
        shapes: dict[Formula, Formula] = {}
        for formula in sorted(short, key=short.__getitem__):
            shapes.setdefault(_shape(formula), formula)
        for formula in list(shapes.values())[:_MOST_POLISHED]:
            if now() < self._deadline and short[formula] < best + _WITHIN_REACH:
                polished.append(self._polisher.polish(formula, self._hard))
                best = min(best, judge.length_score(polished[-1]))
        return polished

    def _settled(self, candidates: list[Formula]) -> list[Formula]:
        """Refit the short formulas of the front, as a standard error is that of the best fit."""
        ranked = self.ranked(candidates)
        short = [f for f in ranked if len(f.numbers) <= MOST_NUMBERS and f not in self._given]
        if ranked[0] in short and ranked[0] not in self._polished and now() < self._deadline:
            short.append(self._polisher.polish(ranked[0], self._hard))
        timely = (each for each in short if now() < self._deadline)
        return [self._polisher.settle(each, self._selection.sample) for each in timely]

    def _straightened(self, best: Formula) -> list[Formula]:
        """Replace the curves of a short formula by plainer ones, while that makes it better."""
        if len(best.numbers) > MOST_NUMBERS or best in self._given:
            return []
        polisher, sample, judge = self._polisher, self._selection.sample, self._selection.judge
        for each in straightened(best, sample.X[:, :HURRIED_ROWS]):
            if now() >= self._deadline:
                break
            rivals = self._admitted([polisher.settle(simplify(each, polisher.idiom), sample)])
            winner = self.ranked([best, *rivals])[0]
            is_plainer = Makeup.of(winner).n_curved_nodes < Makeup.of(best).n_curved_nodes
            if is_plainer or judge.misfit(winner) < judge.misfit(best) - _CLEAR_GAIN:
                return [winner, *self._straightened(winner)]
        return []

    def _guarded(self, candidates: list[Formula]) -> list[Formula]:
        guards, judge = Guards(self._rows, self._settings), self._selection.judge
        guarded = (
            guards.around(f, judge.unexplained(f)) for f in self._selection.ranked(candidates)
        )
        return list(filter(self._constraints.has_room_for, guarded))

    def _selection_on(self, sample: TrainingRows) -> Selection:
        curve_of = partial(fitted_curve, anchors=self._polisher.idiom.anchors)
        yardstick, settings = self._polisher.yardstick, self._settings
        return Selection(
            self._rows, sample, yardstick, settings, self._given, self._constant, curve_of
        )


def _is_short_line(formula: Formula) -> bool:
    makeup = Makeup.of(formula)
    return not makeup.n_curved_nodes and 0 < makeup.n_linear_terms <= _FEW_TERMS


def _shape(formula: Formula) -> Formula:
    return formula.with_numbers(np.array([each * is_simple(each) for each in formula.numbers]))
