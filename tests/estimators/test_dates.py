"""The real estimators find, show, store and export what dates and ordered categories hold."""

import numpy as np
import pandas as pd
import pytest
import sympy
from numpy.testing import assert_allclose, assert_array_equal

from skevo import NEATRegressor, PORTSRegressor, SGPRegressor, load, save
from skevo.plotting import plot_fit, plot_formula

rng = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "date": pd.date_range("2023-01-01", periods=240, tz="Asia/Tokyo"),
        "wait": pd.to_timedelta(rng.uniform(0, 9, 240), "h"),
        "size": pd.Categorical.from_codes(rng.integers(5, size=240), list("TSMLX"), ordered=True),
    }
)
EXACT = 0.1 * np.arange(240) + 8 * (X["date"].dt.day_of_week == 5) + 2 * X["size"].cat.codes
EXACT += X["wait"] / pd.Timedelta(hours=1)
Y = EXACT + rng.normal(0, 0.3, 240)


@pytest.mark.parametrize("kind", [PORTSRegressor, SGPRegressor, NEATRegressor])
def test_a_model_forecasts_and_every_route_agrees(kind, tmp_path):
    model = kind(generations=5, warm_start=True, random_state=0).fit(X[:200], Y[:200])
    save(model, tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert_array_equal(loaded.predict(X), model.predict(X))
    expected = loaded.set_params(generations=10).fit(X[:200], Y[:200]).predict(X)
    assert loaded.score(X[200:], Y[200:]) > 0.95
    exec(loaded.to_python(), exported := {})
    assert_allclose(exported["predict"](X), expected, atol=1e-9)
    if kind is not NEATRegressor:  # A whole ensemble takes SymPy long.
        function = sympy.lambdify(sympy.symbols(list(X)), loaded.to_sympy())
        assert_allclose(function(*(X[name] for name in X)), expected, atol=1e-9)


def test_a_law_of_dates_reads_as_it_was_made_and_parses_back():
    model = PORTSRegressor(generations=20, random_state=0).fit(X, EXACT)
    terms = "0.1*days_since(date, '2023-01-01')", "8*(weekday(date) == 'Sat')", "2*rank(size)"
    assert all(term in model.formula_ for term in (*terms, "hours(wait)"))
    assert "weekday(date)" in model.formula_._repr_latex_()
    again = PORTSRegressor(generations=1, initial_formulas=(model.formula_,), random_state=0)
    assert_allclose(again.fit(X, EXACT).predict(X), EXACT, atol=1e-9)
    assert plot_fit(model, X, EXACT).get_title()
    assert "hours(wait)" in [text.get_text() for text in plot_formula(model).texts]
