import numpy as np
import pytest

from skevo.neat.evolving.evaluation import new_buffers, score_all
from skevo.neat.evolving.training import find_gradient, train_champions, train_generation
from skevo.networks.activations import NAMES
from skevo.networks.species import form_species


def gradient_of(kit, genome, sample, weights):
    nudges = 1e-6 * np.eye(len(genome))
    changes = [
        kit.error(genome, sample, weights + nudge) - kit.error(genome, sample, weights - nudge)
        for nudge in nudges
    ]
    return np.array(changes) / 4e-6


def trained(kit, genome, sample, settings):
    population, buffers = kit.holding([genome], settings.evolution), new_buffers(settings, 1)
    score_all(population.current, sample, buffers)
    form_species(population, settings.evolution)
    train_champions(population, sample, buffers, settings, 0)
    return population.champion, population.current.individuals["fitness"][0]


@pytest.mark.parametrize("activation", NAMES)
def test_the_gradient_matches_finite_differences(kit, activation):
    genome, sample = kit.two_layers(activation), kit.sample(50)
    find_gradient(genome, sample, 0, buffers := new_buffers(kit.learning(), 1))
    expected = gradient_of(kit, genome, sample, genome["weight"])[genome["enabled"]]
    found = buffers.adam.gradient[: len(genome)][genome["enabled"]]
    assert found == pytest.approx(expected, rel=1e-3, abs=1e-5)


def test_training_is_adam_with_a_penalty_that_follows_the_error(kit):
    genome, sample = kit.two_layers("bump"), kit.sample(50)
    settings = kit.learning(training_steps=10, regularization=0.5)._replace(linear_penalty=4.0)
    error, weights = min(kit.error(genome, sample), 1), genome["weight"].astype(float)
    penalty = 0.5 * error / 50 * np.array([0, 0.03, 0.03, 0.03, 0.03, 0, 4, 150, 150])
    rate = np.repeat([0.05, 0.02 * np.sqrt(error)], [5, 4]) * genome["enabled"]
    mean, squares = 0, []
    for progress in (np.arange(10) + 0.5) / 10:
        gradient = gradient_of(kit, genome, sample, weights) + penalty * weights
        mean, squares = 0.8 * mean + 0.2 * gradient, [*squares, gradient**2]
        pace = min(progress / 0.15, 1 - progress)
        weights = weights - pace * rate * mean / np.sqrt(np.mean(squares, axis=0))
    champion, fitness = trained(kit, genome, sample, settings)
    assert champion["weight"] == pytest.approx(weights, abs=1e-4)
    assert 1 / fitness - 1 == pytest.approx(kit.error(champion, sample), rel=1e-4)


def test_a_gradient_that_overflows_leaves_the_weights_finite(kit):
    genome = kit.two_layers("identity")
    genome["weight"] = 1e15
    champion, _ = trained(kit, genome, kit.sample(50), kit.learning())
    assert np.isfinite(champion["weight"]).all()


@pytest.mark.parametrize(
    ("stale", "max_nodes", "fewest", "n_trained"),
    [(1, 4, 2, 1), (0, 4, 2, 2), (1, 5, 2, 2), (1, 2, 3, 2)],
)
def test_only_a_large_full_and_stalled_population_trains_just_its_best(
    kit, monkeypatch, stale, max_nodes, fewest, n_trained
):
    monkeypatch.setattr("skevo.neat.evolving.training._FEWEST_FINE_NODES", fewest)
    genomes, sample = [kit.two_layers("bump"), kit.two_layers("bump")], kit.sample(50)
    genomes[0]["weight"] += 3
    settings = kit.learning(max_nodes=max_nodes, compatibility_threshold=0.1)
    population, buffers = kit.holding(genomes, settings.evolution), new_buffers(settings, 1)
    score_all(population.current, sample, buffers)
    form_species(population, settings.evolution)
    population.status["stale"] = stale
    before = population.current.individuals["fitness"][:2].copy()
    assert train_generation(population, sample, buffers, settings, 0) == n_trained
    after = population.current.individuals["fitness"][:2]
    assert (after > before).sum() == n_trained
    error = kit.error(population.champion, sample)
    assert 1 / after[before.argmax()] - 1 == pytest.approx(error, rel=1e-4)
    assert after[before.argmax()] > before.max()
