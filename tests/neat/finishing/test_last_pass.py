"""What rules add to a fit, and what they leave as it was."""

import pickle

import numpy as np
import pytest
import sympy
from sklearn.base import clone

from skevo import NEATRegressor


def neat(**parameters):
    return NEATRegressor(**{"random_state": 0, "n_runs": 4, "generations": 15} | parameters)


def has_rules(model):
    return (model.network_.nodes["activation"] == "ramp").any()


def boxes(X):
    """A slope, and two regions with sharp edges."""
    box = (X[:, 0] > 0.3) & (X[:, 1] < 0.6) & (X[:, 2] > 0.5)
    return X[:, 3] + 2 * box - ((X[:, 0] < 0.2) & (X[:, 3] > 0.7))


@pytest.fixture(scope="module")
def sharp():
    rng = np.random.default_rng(0)
    X, new = rng.random((2, 2000, 4))
    return X, boxes(X) + rng.normal(0, 0.1, 2000), new


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
def test_rules_learn_sharp_interactions(sharp, loss):
    X, y, new = sharp
    with_rules, without = (
        np.mean(abs(neat(loss=loss, n_runs=12, **change).fit(X, y).predict(new) - boxes(new)))
        for change in ({}, {"max_rules": 0})
    )
    assert with_rules < 0.7 * without


def test_rules_follow_the_weights(sharp):
    X, y, new = sharp
    misleading = np.arange(len(y)) % 2 == 0
    model = neat().fit(X, y + 5 * misleading * (X[:, 1] > 0.9), np.where(misleading, 1e-4, 1))
    assert has_rules(model)
    assert model.score(new, boxes(new)) > 0.9


@pytest.mark.parametrize("change", [{"n_runs": 1}, {"max_nodes": 0}, {"validation_fraction": 0}])
def test_a_network_that_is_to_be_small_or_unvalidated_gets_no_rules(sharp, change):
    assert not has_rules(neat(**change).fit(*sharp[:2]))


@pytest.mark.parametrize(("unit", "shift"), [(1, 0), (1e-12, 0), (1, 1e9)])
def test_exports_agree_on_rules_also_between_bins(sharp, unit, shift):
    X, y, new = (sharp[0] * 20).round() * unit + shift, sharp[1], sharp[2] * 20 * unit + shift
    model, names = neat(generations=3, max_rules=100).fit(X, y), {}
    assert has_rules(model)
    exec(model.to_python(), names)
    by_sympy = sympy.lambdify(sympy.symbols("x:4"), model.to_sympy())(*new.T)
    for exported in names["predict"](new), by_sympy:
        assert exported == pytest.approx(model.predict(new), abs=1e-9, rel=0)


def test_rules_survive_storing_and_do_not_depend_on_threads_or_warm_starts(sharp):
    X, y, new = sharp
    model = neat(generations=6).fit(X, y)
    first = clone(model).set_params(generations=3, warm_start=True, n_jobs=2).fit(X, y)
    resumed = pickle.loads(pickle.dumps(first)).set_params(generations=6).fit(X, y)
    assert has_rules(model)
    assert (pickle.loads(pickle.dumps(resumed)).predict(new) == model.predict(new)).all()


def test_rare_rows_that_matter_only_through_an_interaction_are_learned():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(40_000, 2)), np.arange(40_000) < 80])
    mean = 3 * np.sin(2 * X[:, 0]) + 3 * X[:, 2] * np.sign(X[:, 1])
    model = neat(max_samples=500, generations=25).fit(X, mean + rng.normal(0, 0.3, len(X)))
    assert np.mean(abs(model.predict(X[:80]) - mean[:80])) < 1
