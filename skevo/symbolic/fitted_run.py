"""The default search: three readings take turns, and the data decide their shares."""

import math
from collections.abc import Sequence
from typing import Any

from skevo.base.protocols import TrainingRows
from skevo.formulas.formula import Formula
from skevo.kernels.clock import now
from skevo.kernels.threads import Threads
from skevo.symbolic.fitted_lane import FittedLane
from skevo.symbolic.polish import polish
from skevo.symbolic.readings import ProductLawLane, SumLawLane, TableLane
from skevo.symbolic.rules import EXACT
from skevo.symbolic.run import FINAL_ROWS, HURRIED_ROWS, Run, Search

# Each lane's share of the generations.
_OPENING = {"table": 1, "sum law": 0.1, "product law": 0.3}
_IF_NOISY = {"table": 1, "sum law": 0.03, "product law": 0.06}
_IF_LAWLIKE = {"table": 1, "sum law": 1.5, "product law": 4.5}
_OPENING_GENERATIONS = 140

# Shares of the target's variance that a formula leaves unexplained.
_WORTH_POLISHING = 0.05
_LAWLIKE = 0.003
_EXACT_IN_FLOAT32 = 1e-8
_PERFECT = 1e-20

_MOST_POLISHED_NUMBERS = 12
# After an exact fit, the search for a shorter one goes on so long for each node beyond these.
_PATIENCE_PER_NODE, _SHORT_ENOUGH = 3, 10
_PATIENCE_IF_IMPERFECT = 60


class FittedRun(Run):
    lanes: Sequence[FittedLane]

    def __init__(self, rows: TrainingRows, search: Search) -> None:
        lanes: list[FittedLane] = [
            TableLane(rows, search.options),
            SumLawLane(rows, search.options),
        ]
        if ProductLawLane.suits(rows, search.options):
            lanes.append(ProductLawLane(rows, search.options))
        super().__init__(rows, search, lanes)
        self._credit = [0.0] * len(lanes)
        self._least_unexplained = {lane.name: math.inf for lane in lanes}
        self._last_generation = math.inf
        self._checked_scores = {math.inf}

    def step(self, threads: Threads) -> dict[str, Any]:
        turn = self._next_turn()
        lane, evolution = self.lanes[turn], self.evolutions[turn]
        evolution.step(threads)
        self._track_loss(lane)
        is_settled = evolution.n_stalled >= 2 and evolution.record not in self._checked_scores
        if lane.unexplained < _EXACT_IN_FLOAT32 and is_settled:
            self._checked_scores.add(evolution.record)
            self._check_exact(self._polish(lane.read(lane.best_tree)))
        if self.generation >= self._last_generation:
            self.stop_reason = "exact_fit"
        self.generation += 1
        return self._history_row(evolution)

    def _next_turn(self) -> int:
        """The lane that is furthest behind its share."""
        if min(self._least_unexplained.values()) < _LAWLIKE:
            shares = _IF_LAWLIKE
        else:
            shares = _OPENING if self.generation < _OPENING_GENERATIONS else _IF_NOISY
        for index, lane in enumerate(self.lanes):
            self._credit[index] += shares[lane.name]
        turn = self._credit.index(max(self._credit))
        self._credit[turn] -= sum(shares[lane.name] for lane in self.lanes)
        return turn

    def _track_loss(self, lane: FittedLane) -> None:
        """Only the table lane's squared error is the user's loss as it stands."""
        least = self._least_unexplained
        is_record = lane.unexplained < (
            min(least.values()) if lane.rules.is_law else least[lane.name]
        )
        least[lane.name] = min(least[lane.name], lane.unexplained)
        if is_record and (lane.rules.is_law or lane.rules.is_robust):
            formula = lane.read(lane.best_tree) if len(lane.best_tree) else self.judge.constant
            self._note_loss(self.judge.unexplained(formula, HURRIED_ROWS))
        elif is_record:
            self._note_loss(lane.unexplained)

    def _note_loss(self, unexplained: float) -> None:
        self.best_loss = min(self.best_loss, self.judge.loss(unexplained))

    def _check_exact(self, formula: Formula) -> None:
        unexplained = self.judge.unexplained(formula, FINAL_ROWS)
        if unexplained < EXACT and self.judge.admits(formula):
            self.found.append(formula)
            self._note_loss(unexplained)
            patience = _PATIENCE_PER_NODE * max(formula.size - _SHORT_ENOUGH, 0)
            patience += _PATIENCE_IF_IMPERFECT if unexplained > _PERFECT else 0
            self._last_generation = min(self._last_generation, self.generation + patience)

    def _polish(self, formula: Formula) -> Formula:
        anchors = {anchor for lane in self.lanes for anchor in lane.idiom.anchors}
        idiom = self.lanes[0].idiom._replace(anchors=anchors)
        return polish(formula, self.rows, self.search.options.is_robust, idiom)

    def _candidates(self, n_rows: int, deadline: float) -> list[Formula]:
        """Each lane's formulas, and a polished form of its best if that looks like a law."""
        candidates = [self.judge.constant, *self.found]
        for lane in self.lanes:
            formulas = lane.candidates(n_rows)
            candidates += formulas
            lawlike = _WORTH_POLISHING if lane.rules.is_law else _EXACT_IN_FLOAT32
            short = [each for each in formulas if len(each.numbers) <= _MOST_POLISHED_NUMBERS]
            if short and self._least_unexplained[lane.name] < lawlike and now() < deadline:
                errors = {
                    formula: self.judge.unexplained(formula, HURRIED_ROWS) for formula in short
                }
                candidates.append(self._polish(self.judge.rank(errors)[0]))
        return candidates
