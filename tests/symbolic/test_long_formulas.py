"""Formulas of tables: their link, their floor and ceiling, and their terms."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_gamma_deviance, mean_pinball_loss, mean_poisson_deviance

import skevo
from skevo import PORTSRegressor
from skevo.formulas.evaluation import evaluate
from skevo.formulas.parsing import Parser
from skevo.tables.frames import Frame


@pytest.fixture(scope="module")
def skewed(table):
    """A table, and a mean on which its columns act by factors."""
    X = table("a b c d e f", 3000, low=-2, high=2)
    return X, np.exp(0.5 * X.a + np.tanh(2 * X.b) - 0.4 * abs(X.c) + 0.2 * X.d * X.e + 1).to_numpy()


def test_effects_that_multiply_are_found_and_listed_on_logarithms(regressor, skewed):
    X, mean = skewed
    y = np.random.default_rng(0).poisson(mean)
    model = regressor(generations=150, random_state=0).fit(X[:2000], y[:2000])
    assert model.score(X[2000:], mean[2000:]) > 0.97 and (model.predict(10 * X) >= 0).all()
    terms = model.terms(X)
    assert terms.share.sum() == pytest.approx(1) and "b" in terms.term[0]


@pytest.mark.parametrize(
    ("parameters", "metric", "draw", "best"),
    [
        ({"loss": "poisson"}, mean_poisson_deviance, lambda rng, m: rng.poisson(m / 20), 0.05),
        ({"loss": "gamma"}, mean_gamma_deviance, lambda rng, m: rng.exponential(m), 1.0),
        (
            {"loss": "quantile", "quantile": 0.9},
            lambda y, p: mean_pinball_loss(y, p, alpha=0.9),
            lambda rng, m: rng.uniform(0, m),
            0.9,
        ),
    ],
    ids=["poisson", "gamma", "quantile"],
)
def test_named_losses_mean_what_they_do_in_scikit_learn(skewed, parameters, metric, draw, best):
    X, mean = skewed
    y = draw(np.random.default_rng(0), mean)
    model = PORTSRegressor(generations=150, random_state=0, **parameters).fit(X[:2000], y[:2000])
    front = model.pareto_front_
    assert front.loss[front.chosen].item() == pytest.approx(
        metric(y[:2000], model.predict(X[:2000]))
    )
    assert metric(y[2000:], model.predict(X[2000:])) < 1.15 * metric(y[2000:], best * mean[2000:])


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"loss": "poisson"}, "no negative value"),
        ({"loss": "gamma"}, "only positive values"),
        ({"loss": "quantile"}, "quantile must be a finite number"),
        ({"loss": "quantile", "quantile": 1}, "quantile must be a finite number"),
    ],
)
def test_a_loss_that_does_not_suit_is_refused(table, parameters, message):
    with pytest.raises(ValueError, match=message):
        PORTSRegressor(**parameters).fit(X := table(), X.a - 2)


@pytest.mark.parametrize("max_depth", [9, 12])
def test_the_search_leaves_room_for_the_link_and_the_guards(skewed, max_depth):
    X, mean = skewed
    y = (
        mean
        * np.exp(np.tanh(np.abs(X.f * X.a) - X.c))
        * np.random.default_rng(0).gamma(50, 0.02, len(X))
    )
    model = PORTSRegressor(max_depth=max_depth, random_state=0).fit(X, y)
    assert model.pareto_front_.loss.min() < 1.3 * model.history_.best_loss.iloc[-1]
    assert model._front.entry.formula.depth <= max_depth


def test_a_floor_is_visible_exported_and_taken_back(table, tmp_path):
    X = table(n_rows=500, low=-2, high=2)
    y = np.maximum(X.a + X.b + 2.5 + np.random.default_rng(0).normal(0, 0.5, len(X)), 0)
    model = PORTSRegressor(loss="squared_error", parsimony=3, generations=60, random_state=0).fit(
        X, y
    )
    assert model.formula_.startswith("max(") and model.formula_.endswith(", 0)")
    assert 0 not in model.constants_.value.tolist()
    skevo.save(model, tmp_path / "model.json")
    exec(skevo.load(tmp_path / "model.json").to_python(), module := {})
    assert module["predict"](3 * X) == pytest.approx(model.predict(3 * X))
    for row in map(model.select, range(len(model.pareto_front_))):
        assert row.predict(X.sample(frac=1, random_state=0).assign(a=X.a.to_numpy())).min() >= 0
    again = PORTSRegressor(initial_formulas=(model.formula_,), generations=1).fit(X, y)
    assert again.score(X, y) > model.score(X, y) - 0.01 and again.predict(X).min() >= 0


@pytest.mark.parametrize("noise", [0, 0.01])
def test_a_law_gets_no_floor_and_goes_on_beyond_the_rows(table, noise):
    X = table("a b").query("a > b + 0.2")
    y = (X.a**2 - X.b**2) * np.random.default_rng(0).normal(1, noise, len(X))
    model = PORTSRegressor(random_state=0).fit(X, y)
    assert model.predict(pd.DataFrame({"a": [100.0], "b": [0.0]})) == pytest.approx(1e4, rel=0.02)


@pytest.mark.parametrize("seed", range(6))
def test_a_row_far_beyond_a_small_skewed_table_gets_no_wild_prediction(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"mass": rng.lognormal(1, 2.5, 45)})
    y = 8 * X.mass**0.75 * rng.lognormal(0, 0.7, 45)
    model = PORTSRegressor(random_state=seed).fit(X, y)
    far = X.assign(mass=30 * X.mass.max())
    is_power_law = re.fullmatch(r"[\d.]+\*mass\*\*0\.\d+", model.formula_)
    assert model.predict(far).max() < 3 * (8 * far.mass[0] ** 0.75 if is_power_law else y.max())


def test_a_category_of_three_rows_has_no_effect_that_training_never_saw(rows_of):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"x": rng.normal(size=900), "kind": ["rare"] * 3 + list("abcdefg" * 200)[:897]}
    )
    rows = rows_of(X, X.x + 9 * (X.kind == "rare") + rng.normal(size=900))
    ((feature, predicted),) = rows.effects.items()
    assert rows.X[feature].min() <= predicted.min() and predicted.max() <= rows.X[feature].max()


def test_the_terms_add_up_and_share_out_the_variance(clean):
    X, y = clean
    model = PORTSRegressor(generations=40, random_state=0).fit(X, y - 20)
    terms, parser = model.terms(X), Parser(model._table.texts)
    features = np.array(
        [each.encode(model._table.parse(Frame(X), each.column)) for each in model._table.features],
        float,
    )
    values = np.array([evaluate(parser.parse(term), features) for term in terms.term])
    assert np.std(values.sum(axis=0) - model.predict(X)) < 0.01 * y.std()
    assert terms.share.to_numpy() == pytest.approx(
        np.cov(values).sum(1) / np.cov(values).sum(), abs=0.005
    )
    assert terms.spread.to_numpy() == pytest.approx(values.std(axis=1), rel=0.01)
    assert model.select(0).terms(X).empty


def test_a_fitted_limit_is_a_term_and_no_guard(table):
    X = table()
    model = PORTSRegressor(template="max({a}*b + c, {least})").fit(
        X, (1.3 * X.b + X.c).clip(5.37) + np.sin(99 * X.a) / 99
    )
    assert model.terms(X).term.tolist() == [model.formula_]
