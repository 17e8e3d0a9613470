"""The parts of a template evolve, and its constants are fitted with them."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skevo import PORTSRegressor
from skevo.formulas.definitions import define
from skevo.losses import read_loss
from skevo.symbolic.templates.candidates import Candidates
from skevo.symbolic.templates.template import read_template


@pytest.mark.parametrize(
    ("template", "law", "expected"),
    [
        ("{A}*exp(-{k}*a) + {f}(b, c)", "4*exp(-0.6*a) + b*sin(c)", "4*exp(-0.6*a) + b*sin(c)"),
        ("exp(-{f}(b, c)*a)", "exp(-b/c**2*a)", "exp(-(b/c**2)*a)"),
        ("{f}(a)*{g}(b)", "sqrt(a)*cos(b)", "sqrt(a)*cos(b)"),
        ("{f}(a) - {f}(b)", "a*log(a) - b*log(b)", "a*log(a) - b*log(b)"),
        ("c*{f}(a/b)", "c*exp(a/b)", "c*exp(a/b)"),
    ],
)
def test_an_exact_law_is_found_in_its_form(table, template, law, expected):
    X = table()
    model = PORTSRegressor(template=template, random_state=0).fit(X, X.eval(law))
    assert (model.formula_, model.stop_reason_) == (expected, "exact_fit")


def test_constants_are_right_beside_a_part_of_columns_that_go_with_them(regressor, table):
    X = table(n_rows=500)
    X["b"] += X.a
    y = 30 * np.exp(-0.6 * X.a) + 2 * X.b / X.c + np.random.default_rng(0).normal(0, 0.1, len(X))
    model = regressor(template="{A}*exp(-{k}*a) + {f}(b, c)", generations=130, random_state=0)
    constants = model.fit(X, y).constants_.loc[["A", "k"]]
    assert (abs(constants.value - [30, 0.6]) < 3 * constants.std_error).all()
    assert model.complexity_ <= 14
    assert model.pareto_front_.formula.str.match(r"[\d.]+\*exp\(-[\d.]+\*a\) [+-]").all()


def test_a_part_takes_categories_and_keeps_to_the_limits(clean):
    X, y = clean
    template, functions = "{slope}*size + {f}(kind, count, flag)", ("add", "mul")
    model = PORTSRegressor(template=template, function_set=functions, max_size=20, generations=50)
    model.set_params(random_state=0).fit(X, y)
    assert model.score(X, y) > 0.999 and model.complexity_ <= 20
    assert "(kind == 'elm')" in model.formula_


@pytest.mark.parametrize("generations", [1, 8, 30])
def test_any_budget_leaves_the_form_and_a_warm_start_goes_on(table, generations):
    X = table()
    y = np.tanh(X.a / 3) * X.b**2
    model = PORTSRegressor(template="tanh(a/{s})*{f}(b)", generations=generations, random_state=0)
    assert model.fit(X, y).formula_.startswith("tanh(a/")
    model = pickle.loads(pickle.dumps(model)).set_params(warm_start=True, generations=200)
    assert model.fit(X, y).formula_ == "tanh(a/3)*b**2"


def test_a_warm_start_goes_on_without_a_function_that_is_gone(table):
    X = table()
    y = X.a + np.exp(-(X.b**2) / 9)
    model = PORTSRegressor(
        template="{k}*a + {f}(b)", generations=15, warm_start=True, random_state=0
    )
    assert "g(" in model.set_params(function_set=("mul", "g(x) = exp(-x**2)")).fit(X, y).formula_
    assert "g(" not in model.set_params(function_set=("mul",), generations=30).fit(X, y).formula_


PIECES = [
    *"ab()+-*/,.'\"\\\0{}= #é1y",
    *("{k}", "{k=1}", "{f}(a)", "**", "g(x) = ", "g(", "x", "sin(", "prediction", "1e308", "pi"),
]


@settings(derandomize=True, deadline=None, max_examples=3000)
@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join))
def test_any_text_is_read_or_refused_by_a_value_error(two_columns, text):
    for read in (
        lambda: read_template(text, two_columns, ()),
        lambda: define([text]),
        lambda: read_loss(text),
    ):
        try:
            assert read()
        except ValueError as error:
            assert "refused at character" in str(error) or "loss must be" in str(error)


@pytest.fixture(scope="module")
def two_columns(table):
    X = table("a b")
    return PORTSRegressor(template="a").fit(X, X.a)._table


def test_an_interrupt_in_the_last_refit_keeps_the_model(monkeypatch):
    X = np.random.default_rng(0).uniform(1, 3, (3000, 2))
    y, refit, raised = 2 * X[:, 0] + X[:, 1] ** 2, Candidates.refit, []

    def interrupted(candidates, filling):
        if len(candidates.sample.y) == len(y) and not raised:
            raised.append(None)
            raise KeyboardInterrupt
        return refit(candidates, filling)

    monkeypatch.setattr(Candidates, "refit", interrupted)
    model = PORTSRegressor(template="{a}*x0 + {f}(x1)", random_state=0)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert model.score(X, y) > 0.9999 and np.isfinite(model.history_["best_loss"]).all()
