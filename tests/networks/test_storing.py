import numpy as np
import pytest

from skevo.networks.activations import NAMES
from skevo.networks.species import form_species, record_generation
from skevo.networks.storing import population_from_state, population_to_state


@pytest.fixture
def settings(kit):
    return kit.settings(population_size=4, compatibility_threshold=3)


@pytest.fixture
def population(kit, settings):
    genomes = [kit.two_layers(name) for name in ("step", "step", "relu")] + [kit.linear({1: -2})]
    genomes[1]["weight"][3], genomes[1]["enabled"][0] = 7, False
    population = kit.holding(genomes, settings)
    population.current.individuals["fitness"] = [0.1, 0.4, 0.3, 0.2]
    form_species(population, settings)
    record_generation(population)
    return population


@pytest.fixture
def state(kit, population):
    return population_to_state(population, kit.two_layers("step"))


def test_a_population_comes_back_as_it_was(kit, population, state, settings):
    restored, extra = population_from_state(state, settings)
    assert extra.tolist() == kit.two_layers("step").tolist()
    assert restored.current.genes.tolist() == population.current.genes.tolist()
    assert restored.current.individuals.tolist() == population.current.individuals.tolist()
    assert restored.living_species.tolist() == population.living_species.tolist()
    assert restored.status.tolist() == population.status.tolist()


def test_activations_are_read_by_name(state, settings):
    names = state["genomes"]["activation_names"]
    names[names.index("step")] = "bump"
    _, extra = population_from_state(state, settings)
    assert {NAMES[each] for each in extra["activation"]} == {"bump"}


@pytest.mark.parametrize(
    ("part", "key", "value"),
    [
        ("genomes", "source", 77),
        ("genomes", "source", 20),
        ("genomes", "target", 1),
        ("genomes", "activation", 50),
        ("genomes", "weight", np.nan),
        ("genomes", "sizes", 0),
        ("species", "label", 9),
        ("species", "growth", np.nan),
        (None, "species_of", 9),
        (None, "fitness", -1),
    ],
)
def test_damage_is_refused(state, settings, part, key, value):
    (state[part] if part else state)[key][0] = value
    with pytest.raises(ValueError, match="stored"):
        population_from_state(state, settings)
