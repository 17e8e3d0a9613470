"""Copies are no evidence, repeats by chance are, and all of it is continuous in the weights."""

import numpy as np
import pandas as pd
import pytest

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(200, 3)), RNG.normal(size=200)
FLAGS = RNG.integers(2, size=(3000, 3))
OUTCOMES = RNG.random(3000) < 0.2 + 0.5 * FLAGS[:, 0]


@pytest.mark.parametrize("y", [Y, Y.round()], ids=["measured", "rounded"])
@pytest.mark.parametrize(
    "copies",
    [np.full(200, 5), np.r_[1, np.full(199, 2)], RNG.integers(1, 10, 200), np.r_[999, [1] * 199]],
    ids=["five", "two less one", "counts", "one heavy row"],
)
def test_copies_and_count_weights_are_no_evidence(rows_of, y, copies):
    repeated = rows_of(X.repeat(copies, axis=0), y.repeat(copies))
    assert 140 < repeated.n_observations == rows_of(X, y, copies).n_observations <= 200
    assert (repeated.counts == 1).all()


def test_rows_that_repeat_by_chance_count_also_in_a_tally(rows_of):
    assert rows_of(FLAGS, OUTCOMES).n_observations == pytest.approx(3000)
    tally = pd.DataFrame(FLAGS).assign(y=OUTCOMES).value_counts().reset_index()
    assert rows_of(tally[[0, 1, 2]], tally.y, tally["count"]).n_observations == pytest.approx(3000)


def test_neither_copies_nor_the_weights_scale_inflate_a_discrete_table(rows_of):
    copies = rows_of(np.tile(FLAGS, (4, 1)), np.tile(OUTCOMES, 4))
    assert copies.n_observations == pytest.approx(3000, rel=0.05)
    assert rows_of(FLAGS, OUTCOMES, np.full(3000, 1e4)).n_observations == pytest.approx(3000)


def test_nested_categories_do_not_hide_chance(rows_of):
    town = RNG.integers(30, size=6000)
    table = np.column_stack([town, town // 3])
    assert rows_of(table, RNG.poisson(1 + town / 30)).n_observations > 4000


def test_weights_count_as_far_as_they_are_even_unless_they_describe_the_noise(rows_of):
    assert rows_of(X, Y, np.r_[[1e-9] * 100, [1] * 100]).n_observations == pytest.approx(100)
    y = np.exp(10 * Y)
    assert rows_of(X, y, y**-2).n_observations == pytest.approx(200)


@pytest.mark.parametrize("weight", [1e-6, 0.1, 0.25, 0.5, 1, 2, 10])
@pytest.mark.parametrize("discrete", [False, True])
def test_evidence_is_continuous_in_a_weight(rows_of, weight, discrete):
    table, y = (FLAGS, OUTCOMES) if discrete else (X, Y)
    near, at = (rows_of(table, y, np.r_[w, np.ones(len(y) - 1)]) for w in (1.001 * weight, weight))
    assert near.n_observations == pytest.approx(at.n_observations, rel=1e-4)
    assert at.n_observations == pytest.approx(len(y), rel=0.01)
    assert (near.key == at.key).all()
