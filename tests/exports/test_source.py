"""What `to_source` writes and refuses, and networks in C."""

import pickle
from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skevo import NEATClassifier, NEATRegressor, PORTSClassifier
from skevo.exports.language import MOD
from skevo.exports.predictor import Predictor
from skevo.exports.source import source
from skevo.exports.sql_dialect import SQL
from skevo.formulas.formula import call, total, variable
from skevo.formulas.parsing import Parser
from skevo.search.exporting import table_of
from skevo.tables.features import Feature
from skevo.tables.table import Column, Table


def law(text, names=("length", "g"), classes=None):
    columns = [Column(name, "numbers", 1, 9) for name in names]
    features = [Feature("number", name, (2.0,)) for name in names]
    table = Table(columns, Column("y", "numbers"), features, None, False)
    steps = [Parser("ab").parse(text)] * (len(classes) - 1 if classes else 1)
    labelled = (np.array(classes), tuple(range(len(classes)))[::-1]) if classes else ()
    return Predictor(steps, [0, 1], table, (3.5,) * len(steps), *labelled)


def test_a_law_looks_like_the_law():
    pendulum = law("6.28*sqrt(a/b)")
    assert "double predict(double length_, double g_)" in source(pendulum, "c")
    assert "= 6.28*sqrt(x_length/x_g);" in source(pendulum, "c")
    assert source(pendulum, "excel") == (
        '=IFERROR(6.28*SQRT(IF(TRIM(A2)="",2,--A2)/IF(TRIM(B2)="",2,--B2)),3.5)'
    )


def test_sql_guards_only_what_can_fail():
    text = source(law("tanh(sqrt(a**2 + 1)/(2 + sin(b)))"), "sql")
    assert "CASE" not in text and "SELECT" not in text and text.count('"length"') == 1


@pytest.mark.parametrize("log_odds", [500, 709.7])
def test_a_chance_in_sql_never_underflows_which_postgresql_would_refuse(log_odds):
    for label in "ab":
        text = source(law("a", classes=[*"abcd"]), "sql", "probability", label)
        [(chance,)] = duckdb.sql(f"SELECT {text} FROM (SELECT {log_odds} AS length)").fetchall()
        assert 0 < chance < 1e-299


def test_a_remainder_in_sql_is_a_float_or_postgresql_would_go_on_in_decimals():
    text = SQL(table_of(["a"])).text_of(call(MOD, 9, 7))
    assert duckdb.sql(f"SELECT {text}, typeof({text})").fetchall() == [(2, "DOUBLE")]


@pytest.mark.parametrize(
    ("classes", "arguments", "message"),
    [
        (None, ["fortran"], "language must be one of 'c', 'python', 'sql', 'excel'"),
        (None, ["sql", "probability"], "are for classifiers"),
        (["a", "b"], ["sql", "odds"], "output must be one of"),
        (["a", "b"], ["c", "probability"], "defines predict, predict_proba"),
        (["a", "b"], ["sql", "class", "a"], "of needs output="),
        (["a", "b"], ["excel", "probability", "z"], r"classes, \['a', 'b'\], not 'z'"),
        ([1, 2], ["sql", "probability", [1]], r"not \[1\]"),
        ([1, 2, 3], ["sql", "log_odds"], r"classes, \[1, 2, 3\], not None"),
    ],
)
def test_bad_arguments(classes, arguments, message):
    with pytest.raises(ValueError, match=message):
        source(law("a", classes=classes), *arguments)


@pytest.mark.parametrize(
    ("predictor", "language", "message"),
    [
        (law("a + b", ["x", "X"]), "sql", "only in case. Rename it"),
        (law("a + b", ["", "x"]), "sql", "name is empty"),
        (law("a + b", ["x\0", "x"]), "sql", "has a NUL"),
        (law("a", classes=["\ud800", "b"]), "excel", "not valid Unicode"),
        (law("+".join(["a*b"] * 200)), "excel", "9,.* of 8,192 allowed.* select"),
        (law("sin(" * 62 + "a" + ")" * 62), "excel", "nests 65 functions, of 64"),
        (law("rlog(" * 60 + "a" + ")" * 60), "excel", "far more than 8,192"),
        (law("a*b", classes=list(range(30))), "excel", "output='log_odds'"),
    ],
)
def test_a_model_past_a_limit_is_refused_with_the_cure(predictor, language, message):
    with pytest.raises(ValueError, match=message):
        source(predictor, language)


def test_sql_with_too_many_steps_is_refused():
    steps = [call("rlog", call("rlog", call("add", variable(0), n))) for n in range(1000)]
    sums = [total(steps[start : start + 10]) for start in range(0, 1000, 10)]
    predictor = replace(law("a", classes=list(range(101))), steps=sums)
    with pytest.raises(ValueError, match=r"limit is 1,600. Export each class"):
        source(predictor, "sql")


def test_excel_names_a_long_effect_and_categories_that_it_cannot_tell_apart(line):
    X = pd.DataFrame({"town": [f"town {code}" for code in range(400)] * 10})
    with pytest.raises(ValueError, match=r"without effect\(town\), which lists 400 values"):
        line.fit(X, np.sqrt(np.arange(4000) % 400)).to_source("excel")
    with pytest.raises(ValueError, match="differ only in a run of spaces"):
        line.fit(pd.DataFrame({"t": ["a b", "a  b", "c"]}), [1, 2, 3]).to_source("excel")


def test_an_ignored_column_keeps_its_type_in_c(line):
    X = pd.DataFrame({"id": list("abcdefgh"), "x": np.arange(8.0), "one": 1})
    with pytest.warns(UserWarning, match="left out"):
        stored = pickle.loads(pickle.dumps(line.fit(X, X.x)))
    assert "predict(const char *id_, double x_, double one_)" in stored.to_source("c")


def test_excel_counts_columns_past_z(line):
    X = np.ones((3, 703))
    X[:, [25, 26, 702]] = np.eye(3)
    assert all(f"--{cell}2" in line.fit(X, [1, 2, 4]).to_source("excel") for cell in ["Z", "AAA"])


@pytest.mark.parametrize(
    "model",
    [NEATRegressor(), NEATRegressor(loss="poisson"), NEATRegressor.published()],
    ids=["default", "logged", "published"],
)
def test_a_network_in_c(model, clean, compile_c):
    X, y = clean
    X.loc[::5, "size"], X["count"] = np.nan, np.exp(X["count"])
    model.set_params(generations=4, random_state=0).fit(X, y - y.min())
    X.loc[::3, ["count", "kind"]], X.loc[1, "size"] = [np.nan, "yew"], 1e6
    assert_allclose(compile_c(model.to_source("c")).predict(X), model.predict(X), 1e-11, 1e-11)


def test_idle_seasons_leave_nothing_unused_in_c(compile_c):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=900), "x": rng.normal(size=900)})
    model = NEATClassifier(generations=9, n_runs=4, random_state=0)
    model.fit(X, np.digitize(X.x**2, [0.3, 1]))
    assert not model.effects_[model.class_order_[0]]["month(day)"].any()
    assert_array_equal(compile_c(model.to_source("c")).predict(X), model.predict(X))


@pytest.mark.parametrize("kind", [NEATClassifier, PORTSClassifier])
@pytest.mark.parametrize("edges", [[8], [5, 11]], ids=["two classes", "three classes"])
def test_a_classifier_in_c(kind, edges, clean, compile_c):
    X, y = clean
    model = kind(generations=3, random_state=0).fit(X, 10 * np.digitize(y, edges))
    compiled, scores = compile_c(model.to_source("c")), np.c_[model.decision_function(X)]
    assert_array_equal(compiled.predict(X), model.predict(X))
    assert_allclose(compiled.filled_by("decision_function", X, scores.shape[1]), scores, 1e-10)
    found = compiled.filled_by("predict_proba", X, len(edges) + 1)
    assert_allclose(found, model.predict_proba(X), 1e-10)


@pytest.mark.parametrize("language", ["sql", "excel"])
def test_a_network_is_refused_as_one_expression(language):
    steps = [call("tanh", variable(0)), call("mul", 2, variable(1))]
    with pytest.raises(ValueError, match=f"too large for one expression in '{language}'"):
        source(Predictor(steps, [0], table_of(["a"]), (0.0,)), language)
