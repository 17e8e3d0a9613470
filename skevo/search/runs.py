"""Run a method on a problem, once or many times."""

import math
from collections.abc import Callable, Iterable
from typing import Any, Literal

import numpy as np
import pandas as pd
from joblib import delayed

from skevo.checks.parameters import check_integer, check_jobs, check_real, seed_from
from skevo.kernels.clock import now
from skevo.kernels.progress import progress_bar
from skevo.kernels.random import derive_key
from skevo.kernels.threads import Threads
from skevo.kernels.workers import streaming_parallel
from skevo.search.fitness import BaseProblem, Individual
from skevo.search.methods import Method
from skevo.search.neat import NEAT
from skevo.search.network_problem import NetworkProblem
from skevo.search.network_search import NetworkSearch
from skevo.search.problem import Problem
from skevo.search.result import Log, Result
from skevo.search.scoring import Evaluator
from skevo.search.settings import RunSettings
from skevo.search.tree_search import TreeSearch
from skevo.trees.text import Tree

# These are the settings of the PORTS paper, and of Stanley and Miikkulainen's.
_N_TREES, _TOURNAMENT_SIZE, _N_NETWORKS = 500, 4, 150
_FEWEST_TO_GO_ON = 10  # Fewer founders than this are taken for seeds, and not for a population.


def evolve(
    problem: BaseProblem[Individual],
    method: Method | NEAT,
    *,
    population_size: int | None = None,
    generations: int | None = 100,
    max_time: float | None = None,
    tournament_size: int | None = None,
    elitism: int = 0,
    cache: bool = False,
    restart_after: int | Literal["auto"] | None = "auto",
    population: Iterable[Individual | str] | None = None,
    callback: Callable[[Result[Individual]], object] | None = None,
    n_jobs: int | None = None,
    random_state: Any = None,
) -> Result[Individual]:
    """Evolve trees or networks until one solves the problem or the run is stopped.

    For trees, the defaults give the PORTS paper's algorithm. Ctrl-C, and whatever the fitness or
    the callback raises, propagates with the `Result` so far as the exception's `result`.

    Parameters
    ----------
    problem : Problem or NetworkProblem
    method : PORTS or SGP for a Problem, and NEAT for a NetworkProblem
    population_size : int, optional
        By default that of a `population` of ten or more, or else 500 trees or 150 networks.
    generations : int or None, default=100
        The first population counts as one. None is no limit.
    max_time : float, optional
        Seconds, without those spent on compiling. The clock is read after each call of a fitness
        in Python, and otherwise after each generation.
    tournament_size : int, optional
        For trees only, where it is 4 by default.
    elitism : int, default=0
        So many of the best pass unchanged into the next generation, and are scored again. NEAT
        keeps its champions in any case.
    cache : bool, default=False
        Score each distinct individual only once. The fitness must not be random.
    restart_after : int, None or "auto", default="auto"
        Start afresh after so many generations without a new best (for `SymbolicRegression`, one
        that is 5% better). "auto" restarts only NEAT's ranked operators, and no `population` that
        was given. It waits 15 generations, then 30, and so on, and at least as long as the
        progress took.
    population : sequence of Tree, text or Network, optional
        The first generation, such as an earlier result's `population`. Random individuals fill it
        up to `population_size`.
    callback : callable, optional
        It gets the `Result` so far after each generation, and stops the run by returning True.
    n_jobs : int, optional
        A fitness in Python runs on so many of joblib's workers, each with a copy of the problem,
        and the kernels for trees on so many threads. This does not change the result.
    random_state : int, RandomState or Generator, optional

    Returns
    -------
    Result
    """
    check_jobs(n_jobs)
    deadline = math.inf if max_time is None else now() + check_real("max_time", max_time, 0)
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be a function of the result so far, not {callback!r}.")
    founders = _founders(population)
    usual_size = _N_NETWORKS if isinstance(method, NEAT) else _N_TREES
    usual_size = len(founders) if len(founders) >= _FEWEST_TO_GO_ON else usual_size
    run = RunSettings(
        population_size=usual_size if population_size is None else population_size,
        generations=generations,
        elitism=elitism,
        cache=cache,
        restart_after=restart_after,
        founders=founders,
        seed=seed_from(random_state),
    )
    evaluator = Evaluator(problem, n_jobs, deadline)
    search, log = _search(problem, method, tournament_size, run, evaluator), Log(problem)
    try:
        with evaluator, Threads(n_jobs) as threads:
            reason = None
            while not reason:
                log.add(search.step(threads))
                if evaluator.error:
                    raise evaluator.error
                reason = _stop_reason(log, generations, deadline)
                answer = callback(log.result(reason)) if callback else None
                if not reason and (answer is True or answer is np.True_):
                    reason = "callback"
        return log.result(reason)
    except BaseException as error:
        reason = "error" if isinstance(error, Exception) else "interrupt"
        _attach(error, "result", log.result(reason) if log.entries else None)
        raise


def _founders(population: Any) -> list[Any]:
    if isinstance(population, str | Tree) or not isinstance(population, Iterable | None):
        raise TypeError(
            f"population must be a list, such as result.population, not {population!r:.80}."
        )
    return [] if population is None else list(population)


def _search(
    problem: Any, method: Any, tournament_size: int | None, run: RunSettings, evaluator: Evaluator
) -> TreeSearch | NetworkSearch:
    if isinstance(problem, Problem):
        if not isinstance(method, Method):
            raise TypeError(f"For trees, method must be PORTS(...) or SGP(...), not {method!r}.")
        size = _TOURNAMENT_SIZE if tournament_size is None else tournament_size
        return TreeSearch(problem, method, size, run, evaluator)
    if not isinstance(problem, NetworkProblem):
        raise TypeError(
            "problem must be a Problem or a NetworkProblem, such as RoyalTree(4) or XOR(), "
            f"not {problem!r}."
        )
    if not isinstance(method, NEAT):
        raise TypeError(f"For networks, method must be NEAT(...), not {method!r}.")
    if tournament_size is not None:
        raise TypeError("NEAT holds no tournaments, so it takes no tournament_size.")
    return NetworkSearch(problem, method, run, evaluator)


def _stop_reason(log: Log, generations: int | None, deadline: float) -> str | None:
    if log.solved:
        return "solved"
    # A worker whose clock is ahead may have left some unscored.
    if now() >= deadline or np.isnan(log.last.losses).any():
        return "max_time"
    return "generations" if len(log.entries) == generations else None


def _attach(error: BaseException, name: str, work: object) -> None:
    """Let an exception carry the work done, unless its class has its own use for the name."""
    if not hasattr(type(error), name):
        vars(error)[name] = work
        if work is not None:
            error.add_note(f"The work so far is this exception's `{name}`: sys.last_value.{name}.")


def trials(
    problem: BaseProblem[Any],
    method: Method | NEAT,
    *,
    n_runs: int = 20,
    n_jobs: int | None = None,
    random_state: Any = None,
    verbose: bool = False,
    **settings: Any,
) -> pd.DataFrame:
    """Run :func:`evolve` many times, independently, through joblib.

    Ctrl-C or an error propagates with the table of the finished runs as the exception's `runs`.

    Parameters
    ----------
    problem : Problem or NetworkProblem
    method : PORTS, SGP or NEAT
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
        A row per run: `solved`, `n_evaluations`, `generations`, `fitness`, `best` (a tree's text,
        or a Network), and the `random_state` with which `evolve` repeats that run.
    """
    check_integer("n_runs", n_runs, 1)
    seed, rows = seed_from(random_state), []
    seeds = [derive_key(seed, run) % 2**32 for run in range(n_runs)]
    if "population" in settings:
        settings["population"] = _founders(settings["population"])  # An iterator would run dry.
    try:
        tasks = (delayed(_trial)(problem, method, seed, settings) for seed in seeds)
        runs = streaming_parallel(n_jobs)(tasks)
        for row in progress_bar(iterable=runs, total=n_runs, unit="run") if verbose else runs:
            rows.append(row)
    except BaseException as error:
        _attach(error, "runs", pd.DataFrame(rows) if rows else None)
        raise
    return pd.DataFrame(rows)


def _trial(
    problem: BaseProblem[Any], method: Method | NEAT, seed: int, settings: dict[str, Any]
) -> dict[str, Any]:
    result = evolve(problem, method, n_jobs=1, random_state=seed, **settings)
    return {
        "solved": result.solved,
        "n_evaluations": result.n_evaluations,
        "generations": result.generation + 1,
        "fitness": result.fitness,
        "best": str(result.best) if isinstance(result.best, Tree) else result.best,
        "random_state": seed,
    }
