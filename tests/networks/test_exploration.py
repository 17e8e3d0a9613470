import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skevo.networks.exploration import differential_step, explore
from skevo.networks.population import genome_of, has_room_for, initialise, new_population
from skevo.networks.species import form_species, record_generation
from skevo.networks.storing import genomes_from_state, genomes_to_state


def test_a_differential_step_moves_the_links_that_all_three_share(kit):
    genome = kit.linear({0: 1.0, 1: 1.0, 2: 7.0, 3: 1.0})
    better, worse = kit.linear({0: 3.0, 1: 5.0, 2: 5.0}), kit.linear({0: 2.0, 2: 0.0, 3: 4.0})
    assert differential_step(genome, better, worse, 0.5)
    assert genome["weight"].tolist() == pytest.approx([1.5, 1, 8, 1])
    assert not differential_step(genome, better, better, 0.5)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(seed=st.integers(0, 2**32), n_outputs=st.integers(1, 4), max_nodes=st.integers(0, 6))
def test_children_are_networks_that_fit_their_room(kit, seed, n_outputs, max_nodes):
    rates = {"add_node_probability": 0.4, "add_link_probability": 0.6, "prune_probability": 0.3}
    options = kit.settings(published=True, population_size=8, max_nodes=max_nodes, **rates)
    options, rng = options._replace(n_outputs=n_outputs), np.random.default_rng(seed)
    population = new_population(options)
    initialise(population.current, 4, np.arange(4), rng.normal(size=4 * n_outputs), 1, n_outputs)
    for generation in range(60):
        population.current.individuals["fitness"] = rng.normal(size=8)
        form_species(population, options)
        record_generation(population)
        population = explore(population, options, generation, seed + generation)
    genomes = [genome_of(population.current, index) for index in range(8)]
    checked = genomes_from_state(genomes_to_state(genomes), 4, n_outputs)
    for genome, again in zip(genomes, checked, strict=True):
        assert genome.tolist() == again.tolist() and has_room_for(genome, options)
