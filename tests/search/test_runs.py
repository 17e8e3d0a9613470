import subprocess
import sys
from typing import ClassVar

import joblib
import numpy as np
import pandas as pd
import pytest

from skevo.search import PORTS, SGP, Problem, RoyalTree, SymbolicRegression, evolve, trials

ROYAL = {"population_size": 500, "tournament_size": 6}
X = np.linspace(-1, 1, 20)
SEXTIC = SymbolicRegression(X, sum(X**power for power in range(1, 7)))


class Leaves(Problem):
    symbols: ClassVar = {"pair": 2, "wrap": 1, "gold": 0, "lead": 0}
    max_depth = 5

    def __init__(self, target=None):
        self.target, self.seen = target, []

    def fitness(self, tree):
        self.seen.append(tree)
        return sum(part.symbol == "gold" for part in tree.walk())


def test_ports_needs_half_the_evaluations_of_simple_gp_on_royal_tree():
    ports = trials(RoyalTree(4), PORTS(0.4, 0.0), n_runs=20, random_state=0, **ROYAL)
    sgp = trials(RoyalTree(4), SGP(), n_runs=20, random_state=0, **ROYAL)
    assert ports.solved.all()
    assert sgp.solved.sum() >= 15
    assert ports.n_evaluations.median() < min(4200, 0.55 * sgp.n_evaluations.median())


def test_ports_solves_the_sextic():
    result = evolve(SEXTIC, PORTS(0.5, 1.0), random_state=0)
    assert result.solved
    assert SEXTIC.score(result.best) == result.fitness < 1e-9
    assert SEXTIC.score("x") == pytest.approx(np.abs(sum(X**k for k in range(2, 7))).sum())


@pytest.mark.parametrize("method", [PORTS(), SGP()], ids=["PORTS", "SGP"])
@pytest.mark.parametrize("cache", [False, True])
def test_evaluations_are_counted_up_to_the_first_success(method, cache):
    problem = Leaves(target=12)
    result = evolve(problem, method, population_size=60, cache=cache, random_state=1)
    seen = list(problem.seen)
    assert result.solved
    assert result.n_evaluations == 1 + [problem.fitness(tree) >= 12 for tree in seen].index(True)
    assert (len(set(seen)) == len(seen)) == cache


def test_the_cache_changes_only_the_count():
    runs = [
        evolve(RoyalTree(4), PORTS(), cache=c, random_state=0, generations=8) for c in (False, True)
    ]
    plain, cached = (run.history for run in runs)
    pd.testing.assert_frame_equal(*(h.drop(columns="n_evaluations") for h in (plain, cached)))
    assert cached.n_evaluations.iloc[-1] < plain.n_evaluations.iloc[-1] == 4000


def test_restarts_keep_the_best():
    result = evolve(
        Leaves(), SGP(), population_size=30, generations=60, restart_after=4, random_state=0
    )
    assert result.history.restarted.sum() >= 2
    assert result.history.best_fitness.is_monotonic_increasing
    assert Leaves().score(result.best) == result.fitness == result.history.best_fitness.max()


def test_history_and_fragments_account_for_every_node():
    result = evolve(RoyalTree(5), PORTS(0.4, 0.0), generations=6, random_state=0)
    assert result.history.transition_probability[1] == 0.4
    assert result.history.transition_probability[2:].ne(0.4).all()
    fragments = result.fragment_sizes
    nodes = (fragments["size"] * fragments["count"]).groupby(fragments.generation).sum()
    assert (nodes <= 500 * result.history.mean_size[1:] + 1e-6).all()
    assert (nodes > 300 * result.history.mean_size[1:]).all()  # the rest are forced terminals


@pytest.mark.parametrize("method", [PORTS(), SGP()], ids=["PORTS", "SGP"])
def test_threads_do_not_change_a_run(method):
    one, two = (
        evolve(RoyalTree(5), method, generations=5, n_jobs=n, random_state=0) for n in (1, 2)
    )
    pd.testing.assert_frame_equal(one.history, two.history)
    pd.testing.assert_frame_equal(one.fragment_sizes, two.fragment_sizes)


def test_a_trial_can_be_repeated_alone():
    table = trials(RoyalTree(3), SGP(), n_runs=3, random_state=0, population_size=50)
    again = evolve(RoyalTree(3), SGP(), population_size=50, random_state=table.random_state[2])
    assert (again.n_evaluations, str(again.best)) == (table.n_evaluations[2], table.best[2])


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
@pytest.mark.parametrize("verbose", [False, True])
@pytest.mark.parametrize("backend", ["multiprocessing", "threading"])
def test_trials_are_the_same_on_other_back_ends(backend, verbose, capsys):
    settings = {"n_runs": 3, "population_size": 30, "generations": 3, "random_state": 0}
    serial = trials(RoyalTree(3), SGP(), **settings)
    with joblib.parallel_config(backend=backend, n_jobs=2):
        assert trials(RoyalTree(3), SGP(), verbose=verbose, **settings).equals(serial)
    assert ("3/3" in capsys.readouterr().err) == verbose


def test_a_fitness_of_nan_is_the_worst():
    problem = Leaves()
    problem.fitness = lambda tree: np.nan if tree.symbol == "pair" else 1.0
    assert evolve(problem, SGP(), population_size=20, generations=3, random_state=0).fitness == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: evolve(RoyalTree(7), SGP(), population_size=10**7), "population_size"),
        (lambda: evolve(RoyalTree(3), SGP(), tournament_size=0), "tournament_size"),
        (lambda: evolve(RoyalTree(3), SGP), "method must be"),
        (lambda: PORTS(alpha_ratio=2), "alpha_ratio"),
        (lambda: SGP(0.9, 0.2), "mutation_probability"),
        (lambda: SymbolicRegression([1, np.nan], [1, 2]), "NaN"),
        (lambda: SymbolicRegression([1, 2], [1, 2, 3]), "a table and a column"),
        (lambda: type("Bare", (Problem,), {"symbols": {"x": 0}})().grammar, "a function"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_scikit_learn_is_not_imported():
    check = "import sys, skevo.search; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_auto_keeps_beta_on_royal_tree_and_turns_to_alpha_on_the_sextic():
    royal = evolve(RoyalTree(4), PORTS(0.4, "auto"), random_state=0, **ROYAL)
    sextic = evolve(SEXTIC, PORTS(0.5, "auto"), random_state=0)
    assert (royal.solved, royal.history.alpha_ratio.max()) == (True, 0)
    assert (sextic.solved, sextic.history.alpha_ratio[3:].min()) == (True, 1)
