"""Laws come back from noisy measurements as they were written."""

import re

import numpy as np
import pandas as pd
import pytest

import skevo
from skevo import PORTSRegressor
from skevo.symbolic.mutation.filling import Workbench

NUMBER = re.compile(r"(?<![\w.])(?<!\*\*)\d+\.?\d*(?:e[+-]\d+)?")


def measure(law, low, high, absolute=0.0, relative=0.0, n_rows=200):
    rng = np.random.default_rng(0)
    names = sorted(set(re.findall(r"\b[a-z]\b", law)))
    X = pd.DataFrame(rng.uniform(low, high, (n_rows, len(names))), columns=names)
    y = X.eval(law)
    return X, y + np.hypot(absolute * y.std(), relative * y) * rng.normal(size=n_rows)


@pytest.mark.parametrize(
    ("law", "low", "high", "absolute", "relative"),
    [
        ("2.3*sin(4.2*t + 0.7)", 0, 6, 0.02, 0),
        ("3.3*exp(-0.7*(x - 6.2)**2)", 0, 10, 0.01, 0),
        ("64.5*exp(-0.13*t) + 21.3", 0, 30, 0.01, 0),
        ("7.3*s/(s + 1.7)", 0.1, 12, 0.02, 0),
        ("4.7*exp(-0.9*t) + 1.3*exp(-0.07*t)", 0, 30, 0, 0.01),
        ("11.3*m**0.73", 0.01, 900, 0, 0.05),
        ("1.7*a*b*c/d", 1, 5, 0, 0.02),
    ],
)
def test_the_law_comes_back_in_its_own_form(regressor, law, low, high, absolute, relative):
    X, y = measure(law, low, high, absolute, relative)
    model = regressor(random_state=0).fit(X, y)
    found, written = (re.sub(r"\*\*0\.\d+", "**#", text) for text in (model.formula_, law))
    assert NUMBER.sub("#", found) == NUMBER.sub("#", written)
    numbers = [list(map(float, NUMBER.findall(text))) for text in (found, written)]
    assert numbers[0] == pytest.approx(numbers[1], rel=0.05)
    assert model.noise_.kind == ("proportional" if relative else "constant")
    assert max(len(re.sub(r"\D", "", text).strip("0")) for text in NUMBER.findall(found)) <= 5


@pytest.mark.parametrize(
    ("law", "text"),
    [
        ("3*exp(-(x - 6.2)**2/1.5)", "3*exp(-0.6667*(x - 6.2)**2)"),
        ("x**5 - 3*x**3 + 2*x - 7", "2*x - 3*x**3 + x**5 - 7"),
        ("a*b*(1/c - 1/d)", "a*b*(1/c - 1/d)"),
        ("4.2e9*x", "4.2e+09*x"),
    ],
)
def test_an_exact_law_is_written_as_people_write_it(law, text):
    assert PORTSRegressor(random_state=1).fit(*measure(law, 0, 10)).formula_ == text


def test_a_saturation_curve_is_no_compound_fraction():
    X, y = measure("213*s/(s + 0.064)", 0.02, 1.1, absolute=0.1, n_rows=16)
    formula = PORTSRegressor(random_state=0).fit(X, y).formula_
    assert NUMBER.sub("#", formula) == "#*s/(s + #)"


def test_squared_error_means_plain_least_squares():
    X, y = measure("3.7*x", 1, 300, relative=0.1)
    plain = PORTSRegressor(loss="squared_error", max_size=3, random_state=0).fit(X, y)
    inferred = PORTSRegressor(max_size=3, random_state=0).fit(X, y)
    assert plain.predict(X) / X.x.to_numpy() == pytest.approx(X.x @ y / (X.x @ X.x), rel=1e-6)
    assert inferred.predict(X) / X.x.to_numpy() == pytest.approx(np.mean(y / X.x), rel=1e-4)
    assert (plain.noise_.kind, inferred.noise_.kind) == ("constant", "proportional")


def test_predict_estimates_the_mean_under_skewed_noise():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 50, 1500)
    model = PORTSRegressor(random_state=0).fit(x[:, None], 2 * x * rng.exponential(size=1500))
    assert np.mean(model.predict(x[:, None]) / (2 * x)) == pytest.approx(1, abs=0.08)


def test_a_few_wild_rows_do_not_bend_the_law():
    X, y = measure("2.3*x**2", 1, 5, absolute=0.01)
    y[::25] += 30 * np.resize([1, -1], 8)
    model = PORTSRegressor(random_state=0).fit(X, y)
    assert re.fullmatch(r"2\.(29|30?)\d*\*x\*\*2", model.formula_)
    assert model.noise_.degrees_of_freedom < np.inf


def test_the_front_shows_the_criterion_and_the_choice_and_both_are_stored(tmp_path):
    X, y = measure("7.3*s/(s + 1.7)", 0.1, 12, relative=0.02)
    model = PORTSRegressor(generations=60, random_state=0).fit(X, y)
    front = model.pareto_front_
    assert front.formula[front.chosen].tolist() == [model.formula_]
    assert front.criterion.idxmin() == front.chosen.idxmax()
    assert model.select(0).pareto_front_.chosen.tolist() == [True] + [False] * (len(front) - 1)
    assert str(model) == f"{model!r}\ny = {model.formula_}"
    assert str(PORTSRegressor()) == "PORTSRegressor()"
    skevo.save(model, tmp_path / "model.json")
    loaded = skevo.load(tmp_path / "model.json")
    assert loaded.pareto_front_.equals(front)
    assert loaded.noise_ == model.noise_


def test_no_formula_divides_by_zero_on_a_training_row():
    t = np.linspace(0, 5, 40)
    with np.errstate(divide="ignore"):
        y = 3 * np.exp(-0.8 / t) + np.random.default_rng(0).normal(0, 0.01, 40)
    model = PORTSRegressor(random_state=0).fit(t[:, None], y)
    assert not any("/x0" in text for text in model.pareto_front_.formula)
    assert model.score(t[:, None], y) > 0.99


def test_leftover_memory_does_not_change_a_seeded_law(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 5, (100, 2))
    y = np.exp(-X[:, 0] / 3) / (X[:, 1] + 0.7) + rng.normal(0, 0.01, 100)
    blank, histories = Workbench.of, []

    def littered(*arguments):
        bench = blank(*arguments)
        bench.probe.residual[:] = rng.normal(size=bench.probe.residual.shape)
        return bench

    monkeypatch.setattr(Workbench, "of", littered)
    for _ in range(2):
        histories.append(PORTSRegressor(generations=40, random_state=0).fit(X, y).history_)
    assert histories[0].equals(histories[1])


@pytest.mark.parametrize("seed", [3, 6])
def test_a_damped_wave_is_not_taken_for_proportional_noise(seed):
    t = np.linspace(0, 8, 120)
    y = 3 * np.exp(-0.4 * t) * np.sin(2.7 * t) + np.random.default_rng(seed).normal(0, 0.05, 120)
    model = PORTSRegressor(random_state=seed).fit(t[:, None], y)
    assert model.noise_.kind == "constant" and model.noise_.absolute < 0.06
    assert "sin(" in model.formula_ and model.complexity_ <= 13
