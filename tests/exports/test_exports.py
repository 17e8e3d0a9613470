import pickle

import numpy as np
import pandas as pd
import pytest
import sympy
from numpy.testing import assert_allclose

from skevo.exports.sympy_functions import Text

TEXTS = [
    *("N", "E", "I", "lambda", "a b", "rain_%", "重さ", "x1", "np", "X", "y", "{inputs}", "None"),
    *('say "hi"', "it's", "two\nlines", "back\\", '"""', "'); raise SystemExit #", "1/0", ""),
]


def exported(model):
    exec(model.to_python(), module := {})
    return module["predict"]


def lambdified(model, X):
    return sympy.lambdify([sympy.Symbol(name) for name in X], model.to_sympy())(*(X[c] for c in X))


def test_names_and_categories_stay_text(line):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, len(TEXTS))), columns=TEXTS)
    X["word"] = rng.choice(np.array([*TEXTS, None]), 200)
    expected = line.fit(X, rng.normal(size=200)).predict(X)
    assert {symbol.name for symbol in line.to_sympy().free_symbols} == set(X)
    assert_allclose(exported(line)(X), expected)
    assert_allclose(lambdified(line, X), expected)


def test_source_reads_frames_and_dicts_by_name_and_arrays_by_position(line, clean):
    X, y = clean
    X.loc[::5, "size"] = np.nan
    line.fit(X, y)
    X.loc[::3, ["count", "kind"]] = [np.nan, "yew"]
    reordered = X.iloc[:, ::-1]
    for table in reordered, reordered.to_dict("list"), X.to_numpy(), X.to_numpy().tolist():
        assert_allclose(exported(line)(table), line.predict(X))
    assert [row for row in line.to_python().splitlines() if "import" in row] == [
        "import numpy as np"
    ]


def test_a_model_of_no_column_predicts_every_row(line):
    line.fit([[1.0], [1.0]], [2, 4])
    for table in np.ones((3, 1)), {"x0": [1, 2, 3]}:
        assert_allclose(exported(line)(table), [3.0] * 3, strict=True)


def test_undefined_rows_get_the_training_mean_and_one_warning(line):
    line.fit([[0], [1], [2]], [0, 10, 20], sample_weight=[2, 1, 1])
    X = np.array([[1e308], [1], [-1e308]])
    with pytest.warns(RuntimeWarning, match=r"undefined on 2 row\(s\)") as caught:
        assert_allclose(line.predict(X), [7.5, 10, 7.5])
    assert len(caught) == 1
    assert_allclose(exported(line)(X), [7.5, 10, 7.5])


def test_sympy_covers_gaps_and_categories(line, clean):
    X, y = clean
    X.loc[::5, "size"] = np.nan
    expression = line.fit(X, y).to_sympy()
    size, count, flag, kind = sympy.symbols(list(X))
    assert_allclose(lambdified(line, X), line.predict(X))
    assert expression.coeff(count) == pytest.approx(-1, abs=0.3)
    assert r"\left[kind = \text{elm}\right]" in sympy.latex(expression)
    assert pickle.loads(pickle.dumps(expression)) == expression.doit()
    first = {size: sympy.nan, count: X["count"][0], flag: int(X["flag"][0]), kind: Text(X.kind[0])}
    assert float(sympy.N(expression).subs(first)) == pytest.approx(line.predict(X)[0])
