import datetime
import enum
import pickle
import re
import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
import sympy
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

import skevo
from skevo import NEATClassifier, PORTSClassifier, SGPClassifier, plotting

KINDS = (NEATClassifier, PORTSClassifier, SGPClassifier)


class Colour(enum.Enum):
    BLUE = "b"
    RED = "r"


class Size(enum.IntEnum):
    SMALL = 1
    LARGE = 2


@pytest.fixture(params=[NEATClassifier, PORTSClassifier])
def classifier(request):
    budget = {"n_runs": 4} if request.param is NEATClassifier else {"population_size": 60}
    return request.param(generations=12, random_state=0, **budget)


def draw(n_rows, log_odds, n_columns=4, seed=0):
    """Give normal columns a, b, ..., labels that follow the log-odds, and the true chances."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        rng.normal(size=(n_rows, n_columns)), columns=[*"abcdefghijklmnop"[:n_columns]]
    )
    chances = expit(X.eval(log_odds).to_numpy())
    return X, rng.random(n_rows) < chances, chances


@pytest.fixture
def three(data):
    X, y = data
    return X, np.array(["low", "mid", "high"])[np.digitize(y, [0, 3])]


@parametrize_with_checks([kind(population_size=10, generations=4) for kind in KINDS])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_column_names_are_consistent(classifier):
    check_dataframe_column_names_consistency(type(classifier).__name__, classifier)


def test_probabilities_come_near_the_true_ones(classifier):
    X, y, _ = draw(3000, "2*a - b - 1")
    new, _, chances = draw(500, "2*a - b - 1", seed=1)
    classifier.fit(X, y)
    assert np.abs(classifier.predict_proba(new)[:, 1] - chances).mean() < 0.025
    assert_allclose(expit(classifier.decision_function(new)), classifier.predict_proba(new)[:, 1])


def test_an_interaction_is_found(classifier):
    new, labels, _ = draw(500, "3*a*b", seed=1)
    classifier.set_params(generations=30).fit(*draw(1000, "3*a*b")[:2])
    assert roc_auc_score(labels, classifier.decision_function(new)) > 0.83


def test_a_linear_score_has_the_constants_and_errors_of_logistic_regression():
    X, y, _ = draw(2000, "1.3*a - 0.7*b + 0.6", n_columns=12)
    model = PORTSClassifier(random_state=0).fit(X, y)
    assert {str(each) for each in model.to_sympy().free_symbols} == {"a", "b"}
    assert model.complexity_ <= 9
    template = PORTSClassifier(template="{p}*a + {q}*b + {r}").fit(X, y).constants_
    plain = LogisticRegression(C=np.inf, tol=1e-10).fit(X[["a", "b"]].to_numpy(), y)
    design = np.c_[X.a, X.b, np.ones(len(X))]
    variances = plain.predict_proba(design[:, :2]).prod(axis=1)
    errors = np.sqrt(np.diag(np.linalg.inv((design.T * variances) @ design)))
    assert_allclose(template.value, [*plain.coef_[0], *plain.intercept_], rtol=0.01)
    assert_allclose(template.std_error, errors, rtol=0.03)


@pytest.mark.parametrize(
    ("log_odds", "terms"),
    [("a*b + c - 1", "a*b c"), ("2*a - b**2 + 1", "a b**2"), ("2*log(d) - a - 2", "log(d) a")],
)
def test_a_score_is_written_as_plainly_as_the_truth(log_odds, terms):
    X = draw(4000, "a")[0].assign(d=np.linspace(1, 6, 4000))
    y = np.random.default_rng(1).random(4000) < expit(X.eval(log_odds))
    model = PORTSClassifier(generations=60, random_state=0).fit(X, y)
    found = sympy.sympify(model.formula_).as_coefficients_dict()
    assert {str(term) for term in found} - {"1"} == set(terms.split())


def test_the_reported_loss_is_near_the_log_loss():
    X, y, _ = draw(2000, "2*a - b")
    for model in PORTSClassifier(generations=9), PORTSClassifier.published(generations=3):
        front = model.set_params(random_state=0).fit(X, y).pareto_front_
        expected = log_loss(y, model.predict_proba(X))
        assert front.loss[front.chosen].item() == pytest.approx(expected, rel=0.02)
        assert model.history_.best_loss.iloc[-1] == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize("kind", KINDS)
def test_published_learns(kind):
    X, y, _ = draw(300, "3*a - 3*b")
    model = kind.published(population_size=60, generations=15, random_state=0).fit(X, y)
    assert roc_auc_score(y, model.decision_function(X)) > 0.85


def test_noise_gives_the_base_rate(classifier):
    classifier.fit(*draw(600, "0*a - 1", n_columns=10)[:2])
    chances = classifier.predict_proba(draw(300, "a", n_columns=10, seed=1)[0])[:, 1]
    assert np.abs(chances - expit(-1)).mean() < 0.04


def test_separable_classes_get_confident_but_finite_odds(classifier):
    X = draw(200, "a")[0]
    X["a"] += np.sign(X.a)
    scores = classifier.fit(X, X.a > 0).decision_function(X)
    assert (scores * np.sign(X.a) > 2).all() and np.abs(scores).max() < 30


def test_twenty_separable_rows(classifier):
    x = np.arange(20.0)
    chances = classifier.fit(x[:, None], x > 9).predict_proba([[2], [17]])[:, 1]
    assert chances[0] < 0.2 and chances[1] > 0.8


def test_separable_classes_leave_a_slope_uncertain():
    X = draw(200, "a")[0]
    X["a"] += np.sign(X.a)
    slope = PORTSClassifier(template="{slope}*a").fit(X, X.a > 0).constants_.loc["slope"]
    assert 0.1 < slope.std_error / slope.value < np.inf


def test_a_balanced_design(classifier):
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 25, [0, 1, 1, 0] * 25
    assert_allclose(classifier.fit(X, y).predict_proba(X)[:, 1], y, atol=0.1)


def test_a_rule_on_a_rating(classifier):
    ratings = np.arange(1, 6)[:, None]
    for X, weight in (np.tile(ratings, (200, 1)), None), (ratings, [200] * 5):
        chances = classifier.fit(X, X[:, 0] >= 4, weight).predict_proba(ratings)[:, 1]
        assert_allclose(chances, [0, 0, 0, 1, 1], atol=0.1)


def test_without_a_useful_column_the_classes_keep_their_shares(classifier):
    y = np.repeat([0, 1, 2], [900, 90, 10])
    chances = classifier.fit(np.ones((1000, 1)), y).predict_proba([[1]])
    assert_allclose(chances, [[0.9, 0.09, 0.01]], rtol=0.15)


def test_copies_of_measured_rows_are_no_evidence(classifier):
    X, y, _ = draw(80, "2*a")
    once = classifier.fit(X, y).predict_proba(X)
    assert_allclose(classifier.fit(pd.concat([X] * 9), np.tile(y, 9)).predict_proba(X), once)


def test_a_steep_template_has_the_constants_of_logistic_regression():
    X, y, _ = draw(100, "6*a + 3*b")
    found = PORTSClassifier(template="{p}*a + {q}*b + {r}").fit(X, y).constants_.value
    plain = LogisticRegression(C=np.inf, tol=1e-10).fit(X[["a", "b"]], y)
    assert_allclose(found, [*plain.coef_[0], *plain.intercept_], rtol=0.01, atol=0.01)


@pytest.mark.parametrize("label", ["low", "mid", "high"])
def test_a_class_without_weight_is_never_predicted(classifier, three, label):
    X, y = three
    assert label not in classifier.set_params(class_weight={label: 0}).fit(X, y).predict(X)
    with pytest.raises(ValueError, match=f"Only one class, '{label}', has any weight"):
        classifier.set_params(class_weight=None).fit(X, y, y == label)


def test_a_class_of_one_row(classifier):
    X, y, _ = draw(200, "3*a")
    y = np.where(np.arange(200) == 7, "odd", np.where(y, "yes", "no"))
    chances = classifier.fit(X, y).predict_proba(draw(200, "a", seed=1)[0])
    assert classifier.classes_.tolist() == ["no", "odd", "yes"]
    assert chances.min() > 0 and 0.001 < chances[:, 1].mean() < 0.03
    assert classifier.score(X, y) > 0.75


def test_one_positive_in_a_hundred(classifier):
    X, y, _ = draw(5000, "1.5*a - 5.6")
    new, labels, true = draw(5000, "1.5*a - 5.6", seed=1)
    chances = classifier.fit(X, y).predict_proba(new)[:, 1]
    assert chances.mean() == pytest.approx(y.mean(), rel=0.25)
    assert log_loss(labels, chances) < 1.05 * log_loss(labels, true)


@pytest.mark.parametrize(
    "labels",
    [
        [False, True],
        [-3, 10**17 + 1],
        [1.0, 2.0],
        ["no", "yes"],
        [b"no", b"yes"],
        list(Size),
        list(Colour),
        pd.Series([0, 1], dtype=object),
        pd.to_timedelta([1, 200], "D"),
        pd.Categorical(["no", "yes"]),
        pd.array([False, True], "boolean"),
        pd.array([1, 2], "Int64"),
        pd.to_datetime(["2020-01-01", "2021-01-01"]),
        pd.to_datetime(["2020-01-01", "2021-01-01"], utc=True),
        [datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)],
        pd.cut([1, 3], [0, 2, 4]),
    ],
    ids=lambda labels: type(labels[0]).__name__,
)
def test_labels_of_any_type_give_the_same_model(labels, tmp_path):
    X, y, _ = draw(100, "4*a")
    plain, labels = PORTSClassifier(generations=2, random_state=0).fit(X, y), pd.Series(labels)
    model = clone(plain).fit(X, labels[y.astype(int)])
    assert_array_equal(model.predict_proba(X), plain.predict_proba(X))
    assert model.score(X, labels[y.astype(int)]) == plain.score(X, y) > 0.8
    expected = labels[plain.predict(X).astype(int)].tolist()
    assert pd.Series(pickle.loads(pickle.dumps(model)).predict(X)).tolist() == expected
    if model.classes_.dtype == object and not isinstance(labels[0], str):
        with pytest.raises(ValueError, match="Convert them to text"):
            skevo.save(model, tmp_path / "model.json")
    else:
        skevo.save(model, tmp_path / "model.json")
        assert pd.Series(skevo.load(tmp_path / "model.json").predict(X)).tolist() == expected


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a"] * 120, "only one class"),
        (["a", "b", None] * 40, r"missing in 40 row"),
        (np.linspace(0, 1, 120), "use a regressor"),
        (range(120), "120 classes, and the limit is 100"),
        (["yes", "yes ", "no"] * 40, "read alike"),
        (pd.Series([1, "1", 0] * 40), "read alike"),
    ],
)
def test_bad_labels_are_named(y, message):
    with pytest.raises(ValueError, match=message):
        PORTSClassifier().fit(draw(120, "a")[0], y)


def test_class_weight_is_a_weight_on_rows(classifier):
    X, y, _ = draw(400, "2*a - 2")
    by_row = clone(classifier).fit(X, y, np.where(y, 2.5, 1)).predict_proba(X)
    classifier.set_params(class_weight={True: 2.5})
    assert_allclose(classifier.fit(X, y).predict_proba(X), by_row)
    chances = classifier.set_params(class_weight="balanced").fit(X, y).predict_proba(X)[:, 1]
    assert (chances[y].mean() + chances[~y].mean()) / 2 == pytest.approx(0.5, abs=0.03)
    with pytest.raises(ValueError, match=r"class_weight names \['yes'\]"):
        classifier.set_params(class_weight={"yes": 2}).fit(X, y)


@pytest.mark.parametrize("dtype", ["M8[ns]", "M8[us]", "M8[D]", "m8[ns]"])
def test_dates_stay_dates_as_keys_and_in_class_weight(three, dtype):
    X, words = three
    y = (np.unique(words, return_inverse=True)[1] + 1).astype(f"{dtype[:2]}[D]").astype(dtype)
    model = PORTSClassifier(generations=2, random_state=0)
    by_row = model.fit(X, y, np.where(y == y[0], 2, 1)).predict_proba(X)
    assert list(map(repr, model.formula_)) == list(map(repr, model.class_order_[:-1]))
    for label in y[0], pd.Series(y)[0]:
        model.set_params(class_weight={label: 2})
        assert_array_equal(model.fit(X, y).predict_proba(X), by_row)


def test_the_evidence_does_not_depend_on_which_class_is_second():
    X, y, _ = draw(600, "a - 3")
    model = PORTSClassifier(template="{p}*a + {q}", class_weight="balanced")
    one, other = (clone(model).fit(X, labels).pareto_front_.criterion for labels in (y, ~y))
    assert_allclose(one, other, rtol=1e-3)


def test_a_monotonic_constraint_holds():
    X, y, _ = draw(600, "a**2 + a - 1")
    model = PORTSClassifier(monotonic_cst={"a": 1}, generations=30, random_state=0).fit(X, y)
    line = X[:1].loc[[0] * 99].assign(a=np.linspace(X.a.min(), X.a.max(), 99))
    steps = np.diff(model.decision_function(line))
    assert steps.min() >= 0 and steps.sum() > 2


def test_each_model_splits_a_class_off_from_those_left(classifier, three):
    X, y = three
    chances = pd.DataFrame(classifier.fit(X, y).predict_proba(X), columns=classifier.classes_)
    first, second = (each.predict_proba(X)[:, 1] for each in classifier.estimators_)
    expected = np.c_[first, (1 - first) * second, (1 - first) * (1 - second)]
    assert_allclose(chances[classifier.class_order_], expected, 1e-9, 1e-12)
    assert_allclose(chances, softmax(classifier.decision_function(X), axis=1))
    assert classifier.class_order_[0] != "mid" and classifier.score(X, y) > 0.8
    assert classifier.complexity_ == sum(each.complexity_ for each in classifier.estimators_)
    assert not hasattr(classifier.fit(X, y == "low"), "estimators_")


def test_a_later_formula_is_defined_on_the_rows_of_earlier_classes():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": np.r_[rng.uniform(-9, -1, 300), rng.lognormal(0, 2, 900)]})
    y = np.where(X.a < 0, "below", np.where(rng.random(1200) < X.a / (1 + X.a), "big", "small"))
    model = PORTSClassifier(generations=30, random_state=0).fit(X, y)
    assert model.class_order_[0] == "below"
    with warnings.catch_warnings(action="error"):
        assert model.score(X, y) > 0.8


def test_the_history_holds_the_multinomial_loss():
    X, _, chances = draw(3000, "2*a - b")
    y = np.random.default_rng(1).binomial(2, chances)
    model = PORTSClassifier(generations=9, random_state=0).fit(X, y)
    expected = log_loss(y, model.predict_proba(X))
    assert model.history_.best_loss.iloc[-1] == pytest.approx(expected, rel=0.03)


def test_a_monotonic_constraint_needs_two_classes(three):
    with pytest.raises(ValueError, match="needs two classes, and y has 3"):
        PORTSClassifier(monotonic_cst={"a": 1}).fit(*three)


@pytest.mark.filterwarnings("ignore:The model is undefined")
def test_far_rows_get_finite_probabilities(classifier, three):
    X, y = three
    far = X.assign(a=1e200 * X.b, c=-1e9 * X.a)
    assert_allclose(classifier.fit(X, y).predict_proba(far).sum(axis=1), 1)


def test_three_formulas_are_shown_selected_and_exported(three):
    X, y = three
    model = PORTSClassifier(generations=10, random_state=0).fit(X, y)
    assert list(model.formula_) == list(model.to_latex()) == list(model.class_order_[:2])
    _, second, last = model.class_order_.tolist()
    assert f"log-odds of {second!r} = {model.formula_[second]}\nor else, {last!r}" in str(model)
    front = model.pareto_front_
    row = front.index[(front["class"] == second) & (front.complexity == 1)][0]
    assert model.select(row).formula_ == model.formula_ | {second: front.formula[row]}
    assert_allclose(model.terms(X).groupby("class").share.sum(), 1)
    exec(model.to_python(), exported := {})
    assert_allclose(exported["predict_proba"](X), model.predict_proba(X), 1e-12)
    assert_array_equal(exported["predict"](X), model.predict(X))
    scores = sympy.lambdify(sympy.symbols(list(X)), model.to_sympy())(*(X[name] for name in X))
    assert_allclose(scores, [each.decision_function(X) for each in model.estimators_], 1e-9, 1e-12)


def test_plots_take_one_model_at_a_time(classifier, three):
    is_neat = isinstance(classifier.fit(*three), NEATClassifier)
    terms = partial(plotting.plot_terms, X=three[0])
    of_networks = plotting.plot_network, plotting.plot_species
    for plot in of_networks if is_neat else (plotting.plot_formula, plotting.plot_front, terms):
        assert plot(classifier.estimators_[0], ax=Figure().subplots()).has_data()
        with pytest.raises(ValueError, match="Take one of estimators_"):
            plot(classifier)
    with pytest.raises(TypeError, match="draws a formula's regression"):
        plotting.plot_fit(classifier, *three)


def test_a_network_is_refused_as_one_expression(three):
    model = NEATClassifier(generations=1, n_runs=1).fit(*three)
    with pytest.raises(ValueError, match="Export it as 'c'"):
        model.to_source("sql")


def test_a_stored_classifier_predicts_and_continues_alike(classifier, three, tmp_path):
    X, y = three
    skevo.save(classifier.set_params(class_weight={"low": 2}).fit(X, y), tmp_path / "model.json")
    loaded = skevo.load(tmp_path / "model.json")
    assert loaded.get_params() == classifier.get_params()
    assert_array_equal(loaded.predict_proba(X), classifier.predict_proba(X))
    for each in loaded, classifier:
        each.set_params(warm_start=True, generations=14).fit(X, y)
    assert loaded.to_python() == classifier.to_python()
    with pytest.raises(ValueError, match=r"cannot add the classes \['new'\]"):
        loaded.set_params(generations=20).fit(X, np.where(y == "low", "new", y))


def test_a_warning_about_the_table_comes_once(classifier, three):
    X, y = three
    with pytest.warns(UserWarning, match="is left out") as caught:
        classifier.fit(X.assign(name=[f"row {at}" for at in X.index]), y)
    assert len(caught) == 1 and caught[0].filename == __file__


def test_grid_search_by_log_loss(classifier, three):
    grid = {"class_weight": [None, "balanced"]}
    search = GridSearchCV(classifier, grid, cv=2, scoring="neg_log_loss", error_score="raise")
    assert search.fit(*three).best_score_ > -0.6


def test_each_class_keeps_its_own_effects_in_sympy():
    rng = np.random.default_rng(0)
    codes = rng.integers(12, size=600)
    X = pd.DataFrame({"c": [f"c{code}" for code in codes]})
    y = np.where(rng.random(600) < 0.8, codes % 3, rng.integers(3, size=600))
    model = PORTSClassifier(template="{a}*effect(c) + {b}", random_state=0).fit(X, y)
    scores = sympy.lambdify([sympy.Symbol("c")], model.to_sympy())(X["c"].to_numpy())
    assert_allclose(scores, [each.decision_function(X) for each in model.estimators_])


def test_a_warning_points_at_the_caller():
    X = pd.DataFrame({"x": [np.nan, *range(29)]})
    with pytest.warns(UserWarning, match="gap") as caught:
        PORTSClassifier(template="{a}*x + {b}").fit(X, np.arange(30) % 3 == 0)
    assert caught[0].filename == __file__


@pytest.mark.parametrize("seed", range(3))
def test_a_dose_that_acts_by_its_logarithm_is_written_so(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"d": rng.uniform(0.1, 9, 1500)})
    y = rng.random(1500) < expit(2 * np.log(X.d) - 2)
    formula = PORTSClassifier(generations=60, random_state=seed).fit(X, y).formula_
    assert re.fullmatch(r"[\d.]+\*log\(d\) - [\d.]+", formula)
