"""Run a method on a problem, once or many times."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from joblib.parallel import get_active_backend

from skevo.checks.parameters import check_integer, check_jobs, seed_from
from skevo.kernels.progress import progress_bar
from skevo.kernels.random import derive_key
from skevo.kernels.threads import Threads
from skevo.search.loop import Evolution, EvolutionSettings
from skevo.search.methods import Method
from skevo.search.problem import Problem
from skevo.trees.flat import Indices
from skevo.trees.text import Tree


@dataclass(frozen=True)
class Result:
    """What :func:`evolve` found.

    Attributes
    ----------
    solved : bool
        Whether a tree reached the problem's target.
    n_evaluations : int
        The trees scored, up to and including the first that solved it. Cache hits do not count.
    best : Tree
        The best tree of the whole run.
    fitness : float
        That tree's fitness.
    history : DataFrame
        A row per generation, from 0: `n_evaluations` and `best_fitness` so far, the population's
        `median_fitness` and `mean_size`, `restarted`, and for PORTS the `transition_probability`
        and `alpha_ratio` that made it.
    fragment_sizes : DataFrame
        How many fragments (`count`) of each `size` were passed on to each `generation`.
    """

    solved: bool
    n_evaluations: int
    best: Tree
    fitness: float
    history: pd.DataFrame = field(repr=False)
    fragment_sizes: pd.DataFrame = field(repr=False)


def evolve(
    problem: Problem,
    method: Method,
    *,
    population_size: int = 500,
    generations: int = 100,
    tournament_size: int = 4,
    cache: bool = False,
    restart_after: int | None = None,
    n_jobs: int | None = None,
    random_state: Any = None,
) -> Result:
    """Evolve trees until one solves the problem or the generations run out.

    With `cache` and `restart_after` left alone, this is the PORTS paper's algorithm.

    Parameters
    ----------
    problem : Problem
    method : PORTS or SGP
    population_size : int, default=500
    generations : int, default=100
        The random first population counts as one.
    tournament_size : int, default=4
    cache : bool, default=False
        Score each distinct tree only once. The fitness must not be random.
    restart_after : int, optional
        Start afresh after so many generations without a new best (for `SymbolicRegression`, one
        that is 5% better).
    n_jobs : int, optional
        Threads. They do not change the result.
    random_state : int, RandomState or Generator, optional

    Returns
    -------
    Result
    """
    if not isinstance(problem, Problem):
        raise TypeError(f"problem must be a Problem, such as RoyalTree(4), not {problem!r}.")
    if not isinstance(method, Method):
        raise TypeError(f"method must be PORTS(...) or SGP(...), not {method!r}.")
    check_integer("generations", generations, 1)
    check_jobs(n_jobs)
    settings = EvolutionSettings(
        method=method,
        population_size=population_size,
        tournament_size=tournament_size,
        cache=cache,
        restart_after=restart_after,
    )
    log = _Log(problem)
    evolution = Evolution(problem, settings, seed_from(random_state))
    with Threads(n_jobs) as threads:
        while evolution.generation < generations and not log.solved:
            evolution.step(threads)
            log.add(evolution)
    return log.result()


class _Log:
    """Gathers a `Result`, generation by generation."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.solved, self.n_evaluations, self.best_loss = False, 0, np.inf
        self.rows: list[dict[str, float]] = []
        self.fragments: list[Indices] = []

    def add(self, evolution: Evolution) -> None:
        population, sign, scored = evolution.population, self.problem.sign, evolution.scored
        if self.problem.target is not None:
            solves = population.loss[scored] <= sign * self.problem.target
            if solves.any():
                self.solved, scored = True, scored[: solves.argmax() + 1]
        self.n_evaluations += len(scored)
        best = population.best()
        if population.loss[best] < self.best_loss or not self.rows:
            self.best_loss = population.loss[best]
            self.best = population.trees[best, : population.trees[best, 0]["size"]].copy()

        sizes = np.flatnonzero(evolution.fragment_counts)
        generation = np.full_like(sizes, len(self.rows))
        self.fragments.append(
            np.column_stack([generation, sizes, evolution.fragment_counts[sizes]])
        )
        self.rows.append(
            {
                "generation": len(self.rows),
                "n_evaluations": self.n_evaluations,
                "best_fitness": sign * self.best_loss,
                "median_fitness": sign * np.median(population.loss[population.members]),
                "mean_size": population.tree_sizes(population.members).mean(),
                "restarted": evolution.age == 1 and evolution.generation > 1,
                **evolution.rates,
            }
        )

    def result(self) -> Result:
        return Result(
            self.solved,
            self.n_evaluations,
            next(self.problem.read(self.best[None], [0])),
            float(self.problem.sign * self.best_loss),
            pd.DataFrame(self.rows),
            pd.DataFrame(np.vstack(self.fragments), columns=["generation", "size", "count"]),
        )


def trials(
    problem: Problem,
    method: Method,
    *,
    n_runs: int = 20,
    n_jobs: int | None = None,
    random_state: Any = None,
    verbose: bool = False,
    **settings: Any,
) -> pd.DataFrame:
    """Run :func:`evolve` many times, independently, through joblib.

    Parameters
    ----------
    problem : Problem
    method : PORTS or SGP
    n_runs : int, default=20
    n_jobs : int, optional
        How many runs go on at once. This does not change the results.
    random_state : int, RandomState or Generator, optional
    verbose : bool, default=False
        Show a progress bar.
    **settings
        For :func:`evolve`.

    Returns
    -------
    DataFrame
        A row per run: `solved`, `n_evaluations`, `generations`, `fitness`, `best` as text, and
        the `random_state` with which `evolve` repeats that run.
    """
    check_integer("n_runs", n_runs, 1)
    seed = seed_from(random_state)
    seeds = [derive_key(seed, run) % 2**32 for run in range(n_runs)]
    # The multiprocessing back end returns all of the runs at once, so there the bar fills last.
    is_gradual = verbose and get_active_backend()[0].supports_return_generator
    runs = Parallel(n_jobs, return_as="generator" if is_gradual else "list")(
        delayed(_trial)(problem, method, seed, settings) for seed in seeds
    )
    if verbose:
        runs = progress_bar(iterable=runs, total=n_runs, unit="run")
    return pd.DataFrame(list(runs))


def _trial(problem: Problem, method: Method, seed: int, settings: dict[str, Any]) -> dict[str, Any]:
    result = evolve(problem, method, random_state=seed, **settings)
    return {
        "solved": result.solved,
        "n_evaluations": result.n_evaluations,
        "generations": len(result.history),
        "fitness": result.fitness,
        "best": str(result.best),
        "random_state": seed,
    }
