import numpy as np
import pytest

from skevo.networks.species import form_species, record_generation

# Each genome has one link, so the distance of two is twice the difference of their weights.
WEIGHTS = [0.0, 1.0, 4.0, 0.5, 5.0, 9.0]
FITNESS = np.array([0.1, 0.6, 0.3, 0.2, 0.3, 0.9])


@pytest.fixture
def population(kit):
    population = kit.holding([kit.linear({0: weight}) for weight in WEIGHTS], kit.settings())
    population.current.individuals["fitness"] = FITNESS
    return population


def test_a_genome_joins_the_first_species_within_the_threshold(kit, population):
    form_species(population, kit.settings(compatibility_threshold=3))
    assert population.current.individuals["species"].tolist() == [0, 0, 1, 0, 1, 2]
    assert population.living_species["n_individuals"].tolist() == [3, 2, 1]
    assert population.living_species["champion"].tolist() == [1, 2, 5]
    assert population.champion["weight"].tolist() == [9]


def test_an_empty_species_goes_and_its_label_is_not_used_again(kit, population):
    form_species(population, settings := kit.settings(compatibility_threshold=3))
    for parents, current in zip(population.parents, population.current, strict=True):
        parents[:] = current
    population.current.genes["weight"][:, 0] = [0, 0, 9, 9, 20, 20]
    form_species(population, settings)
    assert population.living_species["label"].tolist() == [0, 2, 3]
    assert population.current.individuals["species"].tolist() == [0, 0, 1, 1, 2, 2]


def test_the_records_follow_the_fitness(kit, population):
    form_species(population, kit.settings(compatibility_threshold=3))
    record_generation(population)
    population.current.individuals["fitness"] *= [1, 1, 2, 1, 2, 0.5]
    record_generation(population)
    living = population.living_species
    assert living["mean_fitness"] == pytest.approx([0.3, 0.6, 0.45])
    assert living["growth"] == pytest.approx([1, 2, 0.5])
    assert living["best_fitness"] == pytest.approx([0.6, 0.6, 0.9])
    assert (living["stale"].tolist(), living["age"].tolist()) == ([1, 0, 1], [2, 2, 2])
    assert population.status[["champion", "stale"]].tolist() == [(1, 1)]
