import numpy as np
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from skevo.formulas.calculus import Tape, derivative
from skevo.formulas.curve import Curve, constant
from skevo.formulas.definitions import define
from skevo.formulas.evaluation import evaluate
from skevo.formulas.formula import call, variable

X = np.random.default_rng(0).uniform(0.1, 0.9, (3, 30))
(MIX,) = define(["mix(u, v) = u*v/(1 + u**2) - sin(v)"])


@settings(derandomize=True, deadline=None, max_examples=300)
@given(data=st.data())
@np.errstate(all="ignore")
def test_both_derivatives_match_differences(formulas, data):
    formula = call(MIX, data.draw(formulas), variable(0))
    step = np.array([[1e-6], [0], [0]])
    below, middle, above = (evaluate(formula, X + side * step) for side in (-1, 0, 1))
    symbolic, expected = evaluate(derivative(formula, 0), X), (above - below) / 2e-6
    is_tame = np.all([np.abs(evaluate(part, X)) < 100 for part in formula.walk()], axis=0)
    is_smooth = is_tame & (np.abs(above - 2 * middle + below) < 1e-10) & np.isfinite(symbolic)
    assume(is_smooth.any())
    np.testing.assert_allclose(symbolic[is_smooth], expected[is_smooth], 1e-4, 1e-6)

    tape, slopes = (
        Tape(formula.substitute([constant(0), variable(1), variable(2)])),
        np.zeros((1, 30)),
    )
    tape.backward(tape.forward(X, X[:1]), 1.0, slopes)
    is_smooth &= np.isfinite(slopes[0])
    np.testing.assert_allclose(slopes[0, is_smooth], expected[is_smooth], 1e-4, 1e-6)


def test_linear_constants_are_those_that_are_linear_together():
    a, b, k, c = map(constant, range(4))
    decay = call("exp", call("mul", k, variable(0)))
    form = call("add", call("mul", call("mul", a, b), decay), call("div", c, variable(0)))
    assert Curve(form, np.ones(4)).is_linear == [True, False, False, True]
