"""What a run has found, gathered generation by generation."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, NamedTuple

import numpy as np
import pandas as pd

from skevo.kernels.arrays import Doubles
from skevo.search.fitness import BaseProblem, Individual, solving_loss
from skevo.trees.flat import Indices


class Generation(NamedTuple):
    """One generation of trees or of networks."""

    individuals: Sequence[Any]  # `[:]` gives a copy that later generations leave alone.
    losses: Doubles  # NaN marks those that the run stopped before scoring.
    evaluated: Doubles  # These are the losses that the fitness was called for, in that order.
    figures: dict[str, Any]  # These join the history.
    fragment_sizes: Indices = np.empty((0, 2), np.int64)  # A row is a size and a count.
    species_sizes: Indices = np.empty((0, 2), np.int64)  # A row is a label and a size.


class _Entry(NamedTuple):
    row: dict[str, Any]
    fragment_sizes: Indices
    species_sizes: Indices


@dataclass(frozen=True, eq=False)
class Result(Generic[Individual]):
    """What :func:`evolve` found.

    Attributes
    ----------
    solved : bool
        Whether an individual reached the problem's target.
    n_evaluations : int
        The individuals scored, up to and including the first that solved it. Cache hits do not
        count.
    best : Tree or Network
        The best of the whole run.
    fitness : float
        Its fitness.
    generation : int
        The last generation, counted from 0.
    stop_reason : str or None
        "solved", "generations", "max_time", "callback", "interrupt" or "error", and None while
        the run goes on.
    population : list of Tree or Network
        The last generation, the best first. `evolve(population=...)` goes on from it.
    population_fitness : ndarray
        Their fitness. It is NaN for those that the run stopped before scoring.
    history : DataFrame
        A row per generation, from 0: `n_evaluations` and `best_fitness` so far, the population's
        `median_fitness` and `mean_size` (in nodes of a tree, or link genes of a network), and
        `restarted`. PORTS adds the `transition_probability` and `alpha_ratio` that made it, and
        NEAT `n_species`.
    fragment_sizes : DataFrame
        Of trees, how many fragments (`count`) of each `size` were passed on to each `generation`.
    species_sizes : DataFrame
        Of networks, the `size` of each `species` in each `generation`.
    """

    solved: bool
    n_evaluations: int
    best: Individual
    fitness: float
    generation: int
    stop_reason: str | None
    population_fitness: Doubles = field(repr=False)
    # A callback gets a result in each generation, so the rest is put together only on demand.
    _individuals: Sequence[Individual] = field(repr=False)
    _order: Indices = field(repr=False)
    _entries: Sequence[_Entry] = field(repr=False)

    @cached_property
    def population(self) -> list[Individual]:
        return [self._individuals[index] for index in self._order]

    @cached_property
    def history(self) -> pd.DataFrame:
        return pd.DataFrame([entry.row for entry in self._entries])

    @cached_property
    def fragment_sizes(self) -> pd.DataFrame:
        return _by_generation([entry.fragment_sizes for entry in self._entries], "size", "count")

    @cached_property
    def species_sizes(self) -> pd.DataFrame:
        return _by_generation([entry.species_sizes for entry in self._entries], "species", "size")


def _by_generation(parts: list[Indices], *columns: str) -> pd.DataFrame:
    generation = np.arange(len(parts)).repeat([len(part) for part in parts])
    table = np.column_stack([generation, np.vstack(parts)])
    return pd.DataFrame(table, columns=["generation", *columns])


class Log:
    """Gathers a `Result`."""

    def __init__(self, problem: BaseProblem[Any]) -> None:
        solving_loss(problem)  # This checks the target before any work is done.
        self.problem, self.sign = problem, problem.sign
        self.solved, self.n_evaluations = False, 0
        self.best: tuple[Any, float] = None, np.inf  # This is an individual and its loss.
        self.entries: list[_Entry] = []

    def add(self, generation: Generation) -> None:
        losses, evaluated = generation.losses, generation.evaluated
        scored = np.flatnonzero(~np.isnan(losses))
        if not len(scored):
            return
        fittest = scored[losses[scored].argmin()]
        if losses[fittest] < self.best[1] or not self.entries:
            self.best = generation.individuals[fittest], float(losses[fittest])
        evaluated = evaluated[~np.isnan(evaluated)]
        solves = evaluated <= solving_loss(self.problem)
        self.solved = bool(solves.any())
        self.n_evaluations += int(solves.argmax()) + 1 if self.solved else len(evaluated)
        with np.errstate(all="ignore"):
            median = np.median(losses[scored])
        row = {
            "generation": len(self.entries),
            "n_evaluations": self.n_evaluations,
            "best_fitness": self.sign * self.best[1],
            "median_fitness": self.sign * median,
            **generation.figures,
        }
        self.last = generation
        self.entries.append(_Entry(row, generation.fragment_sizes, generation.species_sizes))

    def result(self, stop_reason: str | None) -> Result[Any]:
        (best, loss), order = self.best, np.argsort(self.last.losses, kind="stable")
        return Result(
            solved=self.solved,
            n_evaluations=self.n_evaluations,
            best=best,
            fitness=self.sign * loss,
            generation=len(self.entries) - 1,
            stop_reason=stop_reason,
            population_fitness=self.sign * self.last.losses[order],
            _individuals=self.last.individuals[:],
            _order=order,
            _entries=tuple(self.entries),
        )
