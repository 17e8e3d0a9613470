"""Step a population of trees for `evolve`."""

import numpy as np

from skevo.kernels.arrays import Doubles
from skevo.kernels.threads import Threads
from skevo.search.loop import Evolution, EvolutionSettings
from skevo.search.methods import Method
from skevo.search.objective import Objective
from skevo.search.problem import Problem
from skevo.search.result import Generation
from skevo.search.scoring import Evaluator
from skevo.search.settings import RunSettings
from skevo.trees.flat import Grammar, Indices, Nodes
from skevo.trees.text import FlatTrees


class TreeSearch(Objective):
    """It stands between the loop and the problem, to bring in the founders and the evaluator."""

    def __init__(
        self,
        problem: Problem,
        method: Method,
        tournament_size: int,
        run: RunSettings,
        evaluator: Evaluator,
    ) -> None:
        self._problem, self._evaluator, self._grammar = problem, evaluator, problem.grammar
        self._names = problem._names
        self._founders = problem._flatten(run.founders)
        for place, tree in enumerate(self._founders):
            problem._check_limits(tree, f"population[{place}]")
        settings = EvolutionSettings(
            method=method,
            population_size=run.population_size,
            tournament_size=tournament_size,
            cache=run.cache,
            restart_after=run.fixed_restart,
            elitism=run.elitism,
        )
        self._evolution = Evolution(self._grammar, settings, run.seed)
        self._members: FlatTrees | None = None

    def step(self, threads: Threads) -> Generation:
        evolution, population = self._evolution, self._evolution.population
        evolution.step(self, threads)
        self._members = FlatTrees(population.trees, population.members, self._names, self._grammar)
        sizes = np.flatnonzero(evolution.fragment_counts)
        return Generation(
            self._members,
            population.loss[population.members],
            population.loss[evolution.scored],
            {
                "mean_size": population.tree_sizes(population.members).mean(),
                "restarted": evolution.age == 1 and evolution.generation > 1,
                **evolution.rates,
            },
            fragment_sizes=np.column_stack([sizes, evolution.fragment_counts[sizes]]),
        )

    @property
    def grammar(self) -> Grammar:
        return self._grammar

    def create(self, trees: Nodes, rows: Indices, grammar: Grammar, key: int) -> None:
        if self._members is not None:
            self._members.detach()  # A restart writes over the last generation's rows.
        self._problem.create(trees, rows, grammar, key)
        for row, tree in zip(rows, self._founders, strict=False):
            trees[row, : len(tree)] = tree
        self._founders = []

    def losses(self, trees: Nodes, rows: Indices, threads: Threads) -> Doubles:
        kind = type(self._problem)
        if (kind.losses, kind.fitness_of_rows) == (Problem.losses, Problem.fitness_of_rows):
            return self._evaluator.losses(FlatTrees(trees, rows, self._names, self._grammar))
        return self._problem.losses(trees, rows, threads)

    def is_progress(self, loss: float, record: float) -> bool:
        return self._problem.is_progress(loss, record)
