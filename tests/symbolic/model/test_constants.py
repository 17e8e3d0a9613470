"""Standard errors mean what they say."""

import numpy as np
import pandas as pd
import pytest

from skevo import PORTSRegressor

X = pd.DataFrame({"x": np.linspace(0.2, 8, 100)})
TRUTH = np.array([5.3, 1.7])
CLEAN = (TRUTH[0] * X.x / (TRUTH[1] + X.x)).to_numpy()
SIGMA = np.random.default_rng(0).uniform(0.02, 0.3, len(X))
NOISES = {
    "constant": (lambda rng: rng.normal(0, 0.1, 100), {}, None),
    "proportional": (lambda rng: rng.normal(0, 0.04 * CLEAN), {}, None),
    "heavy": (lambda rng: 0.03 * rng.standard_t(2, 100), {}, None),
    "error bars": (lambda rng: rng.normal(0, SIGMA), {"loss": "squared_error"}, SIGMA**-2),
    "median": (lambda rng: rng.laplace(0, 0.1, 100), {"loss": "absolute_error"}, None),
    "own loss": (lambda rng: rng.normal(0, 0.1, 100), {"loss": "log(prediction/y)**2"}, None),
}


@pytest.mark.parametrize("kind", NOISES)
def test_errors_cover_the_truth_at_their_stated_rate(kind):
    noise, parameters, weight = NOISES[kind]
    rng, scores = np.random.default_rng(0), []
    model = PORTSRegressor(
        template="{V=5}*x/({K=2} + x)", generations=1, random_state=0, **parameters
    )
    for _ in range(500 if kind == "heavy" else 150):
        constants = model.fit(X, CLEAN + noise(rng), weight).constants_
        scores += list((constants.value - TRUTH) / constants.std_error)
    assert np.mean(np.abs(scores) < 1) == pytest.approx(0.683, abs=0.1)
    assert np.mean(np.abs(scores) < 1.96) == pytest.approx(0.95, abs=0.05)


def test_every_formula_of_the_front_has_the_errors_of_its_own_form(table):
    rows = table()
    y = 2.6 * rows.a * rows.b + 3.3 / rows.c + np.random.default_rng(0).normal(0, 0.1, len(rows))
    model = PORTSRegressor(loss="squared_error", generations=60, random_state=0).fit(rows, y)
    design = np.column_stack([1 / rows.c, rows.a * rows.b])
    best, (squares,), *_ = np.linalg.lstsq(design, y)
    errors = np.sqrt(np.diag(np.linalg.inv(design.T @ design)) * squares / (len(y) - 2))
    assert model.constants_.index.tolist() == ["c1", "c2"]
    assert model.constants_.to_numpy() == pytest.approx(np.column_stack([best, errors]), rel=1e-5)
    mean = model.select(0).constants_
    assert mean.to_numpy()[0] == pytest.approx([y.mean(), y.sem()])


def test_constants_that_the_data_cannot_separate_have_infinite_errors():
    y = 3 * np.exp(0.2 * X.x) + np.random.default_rng(0).normal(0, 0.1, 100)
    errors = PORTSRegressor(template="{a}*exp({k}*x + {b})").fit(X, y).constants_.std_error
    assert np.isinf(errors[["a", "b"]]).all()
    alone = PORTSRegressor(template="{a}*exp({k}*x)").fit(X, y).constants_.std_error
    assert errors["k"] == pytest.approx(alone["k"], rel=1e-4)


def test_replicates_count_and_copies_of_the_table_do_not():
    x = np.repeat([1.0, 2, 3, 4, 5, 6], 8)
    y = np.round(2 * x + np.random.default_rng(0).normal(0, 0.4, len(x)), 1)
    assert len(set(zip(x, y, strict=True))) < len(x)
    expected = np.sqrt(np.diag(np.polyfit(x, y, 1, cov=True)[1]))
    for copies in 1, 3:
        model = PORTSRegressor(template="{a}*x0 + {b}", loss="squared_error")
        errors = model.fit(np.tile(x, copies)[:, None], np.tile(y, copies)).constants_.std_error
        assert errors.to_numpy() == pytest.approx(expected, rel=0.01)
