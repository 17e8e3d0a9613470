"""One island's search for a formula: the strategies take turns, and then one is selected."""

import math
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from skevo.base.fitted import Fitted
from skevo.formulas.curve import Curve
from skevo.formulas.evaluation import evaluate
from skevo.formulas.formula import Formula
from skevo.formulas.terms import without_bounds
from skevo.kernels.threads import Threads
from skevo.losses.yardstick import Yardstick, excess_errors
from skevo.storage.state import State, read_list
from skevo.symbolic.constraints.admissibility import Constraints
from skevo.symbolic.model.front import Front
from skevo.symbolic.model.reports import front_of
from skevo.symbolic.polishing.polisher import NEARLY_EXACT, Polisher
from skevo.symbolic.selection.finishing import HURRIED_ROWS, Finish
from skevo.symbolic.settings import TreeSettings
from skevo.symbolic.strategies import all_strategies
from skevo.symbolic.strategies.strategy import Emigrants, Strategy
from skevo.symbolic.strategies.views import views_of
from skevo.tables.rows import TrainingRows
from skevo.tables.sampling import hard_rows, stratified_sample

# These are rules of thumb.
# In a table too large for a sample, all rows are checked at these generations for hard ones.
_CHECKED_GENERATIONS, _LARGE_TABLE = (8, 40, 160, 640, 2560), 8192
# If a formula is exact on its sample but not on all rows, so many of the worst join the sample.
_COUNTEREXAMPLES = 8
# After an exact fit, a shorter one is sought for so many generations for each node beyond these.
_PATIENCE_PER_NODE, _SHORT_ENOUGH = 3, 10


class FormulaRun:
    """Implements `skevo.symbolic.islands.Island`."""

    def __init__(self, rows: TrainingRows, texts: list[str], settings: TreeSettings, seed: int):
        self._rows, self._texts, self._settings = rows, texts, settings
        self._yardstick = Yardstick.of(rows, settings.loss)
        self._given: list[Formula] = []
        self.constraints = Constraints(settings, rows)
        self._polisher = Polisher.of(rows, self._yardstick, settings)
        self._constant = self.constraints.mended(self._yardstick.constant)
        self.stop_reason = _nothing_to_learn(rows)
        self._strategies: list[Strategy] = []
        if not self.stop_reason:
            views = views_of(rows, settings)
            for kind in all_strategies():
                self._strategies += kind.start(rows, settings, seed, views)
        self._credit = dict.fromkeys(self._strategies, 0.0)
        self._best_standing = math.inf
        self._found: list[Formula] = []  # These are candidates beside those of the strategies.
        self._checked_records = {math.inf}
        self._generation = 0
        self._best_loss = self._last_generation = math.inf
        self._hard = np.empty(0, np.int64)
        self._hurried_sample = rows.head(HURRIED_ROWS)
        self._look_for_hard_rows(self._constant)

    @property
    def n_evaluations(self) -> int:
        return sum(each.n_evaluations for each in self._strategies)

    @property
    def standing(self) -> tuple[float, float]:
        is_exact = self._last_generation < math.inf
        return -math.inf if is_exact else self._best_standing, self._best_loss

    def start_from(self, formula: Formula) -> None:
        """Take a user's formula as a seed and, with its numbers refitted, as a candidate."""
        formula = self.constraints.mended(self._without_guards(formula))
        if fault := self.constraints.fault(formula):
            raise ValueError(f"It breaks {fault}.")
        X = self._hurried_sample.X
        if not all(np.isfinite(evaluate(part, X)).all() for part in formula.walk()):
            raise ValueError("It is undefined on some training rows.")
        self._given.append(formula)
        if self._settings.least_squares:
            curve = Curve.of(formula, self._polisher.idiom.anchors)
            self._given.append(
                self._polisher.refit(curve, self._polisher.sample(self._hard)).formula
            )
        for strategy in self._strategies:
            for each in self._given[-2:]:
                strategy.add_formula(each)

    def resume(self, previous: Fitted, population: State) -> None:
        """Go on from an earlier fit. Its trees are scored anew, as the rows may be others."""
        front = front_of(previous)
        share = self._yardstick.unexplained(front.entry.formula, self._rows.as_predicted())
        are_same_rows = math.isclose(self._yardstick.in_units(share), front.entry.loss)
        if are_same_rows:
            self._best_loss = float(previous.history["best_loss"].iloc[-1])
        found = [self._without_guards(entry.formula) for entry in front.entries]
        self.go_on_from(found, population, len(previous.history))

    def go_on_from(self, found: list[Formula], population: State, generation: int) -> None:
        self._found, self._generation = self._found + found, generation
        for strategy in self._strategies:
            stored = (
                read_list(population, strategy.name, str) if strategy.name in population else []
            )
            strategy.resume(stored, self._texts, generation)

    def step(self, threads: Threads) -> dict[str, Any]:
        if not self._strategies:
            self._note_loss(self._constant)
            return {"best_loss": self._best_loss, "mean_size": 1.0}
        strategy = self._next_turn()
        strategy.learn_from(self._strategies)
        strategy.step(threads)
        evolution = strategy.evolution
        sizes = evolution.population.tree_sizes(evolution.population.members)
        self._track_loss(strategy)
        is_settled = evolution.n_stalled >= 2 and evolution.record not in self._checked_records
        if strategy.unexplained < NEARLY_EXACT and is_settled:
            self._checked_records.add(evolution.record)
            self._check_exact(strategy)
        if self._generation >= self._last_generation:
            self.stop_reason = "exact_fit"
        self._generation += 1
        if self._generation in _CHECKED_GENERATIONS and len(self._rows.y) > _LARGE_TABLE:
            leader = max(self._strategies, key=lambda each: each.search_rows)
            self._look_for_hard_rows(leader.best_formula())
        return {"best_loss": self._best_loss, "mean_size": sizes.mean(), **evolution.rates}

    def emigrants(self) -> dict[str, Emigrants]:
        return {each.name: each.emigrants() for each in self._strategies}

    def welcome(self, emigrants: Sequence[dict[str, Emigrants]]) -> None:
        """Give each strategy the trees of the island on which its like has done best."""
        for strategy in self._strategies:
            best = min((each[strategy.name] for each in emigrants), key=attrgetter("score"))
            strategy.welcome(best.trees)

    def offers(self, seconds: float) -> list[Formula]:
        """List the formulas of its front, the best first."""
        finish = self._finish(seconds)
        return finish.ranked(self._shortlist(finish))

    def finish(self, seconds: float, offers: list[Formula] | None = None) -> Front:
        finish = self._finish(seconds)
        candidates = offers or self._shortlist(finish)
        return finish.front(candidates, has_searched=bool(self._strategies))

    def checkpoint(self) -> Callable[[], State]:
        writers = {each.name: each.checkpoint(self._texts) for each in self._strategies}
        return lambda: {name: write() for name, write in writers.items()}

    def _finish(self, seconds: float) -> Finish:
        return Finish(self._polisher, self.constraints, self._given, self._hard, seconds)

    def _shortlist(self, finish: Finish) -> list[Formula]:
        evolved = [
            formula for each in self._strategies for formula in each.candidates(finish.sample)
        ]
        return finish.shortlist(self._found + evolved, has_searched=bool(self._strategies))

    def _without_guards(self, formula: Formula) -> Formula:
        can_write = self._settings.function_set.can_write(formula)
        return formula if can_write else without_bounds(formula)

    def _next_turn(self) -> Strategy:
        """Pick the strategy that is furthest behind its share of the generations."""
        shares = {each: each.share(self._generation, self._strategies) for each in self._strategies}
        for strategy, share in shares.items():
            self._credit[strategy] += share
        chosen = max(self._credit, key=self._credit.__getitem__)
        self._credit[chosen] -= sum(shares.values())
        return chosen

    def _track_loss(self, strategy: Strategy) -> None:
        own = strategy.own_loss()
        if own is not None:
            self._best_loss = min(self._best_loss, own)
        elif strategy.standing.score < self._best_standing:
            self._note_loss(strategy.best_formula())
        self._best_standing = min(self._best_standing, strategy.standing.score)

    def _note_loss(self, formula: Formula) -> None:
        unexplained = self._yardstick.unexplained(formula, self._hurried_sample)
        self._best_loss = min(self._best_loss, self._yardstick.in_units(unexplained))

    def _check_exact(self, strategy: Strategy) -> None:
        """Polish a formula that fits its sample, and end the run soon if it fits every row."""
        formula = self._polisher.exact_form(strategy.best_formula(), self._hard)
        if formula in self._found or self.constraints.fault(formula):
            return
        self._found.append(formula)
        excess = excess_errors(formula, self._rows)
        if excess.max() <= 1:
            self._note_loss(formula)
            patience = _PATIENCE_PER_NODE * max(formula.size - _SHORT_ENOUGH, 0)
            self._last_generation = min(self._last_generation, self._generation + patience)
        elif np.median(excess) <= 1:
            worst = np.argsort(-excess, kind="stable")[:_COUNTEREXAMPLES]
            self._take_in(worst[excess[worst] > 1], are_counterexamples=True)

    def _look_for_hard_rows(self, formula: Formula) -> None:
        if len(self._rows.y) > _LARGE_TABLE:
            hard = hard_rows(
                self._yardstick.row_losses(evaluate(formula, self._rows.X), self._rows)
            )
            self._take_in(hard, are_counterexamples=False)

    def _take_in(self, rows: np.ndarray, are_counterexamples: bool) -> None:
        if len(np.setdiff1d(rows, self._hard)):
            self._hard = np.union1d(self._hard, rows)
            self._hurried_sample = stratified_sample(self._rows, HURRIED_ROWS, self._hard)
        for strategy in self._strategies:
            strategy.take_in(rows, are_counterexamples)


def _nothing_to_learn(rows: TrainingRows) -> str | None:
    if rows.y.min() == rows.y.max():
        return "exact_fit"
    return None if len(rows.X) else "no_features"
