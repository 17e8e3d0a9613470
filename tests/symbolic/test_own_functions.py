"""Users' functions and losses are text, and run in the kernels that are already compiled."""

import pickle

import numpy as np
import pytest
import sympy
from scipy.optimize import minimize

import skevo
from skevo import PORTSRegressor
from skevo.formulas.functions import DEFAULT_FUNCTIONS

GAUSS, HYPOT = "gauss(x) = exp(-x**2)", "hypot(u, v) = sqrt(u**2 + v**2)"


@pytest.mark.parametrize(
    ("function", "law", "expected"),
    [
        (GAUSS, lambda X: 3 * np.exp(-((X.a / X.b) ** 2)), "3*gauss(a/b)"),
        (HYPOT, lambda X: np.hypot(X.a, X.b) / X.c, ("hypot(a, b)/c", "hypot(b, a)/c")),
        ("atan", lambda X: X.c * np.arctan(X.a / X.b), "c*atan(a/b)"),
        ("asin", lambda X: np.arcsin(X.a / X.b / 6), "asin(0.16667*a/b)"),
        ("erf", lambda X: X.b * np.vectorize(sympy.erf, "d")(X.a - 3), "b*erf(a - 3)"),
        ("max", lambda X: X.c * np.maximum(X.a, X.b), ("c*max(a, b)", "c*max(b, a)")),
        ("step", lambda X: X.c * (X.a > X.b), "c*step(a - b)"),
    ],
)
def test_a_law_is_found_and_every_export_agrees(table, tmp_path, function, law, expected):
    X = table()
    functions = ("add", "sub", "mul", "div", function)
    model = PORTSRegressor(function_set=functions, random_state=0).fit(X, law(X))
    assert model.formula_ in ([expected] if isinstance(expected, str) else expected)
    assert model.complexity_ <= 6
    skevo.save(model, tmp_path / "model.json")
    exec(model.to_python(), module := {})
    expression = pickle.loads(pickle.dumps(model.to_sympy()))
    for found in (
        skevo.load(tmp_path / "model.json").predict(X),
        module["predict"](X),
        sympy.lambdify(sympy.symbols(list(X)), expression)(*X.to_numpy().T),
    ):
        assert found == pytest.approx(np.asarray(law(X)), abs=1e-9)


def test_a_noisy_peak_is_found_among_the_default_functions(regressor, table):
    X = table()
    y = (
        3 * np.exp(-(((X.a - 3) / 0.7) ** 2))
        + X.b
        + np.random.default_rng(0).normal(0, 0.02, len(X))
    )
    model = regressor(function_set=(*DEFAULT_FUNCTIONS, GAUSS), random_state=0).fit(X, y)
    assert model.formula_.count("(") == model.formula_.count("gauss(") == 1


def test_a_model_keeps_its_definitions_when_the_parameter_changes(table):
    X = table()
    y = np.exp(-((X.a / X.b) ** 2))
    model = PORTSRegressor(function_set=("mul", "div", GAUSS), random_state=0).fit(X, y)
    model.set_params(function_set=("mul", "div", "gauss(x) = sin(x)"), warm_start=True)
    assert pickle.loads(pickle.dumps(model)).predict(X) == pytest.approx(y)
    assert model.fit(X, np.sin(X.a / X.b)).predict(X) == pytest.approx(np.sin(X.a / X.b))


def test_the_published_search_takes_a_function_and_a_loss(regressor, table):
    X = table()
    parameters = {"function_set": ("add", "mul", HYPOT), "loss": "abs(log(prediction/y))"}
    model = regressor.published(generations=20, random_state=0, **parameters)
    assert model.fit(X, y := np.hypot(X.a, X.b) * X.c).predict(X) == pytest.approx(y)


@pytest.mark.parametrize(
    ("definitions", "message"),
    [
        (["f(x) = 1 + f(x)"], "character 12: the definition is recursive, as f calls f"),
        (["f(x) = g(x)", "g(x) = 2*f(x)"], "recursive, as (f calls g calls f|g calls f calls g)"),
        (["f(x) = x*a"], "character 10: 'a' is an unknown argument"),
        (["exp(x) = x"], "the name exp is taken"),
        (["f(x, y, z) = x"], "one argument or two"),
        (["f(x) = x", "f(x) = -x"], "defined twice"),
        (["f(x) = 3"], "does not use its argument"),
        (["f(x) = x + 1/0"], "undefined, whatever the argument"),
        (["f = x"], "a definition looks like"),
        (["f(x) = x*x*x", "g(x) = " + "f(" * 60 + "x" + ")" * 60], "more than 100 nodes"),
        ([f"f{n}(x) = x" for n in range(17)], "at most 16"),
    ],
    ids=range(11),
)
def test_a_bad_definition_is_refused(table, definitions, message):
    with pytest.raises(ValueError, match=message):
        PORTSRegressor(function_set=definitions).fit(X := table(), X.a)


LOSSES = {
    "abs(log(prediction/y))": lambda y, p: np.abs(np.log(p / y)),
    "((y - prediction)/y)**2": lambda y, p: ((y - p) / y) ** 2,
    "max(0.9*(y - prediction), 0.1*(prediction - y))": lambda y, p: np.maximum(
        0.9 * (y - p), 0.1 * (p - y)
    ),
    "prediction - y*log(prediction)": lambda y, p: p - y * np.log(p),
    "(y - prediction)**2/prediction": lambda y, p: (y - p) ** 2 / p,
    "(y - prediction)**2 + prediction**2": lambda y, p: (y - p) ** 2 + p**2,
    "(y - prediction)**4": lambda y, p: (y - p) ** 4,
}


@pytest.mark.parametrize("loss", LOSSES)
def test_a_loss_is_what_is_minimised_and_shown(table, loss):
    X = table(n_rows=400)
    shape = (X.a**2 / X.b).to_numpy()
    y = 40 * shape * np.random.default_rng(0).lognormal(0, 0.15, len(X))
    least = minimize(lambda c: LOSSES[loss](y, c * shape).mean(), [40], method="Nelder-Mead")
    model = PORTSRegressor(loss=loss, generations=60, random_state=0).fit(X, y)
    constant = LOSSES[loss](y, model.select(0).predict(X)).mean()
    assert LOSSES[loss](y, model.predict(X)).mean() < least.fun + 1e-4 * (constant - least.fun)
    for row, shown in enumerate(model.pareto_front_.loss):
        assert shown == pytest.approx(LOSSES[loss](y, model.select(row).predict(X)).mean())


@pytest.mark.parametrize("factor", [1e-12, 1e12])
def test_units_do_not_matter_to_a_loss(table, factor):
    X = table(low=-2, high=3)
    y = np.tanh(2 * X.a) * X.b + np.abs(X.c - 1) + np.random.default_rng(0).normal(0, 0.2, len(X))
    model = PORTSRegressor(loss="abs(y - prediction)**1.5", generations=80, random_state=0)
    assert model.fit(X, factor * y).score(X, factor * y) > 0.97


def test_a_spelled_out_square_is_the_squared_error(table):
    X = table()
    y = X.a * X.b + np.sin(X.c**2)
    models = [
        PORTSRegressor(loss=loss, generations=20, random_state=0)
        for loss in ("(prediction - y)**2", "squared_error")
    ]
    assert len({model.fit(X, y).formula_ for model in models}) == 1


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        ("y - prediction", "has no minimum"),
        ("-(y - prediction)**2", "has no minimum"),
        ("log(abs(y - prediction))", "has no minimum"),
        ("max(y - prediction, 0)", "never rises as the prediction grows"),
        ("exp(y - prediction)", "never rises as the prediction grows"),
        ("prediction**2", "unless it uses both y and prediction"),
        ("abs(log(prediction/y))", "undefined where y is 0"),
        ("abs(y - pred)", "character 9: 'pred' is an unknown name"),
        ("log(1 + exp(prediction)) - y*prediction/3", "it falls without end"),
        ("-y*log(prediction) - (3 - y)*log(3 - prediction)", "undefined for a prediction of"),
        ("huber", "loss must be one of"),
        (np.abs, "loss must be one of"),
    ],
    ids=range(12),
)
def test_a_bad_loss_is_refused(table, loss, message):
    with pytest.raises(ValueError, match=message):
        PORTSRegressor(loss=loss).fit(X := table(), np.floor(X.a - 1))


def test_no_text_needs_a_kernel_that_a_default_fit_does_not(table):
    from skevo.kernels import compiling

    X = table()
    y = X.a * X.b + np.sin(X.c**2)
    PORTSRegressor(generations=20, random_state=0).fit(X, y)
    compiling._explain_the_wait.cache_clear()
    PORTSRegressor(
        function_set=(*DEFAULT_FUNCTIONS, GAUSS, HYPOT),
        loss="log(prediction/y)**2",
        template="{k}*gauss(c/9) + {f}(a, b)",
        units={"a": "m", "b": "m"},
        target_unit="m**2",
        monotonic_cst={"a": 1},
        generations=30,
        random_state=0,
    ).fit(X, y + 1)
    assert compiling._explain_the_wait.cache_info().currsize == 0
