import numpy as np
import pytest

from skevo.neat.evolving.evaluation import new_buffers, score, score_all
from skevo.networks.activations import NAMES


@pytest.mark.parametrize("activation", NAMES)
@pytest.mark.parametrize("n_rows", [2, 64, 150, 5000])
def test_the_score_is_the_weighted_mean_squared_error(kit, activation, n_rows):
    genomes, sample = [kit.two_layers(activation), kit.linear({2: 0.3})], kit.sample(n_rows)
    population = kit.holding(genomes, kit.settings())
    buffers = new_buffers(kit.learning(), len(sample.inputs))
    score_all(population.current, sample, buffers)
    expected = np.array([kit.error(genome, sample) for genome in genomes])
    assert score(genomes[0], sample, buffers) == pytest.approx(expected[0], rel=1e-4)
    assert population.current.individuals["fitness"] == pytest.approx(1 / (1 + expected), rel=1e-4)


def test_an_overflow_is_an_infinite_error(kit):
    genome = kit.two_layers("identity")
    genome["weight"] = 1e30
    assert score(genome, kit.sample(), new_buffers(kit.learning(), 3)) == np.inf
