"""C, SQL and Excel agree with `predict`, on every kind of operation, feature and output."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from skevo import PORTSClassifier, PORTSRegressor, SGPRegressor
from skevo.exports.predictor import Predictor
from skevo.formulas.definitions import define
from skevo.formulas.evaluation import evaluate
from skevo.formulas.formula import call, total, variable
from skevo.formulas.functions import BUILT_IN
from skevo.formulas.parsing import Parser
from skevo.tables.dates.parts import CALENDAR, Part
from skevo.tables.dates.time_encoders import time_zone
from skevo.tables.features import Feature
from skevo.tables.frames import Frame
from skevo.tables.table import Column, Table

pytestmark = pytest.mark.filterwarnings("ignore:The model is undefined")

FALLBACK = 0.123
GRID = pd.DataFrame(product([-8, -1, -0.4, 0, 0.3, 1, 3], [-800, -2, 0, 0.5, 3, 800]))
GRID = GRID.set_axis(["a", "b"], axis=1)


def predictor_of(formulas, columns, features):
    """Make a model with an output for each formula: a regressor of one, or a classifier."""
    table = Table(columns, Column("y", "numbers"), features, None, False)
    order, fallbacks = tuple(range(len(formulas) + 1)), (FALLBACK,) * len(formulas)
    classes = (np.array(order), order) if len(formulas) > 1 else ()
    return Predictor(formulas, range(len(features)), table, fallbacks, *classes)


def of_numbers(formulas, names="ab", low=-1.0):
    columns = [Column(name, "numbers", low, low + 3) for name in names]
    return predictor_of(formulas, columns, [Feature("number", name, (3.0,)) for name in names])


def check(run, predictor, X):
    inputs = np.hstack(list(predictor.table.blocks(Frame(X), predictor.features)))
    expected = np.transpose([evaluate(step, inputs) for step in predictor.steps])
    expected[~np.isfinite(expected)] = FALLBACK
    if predictor.classes is None:
        found = np.transpose([run(predictor, X)])
    else:
        found = run.log_odds(predictor, X)
    for at in range(len(predictor.steps)):
        assert_allclose(found[:, at], expected[:, at], 1e-11, 1e-11, err_msg=f"Output {at}")


def parsed(*texts):
    functions = define(["gauss(x) = exp(-x**2)", "hill(x, n) = 1/(1 + x**-n)", "int(x) = x*x - 2"])
    return list(map(Parser("ab", functions).parse, texts))


def test_every_function(run):
    formulas = [call(each, *map(variable, range(each.arity))) for each in BUILT_IN]
    check(run, of_numbers(formulas), GRID)


def test_brackets_signs_and_constants(run):
    formulas = parsed(
        *("-a**2", "(-a)**3", "2**-a", "(a**2)**1.5", "a - (b - 1)", "a/(b*2)", "a - -3", "-(-a)"),
        *("1/2*a", "step(a)/(step(b) + 1)", "7", "log(0)", "a + tanh(1/0)", "max(a, log(-1))"),
        *("a**-2", "a**-0.7", "a**0.7", "a**0.2", "a**-0.2", "a**0", "1e-300*a + 1e300*b"),
        *("gauss(a - b)", "hill(a, 2.5)", "int(int(a + 1))", "erf(a*b/3)"),
    )
    check(run, of_numbers(formulas), GRID)


def test_an_infinity_is_absorbed_as_in_numpy_and_a_nan_is_not(run):
    formulas = parsed(
        *("tanh(b/a)", "1/(1 + 2*exp(b))", "exp(b)/(1 + exp(b))", "min(300*exp(b + log(a)), 9)"),
        *("max(log(a), -2)", "max(-log(a), 2)", "min(max(b/a, -1), 1)", "1/(1 + (2/a)**1.7)"),
        *("exp(-1/a**2)", "atan(a**-1.5)", "tanh(sqrt(2/a)/9)", "tanh(log(2/a)/999)", "1/(1/a)"),
        *("sin(max(1/a, 0))", "step(log(a))", "min(log(a), b)", "max(sqrt(a), b)", "erf(1/a)"),
        *("pdiv(log(a), b)", "min(asin(a), 0.2)", "step(1/a)", "tanh(rlog(1/a)/999)"),
        *("1/(1 + 10**b)", "0.1**b", "tanh(a**b)", "step(1 - 49*a/(49*a))"),
    )
    check(run, of_numbers(formulas), GRID)


def test_overflow_is_undefined(run):
    X = pd.DataFrame({"a": [1e307, -1e307, 1e307, 2.0], "b": [0, 0, 1e307, 1]})
    check(run, of_numbers(parsed("100*a - 100*b", "min(a, 3)*b", "a*a")), X)


def test_whole_numbers_booleans_and_gaps(run):
    X = pd.DataFrame({"a": pd.array([1, None, 7, None], "Int64"), "b": [2, 2, 2**40, 0]})
    check(run, of_numbers(parsed("a/b", "b*b*b", "a/2")), X)
    flags = [Column(name, "numbers", 0, 1) for name in "ab"]
    features = [Feature("number", name, (0.0,)) for name in "ab"]
    X = pd.DataFrame({"a": [True, False, True], "b": [0.25, None, 1e-7]})
    check(run, predictor_of(parsed("max(a, 0.5) + b"), flags, features), X)


def test_a_column_far_from_zero_keeps_its_digits(run):
    X = pd.DataFrame({"a": 1e9 + np.arange(4) / 4})
    check(run, of_numbers(parsed("a - 1000000000.1234567"), "a", low=1e9), X)


def test_a_formula_too_deep_for_sqlite_or_too_long_to_repeat(run):
    deep = variable(0)
    for _ in range(30):
        deep = call("sub", 1, call("rlog" if run.name != "excel" else "sin", call("add", deep, 9)))
    check(run, of_numbers([deep], "a"), GRID[["a"]])


def each_feature(columns, features):
    return predictor_of(list(map(variable, range(len(features)))), columns, features)


def test_features_of_numbers(run):
    features = [
        Feature("fill_gaps", "n", (2.5,)),
        Feature("missing", "n"),
        Feature("clip", "n", (-0.5, 4.0, 2.5)),
        *(Feature("indicator", "n", (code,)) for code in (-999.0, -1.0, 0.0, 3)),
    ]
    X = pd.DataFrame({"n": [-999, -1, 0, 0.5, 3, 1e12, None]})
    check(run, each_feature([Column("n", "numbers", -999, 9)], features), X)


def test_features_of_categories(run):
    effects = {None: -1.0, "oak": 0.5, "AA": 2.0, "Aa": 3.0, "Ås": 4.0, 3: 5.0, "a  b": 6.0}
    features = [
        Feature("effect", "t", (effects | {"x" * 300: 7.0, "two\nlines": 8.0, "o*": 9.0},)),
        Feature("missing", "t"),
        Feature("indicator", "t", ("AA", "Aa")),
        Feature("indicator", "t", ("Ås",)),
        Feature("rank", "t", (("elm", "oak", "Ås"), 2.0)),
        Feature("equals", "t", (" OAK",)),
    ]
    cells = [*filter(None, features[0].categories), None, "", "  ", " OAK", "aa", "ÅS", "ås ", "*"]
    cells += ["elm", "oa", "oaks"] + ["oak\r\n", "\toak\xa0"] * (run.name != "excel")
    X = pd.DataFrame({"t": [cell and str(cell) for cell in cells]})
    check(run, each_feature([Column("t", "categories")], features), X)


@pytest.mark.parametrize("cells", [[3, 1, 7], [3.0, 1.0, None], [True, False]], ids=str)
def test_categories_that_are_numbers(run, cells):
    effects = {True: 1.5, False: 2.5} if cells[0] is True else {3: 1.5, 1: 2.5}
    predictor = each_feature([Column("t", "categories")], [Feature("effect", "t", (effects,))])
    check(run, predictor, pd.DataFrame({"t": cells}, dtype=object if run.name == "c" else None))


def calendar_features(rng):
    yield Feature("missing", "t")
    yield Feature("number", "t", (1.5,), Part("hours", "2021-07-01 12:00"))
    for name, season in CALENDAR.items():
        names = season.names
        if names:
            effects = dict(zip([None, *names], rng.integers(99, size=999).tolist(), strict=False))
            yield Feature("effect", "t", (effects,), Part(name))
        else:
            yield Feature("number", "t", (0.5,), Part(name))
    yield Feature("indicator", "t", ("Sat",), Part("weekday"))


@pytest.mark.parametrize("zone", ["", "America/St_Johns"])
def test_every_part_of_a_date(run, zone):
    rng = np.random.default_rng(0)
    edges = ["1900-03-01", "1969-12-31 23:59:59.5", "2000-02-29", "2024-12-31 13:00", None]
    edges += ["2100-03-01", "2021-03-14 05:29:59", "2021-03-14 05:30", "2021-11-07 04:29"]
    edges += ["2021-11-07 04:30", "1600-12-31", "9999-01-31"] * (run.name != "excel")
    edges = np.array(edges[: -2 if zone and run.name != "excel" else None], "M8[us]")
    dates = pd.Series([*edges, *rng.integers(-(10**9), 4 * 10**9, 60).astype("M8[s]")])
    X = pd.DataFrame({"t": dates.dt.tz_localize("UTC").dt.tz_convert(zone) if zone else dates})
    X = X[(dates.dt.year > 1900) | dates.isna()] if zone else X
    columns = [Column("t", "dates", zone=zone)]
    check(run, each_feature(columns, list(calendar_features(rng))), X)


@pytest.mark.parametrize("zone", ["+0000", "+0530"])
def test_a_zone_with_one_offset(run, zone):
    X = pd.DataFrame({"t": pd.date_range("2024-03-01", periods=9, freq="7h", tz=time_zone(zone))})
    parts = [Part("days", "2024-01-01"), Part("time_of_day"), Part("weekend")]
    features = [Feature("number", "t", (0.0,), part) for part in parts]
    check(run, each_feature([Column("t", "dates", zone=zone)], features), X)


def test_durations(run):
    seconds = [
        0,
        0.25,
        -1,
        59,
        86400,
        -86400,
        3 * 86400 + 3723.5,
        -1e7,
        30 * 86400,
        4e7,
        360 * 86400,
        None,
    ]
    X = pd.DataFrame({"t": pd.to_timedelta(seconds, "s")})
    features = [Feature("number", "t", (1.5,), Part(unit)) for unit in ("hours", "seconds")]
    predictor = each_feature([Column("t", "durations")], [*features, Feature("missing", "t")])
    check(run, predictor, X)
    if run.language == "sql":
        as_seconds = run(predictor, pd.DataFrame({"t": seconds}), output="log_odds", of=1)
        assert_allclose(as_seconds, [*seconds[:-1], 1.5])


MARKS = [*"'\"`\\?*/-=+;,(){}[]%#$@^&\n\t aAé重😀", "??/", "*/", "--", "{0}", "A2", "fill_gap("]
WORDS = ["int", "NAN", "y0", "x_a", "predict", "step1", "level1", "END", "v", "_X"]
TEXTS = st.lists(st.sampled_from(MARKS + WORDS), min_size=1, max_size=4).map("".join)


@settings(derandomize=True, deadline=None, max_examples=8, suppress_health_check=list(HealthCheck))
@given(st.lists(TEXTS.map(str.strip).filter(bool), min_size=12, max_size=12, unique_by=str.lower))
def test_names_categories_and_labels_stay_text(run, texts):
    *names, last = texts
    X = pd.DataFrame({name: np.arange(12.0) ** (at % 3) for at, name in enumerate(names)})
    X[last] = texts
    columns = [*(Column(name, "numbers") for name in names), Column(last, "categories")]
    features = [Feature("number", name, (0.0,)) for name in names]
    features.append(Feature("effect", last, ({text: at / 7 for at, text in enumerate(texts)},)))
    features += [Feature("indicator", last, (text,)) for text in texts[:3]]
    terms = [call("mul", at + 1, variable(at)) for at in range(len(features))]
    check(run, predictor_of([total(terms)], columns, features), X)
    labelled = predictor_of([call("sub", term, 1) for term in terms[-3:-1]], columns, features)
    found = run(replace(labelled, classes=np.array(texts[:3], object)), X[:3])
    assert list(found) == ([0, 1, 2] if run.name == "c" else texts[:3])


@pytest.mark.parametrize(
    "classes", [[False, True], [-5, 7], [2.0, 4.0, 8.0], ["a", "b", "c", "d"]], ids=str
)
def test_classes_probabilities_and_ties(run, classes):
    steps = parsed("b*sqrt(a)", "a", "b")[: len(classes) - 1]
    order = (*range(1, len(classes)), 0)
    predictor = replace(of_numbers(steps), classes=np.array(classes), order=order)
    scores, chances = chances_of(predictor)
    assert_allclose(run.probabilities(predictor, GRID), chances, 1e-11, 1e-250)
    labels = np.arange(4) if run.name == "c" and "a" in classes else predictor.classes
    assert_array_equal(run(predictor, GRID), labels[chances.argmax(axis=1)])
    assert_allclose(run.log_odds(predictor, GRID), scores)
    if run.name != "c":
        assert_allclose(run(predictor, GRID, output="log_odds", of=classes[0]), -scores[:, -1])


def chances_of(predictor):
    """Give the outputs on the grid, and the classes' chances as each takes from what is left."""
    scores = np.nan_to_num([evaluate(s, GRID.to_numpy().T) for s in predictor.steps], nan=FALLBACK)
    chances, left = np.empty((len(GRID), len(predictor.order))), 1.0
    for code, odds in zip(predictor.order, [*scores, np.inf], strict=True):
        chances[:, code], left = left * expit(odds), left * expit(-odds)
    return scores.T, chances


def test_many_classes(run):
    n_classes = 5 if run.name == "excel" else 100
    predictor = of_numbers(parsed(*(f"{n} - 7*a - b" for n in range(n_classes - 1))))
    assert_array_equal(run(predictor, GRID), chances_of(predictor)[1].argmax(axis=1))


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.uniform(0, 9, 300), "town": rng.choice([*"abcdefghi"], 300)})
    X["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(200, size=300), "D")
    X["constant"] = 1.0
    y = np.exp(X.dose / 4 + (X.day.dt.day_of_week > 4) + (X.town < "d") + rng.normal(0, 0.2, 300))
    quick = {"generations": 8, "population_size": 60, "random_state": 0}
    models = [
        PORTSRegressor(**quick).fit(X, y),
        SGPRegressor.published(**quick).fit(X, y),
        PORTSRegressor(template="{top}/(1 + ({half}/dose)**{n})", **quick).fit(X, y),
        PORTSClassifier(**quick).fit(X, np.digitize(y, [4, 10])),
    ]
    X.loc[::7, "dose"], X.loc[1::7, "dose"], X.loc[2::7, "dose"] = np.nan, 0, -3
    X.loc[::5, "town"], X.loc[1::5, "town"], X.loc[::9, "day"] = None, "new", pd.NaT
    return models, X[:60]


def test_fitted_estimators(run, fitted):
    models, X = fitted
    for model in models:
        assert_allclose(run(model._result.predictor, X), model.predict(X), 1e-10, 1e-10)
