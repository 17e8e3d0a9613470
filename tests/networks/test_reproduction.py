import ast
from pathlib import Path

import numpy as np
import pytest

from skevo import networks
from skevo.networks.activations import LOGISTIC
from skevo.networks.population import genome_of, initialise, new_population
from skevo.networks.reproduction import reproduce
from skevo.networks.species import form_species, record_generation


def test_children_come_in_proportion_to_fitness_and_the_champion_is_kept(kit):
    settings = kit.settings(
        published=True, population_size=3000, add_node_probability=0, add_link_probability=0
    )._replace(mutates_weights=False, splits_links=False, compatibility_threshold=1.0)
    population = kit.holding([kit.linear({0: 5.0 * (i % 3)}) for i in range(3000)], settings)
    population.current.individuals["fitness"] = np.tile([0.1, 0.3, 0.2], 1000)
    form_species(population, settings)
    record_generation(population)
    settings = settings._replace(mutates_weights=True, splits_links=True)
    genes, individuals = reproduce(population, settings, 0, 0).current
    medians = [np.median(part) for part in np.split(genes["weight"][:, 0], [500, 2000])]
    assert medians == [0, 5, 10]
    assert np.flatnonzero(~individuals["is_mutant"]).tolist() == [0, 500, 2000]


@pytest.mark.parametrize("niching", ["standard", "topology"])
def test_a_fitness_in_plain_python_is_all_that_evolution_needs(kit, niching):
    inputs, wanted = np.array([[1, 0, 0], [1, 0, 1], [1, 1, 0], [1, 1, 1.0]]), [0, 1, 1, 1]
    settings = kit.settings(2, published=True, population_size=30, niching=niching)
    population = new_population(settings)
    weights = np.random.default_rng(0).uniform(-1, 1, (30, 3))
    initialise(population.current, 3, np.arange(3), weights, LOGISTIC)
    best = []
    for generation in range(100):
        for index, individual in enumerate(population.current.individuals):
            output = kit.output(genome_of(population.current, index), inputs)
            individual.fitness = 4 - abs(output - wanted).sum()
        form_species(population, settings)
        record_generation(population)
        best.append(population.current.individuals["fitness"].max())
        population = reproduce(population, settings, generation, generation)
    assert best == sorted(best)
    assert best[0] < 3.8 and best[-1] > 3.95


def test_evolution_imports_nothing_about_tables_or_learning():
    imported = {
        node.module
        for path in Path(networks.__file__).parent.glob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ImportFrom)
    }
    assert "skevo.networks.genome" in imported
    words = "tables", "losses", "learning", "regressor", "sklearn"
    assert not [name for name in imported if any(word in name for word in words)]
