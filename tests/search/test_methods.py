import numpy as np
import pytest
from scipy import stats

from skevo.search import PORTS, RoyalTree
from skevo.search.population import Population


def population_of(**columns):
    size = len(next(iter(columns.values())))
    population = Population(size, RoyalTree(3).grammar)
    population.members = np.arange(size)
    population.trees["size"][:size, 0] = columns.get("sizes", 1)
    population.n_fragments[:size] = columns.get("fragments", 1)
    population.loss[:size] = columns.get("losses", 0)
    return population


@pytest.mark.parametrize(
    ("fragments", "selected", "expected"),
    [
        ([5, 5], [1, 1], (0.4 - 1 / 15) * (1 / 4 - 1 / 15) / (1 / 3 - 1 / 15) + 1 / 15),
        ([10, 1], [1, 1], 1 / 15),
        ([10, 2], [0, 0], 1.0),
        ([1, 1], [0, 0], 0.4),
    ],
    ids=["equation 1", "floor", "ceiling", "no denominator"],
)
def test_schedule(fragments, selected, expected):
    population = population_of(sizes=[10, 20], fragments=fragments)
    method = PORTS(0.4)
    rates = method.next_rates(method.first_rates(population), population, np.array(selected), 2)
    assert rates["transition_probability"] == pytest.approx(expected)


def test_tournaments_favour_the_best_and_treat_ties_alike():
    population = population_of(losses=[5, 1, 3, 3])
    winners = np.concatenate([population.tournament_winners(2, key) for key in range(2000)])
    assert stats.chisquare(np.bincount(winners), np.array([1, 7, 4, 4]) * 500).pvalue > 0.001
