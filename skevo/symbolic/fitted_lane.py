"""The objective of the default search: every child is screened, and the best are refined."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property, reduce
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from skevo.base.protocols import TrainingRows
from skevo.kernels.least_squares import Doubles
from skevo.kernels.threads import Threads
from skevo.symbolic.algebra import simplify
from skevo.symbolic.facts import FACT
from skevo.symbolic.formula import Formula, call, evaluate, number
from skevo.symbolic.genes import to_formula, to_tree
from skevo.symbolic.inputs import MARGIN, Input, centre_and_scale
from skevo.symbolic.lane import INITIAL_DEPTH, Lane, Options, stack
from skevo.symbolic.mutation import Material, mutate_children
from skevo.symbolic.patterns import Patterns, Recipes
from skevo.symbolic.refinement import OUTCOME, Descent, refine
from skevo.symbolic.rules import Rules, size_cost
from skevo.symbolic.screening import MOST_OFFERED_INPUTS, instructions_for, screen
from skevo.symbolic.terms import Workspace
from skevo.trees.brood import Brood
from skevo.trees.crossover import Bench
from skevo.trees.flat import NODE, Grammar, Indices, Nodes, fingerprints
from skevo.trees.functions import ADD, CONSTANT, FIRST_INPUT, MUL, arities
from skevo.trees.program import Columns

_MOST_TERMS = 64
_BATCH = 256
_SHARED_INSTRUCTIONS = 6000
# No prior keeps a law in check. One that leaves more than this unexplained is taken for an
# approximation, and has to be short and tame.
_CONVINCING = 1e-3
_SHORT, _TAME = 24, 25.0


class FittedLane(Lane):
    """Subclasses say how a tree is read: see `readings`."""

    recipes: ClassVar[Recipes]
    search_rows: ClassVar[int]
    refined_share: ClassVar[float]
    surviving_share: ClassVar[float]

    def __init__(self, rows: TrainingRows, options: Options, inputs: list[Input], rules: Rules):
        self.rows, self.options, self.inputs, self._all_rules = rows, options, inputs, rules
        self.anchors = {each.core for each in inputs if each.origin}
        self.target, self.weight = self.transform(rows)
        self.centre, self.scale = centre_and_scale(self.target, self.weight, rules.is_robust)
        self.columns, self.rules = self._sample(self.search_rows)
        self._input_facts = self._facts()
        width = min(2 * rules.max_size, rules.max_size + 100) + 2 * MOST_OFFERED_INPUTS
        limits = {"max_size": width, "max_depth": width, "initial_depth": INITIAL_DEPTH}
        symbols = [*options.functions, *self._terminals()]
        super().__init__(Grammar.of(arities(len(inputs)), symbols, CONSTANT, **limits))
        self._material = Material(
            Patterns.of(self.recipes, options.functions),
            self.grammar,
            self.columns,
            self._input_facts,
            MUL if rules.is_product else ADD,
        )
        self._memories: list[tuple[Workspace, tuple[Workspace, Descent]]] = []
        self.best_tree = np.empty(0, NODE)  # of the current population
        self._start_afresh()

    def transform(self, rows: TrainingRows) -> tuple[Doubles, Doubles]:
        """The target that the weighted terms add up to, and the rows' weights."""
        return rows.y, rows.weight

    @abstractmethod
    def read(self, tree: Nodes) -> Formula:
        """The simplified formula, of the features, that a fitted chain stands for."""

    def weighted_terms(self, tree: Nodes) -> Iterator[tuple[float, Formula]]:
        joint = 0
        while tree[joint]["size"] > 1:
            yield float(tree[joint + 1]["value"]), to_formula(tree, joint + 1)
            joint += 1 + tree[joint + 1]["size"]

    def weighted_sum(self, tree: Nodes) -> Formula:
        """What a chain fits to the target's column, of the inputs."""
        terms = [
            call("mul", weight, call("log", call("abs", term)) if self.rules.is_product else term)
            for weight, term in self.weighted_terms(tree)
        ]
        intercept = number(tree[tree[0]["size"] - 1]["value"])
        return reduce(lambda total, term: call("add", total, term), terms, intercept)

    def in_features(self, formula: Formula) -> Formula:
        inputs = {index: self.inputs[index].formula for index in formula.variables}
        return simplify(formula.substitute(inputs), self.anchors)

    def add_seed(self, formula: Formula) -> None:
        features = {index: self.inputs[index].inverse for index in formula.variables}
        self.seeds.append(to_tree(simplify(formula.substitute(features)), self.grammar.arity))

    def create(self, trees: Nodes, rows: Indices, key: int) -> None:
        super().create(trees, rows, key)
        self._start_afresh()

    def mutate(self, brood: Brood) -> None:
        mutate_children(brood, self._material, Bench.of(self.grammar))

    def is_progress(self, loss: float, record: float) -> bool:
        return loss < record - 2 * self.rules.node_cost

    def losses(self, trees: Nodes, rows: Indices, threads: Threads) -> Doubles:
        """A child that is a twin of another, or is not worth refining, gets the worst loss."""
        distinct = _first_of_each(fingerprints(trees, rows, CONSTANT))
        estimates = self._screen(trees, rows[distinct], threads)
        self.n_evaluations += len(distinct)
        ranked = distinct[np.argsort(estimates, kind="stable")]
        n_refined = max(2, round(self.refined_share * len(rows)))
        chosen = ranked[_first_of_each(fingerprints(trees, rows[ranked]))[:n_refined]]
        outcomes = self._refine(trees, rows[chosen], self.columns, self.rules, self.record, threads)
        self._note(trees, rows[chosen], outcomes)
        losses = np.full(len(rows), np.inf)
        losses[chosen] = outcomes["score"]
        return losses

    def candidates(self, n_rows: int) -> list[Formula]:
        trees = stack(self.front(), self.grammar.max_size)
        columns, rules = self._sample(n_rows)
        with Threads() as threads:
            outcomes = self._refine(trees, np.arange(len(trees)), columns, rules, np.inf, threads)
        return [self.read(tree) for tree in trees[self._is_admissible(outcomes)]]

    def _start_afresh(self) -> None:
        self.record, self.unexplained = np.inf, 1.0
        self._screened_columns = self.columns
        if self.rules.is_robust:
            self._tame_outliers(self.columns[-1] * np.median(self.columns[-2] / self.columns[-1]))

    def _note(self, trees: Nodes, rows: Indices, outcomes: NDArray[Any]) -> None:
        kept = outcomes[is_admissible := self._is_admissible(outcomes)]
        self.keep(
            trees, rows[is_admissible], kept["size"], kept["score"] - self._costs[kept["size"]]
        )
        best = outcomes["score"].argmin()
        if outcomes["score"][best] < self.record:
            self.record, self.unexplained = outcomes[["score", "unexplained"]][best].tolist()
            self.best_tree = trees[rows[best]].copy()
            if self.rules.is_robust:
                fitted = evaluate(self.weighted_sum(self.best_tree), self.columns[:-2])
                self._tame_outliers(np.nan_to_num(fitted) * self.columns[-1])
        if not self.rules.is_robust:
            least = float(kept["unexplained"].min(initial=np.inf))
            self.best_loss = min(self.best_loss, least * self.scale * self.scale)

    def _is_admissible(self, outcomes: NDArray[Any]) -> NDArray[np.bool_]:
        is_modest = (outcomes["size"] <= _SHORT) & (outcomes["swing"] < _TAME)
        is_credible = is_modest | (outcomes["unexplained"] < _CONVINCING) | (not self.rules.is_law)
        return is_credible & np.isfinite(outcomes["score"])

    def _tame_outliers(self, fitted: Doubles) -> None:
        """Screening is by least squares, so give it a target without the wildest residuals."""
        residuals = (self.columns[-2] - fitted) / self.columns[-1]
        error = float(np.sum(np.abs(residuals) * self.columns[-1] ** 2))
        self.best_loss = min(self.best_loss, error * self.scale)
        limit = 3 * np.quantile(np.abs(residuals), 0.6)
        self._screened_columns = self.columns.copy()
        self._screened_columns[-2] = fitted + residuals.clip(-limit, limit) * self.columns[-1]

    def _sample(self, n_rows: int) -> tuple[Columns, Rules]:
        """The inputs, then the target times the root of the weight, then that root."""
        X, weight = self.rows.X[:, :n_rows], self.weight[:n_rows]
        target = (self.target[:n_rows] - self.centre) / self.scale
        root = np.sqrt(weight / weight.sum())
        values = [each.values(X) for each in self.inputs]
        n_observations = self.rows.n_observations * len(weight) / len(self.weight)
        columns = np.array([*values, target * root, np.maximum(root, 1e-12)], np.float32)
        return columns, self._all_rules._replace(n_observations=float(n_observations))

    def _facts(self) -> NDArray[Any]:
        facts = np.zeros(len(self.inputs) + 2, FACT)
        ends = np.column_stack([self.rows.X.min(axis=1), self.rows.X.max(axis=1)])
        for index, each in enumerate(self.inputs):
            low, high = each.values(ends)
            margin = MARGIN * (high - low)
            if self.rules.is_law and low * high >= 0:  # an input of one sign keeps it
                margin = min(margin, abs(low) / 2, abs(high) / 2)
            core = each.core
            flags = each.scale != 1, each.centre != 0
            facts[index] = low - margin, high + margin, core.size, core.depth, *flags
        return facts

    def _terminals(self) -> list[int]:
        """Among many inputs, those that go with the target are drawn more often."""
        strength = np.square(self._correlations())
        extra = np.round(len(strength) * strength / max(strength.sum(), 1e-30)).astype(int)
        repeats = 1 + extra * (len(strength) > 2 * MOST_OFFERED_INPUTS)
        return np.repeat(FIRST_INPUT + np.arange(len(strength)), repeats).tolist()

    def _correlations(self) -> Doubles:
        centred = self.columns[:-2] - self.columns[:-2].mean(axis=1, keepdims=True)
        products = np.sum(centred * (self.columns[-2] * self.columns[-1]), axis=1)
        return products / np.maximum(centred.std(axis=1), 1e-30)

    def _memory(self, n_workers: int) -> list[tuple[Workspace, tuple[Workspace, Descent]]]:
        width, facts = self.grammar.max_size, self._input_facts
        n_terms = min(width // 2, _MOST_TERMS)
        while len(self._memories) < n_workers:
            room = _SHARED_INSTRUCTIONS + instructions_for(width, n_terms)
            single = Workspace.of(facts, 2 * (width + 3 * n_terms + 3), (1, n_terms), width)
            batch = Workspace.of(facts, room, (_BATCH, n_terms), width)
            self._memories.append((batch, (single, Descent.of(single))))
        return self._memories

    def _screen(self, trees: Nodes, rows: Indices, threads: Threads) -> Doubles:
        scores, memories = np.empty(len(rows)), self._memory(threads.count)
        data = self.rules, self._screened_columns, float(self.unexplained)

        def task(worker: int, start: int, stop: int) -> None:
            screen(trees, rows[start:stop], *data, memories[worker][0], scores[start:stop])

        threads.share(task, len(rows), work=len(rows) * 20 * (self.columns.shape[1] + 500))
        return scores

    def _refine(
        self,
        trees: Nodes,
        rows: Indices,
        columns: Columns,
        rules: Rules,
        bar: float,
        threads: Threads,
    ) -> NDArray[Any]:
        outcomes, memories = np.zeros(len(rows), OUTCOME), self._memory(threads.count)

        def task(worker: int, start: int, stop: int) -> None:
            memory = memories[worker][1]
            refine(
                trees, rows[start:stop], rules, columns, float(bar), memory, outcomes[start:stop]
            )

        threads.share(task, len(rows), work=trees["size"][rows, 0].sum() * 10 * columns.shape[1])
        return outcomes

    @cached_property
    def _costs(self) -> Doubles:
        return np.array(
            [size_cost(self.rules, max(size, 1)) for size in range(4 * self.grammar.max_size)]
        )


def _first_of_each(hashes: NDArray[np.uint64]) -> Indices:
    return np.sort(np.unique(hashes, return_index=True)[1])
