from typing import ClassVar

import numpy as np
import pytest

from skevo.search import PORTS, SGP, Problem, RoyalTree, SymbolicRegression, Tree, evolve, trials


class Sum(Problem):
    symbols: ClassVar = {"plus": 2, "1": 0}
    random_constants, maximise, max_depth, max_size = (2, 5), False, 4, 9

    def fitness(self, tree):
        return abs(sum(part.value or 0 for part in tree.walk()) - 11.3)


@pytest.mark.parametrize("method", [PORTS(), SGP()], ids=["PORTS", "SGP"])
def test_random_constants_are_drawn_from_their_range_and_read_back(method):
    problem = Sum()
    first = evolve(problem, method, generations=1, cache=True, random_state=0).population
    values = [
        part.value for tree in first for part in tree.walk() if part.symbol not in problem.symbols
    ]
    assert np.quantile(values, [0, 0.5, 1]) == pytest.approx([2, 3.5, 5], abs=0.15)
    result = evolve(problem, method, generations=10, cache=True, random_state=0)
    assert result.fitness < 0.01
    for tree, fitness in zip(result.population[::25], result.population_fitness[::25], strict=True):
        assert problem.parse(str(tree)) == tree
        assert problem.score(str(tree)) == problem.fitness(tree) == fitness


def test_symbolic_regression_takes_constants():
    x = np.linspace(-1, 1, 20)
    problems = [
        SymbolicRegression(x, 0.37 * x, function_set=("add", "mul"), random_constants=c)
        for c in (None, (0, 1))
    ]
    plain, richer = (evolve(each, SGP(), generations=10, random_state=0) for each in problems)
    assert richer.fitness < 0.05 * plain.fitness
    assert problems[1].score(richer.best) == richer.fitness
    assert problems[1].score("mul(x, -6.3e-1)") == pytest.approx(abs(x).sum())


def test_the_texts_of_trials_seed_a_run():
    problem = RoyalTree(3)
    runs = trials(problem, SGP(), n_runs=3, population_size=20, generations=3, random_state=0)
    result = evolve(problem, SGP(), population=runs.best, population_size=len(runs), generations=1)
    assert set(result.population) == set(map(problem.parse, runs.best))


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        ("plus(1, nan)", "or a number, not 'nan'"),
        ("plus(1, 1e39)", "or a number, not '1e39'"),
        ("2.5(1)", "expected the end"),
        (Tree("plus", (Tree("1"),)), "plus takes 2"),
        ("plus(1, " * 4 + "1" + ")" * 4, r"population\[0\] needs a max_depth of 5"),
        ("plus(plus(plus(1, 1), plus(1, 1)), plus(1, 1))", "needs a max_size of 11"),
    ],
    ids=range(6),
)
def test_a_tree_from_outside_is_checked(tree, message):
    with pytest.raises(ValueError, match=message):
        evolve(Sum(), SGP(), population=[tree])


@pytest.mark.parametrize("constants", [True, (1,), (1, 1), (0, np.inf), (0, 1e39), "01"])
def test_constants_must_be_a_range(constants):
    with pytest.raises(ValueError, match="constants must be"):
        evolve(type("Wrong", (Sum,), {"random_constants": constants})(), SGP())


def test_a_problem_without_constants_reads_no_numbers():
    with pytest.raises(ValueError, match="one of x, A, not '2'"):
        RoyalTree(1).parse("A(2)")
