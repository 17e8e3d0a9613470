"""A template with no part is a curve fit that needs no start."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

import skevo
from skevo import PORTSRegressor

RNG = np.random.default_rng(0)
T = pd.DataFrame({"t": np.linspace(0.5, 200, 150)})
CURVES = {
    "{a}*t/({K} + t)": {"a": 3e-7, "K": 21.0},
    "{a}*exp(-{k}*t) + {b}*exp(-((t - {m})/{s})**2)": {
        "a": 90,
        "k": 0.02,
        "b": 40,
        "m": 131,
        "s": 9,
    },
    "{a}*sin(2*pi*t/{period} + {phase}) + {c}": {"a": 2, "period": 13.7, "phase": 1, "c": 1e4},
    "{top}/(1 + exp(({mid} - t)/{width}))": {"top": 7e5, "mid": 120, "width": 11},
    "{a}*t**{n}": {"a": 0.03, "n": -1.37},
}


def truth(template, values, X=T):
    text = template.format(**{name: f"({value})" for name, value in values.items()})
    return X.eval(text, local_dict={}, resolvers=[{"pi": np.pi}]).to_numpy()


def fit(template, X, y, **parameters):
    parameters = {"loss": "squared_error", "random_state": 0} | parameters
    return PORTSRegressor(template=template, **parameters).fit(X, y)


@pytest.mark.parametrize("template", CURVES)
def test_with_no_start_it_finds_what_curve_fit_does_from_the_truth(regressor, template):
    values = CURVES[template]
    clean = truth(template, values)
    y = clean + 0.02 * clean.std() * np.random.default_rng(1).normal(size=len(T))

    def curve(_, *constants):
        return truth(template, dict(zip(values, constants, strict=True)))

    best, covariance = curve_fit(curve, None, y, list(values.values()), xtol=1e-13, ftol=1e-13)
    model = regressor(template=template, loss="squared_error", random_state=0).fit(T, y)
    assert model.stop_reason_ == "converged"
    assert model.constants_.index.tolist() == list(values)
    assert model.predict(T) == pytest.approx(curve(None, *best), abs=1e-5 * clean.std())
    errors = np.sqrt(np.diag(covariance))
    assert model.constants_.std_error.to_numpy() == pytest.approx(errors, rel=0.01)


def test_the_form_is_kept_on_noise_and_its_own_numbers_stay():
    model = fit("{a}*sin(2*pi*t/12.345678) + {b}*t + 1", T, RNG.normal(size=len(T)))
    assert "sin(2*pi*t/12.345678)" in model.formula_ and model.formula_.endswith("*t + 1")
    assert len(model.pareto_front_) == 1 and "+ -" not in model.formula_


def test_a_constant_that_stands_twice_is_one():
    model = fit("{a}*(1 + t/{a})**2", T, 40 * (1 + T.t / 40) ** 2)
    assert model.formula_ == "40*(1 + t/40)**2"
    assert model.constants_.value.to_dict() == pytest.approx({"a": 40})


def test_starts_tell_like_terms_apart_and_a_bad_one_does_no_harm():
    y = 5 * np.exp(-0.1 * T.t) + 2 * np.exp(-0.01 * T.t)
    for starts, k in [((0.2, 0.02), 0.1), ((0.02, 0.2), 0.01)]:
        template = f"{{a=1}}*exp(-{{k={starts[0]}}}*t) + {{b=1}}*exp(-{{q={starts[1]}}}*t)"
        assert fit(template, T, y).constants_.value["k"] == pytest.approx(k)
    assert fit("{a}*log(t - {t0=1e6})", T, np.log(T.t + 3)).constants_.value["t0"] == pytest.approx(
        -3
    )


@pytest.mark.parametrize("template", ["t**2", "{a}", "{lambda}*t"])
@pytest.mark.parametrize("n_rows", [1, 2, 150])
def test_the_least_of_templates_and_of_tables(template, n_rows):
    model = fit(template, T[:n_rows], T.t[:n_rows] ** 2, loss="auto")
    assert np.isfinite(model.predict(T)).all()
    assert len(model.constants_) == template.count("{")


def test_it_may_name_a_constant_column_a_copy_and_either_of_two_categories():
    X = T.assign(copy=T.t, fixed=4.0, sex=np.resize(["M", "F", "F"], len(T)))
    for sex in "MF":
        y = 3 * X.t / 4 + 5 * (X.sex == sex)
        model = fit(f"{{a}}*copy/fixed + {{b}}*(sex == '{sex}')", X, y)
        assert model.formula_ == f"3*copy/fixed + 5*(sex == '{sex}')"
        assert model.predict(X.assign(fixed=2.0)) == pytest.approx(y + 3 * X.t / 4)


def test_all_of_many_rows_count():
    X = pd.DataFrame({"x": RNG.uniform(0, 1, 50_000)})
    y = 2 * X.x + 1 + RNG.normal(size=len(X))
    best, covariance = np.polyfit(X.x, y, 1, cov=True)
    constants = fit("{a}*x + {b}", X, y).constants_
    assert constants.value.to_numpy() == pytest.approx(best, rel=1e-9)
    assert constants.std_error.to_numpy() == pytest.approx(np.sqrt(np.diag(covariance)), rel=1e-6)


def test_a_cubic_in_calendar_years_keeps_its_digits():
    X = pd.DataFrame({"year": np.arange(1990.0, 2025)})
    y = np.sin(X.year / 9)
    expected = np.polynomial.Polynomial.fit(X.year, y, 3)(X.year)
    model = fit("{a} + {b}*year + {c}*year**2 + {d}*year**3", X, y)
    assert model.predict(X) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("loss", ["auto", "absolute_error", "log(1 + (y - prediction)**2)"])
def test_a_robust_loss_passes_over_outliers(loss):
    y = 50 * np.exp(-0.03 * T.t) + np.random.default_rng(2).normal(0, 0.1, len(T))
    y[5::20] += np.resize([300, -300], len(y[5::20]))
    values = fit("{a}*exp(-{k}*t)", T, y, loss=loss).constants_.value
    assert values.to_numpy() == pytest.approx([50, 0.03], rel=0.01)


def test_a_fast_wave_needs_no_start():
    X = pd.DataFrame({"t": np.linspace(0, 1, 1000)})
    y = 2 * np.sin(518 * X.t + 1) + RNG.normal(0, 0.1, len(X))
    for seed in range(3):
        values = fit("{A}*sin({w}*t + {p})", X, y, random_state=seed).constants_.value
        assert abs(values["w"]) == pytest.approx(518, rel=1e-3)


def test_a_start_at_a_peak_that_samples_miss_is_kept():
    X = pd.DataFrame({"t": np.linspace(0, 1000, 20_000)})
    y = 5 * np.exp(-(((X.t - 637) / 0.15) ** 2)) + RNG.normal(1, 0.01, len(X))
    for seed in range(4):
        model = fit("{A=4}*exp(-((t - {m=637})/{s=0.2})**2) + {c=1}", X, y, random_state=seed)
        assert model.constants_.value.to_numpy() == pytest.approx([5, 637, 0.15, 1], rel=0.01)


def test_one_extreme_row_in_many_keeps_the_form_defined():
    X = pd.DataFrame({"t": np.append(RNG.uniform(1, 5, 10_000), 0.2)})
    assert fit("{a}*sqrt(t - {b})", X, np.sqrt(abs(X.t - 0.9))).constants_.value["b"] <= 0.2


def test_rows_with_a_gap_are_left_out_aloud_unless_the_form_allows_for_them():
    X, y = T.mask(T.index.to_numpy()[:, None] % 9 == 0), 10 * np.exp(-0.02 * T.t)
    with pytest.warns(UserWarning, match=r"\['t'\], and 17 row"):
        assert fit("{a}*exp(-{k}*t)", X, y).formula_ == "10*exp(-0.02*t)"
    assert fit("{a}*t + {b}*missing(t)", X, T.t.where(X.t > 0, 0)).constants_.value["b"] < 0


def test_constants_that_cannot_be_separated_do_not_drift_apart():
    values = fit(
        "{a}*t + {b}*z + {c}", T.assign(z=2.0), 3 * T.t + RNG.normal(1, 0.1, len(T))
    ).constants_.value
    assert abs(values[["b", "c"]]).max() < 1.1


def test_it_is_stored_and_goes_on(tmp_path):
    y = 9 * T.t / (20 + T.t)
    skevo.save(model := fit("{V}*t/({K} + t)", T, y), tmp_path / "model.json")
    loaded = skevo.load(tmp_path / "model.json")
    assert loaded.constants_.equals(model.constants_) and loaded.formula_ == "9*t/(20 + t)"
    assert loaded.set_params(warm_start=True).fit(T, 2 * y).formula_ == "18*t/(20 + t)"
    assert loaded.set_params(template="{a}*t").fit(T, 2 * T.t).formula_ == "2*t"


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (
            "{a}*tt",
            r"character 5: 'tt' is an unknown column. Did you mean t\? .*\n    \{a\}\*tt\n {8}\^$",
        ),
        ("{é}*'é' + {b}", "character 5: 'é' is an unknown column"),
        ("{a}*t^2", r"character 1: a power is written with \*\*"),
        ("{a}*tan(t)", "character 5: 'tan' is an unknown function"),
        ("{a}*(t", "character 5: '\\(' was never closed"),
        ("{a}*t # slope\n + {b}", "character 7: '#' has no meaning"),
        ("{a=one}*t", "the start of a must be a finite number"),
        ("{a=1}*t + {a=2}", "character 11: a already starts at 1"),
        ("{a b}", "braces hold a name"),
        ("{f}(t) + {f}", "character 10: f is both a part and a constant"),
        ("{f}({g}(t))", "cannot take another part"),
        ("{f}()", "lists its columns"),
        ("{a}*(t > 3)", "a condition is written with step"),
        ("{a}*log(-t)", "undefined on some training row"),
        ("{a}" + " + t" * 100, "201 nodes, and max_size is 150"),
        ("t + " * 2000 + "t", "longer than 5,000 characters"),
        ("exp(" * 150 + "t" + ")" * 150, "more than 100 levels"),
        ("y = {a}*t", "write only the right-hand side"),
        ("a*t", r"A constant needs braces: \{a\}"),
        (3, "template must be text"),
    ],
    ids=range(20),
)
def test_bad_text_is_refused_with_its_place_and_cause(template, message):
    with pytest.raises(ValueError, match=message):
        fit(template, T, T.t)


@pytest.mark.parametrize("name", ["flow rate", "lambda", "Sepal.Length", "\N{MICRO SIGN}"])
def test_a_name_that_needs_quotes_is_pointed_out(name):
    X = T.set_axis([name], axis=1)
    with pytest.raises(ValueError, match=f"'{name}' needs its quotes"):
        fit(f"{{a}}*{name}", X, T.t)
    assert fit(f"{{a}}*'{name}'", X, 2 * T.t).formula_ == f"2*'{name}'"
