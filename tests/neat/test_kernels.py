"""Evaluation, gradients and growth against NumPy."""

import numpy as np
import pytest

from skevo.neat.activations import NAMES
from skevo.neat.generation import grow_members, score, score_members
from skevo.neat.genome import OUTPUT, capacity
from skevo.neat.population import empty_population
from skevo.neat.samples import as_table, bag_size, draw_bags
from skevo.neat.training import find_gradient
from skevo.neat.validation import Validation
from skevo.neat.workspace import new_workspace


def two_layers(kit, activation):
    links = [(0, 10, 0.2), (1, 10, -0.7), (2, 10, 0.4), (3, 20, 0.5), (10, 20, -0.6)]
    last = [(0, OUTPUT, 0.1), (1, OUTPUT, 0.3), (10, OUTPUT, -0.8), (20, OUTPUT, 0.9)]
    genome = kit.genome([(*link, activation) for link in links + last], 4)
    genome["enabled"][2] = False
    return genome


def loss_of(kit, genome, sample, weights=None):
    X, y, weight = as_table(sample)
    return np.average((kit.output(genome, X, weights) - y) ** 2, weights=weight)


def workspace_for(kit, sample):
    return new_workspace(kit.settings(), 4, len(sample.inputs))


def holding(genome):
    genomes = empty_population(4, capacity(4, 150)).current
    genomes.genes[:, : len(genome)], genomes.members["n_genes"] = genome, len(genome)
    return genomes


@pytest.mark.parametrize("activation", NAMES)
@pytest.mark.parametrize("n_rows", [2, 64, 150, 5000])
def test_the_loss_is_the_weighted_mean_squared_error(kit, activation, n_rows):
    genome, sample = two_layers(kit, activation), kit.sample(kit.rows(n_rows))
    genomes, workspace = holding(genome), workspace_for(kit, sample)
    score_members(genomes, 1, 3, sample, workspace)
    expected = loss_of(kit, genome, sample)
    assert score(genome, sample, workspace) == pytest.approx(expected, rel=1e-4)
    assert genomes.members["loss"] == pytest.approx([0, expected, expected, 0], rel=1e-4)


def test_an_overflow_is_an_infinite_loss(kit):
    genome, sample = two_layers(kit, "identity"), kit.sample(kit.rows())
    genome["weight"] = 1e30
    assert score(genome, sample, workspace_for(kit, sample)) == np.inf


@pytest.mark.parametrize("activation", NAMES)
def test_the_gradient_matches_finite_differences(kit, activation):
    genome, sample = two_layers(kit, activation), kit.sample(kit.rows(50))
    workspace = workspace_for(kit, sample)
    find_gradient(genome, sample, 0, workspace)
    for link in np.flatnonzero(genome["enabled"]):
        nudge = 1e-6 * (np.arange(len(genome)) == link)
        above, below = (loss_of(kit, genome, sample, genome["weight"] + n) for n in (nudge, -nudge))
        expected = (above - below) / 4e-6
        assert workspace.optimiser[0, link] == pytest.approx(expected, rel=1e-3, abs=1e-5)


def test_growth_lowers_the_loss_that_it_reports_and_stops_at_max_nodes(kit):
    sample = kit.sample(kit.rows())
    genomes = holding(kit.genome([(source, OUTPUT, 0.0, "identity") for source in range(4)], 4))
    genomes.members["grows"] = [False, True, True, True]
    for key in range(8):
        grow_members(
            genomes, 0, 4, sample, workspace_for(kit, sample), kit.settings(max_nodes=20), key
        )
        for genes, member in zip(*genomes, strict=True):
            genome = genes[: member.n_genes]
            kit.check_network(genome, 4)
            assert genome["target"][-1] - 4 == member.grows * min(3 * key + 3, 20)
            assert member.loss == pytest.approx(loss_of(kit, genome, sample), rel=1e-4)
    assert (genomes.members["loss"][1:] < 0.8 * genomes.members["loss"][0]).all()


def test_every_row_is_left_out_equally_often():
    bags = draw_bags(100, bag_size(100, 0.25, None), 16, np.random.default_rng(0))
    assert [len(set(bag)) for bag in bags] == [75] * 16
    assert (np.bincount(np.concatenate(bags)) == 12).all()


def test_validation_judges_each_row_by_the_runs_that_left_it_out(kit):
    sample = kit.sample(kit.rows(100))
    genomes = [two_layers(kit, "step"), two_layers(kit, "bump")]
    validation = Validation(sample, [np.arange(50), np.arange(50, 100)])
    for run, genome in enumerate(genomes):
        validation.observe(run, genome, workspace_for(kit, sample))
    X, y, weight = as_table(sample)
    unseen = np.concatenate([kit.output(genomes[1], X[:50]), kit.output(genomes[0], X[50:])])
    expected = np.average((unseen - y) ** 2, weights=weight)
    assert validation.loss() == pytest.approx(expected, rel=1e-4)
