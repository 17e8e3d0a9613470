import numpy as np
import pytest

from skevo.formulas.function_set import FunctionSet
from skevo.formulas.functions import BUILT_IN
from skevo.trees.symbols import apply, chain_rule


@pytest.mark.parametrize("symbol", range(len(BUILT_IN)), ids=lambda s: BUILT_IN[s].name)
def test_slopes_match_differences(symbol):
    operands = np.array([[0.3, 1.7, -0.8], [1.1, -0.6, 2.0]])

    def value(left, right):
        out = np.empty(3)
        apply(symbol, out, left, right)
        return out

    for argument in range(BUILT_IN[symbol].arity):
        step, slope = 1e-6 * np.eye(2)[argument][:, None], np.empty(3)
        with np.errstate(invalid="ignore"):
            difference = (value(*operands + step) - value(*operands - step)) / 2e-6
            chain_rule(symbol, argument, slope, np.full(3, 2.0), *operands, value(*operands))
        defined = np.isfinite(difference)
        assert defined.sum() >= 2
        np.testing.assert_allclose(slope[defined], 2 * difference[defined], rtol=1e-5)


@pytest.mark.parametrize("function_set", [(), "add", ("add", "tan"), ("add", 3), None])
def test_a_bad_function_set_is_named(function_set):
    with pytest.raises(ValueError, match="function_set"):
        FunctionSet.named(function_set)
