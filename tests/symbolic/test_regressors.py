import pickle
import re

import numpy as np
import pytest
import sympy
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.optimize import curve_fit
from sklearn.datasets import make_friedman1
from sklearn.metrics import mean_absolute_error, mean_squared_error

from skevo import PORTSRegressor
from skevo.formulas.parsing import Parser
from skevo.trees.symbols import SYMBOLS

QUICK = {"population_size": 100, "generations": 40}
PROPERTY = settings(
    derandomize=True,
    deadline=None,
    max_examples=12,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


def noisy(X, seed=0):
    noise = np.random.default_rng(seed).normal(0, 0.2, len(X))
    return np.tanh(2 * X.a) * X.b + np.abs(X.c - 1) + noise


@pytest.mark.parametrize(
    ("law", "text"),
    [
        (lambda X: 2 * np.pi * np.sqrt(X.a / X.b), "6.283*sqrt(a/b)"),
        (lambda X: 2.5 * X.a * X.b + 3 / X.c, "3/c + 2.5*a*b"),
        (lambda X: 0.8 * X.a**1.7, "0.8*a**1.7"),
        (lambda X: 3 * X.a - 2 * X.b + 7, "3*a - 2*b + 7"),
        (lambda X: -X.a * np.cos(X.b) / (X.a + X.c), "-a*cos(b)/(a + c)"),
    ],
)
def test_a_law_comes_back_as_written(regressor, table, law, text):
    X = table()
    model = regressor(random_state=0).fit(X, law(X))
    assert (model.formula_, model.stop_reason_) == (text, "exact_fit")
    far = table(low=10, high=50)
    np.testing.assert_allclose(model.predict(far), law(far), rtol=1e-9, atol=1e-9)


def test_a_noisy_law_keeps_simple_exponents(regressor, table):
    X = table()
    y = 2 * np.pi * np.sqrt(X.a / X.b) * np.random.default_rng(0).normal(1, 0.01, len(X))
    assert re.fullmatch(r"6\.2\d+\*sqrt\(a/b\)", regressor(random_state=0).fit(X, y).formula_)


def test_friedman_is_learned(regressor):
    X, y = make_friedman1(1000, noise=1, random_state=0)
    assert regressor(random_state=0).fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.93


@pytest.mark.parametrize("seed", range(3))
def test_noise_gives_a_tiny_formula(regressor, seed):
    *X, y = np.random.default_rng(seed).normal(size=(9, 200))
    assert regressor(random_state=seed).fit(np.transpose(X), y).complexity_ < 10


@PROPERTY
@given(
    seed=st.integers(0, 999),
    names=st.sets(st.sampled_from(sorted(SYMBOLS)), min_size=1),
    is_published=st.booleans(),
    offset=st.sampled_from([0, 1e9]),
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_what_is_shown_is_what_predicts(regressor, table, seed, names, is_published, offset):
    X = table(low=-2, high=3, seed=seed).round(1)  # with zeros and negative values
    y = noisy(X)
    X["a"] += 0 if is_published else offset
    make = regressor.published if is_published else regressor
    model = make(function_set=tuple(names), random_state=seed, population_size=60, generations=12)
    predicted, exported = model.fit(X, y).predict(X), {}
    exec(model.to_python(), exported)
    by_sympy = sympy.lambdify(sympy.symbols("a b c"), model.to_sympy())(*X.to_numpy().T)
    for shown in (exported["predict"](X), by_sympy + np.zeros(len(X))):
        np.testing.assert_allclose(shown, predicted, rtol=0, atol=1e-9 * y.std())
    assert Parser(model._table.texts).parse(model.formula_).size == model.complexity_
    assert np.isfinite(model.predict(100 * X)).all()
    named = set(re.findall(r"(\w+)\(", model.formula_))
    implied = ["sqrt"] * ({"exp", "log"} <= names) + ["max", "min"] * ("abs" in names)
    assert named <= names.union(implied)


@PROPERTY
@given(column=st.sampled_from("abcy"), change=st.sampled_from([(1e-12, 0), (1e12, 0), (1, 1e9)]))
def test_units_do_not_matter(table, column, change):
    data = table(n_rows=600, low=-2, high=3)
    data["y"] = noisy(data)
    data[column] = data[column] * change[0] + change[1]
    X, y = data.drop(columns="y"), data.y
    model = PORTSRegressor(random_state=0, **QUICK).fit(X[:300], y[:300])
    assert model.score(X[300:], y[300:]) > 0.97  # the noise leaves 0.985


@pytest.mark.parametrize(
    ("loss", "metric"),
    [("squared_error", mean_squared_error), ("absolute_error", mean_absolute_error)],
)
def test_each_row_of_the_front_can_be_used_and_has_its_true_loss(regressor, table, loss, metric):
    X = table(low=-2, high=3)
    y, weight = noisy(X), X.a.abs() + 0.1
    model = regressor(loss=loss, random_state=0, **QUICK).fit(X, y, weight)
    front, chosen = model.pareto_front_, model.formula_
    assert (front.complexity.diff()[1:] > 0).all()
    assert (front.loss.diff()[1:] < 0).all()
    for row in front.itertuples():
        other = model.select(row.Index)
        assert (other.formula_, other.complexity_) == (row.formula, row.complexity)
        assert metric(y, other.predict(X), sample_weight=weight) == pytest.approx(row.loss)
    assert model.formula_ == chosen
    assert pickle.loads(pickle.dumps(model.select(0))).complexity_ == 1


def test_absolute_error_sees_through_outliers(regressor, table):
    X = table()
    y = (3 * X.a * X.b).mask(X.index % 10 == 0, 1e4)
    model = regressor(loss="absolute_error", random_state=0, **QUICK).fit(X, y)
    assert np.median(np.abs(model.predict(X) - 3 * X.a * X.b)) < 0.2


@PROPERTY
@given(max_size=st.integers(1, 30), max_depth=st.integers(1, 6), least_squares=st.booleans())
def test_limits_are_hard(regressor, table, max_size, max_depth, least_squares):
    X = table(low=-2, high=3)
    limits = {"max_size": max_size, "max_depth": max_depth, "least_squares": least_squares}
    model = regressor(random_state=0, population_size=60, generations=15, **limits).fit(X, noisy(X))
    for text in model.pareto_front_.formula:
        formula = Parser(model._table.texts).parse(text)
        assert formula.size <= max_size
        assert formula.depth <= max_depth


def test_initial_formulas_are_refitted(regressor, table):
    X = table()
    y = 2 * np.sin(3.1 * X.a * X.b) + X.c
    guess = ("sin(3.09*a*b) + c",)
    model = regressor(initial_formulas=guess, generations=3, population_size=20, random_state=0)
    assert model.fit(X, y).formula_ == "c + 2*sin(3.1*a*b)"
    with pytest.raises(ValueError, match=r"initial_formulas.*function_set"):
        model.set_params(function_set=("add", "mul")).fit(X, y)


def test_published_mode_has_no_constants_and_counts_twins_once(regressor, table):
    X = table()
    model = regressor.published(generations=5, random_state=0).fit(X, noisy(X))
    assert not re.search(r"\d", model.formula_)
    assert 500 < model.n_evaluations_ < 2500
    assert model.history_.best_loss.iloc[-1] == pytest.approx(model.pareto_front_.loss.min(), 1e-4)


def test_a_notebook_shows_the_formula_typeset_with_names_as_text(table):
    X = table("a$\\input b_1")
    model = PORTSRegressor(random_state=0).fit(X, 2 * X.iloc[:, 0] / X.b_1)
    assert (
        model.formula_._repr_latex_()
        == r"$\displaystyle \frac{2\,\mathrm{a\$\backslash{}input}}{\mathrm{b\_1}}$"
    )


@pytest.mark.parametrize("law", ["a", "a*b", "a + b"])
def test_the_smallest_laws_fit_the_smallest_limit(table, law):
    X = table()
    model = PORTSRegressor(max_size=3, max_depth=2, random_state=0, **QUICK).fit(X, X.eval(law))
    assert model.formula_ == law


def test_a_table_of_few_values_is_learned(regressor):
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=(3000, 1))
    y = rng.random(3000) < 0.2 + 0.5 * x[:, 0]
    assert regressor(random_state=0, **QUICK).fit(x, y).score(x, y) > 0.2


@pytest.mark.parametrize("factor", [1e-200, 1e160, 1e300])
def test_extreme_magnitudes(table, factor):
    X = table()
    y = np.tanh(X.a - 3) + X.b + 0.1 * X.a * X.c  # the product overflows, and is passed over
    assert PORTSRegressor(random_state=0, **QUICK).fit(X * factor, y).score(X * factor, y) > 0.8


def test_history_follows_the_best_strategy(table):
    X = table()
    y = X.a**3 / X.b**2 * np.random.default_rng(0).normal(1, 0.001, len(X))
    model = PORTSRegressor(random_state=0, **QUICK).fit(X, y)
    assert model.history_.best_loss.iloc[-1] < 2 * model.pareto_front_.loss.min()


def test_a_warm_start_keeps_the_front_and_obeys_a_new_function_set(regressor, table):
    X = table(low=-2, high=3)
    model = regressor(random_state=0, warm_start=True, **QUICK).fit(X, noisy(X))
    before = model.pareto_front_
    after = model.set_params(generations=41).fit(X, noisy(X)).pareto_front_
    for row in before.itertuples():
        assert after.loss[after.complexity <= row.complexity].min() <= row.loss * (1 + 1e-6)
    model.set_params(generations=45, function_set=("add", "mul")).fit(X, noisy(X))
    assert not re.search(r"\w\(|/", "".join(model.pareto_front_.formula))


def test_a_wave_is_written_with_the_functions_allowed(table):
    X = table("a")
    model = PORTSRegressor(function_set=("add", "mul", "sin"), random_state=0).fit(X, np.cos(X.a))
    assert model.formula_ in ("sin(a + 1.571)", "-sin(a - 1.571)")


@pytest.mark.parametrize("text", ["log(a/0)", "1/(1/0)", "log(1e-200*a*1e-200*b)", "a**b", "d"])
def test_an_unusable_initial_formula_is_named(table, text):
    model = PORTSRegressor(initial_formulas=(text,), function_set=("mul", "div", "log"))
    with pytest.raises(ValueError, match="initial_formulas"):
        model.fit(table(), table().a)


def test_a_measured_coefficient_is_the_best_fit_and_its_exponent_whole(table):
    for seed in range(6):
        X = table("v", n_rows=40, seed=seed)
        sigma = 0.04 * 2.96 * X.v**3
        y, weight = 2.96 * X.v**3 + sigma * np.random.default_rng(seed).normal(size=40), sigma**-2
        best = np.sum(weight * X.v**3 * y) / np.sum(weight * X.v**6)
        model = PORTSRegressor(random_state=0).fit(X, y, weight)
        assert re.fullmatch(r"[\d.]+\*v\*\*3", model.formula_)
        np.testing.assert_allclose(model.predict(X), best * X.v**3, rtol=1e-4)


@pytest.mark.parametrize("shift", [-7, 300])
@pytest.mark.filterwarnings("error")
def test_a_formula_is_defined_throughout_the_margin(regressor, shift):
    rng = np.random.default_rng(1)
    x = rng.lognormal(1, 1, 250)
    model = regressor(random_state=0).fit((x + shift)[:, None], np.log(x) + rng.normal(0, 0.3, 250))
    grid = shift + np.linspace(x.min() - 0.25 * np.ptp(x), x.max() + 0.25 * np.ptp(x), 2000)
    assert np.abs(model.predict(grid[:, None])).max() < 100
    assert model.score((x + shift)[:, None], np.log(x)) > 0.95


def test_a_pole_that_the_data_demand_is_kept(table):
    X = table("a", low=-2, high=3)
    assert PORTSRegressor(random_state=0).fit(X, 3 / (X.a + 2.25)).formula_ == "3/(a + 2.25)"


def test_an_initial_formula_is_refitted_on_few_rows_and_wins_if_it_is_best():
    t = np.array([0, 0.3, 0.6, 1, 2, 3.5, 5, 7, 9, 12, 24])
    y = 9 * (np.exp(-0.08 * t) - np.exp(-2.1 * t)) + np.random.default_rng(0).normal(0, 0.4, 11)
    best, _ = curve_fit(lambda t, a, k, r: a * (np.exp(-k * t) - np.exp(-r * t)), t, y, [9, 0.1, 2])
    guess = "10*(exp(-0.05*x0) - exp(-1.5*x0))"
    model = PORTSRegressor(initial_formulas=(guess,), random_state=0).fit(t[:, None], y)
    expected = best[0] * (np.exp(-best[1] * t) - np.exp(-best[2] * t))
    assert model.predict(t[:, None]) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("n_columns", [70, 240])
def test_only_documented_limits_bind_and_any_formula_parses(n_columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, n_columns))
    y = X @ rng.uniform(1, 2, n_columns) + rng.normal(0, 0.1, len(X))
    model = PORTSRegressor(max_size=2000, generations=2, population_size=6, random_state=0)
    assert len(model.fit(X, y).to_sympy().free_symbols) == n_columns
    assert pickle.loads(pickle.dumps(model)).formula_ == model.formula_
    assert model.set_params(initial_formulas=(model.formula_,)).fit(X, y).score(X, y) > 0.999


def test_a_tiny_term_is_found_before_a_fit_is_called_exact(regressor):
    x = np.arange(1.0, 26)
    y = 31 - 2.2 * x + 4.3 * x**3 + 7.7 * x**5
    model = regressor(random_state=0).fit(x[:, None], y)
    assert model.stop_reason_ == "exact_fit"
    assert model.predict(x[:, None]) == pytest.approx(y, rel=1e-9)


@pytest.mark.parametrize("jump", [50, 1e-4])
def test_exact_means_every_row(table, jump):
    X = table("a b", n_rows=60_000).assign(rare=lambda X: 1.0 * (X.index < 3))
    y = X.a * X.b + jump * X.rare
    model = PORTSRegressor(random_state=0).fit(X, y)
    assert model.stop_reason_ == "exact_fit"
    assert np.abs(model.predict(X) - y).max() < 1e-9


def test_a_fit_that_misses_one_row_is_not_called_exact(table):
    X = table("a b", n_rows=20_000)
    y = X.a * X.b + (X.index == 5)
    assert PORTSRegressor(random_state=0, **QUICK).fit(X, y).stop_reason_ == "generations"
