import pickle

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose

from skevo import NEATRegressor

SYMBOLS = sympy.symbols("x:2")


def fitted(offset=0.0):
    X = np.random.default_rng(0).normal(size=(100, 2))
    model = NEATRegressor(n_runs=2, generations=5, random_state=0)
    model.fit(X + offset, np.sin(2 * X[:, 0]) * X[:, 1])
    assert model.network_.n_hidden > 10
    return model, X + offset


@pytest.mark.parametrize("dummify", [False, True])
@pytest.mark.parametrize("modules", ["numpy", "scipy"])
def test_lambdify_keeps_the_digits_of_a_column_far_from_zero(modules, dummify):
    model, X = fitted(offset=1e12)
    function = sympy.lambdify(SYMBOLS, model.to_sympy(), modules, dummify=dummify)
    assert_allclose(function(*X.T), model.predict(X), rtol=0, atol=1e-9)


def test_a_network_substitutes_differentiates_and_pickles():
    model, X = fitted()
    expression, row, step = model.to_sympy(), dict(zip(SYMBOLS, X[0], strict=True)), [1e-6, 0]
    below, value, above = model.predict([X[0] - step, X[0], X[0] + step])
    for each in expression, sympy.N(expression), pickle.loads(pickle.dumps(expression)):
        assert float(each.xreplace(row)) == pytest.approx(value)
    assert float(expression.subs(row)) == pytest.approx(value)
    slope = expression.diff(SYMBOLS[0]).xreplace(row)
    assert float(slope) == pytest.approx((above - below) / 2e-6, rel=1e-4)


@pytest.mark.parametrize("kinds", [(), (sympy.Symbol,), (sympy.Function, sympy.Float(1))])
def test_the_atoms_are_those_that_sympy_finds(kinds):
    expression = fitted()[0].to_sympy()
    assert expression.atoms(*kinds) == sympy.Basic.atoms(expression, *kinds) != set()
