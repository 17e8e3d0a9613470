"""What is shown is what predicts, it is finite, and neither units nor clutter change it."""

import warnings

import numpy as np
import pandas as pd
import pytest
import sympy
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

pytestmark = pytest.mark.filterwarnings("error:The model is undefined")


def assert_exports_agree(model, X, y):
    expected, tolerance = model.predict(X), 1e-9 * np.ptp(y)
    exec(model.to_python(), module := {})
    assert_allclose(module["predict"](X), expected, rtol=0, atol=tolerance)
    function = sympy.lambdify([sympy.Symbol(name) for name in X], model.to_sympy())
    with np.errstate(all="ignore"):
        values = function(*(X[name].to_numpy() for name in X))
    assert_allclose(np.where(np.isfinite(values), values, y.mean()), expected, 0, tolerance)


@pytest.mark.parametrize("seed", range(3))
def test_exports_agree_with_predict(either, data, seed):
    X, y = data
    either.set_params(random_state=seed).fit(X, y)
    unseen = X.head(20).assign(a=[np.nan, 0.0] * 10, b=-X.b, c=0.0, kind=["yew", None] * 10)
    assert np.ptp(either.predict(X)) > 0
    with warnings.catch_warnings(action="ignore"):  # It may be undefined on the unseen rows.
        assert_exports_agree(either, pd.concat([X, unseen]), y)


def test_odd_names_fit_and_export(model):
    names = ["N", "E", "I", "lambda", "a b", "rain_%", "重さ", 'it\'s\n"x"', "__import__('os')"]
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(100, len(names))), columns=names)
    y = X.sum(axis=1).to_numpy()
    model.fit(X, y)
    assert len(model.to_sympy().free_symbols) > 2
    assert_exports_agree(model, X, y)
    with pytest.raises(ValueError, match="same order"):
        model.predict(X[names[::-1]])


@pytest.mark.parametrize("factor", [100, -100, 0, 1e300])
def test_predictions_are_finite_far_from_the_training_rows(model, data, factor):
    X, y = data
    far = X.assign(**{name: X[name] * factor for name in "abc"})
    assert model.fit(X, y).score(X, y) > 0.8  # The fallback alone would be finite too.
    with warnings.catch_warnings(action="ignore" if factor == 1e300 else "error"):
        assert np.isfinite(model.predict(far)).all()


@pytest.mark.parametrize(
    ("scale", "shift"), [(1e-12, 0), (1e-6, 0), (1e6, 0), (1e12, 0), (1, 1e4), (1, 1e9)]
)
def test_units_do_not_matter(model, data, scale, shift):
    X, y = data
    expected = pytest.approx(model.set_params(generations=20).fit(X, y).score(X, y), abs=0.04)
    other_X, other_y = X.assign(a=X.a * scale + shift), y * scale + shift
    assert model.fit(X, other_y).score(X, other_y) == expected
    assert model.fit(other_X, y).score(other_X, y) == expected


def test_clutter_and_row_order_change_nothing(model, data):
    X, y = data
    expected = model.fit(X, y).predict(X)
    cluttered = X.assign(id=[f"n{i}" for i in X.index], one=1, empty=None, copy=X.b)
    shuffled = cluttered.sample(frac=1, random_state=0).convert_dtypes()
    with pytest.warns(UserWarning, match=r"\['id'\] is left out"):
        model.fit(shuffled, y[shuffled.index])
    assert_array_equal(model.predict(cluttered), expected)
    assert model.ignored_columns_ == ["id", "one", "empty", "copy"]


@pytest.mark.parametrize(
    ("X", "y", "expected"),
    [
        pytest.param([[1.0], [2.0], [3.0]], [0.1] * 3, 0.1, id="constant target"),
        pytest.param([[1.0, "a"]], [-7e20], -7e20, id="one row"),
        pytest.param([[1.0, None]] * 3, [1, 2, 3], 2, id="no usable column"),
    ],
)
@pytest.mark.filterwarnings("ignore:The text in")
def test_with_nothing_to_learn_a_constant_is_predicted(either, X, y, expected):
    assert_allclose(either.fit(X, y).predict(X), expected, rtol=1e-9)
    exec(either.to_python(), module := {})
    assert_allclose(module["predict"](X), expected, rtol=1e-9)


def test_more_columns_than_rows(model):
    X, new = np.random.default_rng(0).normal(size=(2, 25, 300))
    assert model.fit(X, X[:, 7]).score(new, new[:, 7]) > 0.95


def test_pure_noise_gives_a_tiny_model(model, data):
    X, y = data
    noise = np.random.default_rng(1).normal(size=len(y))
    assert model.set_params(generations=30).fit(X, noise).complexity_ <= 8


@pytest.mark.parametrize("scale", [1e-300, 1e-150, 1e150, 1e300])
def test_extreme_magnitudes_are_fitted(model, data, scale):
    X, y = data
    X, y = X[["b", "c"]], y + 2 * X.b
    for table, target in (X * scale, y), (X, y * scale):
        predicted = clone(model).fit(table, target).predict(table) / np.abs(target).max()
        assert np.corrcoef(predicted, y)[0, 1] > 0.5
