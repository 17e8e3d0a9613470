"""The papers' strategy: trees are scored as they stand, on the features as they are."""

from dataclasses import replace

import numpy as np

from skevo.formulas.formula import Formula
from skevo.kernels.arrays import Doubles
from skevo.kernels.threads import Threads
from skevo.symbolic.settings import TreeSettings
from skevo.symbolic.strategies.strategy import INITIAL_DEPTH, Strategy
from skevo.tables.rows import TrainingRows
from skevo.trees.encoding import to_formula, to_tree
from skevo.trees.flat import Grammar, Indices, Nodes, count_distinct, sizes_of
from skevo.trees.scoring import FusedScorer
from skevo.trees.symbols import CONSTANT, FIRST_INPUT, arities, symbols_of


class PlainStrategy(Strategy):
    name = "plain"

    def __init__(self, rows: TrainingRows, settings: TreeSettings, seed: int) -> None:
        arity = arities(len(rows.X))
        symbols = [*symbols_of(settings.function_set), *range(FIRST_INPUT, len(arity))]
        limits = {"max_size": settings.max_size, "max_depth": settings.max_depth}
        grammar = Grammar.of(arity, symbols, -1, initial_depth=INITIAL_DEPTH, **limits)
        super().__init__(grammar, replace(settings, mutant_share=0.0), seed)
        self._spread = settings.loss.scale_of(rows.y, rows.weight)[1]
        with np.errstate(over="ignore"):
            columns = np.vstack([rows.X, rows.y, rows.weight / len(rows.y)], dtype=np.float32)
        self._scorer = FusedScorer(
            columns, settings.loss.of_predictions(self._spread), self.defined
        )

    @classmethod
    def suits(cls, rows: TrainingRows, settings: TreeSettings) -> bool:
        return not settings.least_squares

    def add_formula(self, formula: Formula) -> None:
        self.seeds.append(to_tree(formula, self.defined))

    def losses(self, trees: Nodes, rows: Indices, threads: Threads) -> Doubles:
        losses = self._scorer(trees, rows, threads)
        self.n_evaluations += count_distinct(trees, rows, CONSTANT)  # Twins cost nothing.
        self.archive.add(trees, rows, sizes_of(trees, rows), losses)
        return losses

    def own_loss(self) -> float:
        loss = self.settings.loss
        return loss.in_units(loss.unexplained(self.evolution.record), self._spread)

    def best_formula(self) -> Formula:
        population = self.evolution.population
        return to_formula(population.trees[population.best()], 0, self.defined)

    def candidates(self, sample: TrainingRows) -> list[Formula]:
        return [to_formula(tree, 0, self.defined) for tree in self.archive.front()]
