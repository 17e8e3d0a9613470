"""One fit of a tree regressor: its populations, its best formulas, and its stored state."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from skevo.base.protocols import State, TrainingRows
from skevo.formulas.formula import Formula
from skevo.kernels.clock import now
from skevo.kernels.random import derive_key
from skevo.kernels.threads import Threads
from skevo.search.loop import Evolution, Settings
from skevo.search.methods import Method
from skevo.storage.state import read_array, read_integer, read_list, read_state, read_text
from skevo.symbolic.choice import Judge
from skevo.symbolic.front import Front, formula_from_state, formula_to_state
from skevo.symbolic.lane import Lane, Options, PlainLane

# The final formulas are refitted and sifted on this many rows; on fewer if time is short.
FINAL_ROWS, HURRIED_ROWS = 32_768, 4096
_SHORT_TIME, _GRACE_SECONDS = 2.0, 0.1


@dataclass(frozen=True)
class Search:
    """The estimator's parameters, checked."""

    options: Options
    method: Method
    settings: Settings
    seed: int


class Run(ABC):
    def __init__(self, rows: TrainingRows, search: Search, lanes: Sequence[Lane]) -> None:
        self.rows, self.search, self.lanes = rows, search, lanes
        self.judge = Judge(rows, search.options)
        self.stop_reason: str | None = None
        self.generation, self.earlier_evaluations, self.best_loss = 0, 0, math.inf
        self.found: list[Formula] = []  # beside those that the lanes remember

    @abstractmethod
    def step(self, threads: Threads) -> dict[str, Any]: ...

    @property
    def n_evaluations(self) -> int:
        return self.earlier_evaluations + sum(lane.n_evaluations for lane in self.lanes)

    def start_from(self, formula: Formula) -> None:
        self.found.append(formula)
        for lane in self.lanes:
            lane.add_seed(formula)

    def finish(self, seconds: float) -> Front:
        deadline = now() + max(seconds, _GRACE_SECONDS)
        n_rows = HURRIED_ROWS if seconds < _SHORT_TIME else FINAL_ROWS
        front = self.judge.front(self._candidates(n_rows, deadline), n_rows, deadline)
        self.found = [entry.formula for entry in front.entries]
        return front

    def to_state(self) -> State:
        return {
            "generation": self.generation,
            "n_evaluations": self.n_evaluations,
            "signature": self._signature(),
            "best_loss": np.array([self.best_loss]),
            "found": [formula_to_state(formula) for formula in self.found],
            "lanes": {
                lane.name: lane.to_state(each.population.trees, each.population.members)
                for lane, each in zip(self.lanes, self.evolutions, strict=True)
            },
        }

    def resume(self, state: State) -> None:
        """Each lane's next generation scores its stored trees anew, as the rows may be others."""
        self.generation = read_integer(state, "generation")
        self.earlier_evaluations = read_integer(state, "n_evaluations")
        if read_text(state, "signature") == self._signature():
            self.best_loss = min(self.best_loss, read_array(state, "best_loss", float, [1]).item())
        found = read_list(state, "found", dict)
        self.found += [formula_from_state(formula, len(self.rows.X)) for formula in found]
        stored = read_state(state, "lanes")
        for lane, evolution in zip(self.lanes, self.evolutions, strict=True):
            evolution.generation = self.generation
            if lane.name in stored:
                lane.resume(read_state(stored, lane.name))

    @cached_property
    def evolutions(self) -> list[Evolution]:
        method, seed = self.search.method, self.search.seed
        return [
            Evolution(lane, method, lane.adapt(self.search.settings), derive_key(seed, lane.name))
            for lane in self.lanes
        ]

    def _history_row(self, evolution: Evolution) -> dict[str, Any]:
        sizes = evolution.population.tree_sizes(evolution.population.members)
        return {"best_loss": self.best_loss, "mean_size": sizes.mean(), **evolution.rates}

    def _candidates(self, n_rows: int, deadline: float) -> list[Formula]:
        return self.found + [formula for lane in self.lanes for formula in lane.candidates(n_rows)]

    def _signature(self) -> str:
        """Tells whether a stored loss was measured on these rows, and in this way."""
        rows = self.rows.head(1000)
        digest = hashlib.sha256(np.vstack([rows.X, rows.y, rows.weight]).tobytes())
        return f"{self.search.options.loss} {digest.hexdigest()[:16]}"


class ConstantRun(Run):
    """For a table with nothing to learn."""

    def __init__(self, rows: TrainingRows, search: Search) -> None:
        super().__init__(rows, search, [])
        self.stop_reason = "exact_fit" if rows.y.min() == rows.y.max() else "no_features"
        self.found.append(self.judge.constant)

    def step(self, threads: Threads) -> dict[str, Any]:
        self.best_loss = self.judge.loss(self.judge.unexplained(self.judge.constant, FINAL_ROWS))
        return {"best_loss": self.best_loss, "mean_size": 1.0}


class PlainRun(Run):
    """The papers' search: one population, and its formulas as they stand."""

    def __init__(self, rows: TrainingRows, search: Search) -> None:
        super().__init__(rows, search, [PlainLane(rows, search.options)])

    def step(self, threads: Threads) -> dict[str, Any]:
        (evolution,) = self.evolutions
        evolution.step(threads)
        self.generation += 1
        self.best_loss = min(self.best_loss, float(evolution.record))
        return self._history_row(evolution)
