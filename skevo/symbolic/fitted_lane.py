"""The objective of the default search: every child is screened, and the best are refined."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from skevo.formulas.algebra import Idiom, simplify
from skevo.formulas.formula import Formula, call, evaluate, number
from skevo.kernels.arrays import Doubles
from skevo.kernels.threads import Threads
from skevo.search.loop import Settings
from skevo.symbolic.fitter import Fitter
from skevo.symbolic.genes import to_formula, to_tree
from skevo.symbolic.lane import INITIAL_DEPTH, Lane, Options, stack
from skevo.symbolic.mutation import Material, mutate_children
from skevo.symbolic.patterns import Patterns, Recipes
from skevo.symbolic.rules import size_cost
from skevo.symbolic.screening import MOST_OFFERED_INPUTS
from skevo.symbolic.terms import next_joint
from skevo.symbolic.view import Sample, View
from skevo.trees.crossover import Bench
from skevo.trees.flat import NODE, Grammar, Indices, Nodes, distinct
from skevo.trees.functions import ADD, CONSTANT, FIRST_INPUT, MUL, arities
from skevo.trees.offspring import Brood

_MANY_INPUTS = 24
_LAW_RESTART = 12  # a law is found soon or not at all
# No prior keeps a law in check. One that leaves more than this unexplained is taken for an
# approximation, and has to be short and tame.
_CONVINCING = 1e-3
_SHORT, _TAME = 24, 25.0


class FittedLane(Lane):
    """Subclasses say how a tree is read: see `readings`."""

    recipes: ClassVar[Recipes]
    search_rows: ClassVar[int]
    refined_share: ClassVar[float]  # of a generation
    surviving_share: ClassVar[float]

    def __init__(self, view: View, options: Options) -> None:
        self.view, self.sample = view, view.sample(self.search_rows)
        self.rules = rules = self.sample.rules
        anchors = {each.core for each in view.inputs if each.origin}
        self.idiom = Idiom(anchors, swaps_waves=options.allows("sin", "cos"))
        # A child may outgrow `max_size` until screening has pruned it.
        room = min(2 * rules.max_size, rules.max_size + 100) + 2 * MOST_OFFERED_INPUTS
        limits = {"max_size": room, "max_depth": room, "initial_depth": INITIAL_DEPTH}
        symbols = [*options.functions, *self._terminals()]
        grammar = Grammar.of(arities(len(view.inputs)), symbols, CONSTANT, **limits)
        super().__init__(grammar, [each.code for each in view.inputs])
        patterns = Patterns.of(self.recipes, options.functions, MUL if rules.is_product else ADD)
        self._material = Material(patterns, grammar, self.sample.columns, view.facts())
        self._fitter = Fitter(self._material.input_facts, room)
        self._start_afresh()

    @abstractmethod
    def read(self, tree: Nodes) -> Formula:
        """The simplified formula, of the features, that a fitted chain stands for."""

    def weighted_terms(self, tree: Nodes) -> Iterator[tuple[float, Formula]]:
        joint = 0
        while tree[joint]["size"] > 1:
            yield float(tree[joint + 1]["value"]), to_formula(tree, joint + 1)
            joint = next_joint(tree, joint)

    def weighted_sum(self, tree: Nodes) -> Formula:
        """What a chain fits to the view's target, of the inputs."""
        terms = [
            call("mul", weight, call("log", call("abs", term)) if self.rules.is_product else term)
            for weight, term in self.weighted_terms(tree)
        ]
        return reduce(partial(call, "add"), terms, number(tree[tree[0]["size"] - 1]["value"]))

    def in_features(self, formula: Formula) -> Formula:
        inputs = {index: self.view.inputs[index].formula for index in formula.variables}
        return simplify(formula.substitute(inputs), self.idiom)

    def add_seed(self, formula: Formula) -> None:
        features = {index: self.view.inputs[index].inverse for index in formula.variables}
        in_inputs = simplify(formula.substitute(features), self.idiom._replace(anchors=()))
        self.seeds.append(to_tree(in_inputs, self.grammar.arity))

    def adapt(self, settings: Settings) -> Settings:
        n_survivors = max(2, round(self.surviving_share * settings.population_size))
        restart_after = settings.restart_after
        if restart_after and self.rules.is_law:
            restart_after = min(restart_after, _LAW_RESTART)
        return replace(settings, n_survivors=n_survivors, restart_after=restart_after)

    def create(self, trees: Nodes, rows: Indices, grammar: Grammar, key: int) -> None:
        super().create(trees, rows, grammar, key)
        self._start_afresh()

    def mutate(self, brood: Brood) -> None:
        mutate_children(brood, self._material, Bench.of(self.grammar))

    def is_progress(self, loss: float, record: float) -> bool:
        return loss < record - 2 * self.rules.node_cost

    def losses(self, trees: Nodes, rows: Indices, threads: Threads) -> Doubles:
        """A child that is a twin of another, or is not worth refining, gets the worst loss."""
        firsts = distinct(trees, rows, CONSTANT)
        self.n_evaluations += len(firsts)
        estimates = self._fitter.screen(
            trees, rows[firsts], self._screened, self.unexplained, threads
        )
        ranked = firsts[np.argsort(estimates, kind="stable")]
        n_refined = max(2, round(self.refined_share * len(rows)))
        chosen = ranked[distinct(trees, rows[ranked])[:n_refined]]
        outcomes = self._fitter.refine(trees, rows[chosen], self.sample, self._record, threads)
        self._note(trees, rows[chosen], outcomes)
        losses = np.full(len(rows), np.inf)
        losses[chosen] = outcomes["score"]
        return losses

    def candidates(self, n_rows: int) -> list[Formula]:
        return [self.read(tree) for tree in self.refitted_front(n_rows)]

    def refitted_front(self, n_rows: int) -> Nodes:
        trees = stack(self.front(), self.grammar.max_size)
        has_more_rows = min(n_rows, len(self.view.rows.y)) > 1.5 * self.search_rows
        return self.refitted(trees, self.view.sample(n_rows)) if has_more_rows else trees

    def refitted(self, trees: Nodes, sample: Sample) -> Nodes:
        """Those that are still admissible."""
        with Threads() as threads:
            outcomes = self._fitter.refine(trees, np.arange(len(trees)), sample, np.inf, threads)
        return trees[self._is_admissible(outcomes)]

    def prune_largest(self) -> None:
        """Drop term after term from the largest remembered tree, and remember each result.

        The search passes through the small sizes early, so these are often better.
        """
        trees, row = stack(self.front()[-1:], self.grammar.max_size), np.zeros(1, np.int64)
        limit = self.rules.max_size
        with Threads() as threads:
            while len(trees) and limit > 1:
                smaller = replace(self._screened, rules=self.rules._replace(max_size=limit))
                self._fitter.screen(trees, row, smaller, self.unexplained, threads)
                outcomes = self._fitter.refine(trees, row, self.sample, np.inf, threads)
                self._remember(trees, row, outcomes)
                limit = min(limit, int(outcomes["size"][0])) - 1

    def _start_afresh(self) -> None:
        """Forget the best tree of the current population."""
        self.best_tree, self._record, self.unexplained = np.empty(0, NODE), np.inf, 1.0
        self._screened = self.sample
        if self.rules.is_robust:
            self._screen_around(np.zeros_like(self.sample.target))

    def _remember(self, trees: Nodes, rows: Indices, outcomes: NDArray[Any]) -> None:
        is_admissible = self._is_admissible(outcomes)
        kept = outcomes[is_admissible]
        costs = [size_cost(self.rules, size) for size in kept["size"].tolist()]
        self.keep(trees, rows[is_admissible], kept["size"], kept["score"] - costs)

    def _note(self, trees: Nodes, rows: Indices, outcomes: NDArray[Any]) -> None:
        self._remember(trees, rows, outcomes)
        best = outcomes["score"].argmin()
        if outcomes["score"][best] < self._record:
            self._record, self.unexplained = outcomes[["score", "unexplained"]][best].tolist()
            self.best_tree = trees[rows[best]].copy()
            if self.rules.is_robust:
                fitted = evaluate(self.weighted_sum(self.best_tree), self.sample.inputs)
                self._screen_around(np.nan_to_num(fitted))

    def _is_admissible(self, outcomes: NDArray[Any]) -> NDArray[np.bool_]:
        is_admissible = np.isfinite(outcomes["score"])
        if self.rules.is_law:
            is_modest = (outcomes["size"] <= _SHORT) & (outcomes["swing"] < _TAME)
            is_admissible &= is_modest | (outcomes["unexplained"] < _CONVINCING)
        return is_admissible

    def _screen_around(self, fitted: Doubles) -> None:
        """Screening is by least squares, so give it a target without the wildest residuals."""
        residuals = self.sample.target - fitted
        limit = 3 * np.quantile(np.abs(residuals), 0.6)
        self._screened = self.sample.with_target(fitted + residuals.clip(-limit, limit))

    def _terminals(self) -> list[int]:
        """Among many inputs, those that go with the target are drawn more often."""
        symbols = FIRST_INPUT + np.arange(len(self.view.inputs))
        if len(symbols) <= _MANY_INPUTS:
            return symbols.tolist()
        strength = np.nan_to_num(np.square(self.sample.correlations()), posinf=0.0)
        extra = np.round(len(symbols) * strength / max(strength.sum(), 1e-30)).astype(int)
        return np.repeat(symbols, 1 + extra).tolist()
