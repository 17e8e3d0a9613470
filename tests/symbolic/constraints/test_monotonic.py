"""Monotonic constraints hold between the rows too."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skevo import PORTSRegressor, SGPRegressor
from skevo.formulas.evaluation import evaluate
from skevo.formulas.functions import DEFAULT_FUNCTIONS
from skevo.formulas.parsing import Parser
from skevo.symbolic.constraints.monotonic import is_monotonic

BOX = np.array([[0.0, 2.0], [0.25, 3.0], [-4.0, 1.0]])


def least_step(predict, box, column, sign):
    """The worst move along a column, on a dense grid."""
    axes = [np.linspace(*ends, 300 if at == column else 9) for at, ends in enumerate(box)]
    grid = np.array(np.meshgrid(*axes, indexing="ij"))
    values = predict(grid.reshape(len(box), -1)).reshape(grid.shape[1:])
    return (sign * np.diff(values, axis=column)).min() / (1 + np.abs(values).max())


@settings(derandomize=True, deadline=None, max_examples=600)
@given(data=st.data(), column=st.integers(0, 2), sign=st.sampled_from([-1, 1]))
def test_what_is_proved_holds_on_a_dense_grid(formulas, data, column, sign):
    formula = data.draw(formulas)
    if column in formula.variables and is_monotonic(formula, {column: sign}, BOX, 1.0):
        assert least_step(lambda X: evaluate(formula, X), BOX, column, sign) > -1e-10


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        *[(text, True) for text in ("b*a/(0.3 + a)", "sqrt(a)*b", "b*a**2.6/(0.7 + a**2.6)")],
        *[(text, True) for text in ("a**0.4/(1 + a**0.4)", "abs(a - 1) + a", "sin(0.7*a)")],
        *[(text, True) for text in ("step(a - 1)*b", "a*(4.1 - a) + c", "a + sin(40*a)/41")],
        *[(text, False) for text in ("a*c", "-1/(a - 1.001)", "a - step(a)", "a + sin(40*a)/39")],
        *[(text, False) for text in ("a - 1e-3*exp(-1e8*(a - 1.2345)**2)", "a + log(c)")],
        ("step(b - 0.25)*a - 0.3*a", False),
    ],
)
def test_laws_are_proved_and_narrow_faults_are_found(text, holds):
    assert is_monotonic(Parser("abc").parse(text), {0: 1}, BOX, 1.0) == holds


@settings(derandomize=True, deadline=None, max_examples=12)
@given(
    seed=st.integers(0, 1000),
    signs=st.tuples(*[st.sampled_from([-1, 0, 1])] * 3).filter(any),
    make=st.sampled_from([PORTSRegressor, SGPRegressor, PORTSRegressor.published]),
    template=st.sampled_from([None, None, "{k}*x0 + {f}(x0, x1, x2)"]),
)
def test_the_whole_front_keeps_its_trends_whatever_the_data_say(seed, signs, make, template):
    rng = np.random.default_rng(seed)
    X = rng.uniform(*BOX.T, (80, 3))
    y = np.sin(X @ rng.normal(size=3)) + X @ (0.3 * np.array(signs)) + rng.normal(0, 0.05, 80)
    functions = (*DEFAULT_FUNCTIONS, "step", "bump(x) = 1/(1 + x**2)")
    model = make(monotonic_cst=signs, template=template, function_set=functions, generations=25)
    model.set_params(random_state=seed).fit(X, y)
    box = np.column_stack([X.min(axis=0), X.max(axis=0)])
    for row in map(model.select, range(len(model.pareto_front_))):
        for column in np.flatnonzero(signs):
            assert (
                least_step(lambda X, row=row: row.predict(X.T), box, column, signs[column]) > -1e-10
            )


def test_a_constraint_that_the_data_meet_costs_little(regressor, table):
    X = table("a b c d e", 1200, low=-2, high=2)
    y = np.tanh(3 * X.a + X.b) + np.exp(-X.c) * (X.a > -9) + X.d * X.e + np.abs(X.d)
    y += np.random.default_rng(0).normal(0, 0.3, len(X))
    model = regressor(monotonic_cst={"a": 1, "b": 1, "c": -1}, generations=120, random_state=0)
    assert model.fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.975


@pytest.mark.parametrize("template", ["{a}*x + {b}", "{a}*x**2 + {b}*x + {c}"])
def test_a_template_takes_the_best_constants_that_keep_the_trend(template):
    X = pd.DataFrame({"x": np.linspace(0, 1, 50)})
    y = -X.x if "{c}" not in template else X.x * (1.6 - X.x)
    model = PORTSRegressor(template=template, monotonic_cst={"x": 1}, loss="squared_error")
    shape = X.x * (2 - X.x) if "{c}" in template else None  # Its slope at the end is 0.
    best = y.mean() if shape is None else np.polyval(np.polyfit(shape, y, 1), shape)
    assert model.fit(X, y).predict(X) == pytest.approx(best, abs=1e-4)
    assert np.diff(model.predict(X)).min() >= 0


@pytest.mark.parametrize(
    "template",
    [
        "{V}*x/({K} + x)",
        "{V}*x**{n}/({K}**{n} + x**{n})",
        "{V}*exp({k}*log(x) + {m})/(1 + exp({k}*log(x) + {m}))",
    ],
)
def test_a_template_that_keeps_the_trend_anyway_is_fitted_as_it_is(template):
    X = pd.DataFrame({"x": np.geomspace(0.01, 1000, 40)})
    y = 210 * X.x**2 / (0.3**2 + X.x**2) + np.random.default_rng(0).normal(0, 3, 40)
    free, held = (
        PORTSRegressor(template=template, monotonic_cst=each, random_state=0)
        for each in (None, [1])
    )
    assert held.fit(X, y).formula_ == free.fit(X, y).formula_


def test_codes_dates_and_ordered_categories_keep_the_trend():
    rng = np.random.default_rng(0)
    sizes = pd.Categorical(rng.choice(list("SML"), 400), list("SML"), ordered=True)
    X = pd.DataFrame({"x": rng.uniform(0, 1, 400), "size": sizes})
    X["date"] = pd.date_range("2020-01-01", periods=400)
    X.loc[::10, "x"] = -999
    y = (
        9 * (X.x < 0)
        + X.x.clip(0)
        + 2 * (sizes == "M")
        + (X.date.dt.day_of_week > 4)
        + X.index / 100
    )
    model = PORTSRegressor(monotonic_cst=[1, 1, 1], generations=40, random_state=0).fit(X, y)
    for name in X:
        rows = X.iloc[[1] * len(X)].assign(**{name: X[name].sort_values().array})
        assert np.diff(model.predict(rows)).min() >= 0
    assert "date" in model.formula_


@pytest.mark.parametrize(
    ("constraint", "message"),
    [
        ({"sise": 1}, "'sise' is an unknown column. Did you mean size"),
        ({"size": 2}, "may hold -1, 0 and 1"),
        ([1, 0], "2 entries, and X has 4 columns"),
        ({"kind": 1}, "'kind', whose categories have no order"),
        ("size", "must be a dict"),
    ],
)
def test_a_bad_constraint_is_refused(clean, constraint, message):
    with pytest.raises(ValueError, match=message):
        PORTSRegressor(monotonic_cst=constraint).fit(*clean)
