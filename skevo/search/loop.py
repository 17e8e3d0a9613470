"""The one generation loop of trees, for PORTS and simple GP, in `evolve` and in both regressors."""

from dataclasses import dataclass

import numpy as np

from skevo.checks.parameters import check_flag, check_integer, check_real
from skevo.kernels.random import derive_key
from skevo.kernels.threads import Threads
from skevo.search.methods import Method, Rates
from skevo.search.objective import Objective
from skevo.search.population import Population
from skevo.trees.flat import Grammar, Indices, Nodes, distinct, fingerprints
from skevo.trees.offspring import Offspring

# Making a node takes about as long as this many operations on one row.
_WORK_PER_NODE = 40


@dataclass(frozen=True, kw_only=True)
class EvolutionSettings:
    """How a population evolves. With only the first three given, it is as in the PORTS paper."""

    method: Method
    population_size: int
    tournament_size: int
    cache: bool = False  # If so, the loss of every tree is remembered.
    restart_after: int | None = None  # So many generations without progress bring a restart.
    elitism: int = 0  # So many children are copies of the best trees.
    n_survivors: int | None = None  # Of old and new trees, so many of the best shapes live on.
    mutant_share: float = 0.0  # This share of the children is made by `Objective.mutate`.

    def __post_init__(self) -> None:
        check_integer("population_size", self.population_size, 1)
        check_integer("tournament_size", self.tournament_size, 1, 1000)
        check_flag("cache", self.cache)
        check_real("mutant_share", self.mutant_share, 0, 1)
        if self.restart_after is not None:
            check_integer("restart_after", self.restart_after, 1)


class Evolution:
    """One population of trees. After each `step`, the attributes describe the latest generation."""

    def __init__(self, grammar: Grammar, settings: EvolutionSettings, seed: int) -> None:
        self.grammar, self.settings, self.seed = grammar, settings, seed
        self.method = settings.method
        self.population = Population(settings.population_size, self.grammar)
        self.generation = 0
        self.age = 0  # This counts the generations since the last restart.
        self.n_stalled = 0
        self.record = np.inf
        self.rates: Rates = {}
        self.scored = np.empty(0, np.int64)  # These rows were really scored, in this order.
        self.fragment_counts = np.empty(0, np.int64)  # They are indexed by size.
        self.immigrants: list[Nodes] = []  # These take the places of some of the next children.
        self._known_hashes, self._known_losses = np.zeros(1, np.uint64), np.full(1, np.inf)

    def step(self, objective: Objective, threads: Threads) -> None:
        """Make a generation. The objective is not kept, as a cycle would hold on to much memory."""
        population = self.population
        key = derive_key(self.seed, self.generation)
        if self.n_stalled == self.settings.restart_after or not len(population.members):
            self.restart()
            self.age, self.n_stalled, self.record, self.rates = 0, 0, np.inf, {}
        children = population.free_rows()
        if self.age:
            self._breed(objective, children[self.settings.elitism :], key, threads)
            population.copy_best(children[: self.settings.elitism])
            population.put(self.immigrants, children[: len(children) // 2 : -1])
            self.immigrants = []
        else:
            objective.create(population.trees, children, self.grammar, key)
            population.n_fragments[children] = 1
            self.fragment_counts = self.fragment_counts[:0]
        self._score(objective, children, threads)
        population.members = self._survivors(objective, children)

        best = float(population.loss[population.best()])
        self.n_stalled += 1
        if objective.is_progress(best, self.record):
            self.record, self.n_stalled = best, 0
        self.generation += 1
        self.age += 1

    def restart(self) -> None:
        """Make the next generation a first one."""
        self.population.members = self.population.members[:0]

    def _breed(self, objective: Objective, children: Indices, key: int, threads: Threads) -> None:
        population, trees = self.population, self.population.trees
        selected = population.tournament_winners(self.settings.tournament_size, key)
        if self.rates:
            self.rates = self.method.next_rates(self.rates, population, selected, self.age)
        else:
            self.rates = self.method.first_rates(population)
        donors = population.host(objective.donors(), children)
        mates = np.concatenate([selected, donors])
        recombine = self.method.breeder(trees, mates, self.grammar, self.rates)
        n_mutants = round(self.settings.mutant_share * len(children))
        counts = np.zeros((threads.count, trees.shape[1] + 1), np.int64)

        def task(worker: int, start: int, stop: int) -> None:
            middle = min(max(start, n_mutants), stop)
            for make, parents, rows in (
                (objective.mutate, selected, children[start:middle]),
                (recombine, mates, children[middle:stop]),
            ):
                if len(rows):
                    n_fragments = population.n_fragments
                    make(Offspring(trees, parents, donors, rows, n_fragments, counts[worker], key))

        threads.share(task, len(children), population.tree_sizes(selected).sum() * _WORK_PER_NODE)
        self.fragment_counts = counts.sum(axis=0)

    def _score(self, objective: Objective, children: Indices, threads: Threads) -> None:
        trees, loss = self.population.trees, self.population.loss
        if not self.settings.cache:
            self.scored = children
            loss[children] = objective.losses(trees, children, threads)
            return
        hashes = fingerprints(trees, children, self.grammar.constant)
        unique, first = np.unique(hashes, return_index=True)
        places = self._known_hashes.searchsorted(unique)
        is_new = self._known_hashes.take(places, mode="clip") != unique
        self.scored = children[np.sort(first[is_new])]
        loss[self.scored] = objective.losses(trees, self.scored, threads)
        new_losses = loss[children[first[is_new]]]
        self._known_hashes = np.insert(self._known_hashes, places[is_new], unique[is_new])
        self._known_losses = np.insert(self._known_losses, places[is_new], new_losses)
        loss[children] = self._known_losses[self._known_hashes.searchsorted(hashes)]

    def _survivors(self, objective: Objective, children: Indices) -> Indices:
        if self.settings.n_survivors is None:
            return children
        population = self.population
        rivals = np.concatenate([population.members, children])
        scored = rivals[np.isfinite(population.loss[rivals])]
        rivals = objective.rank(scored, population.loss[scored]) if len(scored) else rivals[:1]
        return rivals[distinct(population.trees, rivals)[: self.settings.n_survivors]]
