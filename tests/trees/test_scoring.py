import numpy as np
import pytest
from scipy import special

from skevo.formulas.functions import BUILT_IN
from skevo.kernels.threads import Threads
from skevo.losses import LOSSES
from skevo.trees.flat import Grammar
from skevo.trees.scoring import Scorer
from skevo.trees.symbols import CONSTANT, FIRST_INPUT, SYMBOLS, arities

TWINS = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "pow": lambda a, b: np.exp(b * np.log(a)),  # The search takes no power of a negative base.
    "max": np.maximum,
    "min": np.minimum,
    "step": lambda a: np.heaviside(a, 0),
    "pdiv": lambda a, b: np.where(b == 0, 1, a / b),
    "rlog": lambda a: np.where(a == 0, 0, np.log(np.abs(a))),
}


def plain_values(nodes, X):
    symbol, _, value = next(nodes)
    if symbol >= CONSTANT:
        return np.full(X.shape[1], value, float) if symbol == CONSTANT else X[symbol - FIRST_INPUT]
    name, operands = BUILT_IN[symbol].name, range(BUILT_IN[symbol].arity)
    return (TWINS.get(name) or getattr(np, name, None) or getattr(special, name))(
        *[plain_values(nodes, X) for _ in operands]
    )


def both_ways(forest, names, n_trees, n_rows, dtype, loss, depth):
    arity = arities(3)
    symbols = [*map(SYMBOLS.get, names), *range(CONSTANT, len(arity))]
    grammar = Grammar.of(arity, symbols, CONSTANT, max_size=64, max_depth=6, initial_depth=depth)
    woods = forest(grammar, n_trees)
    woods.sow(range(n_trees))
    columns = np.random.default_rng(0).uniform(0.5, 2, (5, n_rows)).astype(dtype)
    columns[0, 0], columns[1] = 0, -columns[1]
    with Threads(2) as threads:
        found = Scorer(columns, LOSSES[loss].of_predictions(1.0))(
            woods.trees, np.arange(n_trees), threads
        )
    *_, y, weight = X = columns.astype(float)
    with np.errstate(all="ignore"):
        errors = np.abs([plain_values(iter(tree.tolist()), X) - y for tree in woods.trees])
        expected = errors ** (2 if loss == "squared_error" else 1) @ weight
    return found, np.where(np.isfinite(expected), expected, np.inf)


@pytest.mark.parametrize("n_rows", [1, 33, 700])
@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
def test_every_function_in_float64(forest, n_rows, loss):
    found, expected = both_ways(forest, SYMBOLS, 300, n_rows, np.float64, loss, 3)
    np.testing.assert_allclose(found, expected, rtol=1e-7)


def test_every_function_in_float32(forest):
    found, expected = both_ways(forest, SYMBOLS, 600, 300, np.float32, "absolute_error", 2)
    np.testing.assert_allclose(found, expected, rtol=1e-4)


def test_a_population_too_large_for_one_program(forest):
    found, expected = both_ways(forest, ["add", "mul"], 8000, 3, np.float64, "absolute_error", 6)
    np.testing.assert_allclose(found, expected, rtol=1e-7)
