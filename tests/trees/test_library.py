"""Users' functions in kernels, against the same formulas in NumPy."""

import numpy as np
import pytest

from skevo.formulas.calculus import slopes_of
from skevo.formulas.evaluation import evaluate
from skevo.formulas.function_set import FunctionSet
from skevo.kernels.jit import kernel
from skevo.trees.library import VALUE, Library, pass_slope, run_routine
from skevo.trees.symbols import defined_in

TEXTS = ["gauss(x) = exp(-x**2)", "same(x) = x", "mix(u, v) = gauss(u)*v**3 + max(u, 0.5)/v"]
DEFINED = defined_in(FunctionSet.named(TEXTS))
OPERANDS = np.random.default_rng(0).uniform(0.2, 2, (3, 100)).astype(np.float32)


@kernel
def value_and_slope(symbol, operand, operands, out, library):
    run_routine(symbol, VALUE, out[0], operands[0], operands[1], library)
    pass_slope(symbol, operand, out[1], operands[2], (operands[0], operands[1], out[0]), library)


@pytest.mark.parametrize("symbol", DEFINED)
def test_values_and_slopes(symbol):
    function, out = DEFINED[symbol], np.empty((2, 100), np.float32)
    for operand, slope in enumerate(slopes_of(function)):
        value_and_slope(symbol, operand, OPERANDS, out, Library.of(DEFINED, 128))
        expected = evaluate(function.body, OPERANDS), OPERANDS[2] * evaluate(slope, OPERANDS)
        np.testing.assert_allclose(out, expected, rtol=1e-5, atol=1e-5)
