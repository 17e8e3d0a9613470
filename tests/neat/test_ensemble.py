"""The whole of learning, on the tables that have misled it."""

import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_friedman1
from sklearn.metrics import r2_score

import skevo
from skevo import NEATClassifier, NEATRegressor
from skevo.losses import LOSSES, ResidualLoss
from skevo.neat import ensemble
from skevo.neat.data import preparation
from skevo.neat.data.samples import as_table
from skevo.neat.estimator import NEATEstimator
from skevo.tables.statistics import median_and_spread


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def started(monkeypatch):
    """Every ensemble that the test's fits start."""
    ensembles, start = [], NEATEstimator._start

    def spy(*arguments):
        ensembles.append(start(*arguments))
        return ensembles[-1]

    monkeypatch.setattr(NEATEstimator, "_start", spy)
    return ensembles


def neat(**parameters):
    return NEATRegressor(**{"random_state": 0, "n_runs": 8} | parameters)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n_bits", [2, 3])
def test_a_table_too_small_to_validate_on_is_still_fitted(n_bits, seed):
    X = np.array(list(itertools.product([0, 1], repeat=n_bits)))
    parity = X.sum(axis=1) % 2
    assert neat(random_state=seed).fit(X, parity).predict(X) == pytest.approx(parity, abs=0.05)


def test_one_small_weight_or_copies_of_rows_change_little(rng):
    X = rng.normal(size=(2120, 4))
    y = X[:, 0] + rng.normal(size=len(X))
    plain = neat().fit(X[:120], y[:120])
    copies = np.tile(np.arange(120), 5)
    for model in (
        neat().fit(X[:120], y[:120], np.r_[0.1, np.ones(119)]),
        neat().fit(X[copies], y[copies]),
        neat().fit(X[copies[:239]], y[copies[:239]]),
    ):
        assert model.score(X[120:], y[120:]) > plain.score(X[120:], y[120:]) - 0.02
        best_loss = model.history_["best_loss"].min()
        assert best_loss == pytest.approx(plain.history_["best_loss"].min(), rel=0.05)


def test_rows_that_repeat_by_chance_count(rng):
    X = rng.integers(2, size=(4000, 3))
    chance = 0.3 + 0.4 * (X[:, 0] ^ X[:, 1])
    assert r2_score(chance, neat().fit(X, rng.random(4000) < chance).predict(X)) > 0.95


@pytest.mark.parametrize("max_samples", [None, 100, 20])
def test_no_warm_start_validates_a_member_on_a_row_that_it_trained_on(rng, started, max_samples):
    X, y = rng.normal(size=(600, 2)), rng.normal(size=600)
    model = neat(warm_start=True, max_samples=max_samples, patience=None)
    spans = slice(400), slice(1, 400), slice(None), slice(300, None), slice(5), slice(None)
    trained = [set() for _ in range(8)]
    for generations, span in enumerate(spans, 1):
        model.set_params(generations=generations).fit(X[span], y[span])
        for rows, member, judged in zip(
            trained, started[-1]._members, started[-1]._validation.samples, strict=True
        ):
            rows.update(as_table(member.bag)[1])
            assert span == slice(5) or rows.isdisjoint(as_table(judged)[1])
        assert sum(each.n_rows for each in started[-1]._validation.samples) >= 40


@pytest.mark.parametrize(("n_rows", "unit"), [(20_000, 1), (200_000, 1e12), (200_000, 1e-12)])
def test_a_few_rows_with_a_large_effect_are_learned(rng, n_rows, unit):
    X = np.column_stack([rng.normal(size=n_rows), unit * (np.arange(n_rows) < 10)])
    mean = 3 * np.sin(3 * X[:, 0]) + 80 * X[:, 1] / unit
    model = neat(max_samples=1000, generations=20).fit(X, mean + rng.normal(0, 0.3, n_rows))
    errors = model.predict(X[:1000]) - mean[:1000]
    assert abs(errors[:10]).max() < 3
    assert errors[10:].std() < 0.3


def test_a_column_that_is_constant_in_the_sample_does_no_harm(rng):
    X = np.column_stack([rng.normal(size=50_000), 1e9 * (np.arange(50_000) < 2)])
    y = np.sin(2 * X[:, 0]) + rng.normal(0, 0.1, 50_000)
    predicted = neat(max_samples=300, generations=15).fit(X, y).predict(X[:2])
    assert predicted == pytest.approx(y[:2], abs=0.5)


def test_a_fit_is_exact_only_if_every_row_is(rng, monkeypatch):
    X = np.column_stack([rng.normal(size=30_000), np.arange(30_000) < 10])
    y, model = X @ [2, 0.01], neat(max_samples=200, patience=2)
    assert model.fit(X, y).stop_reason_ == "exact_fit"
    assert model.predict(X) == pytest.approx(y, abs=1e-4)
    monkeypatch.setattr(preparation, "_JOINING_ROUNDS", 0)
    assert model.fit(X, y).history_["best_loss"].min() < ensemble._EXACT_LOSS
    assert model.stop_reason_ == "no_improvement"


@pytest.mark.parametrize(("wild", "n_cells"), [(-999, 20), (1e12, 1)])
def test_a_few_wild_cells_do_not_hide_a_column(rng, wild, n_cells):
    X = pd.DataFrame(rng.normal(size=(800, 2)), columns=["dose", "age"])
    y = 3 * X.dose - X.age**2 + rng.normal(0, 0.3, 800)
    X.loc[: n_cells - 1, "dose"] = wild
    assert neat().fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.95


@pytest.mark.parametrize("outlier", [200, 1e9])
@pytest.mark.parametrize("loss", ["absolute_error", "huber"])
def test_any_robust_loss_sees_through_outliers(rng, monkeypatch, loss, outlier):
    huber = "min(abs(residual), 0.3)*(2*abs(residual) - min(abs(residual), 0.3))"
    monkeypatch.setitem(LOSSES, "huber", ResidualLoss(huber, 2, median_and_spread))
    X, mean = make_friedman1(1000, 5, random_state=0)
    y = mean + rng.normal(0, 0.5, 1000) + outlier * (rng.random(1000) < 0.05)
    assert neat(loss=loss).fit(X[:500], y[:500]).score(X[500:], mean[500:]) > 0.97


def test_the_history_is_in_the_loss_that_was_asked_for(table):
    X, y = table
    model = neat(loss="absolute_error", validation_fraction=0, generations=5).fit(X, y)
    expected = np.mean(abs(model.predict(X) - y))
    assert model.history_["best_loss"].iloc[-1] == pytest.approx(expected, rel=1e-4)


def test_a_short_time_limit_shrinks_the_bags_of_a_wide_table_only(rng, started):
    X = rng.normal(size=(1500, 400))
    for columns in X, X[:, :4]:
        model = neat(max_time=0.1, generations=1).fit(columns, X[:, 3] + X[:, 2] / 2)
        assert model.score(columns, X[:, 3] + X[:, 2] / 2) > 0.99
    wide, narrow = (each._members[0].bag.n_rows for each in started)
    assert wide < 500 and narrow > 1000


def test_classes_and_reweighting_share_a_time_limit(rng, started):
    X, options = (
        rng.normal(size=(6000, 19)),
        {"max_time": 0.3, "generations": 1, "max_samples": 10**6},
    )
    for n_classes in 2, 5:
        NEATClassifier(**options).fit(X, rng.integers(n_classes, size=len(X)))
    NEATRegressor(**options).fit(X, X[:, 0])
    binary, *several, plain = (each._settings.max_samples for each in started)
    assert several == [binary // 4] * 4 and binary == plain // 6


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("n_candidates", [0, 8])
@pytest.mark.parametrize(("shift", "unit"), [(1e13, 1e-170), (-1e300, 1e300)])
def test_a_diverged_fit_saves_loads_and_continues(rng, tmp_path, n_candidates, shift, unit):
    X, y = rng.normal(size=(12, 4)), rng.normal(size=12)
    model = neat(warm_start=True, generations=3, add_node_probability=1, n_candidates=n_candidates)
    model.set_params(regularization=0, training_steps=60, activations=("relu", "identity"))
    model.fit(X[:3], y[:3]).set_params(generations=8, regularization=1e9).fit(X + shift, y * unit)
    skevo.save(model, tmp_path / "model.json")
    loaded = skevo.load(tmp_path / "model.json").set_params(generations=10)
    assert np.isfinite(loaded.fit(X + shift, y * unit).predict(X)).all()
    assert len(loaded.history_) > len(model.history_)


def test_noise_seldom_gets_a_hidden_node():
    tables = np.random.default_rng(0).normal(size=(20, 150, 4))
    models = [neat(n_runs=4).fit(table[:, 1:], table[:, 0]) for table in tables]
    assert sum(model.network_.n_hidden > 0 for model in models) <= 2


def test_the_refit_learns_from_all_rows_and_leaves_the_genomes_as_they_were(table, started):
    X, y = table
    model = neat(n_runs=1, generations=10).fit(X, y)
    (run,) = started
    kept, plain = run._best[0].copy(), run.finish(0.0)
    refitted = run.finish(np.inf)
    assert (run._best[0] == kept).all()
    assert refitted.predict(X.T[refitted.features]) == pytest.approx(model.predict(X))
    assert model.score(X, y) > r2_score(y, plain.predict(X.T[plain.features]))
