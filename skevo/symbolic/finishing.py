"""From a search's candidates to its front: polish them, admit them, refit them and guard them."""

import math
from collections.abc import Sequence
from functools import partial

from skevo.formulas.algebra import simplify
from skevo.formulas.formula import Formula
from skevo.kernels.clock import now
from skevo.symbolic.constants import fitted_curve
from skevo.symbolic.constraints import Constraints
from skevo.symbolic.front import Front
from skevo.symbolic.guards import Guards
from skevo.symbolic.judge import MOST_NUMBERS
from skevo.symbolic.polishing.polisher import Polisher
from skevo.symbolic.polishing.straightening import straightened
from skevo.symbolic.risk_scores import Makeup
from skevo.symbolic.selection import Selection
from skevo.symbolic.strategies.strategy import Strategy
from skevo.tables.rows import TrainingRows
from skevo.tables.sampling import stratified_sample
from skevo.trees.flat import Indices

# These are rules of thumb.
# The final formulas are refitted and sifted on so many rows, or on fewer if time is short.
_FINAL_ROWS, HURRIED_ROWS = 32_768, 4096
SHORT_TIME, GRACE_SECONDS = 2.0, 0.1
# With the effects of all rows a formula should fit better. It is dropped if it errs by this factor
# more, or by this much more deviance.
_UNFAITHFUL, _UNFAITHFUL_DEVIANCE = 1.2, 16.0
# A logarithm in the place of a line must gain this much deviance, as two standard errors would.
_CLEAR_GAIN = 4.0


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
        self._polisher, self._constraints, self._given, self._hard = (
            polisher,
            constraints,
            given,
            hard,
        )
        self._rows, self._settings = polisher.rows, constraints.settings
        self._deadline = now() + max(seconds, GRACE_SECONDS)
        self._constant = constraints.mended(polisher.yardstick.constant)
        n_rows = HURRIED_ROWS if seconds < SHORT_TIME else _FINAL_ROWS
        self._selection = self._selection_on(stratified_sample(self._rows, n_rows, hard))
        self._as_predicted = self._selection.sample.as_predicted()
        self._polished: list[Formula] = []

    def ranked(self, candidates: list[Formula]) -> list[Formula]:
        """List the best formulas as they are, for a template or another island to go on with."""
        return list(self._selection.ranked(candidates))

    def front(self, candidates: list[Formula], has_searched: bool) -> Front:
        """Refit and guard some candidates that were admitted, and select among them."""
        if self._settings.least_squares:
            candidates = candidates + self._admitted(self._settled(candidates))
        if self._settings.least_squares and has_searched and self._settings.loss.is_deviance:
            candidates = candidates + self._straightened(self.ranked(candidates)[0])
        if has_searched and Guards.are_allowed(self._settings):
            candidates = self._guarded(candidates)
        return self._selection.front(candidates, self._deadline)

    def shortlist(self, found: list[Formula], strategies: Sequence[Strategy]) -> list[Formula]:
        """Gather the candidates, polish the promising ones, and give those that are admitted."""
        is_fitted, selection = self._settings.least_squares or not strategies, self._selection
        candidates = [self._constant] * is_fitted + self._given + found
        candidates += [f for each in strategies for f in each.candidates(selection.sample)]
        if is_fitted:
            sample = self._polisher.sample(self._hard)
            judge = (selection if sample is self._rows else self._selection_on(sample)).judge
            self._polished = self._polisher.best_of(candidates, judge, self._hard, self._deadline)
        return self._admitted(candidates + self._polished)

    def _admitted(self, candidates: list[Formula]) -> list[Formula]:
        judge, admit = self._selection.judge, self._constraints.admit

        def is_admitted(formula: Formula) -> bool:
            error = judge.error(formula)
            if error == math.inf or formula in self._given:
                return error < math.inf and admit(formula)
            is_within = admit(formula, error) or admit(formula, judge.unexplained(formula))
            return is_within and judge.is_sound(formula) and self._is_faithful(formula)

        return list(filter(is_admitted, dict.fromkeys(map(self._constraints.mended, candidates))))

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

    def _is_faithful(self, formula: Formula) -> bool:
        """Tell whether it also fits with the effects that `predict` will use."""
        if self._rows.effects.keys().isdisjoint(formula.variables):
            return True
        selection, rows = self._selection, self._as_predicted
        most = min(_UNFAITHFUL, 1 + _UNFAITHFUL_DEVIANCE / rows.n_observations)
        error = selection.judge.error(formula)
        return selection.yardstick.unexplained(formula, rows) < most * error + 1e-12

    def _selection_on(self, sample: TrainingRows) -> Selection:
        curve_of = partial(fitted_curve, anchors=self._polisher.idiom.anchors)
        yardstick, settings = self._polisher.yardstick, self._settings
        return Selection(
            self._rows, sample, yardstick, settings, self._given, self._constant, curve_of
        )
