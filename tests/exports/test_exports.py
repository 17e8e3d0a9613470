import json
import pickle
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import sympy
from numpy.testing import assert_allclose

from skevo.exports.sympy_expression import to_sympy
from skevo.exports.sympy_features import Text
from skevo.formulas.evaluation import evaluate
from skevo.formulas.formula import call, variable
from skevo.formulas.functions import BUILT_IN
from skevo.formulas.parsing import Parser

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


@pytest.mark.parametrize("category", ["I", "E", "pi", "1-2", "oak"])
def test_a_substituted_category_is_right_or_left_unevaluated(line, category):
    X = pd.DataFrame({"kind": ["elm", "elm", category] * 3})
    expression = line.fit(X, [1, 1, 5] * 3).to_sympy()
    assert expression.subs({"kind": category}).atoms(sympy.Function)
    assert float(expression.subs({"kind": Text(category)})) == pytest.approx(5)
    assert float(expression.subs({"kind": Text("elm")})) == pytest.approx(1)


@pytest.fixture
def every_feature(line, clean):
    """A model with gaps, indicators, an effect and wild cells, and its table."""
    X, y = clean
    X.loc[::5, "size"], X.loc[::20, "count"] = np.nan, -999
    X["town"] = [f't{row % 40}"?' if row % 11 else None for row in range(len(X))]
    line.fit(X, y)
    assert len({feature.kind for feature in line._table.features}) == 6
    return line, X


def test_every_kind_of_feature_exports_pickles_and_differentiates(every_feature):
    model, X = every_feature
    symbols, expression = sympy.symbols(list(X)), pickle.loads(pickle.dumps(model.to_sympy()))
    assert "effect(town)" in str(expression)
    assert_allclose(exported(model)(X), model.predict(X))
    function = sympy.lambdify(symbols, expression, dummify=True)
    assert_allclose(function(*(X[name] for name in X)), model.predict(X))
    row = X.iloc[[1]]
    cells = {name: Text(c) if isinstance(c, str) else float(c) for name, c in row.iloc[0].items()}
    assert float(expression.subs(cells)) == pytest.approx(model.predict(row)[0])
    for symbol in symbols[:2]:
        step = model.predict(row.assign(**{symbol.name: row[symbol.name] + 0.01})) - model.predict(
            row
        )
        assert float(expression.diff(symbol).subs(cells)) == pytest.approx(100 * step[0])


@pytest.mark.skipif(not shutil.which("cc"), reason="It needs a C compiler.")
def test_the_c_code_of_every_kind_of_feature_agrees_with_predict(every_feature, tmp_path):
    model, X = every_feature
    a, b = sympy.symbols("size count")
    extra = to_sympy(Parser("ab").parse("pdiv(1, b) + rlog(b) + abs(b)"), {0: a, 1: b})
    X = X.head(20)
    calls = "".join(
        f'printf("%.17g\\n", f({"NAN" if size != size else size}, {count}, {flag:d}, "{kind}", '
        f"{json.dumps(town) if isinstance(town, str) else 'NULL'}));"
        for size, count, flag, kind, town in X.to_numpy()
    )
    headers = "".join(f"#include <{name}.h>\n" for name in ("math", "stdio", "string"))
    (tmp_path / "f.c").write_text(
        f"{headers}double f(double size, double count, double flag, char *kind, char *town)"
        f"{{return {sympy.ccode(model.to_sympy() + extra)};}}\nint main() {{{calls}}}"
    )
    subprocess.run(["cc", "f.c", "-o", "f", "-lm"], cwd=tmp_path, check=True)
    found = np.loadtxt(subprocess.check_output(tmp_path / "f", text=True).splitlines())
    assert_allclose(found, model.predict(X) + sympy.lambdify(b, extra)(X["count"].to_numpy(float)))


@pytest.mark.parametrize("function", BUILT_IN, ids=lambda function: function.name)
def test_every_function_differentiates_pickles_and_prints_as_c(function):
    x, at = sympy.Symbol("x"), np.array([[1.6, 1.9]])
    formula = call(function, *[call("sub", 2.5, variable(0)), variable(0)][: function.arity])
    expression = pickle.loads(pickle.dumps(to_sympy(formula, {0: x})))
    difference = (evaluate(formula, at + 1e-6) - evaluate(formula, at - 1e-6)) / 2e-6
    assert_allclose(sympy.lambdify(x, expression.diff(x))(at[0]), difference, atol=1e-7)
    assert sympy.ccode(expression, strict=True)


@pytest.mark.parametrize(("name", "expected"), [("max", 3), ("min", 2)])
def test_a_limit_is_not_worked_out_again_until_it_holds_numbers(name, expected):
    x, positive = sympy.Symbol("x"), sympy.Symbol("p", positive=True)
    expression = to_sympy(call(name, call("add", variable(0), 2), 2), {0: x})
    assert len(expression.xreplace({x: positive}).args) == 2 and expression.subs(x, 1) == expected
    assert expression.xreplace({x: positive}).func is expression.func
