"""One fit of a tree regressor: which lane evolves next, when to stop, and what to hand over."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from skevo.base.clock import now
from skevo.base.protocols import State, TrainingRows
from skevo.base.state import read_array, read_integer, read_list, read_state
from skevo.kernels.least_squares import Doubles
from skevo.kernels.random import derive_key
from skevo.kernels.threads import Threads
from skevo.search.loop import Evolution, Settings
from skevo.search.methods import Method
from skevo.symbolic.choice import Judge
from skevo.symbolic.fitted_lane import FittedLane
from skevo.symbolic.formula import Formula
from skevo.symbolic.front import Front, formula_from_state, formula_to_state
from skevo.symbolic.lane import Lane, Options, PlainLane
from skevo.symbolic.polish import polish
from skevo.symbolic.readings import ProductLawLane, SumLawLane, TableLane, rules_for
from skevo.symbolic.rules import EXACT

# The final formulas are refitted and sifted on this many rows; on fewer if time is short.
_FINAL_ROWS, _HURRIED_ROWS, _SHORT_TIME = 32_768, 4096, 2.0
_GRACE_SECONDS = 0.1

# Shares of the generations for the table, sum law and product law lanes.
_OPENING, _IF_LAWLIKE, _IF_NOISY = (1, 0.1, 0.3), (1, 1.5, 4.5), (1, 0.03, 0.06)
_OPENING_GENERATIONS = 140
_LAW_RESTART = 12

# Shares of the target's variance that a formula leaves unexplained.
_WORTH_POLISHING = 0.05
_LAWLIKE = 0.003
_EXACT_IN_FLOAT32 = 1e-8
_PERFECT = 1e-20

_MOST_POLISHED_NUMBERS = 12
# After an exact fit, the search for a shorter one goes on so long for each node beyond these.
_PATIENCE_PER_NODE, _SHORT_ENOUGH = 3, 10
_PATIENCE_IF_IMPERFECT = 60


class PlainRun:
    """The papers' search: one population, and its formulas as they stand."""

    def __init__(
        self, rows: TrainingRows, options: Options, method: Method, settings: Settings, seed: int
    ) -> None:
        self.rows, self.options = rows, options
        self.judge = Judge(rows, options, rules_for(rows, options))
        self.stop_reason: str | None = None
        self.generation, self.earlier_evaluations, self.best_loss = 0, 0, math.inf
        self.found: list[Formula] = []  # beside those that the lanes remember
        self.lanes: Sequence[Lane] = []
        if rows.y.min() == rows.y.max() or not len(rows.X):
            self.stop_reason = "exact_fit" if rows.y.min() == rows.y.max() else "no_features"
            self._note(self.judge.constant)
        else:
            self.lanes = self._open_lanes()
        self.evolutions = [
            Evolution(lane, method, self._adapt(settings, lane), derive_key(seed, lane.name))
            for lane in self.lanes
        ]

    @property
    def n_evaluations(self) -> int:
        return self.earlier_evaluations + sum(lane.n_evaluations for lane in self.lanes)

    def start_from(self, formula: Formula) -> None:
        self.found.append(formula)
        for lane in self.lanes:
            lane.add_seed(formula)

    def step(self, threads: Threads) -> dict[str, Any]:
        if not self.lanes:
            return {"best_loss": self.best_loss, "mean_size": 1.0}
        evolution = self._evolve(threads)
        self.generation += 1
        self.best_loss = min(self.best_loss, self.lanes[0].best_loss)
        sizes = evolution.population.tree_sizes(evolution.population.members)
        return {"best_loss": self.best_loss, "mean_size": sizes.mean(), **evolution.rates}

    def finish(self, seconds: float) -> Front:
        deadline = now() + max(seconds, _GRACE_SECONDS)
        n_rows = _HURRIED_ROWS if seconds < _SHORT_TIME else _FINAL_ROWS
        front = self.judge.front(self._candidates(n_rows, deadline), n_rows, deadline)
        self.found = [front.formula]
        return front

    def to_state(self) -> State:
        populations = [evolution.population for evolution in self.evolutions]
        return {
            "generation": self.generation,
            "n_evaluations": self.n_evaluations,
            "rows_and_loss": np.array([self._signature(), self.best_loss]),
            "found": [formula_to_state(formula) for formula in self.found],
            "lanes": {
                lane.name: lane.to_state(population.trees, population.members)
                for lane, population in zip(self.lanes, populations, strict=True)
            },
        }

    def resume(self, state: State) -> None:
        """Each lane's next generation scores its stored trees anew, as the rows may be others."""
        self.generation = read_integer(state, "generation")
        self.earlier_evaluations = read_integer(state, "n_evaluations")
        signature, best_loss = read_array(state, "rows_and_loss", float, [2])
        if signature == self._signature():
            self.best_loss = min(self.best_loss, float(best_loss))
        found = read_list(state, "found", dict)
        self.found += [formula_from_state(formula, len(self.rows.X)) for formula in found]
        stored = read_state(state, "lanes")
        for lane, evolution in zip(self.lanes, self.evolutions, strict=True):
            evolution.generation = self.generation
            if lane.name in stored:
                lane.resume(read_state(stored, lane.name))

    def _open_lanes(self) -> Sequence[Lane]:
        return [PlainLane(self.rows, self.options)]

    def _adapt(self, settings: Settings, lane: Any) -> Settings:
        return replace(settings, mutant_share=0.0)

    def _evolve(self, threads: Threads) -> Evolution:
        self.evolutions[0].step(threads)
        return self.evolutions[0]

    def _candidates(self, n_rows: int, deadline: float) -> list[Formula]:
        return self.found + [formula for lane in self.lanes for formula in lane.candidates(n_rows)]

    def _note(self, formula: Formula) -> float:
        unexplained = self.judge.unexplained(formula, _FINAL_ROWS)
        self.found.append(formula)
        self.best_loss = min(self.best_loss, self.judge.loss(unexplained))
        return unexplained

    def _signature(self) -> float:
        """Tells whether a stored loss was measured on these rows, and in this way."""
        return float(derive_key(self.rows.y[:1000].tobytes().hex(), self.options.loss) >> 11)


class FittedRun(PlainRun):
    """The default search: three readings take turns, and the data decide their shares."""

    lanes: Sequence[FittedLane]

    def _open_lanes(self) -> Sequence[FittedLane]:
        readings: list[Any] = [TableLane, SumLawLane]
        readings += [ProductLawLane] * ProductLawLane.suits(self.rows, self.options)
        self.credit: Doubles = np.zeros(len(readings))
        self.least_unexplained, self.last_generation = 1.0, math.inf
        self.checked = {math.inf}
        return [reading(self.rows, self.options) for reading in readings]

    def _adapt(self, settings: Settings, lane: FittedLane) -> Settings:
        n_survivors = max(2, round(lane.surviving_share * settings.population_size))
        restart_after = settings.restart_after
        if restart_after and lane.rules.is_law:
            restart_after = min(restart_after, _LAW_RESTART)
        return replace(settings, n_survivors=n_survivors, restart_after=restart_after)

    def _evolve(self, threads: Threads) -> Evolution:
        shares = _OPENING if self.generation < _OPENING_GENERATIONS else _IF_NOISY
        shares = _IF_LAWLIKE if self.least_unexplained < _LAWLIKE else shares
        self.credit += np.divide(shares[: len(self.lanes)], sum(shares[: len(self.lanes)]))
        turn = int(self.credit.argmax()) if self.lanes[0].n_evaluations else 0
        self.credit[turn] -= 1
        lane, evolution = self.lanes[turn], self.evolutions[turn]
        evolution.step(threads)

        self.least_unexplained = min(self.least_unexplained, lane.unexplained)
        is_settled = evolution.n_stalled >= 2 and evolution.record not in self.checked
        if lane.unexplained < _EXACT_IN_FLOAT32 and is_settled:
            self.checked.add(evolution.record)
            self._check_exact(self._polish(lane.read(lane.best_tree)))
        if self.generation >= self.last_generation:
            self.stop_reason = "exact_fit"
        return evolution

    def _check_exact(self, formula: Formula) -> None:
        if not self.judge.admits(formula):
            return
        unexplained = self._note(formula)
        if unexplained < EXACT:
            patience = _PATIENCE_PER_NODE * max(formula.size - _SHORT_ENOUGH, 0)
            patience += _PATIENCE_IF_IMPERFECT * (unexplained > _PERFECT)
            self.last_generation = min(self.last_generation, self.generation + patience)

    def _polish(self, formula: Formula) -> Formula:
        anchors = set().union(*(lane.anchors for lane in self.lanes))
        return polish(formula, self.rows, self.options.is_robust, anchors)

    def _candidates(self, n_rows: int, deadline: float) -> list[Formula]:
        judge, candidates = self.judge, [self.judge.constant, *self.found]
        for lane in self.lanes:
            formulas = lane.candidates(n_rows)
            candidates += formulas
            short = [
                formula for formula in formulas if len(formula.numbers) <= _MOST_POLISHED_NUMBERS
            ]
            if short and self.least_unexplained < _WORTH_POLISHING and now() < deadline:
                errors = {formula: judge.unexplained(formula, _HURRIED_ROWS) for formula in short}
                best = judge.rank(errors)[0]
                if errors[best] < (_WORTH_POLISHING if lane.rules.is_law else _EXACT_IN_FLOAT32):
                    candidates.append(self._polish(best))
        return candidates
