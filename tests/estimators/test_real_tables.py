"""Tables as users have them give the right model, with every estimator at its defaults."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from skevo import NEATRegressor, PORTSRegressor


@pytest.fixture(params=[NEATRegressor, PORTSRegressor])
def default(request):
    return request.param(random_state=0)


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def test_weights_and_copies_leave_about_the_plain_tables_model(default, rng):
    X = rng.normal(size=(2120, 4))
    truth = X[:, 1] - X[:, 2]
    y, train, test = truth + rng.normal(size=len(X)), np.arange(120), slice(120, None)
    plain = default.fit(X[train], y[train]).score(X[test], truth[test])
    for rows, weight in [
        (train, np.r_[0.1, np.ones(119)]),
        (np.tile(train, 4), None),
        (np.tile(train, 2)[1:], None),
        (train, rng.integers(1, 8, 120)),
    ]:
        assert default.fit(X[rows], y[rows], weight).score(X[test], truth[test]) > plain - 0.06
        if isinstance(default, NEATRegressor):
            assert 0.7 < default.history_.best_loss.iloc[-1] < 1.4  # The noise's variance is 1.
        else:
            assert default.complexity_ < 15


def test_rows_that_repeat_by_chance_count(default, rng):
    X = rng.integers(3, size=(6000, 2))
    mean = 0.5 + X[:, 0] * X[:, 1] / 2
    assert r2_score(mean, default.fit(X, rng.poisson(mean)).predict(X)) > 0.98


def test_a_lookup_table_is_learned(default, rng):
    codes, values = rng.integers(25, size=600), rng.normal(size=25)
    X = pd.DataFrame({"code": pd.Categorical(codes)})
    assert default.fit(X, values[codes]).score(X, values[codes]) > 0.99


def test_rare_rows_with_a_large_effect_are_learned(default, rng):
    X = pd.DataFrame({"x": rng.normal(size=80_000), "kind": "common"})
    X.loc[:7, "kind"] = "rare"
    y = X.x + 90 * (X.kind == "rare") + rng.normal(0, 0.3, len(X))
    assert default.set_params(generations=25).fit(X, y).score(X, y) > 0.93


def test_a_column_may_be_constant_in_the_sample(default, rng):
    X = rng.normal(size=(40_000, 30))
    X[:, 5:] = np.eye(len(X), 25)
    assert (
        default.set_params(generations=2).fit(X, X[:, 0] + X[:, 1]).score(X, X[:, 0] + X[:, 1])
        > 0.99
    )


@pytest.mark.parametrize(("n_wild", "value"), [(30, -999), (30, 99_999), (1, 1e12), (2, -1e30)])
def test_a_few_wild_cells_do_not_hide_a_column(default, rng, n_wild, value):
    X = rng.normal(size=(900, 2))
    y = 2 * X[:, 0] + np.sin(2 * X[:, 1]) + rng.normal(0, 0.2, 900)
    X[:n_wild, 0] = value
    assert default.fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.96


@pytest.mark.parametrize("mark", [1, True, "x", None], ids=["1", "True", "text", "income"])
def test_a_gap_is_information(default, rng, mark):
    is_gap, x = rng.random(500) < 0.4, rng.normal(size=500)
    cells = pd.Series(rng.normal(size=500) if mark is None else [mark] * 500, dtype=object)
    X = pd.DataFrame({"c": cells.mask(is_gap), "x": x})
    y = x + 6 * is_gap + rng.normal(0, 0.2, 500)
    assert default.fit(X, y).score(X, y) > 0.99
    assert mark == "x" or "missing(c)" in getattr(default, "formula_", "missing(c)")


def test_every_category_has_its_own_effect(default, rng):
    codes, x = rng.integers(150, size=4000), rng.normal(size=4000)
    X = pd.DataFrame({"dest": [f"A{code}" for code in codes], "x": x})
    y = 3 * rng.normal(size=150)[codes] + np.tanh(2 * x) + rng.normal(0, 0.3, 4000)
    default.fit(X[:3000], y[:3000])
    assert default.score(X[3000:], y[3000:]) > 0.98
    assert len(default.effects_["dest"]) == 150
    if isinstance(default, PORTSRegressor):
        assert "effect(dest)" in default.formula_ and default.complexity_ < 25
        loss = np.mean((default.predict(X[:3000]) - y[:3000]) ** 2)
        assert loss == pytest.approx(
            default.pareto_front_.set_index("formula").loss[default.formula_]
        )


def test_many_idle_categories_do_not_leak_the_target(default, rng):
    X = pd.DataFrame(
        {"shop": [f"s{c}" for c in rng.integers(700, size=4000)], "x": rng.normal(size=4000)}
    )
    y = X.x + rng.normal(size=4000)
    assert default.fit(X[:2000], y[:2000]).score(X[2000:], X.x[2000:]) > 0.98
