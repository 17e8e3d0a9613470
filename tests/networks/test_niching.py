"""Each rule on a population small enough to work out by hand."""

import numpy as np
import pytest

from skevo.networks.genome import OUTPUT
from skevo.networks.niching import adjust_fitness
from skevo.networks.population import new_population
from skevo.networks.reproduction import allot_offspring

SIZES = [6, 3, 1]
FITNESS = np.array([0.5, 0.8, 0.5, 0.5, 0.5, 0.2, 0.9, 0.9, 0.9, 0.1])
WEIGHTS = np.array([1, 0, 1, 2, -1, 1, 2, 2, 3, 4])  # each genome has one link


@pytest.fixture
def population(kit):
    population = new_population(kit.settings(0, population_size=10, max_nodes=0))
    (genes, individuals), species = population.current, population.species[:3]
    genes[:] = kit.genome([(0, OUTPUT, 0.0, "logistic")], 1)
    genes["weight"][:, 0] = WEIGHTS
    individuals["n_genes"], individuals["fitness"] = 1, FITNESS
    individuals["species"] = np.repeat([0, 1, 2], SIZES)
    species["n_individuals"], species["champion"] = SIZES, [1, 6, 9]
    species["mean_fitness"] = [0.5, 0.9, 0.1]
    species["growth"], species["age"] = [1.1, 0.9, 1.0], [9, 8, 1]
    return population


@pytest.fixture
def adjusted(kit, population):
    def adjust(generation=0, **parameters):
        settings = kit.settings(published=True, **parameters)
        adjust_fitness(population.current, population.species[:3], settings, generation)
        return population.current.individuals["adjusted"].copy()

    return adjust


def test_standard_divides_by_the_size_of_the_species(adjusted):
    assert adjusted(niching="standard") == pytest.approx(FITNESS / np.repeat(SIZES, SIZES))


# Rank 1 divides by 1, the smallest size; rank 3 by 6, the largest; rank 2 by 3.5.
@pytest.mark.parametrize(
    ("criteria", "divisors"),
    [
        (("size",), [6, 3.5, 1]),  # points 1, 2, 3
        (("fitness",), [3.5, 1, 6]),  # 2, 3, 1
        (("growth",), [1, 6, 3.5]),  # 3, 1, 2
        (("age",), [6, 3.5, 1]),  # 1, 2, 3
        (("size", "fitness"), [6, 1, 3.5]),  # sums 3, 5, 4
        (("size", "growth", "age"), [3.5, 3.5, 1]),  # 5, 5, 8
        (("size", "fitness", "age"), [6, 3.5, 3.5]),  # 4, 7, 7
        (("size", "fitness", "growth", "age"), [3.5, 3.5, 3.5]),  # 7, 8, 9
    ],
)
def test_rank_divides_by_the_penalty_of_the_species_rank(adjusted, criteria, divisors):
    expected = FITNESS / np.repeat(divisors, SIZES)
    assert adjusted(niching="rank", rank_criteria=criteria) == pytest.approx(expected)


def test_topology_favours_genomes_near_the_champion_of_the_largest_species(adjusted):
    # That champion has weight 0, and the farthest genome weight 4.
    assert adjusted(niching="topology") == pytest.approx(FITNESS * 6 * (1 - abs(WEIGHTS) / 4))


def test_topology_treats_equal_genomes_alike(adjusted, population):
    population.current.genes["weight"] = 1
    assert adjusted(niching="topology") == pytest.approx(FITNESS * 6)


def test_hybrid_is_rank_for_half_the_generations_and_then_topology(adjusted):
    assert (adjusted(249, niching="hybrid") == adjusted(niching="rank")).all()
    assert (adjusted(250, niching="hybrid") == adjusted(niching="topology")).all()


def test_trained_genomes_are_selected_by_their_place(adjusted):
    places = np.array([4, 3, 4, 4, 4, 8, 0, 0, 0, 9])
    assert adjusted(training_steps=1) == pytest.approx(0.5**places / np.repeat(SIZES, SIZES))


@pytest.mark.parametrize(
    ("stale", "best", "offspring"),
    [
        ([14, 0, 0], 6, [3, 6, 1]),  # quotas 3.33, 6, 0.67
        ([15, 0, 0], 6, [0, 9, 1]),
        ([0, 15, 0], 6, [3, 6, 1]),  # it holds the best genome
        ([15, 15, 15], 9, [0, 1, 9]),  # 0.44, 0.79, 8.77
    ],
)
def test_offspring_follow_adjusted_fitness_and_stagnation(
    adjusted, population, stale, best, offspring
):
    adjusted(niching="standard")
    species = population.species[:3]
    species["stale"] = stale
    allot_offspring(population.current.individuals, species, best)
    assert species["n_offspring"].tolist() == offspring


def test_the_best_genome_keeps_a_place_even_without_a_share(adjusted, population):
    adjusted(niching="topology")
    allot_offspring(population.current.individuals, population.species[:3], 9)
    assert population.species["n_offspring"][2] == 1
    assert population.species["n_offspring"].sum() == 10
